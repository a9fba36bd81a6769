"""Splitting, merging, swapping and dragging beats, and what stays out of sight until it is asked for."""

import pytest
from support.browser import OTHER_DIAGONAL
from support.browser_spec import SpecNode, expect

pytestmark = [
    pytest.mark.browser,
    pytest.mark.comfyui,
    pytest.mark.parametrize("tab", OTHER_DIAGONAL, indirect=True),
]

STORY = "0-2s: a dog naps, then it wakes\n2-5s: a cat yawns"


@pytest.mark.parametrize(
    ("key", "after"),
    [
        ("s", "0-1s: a dog naps\n1-2s: it wakes\n2-5s: a cat yawns"),
        ("m", "0-5s: a dog naps, then it wakes, then a cat yawns"),
        ("w", "0-3s: a cat yawns\n3-5s: a dog naps, then it wakes"),
        ("Shift+ArrowRight", "0-2.25s: a dog naps, then it wakes\n2.25-5s: a cat yawns"),
    ],
    ids=["split", "merge", "swap", "boundary"],
)
def test_each_cut_is_one_undo_and_a_bar_keeps_the_focus(front_end, key, after):
    spec = SpecNode.show(front_end, STORY)
    front_end.page.mouse.click(*spec.point("story", 4))
    front_end.page.keyboard.press(key)
    spec.expect_text(after)
    front_end.page.keyboard.press("Control+z")
    spec.expect_text(STORY)
    expect(spec.find('.tsg-bar[aria-pressed="true"]')).to_be_focused()


def test_a_boundary_snaps_to_a_second_and_zooming_keeps_the_selected_bar(front_end):
    spec = SpecNode.show(front_end, "0-30s: a dog naps\n30-40s: a cat yawns", length=641)
    front_end.page.mouse.click(*spec.point("story", 140, frames=161))
    spec.drag("story", 120, 129, frames=161)
    spec.expect_text("0-32s: a dog naps\n32-40s: a cat yawns")
    front_end.page.mouse.click(*spec.point("story", 150, frames=161))
    for _ in range(2):
        spec.button("Zoom in").click()
    expect(spec.find('[data-bar="1"]')).to_be_focused()
    expect(spec.find('[data-bar="1"] .tsg-shape')).to_be_in_viewport(ratio=0.5)


def test_formulas_and_latent_frames_are_shown_only_when_asked_for(front_end):
    spec = SpecNode.show(front_end, STORY)
    expect(spec.find("code:visible")).to_have_count(0)
    assert "latent" not in spec.panel.inner_text()
    spec.button("Formulas").click()
    expect(spec.find("code:visible")).to_have_count(2)


def test_undo_in_the_text_takes_back_both_halves_of_a_fix(front_end):
    spec = SpecNode.show(front_end, "dog then cat")
    prompt = spec.feed("TSGTextEncode", prompt=f"A park.\n{STORY}")
    spec.button("Use as the spec").click()
    spec.expect_text(f"# dog then cat\n{STORY}")
    spec.find(".cm-line").first.click()
    front_end.page.keyboard.press("Control+z")
    spec.expect_text("dog then cat")
    assert prompt("prompt") == f"A park.\n{STORY}"
