"""`tsg bench testbed`: how often CFG and TSG meet a spec on the tiny model."""

import argparse

from .result import Result
from .tiny_model import add_bench_arguments, clips_from, conditions, model_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bench_arguments(parser, clips=64)


def run(args: argparse.Namespace) -> Result:
    from ..bench.tiny.comparison import describe, measure

    count, model = clips_from(args), model_from(args)
    result = measure(model, args.seed, count)
    heading, data = conditions(args, model)
    return Result(f"{heading}\n\n{describe(result)}", data | result)
