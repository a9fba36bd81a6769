"""`tsg bench testbed`: how often CFG and TSG meet a spec on the tiny model."""

import argparse

from tsg_core.cli.result import Result
from tsg_core.cli.tiny_model import model_from

from .options import add_bench_arguments, clips_from, conditions, journal_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bench_arguments(parser, clips=64)


def run(args: argparse.Namespace) -> Result:
    from ..tiny.comparison import describe, measure

    count, model = clips_from(args), model_from(args)
    result = measure(model, args.seed, count, journal_from(args, "testbed"))
    heading, data = conditions(args, model)
    return Result(f"{heading}\n\n{describe(result)}", data | result)
