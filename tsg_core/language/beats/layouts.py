"""The ways in which a prompt lays out its beats."""

from collections.abc import Callable
from typing import NamedTuple

from . import labelled, records, timed
from .markers import Marker


class Layout(NamedTuple):
    example: str
    find: Callable[[str], list[Marker]]
    in_shares: bool = False  # its numbers are proportions


# The first that finds two beats is the prompt's layout.
LAYOUTS = (
    Layout(
        '[{"time": "0-2s", "do": "a boy runs"}, {"time": "2-5s", "do": "he jumps"}]', records.json_objects
    ),
    Layout('{"0-2s": "a boy runs", "2-5s": "he jumps"}', records.json_strings),
    Layout("| 0-2s | a boy runs |\n| 2-5s | he jumps |", records.table_rows),
    Layout("a boy runs [0-40] | he jumps [40-100]", records.numbered_segments, in_shares=True),
    Layout("Scene 1-3:\na boy runs\nScene 3-6:\nhe jumps", labelled.ranged_labels, in_shares=True),
    Layout("Shot 1 (0-2s): a boy runs\nShot 2 (2-5s): he jumps", labelled.timed_labels),
    Layout("a boy runs (0-2s), he jumps (2-5s)", timed.trailing_ranges),
    Layout("[0s-2s] a boy runs; [2s-5s] he jumps", timed.leading_ranges),
    Layout("At 0s: a boy runs\nAt 2s: he jumps", timed.single_times),
    Layout("Shot 1: a boy runs\nShot 2: he jumps", labelled.bare_labels),
    Layout("a boy runs | he jumps", records.bare_segments),
)
