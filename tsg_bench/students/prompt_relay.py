"""kijai's Prompt Relay, in its own code, given a plan as its users would type one."""

from itertools import pairwise
from types import SimpleNamespace
from typing import Any

from tsg_core.errors import TSGError
from tsg_core.logic.planner import Planner

from ..comfyui.checkout import find_pack, import_from_pack
from . import world

PACK = "ComfyUI-PromptRelay"


def is_installed(host: Any) -> bool:
    return find_pack(host.checkout, PACK) is not None


def encode(host: Any, model: Any, clip: Any, video: Any, prompt: str, spec: Any) -> Any:
    """The patched model and the positive conditioning. Each stretch of the default plan is one segment."""
    if (folder := find_pack(host.checkout, PACK)) is None:
        raise TSGError(f"Put {PACK} in ComfyUI's custom_nodes, or beside ComfyUI.")
    plan, stride = Planner(spec.grid()).options[0], spec.model.strides[0]
    timed = [name for name, row in plan.rows.items() if False in row]
    stretches = list(pairwise([0, *plan.cuts, plan.frames]))
    # It drops an empty segment, so one that shows nothing gets a word that draws nothing.
    segments = [
        " ".join(name for name in timed if plan.rows[name][first] is not False) or "box"
        for first, _ in stretches
    ]
    shared = " ".join(word for word in world.known_words(prompt) if word not in {*timed, "or"})
    lengths = ",".join(str(stride * (stop - first)) for first, stop in stretches)

    def count_tokens(text: str) -> dict[str, list[int]]:
        (rows,) = clip.tokenize(text).values()
        return {"input_ids": [token for token, _ in rows[0] if token]}

    # It looks for a text encoder's inner tokenizer, which a table of words lacks.
    clip.tokenizer.words = SimpleNamespace(tokenizer=count_tokens)
    node = import_from_pack(folder, "nodes").PromptRelayEncode
    return node.execute(model, clip, {"samples": video}, shared, " | ".join(segments), lengths, 0.001).args
