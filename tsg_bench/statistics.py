"""Intervals and paired tests for yes-or-no outcomes and for per-clip measurements."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.stats import binomtest, norm

Z_95 = float(norm.ppf(0.975))


@dataclass(frozen=True)
class Share:
    """How often something held, with its 95% Wilson interval. With no trials the interval is [0, 1]."""

    hits: int
    trials: int
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Paired:
    """Two methods on the same cases: the gain in share, its 95% interval and the exact two-sided p."""

    pairs: int
    wins: int
    losses: int
    gain: float
    low: float
    high: float
    p: float


@dataclass(frozen=True)
class Mean:
    """A mean with the sample standard deviation, which one value does not have."""

    count: int
    mean: float
    deviation: float | None


def wilson(hits: int, trials: int) -> Share:
    if not 0 <= hits <= trials:
        raise ValueError(f"Expected 0 <= hits <= trials, got {hits} and {trials}.")
    if trials == 0:
        return Share(0, 0, 0.0, 0.0, 1.0)
    low, high = binomtest(hits, trials).proportion_ci(method="wilson")
    return Share(hits, trials, hits / trials, float(low), float(high))


def share(outcomes: Iterable[bool]) -> Share:
    values = [bool(outcome) for outcome in outcomes]
    return wilson(sum(values), len(values))


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p of a fair coin. On yes-or-no pairs this is McNemar's exact test."""
    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def paired(baseline: Iterable[bool], method: Iterable[bool]) -> Paired:
    """Compare outcomes case by case. The interval is Newcombe's for paired shares (1998, method 10)."""
    pairs = [(bool(a), bool(b)) for a, b in zip(baseline, method, strict=True)]
    n = len(pairs)
    both, neither = pairs.count((True, True)), pairs.count((False, False))
    wins, losses = pairs.count((False, True)), pairs.count((True, False))
    new, old = wilson(both + wins, n), wilson(both + losses, n)

    margins = new.hits * (n - new.hits) * old.hits * (n - old.hits)
    agreement: float = both * neither - wins * losses
    if agreement > 0:
        agreement = max(agreement - n / 2, 0)
    phi = agreement / math.sqrt(margins) if margins else 0.0

    def reach(a: float, b: float) -> float:
        return math.sqrt(max(a * a - 2 * phi * a * b + b * b, 0))

    gain = (wins - losses) / n if n else 0.0
    low = gain - reach(new.share - new.low, old.high - old.share)
    high = gain + reach(new.high - new.share, old.share - old.low)
    return Paired(n, wins, losses, gain, low, high, sign_test(wins, losses))


def mean(values: Sequence[float]) -> Mean | None:
    if not values:
        return None
    return Mean(len(values), fmean(values), stdev(values) if len(values) > 1 else None)
