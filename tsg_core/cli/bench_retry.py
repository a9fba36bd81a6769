"""`tsg bench retry`: how often a budget of seeds ends in a satisfied clip, on the tiny model."""

import argparse
from statistics import fmean

from ..errors import TSGError
from .result import Result
from .tiny_model import add_bench_arguments, clips_from, conditions, model_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bench_arguments(parser, clips=32)
    parser.add_argument("--budget", type=int, default=4, help="the most seeds that a run tries (default 4)")


def run(args: argparse.Namespace) -> Result:
    from ..bench.tiny.comparison import FIVE_CASES
    from ..bench.tiny.retrying import retry_runs
    from ..bench.tiny.trials import percent_table
    from ..checker.retry import best
    from ..testbed.pixels import clips_are_clean

    if args.budget < 1:
        raise TSGError(f"--budget must be at least 1, not {args.budget}.")
    count, model = clips_from(args), model_from(args)
    runs = {case.title: retry_runs(model, case, args.seed, count, args.budget) for case in FIVE_CASES}
    runs["All five"] = every = [attempts for group in runs.values() for attempts in group]
    rows = {
        title: {
            "first": fmean(attempts[0].report.satisfied for attempts in group),
            "satisfied": fmean(best(attempts).report.satisfied for attempts in group),
            "clean": fmean(bool(clips_are_clean(best(attempts).video[None])) for attempts in group),
        }
        for title, group in runs.items()
    }
    attempts = fmean(map(len, every))
    header = ("First seed", f"Budget of {args.budget}", "Kept clip clean")
    table = percent_table(header, {title: list(row.values()) for title, row in rows.items()})
    _, data = conditions(args, model)
    return Result(
        f"Percent of {count} runs a template.\n\n{table}\n\nA run made {attempts:.2f} attempts on average.",
        {**data, "budget": args.budget, **rows.pop("All five"), "attempts": attempts, "templates": rows},
    )
