"""Scores several methods on the same cases and noise of a tiny model, and compares them in one table."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from torch import Tensor

from tsg_core.logic.grid import Grid
from tsg_core.testbed.cases import Case
from tsg_core.testbed.pixels import clips_are_clean, label_clips

from .runner import Journal
from .statistics import paired, share

METRICS = ("satisfied", "clean", "both")

ClipVerdict = Mapping[str, Any]  # each of the METRICS, and under "ending" the colours of the last frame


def judge_clips(grid: Grid, clips: Tensor, heard: Mapping[str, Tensor] | None = None) -> list[ClipVerdict]:
    """By the pixel rule, on [clips, 3, frames, 8, 8]. `heard` has each sound's labels, [clips, frames]."""
    rows = {**label_clips(clips), **(heard or {})}
    verdicts: list[ClipVerdict] = []
    for clip, clean in enumerate(clips_are_clean(clips).tolist()):
        labels = {name: row[clip].tolist() for name, row in rows.items()}
        satisfied, ending = grid.holds(labels), [name for name, row in labels.items() if row[-1]]
        verdicts.append(
            {"satisfied": satisfied, "clean": clean, "both": satisfied and clean, "ending": ending}
        )
    return verdicts


@dataclass(frozen=True)
class Outcomes:
    """One method's verdicts by case id, with one for each seed."""

    cases: Mapping[str, Sequence[ClipVerdict]]

    def pooled(self, metric: str) -> list[bool]:
        return [verdict[metric] for verdicts in self.cases.values() for verdict in verdicts]

    def summary(self) -> dict[str, Any]:
        """Each metric as a share of 1, with its 95% interval, and the same shares for each case."""
        shares = {metric: share(self.pooled(metric)) for metric in METRICS}
        return {
            **{metric: value.share for metric, value in shares.items()},
            "intervals": {metric: [value.low, value.high] for metric, value in shares.items()},
            "templates": {
                case: {metric: share(verdict[metric] for verdict in verdicts).share for metric in METRICS}
                for case, verdicts in self.cases.items()
            },
        }

    def against(self, baseline: "Outcomes", metric: str) -> dict[str, Any]:
        return asdict(paired(baseline.pooled(metric), self.pooled(metric)))


def run_trials(
    methods: Collection[str],
    cases: Sequence[Case],
    judge: Callable[[str, Case], Sequence[ClipVerdict]],
    journal: Journal | None = None,
) -> dict[str, Outcomes]:
    """Every method on every case. `judge` samples one method's clips of one case."""
    tasks = {f"{method}: {case.id}": partial(judge, method, case) for method in methods for case in cases}
    found = (journal or Journal()).run(tasks)
    return {
        method: Outcomes({case.id: found[f"{method}: {case.id}"] for case in cases}) for method in methods
    }


def compare_methods(
    outcomes: Mapping[str, Outcomes],
    pairs: Iterable[tuple[str, str]],
    titles: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Each method's scores, and a paired test of satisfied-and-clean for each (method, baseline) that ran."""
    return {
        "methods": {
            name: {"title": (titles or {}).get(name, name), **found.summary()}
            for name, found in outcomes.items()
        },
        "comparisons": [
            {"method": method, "baseline": baseline, **outcomes[method].against(outcomes[baseline], "both")}
            for method, baseline in pairs
            if method in outcomes and baseline in outcomes
        ],
    }


def describe_methods(result: dict[str, Any]) -> str:
    methods = result["methods"].values()
    cases = list(next(iter(methods))["templates"])
    overall = {method["title"]: [method[metric] for metric in METRICS] for method in methods}
    by_template = {
        method["title"]: [method["templates"][case]["both"] for case in cases] for method in methods
    }
    titles = {name: method["title"] for name, method in result["methods"].items()}
    gains = [
        f"{titles[pair['method']]} against {titles[pair['baseline']]}: {describe_gain(pair)}."
        for pair in result["comparisons"]
    ]
    parts = [
        percent_table(METRICS, overall),
        "Satisfied and clean at once:",
        percent_table(cases, by_template),
    ]
    return "\n\n".join([*parts, "\n".join(gains)]).rstrip()


def percent_table(header: Collection[str], rows: Mapping[str, Sequence[float]]) -> str:
    """Shares as percentages, in aligned columns."""
    width = max(map(len, rows))
    cells = {"": list(header)} | {name: [f"{100 * value:.1f}" for value in row] for name, row in rows.items()}
    sizes = [max(len(title), 5) + 2 for title in header]
    return "\n".join(
        name.ljust(width) + "".join(cell.rjust(size) for cell, size in zip(row, sizes, strict=True))
        for name, row in cells.items()
    )


def describe_gain(gain: Mapping[str, float]) -> str:
    points = "{:+.1f} points (95% interval {:+.1f} to {:+.1f})"
    chance = f"p = {gain['p']:.2g}" if gain["p"] >= 0.001 else "p < 0.001"
    return points.format(*(100 * gain[key] for key in ("gain", "low", "high"))) + f", {chance}"
