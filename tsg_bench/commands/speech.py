"""`tsg bench speech`: how often a speech model gives the right verdict on a spoken line."""

import argparse
from functools import partial

from tsg_core.checker.speech.listener import DEFAULT_SPEECH_MODEL
from tsg_core.cli.result import Result

from ..speech import KINDS, LINES, cases, measure
from .options import add_journal_argument, journal_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--speech-model", default=DEFAULT_SPEECH_MODEL, metavar="ID", help="(default: %(default)s)"
    )
    parser.add_argument("--cases", choices=LINES, default="scored", help="(default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=2, help="of each case, with other sound (default: 2)")
    parser.add_argument("--device", help="where the model runs (default: cuda if there is one, else cpu)")
    add_journal_argument(parser)


def run(args: argparse.Namespace) -> Result:
    from tsg_core.checker.speech.whisper import load_whisper

    listener = load_whisper(args.speech_model, args.device)
    numbered = enumerate(cases(args.cases, args.repeats), 1)
    tasks = {f"case {number}": partial(measure, case, listener) for number, case in numbered}
    rows = list(journal_from(args, "speech").run(tasks).values())
    lines = []
    for kind in (*KINDS, "all"):
        own = [row for row in rows if kind in (row["kind"], "all")]
        passed = sum(row["outcome"] == "satisfied" and not row["right"] for row in own)
        unsure = sum(row["outcome"] == "cannot tell" for row in own)
        lines.append(
            f"{kind}: {sum(row['right'] for row in own)} of {len(own)} right, "
            f"{sum(row['right_reason'] for row in own)} for the right reason; {passed} false passes, "
            f"{unsure} cannot tell"
        )
    return Result("\n".join(lines), {"model": listener.name, "cases": rows})
