"""Plots like the paper's figure 4: results by category, over rho, and for each ablation."""

import io
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..cases.built_in import category_title
from .summary import ALL, METRICS, Row, distinct, select

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
_BASELINE = "#a3a9b0"
_WHISKER = {"ecolor": "#30343a", "elinewidth": 0.9, "capsize": 2}
_STYLE = {
    "text.parse_math": False,  # a category may hold dollar signs
    "figure.constrained_layout.h_pad": 0.12,
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e3e5e8",
    "legend.frameon": False,
}
_MAX_CATEGORIES = 40


def plot(scores: Sequence[Row], metric: str) -> bytes | None:
    """A PNG with a panel for each experiment that has results, if any has."""
    rows = select(scores, metric=metric)
    present = distinct(rows, "experiment")
    panels: dict[str, Callable[[Axes, Sequence[Row], str], None]] = {
        "main": _by_category,
        "sweep": _by_rho,
        "ablations": partial(_by_arm, "Ablations"),
        "planned": partial(_by_arm, "Planned mode and Prompt Relay"),
    }
    left, right = ["main"] * ("main" in present), [name for name in list(panels)[1:] if name in present]
    if not left + right:
        return None
    layout = [[*left, name] for name in right] or [left]
    height = max(3.6 * len(right), 1.5 + 0.45 * len(_categories(select(rows, experiment="main"))), 3.2)
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(13 if left and right else 8, height), layout="constrained")
        for name, axes in figure.subplot_mosaic(layout).items():  # type: ignore[arg-type]
            panels[str(name)](axes, select(rows, experiment=name), f"{METRICS[metric]} (%)")
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()


def _percent(rows: Sequence[Row]) -> tuple[list[float], list[list[float]]]:
    """Values, and the lengths of their lower and upper whiskers."""
    lower = [100 * max(row["value"] - row["low"], 0.0) for row in rows]
    upper = [100 * max(row["high"] - row["value"], 0.0) for row in rows]
    return [100 * row["value"] for row in rows], [lower, upper]


def _across_runs(rows: Sequence[Row]) -> Row:
    values = [row["value"] for row in rows]
    return {"value": fmean(values), "low": min(values), "high": max(values)}


def _categories(rows: Sequence[Row]) -> list[str]:
    """Those with the largest gain first."""
    names = [name for name in distinct(rows, "category") if name != ALL]
    names.sort(key=lambda name: -fmean(row["gain"] or 0 for row in select(rows, category=name)))
    return names[:_MAX_CATEGORIES]


def _by_category(axes: Axes, rows: Sequence[Row], label: str) -> None:
    categories, runs = [*_categories(rows), ALL], distinct(rows, "run")
    for offset, colour, arm in zip(
        (-0.19, 0.19), (_BASELINE, _COLOURS[0]), distinct(rows, "arm"), strict=False
    ):
        groups = [select(rows, arm=arm, category=category) for category in categories]
        values, whiskers = _percent([_across_runs(group) if runs[1:] else group[0] for group in groups])
        places = [place + offset for place in range(len(categories))]
        name = groups[0][0]["method"]
        axes.barh(places, values, 0.36, xerr=whiskers, color=colour, label=name, error_kw=_WHISKER)
    titles = [textwrap.fill(category_title(c) or "All cases", 30, max_lines=2) for c in categories]
    axes.set_yticks(range(len(categories)), titles)
    axes.get_yticklabels()[-1].set_fontweight("bold")
    spread = f"mean of {len(runs)} runs, lowest to highest" if runs[1:] else "with 95% intervals"
    axes.set(xlabel=label, xlim=(0, 102), ylim=(len(categories) - 0.4, -0.6))
    axes.set_title(f"By category, {spread}", pad=24)
    axes.grid(axis="x")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0, borderpad=0.2)


def _by_rho(axes: Axes, rows: Sequence[Row], label: str) -> None:
    runs = distinct(rows, "run")
    for index, run in enumerate(runs):
        points = select(rows, run=run, category=ALL)
        values, whiskers = _percent(points)
        rhos = [point["rho"] + 0.05 * (index - (len(runs) - 1) / 2) for point in points]
        colour = _COLOURS[index % len(_COLOURS)]
        axes.errorbar(rhos, values, whiskers, marker="o", color=colour, label=run, elinewidth=0.9, capsize=2)
    axes.set(xlabel="rho (0 is CFG alone)", xticks=distinct(rows, "rho"))
    _finish(axes, "TSG strength", label)


def _by_arm(title: str, axes: Axes, rows: Sequence[Row], label: str) -> None:
    runs, methods = distinct(rows, "run"), distinct(rows, "method")
    width = 0.7 / len(runs)
    for index, run in enumerate(runs):
        bars = select(rows, run=run, category=ALL)
        values, whiskers = _percent(bars)
        places = [methods.index(bar["method"]) + width * (index - (len(runs) - 1) / 2) for bar in bars]
        colour = _COLOURS[index % len(_COLOURS)]
        axes.bar(places, values, width, yerr=whiskers, color=colour, label=run, error_kw=_WHISKER)
    axes.set_xticks(range(len(methods)), [textwrap.fill(method, 12) for method in methods])
    _finish(axes, title, label)


def _finish(axes: Axes, title: str, label: str) -> None:
    axes.set(ylabel=textwrap.fill(label, 32), ylim=(0, 103))
    runs = len(axes.get_legend_handles_labels()[1])
    axes.set_title(f"{title}, with 95% intervals", pad=6 + 18 * -(-runs // 3))
    axes.grid(axis="y")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0, borderpad=0.2)
