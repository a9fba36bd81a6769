"""`tsg bench stories`: a VLM's false passes and false failures on beats of action in generated clips."""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

from tsg_core.checker.cache import CachedLabeller, FolderStore
from tsg_core.checker.vlm import DEFAULT_MODEL
from tsg_core.checker.yes_no import YesNoLabeller
from tsg_core.cli.result import Result

from ..vlm.stories import measure, stories
from .options import add_journal_argument, journal_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, help="project/StoryEval of github.com/ypwang61/ypwang61.github.io"
    )
    parser.add_argument(
        "--cases", choices=("tuning", "scored"), default="scored", help="(default: %(default)s)"
    )
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip (default: 1)")
    parser.add_argument("--model", default=DEFAULT_MODEL, metavar="ID", help="a VLM (default: %(default)s)")
    parser.add_argument("--device", help="where the model runs (default: cuda if there is one, else cpu)")
    add_journal_argument(parser)


def run(args: argparse.Namespace) -> Result:
    from tsg_core.checker.transformers_vlm import load_vlm

    own = [story for story in stories(args.folder) if story.is_for_tuning == (args.cases == "tuning")]
    labeller = CachedLabeller(YesNoLabeller(load_vlm(args.model, args.device)), FolderStore.of_user())
    tasks = {
        f"{story.file.parent.name} {story.file.stem[:40]}": partial(measure, story, labeller)
        for story in own[:: max(args.every, 1)]
    }
    rows = list(journal_from(args, "stories").run(tasks).values())
    beats = Counter(pair for row in rows for pair in zip(row["shown"], row["seen"], strict=True))
    verdicts = {"satisfied": True, "not satisfied": False, "cannot tell": None}
    clips = Counter((all(row["shown"]), verdicts[row["outcome"]]) for row in rows)
    lines = [
        f"Clips that are {'right' if is_right else 'wrong'}: {clips[is_right, True]} passed, "
        f"{clips[is_right, False]} failed, {clips[is_right, None]} cannot tell"
        for is_right in (True, False)
    ] + [
        f"Actions that {'happen' if happen else 'do not happen'}: {beats[happen, True]} seen in some run of "
        f"frames, {beats[happen, False]} in none, {beats[happen, None]} unclear"
        for happen in (True, False)
    ]
    return Result("\n".join(lines), {"model": labeller.name, "clips": rows})
