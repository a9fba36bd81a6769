"""The options that the testbed's commands share."""

import argparse
from typing import TYPE_CHECKING, Any

from ..errors import TSGError

if TYPE_CHECKING:
    from ..testbed.sampling import TinyModel

MAX_CLIPS = 4096


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", default="wan", help="wan, wan-b, wan-t5, wan-t5-b, cogvideox, or a `tsg train` file"
    )
    parser.add_argument("--scheduler", help="ddim (the default) or dpm for CogVideoX; Wan uses euler")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=0, help="seeds the noise that the methods share")


def add_bench_arguments(parser: argparse.ArgumentParser, clips: int) -> None:
    add_model_arguments(parser)
    parser.add_argument("--clips", type=int, default=clips, help=f"for each template (default {clips})")


def model_from(args: argparse.Namespace) -> "TinyModel":
    from ..devices import choose_device
    from ..testbed.sampling import TinyModel

    return TinyModel(args.model, choose_device(args.device), args.scheduler)


def clips_from(args: argparse.Namespace) -> int:
    if not 1 <= args.clips <= MAX_CLIPS:
        raise TSGError(f"--clips must be from 1 to {MAX_CLIPS}, not {args.clips}.")
    return int(args.clips)


def conditions(args: argparse.Namespace, model: "TinyModel") -> tuple[str, dict[str, Any]]:
    """What a benchmark ran on, as a heading and as data."""
    heading = f"Percent of {args.clips} paired clips a template; tiny model {args.model}, seed {args.seed}."
    data = {name: getattr(args, name) for name in ("model", "seed", "clips")}
    return heading, data | {"scheduler": model.scheduler, "device": str(model.device)}
