"""`tsg profile`: estimate where a model tells clips from their reversals."""

import argparse
from pathlib import Path

from tqdm import tqdm

from ..checker.video_qa.files import find_videos, read_frames
from ..checker.video_qa.plot import save_plot
from ..checker.video_qa.profile import PROBE
from ..errors import TSGError
from .language_options import add_model_arguments
from .result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clips", nargs="+", type=Path, help="a folder of five or more clips, or their files")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="FILE", help="a new .json file; its plot goes beside it"
    )
    add_model_arguments(parser)
    parser.add_argument("--question", default=PROBE, help="asked of every clip (default: %(default)s)")


def run(args: argparse.Namespace) -> Result:
    if args.out.suffix.lower() != ".json":
        raise TSGError(f"--out must end in .json, and is {args.out}.")
    plot = args.out.with_suffix(".png")
    if taken := [path for path in (args.out, plot) if path.exists()]:
        raise TSGError(f"{taken[0]} exists. Choose another name for --out, or delete it.")
    videos = find_videos(args.clips)
    # A damaged file or an unwritable folder should not come to light after minutes of work.
    for video in videos:
        read_frames(video)
    args.out.parent.mkdir(parents=True, exist_ok=True)

    from ..checker.transformers_vlm import load_vlm
    from ..checker.video_qa.estimate import estimate_profile

    vlm = load_vlm(args.model, args.device)
    clips = map(read_frames, tqdm(videos, unit="clip", leave=False, disable=None))
    profile = estimate_profile(vlm, clips, args.question)
    profile.save(args.out)
    save_plot(profile, plot)
    return Result(f"{profile.summary()}\nWrote {args.out} and {plot}", profile.to_dict())
