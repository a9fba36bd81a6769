import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor
from support.videos import numbered, write
from support.vlms import save_tiny_vlm

from tsg_core import Spec, SpecError
from tsg_core.checker import verdict
from tsg_core.checker.check import check
from tsg_core.checker.inspection import Inspection
from tsg_core.checker.label_file import FileLabeller
from tsg_core.checker.picture import draw_report
from tsg_core.checker.report import Answer
from tsg_core.checker.retry import Attempt, attempts_to_dict, best
from tsg_core.cli import main
from tsg_core.media.clip import sample_frames
from tsg_core.media.fonts import shorten, text_width, wrap
from tsg_core.media.sheet import BAD

FIXTURES = Path(__file__).parents[1] / "fixtures" / "v1"
CLIP = sample_frames(np.zeros((81, 9, 16, 3)), fps=16)
ENTRY = "no cat before 2.5s\ncat from 3s"


def entering(first, unclear=()):
    return "".join("?" if frame in unclear else str(int(frame >= first)) for frame in range(21))


def judge(text, clip=CLIP, unclear="absent", questions=(), **labels):
    labeller = FileLabeller(json.dumps(labels))
    if questions:  # already answered
        return verdict.judge(
            Inspection(clip, Spec.parse(text), labeller), unclear=unclear, questions=questions
        )
    return check(clip, Spec.parse(text), labeller, unclear=unclear)


def test_each_line_gets_its_verdict_in_words():
    report = judge(ENTRY, cat=entering(4))
    early, late = report.lines
    assert early.words == "cat was to be absent until 2.5 s and is first seen at 1.0 s"
    assert (early.holds, early.failing, late.holds, late.line) == (False, (4, 5, 6, 7, 8, 9), True, 2)
    assert not report.satisfied
    assert not report.depends_on_unclear


@pytest.mark.parametrize(
    ("frame", "verdicts", "line"),
    [(2, (True, False, True), 1), (15, (False, False, True), 2), (11, (True, True, True), None)],
)
def test_the_three_treatments_of_unclear(frame, verdicts, line):
    for unclear, satisfied in zip(("absent", "conservative", "optimistic"), verdicts, strict=True):
        report = judge(ENTRY, unclear=unclear, cat=entering(10, [frame]))
        assert tuple(report.verdicts.values()) == verdicts
        assert (
            report.satisfied == all(each.holds for each in report.lines) == satisfied == (report.score > 0.5)
        )
        assert [each.line for each in report.lines if each.depends_on_unclear] == ([line] if line else [])
        assert ("The verdict depends on" in report.summary()) == bool(line)


def test_optimism_cannot_fill_one_label_both_ways():
    report = judge("cat at 1s\n!dog -> G !cat", unclear="optimistic", cat=entering(99, [4]), dog=entering(99))
    assert not report.satisfied
    assert not all(line.holds for line in report.lines)


def test_scores_rank_nearer_misses_higher_and_every_success_above_them():
    scores = [judge(ENTRY, cat=entering(first)).score for first in (0, 4, 9, 10)]
    assert 0 < scores[0] < scores[1] < scores[2] < 0.5 < scores[3] < 1


@pytest.mark.parametrize(
    ("answer", "verdicts"),
    [(True, (True, True, True)), (False, (False, False, False)), (None, (False, False, True))],
)
def test_questions_about_the_whole_clip_count(answer, verdicts):
    report = judge(ENTRY, cat=entering(10), questions=[Answer("Does it walk left?", True, answer)])
    assert tuple(report.verdicts.values()) == verdicts
    assert report.to_dict()["questions"][0]["holds"] == report.satisfied == (report.score > 0.5)
    assert "Does it walk left?" in report.summary()


def test_a_spec_that_does_not_fit_the_clip_is_no_verdict():
    with pytest.raises(SpecError, match=r"line 2.*past the end.*21 of this clip's 81 frames, over 5 s"):
        judge("F cat\ncat from 6s", cat=entering(0))


def red_columns(picture):
    return np.flatnonzero((np.asarray(picture) == ImageColor.getrgb(BAD)).all(-1)[100:330].any(0))


def test_the_picture_marks_the_failing_frames_only():
    assert not red_columns(draw_report(judge("cat from 3s", cat=entering(10)))).size
    picture = draw_report(judge("cat from 3s\nF cat", cat=entering(14)))
    shares = (red_columns(picture)[[0, -1]] - 214) / (picture.width - 238) * 21
    assert 11 < shares[0] <= 12.1
    assert 13.9 <= shares[1] < 15


@pytest.mark.parametrize(("frames", "shape"), [(2, (2, 2)), (257, (3, 400)), (5, (400, 1))])
def test_the_picture_copes_with_any_clip_and_any_name(frames, shape):
    name = "猫 قطة 🐈 \U000f0041" + " long" * 90
    clip = sample_frames(np.zeros((frames, *shape, 3)), fps=0.01, samples=frames)
    picture = draw_report(judge(f'G "{name}"', clip, **{name: "?" * frames}))
    assert picture.width == 1600
    assert picture.height < 1200


def test_a_very_large_spec_is_drawn_in_part_with_its_faults_first():
    names = [f"thing{number}" for number in range(100)]
    labels = dict.fromkeys(names, entering(0)) | {"thing99": entering(4)}
    picture = draw_report(judge("\n".join(f"{name} throughout" for name in names), **labels))
    assert picture.height < 3000
    assert (np.asarray(picture)[400:1500] == ImageColor.getrgb(BAD)).all(-1).any()


def test_text_is_fitted_to_its_space():
    assert wrap("one two three four", 16, text_width("three four ", 16)) == ["one two", "three four"]
    assert "".join(wrap("猫" * 30, 16, 400, max_lines=99)) == "猫" * 30
    assert text_width(shorten("a very long name" * 9, 16, 100), 16) <= 101
    assert text_width("\U0010fff0", 16) == text_width("[U+10FFF0]", 16)


def test_the_nearest_miss_is_the_best_attempt():
    attempts = [Attempt(seed, judge(ENTRY, cat=entering(seed)), seed) for seed in (2, 8, 20)]
    assert (best(attempts).video, attempts_to_dict(attempts)["best"]) == (8, 1)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write(tmp_path / "clip.mp4", numbered(81))

    def run(spec, *options):
        Path("spec.tsg").write_text(spec, encoding="utf-8")
        status = main(["check", "clip.mp4", "--spec", "spec.tsg", *map(str, options), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


def test_the_command_writes_a_report_that_serves_as_labels(command):
    Path("labels.txt").write_text(f"cat: {entering(4)}", encoding="utf-8")
    status, data = command(
        ENTRY, "--labels", "labels.txt", "--report", "out/r.json", "--picture", "out/p.png"
    )
    assert (status, data["satisfied"], data["labels"]["cat"][3:5]) == (1, False, ["absent", "present"])
    assert json.loads(Path("out/r.json").read_text(encoding="utf-8")) == data
    with Image.open("out/p.png") as picture:
        assert picture.width == 1600
    assert command("cat appears at 1s", "--labels", "out/r.json")[0] == 0
    assert command(ENTRY, "--labels", "labels.txt", "--report", "clip.mp4")[0] == 2


def test_the_command_runs_qwen_and_then_needs_no_weights(command, monkeypatch):
    options = ("--model", save_tiny_vlm(Path("qwen")), "--frames", 3, "--device", "cpu")
    status, first = command("G cat & F dog", *options)
    assert status == (0 if first["satisfied"] else 1)
    assert [len(row) for row in first["probabilities"].values()] == [3, 3]
    status, failure = command("G cat", *options, "--protocol", "json", "--frames", 2)
    assert (status, "gave no valid reply for frame 0" in failure["error"]) == (2, True)
    monkeypatch.delattr("tsg_core.checker.checkpoints.Checkpoint.load_model")
    assert command("F[0, 1s] cat | G dog", *options)[1]["probabilities"] == first["probabilities"]


def test_the_pixel_rule_reads_a_testbed_video(command):
    from tsg_core.media.write import write_video
    from tsg_core.testbed.world import Scene, decode

    states = (frozenset({"red"}),) * 6 + (frozenset({"green", "cyan"}),) * 7
    write_video("clip.mp4", decode(Scene("", states).render(), scale=4), 16)
    assert command('let box = "x" as "a cyan box"\nred then green\nbox from 2s', "--pixel-rule")[0] == 0
    assert command("green then red", "--pixel-rule")[0] == 1
    assert "knows only" in command("G cat", "--pixel-rule")[1]["error"]


def test_the_first_release_report_still_opens_and_keeps_its_keys(command):
    frozen = json.loads((FIXTURES / "check_report.json").read_text(encoding="utf-8"))
    _, data = command(frozen["spec"], "--labels", FIXTURES / "check_report.json")
    assert data.keys() >= frozen.keys()
    assert data["lines"][0].keys() >= frozen["lines"][0].keys()
    for key in ("version", "satisfied", "verdicts", "labels", "frames", "times"):
        assert data[key] == frozen[key]
    assert command(frozen["spec"], "--labels", FIXTURES / "labels.csv")[1]["labels"] == frozen["labels"]


def test_bench_labels_skips_marginal_frames_and_counts_unclear_as_wrong(command, capsys):
    Path("labels.json").write_text(json.dumps({"clip.mp4": {"cat": entering(5, [4, 5])}}), encoding="utf-8")
    Path("mine.txt").write_text(f"cat: {entering(7, [0])}", encoding="utf-8")
    assert main(["bench", "labels", ".", "--labels", "mine.txt", "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert (data["right"], data["scorable"], data["unclear"]) == (17, 19, 1)
