"""Runs of frames that are alike."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TypeVar

Value = TypeVar("Value")


def runs_of(row: Iterable[Value]) -> Iterator[tuple[Value, range]]:
    """Each run of equal values, with its places."""
    start = 0
    for value, run in groupby(row):
        stop = start + sum(1 for _ in run)
        yield value, range(start, stop)
        start = stop


def stretches(numbers: Iterable[int]) -> list[range]:
    """The numbers in rising order, as runs with no gap."""
    ordered = sorted(numbers)
    found = runs_of(number - place for place, number in enumerate(ordered))
    return [range(shift + places.start, shift + places.stop) for shift, places in found]
