import pytest

from tsg_core import TSGError
from tsg_core.steering.settings import Settings


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", range(30)),
        (" All ", range(30)),
        ("0-9, 20", [*range(10), 20]),
        ("27-", [27, 28, 29]),
        ("5 3 - 4, 4,", [3, 4, 5]),
        ("１，2–3", [1, 2, 3]),
    ],
)
def test_ranges(text, expected):
    assert Settings(layers=text).select_layers(30) == tuple(expected)


@pytest.mark.parametrize("text", ["30", "0-30", "30-", "0-999999999"])
def test_a_layer_that_the_model_lacks(text):
    with pytest.raises(TSGError, match="30 layers, numbered 0 to 29"):
        Settings(layers=text).select_layers(30)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("layers", text) for text in ("-1", "9-0", "1.5", "a", ",", "1-2-3", "9" * 5000, [1])],
        *[("rho", number) for number in (-1, float("nan"), float("inf"), "1", None)],
        *[("n_tsg", number) for number in (-1, 0.3, "6")],
        ("heads", "x"),
        ("eta", -0.1),
        ("tau", 0),
        ("mode", "tsg"),
    ],
    ids=lambda value: str(value)[:10],
)
def test_bad_values_are_named(name, value):
    with pytest.raises(TSGError, match=name):
        Settings(**{name: value})


@pytest.mark.parametrize(("low", "high"), [(1, -1), (0, 0), (0.5, 1)])
def test_a_clip_range_that_cannot_steer(low, high):
    with pytest.raises(TSGError, match="clip range"):
        Settings(clip_min=low, clip_max=high)


def test_guided_steps():
    assert [Settings().guided_steps(total) for total in (50, 20, 10, 4, 1, 0)] == [15, 6, 3, 2, 1, 0]
    assert [Settings(n_tsg=5).guided_steps(total) for total in (50, 4)] == [5, 4]
    for off in (Settings(rho=0), Settings(eta=0), Settings(n_tsg=0), Settings(rho=0, mode="direct")):
        assert not off.active
        assert off.guided_steps(50) == 0
