import json

import pytest

from tsg_core import Spec
from tsg_core.editor.report import SteeringReport

BEFORE, AFTER = [0.1] * 5, [0.05, 0.05, 0.3, 0.3, 0.3]


def _report(text, clips=1):
    grid = Spec.parse(text).on_grid(5, 1)
    count = len(grid.concepts)
    return SteeringReport("steered", grid, 17, [[BEFORE] * count] * clips, [[AFTER] * count] * clips)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cat appears at 0.5s", "3.00× where wanted, 0.50× where unwanted"),
        ("no cat before 0.5s", "0.50× where unwanted"),
        ("cat or dog throughout", "2.00× overall"),
    ],
)
def test_the_effect_is_a_ratio_of_mean_attention(text, words):
    assert _report(text).words().splitlines()[1] == f"cat: attention {words}"


def test_traces_go_to_their_own_lanes():
    shown = _report('let unused = "x"\nlet dog = "dog"\nG cat\nG dog', clips=2).to_json()
    names = [shown["view"]["lanes"][trace["lane"]]["name"] for trace in shown["traces"][1]]
    assert names == ["cat", "dog"]
    assert json.loads(json.dumps(shown))["traces"][0][0]["after"] == AFTER


def test_no_attention_at_all_is_still_drawn():
    report = SteeringReport("steered", Spec.parse("G cat").on_grid(5, 1), 17, [[[0.0] * 5]], [[[0.0] * 5]])
    assert "n/a where wanted" in report.words()
    assert report.picture(0).tobytes() != _report("G cat").picture(0).tobytes()
