"""`tsg train`: train a tiny testbed model from a seed."""

import argparse
from collections import deque
from pathlib import Path
from statistics import fmean

from ..errors import TSGError
from ..files import require_writable, writing
from .outputs import add_overwrite_argument
from .result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    parser.add_argument("--architecture", choices=["wan", "cogvideox"], default="wan")
    parser.add_argument("--seed", type=int, default=0, help="seeds the weights, the scenes and the noise")
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--t5", action="store_true", help="Wan only: read sentences through a frozen T5")
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> Result:
    if min(args.steps, args.batch) < 1:
        raise TSGError(f"--steps and --batch must be 1 or more, not {args.steps} and {args.batch}.")
    if args.out.is_dir():
        example = args.out / "model.safetensors"
        raise TSGError(f"{args.out} is a folder. Give --out a file name, such as {example}.")
    require_writable(args.out.parent)
    from tqdm import tqdm

    from ..devices import choose_device
    from ..testbed.training import train

    device = choose_device(args.device)
    recent: deque[float] = deque(maxlen=50)
    with writing([args.out], args.overwrite), tqdm(total=args.steps, unit="step", mininterval=1) as bar:

        def on_step(loss: float) -> None:
            recent.append(loss)
            bar.set_postfix(loss=fmean(recent), refresh=False)
            bar.update()

        recipe = {"seed": args.seed, "steps": args.steps, "batch": args.batch}
        checkpoint = train(args.architecture, device=device, on_step=on_step, encoder=args.t5, **recipe)
        checkpoint.save(args.out)
    data = {"file": str(args.out), "loss": fmean(recent), **checkpoint.training}
    return Result(f"Wrote {args.out}. The loss ended at {fmean(recent):.4f}.", data)
