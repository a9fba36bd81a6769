import csv
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest
from PIL import Image
from support.bench_runs import bench, overall
from support.browser import PATIENCE_MS, find_browser, launch_browser

from tsg_bench.arms import experiment_arms
from tsg_bench.cases.built_in import Case
from tsg_bench.reports.summary import cost_rows
from tsg_bench.runs.folder import RunFolder
from tsg_bench.runs.outcomes import Run
from tsg_bench.runs.plan import Plan
from tsg_bench.runs.records import MAKING, Failure, Made, Record, Verdict
from tsg_core.cli import main
from tsg_core.steering.settings import Settings

FROZEN = Path(__file__).parents[1] / "fixtures" / "v1" / "bench_run"
HOSTILE = "=<script>alert('$x_')</script> $\\nope$"


def invent(path, cfg, tsg, category="2st", prompt="a dog", benchmark="own"):
    """A run whose clips are satisfied (1), not satisfied (0), failed (x) or pending (.)."""
    cases = [Case(f"c{i}", category, prompt, "F dog", i) for i in range(len(cfg))]
    plan = Plan("wan2.1-1.3b", {"width": 832, "height": 480}, benchmark, "judge", {}, {}, {})
    plan = plan.including("main", cases, experiment_arms(Settings(), 50)["main"])
    folder = RunFolder(path)
    folder.begin(plan)
    for task in plan.tasks():
        steered, i = task.arm.name == "tsg", task.case.seed
        mark = (tsg if steered else cfg)[i]
        made = Made(f"noise {i}", "video", (i + 1) * (1 + steered), (i + 1) << 30, "a card", "torch", "")
        scores = {"satisfied": mark == "1", "conservative": False, "optimistic": True}
        if mark == "x":
            folder.save(task, Record(failures=(Failure(MAKING, prompt),)))
        elif mark != ".":
            folder.save(task, Record(made, {"judge": Verdict(scores, {prompt: "10?"}, (prompt,))}))
    return folder


def test_shares_gain_and_costs(tmp_path):
    invent(tmp_path, "1000001", "1111110")
    _, data = bench("report", tmp_path)
    row = overall(data, arm="tsg", metric="satisfied")
    assert (row["cases"], row["value"], row["wins"], row["losses"]) == (7, 6 / 7, 5, 1)
    assert (row["gain"], row["p"], row["low"]) == pytest.approx((4 / 7, 14 / 64, 0.4869), abs=1e-4)
    assert [overall(data, arm="tsg", metric=m)["value"] for m in ("conservative", "optimistic")] == [0, 1]
    cost = data["costs"][1]
    assert (cost["seconds"], cost["time_ratio"], cost["peak_gib"]) == (8, 2, 7)
    assert cost["seconds_deviation"] == pytest.approx(4.3205, abs=1e-4)
    with (tmp_path / "scores.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["value"]) for row in csv.DictReader(file)] == [r["value"] for r in data["scores"]]


def test_failed_clips_stay_in_the_totals_and_pending_cases_are_left_out_whole(tmp_path, capsys):
    invent(tmp_path, "0011", "1x1.")
    _, data = bench("report", tmp_path)
    assert [data["runs"][0][status] for status in ("planned", "done", "failed", "pending")] == [8, 6, 1, 1]
    rows = [overall(data, arm=arm, metric="satisfied") for arm in ("cfg", "tsg")]
    assert [(row["cases"], row["failed"], row["value"]) for row in rows] == [(3, 0, 1 / 3), (3, 1, 2 / 3)]
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "Clips pending: 1" in page and "Clips that failed: 1" in page
    assert main(["bench", "report", str(tmp_path)]) == 0
    assert re.search(r"6 of 8 clips done, 1 failed, 1 pending(.|\n)*TSG +66.7%", capsys.readouterr().out)


def test_costs_are_given_for_each_of_tempocontrols_splits(tmp_path):
    folder = invent(tmp_path, "00", "11", "one-object")
    plan = folder.plan()
    cases = {**plan.cases, "c1": replace(plan.cases["c1"], category="two-objects")}
    run = replace(Run.read(folder), plan=replace(plan, benchmark="tempocontrol", cases=cases))
    seconds = {row["category"]: row["seconds"] for row in cost_rows(run) if row["arm"] == "tsg"}
    assert seconds == {"": 3, "one-object": 2, "two-objects": 4}


@pytest.mark.parametrize("name", ["index.html", "scores.csv", "report.json", "both.png"])
@pytest.mark.parametrize("inside", [False, True])
def test_a_report_never_overwrites_someone_elses_file(name, inside, tmp_path):
    out = shutil.copytree(FROZEN, tmp_path / "run") if inside else tmp_path
    (out / name).write_bytes(b"mine")
    status, data = bench("report", out if inside else FROZEN, "--out", out)
    assert status == 2 and name in data["error"] and "--overwrite" in data["error"]
    assert (out / name).read_bytes() == b"mine" and not (out / "clips.csv").exists()


def test_a_report_replaces_itself_but_not_an_edit(tmp_path):
    assert bench("report", FROZEN, "--out", tmp_path)[0] == 0
    assert bench("report", FROZEN, "--out", tmp_path)[0] == 0
    (tmp_path / "clips.csv").write_bytes((tmp_path / "clips.csv").read_bytes() + b"my note")
    assert bench("report", FROZEN, "--out", tmp_path)[0] == 2
    assert bench("report", FROZEN, "--out", tmp_path, "--overwrite")[0] == 0


def test_a_run_with_nothing_done_still_has_a_page(tmp_path):
    invent(tmp_path, ".", ".")
    assert bench("report", tmp_path)[1]["scores"] == []
    assert "No case is finished" in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_clips_from_different_noise_are_not_counted_as_a_pair(tmp_path):
    folder = invent(tmp_path, "0", "1")
    task = folder.plan().tasks()[0]
    record = folder.record(task)
    folder.save(task, replace(record, made=replace(record.made, noise="other")))
    _, data = bench("report", tmp_path)
    assert data["runs"][0]["failed"] == 2 and "different noise" in data["clips"][1]["error"]


def test_users_text_stays_text(tmp_path):
    invent(tmp_path, "0x", "11", category=HOSTILE, prompt=HOSTILE)
    assert bench("report", tmp_path)[0] == 0
    assert "<script>alert" not in (tmp_path / "index.html").read_text(encoding="utf-8")
    with (tmp_path / "clips.csv").open(encoding="utf-8-sig") as file:
        assert {row["prompt"] for row in csv.DictReader(file)} == {f"'{HOSTILE}"}


def test_several_runs_share_a_report_whose_links_reach_their_clips(tmp_path):
    runs = [shutil.copytree(FROZEN, tmp_path / name) for name in ("a #1", "b")]
    assert "--out" in bench("report", *runs)[1]["error"]
    assert "its own report" in bench("report", *runs, "--out", runs[0])[1]["error"]
    _, data = bench("report", *runs, "--out", tmp_path / "both")
    assert [run["run"] for run in data["runs"]] == ["testbed (a #1)", "testbed (b)"]
    links = re.findall('data-video="(.*?)"', (tmp_path / "both/index.html").read_text(encoding="utf-8"))
    assert len(set(links)) == 4 and all((tmp_path / "both" / unquote(link)).is_file() for link in links)
    assert not any("#" in link for link in links)
    with Image.open(tmp_path / "both/both.png") as picture:
        assert picture.width > 900
    other = invent(tmp_path / "c", "0", "1").path
    assert "different benchmarks" in bench("report", runs[0], other, "--out", tmp_path / "d")[1]["error"]


def test_a_version_1_run_still_gives_its_report(tmp_path):
    _, data = bench("report", FROZEN, "--out", tmp_path)
    frozen = json.loads((FROZEN / "report.json").read_bytes())
    for table in ("scores", "costs", "clips"):
        for now, then in zip(data[table], frozen[table], strict=True):
            assert {column: now[column] for column in then} == pytest.approx(then)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("run.json", '"version": 1', '"version": 2', "Update tsg"),
        ("cases/2st-001/cfg.json", '"version": 1', '"version": 2', "Update tsg"),
        ("run.json", '"arms"', '"legs"', "damaged"),
        ("run.json", "{", "[", "damaged"),
        ("run.json", "2st-001", "../../x", "cannot be a file name"),
    ],
)
def test_a_newer_or_damaged_run_is_refused(file, old, new, message, tmp_path):
    path = shutil.copytree(FROZEN, tmp_path / "run") / file
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    status, data = bench("report", tmp_path / "run")
    assert status == 2 and message in data["error"]


def test_a_folder_that_is_no_run(tmp_path):
    status, data = bench("report", tmp_path / "missing")
    assert status == 2 and "no run.json" in data["error"] and not (tmp_path / "missing").exists()


@pytest.mark.browser
@pytest.mark.skipif(find_browser() is None, reason="needs Chromium")
def test_the_page_plays_and_filters_its_pairs(tmp_path):
    bench("report", FROZEN, "--out", tmp_path)
    with launch_browser() as browser:
        page = browser.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.goto((tmp_path / "index.html").as_uri())
        page.locator("article").scroll_into_view_if_needed()
        page.locator("video").nth(1).wait_for()
        page.get_by_role("button", name="Play together").click()
        page.wait_for_function("[...document.querySelectorAll('video')].every(v => v.currentTime > 0)")
        for outcome, shown in (("TSG but not CFG", 1), ("Neither", 0)):
            page.get_by_label("Satisfied by").select_option(label=outcome)
            assert page.locator("article:visible").count() == shown
