"""`tsg bench retry`: how often a budget of seeds ends in a satisfied clip, and at what cost."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ..checker.retry import EARLY
from ..errors import TSGError
from .result import Result
from .tiny_model import add_bench_arguments, clips_from, conditions, model_from

if TYPE_CHECKING:
    from ..bench.tiny.retrying import Outcome, Study

_FIRST_BUDGETS = (2, 4, 8, 16, 32)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bench_arguments(parser, clips=32)
    parser.add_argument("--budget", type=int, default=4, help="the most seeds that a run tries (default 4)")
    parser.add_argument(
        "--early-check", type=float, default=EARLY, metavar="SHARE", help="of the steps (default %(default)s)"
    )


def _shares(outcomes: Sequence[Outcome]) -> dict[str, float]:
    from ..testbed.pixels import clips_are_clean

    return {
        "satisfied": fmean(outcome.satisfied for outcome in outcomes),
        "clean": fmean(bool(clips_are_clean(outcome.kept.clip[None])) for outcome in outcomes),
        "attempts": fmean(len(outcome.attempts) for outcome in outcomes),
        "passes": fmean(outcome.passes for outcome in outcomes),
    }


def _figures(plain: Sequence[Outcome], early: Sequence[Outcome]) -> dict[str, Any]:
    without, with_it = _shares(plain), _shares(early)
    first = fmean(outcome.attempts[0].report.satisfied for outcome in plain)
    return {"first": first, **without, "early": with_it, "pass_ratio": with_it["passes"] / without["passes"]}


def _checks(studies: Sequence[Study]) -> dict[str, Any]:
    """On each run's first seed, so that every template counts alike."""
    firsts = [(study, takes[0]) for study in studies for takes in study.runs]
    calls = [(study.holds(take.clip), *study.calls(take.clip)) for study, take in firsts]
    failing = [(brief, full) for holds, brief, full, _ in calls if not holds]
    return {
        "preview_agrees": fmean(
            study.holds(take.preview) == study.holds(take.clip) for study, take in firsts
        ),
        "same_verdicts": fmean(same for *_, same in calls),
        "failing_clips": len(failing),
        "brief_calls": fmean(brief for brief, _ in failing) if failing else 0.0,
        "full_calls": fmean(full for _, full in failing) if failing else 0.0,
    }


def _table(rows: dict[str, dict[str, Any]]) -> str:
    from ..bench.tiny.trials import percent_table

    header = ("First seed", "Satisfied", "Kept clip clean", "Satisfied, early", "Its passes")
    cells = {
        title: [row["first"], row["satisfied"], row["clean"], row["early"]["satisfied"], row["pass_ratio"]]
        for title, row in rows.items()
    }
    return percent_table(header, cells)


def run(args: argparse.Namespace) -> Result:
    from tqdm import tqdm

    from ..bench.tiny.retrying import Study
    from ..testbed.cases import CASES

    if args.budget < 1:
        raise TSGError(f"--budget must be at least 1, not {args.budget}.")
    if not 0 < args.early_check < 1:
        raise TSGError(f"--early-check is a share of the steps, between 0 and 1, not {args.early_check}.")
    count, model = clips_from(args), model_from(args)
    studies = {
        case.title: Study(model, case, args.seed, count, args.budget, args.early_check)
        for case in tqdm(CASES.values(), unit="template", leave=False, disable=None)
    }

    def figures(group: Sequence[Study], budget: int) -> dict[str, Any]:
        runs = [(study, takes) for study in group for takes in study.runs]
        return _figures(
            *([study.search(takes, budget, early) for study, takes in runs] for early in (False, True))
        )

    every = list(studies.values())
    templates = {title: figures([study], args.budget) for title, study in studies.items()}
    budgets = {n: figures(every, n) for n in (*(n for n in _FIRST_BUDGETS if n < args.budget), args.budget)}
    overall, checks = budgets[args.budget], _checks(every)
    table = _table(templates | {f"All {len(every)}, budget of {n}": row for n, row in budgets.items()})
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
