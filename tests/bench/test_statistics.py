import itertools

import pytest

from tsg_bench.statistics import mean, paired, share, sign_test, wilson


@pytest.mark.parametrize(
    ("hits", "trials", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (20, 20, 0.8389, 1)],
)
def test_wilson_interval(hits, trials, low, high):
    result = wilson(hits, trials)
    assert (result.low, result.high) == pytest.approx((low, high), abs=1e-4)


def test_no_trials_say_nothing():
    assert (share([]).low, share([]).high) == (0, 1)
    assert (paired([], []).low, paired([], []).high, paired([], []).p) == (-1, 1, 1)
    assert mean([]) is None


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (5, 0), (2, 7), (4, 4), (9, 3)])
def test_sign_test_counts_the_coin_tosses_that_are_as_uneven(wins, losses):
    n = wins + losses
    tosses = list(itertools.product([0, 1], repeat=n))
    uneven = sum(abs(2 * sum(toss) - n) >= abs(wins - losses) for toss in tosses)
    assert sign_test(wins, losses) == pytest.approx(uneven / len(tosses))


def test_sign_test_on_thousands_of_pairs():
    assert sign_test(2600, 2400) == pytest.approx(0.00488, abs=1e-5)


def test_paired_gain_and_interval():
    pairs = [(1, 1)] * 36 + [(0, 1)] * 12 + [(1, 0)] * 2
    result = paired(*zip(*pairs, strict=True))
    assert (result.pairs, result.wins, result.losses) == (50, 12, 2)
    assert (result.gain, result.low, result.high) == pytest.approx((0.2, 0.0569, 0.3404), abs=1e-4)
    assert result.p == pytest.approx(0.01294, abs=1e-5)


def test_unequal_lists_are_not_pairs():
    with pytest.raises(ValueError):
        paired([True], [True, False])


def test_mean_has_the_sample_deviation():
    assert (mean([1, 2, 3]).mean, mean([1, 2, 3]).deviation, mean([4]).deviation) == (2, 1, None)
