"""`tsg generate --retry`: checks each clip, and tries further seeds until the spec holds."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ..checker.cache import unwrapped
from ..checker.retry import EARLY, Attempt, Judge, Look, Search
from ..checker.verdict import require_tolerance
from ..checker.video_qa.questions import parse_questions
from ..errors import TSGError
from ..models import TimedSpec
from .labellers import add_labeller_arguments, labeller_from

if TYPE_CHECKING:
    from torch import Tensor

    Maker = Callable[[int, Look[Tensor] | None], Tensor]

_CHECKING_FLAGS = ("early_check", "question", "tolerance", "vlm", "detector", "labels", "pixel_rule")


def add_retry_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("retrying")
    group.add_argument("--retry", type=int, metavar="N", help="check the clip, and try up to N seeds in all")
    group.add_argument(
        "--early-check",
        type=float,
        nargs="?",
        const=EARLY,
        metavar="SHARE",
        help=f"drop a seed that fails this far through its steps ({EARLY} if no share is given)",
    )
    group.add_argument(
        "--question",
        action="append",
        default=[],
        metavar="TEXT",
        help='about the whole clip, with its required answer: "Does the door open? yes"; may be repeated',
    )
    group.add_argument(
        "--tolerance", type=float, default=0.0, metavar="SECONDS", help="how early or late an event may be"
    )
    add_labeller_arguments(parser, "--vlm")


def judge_from(args: argparse.Namespace, spec: TimedSpec) -> Judge | None:
    """None without --retry."""
    if args.retry is None:
        if given := [name for name in _CHECKING_FLAGS if getattr(args, name)]:
            raise TSGError(
                f"--{given[0].replace('_', '-')} needs --retry. To check one seed only, give --retry 1."
            )
        return None
    if args.retry < 1:
        raise TSGError(f"--retry is the most seeds to try, so it must be at least 1, not {args.retry}.")
    if not 0 <= (args.early_check or 0) < 1:
        raise TSGError(f"--early-check is a share of the steps, from 0 to below 1, not {args.early_check}.")
    if args.labels:
        raise TSGError(
            "A file of labels describes one clip, so it cannot judge new ones. Use --vlm or --detector."
        )
    require_tolerance(args.tolerance)
    questions, labeller = parse_questions("\n".join(args.question)), labeller_from(args)
    if questions and (args.detector or args.pixel_rule):
        raise TSGError("--question needs a vision-language model. Use --vlm, or remove the questions.")
    return Judge(spec, labeller, tolerance=args.tolerance, questions=questions)


def leaders(
    search: Search[Tensor], seeds: Iterator[int], make: Maker, share_card: bool
) -> Iterator[Attempt[Tensor]]:
    """Runs a search. Yields the best clip so far after each attempt, and the one to keep at the end."""

    def leave_card() -> None:
        labeller = unwrapped(search.judge.labeller)
        resident = getattr(labeller, "vlm", None) or getattr(labeller, "detector", None)
        if share_card and resident and "model" in vars(resident):  # it is read at first use
            resident.model.to("cpu")

    def sample(seed: int, look: Look[Tensor] | None) -> Tensor:
        def look_and_leave(frames: Tensor) -> None:
            assert look is not None
            look(frames)
            leave_card()

        leave_card()
        return make(seed, look and look_and_leave)

    while not search.done:
        search.attempt(next(seeds), sample)
        latest = search.attempts[-1]
        verdict = "Dropped at the early check" if latest.dropped else latest.report.headline
        faults = "".join(f"\n  {words}" for holds, words in latest.report.findings() if not holds)
        print(
            f"Attempt {search.seeds} of {search.budget}, seed {latest.seed}: {verdict}{faults}",
            file=sys.stderr,
        )
        if search.leader:
            yield search.leader
    yield search.result()
