"""Timed sentences, fixes, the prompt, long videos and input methods in the editor."""

import re
from pathlib import Path

import pytest
from support.browser_spec import SpecNode, expect

pytestmark = [pytest.mark.browser, pytest.mark.comfyui]

STORY = "0-2s: a baker kneads dough\n2-5s: steam rises"
TUTORIAL = re.search(
    r"(?s)```tsg\n(.*?)\n```", (Path(__file__).parents[2] / "docs/editor.md").read_text("utf-8")
)[1]


def test_the_tutorial_works_on_a_new_node(front_end):
    keys = front_end.page.keyboard
    front_end.load({"nodes": [], "links": [], "version": 0.4, "last_node_id": 0, "last_link_id": 0})
    front_end.page.evaluate(
        "() => void (app.graph.add(LiteGraph.createNode('TSGTemporalSpec')).pos = [0, 0])"
    )
    front_end.look_at(0, 0, 1)
    spec = SpecNode(front_end)
    spec.expect_text(spec.stored())
    for name in ("dog", "cat"):
        spec.button(f"Delete the lane {name}").click()
    spec.expect_text("")
    spec.drag("story", 0, 8)
    keys.type("a baker kneads dough\n")
    spec.expect_text("0-2s: a baker kneads dough")
    spec.drag("story", 14, 14)
    keys.type("he slides the loaf into the oven\n")
    expect(spec.find(".tsg-story .tsg-bar")).to_have_count(2)
    spec.add_concept("cat")
    spec.drag(2, 12, 12)
    spec.choose("appears at 3 s")
    spec.expect_text(TUTORIAL)
    expect(spec.find(".tsg-status")).to_have_attribute("data-kind", "ok")


def test_sentences_are_dragged_reworded_and_deleted(front_end):
    keys = front_end.page.keyboard
    spec = SpecNode.show(front_end, STORY)
    spec.drag("story", 8, 12, release=False)
    expect(spec.find(".tsg-story .tsg-time")).to_have_text(["0–3 s", "3–5 s"])
    front_end.page.mouse.up()
    spec.expect_text("0-3s: a baker kneads dough\n3-5s: steam rises")
    spec.drag("story", 16, 14)
    spec.expect_text("0-3s: a baker kneads dough\n2.5-4.5s: steam rises")
    front_end.page.mouse.dblclick(*spec.point("story", 4))
    expect(spec.panel.get_by_label("The sentence")).to_be_focused()
    keys.press("End")
    keys.type(', "slowly"\n')
    spec.expect_text('0-3s: a baker kneads dough, "slowly"\n2.5-4.5s: steam rises')
    keys.press("Delete")
    spec.expect_text("2.5-4.5s: steam rises")


def test_a_fix_takes_one_click_and_one_undo(front_end):
    keys = front_end.page.keyboard
    spec = SpecNode.show(front_end, "horse after 3s")
    spec.type_at_end("")
    spec.button("Write horse only after 3s").click()
    spec.expect_text("horse only after 3s")
    keys.press("Control+z")
    expect(spec.find(".tsg-note-warning")).to_be_visible()
    spec.expect_text("horse after 3s")
    keys.press("Control+.")
    spec.expect_text("horse only after 3s")
    spec.button("Help").click()
    spec.find(".tsg-forms button").filter(has_text="followed by").click()
    expect(spec.find(".tsg-order")).to_have_text("followed by: order only")
    expect(spec.find(".cm-content")).to_be_focused()


def test_phases_and_lanes_go_when_they_are_deleted(front_end):
    keys = front_end.page.keyboard
    spec = SpecNode.show(front_end, "egg then chick then hen")
    spec.drag(1, 10, 10)
    keys.press("Delete")
    spec.expect_text("egg then hen")
    spec.add_concept("Owl")
    spec.add_concept("fox")
    spec.button("Delete the lane fox").click()
    spec.type_at_end("\nowl sometime")
    spec.expect_text("egg then hen\nowl sometime")
    expect(spec.find(".tsg-lane")).to_have_count(3)
    keys.press("Control+Shift+k")
    expect(spec.find(".tsg-lane")).to_have_count(2)


def test_the_template_picker_by_keyboard(front_end):
    keys = front_end.page.keyboard
    spec = SpecNode.show(front_end, "dog throughout")
    spec.button("Templates").click()
    expect(spec.find(".tsg-cards button").first).to_be_focused()
    keys.press("Escape")
    expect(spec.button("Templates")).to_be_focused()
    keys.press("Enter")
    expect(spec.find(".tsg-cards button").first).to_be_focused()
    for key in ("ArrowRight", "ArrowDown", "ArrowUp", "ArrowLeft", "Enter"):
        keys.press(key)
    expect(spec.panel.get_by_label("second state")).to_be_focused()
    keys.type("cat\n")
    spec.expect_text("# dog throughout\nhold[0, 1/2) (dog & !cat)\nhold[1/2, 1] (cat & !dog)")
    expect(spec.find(".tsg-status")).to_contain_text("Line 1 clashed with the template")


def test_the_editor_knows_the_prompt(front_end):
    page = front_end.page
    spec = SpecNode.show(front_end, "candle throughout\ncat appears at 2s")
    prompt = spec.feed("TSGTextEncode", prompt="two candles and a zeppelin")
    expect(spec.find(".tsg-status")).to_contain_text("Not in the prompt: cat")
    spec.button("Add it to the prompt").click()
    expect(spec.find(".tsg-missing")).to_have_count(0)
    assert prompt("prompt") == "two candles and a zeppelin, cat"
    spec.type_at_end("\nzep")
    expect(page.locator(".cm-completionLabel")).to_have_text(["zeppelin"])
    page.keyboard.press("Tab")
    spec.expect_text("candle throughout\ncat appears at 2s\nzeppelin")


def test_a_prompt_with_timed_lines_becomes_the_spec_in_one_click(front_end):
    spec = SpecNode.show(front_end, "")
    prompt = spec.feed("TSGTextEncode", prompt=f"A warm bakery.\n{STORY}")
    spec.button("Use as the spec").click()
    spec.expect_text(STORY)
    assert prompt("prompt") == "A warm bakery."
    front_end.page.keyboard.press("Control+z")
    spec.expect_text("")
    assert prompt("prompt") == f"A warm bakery.\n{STORY}"


@pytest.mark.parametrize("unfinished", ["name", "drag", "reply"])
def test_an_edit_that_is_still_pending_is_queued(front_end, unfinished):
    page = front_end.page
    spec = SpecNode.show(front_end, "cat only 1-2s")
    page.evaluate(
        """() => {
            const { fetchApi } = app.api;
            app.api.fetchApi = async (route, options) => {
                if (!route.endsWith("/edit")) return fetchApi.call(app.api, route, options);
                app.api.fetchApi = fetchApi;
                await new Promise((resume) => setTimeout(resume, 700));
                return app.api.fetchApi(route, options);
            };
        }"""
    )
    if unfinished == "name":
        spec.panel.get_by_label("Rename cat").fill("owl")
    else:
        spec.drag(0, 8, 12, release=unfinished == "reply")
    queued = front_end.queue().outputs["1"]["tsg_spec"][0]["text"]
    page.mouse.up()
    assert queued == ("owl only 1-2s" if unfinished == "name" else "cat only 1-3s")


def test_a_half_typed_name_is_saved(front_end):
    page = front_end.page
    spec = SpecNode.show(front_end, "cat only 1-2s")
    spec.panel.get_by_label("Rename cat").fill("owl")
    page.keyboard.press("Control+s")
    page.get_by_role("dialog").get_by_role("textbox").fill("half typed")
    with page.expect_request(
        lambda sent: "/userdata/workflows" in sent.url and sent.method == "POST"
    ) as saved:
        page.keyboard.press("Enter")
    assert "owl only 1-2s" in saved.value.post_data
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_an_edit_reaches_a_node_whose_editor_has_left_the_page(front_end):
    page, held = front_end.page, []
    spec = SpecNode.show(front_end, "cat only 1-2s")
    page.route("**/tsg/editor/edit", lambda route: held.append(route))
    with page.expect_request("**/tsg/editor/edit"):
        spec.drag(0, 8, 12)
    spec.panel.evaluate("panel => panel.remove()")
    held[0].continue_()
    page.wait_for_function("() => app.graph.getNodeById(1).widgets[0].value === 'cat only 1-3s'")


@pytest.mark.parametrize("tab", ["pinned-canvas", "newest-vue"], indirect=True)
def test_a_long_video_zooms_scrolls_and_shows_its_joins(front_end):
    page = front_end.page
    spec = SpecNode.show(front_end, "cat only 40-42s", length=961)
    spec.feed("TSGChain", clip_length=81, overlap=1)
    expect(spec.find(".tsg-joins i")).to_have_count(11)
    track, join = (
        spec.find(".tsg-lane .tsg-track").bounding_box(),
        spec.find(".tsg-joins i").first.bounding_box(),
    )
    assert (join["x"] - track["x"]) / track["width"] == pytest.approx(5 / 60, abs=0.003)

    spec.button("Zoom in").click()
    spec.button("Show the whole video").click()
    expect(spec.find(".tsg-timeline")).to_have_attribute("data-zoomed", "false")
    x, y = spec.point(0, 164, frames=241)
    page.mouse.move(x, y)
    for key in ("Alt", "Control") * 3:
        page.keyboard.down(key)
        page.mouse.wheel(0, -100)
        page.keyboard.up(key)
    front_end.next_frames()
    assert spec.find(".tsg-lane .tsg-track").bounding_box()["width"] == pytest.approx(
        8 * track["width"], rel=0.02
    )
    assert spec.point(0, 164, frames=241)[0] == pytest.approx(x, abs=12)
    assert page.evaluate("() => app.canvas.ds.scale") == 1
    spec.drag(0, 168, 169, frames=241)
    spec.expect_text("cat only 40-42.25s")

    page.mouse.wheel(-90, 0)
    front_end.next_frames()
    assert spec.point(0, 164, frames=241)[0] == pytest.approx(x + 90, abs=12)
    spec.drag(0, 164, 175, frames=241, release=False)
    expect(spec.find(".tsg-lane .tsg-time")).to_have_text(re.compile("–60 s"))
    page.mouse.up()
    spec.expect_text("cat only 57.75-60s")


def test_minimax_frames_are_drawn_and_hit_at_their_uneven_times(front_end):
    spec = SpecNode.show(front_end, "cat appears at 1s", length=120, fps=24)
    front_end.page.evaluate(
        "() => { app.graph.getNodeById(1).widgets.find(({ name }) => name === 'model').value = 'minimax-h3' }"
    )
    expect(spec.find(".tsg-clip")).to_have_text("rounded to 124 frames · 5.13 s")
    spec.drag(0, 25, 72, frames=124)
    spec.expect_text("cat appears at 3s")


@pytest.mark.parametrize("tab", ["pinned-canvas", "newest-vue"], indirect=True)
def test_chinese_through_an_input_method(front_end):
    page = front_end.page
    spec = SpecNode.show(front_end, "0-2s: ")
    spec.type_at_end("")
    spec.compose("mianbaoshi", "面包师")
    spec.compose("roumian", "揉面")
    spec.expect_text("0-2s: 面包师揉面")
    spec.panel.get_by_label("Add a concept").click()
    spec.compose("mao", "猫")
    expect(spec.find(".tsg-lane")).to_have_count(0)
    page.keyboard.press("Enter")
    spec.drag(1, 12, 12)
    spec.choose("appears at 3 s")
    spec.expect_run("0-2s: 面包师揉面\n猫 appears at 3s")


@pytest.mark.parametrize("width", [320, 680])
def test_nothing_is_cut_off_in_a_narrow_node_or_for_a_long_name(front_end, width):
    spec = SpecNode.show(
        front_end, "the old red fire engine with a ladder only 1-3s\ncat sometime", size=(width, 720)
    )
    spec.drag(0, 12, 16)
    spec.expect_text("the old red fire engine with a ladder only 1-4s\ncat sometime")
    cut_off = spec.find(".tsg-lane .tsg-name, .tsg-strip, .tsg-toolbar").evaluate_all(
        "all => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className)"
    )
    assert cut_off == []
    assert spec.find(".tsg-lane .tsg-track").first.bounding_box()["width"] > 0.8 * width
