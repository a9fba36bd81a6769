"""Every benchmark resumes in one way, and those in ComfyUI run as commands."""

import json
import subprocess
import sys

import pytest

from tsg_bench.runner import Journal
from tsg_core.cli import main
from tsg_core.errors import TSGError


def test_a_stopped_run_keeps_its_finished_tasks_and_does_only_the_rest(tmp_path):
    def stop():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Journal("study", tmp_path, {"seed": 1}).run({"a": lambda: (1, 2), "b": stop})
    assert Journal("study", tmp_path, {"seed": 1}).run({"a": stop, "b": lambda: 3}) == {"a": [1, 2], "b": 3}


@pytest.mark.parametrize("settings", [{"seed": 2}, {}, {"seed": 1, "gains": [1]}])
def test_a_run_under_other_settings_is_not_pooled(tmp_path, settings):
    Journal("study", tmp_path, {"seed": 1}).run({"a": lambda: 1})
    with pytest.raises(TSGError, match="Repeat its settings"):
        Journal("study", tmp_path, settings)


def test_a_folder_of_other_files_and_a_damaged_journal_are_refused(tmp_path):
    (tmp_path / "study.json").write_text('{"version": 1}', encoding="utf-8")
    for name, cause in (("retry", "holds other files"), ("study", "is damaged")):
        with pytest.raises(TSGError, match=cause):
            Journal(name, tmp_path)


def test_a_resumed_study_reports_the_same_without_sampling(tmp_path, capsys, monkeypatch):
    command = f"bench study --clips 1 --steps 2 --cases plain --methods cfg --out {tmp_path}".split()
    assert main(command) == 0
    first = capsys.readouterr().out
    monkeypatch.setattr("tsg_core.testbed.sampling.TinyModel.sample", None)
    assert main(command) == 0
    assert capsys.readouterr().out == first


@pytest.mark.slow
@pytest.mark.comfyui
@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("students wan --clips 1 --cases templates --modes relay-hard", ["methods", "relay-hard"]),
        ("long chain --clips 1", ["chain", "methods", "planned, chained"]),
    ],
)
def test_the_benchmarks_in_comfyui_are_commands(comfy_checkout, command, path):
    words = [sys.executable, "-m", "tsg_core", "bench", *command.split(), "--json"]
    found = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
    for key in path:
        found = found[key]
    assert found["satisfied"] > 0.5
