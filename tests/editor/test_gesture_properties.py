"""Seeded walks of random gestures: whatever the spelling, a gesture does what it says and nothing else."""

import random
import re
from collections import Counter

import pytest
from support.editor import bars, edit, view

from tsg_core.errors import TSGError

LOCKED = "!p U[0, 1/2] (q U r)   # read-only"
LINES = [
    "a appears at 1s",
    "b leaves between 25% and 75%  # one",
    "no a or b before 1s",
    "a and not c from 0.5 to the end",
    "(a or b) sometime",
    "c throughout from 1s",
    "c until 1s",
    "a then no a then c # two",
    "hold(0, 1/2) for 250ms ((a) && !(b))",
    "□ a ∧ ◇［0.5s， 1］（b ∨ c）",
    "G[0, 1/3) (a & # three\n    !b) |\n  F[2/3, 1] !(c | a)",
    "a U(0, 1s] (b | !c)",
    "!c & (!c U G c)",
    '"🐈 x" at 0.5s',
]
CLIPS = [(81, 16), (121, 24), (49, 16), (49, 8), (65, 29.97)]


def _gesture(rng, shown, bar):
    action = rng.choice(["move", "move", "move", "switch", "switch", "delete", "alternative"])
    frames = range(bar["kind"] == "change", shown["clip"]["frames"])
    first, last = sorted(rng.choice([rng.choice(frames), frames[0], frames[-1], bar["first"]]) for _ in "ab")
    kind = rng.choice(["throughout", "sometime", "hold", "change"])
    return action, {
        "move": {"first": first, "last": last},
        "switch": {"kind": kind, "present": rng.random() < 0.5},
        "delete": {},
        "alternative": {"concept": "z"},
    }[action]


def _outside(shown, own):
    """The bars of other windows. A phase's neighbours go on meeting it."""
    return Counter(
        summary
        for summary, bar in zip(bars(shown), shown["bars"], strict=True)
        if bar["group"] != own["group"]
        and not bar["locked"]
        and not (own["phase"] and bar["line"] == own["line"])
    )


@pytest.mark.parametrize("seed", range(25))
def test_gestures_change_only_their_own_clause(seed):
    rng = random.Random(seed)
    length, fps = rng.choice(CLIPS)
    text = "\n".join(rng.sample([*rng.sample(LINES, 4), LOCKED], 5))
    shown = view(text, length, fps)
    for _ in range(12):
        if not (editable := [bar for bar in shown["bars"] if not bar["locked"]]):
            break
        bar = rng.choice(editable)
        action, fields = _gesture(rng, shown, bar)
        try:
            new, reply = edit(text, action, length, fps, bar=bar["id"], **fields)
        except TSGError as error:
            causes = "another phase no time" if action == "move" else "either/or|Until|one concept"
            assert re.search(causes, str(error)), text
            continue
        after = reply["view"]
        assert after == view(new, length, fps)
        assert LOCKED in new
        assert sorted(re.findall("#.*", new)) == sorted(re.findall("#.*", text))
        assert _outside(shown, bar) <= Counter(bars(after)), (text, new)
        if reply["bar"] is not None:
            expected = {name: bar[name] for name in ("kind", "present") if action != "alternative"} | fields
            expected.pop("concept", None)
            if action == "move" and bar["phase"]:
                expected["kind"] = "throughout"
            assert after["bars"][reply["bar"]].items() >= expected.items(), (text, new)
        text, shown = new, after
