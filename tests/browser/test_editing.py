"""The editor and the timeline themselves, which are the same on every front end."""

import re

import pytest
from support.browser_spec import SpecNode, expect, spec_graph

pytestmark = [pytest.mark.browser, pytest.mark.comfyui]


def test_a_newcomer_gets_there_by_pointer(front_end):
    spec = SpecNode.show(front_end, "", zoom=1.1)
    spec.add_concept("cat")
    spec.drag(0, 8, 8)
    spec.choose("appears at 2 s")
    spec.expect_text("cat appears at 2s")
    spec.add_concept("dog")
    spec.drag(1, 16, 20)
    spec.choose("leaves between 4 s and 5 s")
    spec.expect_run("cat appears at 2s\ndog leaves after 4s")
    expect(spec.find(".tsg-example i")).to_have_count(2)


def test_resize_switch_extend_rename_and_delete_by_pointer(front_end):
    spec = SpecNode.show(front_end, "cat from 1s to 3s  # note\ndog throughout")
    spec.drag(0, 12, 16)
    spec.expect_text("cat from 1s to 4s  # note\ndog throughout")
    spec.drag(0, 4, 0, release=False)
    expect(spec.find('[data-bar="0"] .tsg-time')).to_have_text("0–4 s")
    front_end.page.keyboard.press("Escape")
    front_end.page.mouse.up()
    spec.button("sometime").click()
    spec.expect_text("cat sometime between 1s and 4s  # note\ndog throughout")
    spec.panel.get_by_label("Accept another concept instead").select_option("dog")
    spec.expect_text("cat or dog sometime between 1s and 4s  # note\ndog throughout")
    spec.button("Delete").click()
    spec.expect_text("dog sometime between 1s and 4s  # note\ndog throughout")
    spec.panel.get_by_label("Rename dog").fill("red fox")
    front_end.page.keyboard.press("Enter")
    spec.expect_text('"red fox" sometime between 1s and 4s  # note\n"red fox" throughout')


def test_everything_by_keyboard(front_end):
    spec = SpecNode.show(front_end, "")
    spec.add_concept("cat")
    expect(spec.find(".tsg-blank")).to_be_focused()
    for keys, text in [
        ("ArrowRight ArrowRight Shift+ArrowRight Shift+ArrowRight Enter Enter", "cat from 0.5s to 1s"),
        ("ArrowRight ArrowRight ArrowRight ArrowRight", "cat from 1.5s to 2s"),
        ("Shift+ArrowRight Control+ArrowLeft", "cat from 1.25s to 2.25s"),
        ("n k", "no cat sometime between 1.25s and 2.25s"),
        ("k", "no cat for 0.5s between 1.25s and 2.25s"),
        ("Delete", ""),
    ]:
        for key in keys.split():
            front_end.page.keyboard.press(key)
        spec.expect_text(text)


def test_typing_is_highlighted_completed_underlined_and_read_back(front_end):
    page = front_end.page
    spec = SpecNode.show(front_end, '"red balloon" throughout')
    expect(spec.find(".tsg-token-concept")).to_have_text('"red balloon"')
    expect(spec.find(".tsg-note-english")).to_contain_text("red balloon is present throughout")
    for typed, offer in (("\nre", "red balloon"), (" somet", "sometime")):
        page.wait_for_function("() => !document.querySelector('.cm-tooltip-autocomplete')")
        spec.type_at_end(typed)
        expect(page.locator(".cm-completionLabel")).to_have_text([offer])
        page.keyboard.press("Tab")
    page.keyboard.type(" after 3")
    spec.expect_text('"red balloon" throughout\n"red balloon" sometime after 3')
    expect(spec.find(".cm-lintRange-error")).to_have_text("3")
    expect(spec.find(".tsg-note-error")).to_contain_text("write 3s")


def test_undo_from_the_timeline_is_not_also_the_texts_undo(front_end):
    page = front_end.page
    spec = SpecNode.show(front_end, "cat at 1s")
    spec.type_at_end(" # a")
    spec.expect_text("cat at 1s # a")
    spec.drag(0, 4, 8)
    spec.expect_text("cat at 2s # a")
    note = "() => { window.beforeGraphUndo = app.graph.getNodeById(1).widgets[0].value }"
    page.evaluate(f"() => addEventListener('beforeinput', {note}, {{ once: true }})")
    page.keyboard.press("Control+z")
    spec.expect_text("cat at 1s # a")
    assert page.evaluate("() => window.beforeGraphUndo") == "cat at 2s # a"


def test_kinds_differ_in_more_than_colour(front_end):
    lines = ["a throughout", "no b throughout", "c sometime", "hold d", "e or h throughout"]
    spec = SpecNode.show(front_end, "\n".join(lines))
    looks = spec.find(".tsg-bar .tsg-shape").evaluate_all(
        """shapes => shapes.slice(0, 5).map(getComputedStyle).map((style) => [
            style.borderLeftStyle, style.borderLeftWidth,
            style.backgroundImage === "none", style.boxShadow === "none",
        ].join())"""
    )
    assert len(set(looks)) == 5


def test_a_nested_until_cannot_be_dragged_and_a_clash_is_marked(front_end):
    text = "!a U[2s, 3s] (b U c)\nd throughout\nno d at 1s"
    spec = SpecNode.show(front_end, text)
    spec.drag(0, 3, 6)
    front_end.page.keyboard.press("Delete")
    expect(spec.find(".tsg-strip")).to_contain_text("Line 1 cannot be dragged")
    expect(spec.find(".tsg-clashes .tsg-head")).to_have_text(["! line 2", "! line 3"])
    expect(spec.find(".tsg-line-clash")).to_have_count(2)
    expect(spec.find(".tsg-example")).to_have_count(0)
    spec.expect_text(text)


def test_the_template_picker(front_end):
    spec = SpecNode.show(front_end, "# mine\ndog throughout")
    spec.button("Templates").click()
    expect(spec.find(".tsg-cards button")).to_have_count(11)
    expect(spec.find(".tsg-cards button:has(em)")).to_contain_text(["Three ordered", "Handover", "Triggered"])
    spec.find(".tsg-cards button").filter(has_text="Exit and return").click()
    spec.find(".tsg-roles input").fill("cat")
    spec.button("Add").click()
    spec.expect_text("# mine\ndog throughout\nhold[0, 1/3) cat\nhold[1/3, 2/3) !cat\nhold[2/3, 1] cat")


def test_markup_is_shown_as_text(front_end):
    name = "<img src=x onerror=window.hacked=1>"
    spec = SpecNode.show(front_end, f'"{name}" throughout\nno "{name}" at 1s\n"__proto__" sometime')
    expect(spec.find(".tsg-lane .tsg-name").first).to_have_value(name)
    expect(spec.find(".tsg-note-english").first).to_contain_text(name)
    expect(spec.find(".tsg-note-error").first).to_contain_text(name)
    spec.drag(0, 8, 12, under=True)
    expect(spec.find(".tsg-menu header b")).to_have_text(name)
    assert front_end.page.locator('img[src="x"]').count() == 0
    assert front_end.page.evaluate("() => window.hacked") is None


def test_a_slow_reply_never_overwrites_typing(front_end):
    page, held = front_end.page, []
    spec = SpecNode.show(front_end, "cat from 1s to 3s")
    page.route("**/tsg/editor/*", lambda route: held.append(route))
    with page.expect_request("**/tsg/editor/edit"):
        spec.drag(0, 8, 12)
    with page.expect_request("**/tsg/editor/view"):
        spec.type_at_end(" # typed")
    page.keyboard.type(" meanwhile")
    assert spec.stored() == "cat from 1s to 3s # typed meanwhile"

    next(route for route in held if route.request.url.endswith("edit")).continue_()
    expect(spec.find(".tsg-status")).to_contain_text("edit was dropped")
    page.unroute_all(behavior="ignoreErrors")
    spec.expect_run("cat from 1s to 3s # typed meanwhile")


def test_a_failed_reply_loses_nothing_and_is_retried(front_end):
    spec = SpecNode.show(front_end, "cat from 1s to 3s")
    front_end.page.route(
        "**/tsg/editor/*", lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>")
    )
    spec.drag(0, 8, 12)
    expect(spec.find(".tsg-status")).to_contain_text("Nothing was changed")
    expect(spec.find(".tsg-bar .tsg-time")).to_have_text("1–3 s")
    spec.type_at_end("\ndog at 1s")
    expect(spec.find(".tsg-status")).to_contain_text("not answering")
    assert spec.stored() == "cat from 1s to 3s\ndog at 1s"
    front_end.page.unroute_all()
    expect(spec.find(".tsg-lane")).to_have_count(2)


def test_a_text_that_is_only_looked_at_is_stored_unchanged(front_end):
    text = "\ufeffcat at 1s\r\ndog at 2s\r\n"
    front_end.load(spec_graph(text))
    front_end.look_at(0, 0, 1)
    spec = SpecNode(front_end)
    expect(spec.find(".tsg-lane")).to_have_count(2)
    spec.type_at_end("")
    assert spec.stored() == text


def test_the_node_works_without_its_script(front_end):
    page = front_end.page
    page.route(re.compile(r"/tsg\.js"), lambda route: route.fulfill(content_type="text/javascript", body=""))
    page.reload()
    front_end.wait_until_ready()
    front_end.load(spec_graph("cat at 1s"))
    front_end.look_at(0, 0, 1)
    page.get_by_placeholder("text", exact=True).fill("dog at 2s")
    assert page.locator(".tsg-panel").count() == 0
    assert front_end.queue().outputs["1"]["tsg_spec"][0]["text"] == "dog at 2s"
    page.unroute_all()
    page.reload()
    front_end.wait_until_ready()
