"""The commands, on a tiny SmolVLM."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.video_qa import FRAMES, noise_frames, profile_for, save_clip, tiny_vlm

from tsg_bench.vlm import order, tempcompass
from tsg_core.checker.video_qa import ask as asking
from tsg_core.checker.video_qa.files import read_frames
from tsg_core.checker.video_qa.injection import Injection
from tsg_core.checker.video_qa.profile import Profile
from tsg_core.checker.video_qa.viewing import Viewing
from tsg_core.cli import main
from tsg_core.drafting.constrained import ConstrainedDecoder

ROOT = Path(__file__).parents[2]
QUESTIONS = {
    "yes_no": {"question": "Does it fall?", "answer": "no"},
    "multi-choice": {"question": "Which way?\nA. up\nB. down\nC. left", "answer": "B. down"},
    "caption_matching": {"question": "Which?\nOption 1: Up.\nOption 2: Down.", "answer": "Option 2: Down."},
    "captioning": {
        "question": "Write one.\nInformation A: up\nInformation B: down\nCaption:",
        "answer": "B. down",
    },
}


@pytest.fixture
def vlm(tmp_path_factory):
    return tiny_vlm("smolvlm", tmp_path_factory)


@pytest.fixture
def tsg(vlm, tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with clips/a.webp, clips/b.webp and profile.json."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Path("clips").mkdir()
    save_clip(Path("clips/a.webp"), FRAMES[:4])
    save_clip(Path("clips/b.webp"), FRAMES[4:8])
    profile_for(vlm).save("profile.json")

    def run(*words, status=0, model=vlm.name):
        capsys.readouterr()
        actual = main([*words, *(["--model", model] if model else []), "--json"])
        data = json.loads(capsys.readouterr().out)
        assert actual == status, data
        return data

    return run


def test_ask_answers_with_and_without_a_profile(tsg, vlm):
    question = ("ask", "clips/a.webp", "Up or down?", "--max-tokens", "3")
    plain = tsg(*question)
    assert plain["answer"] == asking.ask(vlm, read_frames("clips/a.webp"), "Up or down?", None, 3).answer
    assert (plain["divergence"], "tsg profile" in plain["note"]) == (None, True)
    assert tsg(*question, "--profile", "profile.json", "--beta", "0")["answer"] == plain["answer"]
    injected = tsg(*question, "--profile", "profile.json", "--beta", "10", "--inject", "every")
    assert injected["answer"] != plain["answer"]
    assert injected["divergence"] > 0
    assert "tsg profile" in tsg(*question, "--beta", "0.5", status=2)["error"]


@pytest.mark.parametrize("length", [41, 48])
def test_a_palindromic_file_gets_no_injection(tsg, length):
    frames = noise_frames(length)
    save_clip(Path("p.webp"), [frames[min(i, length - 1 - i)] for i in range(length)])
    words = ("ask", "p.webp", "Up?", "--profile", "profile.json", "--max-tokens", "1")
    assert tsg(*words)["divergence"] == 0


def test_a_model_that_sees_nothing_is_refused(tsg):
    Path("text").mkdir()
    Path("text/config.json").write_text('{"model_type": "llama"}', "utf-8")
    assert "not a vision-language model" in tsg("ask", "clips/a.webp", "Up?", model="text", status=2)["error"]


def test_profile_saves_and_plots_and_overwrites_nothing(tsg):
    Path("clips/._a.webp").write_bytes(b"a resource fork")
    Path("clips/notes.txt").write_bytes(b"notes")
    data = tsg("profile", "clips", "--out", "out/p.json")
    assert Profile.read("out/p.json").source == data["source"]
    assert len(data["clips"]) == 2
    assert Path("out/p.png").read_bytes().startswith(b"\x89PNG")
    assert "exists" in tsg("profile", "clips", "--out", "out/p.json", status=2)["error"]
    assert "holds no video" in tsg("profile", "out", "--out", "q.json", status=2)["error"]
    Path("clips/broken.mp4").write_bytes(b"not a video")
    assert "broken.mp4" in tsg("profile", "clips", "--out", "q.json", status=2)["error"]


def test_questions_join_the_report_and_the_verdict(tsg, vlm, monkeypatch):
    monkeypatch.setattr(asking, "MIN_ANSWERED", 0)  # random weights seldom say yes or no
    Path("any.tsg").write_text("cat or not cat throughout", "utf-8")
    injection = Injection.of(profile_for(vlm), 5)
    prompt = "Does it open? Answer yes or no."
    yes, no = (
        Viewing(vlm, read_frames("clips/a.webp"), [prompt]).read(prompt, injection=injection).probabilities
    )
    check = ("check", "clips/a.webp", "--spec", "any.tsg", "--profile", "profile.json", "--beta", "5")
    for expected in ("yes", "no"):
        holds = (yes > no) == (expected == "yes")
        report = tsg(*check, "--question", f"Does it open? {expected}", status=0 if holds else 1)
        [answer] = report["questions"]
        assert answer["probability"] == pytest.approx(yes / (yes + no))
        assert answer["holds"] == report["satisfied"] == holds
    unasked = tsg(*check)
    assert unasked["labels"] == report["labels"]
    assert "not to frame labels" in unasked["warnings"][-1]
    error = tsg(*check, "--pixel-rule", "--question", "Open?", model=None, status=2)["error"]
    assert "need a vision-language model" in error


def test_spec_writes_a_file_that_lints(tsg, monkeypatch):
    read = tsg("spec", "A dog. A cat enters at 2s.", model="never-loaded")
    assert (read["spec"], read["model"]) == ("cat appears at 2s", None)
    monkeypatch.setattr(ConstrainedDecoder, "reply", lambda *_: "dog throughout")
    data = tsg("spec", "A dog in a park.", "--out", "s.tsg")
    assert data["spec"] == "dog throughout" and "usual words about time" in data["warnings"][0]
    assert tsg("lint", "s.tsg", model=None)["diagnostics"] == []
    assert (
        "past the end" in tsg("spec", "A dog. After 2 seconds, a cat.", "--length", "17", status=2)["error"]
    )
    scores = tsg("bench", "specs", "--per-category", "1")
    assert (len(scores["cases"]), scores["all"]["equivalent"]["hits"]) == (11, 0)


def test_bench_order_leaves_out_the_clips_of_the_profile(tsg, vlm):
    labels = {"a.webp": {"cat": "0011"}, "b.webp": {"dog": "1?00", "cow": "1111", "bird": "?011"}}
    Path("clips/labels.json").write_text(json.dumps(labels), "utf-8")
    known = profile_for(vlm)
    Profile("tiny", known.fingerprint, known.divergence, clips=(read_frames("clips/a.webp").digest,)).save(
        "a.json"
    )
    data = tsg("bench", "order", "clips", "--profile", "a.json", "--time")
    assert data["clips"] == ["b.webp"]
    assert [row["beta"] for row in data["betas"]] == [0, 0.3]
    truths = {(t["question"].partition("?")[0], t["reverse"]): t["truth"] for t in data["trials"]}
    assert len(truths) == 8
    assert truths["Is the dog visible at the start of the video", False]
    assert not truths["Does the dog disappear from view during the video", True]
    assert data["cost"]["ratio"] > 0


def test_order_is_summarised_by_answer_and_by_pair():
    yes = [(0.9, 0.9), (0.8, 0.2), (0.6, 0.6), (0.4, 0.4)]
    trials = [order.Trial("c", "q", i % 2 == 1, i in (0, 3), row) for i, row in enumerate(yes)]
    rows = order.summarise(trials, [0, 1])
    hits = [[row[name]["hits"] for name in ("accuracy", "both_directions", "ranked")] for row in rows]
    assert hits == [[1, 0, 1], [2, 1, 1]]
    assert (rows[1]["against_plain"]["wins"], rows[1]["against_plain"]["losses"]) == (1, 0)


def test_tempcompass_writes_its_prediction_files_and_resumes(tsg, monkeypatch):
    monkeypatch.setattr(tempcompass, "_CAPTION_TOKENS", 2)
    Path("questions").mkdir()
    for task, entry in QUESTIONS.items():
        data = {video: {"direction": [entry]} for video in ("a", "b", "absent")}
        Path(f"questions/{task}.json").write_text(json.dumps(data), "utf-8")
    command = (
        "bench",
        "tempcompass",
        "questions",
        "--videos",
        "clips",
        "--out",
        "run",
        "--profile",
        "profile.json",
    )
    assert tsg(*command, "--limit", "1")["accuracy"]["all"]["plain"]["trials"] == 3
    Path("clips/a.webp").write_bytes(b"never read again")
    data = tsg(*command)
    assert data["missing_videos"] == ["absent"]
    for arm in ("plain", "injected"):
        files = {task: json.loads(Path("run", arm, f"{task}.json").read_bytes()) for task in QUESTIONS}
        assert files["multi-choice"]["b"]["direction"][0]["prediction"] in ("A. up", "B. down", "C. left")
        entries = [files[task][video]["direction"][0] for task in list(QUESTIONS)[:3] for video in "ab"]
        assert data["accuracy"]["all"][arm]["hits"] == sum(e["prediction"] == e["answer"] for e in entries)
    assert "Repeat its settings" in tsg(*command, "--beta", "1", status=2)["error"]
    assert "not a TempCompass" in tsg("bench", "tempcompass", "profile.json", *command[3:], status=2)["error"]


def test_a_version_1_tempcompass_run_opens(tmp_path):
    shutil.copy(ROOT / "tests/fixtures/v1/tempcompass.json", tmp_path)
    assert tempcompass.open_journal(tmp_path, {"model": "0" * 32}).results == {
        "a": {"Does it fall?": {"plain": "no"}}
    }
    (tmp_path / "tempcompass.json").write_text('{"version": 2}', "utf-8")
    with pytest.raises(ValueError, match="version 2"):
        tempcompass.open_journal(tmp_path, {})


def test_the_manuals_example_runs(tsg, vlm):
    page = (ROOT / "docs/language-models.md").read_text("utf-8")
    [code] = re.findall(r"(?s)```python\n(.*?)```", page)
    code = code.replace('"Qwen/Qwen2.5-VL-7B-Instruct"', repr(vlm.name)).replace("door.mp4", "clips/a.webp")
    exec(code, names := {})  # noqa: S102
    assert names["reply"].divergence > 0
