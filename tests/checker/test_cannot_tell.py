"""A clip passes only on what the labels show, in any of its frames."""

import json

import numpy as np
import pytest

from tsg_core import Spec
from tsg_core.checker.check import check
from tsg_core.checker.label_file import FileLabeller
from tsg_core.checker.retry import Judge, Search
from tsg_core.checker.rule import RuleLabeller
from tsg_core.cli import main
from tsg_core.media.clip import footage_of
from tsg_core.media.write import write_video
from tsg_core.models import LTX, TimedSpec
from tsg_core.takes.verdicts import Checked, timeline_of


def checked(text, labels, **options):
    return check(footage_of(np.zeros((81, 2, 2, 3)), 16), Spec.parse(text), FileLabeller(labels), **options)


def row(frames, length=81):
    return "cat: " + "".join("01"[index in frames] for index in range(length))


@pytest.mark.parametrize(
    ("text", "labels", "outcome"),
    [
        ("never cat", "cat: " + "?" * 21, "cannot tell"),
        ("cat throughout", "cat: " + "?" * 21, "cannot tell"),
        ("never cat", "cat: 000000000??0000000000", "cannot tell"),
        ("never cat", "cat: 000000000?10000000000", "not satisfied"),
        ("cat appears at 2s", "cat: 0000000???11111111111", "satisfied"),
        ("cat appears at 2s", "cat: 0000?????????11111111", "cannot tell"),
        ("cat appears at 2s", "cat: 000000000000???111111", "not satisfied"),
        ("cat sometime", "cat: ?????????1???????????", "satisfied"),
        ("cat appears at 0.5s", "time,cat\n0,0\n4,1\n5,1", "cannot tell"),
        ("never cat", "time,cat\n0,0\n4,0\n5,0", "cannot tell"),
        ("cat appears at 2.5s", "time,cat\n0,0\n1,0\n2,0\n3,1\n4,1\n5,1", "cannot tell"),
        ("cat appears between 2s and 3s", "time,cat\n0,0\n1,0\n2,0\n3,1\n4,1\n5,1", "satisfied"),
        ("cat appears at 0.5s", "time,cat\n0,0\n1,0\n2,0\n3,1\n4,1\n5,1", "not satisfied"),
        ("never cat", row({index for index in range(81) if index % 4}), "not satisfied"),
        ("cat throughout", row(set(range(81)) - {42}), "not satisfied"),
        ("cat sometime", row({41, 42}), "satisfied"),
        ("no cat before 4s", row({index for index in range(81) if index % 4 != 1}), "not satisfied"),
        ("cat from 1s to 2s", row(set(range(17, 34, 4))), "not satisfied"),
        ("cat appears between 1s and 3s", row({25, 26, 27, 28, *range(32, 81)}), "not satisfied"),
        ("never cat", f"cat: {'0' * 39}10?{'0' * 39}", "not satisfied"),
        ("never cat", f"cat: {'0' * 40}?111{'0' * 37}", "not satisfied"),
        ("no cat before 2s", row({29, 30}), "satisfied"),
        ("no cat before 2s", row({25, 26}), "not satisfied"),
    ],
)
def test_each_outcome(text, labels, outcome):
    report = checked(text, labels)
    assert (report.outcome, report.lines[0].outcome) == (outcome, outcome)
    assert report.satisfied == (report.score > 0.5) == (outcome == "satisfied")


@pytest.mark.parametrize(
    ("text", "labels"), [("never cat", "time,cat\n0,0\n4,0\n5,0"), ("cat sometime", row({41, 42}))]
)
def test_a_report_that_is_read_as_labels_gives_its_own_outcome(text, labels):
    report = checked(text, labels)
    assert checked(text, json.dumps(report.to_dict())).outcome == report.outcome


def test_a_doubt_is_one_sentence_and_the_paper_s_treatment_can_be_asked_for():
    labels = "cat: 0000????0000000000000"
    assert checked("never cat", labels).summary().splitlines()[1] == (
        "Line 1 is in doubt: the checker cannot tell whether cat is there between 1.0 s and 1.75 s."
    )
    assert checked("never cat", labels, unclear="absent").satisfied


def test_a_failure_outweighs_a_doubt_in_another_line():
    report = checked("never cat\nnever dog", f"cat: {'?' * 21}\ndog: {'1' * 21}")
    assert [line.outcome for line in (report, *report.lines)] == [
        "not satisfied",
        "cannot tell",
        "not satisfied",
    ]


def test_a_glimpse_is_cited_and_shown_at_its_own_frame():
    report = checked("never cat", row({41, 42}))
    assert (report.lines[0].failing_frames, report.lines[0].words[-20:]) == ((41,), "first seen at 2.56 s")
    assert [report.clip.indices[place] for place in report.lines[0].failing] == [41]


def bright(asked):
    def labels(pixels):
        asked.append(len(pixels))
        return {"cat": (pixels[..., 0].max((1, 2)) > 200).tolist()}

    return RuleLabeller("brightness", labels)


@pytest.mark.parametrize("start", range(40, 48))
def test_a_flash_of_a_quarter_second_is_caught_in_a_moving_picture(start):
    frames = np.stack(
        [np.roll(np.tile(np.linspace(0, 0.6, 64)[:, None], (36, 1, 3)), k, 1) for k in range(121)]
    )
    spec, asked = TimedSpec(Spec.parse("never cat"), 121, 25, LTX), []
    assert check(footage_of(frames, 25), spec, bright(asked)).satisfied
    assert sum(asked) <= 1.3 * 16
    frames[start : start + 6, 10:16, 20:28] = 1
    assert check(footage_of(frames, 25), spec, bright([])).outcome == "not satisfied"


def test_the_report_repeats_lint_s_warning():
    (warning,) = checked("cat after 2s", "cat: " + "1" * 21).warnings
    assert "a clip that always shows it passes" in warning


def test_with_few_samples_no_column_is_in_two_windows_and_the_cited_frame_is_shown():
    frames = np.zeros((81, 2, 2, 3))
    frames[44:] = 1
    data = check(footage_of(frames, 16), Spec.parse("cat appears at 2s"), bright([]), samples=4).to_dict()
    assert data["lines"][0]["failing_frames"][0] in data["frames"]
    columns = [column for each in data["windows"] for column in range(each["first"], each["last"] + 1)]
    assert sorted(columns) == list(range(len(data["frames"])))


def test_a_failed_order_is_one_short_sentence():
    report = checked("day then night", "day: 000001111100000111111\nnight: 111110000011111000000")
    assert report.lines[0].words.startswith("“day then night” was required, but day is seen from 1.25 s")
    assert "(" not in report.lines[0].words


@pytest.mark.parametrize(
    ("day", "marks"),
    [("1" * 10 + "0" * 11, [(0, True), (2, True), (1, True)]), ("0" * 10 + "1" * 11, [(0, False)])],
)
def test_shots_with_no_times_pass_or_fail_together(day, marks):
    frames = np.zeros((81, 16, 16, 3))
    frames[:40, :8], frames[40:, :, :8] = 1, 1
    labels = FileLabeller(f"day: {day}\nnight: {day.translate(str.maketrans('01', '10'))}")
    report = check(footage_of(frames, 16), Spec.parse("", "Shot 1: day\nShot 2: night"), labels)
    order, cut = (words for _, words in report.outcomes())
    assert order.startswith("The prompt") and cut.startswith("Beat 2's cut holds")
    shown = timeline_of([Checked(report.to_dict())])["verdicts"]
    assert [(each["beat"], each["outcome"] == "satisfied") for each in shown] == marks


def test_retry_goes_on_after_a_clip_that_it_cannot_judge():
    unsure = RuleLabeller("fog", lambda pixels: {"cat": [None if frame.any() else False for frame in pixels]})
    search = Search(Judge(TimedSpec(Spec.parse("never cat"), 17, 16), unsure), budget=3)
    for seed in range(3):
        if not search.done:
            search.add(seed, [np.full((17, 2, 2, 3), float(seed == 0))])
    assert (search.seeds, search.result().seed) == (2, 1)


def command(tmp_path, capsys, length, text, labels):
    write_video(tmp_path / "clip.mp4", np.zeros((length, 16, 16, 3)), 16)
    (tmp_path / "spec").write_text(text)
    (tmp_path / "labels").write_text(labels)
    files = [str(tmp_path / name) for name in ("clip.mp4", "spec", "labels")]
    status = main(["check", files[0], "--spec", files[1], "--labels", files[2], "--json"])
    return status, json.loads(capsys.readouterr().out)["outcome"]


def test_the_command_does_not_exit_0_on_a_doubt(tmp_path, capsys):
    assert command(tmp_path, capsys, 81, "never cat", "cat: " + "?" * 21) == (1, "cannot tell")


@pytest.mark.parametrize(("change", "status"), [(20, 0), (21, 0), (22, 1)])
def test_the_command_passes_a_chain_whose_sentences_change_at_a_join(tmp_path, capsys, change, status):
    labels = f"cat: {'1' * change:0<41}\ndog: {'0' * change:1<41}"
    assert command(tmp_path, capsys, 161, "0-5s: cat\n5-10s: dog", labels)[0] == status


def test_a_single_clip_is_not_taken_for_a_chain(tmp_path, capsys):
    labels = f"cat: {'1' * 11:0<21}\ndog: {'0' * 11:1<21}"
    assert command(tmp_path, capsys, 81, "0-2.5s: cat\n2.5-5s: dog", labels) == (1, "not satisfied")


@pytest.mark.comfyui
def test_a_graph_that_holds_the_old_default_does_not_pass_on_a_doubt(comfy):
    import torch

    spec = comfy.one("TSGTemporalSpec", text="never cat", length=81, fps=16.0)
    inputs = {"spec": spec, "labeller": FileLabeller("cat: " + "?" * 21), "images": torch.zeros(81, 4, 4, 3)}
    satisfied, _, report, _ = comfy.call("TSGSpecChecker", frames=0, unclear="absent", **inputs)
    assert (satisfied, json.loads(report)["outcome"]) == (False, "cannot tell")
