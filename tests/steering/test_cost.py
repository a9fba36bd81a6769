import json

import pytest
import torch

from tsg_bench.cost.meters import interleave, peak_bytes
from tsg_bench.cost.run import Sampler, default_job
from tsg_core.cli import main

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")
QUICK = ["bench", "cost", "--quick", "--repeats", "1", "--device", "cpu", "--json"]


def test_the_command_gives_each_part_s_worst_ratio(capsys):
    pytest.importorskip("diffusers")
    parts = ["cross_attention", "joint_attention", "whole_run", "memory"]
    assert main([*QUICK, "--only", *parts]) == 0
    result = json.loads(capsys.readouterr().out)
    for part in ("cross_attention", "joint_attention", "whole_run"):
        times = [case["seconds"] for case in result["details"][part].values()]
        assert result[part] == max(seconds["ours"] / seconds["plain"] for seconds in times)
        assert all("explicit" in seconds for seconds in times)
    assert len(result["details"]["cross_attention"]) == 3
    assert result["memory"] <= 1.02
    layers = [*result["details"]["cross_attention"].values(), *result["details"]["joint_attention"].values()]
    assert result["planned_layer"] == max(case["ratio"]["planned"] for case in layers)
    assert result["planned_run"] == result["details"]["whole_run"]["1-layer Wan"]["ratio"]["planned"]


@pytest.mark.comfyui
def test_the_command_measures_each_familys_graph_in_comfyui(capsys, comfy_checkout):
    assert main([*QUICK, "--only", "graph"]) == 0
    result = json.loads(capsys.readouterr().out)
    cases = result["details"]["graph"]
    assert "remaining cases" not in cases and {"Wan 14B, time", "Wan 14B, memory"} <= cases.keys()
    assert result["graph"] == max(case["ratio"]["planned"] for case in cases.values() if "ratio" in case)


@pytest.mark.parametrize("arguments", [["--repeats", "0"], ["--prompt-tokens", "5"], ["--device", "meta"]])
def test_bad_arguments(arguments, capsys):
    assert main(["bench", "cost", *arguments]) == 2
    assert arguments[0] in capsys.readouterr().err


def test_the_timed_runs_make_the_passes_that_they_claim():
    pytest.importorskip("diffusers")
    job = default_job(CPU, quick=True)
    sampler, passes = Sampler(job, 90, CPU, torch.float32), []
    sampler._pipe.transformer.register_forward_hook(lambda *arguments: passes.append(1))
    for variant, expected in (("plain", 20), ("ours", 23), ("explicit", 23), ("direct", 20), ("planned", 20)):
        passes.clear()
        assert len(sampler.step_times(job, variant)) == 10
        assert len(passes) == expected


def test_variants_take_turns():
    order = []
    variants = {name: lambda name=name: order.append(name) for name in "ab"}
    assert interleave([variants] * 2, lambda work, device: work() or len(order), CPU) == {"a": 1, "b": 2}
    assert order == ["a", "b", "a", "b"]


def test_the_cpu_s_memory_meter_follows_frees_and_ignores_views():
    def work():
        kept = torch.ones(1000).view(10, 100).mul_(2)
        for _ in range(5):
            torch.ones(500)
        return kept

    assert peak_bytes(work, CPU) == 6000
