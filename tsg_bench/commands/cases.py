"""`tsg bench cases`: the benchmark's prompts and specs, or those of the user's files."""

import argparse
from pathlib import Path

from tsg_core.cli.result import Result
from tsg_core.errors import TSGError

from ..cases.built_in import CREDIT, Case, category_title, choose, load_cases
from ..cases.files import read_cases
from ..tables import write_table

_FIELDS = ("id", "category", "prompt", "spec", "seed")


def add_case_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("cases")
    group.add_argument(
        "--cases",
        nargs="+",
        type=Path,
        metavar="CSV",
        help="TempoControl's files or your own, or a folder of them (default: the built-in 220 cases)",
    )
    group.add_argument("--category", nargs="+", default=[], help="only these, such as 2st hwo")
    group.add_argument(
        "--limit", type=int, metavar="N", help="only N cases, taken from each category in turn"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_case_arguments(parser)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write them to a new file to edit and run")


def _listing(case: Case) -> str:
    spec = "".join(f"\n    {line}" for line in case.spec.splitlines())
    return f"{case.id}  {category_title(case.category)}, seed {case.seed}\n  {case.prompt}{spec}\n"


def run(args: argparse.Namespace) -> Result:
    everything = read_cases(args.cases) if args.cases else load_cases()
    cases = choose(everything, args.category, args.limit)
    rows = [{field: getattr(case, field) for field in _FIELDS} for case in cases]
    count = f"{len(cases)} of {len(everything)} cases"
    if args.csv:
        if args.csv.exists():
            raise TSGError(f"{args.csv} exists. Choose another name for --csv.")
        write_table(args.csv, rows)
        return Result(f"Wrote {count} to {args.csv}", rows)
    return Result(
        "\n".join([*map(_listing, cases), f"{count}." if args.cases else f"{count}. {CREDIT}"]), rows
    )
