"""`tsg bench retry`: how often a budget of seeds ends in a satisfied clip, and at what cost."""

from __future__ import annotations

import argparse
from functools import partial
from typing import Any

from tsg_core.checker.retry import EARLY
from tsg_core.cli.result import Result
from tsg_core.cli.tiny_model import model_from
from tsg_core.errors import TSGError
from tsg_core.testbed.cases import CASES, Case

from ..tiny.retrying import Study, check_figures, search_figures
from ..trials import percent_table
from .options import add_bench_arguments, clips_from, conditions, journal_from

_FIRST_BUDGETS = (2, 4, 8, 16, 32)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bench_arguments(parser, clips=32)
    parser.add_argument("--budget", type=int, default=4, help="the most seeds that a run tries (default 4)")
    parser.add_argument(
        "--early-check", type=float, default=EARLY, metavar="SHARE", help="of the steps (default %(default)s)"
    )


def _table(rows: dict[str, dict[str, Any]]) -> str:
    header = ("First seed", "Satisfied", "Kept clip clean", "Satisfied, early", "Its passes")
    cells = {
        title: [row["first"], row["satisfied"], row["clean"], row["early"]["satisfied"], row["pass_ratio"]]
        for title, row in rows.items()
    }
    return percent_table(header, cells)


def run(args: argparse.Namespace) -> Result:
    if args.budget < 1:
        raise TSGError(f"--budget must be at least 1, not {args.budget}.")
    if not 0 < args.early_check < 1:
        raise TSGError(f"--early-check is a share of the steps, between 0 and 1, not {args.early_check}.")
    count, model = clips_from(args), model_from(args)
    sizes = [*(size for size in _FIRST_BUDGETS if size < args.budget), args.budget]

    def measure(case: Case) -> list[dict[str, Any]]:
        return Study(model, case, args.seed, count, args.budget, args.early_check).records(sizes)

    found = journal_from(args, "retry").run({case.title: partial(measure, case) for case in CASES.values()})
    every = [run for runs in found.values() for run in runs]
    templates = {title: search_figures(runs, args.budget) for title, runs in found.items()}
    budgets = {size: search_figures(every, size) for size in sizes}
    overall, checks = budgets[args.budget], check_figures(every)
    table = _table(templates | {f"All {len(found)}, budget of {n}": row for n, row in budgets.items()})
    text = (
        f"Percent of {count} runs a template, with a budget of {args.budget} seeds. The last two columns "
        f"are with the early check, at {args.early_check:.0%} of the steps.\n\n{table}\n\n"
        f"A run made {overall['attempts']:.2f} attempts and {overall['passes']:.1f} passes on average, or "
        f"{overall['early']['passes']:.1f} passes with the early check.\n"
        f"The preview had the final verdict in {checks['preview_agrees']:.1%} of first seeds.\n"
        f"The {checks['failing_clips']} first clips that failed were settled by {checks['brief_calls']:.1f} "
        f"frames each, against {checks['full_calls']:.0f}. "
        f"{checks['same_verdicts']:.1%} of verdicts were the same."
    )
    data = conditions(args, model)[1] | {"budget": args.budget, "early_check": args.early_check}
    return Result(text, data | overall | checks | {"templates": templates, "budgets": budgets})
