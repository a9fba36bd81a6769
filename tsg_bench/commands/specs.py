"""`tsg bench specs`: how often a spec written from a benchmark prompt is the case's own."""

import argparse
from dataclasses import asdict
from functools import partial
from typing import Any

from tsg_core.cli.language_options import add_model_arguments
from tsg_core.cli.result import Result

from ..cases.built_in import Case, category_title, load_cases
from .options import add_journal_argument, journal_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--per-category", type=int, default=20, metavar="N", help="cases drawn from each (default: all 20)"
    )
    parser.add_argument("--everyday", action="store_true", help="use 30 short, direct prompts instead")
    parser.add_argument("--seed", type=int, default=0, help="of that draw (default: %(default)s)")
    add_journal_argument(parser)


def _row(title: str, shares: dict[str, Any]) -> str:
    return f"{title:<30}" + "".join(f"{s['hits']}/{s['trials']}".rjust(12) for s in shares.values())


def run(args: argparse.Namespace) -> Result:
    from tsg_core.checker.transformers_vlm import load_vlm
    from tsg_core.drafting.writer import SpecWriter

    from ..vlm.drafted_specs import Outcome, attempt, everyday_cases, sample, summarise

    cases = everyday_cases() if args.everyday else sample(load_cases(), args.per_category, args.seed)
    vlm = load_vlm(args.model, args.device)
    writer = SpecWriter(vlm)

    def draft(case: Case) -> dict[str, Any]:
        outcome = attempt(writer, case)
        written = outcome.error or " / ".join(str(outcome.spec).splitlines())
        print(f"{case.id} {'equivalent' if outcome.equivalent else 'differs'}: {written}", flush=True)
        return asdict(outcome)

    found = journal_from(args, "specs", "per_category").run({case.id: partial(draft, case) for case in cases})
    outcomes = [Outcome(**fields) for fields in found.values()]
    data = {"model": vlm.name, "seed": args.seed, **summarise(outcomes)}
    total = data["all"]["equivalent"]
    lines = [
        " " * 30 + "".join(name.rjust(12) for name in data["all"]),
        *(_row(category_title(name), shares) for name, shares in data["categories"].items()),
        *([_row("Of these, without the model", data["without_model"])] if data["without_model"] else []),
        _row("All", data["all"]),
        f"{vlm.name}: {total['share']:.0%} equivalent (95%: {total['low']:.0%} to {total['high']:.0%})",
    ]
    return Result("\n".join(lines), data)
