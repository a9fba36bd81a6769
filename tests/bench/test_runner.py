"""The runner, on the trained testbed model."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import safetensors.torch
import torch
from support.bench_runs import QUICK, bench, overall, records, results

from tsg_bench.reports import report
from tsg_bench.runs.noise import load_noise, save_noise
from tsg_bench.runs.tiny import PixelJudge, TinySampler
from tsg_core.pipelines.generation import Noise
from tsg_core.testbed import pixels, sampling
from tsg_core.testbed.cases import CASES

pytestmark = [pytest.mark.usefixtures("quick_runs"), pytest.mark.slow]
EVERYTHING = (*QUICK, "--limit", 3, "--subset", 1, "--experiments", "all")
PAIR = (*QUICK, "--limit", 1)


@pytest.fixture(scope="module")
def quick_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "plot", lambda scores, metric: None)
        patch.setattr("tsg_bench.runner.gc", SimpleNamespace(collect=lambda: 0))
        yield


@pytest.fixture(scope="module")
def reference(quick_runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    assert bench("run", *EVERYTHING, "--out", folder)[0] == 0
    return folder


def fail_when(monkeypatch, owner, method, condition, error=torch.OutOfMemoryError):
    real = getattr(owner, method)

    def flaky(self, *arguments):
        if condition(*arguments):
            raise error("no room")
        return real(self, *arguments)

    monkeypatch.setattr(owner, method, flaky)


def test_verdicts_on_the_saved_videos_are_the_testbeds_own(tmp_path):
    status, data = bench("run", "--model", "testbed", "--category", "2st", "--limit", 2, "--out", tmp_path)
    model, case = sampling.TinyModel(), CASES["2st"]
    for arm, settings in (("cfg", None), ("tsg", sampling.Settings())):
        steering = settings and model.steering(case, settings)
        clips = model.sample(case.prompt, sampling.noise([5001, 5002]), steering)
        rows = [row for row in data["clips"] if row["arm"] == arm]
        assert [row["satisfied"] for row in rows] == case.satisfied(clips)
        assert [row["clean"] for row in rows] == pixels.clips_are_clean(clips).tolist()
        assert [row["both"] for row in rows] == [row["satisfied"] and row["clean"] for row in rows]
    assert status == 0 and overall(data, arm="tsg", metric="satisfied")["value"] > 0


def test_every_arm_replays_its_cases_noise_and_makes_a_different_clip(reference):
    made = {name: r["made"] for name, r in records(reference).items()}
    arms = {name.split("/")[1]: clip for name, clip in made.items() if name.startswith("2st")}
    papers = {"cfg", "tsg", "cfg-2x", "tsg-only", "tsg-then-cfg", *(f"rho-{n}" for n in "2345")}
    assert set(arms) == papers | {"planned", "relay", "relay-hard", "signed"}
    assert len(made) == 17 and len({clip["noise"] for clip in made.values()}) == 3
    assert len({clip["noise"] for clip in arms.values()}) == 1
    assert len({arms[name]["video"] for name in papers | {"planned", "relay"}}) == 11
    assert {arm for arm, clip in arms.items() if not clip["steering"]} == {"cfg", "cfg-2x"}
    assert "2 steps" in arms["tsg-only"]["steering"] and "1 step" in arms["tsg-then-cfg"]["steering"]


def test_a_run_grows_by_experiments_and_cases_without_repeating_a_clip(reference, tmp_path):
    assert bench("run", *PAIR, "--out", tmp_path)[1]["made"] == 2
    assert bench("run", *EVERYTHING, "--out", tmp_path)[1]["made"] == 15
    _, data = bench("run", *PAIR, "--out", tmp_path)
    assert (data["made"], data["judged"], data["runs"][0]["done"]) == (0, 0, 17)
    assert results(tmp_path) == results(reference)


class Death(BaseException):
    """Ends a run as a kill does: nothing in the runner catches it or tidies up after it."""


def dies(folder, owner, method, condition):
    with pytest.MonkeyPatch.context() as patch:
        fail_when(patch, owner, method, condition, Death)
        try:
            bench("run", *PAIR, "--out", folder)
        except Death:
            return True
    return False


def resumes(folder, flags, clips):
    """Whether the command then does just the work that the records lack."""
    before = records(folder).values()
    made, judged = sum(bool(r["made"]) for r in before), sum(bool(r["verdicts"]) for r in before)
    status, data = bench("run", *flags, "--out", folder)
    counts = status, data["made"], data["judged"], data["runs"][0]["failed_attempts"]
    return counts == (0, clips - made, clips - judged, 0)


@pytest.mark.parametrize("write", range(14))
def test_dying_in_the_middle_of_any_write_loses_and_repeats_nothing(write, reference, tmp_path):
    writes = itertools.count()
    assert dies(tmp_path, Path, "replace", lambda target: next(writes) == write)
    assert resumes(tmp_path, PAIR, 2) and not list(tmp_path.rglob("*.partial"))
    assert results(tmp_path) == {name: results(reference)[name] for name in ("2st-001/cfg", "2st-001/tsg")}


def test_a_clip_that_keeps_killing_the_process_is_recorded_and_lets_the_others_finish(tmp_path):
    deaths = [
        dies(tmp_path, TinySampler, "generate", lambda task, _: not task.arm.settings) for _ in range(4)
    ]
    assert deaths == [True, True, True, False]
    clips = bench("report", tmp_path)[1]["clips"]
    assert [clip["status"] for clip in clips] == ["failed", "done"] and "ended 3 times" in clips[0]["error"]
    assert bench("run", *PAIR, "--out", tmp_path)[1]["runs"][0]["done"] == 2


def test_control_c_says_how_to_go_on(tmp_path, monkeypatch):
    fail_when(monkeypatch, TinySampler, "generate", lambda task, noise: True, KeyboardInterrupt)
    assert bench("run", *PAIR, "--out", tmp_path) == (130, {"stopped": True})


def launch(folder, *launcher):
    words = [*launcher, "-m", "tsg_core", "bench", "run", *EVERYTHING, "--out", folder]
    environment = {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1", "OMP_NUM_THREADS": str(torch.get_num_threads())}
    return subprocess.Popen(
        [sys.executable, *map(str, words)],
        env=os.environ | environment,
        cwd=Path(__file__).parents[2],
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    )


def test_a_killed_process_leaves_a_run_that_resumes(reference, tmp_path):
    with launch(tmp_path) as process:
        while process.poll() is None and len(list(tmp_path.glob("cases/*/*.mp4"))) < 3:
            time.sleep(0.01)
        process.kill()
    assert 3 <= len(records(tmp_path)) <= 17 and process.returncode != 0
    assert resumes(tmp_path, EVERYTHING, 17) and results(tmp_path) == results(reference)


@pytest.mark.skipif(sys.platform != "linux", reason="torchrun's file rendezvous is tested on Linux")
def test_two_processes_under_torchrun_give_the_results_of_one(reference, tmp_path):
    # A file rendezvous needs no port.
    torchrun = "-m torch.distributed.run --nproc-per-node 2 --local-addr 127.0.0.1 --rdzv-backend c10d"
    rendezvous = ["--rdzv-conf", "store_type=file", "--rdzv-endpoint", tmp_path / "rendezvous"]
    with launch(tmp_path / "run", *torchrun.split(), *rendezvous) as process:
        bars = process.communicate()[1]
    assert process.returncode == 0 and "shard 0/2" in bars and "shard 1/2" in bars, bars
    assert results(tmp_path / "run") == results(reference)
    two, one = (json.loads((folder / "report.json").read_bytes()) for folder in (tmp_path / "run", reference))
    assert two["scores"] == one["scores"]


def test_shards_of_separate_machines_merge_by_copying(reference, tmp_path):
    made = [bench("run", *EVERYTHING, "--shard", f"{i}/2", "--out", tmp_path / str(i))[1] for i in (0, 1)]
    assert [(data["made"], data["runs"][0]["pending"]) for data in made] == [(15, 2), (2, 15)]
    shutil.copytree(tmp_path / "1", tmp_path / "0", dirs_exist_ok=True)
    assert bench("report", tmp_path / "0")[1]["scores"] == bench("report", reference)[1]["scores"]


def test_a_failure_is_retried_at_once_and_stays_on_record(tmp_path, monkeypatch):
    calls = itertools.count()
    fail_when(monkeypatch, TinySampler, "generate", lambda task, noise: next(calls) == 0)
    status, data = bench("run", *PAIR, "--out", tmp_path)
    assert (status, data["runs"][0]["done"], data["runs"][0]["failed_attempts"]) == (0, 2, 1)


@pytest.mark.parametrize(
    ("owner", "method", "condition", "remade"),
    [
        (TinySampler, "generate", lambda task, noise: task.arm.settings, 1),
        (PixelJudge, "verdict", lambda case, video: video.stem == "tsg", 0),
    ],
)
def test_a_lasting_failure_is_counted_and_retried_by_the_next_command(
    owner, method, condition, remade, tmp_path
):
    with pytest.MonkeyPatch.context() as patch:
        fail_when(patch, owner, method, condition)
        status, data = bench("run", *PAIR, "--out", tmp_path)
    row = overall(data, arm="tsg", metric="satisfied")
    assert (status, row["cases"], row["failed"], row["value"]) == (1, 1, 1, 0)
    assert (
        data["clips"][1]["failed_attempts"] == 3 and "OutOfMemoryError: no room" in data["clips"][1]["error"]
    )
    status, data = bench("run", *PAIR, "--out", tmp_path)
    assert (status, data["made"], data["judged"], data["runs"][0]["failed"]) == (0, remade, 1, 0)


@pytest.fixture
def half_pair(tmp_path):
    """A case's folder in which the TSG clip is still to make."""
    bench("run", *PAIR, "--out", tmp_path)
    (tmp_path / "cases/2st-001/tsg.json").write_bytes(b"")
    return tmp_path / "cases/2st-001"


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-1] ^= 1
    path.write_bytes(data)


def other_generator_state(path):
    save_noise(path, Noise(load_noise(path).latents, torch.ones(1, dtype=torch.uint8)))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (flip_a_bit, "SHA-256"),
        (lambda path: path.write_bytes(b"short"), "SHA-256"),
        (lambda path: safetensors.torch.save_file({"x": torch.ones(1)}, path), "SHA-256"),
        (other_generator_state, "would not be pairs"),
    ],
)
def test_changed_noise_is_never_sampled(damage, message, half_pair, tmp_path):
    damage(half_pair / "noise.safetensors")
    status, data = bench("run", *PAIR, "--out", tmp_path)
    assert status == 1 and message in data["clips"][1]["error"]
    (half_pair / "noise.safetensors").unlink()
    assert bench("run", *PAIR, "--out", tmp_path)[0] == 0


def test_a_damaged_video_is_made_again_but_a_judged_one_may_be_deleted(half_pair, tmp_path):
    unjudged = json.loads((half_pair / "cfg.json").read_bytes()) | {"verdicts": {}}
    (half_pair / "tsg.json").write_text(json.dumps(unjudged), encoding="utf-8")
    (half_pair / "cfg.mp4").unlink()
    _, data = bench("run", *PAIR, "--out", tmp_path)
    assert (data["made"], data["runs"][0]["done"], (half_pair / "cfg.mp4").exists()) == (1, 2, False)


@pytest.mark.parametrize(
    ("flags", "message"),
    [(("--rho", 2), "rho of tsg is 1.0, not 2.0"), (("--steps", 3), "steps is 2, not 3")],
)
def test_other_settings_never_mix_into_a_run(flags, message, reference):
    before = (reference / "run.json").read_bytes()
    status, data = bench("run", *PAIR, *flags, "--out", reference)
    assert status == 2 and message in data["error"] and (reference / "run.json").read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--shard", "2/2"), "Count from 0"),
        (("--shard", "half"), "such as 0/4"),
        (("--rho", 0), "plain CFG"),
        (("--steps", 0), "steps must be"),
        (("--cfg", "nan"), "CFG scale"),
        (("--retries", -1), "0 or more"),
        (("--subset", 0), "at least 1"),
        (("--layers", 7), "has 3 layers"),
        (("--width", 64), "--width does not apply"),
        (("--device", "nowhere"), "cannot be used"),
        (("--checkpoint", "missing.safetensors"), "missing.safetensors"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(flags, message, tmp_path):
    status, data = bench("run", *PAIR, *flags, "--out", tmp_path / "run")
    assert status == 2 and message in data["error"] and not (tmp_path / "run").exists()


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine", encoding="utf-8")
    for out, message in ((tmp_path, "holds other files"), (tmp_path / "index.html", "Cannot create")):
        status, data = bench("run", *PAIR, "--out", out)
        assert status == 2 and message in data["error"]
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == ["mine"]
