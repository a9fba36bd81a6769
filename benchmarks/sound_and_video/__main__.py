"""Run from the pack's folder, with a ComfyUI checkout where the tests look for one."""

import argparse
import importlib
import json
import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
MODES = ["unsteered", "relay-hard", "prompt-relay", "signed", "planned", "cfg+tsg", "direct"]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sound_and_video", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    train = commands.add_parser("train", help="train a tiny model; `tsg train` makes the Wans")
    train.add_argument("family", choices=["ltx", "minimax"])
    train.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    train.add_argument("--steps", type=int, help="the default made the packaged weights")
    train.add_argument("--teacher", type=Path, help="train a student of these weights")
    train.add_argument("--lesson", choices=["images", "guidance", "steps"], help="as in `tsg train`")

    score = commands.add_parser("score", help="count the clips that meet their spec, unsteered and steered")
    score.add_argument("family", choices=["wan", "ltx", "minimax"])
    score.add_argument("--weights", type=Path, help="a file written by train")
    score.add_argument(
        "--recipe",
        default="template",
        choices=["template", "guided", "cfg"],
        help="the step-distilled student, the guidance-distilled one, or their teacher with CFG",
    )
    score.add_argument("--start-image", action="store_true", help="give each clip its first frame")
    score.add_argument("--cases", default="all", choices=["all", "templates", "sound"])
    score.add_argument(
        "--modes",
        nargs="+",
        default=["unsteered", "planned"],
        choices=MODES,
        help="the first is the baseline",
    )
    score.add_argument("--eta", type=float, default=1.0)
    score.add_argument("--clips", type=int, default=8, help="for each case and mode")
    for command in (train, score):
        command.add_argument("--seed", type=int, default=0)

    cost = commands.add_parser("cost", help="the part `graph` of `tsg bench cost`, as one JSON value a line")
    cost.add_argument("family", nargs="?", choices=["wan", "ltx", "minimax"], help="default: all three")
    cost.add_argument("--device", default="cpu")
    cost.add_argument("--repeats", type=int, default=3)
    cost.add_argument("--quick", action="store_true")
    return parser


def _start_comfyui(base: Path, cpu: bool) -> Any:
    sys.path.append(str(HERE.parents[1] / "tests"))
    checkout = importlib.import_module("support.comfy_checkout").find_checkout()
    if checkout is None:
        raise SystemExit("There is no ComfyUI checkout. Set COMFYUI_PATH to one, of version 0.33 or later.")
    host = importlib.import_module("support.comfy_process").InProcess(checkout, base, cpu)
    importlib.import_module("comfy.utils").PROGRESS_BAR_ENABLED = False
    logging.getLogger().setLevel(logging.WARNING)
    return host


def _train(args: argparse.Namespace, host: Any) -> None:
    import torch

    from tsg_core.cli.train import STUDENT_STEPS

    from .training import train

    torch.set_flush_denormal(True)
    family = importlib.import_module(f".{args.family}", __package__)
    steps = args.steps or (STUDENT_STEPS if args.lesson else family.STEPS)
    train(family.Trainee, args.out, args.seed, steps, family.BATCH, args.teacher, args.lesson)


def _score(args: argparse.Namespace, host: Any) -> None:
    from . import prompt_relay
    from .scoring import CASE_SETS, Trial, score

    family = importlib.import_module(f".{args.family}", __package__)
    if args.recipe not in family.RECIPES:
        raise SystemExit(f"{args.family} has the recipes {' and '.join(family.RECIPES)}.")
    if "prompt-relay" in args.modes and not prompt_relay.is_installed(host):
        raise SystemExit(f"Put {prompt_relay.PACK} in ComfyUI's custom_nodes, or beside ComfyUI.")
    trial = Trial(host, family, args.recipe, args.weights, args.eta, args.start_image)
    print(json.dumps(score(trial, CASE_SETS[args.cases], args.modes, args.seed, args.clips)))


def _cost(args: argparse.Namespace, host: Any) -> None:
    import torch

    from .cost import measure

    for case in measure(host, torch.device(args.device), args.repeats, args.quick, args.family):
        print(json.dumps(case), flush=True)


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    if args.command == "train" and bool(args.teacher) != bool(args.lesson):
        parser.error("a student needs both --teacher and --lesson")
    if args.command == "score" and args.cases == "sound" and args.family != "ltx":
        parser.error("only the tiny LTX was trained with sound")
    if args.command == "score" and args.family == "minimax" and "prompt-relay" in args.modes:
        parser.error("Prompt Relay does not take MiniMax H3")
    with tempfile.TemporaryDirectory() as base:
        host = _start_comfyui(Path(base), getattr(args, "device", "cpu") == "cpu")
        {"train": _train, "score": _score, "cost": _cost}[args.command](args, host)


main()
