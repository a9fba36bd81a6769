"""Points the nodes that describe a clip at the one that TSG Retry keeps, when a graph is queued."""

from contextlib import suppress
from typing import Any

from comfy_execution.graph_utils import is_link
from server import PromptServer

from ..jobs import lineage
from .seeds import LATENT_SLOT, RETRY, SEED_SLOT, seeded_part


def follow_kept_clips() -> None:
    if server := getattr(PromptServer, "instance", None):
        server.add_on_prompt_handler(_rewired)


def _rewired(request: dict[str, Any]) -> dict[str, Any]:
    # The graph has not been validated yet. ComfyUI will say what is wrong with it.
    with suppress(AttributeError, LookupError, RecursionError, TypeError):
        graph = request["prompt"]
        retries = [key for key in graph if graph[key].get("class_type") == RETRY]
        for retry in sorted(retries, key=lambda key: len(lineage(graph, key))):
            _rewire(graph, retry)
    return request


def _rewire(graph: dict[str, Any], retry: str) -> None:
    part, inputs = seeded_part(graph.__getitem__, retry), graph[retry]["inputs"]
    if part is None:
        return
    if part.inner:  # the seed behind these images is the one that the earlier TSG Retry kept
        inputs["seed"] = [part.inner, SEED_SLOT]
    before = lineage(graph, retry)
    for key, node in graph.items():
        if node.get("class_type") != "TSGSteeringReport":
            continue
        latent = node["inputs"].get("latent")
        rerun = is_link(latent) and latent[0] in part.nodes and key not in before
        if rerun and inputs.setdefault("latent", latent) == latent:
            node["inputs"]["latent"] = [retry, LATENT_SLOT]
