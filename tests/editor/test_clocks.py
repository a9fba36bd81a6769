"""The editor keeps the time of the spec's model."""

import pytest
from support.editor import bars, edit, view

from tsg_core import Spec
from tsg_core.chain.whole import ChainedSpec
from tsg_core.errors import TSGError
from tsg_core.models import MODELS, TimedSpec


def test_ltx_has_eight_frames_a_latent_and_rounds_down():
    shown = view("cat appears at 2s", 126, 25, model="ltx")
    assert shown["clip"] == {"length": 121, "seconds": 4.8, "frames": 16}
    assert bars(shown) == [("cat", "change", True, 6, 6)]


def test_minimax_has_uneven_frames_and_rounds_up():
    clip = view("cat throughout", 120, 24, model="minimax-h3")["clip"]
    assert clip["length"] == 124
    assert [round(time * 24) for time in clip["times"]] == MODELS["minimax-h3"].frame_indices(124)


@pytest.mark.parametrize(("length", "overlap"), [(241, 1), (200, 8), (243, 0)])
def test_a_chain_has_the_clock_and_the_joins_that_its_node_gives(length, overlap):
    chained = ChainedSpec.of(TimedSpec(Spec.parse("cat throughout"), length, 16), 81, overlap)
    shown = view("cat throughout", length, chain={"clip_length": 81, "overlap": overlap})
    assert shown["joins"] == chained.joins and len(chained.joins) == 2
    assert (shown["clip"]["length"], shown["clip"]["frames"]) == (length, chained.clock().frames)
    assert shown["clip"].get("times", []) == [float(time) for time in chained.clock().uneven]


def test_a_chain_that_cannot_be_made_is_named():
    with pytest.raises(TSGError, match="cannot share 90"):
        view("cat throughout", 241, chain={"clip_length": 81, "overlap": 90})


def test_an_unknown_model_is_named():
    with pytest.raises(TSGError, match="no model family 'sora'"):
        view("cat throughout", model="sora")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cat from 1s to 2s", "cat from 1s to 2.67s"),
        ("G[1s, 2s] cat", "G[1s, 2.67s] cat"),
        ("1-2s: a cat sits", "1-2.67s: a cat sits"),
    ],
)
def test_a_drag_to_the_end_at_ntsc_rate_writes_no_fraction(text, expected):
    first = view(text, fps=29.97)["bars"][0]["first"]
    after, reply = edit(text, "move", fps=29.97, bar=0, first=first, last=20)
    assert (after, reply["view"]["bars"][0]["last"], reply["view"]["status"]["kind"]) == (expected, 20, "ok")
