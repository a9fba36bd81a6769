"""`tsg bench study`: every template and method on a tiny model."""

import argparse

from .result import Result
from .tiny_model import add_bench_arguments, clips_from, conditions, model_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bench_arguments(parser, clips=16)
    parser.add_argument(
        "--methods",
        nargs="+",
        default=[],
        metavar="NAME",
        help="only these, such as: cfg tsg preset fixed-tuned",
    )


def run(args: argparse.Namespace) -> Result:
    from ..bench.tiny.study import describe, measure, study_arms

    arms, count, model = study_arms(args.methods), clips_from(args), model_from(args)
    result = measure(model, arms, args.seed, count)
    heading, data = conditions(args, model)
    return Result(f"{heading}\n\n{describe(result)}", data | result)
