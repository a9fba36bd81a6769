"""The result panel, on each front end and with each kind of node."""

import json

import pytest
from support.browser import ONE_DIAGONAL
from support.browser_graph import Graph, expect_readable
from support.browser_spec import SpecNode, expect, spec_graph
from support.result_graphs import checked, retried

from tsg_core.checker.retry import next_seed

pytestmark = [
    pytest.mark.browser,
    pytest.mark.comfyui,
    pytest.mark.parametrize("tab", ONE_DIAGONAL, indirect=True),
]

MARKUP = "<img src=x onerror=alert(1)> <b>猫</b>"


def test_results_outlast_the_job_a_cached_run_a_tab_switch_and_a_reload(front_end):
    page = front_end.page
    graph = Graph.show(front_end, checked(), {"6": [0, 0], "13": [600, 0]})
    said, verdict = graph.dock(6).locator(".tsg-message").first, page.locator(".tsg-check h3")
    saved = page.evaluate("app.rootGraph.serialize().nodes.map((node) => node.widgets_values)")
    headline = graph.run().outputs["13"]["text"][0].splitlines()[0]

    def expect_results():
        expect(said).to_contain_text("steered", ignore_case=True)
        expect(verdict).to_have_text(headline)
        expect(page.locator(".tsg-earlier")).to_have_count(0)

    expect_results()
    expect_readable(said)
    said.click(click_count=3)
    page.keyboard.press("Control+c")
    assert page.evaluate("navigator.clipboard.readText()").strip() in said.inner_text()
    assert page.evaluate("app.rootGraph.serialize().nodes.map((node) => node.widgets_values)") == saved
    graph.run()
    expect_results()

    page.evaluate("data => app.loadGraphData(data, true, true, 'elsewhere')", spec_graph("owl at 1s"))
    expect(page.locator(".tsg-results")).to_have_count(0)
    front_end.switch_tab(-2)
    expect_results()
    front_end.save_and_reload(f"results {front_end.name}")
    front_end.look_at(0, 0, 0.8)
    expect_results()

    graph.set(6, "eta", 0.5)
    expect(graph.dock(6)).to_have_count(0)
    expect(page.locator(".tsg-earlier h3")).to_have_text(headline)


def test_the_checker_marks_every_failing_frame_and_enlarges_one(front_end):
    page, api = front_end.page, checked()
    api["2"]["inputs"]["text"] = f'let red = "red"\nred throughout\nblue throughout  # {MARKUP}'
    graph = Graph.show(front_end, api, {"13": [0, 0]})
    output = graph.run().outputs["13"]
    (report,) = output["tsg_report"]
    failing = sorted({frame for line in report["lines"] for frame in line["failing"]})
    assert failing and output["images"]

    frames = page.locator(".tsg-film button")
    expect(frames).to_have_count(len(report["times"]))
    assert (
        frames.evaluate_all("all => all.flatMap((b, i) => b.dataset.fails === 'true' ? [i] : [])") == failing
    )
    expect(page.locator(".tsg-required > span")).to_have_text(["present", "present"])
    seen = (
        page.locator(".tsg-seen").first.locator("span").evaluate_all("all => all.map((s) => s.dataset.label)")
    )
    assert seen == report["labels"]["red"]
    with front_end.light_theme():
        expect_readable(page.locator(".tsg-check .tsg-message").first)

    frames.nth(failing[0]).click()
    large = page.locator("dialog.tsg-enlarged")
    expect(large).to_contain_text("fails here")
    page.wait_for_function("document.querySelector('.tsg-enlarged img').naturalWidth === 256")
    assert large.locator("img").bounding_box()["height"] > 500
    page.keyboard.press("ArrowRight")
    expect(large).to_contain_text(f"frame {report['frames'][failing[0] + 1]}")
    page.keyboard.press("Escape")
    expect(large).to_have_count(0)


def test_retry_shows_its_attempts_as_they_come(front_end):
    page, api = front_end.page, retried(budget=2)
    api["21"] = {"class_type": "GatedSeed", "inputs": {"seed": ["20", 0], "held": next_seed(7)}}
    api["7"]["inputs"]["seed"] = ["21", 0]
    Graph.show(front_end, api, {"13": [0, 0]})
    attempts = page.locator(".tsg-attempt")
    page.keyboard.press("Control+Enter")
    try:
        expect(page.locator(".tsg-pending")).to_contain_text("Sampling again")
        expect(attempts.locator("b")).to_have_text(["Seed 7"])
    finally:
        (front_end.server.base / "input" / "gate").touch()
    expect(attempts.locator("mark")).to_have_text(["kept"])
    expect(attempts.locator("b")).to_have_text(["Seed 7", f"Seed {next_seed(7)}"])
    expect(attempts.first.locator("small")).to_contain_text("fails")
    page.wait_for_function("[...document.querySelectorAll('.tsg-attempt img')].every((i) => i.naturalWidth)")
    attempts.first.click()
    expect(page.locator(".tsg-check h3")).to_contain_text("Seed 7")


def test_a_refusal_and_a_warning_leave_their_subgraph_as_text(front_end):
    page, api = front_end.page, checked()
    api["2"]["inputs"]["text"] = f'let red = "{MARKUP}"\nred throughout'
    graph = Graph.show(front_end, api, {"2": [700, 0]})
    inner = graph.wrap(3, 6, 7)
    outer = graph.wrap(inner)
    graph.run(refused=True)
    refusal = graph.dock(outer).locator('[data-kind="error"]')
    expect(refusal).to_contain_text("Add it to the prompt")
    expect(refusal).to_contain_text(MARKUP)
    expect(page.locator(".tsg-results img")).to_have_count(0)
    front_end.look_at(0, 0, 0.4)
    expect_readable(refusal)
    # With the subgraph node out of sight, the spec says it.
    front_end.look_at(700, 0, 1)
    expect(SpecNode(front_end, 2).find('.tsg-message[data-kind="error"]')).to_contain_text(
        "TSG Text Encode: "
    )

    front_end.look_at(0, 0, 0.8)
    graph.set(2, "text", "red throughout")
    graph.on(f"{outer}:{inner}:6", "node.mode = 4")
    graph.run()
    warning = graph.dock(outer).locator('[data-kind="warning"]')
    expect(warning).to_contain_text("will not be steered")
    expect(refusal).to_have_count(0)
    graph.on(f"{outer}:{inner}:6", "node.mode = 0")
    expect(warning).to_have_count(0)


def test_a_question_shows_its_answer_as_text(front_end):
    api = {
        "1": {"class_type": "ScriptedVLM", "inputs": {"replies": json.dumps([f"{MARKUP} {front_end.name}"])}},
        "2": {"class_type": "EmptyImage", "inputs": {"width": 32, "height": 32, "batch_size": 9, "color": 0}},
        "3": {
            "class_type": "TSGVideoQuestion",
            "inputs": {"vlm": ["1", 0], "images": ["2", 0], "question": "?"},
        },
    }
    Graph.show(front_end, api, {"3": [0, 0]}).run()
    answer = front_end.page.locator(".tsg-message").first
    expect(answer).to_have_text(f"{MARKUP} {front_end.name}")
    expect_readable(answer)
