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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sound_and_video", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    train = commands.add_parser("train", help="train a tiny model")
    score = commands.add_parser("score", help="count the clips that meet their spec, unsteered and steered")
    cost = commands.add_parser("cost", help="time planned mode against an unsteered run")
    for command in (train, score, cost):
        command.add_argument("family", choices=["ltx", "minimax"])
    train.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    train.add_argument("--steps", type=int, help="the default made the packaged weights")
    score.add_argument("--weights", type=Path, help="a file written by train")
    score.add_argument("--recipe", default="template", choices=["template", "cfg"])
    score.add_argument("--cases", default="templates", choices=["templates", "sound"])
    score.add_argument("--modes", nargs="+", default=["planned"], choices=["planned", "cfg+tsg", "direct"])
    score.add_argument("--eta", type=float, default=1.0)
    score.add_argument("--clips", type=int, default=8, help="for each case and mode")
    for command in (train, score):
        command.add_argument("--seed", type=int, default=0)
    cost.add_argument("--repeats", type=int, default=5)
    return parser


def _start_comfyui(base: Path) -> Any:
    sys.path.append(str(HERE.parents[1] / "tests"))
    checkout = importlib.import_module("support.comfy_checkout").find_checkout()
    if checkout is None:
        raise SystemExit("There is no ComfyUI checkout. Set COMFYUI_PATH to one, of version 0.33 or later.")
    host = importlib.import_module("support.comfy_process").InProcess(checkout, base)
    importlib.import_module("comfy.utils").PROGRESS_BAR_ENABLED = False
    logging.getLogger().setLevel(logging.WARNING)
    return host


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    if args.command == "score" and (args.family, args.cases) == ("minimax", "sound"):
        parser.error("the tiny MiniMax H3 was trained on silence")
    with tempfile.TemporaryDirectory() as base:
        host = _start_comfyui(Path(base))
        family = importlib.import_module(f".{args.family}", __package__)
        if args.command == "train":
            import torch

            from .training import train

            torch.set_flush_denormal(True)
            train(family.Trainee, args.out, args.seed, args.steps or family.STEPS, family.BATCH)
        elif args.command == "score":
            from .loading import packaged
            from .scoring import CASE_SETS, Trial, score

            weights = args.weights or packaged(args.family)
            trial = Trial(host, family, weights, args.recipe, args.eta)
            print(json.dumps(score(trial, CASE_SETS[args.cases], args.modes, args.seed, args.clips)))
        else:
            from .cost import measure

            print(json.dumps(measure(host, family.TIMING["model"], args.repeats)))


main()
