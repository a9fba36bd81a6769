"""`tsg bench students`: how often each mode meets a spec on a tiny distilled model, in ComfyUI."""

import argparse
import importlib
from functools import partial
from pathlib import Path

from tsg_core.cli.result import Result
from tsg_core.errors import TSGError
from tsg_core.steering.settings import MODES

from ..baselines import Baseline
from ..comfyui.process import quiet_comfyui
from ..trials import compare_methods, describe_methods, run_trials
from .options import add_journal_argument, clips_from, journal_from

_MODES = ("unsteered", "prompt-relay", *Baseline.modes, *MODES)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("family", choices=["wan", "ltx", "minimax"])
    parser.add_argument("--weights", type=Path, help="a file written by `tsg train`")
    parser.add_argument(
        "--recipe",
        default="template",
        choices=["template", "guided", "cfg"],
        help="the step-distilled student, the guidance-distilled one, or their teacher with CFG",
    )
    parser.add_argument("--start-image", action="store_true", help="give each clip its first frame")
    parser.add_argument("--cases", default="all", choices=["all", "templates", "sound"])
    parser.add_argument(
        "--modes",
        nargs="+",
        default=["unsteered", "planned"],
        choices=_MODES,
        help="the first is the baseline",
    )
    parser.add_argument("--eta", type=float, default=1.0)
    parser.add_argument("--clips", type=int, default=8, help="for each case and mode (default 8)")
    parser.add_argument("--seed", type=int, default=0, help="seeds the noise that the modes share")
    add_journal_argument(parser)


def run(args: argparse.Namespace) -> Result:
    if args.cases == "sound" and args.family != "ltx":
        raise TSGError("Only the tiny LTX was trained with sound. Choose ltx, or other --cases.")
    if args.family == "minimax" and "prompt-relay" in args.modes:
        raise TSGError("Prompt Relay does not take MiniMax H3. Leave it out of --modes.")
    count, journal = clips_from(args), journal_from(args, "students", "modes", "cases")
    with quiet_comfyui() as host:
        from ..students.scoring import CASE_SETS, Trial

        family = importlib.import_module(f"..students.{args.family}", __package__)
        if args.recipe not in family.RECIPES:
            raise TSGError(
                f"{args.family} has the recipes {' and '.join(family.RECIPES)}. Choose one of those."
            )
        trial = Trial(host, family, args.recipe, args.weights, args.eta, args.start_image)
        judge = partial(trial.verdicts, seed=args.seed, count=count)
        outcomes = run_trials(args.modes, CASE_SETS[args.cases], judge, journal)
    baseline, *others = args.modes
    result = compare_methods(outcomes, [(mode, baseline) for mode in others])
    heading = f"Percent of {count} paired clips a case; tiny {args.family}, {args.recipe}, seed {args.seed}."
    return Result(f"{heading}\n\n{describe_methods(result)}", result)
