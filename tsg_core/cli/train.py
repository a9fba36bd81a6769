"""`tsg train`: train a tiny testbed model from a seed, or a student from a teacher."""

import argparse
from collections import deque
from pathlib import Path
from statistics import fmean

from ..errors import TSGError
from ..files import require_writable, writing
from .outputs import add_overwrite_argument
from .result import Result

STEPS, STUDENT_STEPS = 2500, 700


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    parser.add_argument("--architecture", choices=["wan", "cogvideox"], help="default: wan")
    parser.add_argument("--seed", type=int, default=0, help="seeds the weights, the scenes and the noise")
    parser.add_argument("--steps", type=int, help=f"default: {STEPS}, or {STUDENT_STEPS} for a student")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--t5", action="store_true", help="Wan only: read sentences through a frozen T5")
    parser.add_argument("--teacher", metavar="MODEL", help="train a student of this Wan, on the CPU")
    parser.add_argument(
        "--lesson",
        choices=("images", "guidance", "steps"),
        help="what the student learns: start images, its teacher's CFG, or to sample in 4 steps",
    )
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> Result:
    if bool(args.teacher) != bool(args.lesson):
        raise TSGError("A student needs both --teacher and --lesson, as in: --teacher wan --lesson images")
    if args.teacher and (args.t5 or args.architecture or args.device != "cpu"):
        raise TSGError(
            "A student is a Wan, and trains on the CPU. Leave out --t5, --architecture and --device."
        )
    steps = (STUDENT_STEPS if args.teacher else STEPS) if args.steps is None else args.steps
    if min(steps, args.batch) < 1:
        raise TSGError(f"--steps and --batch must be 1 or more, not {steps} and {args.batch}.")
    if args.out.is_dir():
        example = args.out / "model.safetensors"
        raise TSGError(f"{args.out} is a folder. Give --out a file name, such as {example}.")
    require_writable(args.out.parent)
    from tqdm import tqdm

    from ..devices import choose_device
    from ..testbed.training import train
    from ..testbed.wan_student import student_of

    device = choose_device(args.device)
    recent: deque[float] = deque(maxlen=50)
    with writing([args.out], args.overwrite), tqdm(total=steps, unit="step", mininterval=1) as bar:

        def on_step(loss: float) -> None:
            recent.append(loss)
            bar.set_postfix(loss=fmean(recent), refresh=False)
            bar.update()

        recipe = {"seed": args.seed, "steps": steps, "batch": args.batch}
        if args.teacher:
            checkpoint = student_of(args.teacher, args.lesson, on_step=on_step, **recipe)
        else:
            architecture = args.architecture or "wan"
            checkpoint = train(architecture, device=device, on_step=on_step, encoder=args.t5, **recipe)
        checkpoint.save(args.out)
    data = {"file": str(args.out), "loss": fmean(recent), **checkpoint.training}
    return Result(f"Wrote {args.out}. The loss ended at {fmean(recent):.4f}.", data)
