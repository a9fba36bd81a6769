"""`tsg train`: train a tiny testbed model from a seed."""

import argparse
from collections import deque
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryFile

from ..errors import TSGError
from .result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    parser.add_argument("--architecture", choices=["wan", "cogvideox"], default="wan")
    parser.add_argument("--seed", type=int, default=0, help="seeds the weights, the scenes and the noise")
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--device", default="cpu")


def run(args: argparse.Namespace) -> Result:
    if min(args.steps, args.batch) < 1:
        raise TSGError(f"--steps and --batch must be 1 or more, not {args.steps} and {args.batch}.")
    _require_writable(args.out)
    from tqdm import tqdm

    from ..pipelines.loading import choose_device
    from ..testbed.training import train

    device = choose_device(args.device)
    recent: deque[float] = deque(maxlen=50)
    with tqdm(total=args.steps, unit="step", mininterval=1) as bar:

        def on_step(loss: float) -> None:
            recent.append(loss)
            bar.set_postfix(loss=fmean(recent), refresh=False)
            bar.update()

        recipe = {"seed": args.seed, "steps": args.steps, "batch": args.batch}
        checkpoint = train(args.architecture, device=device, on_step=on_step, **recipe)
    checkpoint.save(args.out)
    data = {"file": str(args.out), "loss": fmean(recent), **checkpoint.training}
    return Result(f"Wrote {args.out}. The loss ended at {fmean(recent):.4f}.", data)


def _require_writable(path: Path) -> None:
    """Fail now rather than after minutes of training."""
    if path.is_dir():
        raise TSGError(f"{path} is a folder. Give --out a file name, such as {path / 'model.safetensors'}.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise TSGError(f"Cannot write in {path.parent}: {error.strerror}. Choose another --out.") from error
