"""`tsg train`: train a tiny testbed model from a seed, or a student from a teacher."""

import argparse
import importlib
from collections import deque
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from tqdm import tqdm

from tsg_core.cli.outputs import add_overwrite_argument
from tsg_core.cli.result import Result
from tsg_core.devices import choose_device
from tsg_core.errors import TSGError
from tsg_core.files import require_writable, writing

from ..comfyui.process import quiet_comfyui
from ..training.fit import train
from ..training.wan_student import student_of

# The steps and the batch that made the packaged weights.
_SIZES = {"wan": (2500, 32), "cogvideox": (2500, 32), "ltx": (1500, 24), "minimax": (2400, 32)}
_STUDENT_STEPS = 700
_IN_COMFYUI = ("ltx", "minimax")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    parser.add_argument(
        "--architecture",
        choices=list(_SIZES),
        default="wan",
        help="default: wan; ltx and minimax need ComfyUI",
    )
    parser.add_argument("--seed", type=int, default=0, help="seeds the weights, the scenes and the noise")
    parser.add_argument("--steps", type=int, help="default: as for the packaged weights")
    parser.add_argument("--batch", type=int, help="default: as for the packaged weights")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--t5", action="store_true", help="Wan only: read sentences through a frozen T5")
    parser.add_argument("--teacher", metavar="MODEL", help="train a student of this model, on the CPU")
    parser.add_argument(
        "--lesson",
        choices=("images", "guidance", "steps"),
        help="what the student learns: start images, its teacher's CFG, or to sample in 4 steps",
    )
    add_overwrite_argument(parser)


def _train(
    args: argparse.Namespace, steps: int, batch: int, on_step: Callable[[float], None]
) -> dict[str, Any]:
    """Writes the file, and returns its record of the training."""
    recipe = {"seed": args.seed, "steps": steps, "batch": batch, "on_step": on_step}
    if args.architecture in _IN_COMFYUI:
        with quiet_comfyui():
            from ..training.in_comfyui import train_in_comfyui

            torch.set_flush_denormal(True)
            build = importlib.import_module(f"..students.{args.architecture}", __package__).Trainee
            return train_in_comfyui(build, args.out, teacher=args.teacher, lesson=args.lesson, **recipe)
    if args.teacher:
        checkpoint = student_of(args.teacher, args.lesson, **recipe)
    else:
        checkpoint = train(args.architecture, device=choose_device(args.device), encoder=args.t5, **recipe)
    checkpoint.save(args.out)
    return checkpoint.training


def run(args: argparse.Namespace) -> Result:
    if bool(args.teacher) != bool(args.lesson):
        raise TSGError("A student needs both --teacher and --lesson, as in: --teacher wan --lesson images")
    if args.teacher and args.architecture == "cogvideox":
        raise TSGError("A student is a Wan, an LTX or an H3. Choose another --architecture.")
    if (args.teacher or args.architecture in _IN_COMFYUI) and (args.t5 or args.device != "cpu"):
        raise TSGError(
            "A student, an LTX and an H3 train on the CPU, with no T5. Leave out --t5 and --device."
        )
    usual_steps, usual_batch = _SIZES[args.architecture]
    steps = (_STUDENT_STEPS if args.teacher else usual_steps) if args.steps is None else args.steps
    batch = usual_batch if args.batch is None else args.batch
    if min(steps, batch) < 1:
        raise TSGError(f"--steps and --batch must be 1 or more, not {steps} and {batch}.")
    if args.out.is_dir():
        example = args.out / "model.safetensors"
        raise TSGError(f"{args.out} is a folder. Give --out a file name, such as {example}.")
    require_writable(args.out.parent)
    recent: deque[float] = deque(maxlen=50)
    with writing([args.out], args.overwrite), tqdm(total=steps, unit="step", mininterval=1) as bar:

        def on_step(loss: float) -> None:
            recent.append(loss)
            bar.set_postfix(loss=fmean(recent), refresh=False)
            bar.update()

        record = _train(args, steps, batch, on_step)
    data = {"file": str(args.out), "loss": fmean(recent), **record}
    return Result(f"Wrote {args.out}. The loss ended at {fmean(recent):.4f}.", data)
