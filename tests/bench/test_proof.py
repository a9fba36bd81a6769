"""`tsg proof`, end to end on tiny models."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
from support.bench_runs import records
from support.checkpoints import tiny_preset
from support.vlms import save_tiny_vlm

from tsg_bench.proof import budget, needs
from tsg_bench.runs import stages
from tsg_bench.runs.folder import RunFolder
from tsg_core.cli import main
from tsg_core.errors import TSGError

pytestmark = pytest.mark.slow

ARMS = ["cfg", "tsg", "planned", "relay", "relay-hard", "signed"]
TESTBED = ("--model", "testbed", "--steps", 2, "--device", "cpu")


@pytest.fixture
def proof(tmp_path, capsys):
    def run(*flags):
        status = main(["proof", "--out", str(tmp_path / "proof"), "--json", *map(str, flags)])
        return status, json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def slow_card(monkeypatch):
    """Each clip takes a minute on this clock. Ctrl+C comes during the clips listed in `stop_at`."""
    card, profile = SimpleNamespace(clips=0, stop_at=[]), stages.profile

    def timed(work, device):
        card.clips += 1
        if card.clips in card.stop_at:
            raise KeyboardInterrupt
        return profile(work, device)

    monkeypatch.setattr(stages, "profile", timed)
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: 60.0 * card.clips))
    return card


def test_a_proof_fills_its_budget_resumes_and_can_be_extended(proof, slow_card, tmp_path):
    slow_card.stop_at = [8]
    assert proof(*TESTBED, "--minutes", 20) == (130, {"stopped": True})
    status, data = proof(*TESTBED, "--minutes", 20)
    assert (status, data["runs"][0]["done"], slow_card.clips) == (0, 18, 19)
    assert proof(*TESTBED, "--minutes", 20)[1]["made"] == 0
    assert proof(*TESTBED, "--minutes", 26)[1]["made"] == 6
    noises = {name: record["made"]["noise"] for name, record in records(tmp_path / "proof").items()}
    assert len(noises) == 24 and len(set(noises.values())) == 4


def test_the_page_of_wans_real_classes_has_clips_figures_versions_and_the_papers(proof, tmp_path):
    preset, vlm = tiny_preset("wan2.1-1.3b", tmp_path / "wan"), save_tiny_vlm(tmp_path / "vlm", "smolvlm")
    sizes = ("--width", 16, "--height", 16, "--steps", 2, "--dtype", "float32", "--device", "cpu")
    status, data = proof("--checkpoint", preset.checkpoint, "--vlm", vlm, *sizes, "--limit", 1)
    assert status == 0 and [clip["arm"] for clip in data["clips"]] == ARMS
    page = (tmp_path / "proof" / "index.html").read_text(encoding="utf-8")
    assert page.count("data-video=") == len(ARMS) and "do not show that any method beats CFG" in page
    assert page.count("Planned against") == 4
    assert all(
        text in page
        for text in ("31.4%", "1.56×", f"torch {torch.__version__.partition('+')[0]}", "Peak GiB")
    )


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Every repository holds 9 GB of weights, 2 GB of which are cached, and a pickle."""
    sizes = {"vae/a.safetensors": 7e9, "vae/cached.safetensors": 2e9, "vae/a.bin": 9e9}
    files = [SimpleNamespace(rfilename=name, size=int(size)) for name, size in sizes.items()]
    monkeypatch.setattr(huggingface_hub, "model_info", lambda *_, **__: SimpleNamespace(siblings=files))
    monkeypatch.setattr(
        huggingface_hub, "try_to_load_from_cache", lambda _, name: name if "cached" in name else None
    )
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: pytest.fail("It downloaded."))
    return lambda free: monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))


def test_it_says_what_it_will_download_and_checks_the_disk_first(proof, hub, tmp_path):
    hub(20e9)
    status, data = proof("--device", "cpu", "--dry-run")
    assert status == 0 and list(data["downloads"].values()) == [7e9, 7e9]
    assert "Wan-AI/Wan2.1-T2V-1.3B-Diffusers: 7.0 GB to download" in data["checks"]
    hub(10e9)
    status, data = proof("--device", "cpu")
    assert status == 2 and "needs 14.3 GB of disk and has 10.0 GB free" in data["error"]
    assert not (tmp_path / "proof").exists()


@pytest.mark.parametrize(("free", "total", "fix"), [(3, 12, "Close what else"), (5, 6, "12 GB or more")])
def test_too_little_vram_is_named(free, total, fix, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free << 30, total << 30))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "the card")
    with pytest.raises(TSGError, match=f"{free}.0 of {total}.0 GiB free.*{fix}"):
        needs.require_card(torch.device("cuda"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "needs a CUDA card"),
        (["--minutes", "nan"], "above 0"),
        (["--limit", 0], "at least 1"),
        (["--width", 40], "multiple"),
    ],
)
def test_bad_input_is_refused_before_any_download(proof, hub, flags, message, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    status, data = proof(*flags)
    assert status == 2 and message in data["error"]


def test_a_stored_budget_opens():
    folder = RunFolder(Path(__file__).parents[1] / "fixtures/v2/proof")
    assert budget.Budget.start(folder, 3600).earlier == 1834.5
