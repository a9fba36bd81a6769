"""`tsg bench report`: the tables, plots and page of a run, or of several side by side."""

import argparse
from pathlib import Path

from tsg_core.cli.outputs import add_overwrite_argument
from tsg_core.cli.result import Result
from tsg_core.errors import TSGError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a folder of `tsg bench run`")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: the run's folder, if there is one run"
    )
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> Result:
    if args.out is None and args.runs[1:]:
        raise TSGError("A report on several runs needs a folder of its own. Give it with --out.")
    from ..reports.report import digest, write_report

    out = (args.out or args.runs[0]).expanduser()
    report = write_report([path.expanduser() for path in args.runs], out, args.overwrite)
    return Result(digest(report, out), report)
