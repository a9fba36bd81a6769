"""TSG Retake against new seeds: how many failed takes each mends, and how much of the take survives."""

from random import Random
from typing import Any

from tsg_core.testbed.cases import Case
from tsg_core.testbed.pixels import frames_are_clean

from ..comfyui.process import InProcess
from .graphs import CHECKING, node, student_graph
from .scoring import timed

TRIES = 2


def _arms(seed: int) -> dict[str, dict[str, Any]]:
    given = {"images": ["decode", 0], **CHECKING}
    return {
        "retake": node("TSGRetake", span="", tries=TRIES, redo="picture", seed=seed, **given),
        "new seed": node("TSGRetry", budget=1 + TRIES, seed=["seed", 0], **given),
    }


def measure(
    host: InProcess, family: str, case: Case, from_image: bool, seed: int, takes: int
) -> list[dict[str, Any]]:
    """A record for each of the takes that fails."""
    rng, records = Random(f"{seed} {case.id}"), []
    for _ in range(takes):
        graph = student_graph(family, case.prompt, timed(case), rng.getrandbits(32), from_image)
        record = {}
        for arm, last in _arms(rng.getrandbits(32)).items():
            outputs = host.run(graph | {"last": last}, "last", "decode")
            (take,), (kept, _, satisfied, *_) = outputs["decode"], outputs["last"]
            if satisfied and kept.equal(take):
                break
            same = (kept == take).flatten(1).all(1).float().mean().item()
            record[arm] = {"mended": satisfied, "clean": frames_are_clean(kept), "same_frames": same}
        records += [record] if record else []
    return records
