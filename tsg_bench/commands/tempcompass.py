"""`tsg bench tempcompass`: TempCompass's questions, on the user's copy of its videos."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from tsg_core.checker.video_qa.files import find_videos, read_frames
from tsg_core.cli.language_options import add_injection_arguments, add_model_arguments, injection_from
from tsg_core.cli.result import Result
from tsg_core.errors import TSGError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "questions", nargs="+", type=Path, help="TempCompass's questions folder, or its files"
    )
    parser.add_argument("--videos", required=True, type=Path, metavar="DIR", help="holds <video id>.mp4")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a run there is resumed")
    parser.add_argument("--limit", type=int, metavar="N", help="only the first N videos")
    add_model_arguments(parser)
    add_injection_arguments(parser, tokens=True)


def _row(name: str, row: dict[str, Any]) -> str:
    cells = [f"{arm} {s['share']:.1%} of {s['trials']}" for arm, s in row.items() if arm != "gain"]
    test = [f"p = {row['gain']['p']:.2g}"] if "gain" in row else []
    return f"{name:<20}{', '.join(cells + test)}"


def run(args: argparse.Namespace) -> Result:
    from tsg_core.checker.transformers_vlm import load_vlm
    from tsg_core.checker.video_qa.ask import PLAIN
    from tsg_core.checker.video_qa.fingerprint import fingerprint, require_match

    from ..vlm import tempcompass

    if args.limit is not None and args.limit < 1:
        raise TSGError(f"--limit must be at least 1, not {args.limit}.")
    injection, items = injection_from(args), tempcompass.read_items(args.questions)
    files = {path.stem: path for path in find_videos([args.videos])}
    wanted = list(dict.fromkeys(item.video for item in items))[: args.limit]
    missing = [video for video in wanted if video not in files]
    if missing == wanted:
        raise TSGError(
            f"{args.videos} has none of the questions' videos, such as {wanted[0]}.mp4. Check --videos."
        )
    videos = [video for video in wanted if video in files]
    items = [item for item in items if item.video in videos]

    vlm = load_vlm(args.model, args.device)
    arms = {"plain": None, "injected": injection} if injection else {"plain": None}
    settings: dict[str, object] = {"model": fingerprint(vlm)}
    if injection:
        require_match(injection.profile, vlm)
        settings |= {"gains": list(injection.gains), "tokens": injection.tokens}
    journal = tempcompass.open_journal(args.out, settings)

    def pending(video: str) -> list[tempcompass.Item]:
        known = journal.results.get(video, {})
        return [item for item in items if item.video == video and item.question not in known]

    def answer(video: str) -> dict[str, Any]:
        answers = tempcompass.predict(vlm, read_frames(files[video]), pending(video), arms)
        return {**journal.results.get(video, {}), **answers}

    predictions = journal.run({video: partial(answer, video) for video in videos}, lambda v: bool(pending(v)))
    tempcompass.export(args.out, items, predictions)

    rows = tempcompass.summarise(items, predictions, arms)
    lines = [injection.summary() if injection else PLAIN, *map(_row, rows, rows.values())]
    if missing:
        lines.append(
            f"{len(missing)} of {len(wanted)} videos are missing and were left out, such as {missing[0]}."
        )
    lines.append(
        f"Predictions are in {args.out}. Captions, if any, are for TempCompass's own script to score."
    )
    return Result("\n".join(lines), {"model": vlm.name, "accuracy": rows, "missing_videos": missing})
