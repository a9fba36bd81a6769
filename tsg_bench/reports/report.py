"""Writes the report of one or more runs: JSON, CSV, plots and a page with the paired clips."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from tsg_core.errors import TSGError
from tsg_core.files import write_whole, writing

from ..cases.built_in import category_title
from ..proof.paper import PROOF, WAN_1_3B
from ..runs.folder import RunFolder
from ..runs.outcomes import Outcome, Run
from ..statistics import Paired, paired
from ..store import locked, versioned
from ..tables import table_bytes
from . import summary
from .plots import plot
from .summary import ALL, METRICS, Row, headline_metrics, select

PAGE = "index.html"
_TABLES = {"scores": summary.score_rows, "costs": summary.cost_rows, "clips": summary.clip_rows}


def write_report(folders: Sequence[Path], out: Path, overwrite: bool = False) -> dict[str, Any]:
    """Returns what report.json holds. Shards that end together write in turn, and the last sees all."""
    sources = [RunFolder(path) for path in dict.fromkeys(path.resolve() for path in folders)]
    benchmarks = sorted({source.plan().benchmark for source in sources})
    if benchmarks[1:]:
        raise TSGError(f"These runs use different benchmarks ({', '.join(benchmarks)}). Report them apart.")
    if RunFolder(out).begun and sources != [RunFolder(out.resolve())]:
        raise TSGError(f"{out} is a run's folder and has its own report. Choose another --out.")
    with locked(out):
        runs = _named([Run.read(source) for source in sources])
        report = {"runs": [summary.overview(run) for run in runs]}
        report |= {name: [row for run in runs for row in rows(run)] for name, rows in _TABLES.items()}
        drawn = {metric: plot(report["scores"], metric) for metric in headline_metrics(benchmarks[0])}
        plots = {metric: picture for metric, picture in drawn.items() if picture}
        files: dict[str, str | bytes] = {f"{metric}.png": picture for metric, picture in plots.items()}
        files |= {f"{name}.csv": table_bytes(report[name]) for name in _TABLES}
        files |= {"report.json": versioned(report), PAGE: _page(report, runs, list(plots), out)}
        with writing([out / name for name in files], overwrite):
            for name, content in files.items():
                write_whole(out / name, content)
    return report


def _named(runs: Sequence[Run]) -> list[Run]:
    """Runs of one model are told apart by their folders' names, or failing that by their whole paths."""
    names = [
        (run.name, f"{run.name} ({run.folder.path.name})", f"{run.name} ({run.folder.path})") for run in runs
    ]
    uses = Counter(name for choices in names for name in choices)
    return [
        replace(run, name=next(name for name in choices if uses[name] == 1))
        for run, choices in zip(runs, names, strict=True)
    ]


def _estimate(row: Row) -> str:
    return f"{100 * row['value']:.1f}% [{100 * row['low']:.0f}, {100 * row['high']:.0f}]"


def _gain(row: Row) -> str:
    if row["gain"] is None:
        return ""
    return f"{100 * row['gain']:+.1f} [{100 * row['gain_low']:+.0f}, {100 * row['gain_high']:+.0f}]"


def _p_value(row: Row) -> str:
    return "" if row["p"] is None else f"{row['p']:.2g}"


def _versus(run: Run, arm: str, rival: str) -> Paired:
    cases = [run.outcomes[case] for case in run.settled(PROOF)]
    return paired(*([bool(clips[name].score("satisfied")) for clips in cases] for name in (rival, arm)))


def _link(out: Path, run: Run, clip: Outcome) -> str | None:
    video = run.folder.video(clip.task)
    if not (clip.record.made and video.is_file()):
        return None
    try:
        return quote(Path(os.path.relpath(video, out.resolve())).as_posix())
    except ValueError:  # on Windows, another drive
        return video.as_uri()


def _page(report: dict[str, Any], runs: Sequence[Run], plotted: Sequence[str], out: Path) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"estimate": _estimate, "gain": _gain, "p_value": _p_value}
    templates.filters |= {"where": select, "distinct": summary.distinct, "category": category_title}
    templates.globals |= {"proof": PROOF, "paper": WAN_1_3B, "versus": _versus}
    page = templates.get_template(PAGE)
    return page.render(report=report, runs=runs, plotted=plotted, metrics=METRICS, link=partial(_link, out))


def _table(rows: Sequence[Row], metrics: Sequence[str]) -> list[str]:
    """One experiment: a line for each method, with the gain over CFG in the first metric."""
    first, *others = metrics
    table = [[f"{rows[0]['experiment']} (n = {rows[0]['cases']})", first, "gain over CFG", "p", *others]]
    for row in select(rows, metric=first):
        rest = [_estimate(select(rows, arm=row["arm"], metric=metric)[0]) for metric in others]
        table.append([f"  {row['method']}", _estimate(row), _gain(row), _p_value(row), *rest])
    widths = [max(26, *(len(line[0]) + 2 for line in table)), 19, 21, 10, *[19] * len(others)]
    return ["", *("".join(map(str.ljust, line, widths)).rstrip() for line in table)]


def digest(report: dict[str, Any], out: Path) -> str:
    """The overall figures, for a terminal."""
    lines = []
    for run in report["runs"]:
        lines.append(
            f"{run['run']}, judged by {run['judge']}: {run['done']} of {run['planned']} clips done, "
            f"{run['failed']} failed, {run['pending']} pending. Brackets are 95% intervals."
        )
        scores = select(report["scores"], run=run["run"], category=ALL)
        for experiment in summary.distinct(scores, "experiment"):
            lines += _table(select(scores, experiment=experiment), headline_metrics(run["benchmark"]))
        if run["failed"]:
            lines.append("\nFailed clips count as not satisfied. Repeat `tsg bench run` to retry them.")
        if run["warnings"]:
            lines.append(f"\nThe judge gave {sum(run['warnings'].values())} warnings, listed on the page.")
    return "\n".join([*lines, f"\nWrote {out / PAGE}"])
