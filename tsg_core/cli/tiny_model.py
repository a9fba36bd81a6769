"""The options that choose a tiny model."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..testbed.sampling import TinyModel


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", default="wan", help="wan, wan-b, wan-t5, wan-t5-b, cogvideox, or a `tsg train` file"
    )
    parser.add_argument("--scheduler", help="ddim (the default) or dpm for CogVideoX; Wan uses euler")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=0, help="seeds the noise that the methods share")


def model_from(args: argparse.Namespace) -> "TinyModel":
    from ..devices import choose_device
    from ..testbed.sampling import TinyModel

    return TinyModel(args.model, choose_device(args.device), args.scheduler)
