"""`tsg bench actions`: how well a VLM places actions and timed sentences in spliced clips."""

import argparse
from functools import partial
from pathlib import Path

from tsg_core.checker.cache import CachedLabeller, FolderStore, MemoryStore
from tsg_core.checker.vlm import DEFAULT_MODEL
from tsg_core.checker.yes_no import YesNoLabeller
from tsg_core.cli.result import Result

from ..vlm.actions import CASES, measure, totals
from .options import add_journal_argument, journal_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the Wan 2.1 clips of TempoControl's project page")
    parser.add_argument("--cases", choices=CASES, default="scored", help="(default: %(default)s)")
    parser.add_argument("--model", default=DEFAULT_MODEL, metavar="ID", help="a VLM (default: %(default)s)")
    parser.add_argument("--device", help="where the model runs (default: cuda if there is one, else cpu)")
    parser.add_argument("--no-cache", action="store_true", help="neither reuse nor store answers")
    add_journal_argument(parser)


def run(args: argparse.Namespace) -> Result:
    from tsg_core.checker.transformers_vlm import load_vlm

    vlm = load_vlm(args.model, args.device)
    labeller = CachedLabeller(YesNoLabeller(vlm), MemoryStore() if args.no_cache else FolderStore.of_user())
    cases = enumerate(CASES[args.cases], 1)
    tasks = {f"case {number}": partial(measure, case, args.folder, labeller) for number, case in cases}
    rows = list(journal_from(args, "actions").run(tasks).values())
    counts = dict(totals(rows))
    lines = [
        f"{kind}: labels {n['labels_right']} right, {n['labels_wrong']} wrong, {n['labels_unclear']} "
        f"unclear; {n['right_passed']} of {n['right_specs']} right specs passed "
        f"({n['right_failed_unwarned']} failed with no warning); {n['wrong_passed']} of {n['wrong_specs']} "
        "wrong specs passed"
        for kind, n in counts.items()
    ]
    return Result("\n".join(lines), {"model": vlm.name, "totals": counts, "cases": rows})
