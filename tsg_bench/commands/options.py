"""The options that the benchmarks share."""

import argparse
from pathlib import Path
from typing import Any

from tsg_core.cli.tiny_model import add_model_arguments
from tsg_core.errors import TSGError
from tsg_core.testbed.sampling import TinyModel

from ..runner import Journal

MAX_CLIPS = 4096


def add_journal_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="keep results here, and resume a run that is there"
    )


def journal_from(args: argparse.Namespace, name: str, *may_change: str) -> Journal:
    """A run is resumed only under the same options, but for those that merely choose among its tasks."""
    settings = {key: value for key, value in vars(args).items() if key not in ("out", "json", *may_change)}
    return Journal(name, args.out and args.out.expanduser(), settings)


def add_bench_arguments(parser: argparse.ArgumentParser, clips: int) -> None:
    add_model_arguments(parser)
    parser.add_argument("--clips", type=int, default=clips, help=f"for each template (default {clips})")
    add_journal_argument(parser)


def clips_from(args: argparse.Namespace) -> int:
    if not 1 <= args.clips <= MAX_CLIPS:
        raise TSGError(f"--clips must be from 1 to {MAX_CLIPS}, not {args.clips}.")
    return int(args.clips)


def conditions(args: argparse.Namespace, model: TinyModel) -> tuple[str, dict[str, Any]]:
    """What a benchmark ran on, as a heading and as data."""
    heading = f"Percent of {args.clips} paired clips a template; tiny model {args.model}, seed {args.seed}."
    data = {name: getattr(args, name) for name in ("model", "seed", "clips")}
    return heading, data | {"scheduler": model.scheduler, "device": str(model.device)}
