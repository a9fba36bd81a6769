"""The plan in Steering Report's panel."""

import pytest
from support.browser_spec import expect
from support.comfy_server import inputs_of, workflow
from support.editor import report_only

pytestmark = [pytest.mark.browser, pytest.mark.comfyui]


@pytest.mark.parametrize("tab", ["newest-canvas", "newest-vue"], indirect=True)
def test_planned_report_draws_the_plan(front_end, tmp_path):
    graph = report_only(workflow("demo"))
    graph["99"] = graph.pop(next(iter(graph)))
    inputs_of(graph, "KSampler")[0]["steps"] = 4
    inputs_of(graph, "TSGModelPatch")[0]["mode"] = "planned"
    inputs_of(graph, "TSGTemporalSpec")[0]["text"] = "red then green"
    front_end.page.evaluate("graph => app.loadApiJson(graph, 'report')", graph)
    front_end.look_at(*front_end.page.evaluate("() => [...app.graph.getNodeById(99).pos]"), 1)
    front_end.queue()

    expect(front_end.page.locator(".tsg-plan-words")).to_have_text(['Plan for "red"', 'Plan for "green"'])
    runs = front_end.page.locator(".tsg-plan span")
    expect(runs).to_have_text(["shown", "hidden", "hidden", "shown"])
    shown, hidden = (runs.nth(place).bounding_box() for place in range(2))
    assert shown["width"] / hidden["width"] == pytest.approx(5.5 / 6.5, abs=0.02)
    front_end.page.screenshot(path=tmp_path / "plan.png")
