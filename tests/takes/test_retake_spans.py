"""Which span a retake redraws, and how it is put back."""

import math

import pytest
import torch

from tsg_core import Spec
from tsg_core.checker.label_file import FileLabeller
from tsg_core.checker.retry import Judge
from tsg_core.errors import TSGError
from tsg_core.models import LTX, MINIMAX_H3, WAN, TimedSpec
from tsg_core.takes.retaking import is_worse
from tsg_core.takes.spans import asked_spans, failing_spans
from tsg_core.takes.splice import FADE, MARGIN, Redraw
from tsg_core.takes.take import Take

SPEC = TimedSpec(Spec.parse("cat sometime\n4-5s: rain", "0-1s: a dog\n1-3s: a cat\n3-5s: a bird"), 81, 16)


@pytest.mark.parametrize(
    ("texts", "spans"),
    [
        (
            [
                "beat 2",
                "Beat #2",
                "SHOT 2.",
                "1-3s",
                "1s to 3s",
                "1 – 3",
                "0:01-0:03",
                "frames 16-48",
                "１-３秒",
            ],
            [(1, 3)],
        ),
        (["between 1,5s and 3s", "(1.5-3 s)", "30%-60%"], [(1.5, 3)]),
        (
            ["beats 1, 3", "beat 1 and beat 3", "0-1s; 3-5s", "beat 1, 3-5s", "beat 1, 3s to the end"],
            [(0, 1), (3, 5)],
        ),
        (["beats 2-3"], [(1, 3), (3, 5)]),
        (["line 2", "4-9s"], [(4, 5)]),
    ],
)
def test_a_span_is_read_as_people_write_it(texts, spans):
    assert {text: asked_spans(text, SPEC) for text in texts} == dict.fromkeys(texts, spans)


@pytest.mark.parametrize("text", ["2", "2s", "beat", "beat 0", "line 1", "3-1s", "6-7s", "beat 2 please"])
def test_any_other_span_is_refused(text):
    with pytest.raises(TSGError, match="Write a beat"):
        asked_spans(text, SPEC)


def report(text, **labels):
    labeller = FileLabeller("\n".join(f"{name}: {row}" for name, row in labels.items()))
    return Judge(TimedSpec(Spec.parse(text), 81, 16), labeller)(torch.zeros(81, 8, 8, 3))


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("cat appears at 2s", "0" * 12 + "1" * 9),
        ("cat appears between 1s and 2s", "0" * 21),
        ("cat only 1-2s", "0" * 16 + "11100"),
        ("cat only twice", "0011000110001100011" + "00"),
        ("cat for 2s", "0011" + "0" * 17),
    ],
)
def test_the_failing_span_is_enough_to_mend_the_take(text, row):
    failed = report(text, cat=row)
    free = Redraw.of(TimedSpec(Spec.parse(text), 81, 16), failing_spans(failed), True, True).latents
    kept = [None if at in free else seen for at, seen in enumerate(failed.judged["cat"])]
    assert not failed.satisfied and failed.grid.completion({"cat": kept})


def test_a_retake_that_mends_two_lines_and_breaks_a_third_is_worse():
    text, on, off = "cat throughout\ndog throughout\nfox throughout", "1" * 21, "0" * 21
    take = report(text, cat=off, dog=off, fox=on)
    assert is_worse(report(text, cat=on, dog=on, fox="0" + on[1:]), take)
    assert not is_worse(report(text, cat=on, dog=off, fox=on), take)


@pytest.mark.parametrize(("model", "length"), [(WAN, 81), (LTX, 121), (MINIMAX_H3, 124)])
def test_a_retake_changes_only_its_margin_and_has_no_jump_or_click(model, length):
    spec, rate = TimedSpec(Spec.parse("cat throughout"), length, model.fps, model), 48_000

    def tone(phase, own_rate, channels):
        wave = (2 * math.pi * 100 * torch.arange(5 * own_rate) / own_rate + phase).sin()
        return {"waveform": wave.expand(1, channels, -1), "sample_rate": own_rate}

    old, new = (
        Take(torch.zeros(length, 8, 8, 3), tone(0, rate, 1)),
        Take(torch.ones(length, 4, 4, 3), tone(math.pi, 32_000, 2)),
    )
    spliced = Redraw.of(spec, [(2, 3)], True, True).spliced(old, new)
    shown, heard = spliced.images[:, 0, 0, 0], spliced.audio["waveform"][0, 0]
    reach = MARGIN + max(model.strides) / model.fps + FADE + 1 / model.fps
    for values, own, per_second in ((shown, 0, model.fps), (heard, old.audio["waveform"][0, 0], rate)):
        changed = (values != own).nonzero().flatten() / per_second
        assert 2 - reach <= changed.min() < 2 and 3 < changed.max() <= 3 + reach
    assert (shown[2 * model.fps : 3 * model.fps + 1] == 1).all() and shown.diff().abs().max() <= 0.51
    assert heard.diff().abs().max() < 1.1 * 2 * math.pi * 100 / rate
