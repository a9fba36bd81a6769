"""`tsg bench study`: every template and method on a tiny model."""

import argparse

from tsg_core.cli.result import Result
from tsg_core.cli.tiny_model import model_from
from tsg_core.errors import TSGError

from ..tiny.sampling import run_arms
from ..trials import compare_methods, describe_methods
from .options import add_bench_arguments, clips_from, conditions, journal_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bench_arguments(parser, clips=16)
    parser.add_argument(
        "--methods",
        nargs="+",
        default=[],
        metavar="NAME",
        help="only these, such as: cfg tsg planned relay relay-hard",
    )
    parser.add_argument(
        "--cases",
        choices=("all", "templates", "plain"),
        default="all",
        help="the paper's 11 templates, five plain-word specs, or all (the default)",
    )
    parser.add_argument("--steps", type=int, default=20, help="default: %(default)s")
    parser.add_argument("--cfg", type=float, help="the CFG scale (default: the model's)")


def run(args: argparse.Namespace) -> Result:
    from ..tiny.study import CASE_SETS, study_arms, study_pairs

    if not 1 <= args.steps <= 1000:
        raise TSGError(f"--steps must be from 1 to 1000, not {args.steps}.")
    if args.cfg is not None and not 1 <= args.cfg <= 100:
        raise TSGError(f"--cfg must be from 1 to 100, not {args.cfg}.")
    arms, count, model = study_arms(args.methods, args.steps), clips_from(args), model_from(args)
    cases, journal = list(CASE_SETS[args.cases].values()), journal_from(args, "study", "methods", "cases")
    outcomes = run_arms(model, arms, cases, args.seed, count, args.steps, args.cfg, journal)
    result = compare_methods(outcomes, study_pairs(outcomes), {arm.name: arm.title for arm in arms})
    heading, data = conditions(args, model)
    cfg = args.cfg or model.cfg
    data |= {"steps": args.steps, "cfg": cfg}
    return Result(
        f"{heading} {args.steps} steps at cfg {cfg:g}.\n\n{describe_methods(result)}", data | result
    )
