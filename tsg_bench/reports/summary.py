"""A run's figures as flat tables, which the JSON, the CSV files, the plots and the page all show."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from tsg_core.logic.templates import TEMPLATES

from ..cases import built_in as cases
from ..cases import tempocontrol
from ..runs.outcomes import Outcome, Run
from ..statistics import Z_95, mean, paired, share, sign_test

Row = dict[str, Any]

ALL = ""  # in place of a category
METRICS = {
    "accuracy": "Temporal accuracy",
    "accuracy_original": "Temporal accuracy with the original class names",
    "satisfied": "Satisfied",
    "clean": "Clean",
    "both": "Satisfied and clean",
    "conservative": "Satisfied, with unclear labels treated conservatively",
    "optimistic": "Satisfied, with unclear labels treated optimistically",
}
CREDITS = {
    "built-in": cases.CREDIT,
    "tempocontrol": tempocontrol.CREDIT,
    "testbed": "These are clips of the tiny testbed model. They do not predict the gain on a real model.",
}
_HEADLINES = {"testbed": ["satisfied", "clean", "both"], "tempocontrol": ["accuracy", "accuracy_original"]}
_NO_COMPARISON = dict.fromkeys(("gain", "gain_low", "gain_high", "wins", "losses", "p"))


def headline_metrics(benchmark: str) -> list[str]:
    return _HEADLINES.get(benchmark, ["satisfied"])


def _metrics(run: Run) -> list[str]:
    unclear = any("?" in row for clip in run.clips if clip.verdict for row in clip.verdict.labels.values())
    metrics = [*headline_metrics(run.plan.benchmark), "satisfied"]
    return list(dict.fromkeys(metrics)) + (["conservative", "optimistic"] if unclear else [])


def _shares(scores: Sequence[float], baseline: Sequence[float]) -> tuple[Row, Row]:
    held, pairs = share(map(bool, scores)), paired(map(bool, baseline), map(bool, scores))
    comparison = (pairs.gain, pairs.low, pairs.high, pairs.wins, pairs.losses, pairs.p)
    estimate = {"value": held.share, "low": held.low, "high": held.high}
    return estimate, dict(zip(_NO_COMPARISON, comparison, strict=True))


def _mean_interval(values: Sequence[float], floor: float) -> tuple[float, float, float]:
    """A mean of values from `floor` to 1, with its 95% interval by the normal approximation."""
    summary = mean(values)
    assert summary is not None
    half = math.inf if summary.deviation is None else Z_95 * summary.deviation / math.sqrt(summary.count)
    return summary.mean, max(summary.mean - half, floor), min(summary.mean + half, 1.0)


def _means(scores: Sequence[float], baseline: Sequence[float]) -> tuple[Row, Row]:
    gains = [new - old for new, old in zip(scores, baseline, strict=True)]
    wins, losses = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    comparison = (*_mean_interval(gains, -1.0), wins, losses, sign_test(wins, losses))
    estimate = dict(zip(("value", "low", "high"), _mean_interval(scores, 0.0), strict=True))
    return estimate, dict(zip(_NO_COMPARISON, comparison, strict=True))


def _groups(run: Run, experiment: str) -> dict[str, list[str]]:
    """Each category's cases in the order of the templates, then all of them."""
    settled = run.settled(experiment)
    groups: dict[str, list[str]] = {template.id: [] for template in TEMPLATES}
    for case in settled:
        groups.setdefault(run.plan.cases[case].category, []).append(case)
    return {category: group for category, group in (groups | {ALL: settled}).items() if group}


def _key(run: Run, experiment: str, arm: str) -> Row:
    planned = run.plan.arms[arm]
    return {
        "run": run.name,
        "experiment": experiment,
        "arm": arm,
        "method": planned.title,
        "rho": planned.rho,
    }


def score_rows(run: Run) -> Iterator[Row]:
    """A row for each experiment, category, arm and metric. Each arm is compared with CFG, case by case."""
    metrics = _metrics(run)
    for name, experiment in run.plan.experiments.items():
        for category, group in _groups(run, name).items():
            baseline = [run.outcomes[case][experiment.arms[0]] for case in group]
            for arm in experiment.arms:
                clips = [run.outcomes[case][arm] for case in group]
                row = _key(run, name, arm) | {"category": category, "cases": len(clips)}
                row["failed"] = sum(clip.status == "failed" for clip in clips)
                for metric in metrics:
                    summarise = _means if metric.startswith("accuracy") else _shares
                    estimate, comparison = summarise(
                        *([c.score(metric) for c in s] for s in (clips, baseline))
                    )
                    comparison = _NO_COMPARISON if arm == experiment.arms[0] else comparison
                    yield row | {"metric": metric} | estimate | comparison


def _costs(clips: Sequence[Outcome]) -> Row:
    made = [clip.record.made for clip in clips if clip.record.made]
    seconds = mean([clip.seconds for clip in made])
    peaks = [clip.peak_bytes for clip in made if clip.peak_bytes is not None]
    quality = mean([clip.record.quality for clip in clips if clip.record.quality is not None])
    return {
        "clips": len(made),
        "seconds": seconds and seconds.mean,
        "seconds_deviation": seconds and seconds.deviation,
        "peak_gib": max(peaks) / 2**30 if peaks else None,
        "musiq": quality and quality.mean,
        "musiq_clips": quality.count if quality else 0,
        "hardware": "; ".join(sorted({clip.hardware for clip in made})),
    }


def cost_rows(run: Run) -> Iterator[Row]:
    """Appendix E.5: the mean and sample deviation of latency, and the largest peak of memory."""
    for name, experiment in run.plan.experiments.items():
        # The paper's table 2 gives TempoControl's two splits apart.
        splits = _groups(run, name) if run.plan.benchmark == "tempocontrol" else {}
        for category, group in ({ALL: run.settled(name)} | splits).items():
            costs = {arm: _costs([run.outcomes[case][arm] for case in group]) for arm in experiment.arms}
            baseline = costs[experiment.arms[0]]["seconds"]
            for arm, cost in costs.items():
                ratio = cost["seconds"] / baseline if baseline and cost["seconds"] else None
                yield _key(run, name, arm) | cost | {"time_ratio": ratio, "category": category}


def clip_rows(run: Run) -> Iterator[Row]:
    metrics = _metrics(run)
    for clip in run.clips:
        case, made = clip.task.case, clip.record.made
        yield {
            "run": run.name,
            "case": case.id,
            "category": case.category,
            "arm": clip.task.arm.name,
            "seed": case.seed,
            "status": clip.status,
            **{metric: clip.verdict.scores[metric] if clip.verdict else None for metric in metrics},
            "seconds": made and made.seconds,
            "peak_bytes": made and made.peak_bytes,
            "musiq": clip.record.quality,
            "noise_sha256": made and made.noise,
            "failed_attempts": len(clip.record.failures),
            "error": clip.error,
            "prompt": case.prompt,
        }


def overview(run: Run) -> Row:
    clips, plan = run.clips, run.plan
    statuses = Counter(clip.status for clip in clips)
    warnings = Counter(warning for clip in clips if clip.verdict for warning in clip.verdict.warnings)
    return {
        "run": run.name,
        "model": plan.model,
        "benchmark": plan.benchmark,
        "credit": CREDITS.get(plan.benchmark, ""),
        "judge": plan.judge,
        "sampling": dict(plan.sampling),
        "steering": {name: asdict(arm.settings) for name, arm in plan.arms.items() if arm.settings},
        "software": sorted({clip.record.made.software for clip in clips if clip.record.made}),
        "planned": len(clips),
        **{status: statuses[status] for status in ("done", "failed", "pending")},
        "failed_attempts": sum(len(clip.record.failures) for clip in clips),
        "warnings": dict(warnings.most_common()),
    }


def select(rows: Sequence[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[column] == value for column, value in wanted.items())]


def distinct(rows: Sequence[Row], column: str) -> list[Any]:
    return list(dict.fromkeys(row[column] for row in rows))
