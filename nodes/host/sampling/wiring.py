"""Reads the queued graph, to notice a spec that reaches a sampler with nothing to steer by it."""

from collections.abc import Mapping
from typing import Any

Graph = Mapping[str, Mapping[str, Any]]
_STEERING = ("TSGGuider", "TSGModelPatch")


def _upstream(graph: Graph, start: str) -> set[str]:
    found: set[str] = set()
    waiting = [start]
    while waiting:
        for value in graph[waiting.pop()].get("inputs", {}).values():
            source = str(value[0]) if isinstance(value, list) and value else ""
            if source in graph and source not in found:
                found.add(source)
                waiting.append(source)
    return found


def unsteered_samplers(graph: Graph, encoder: str) -> list[str]:
    """The samplers that are first to use this node's conditioning and have no TSG node before them."""
    samplers = {
        key: _upstream(graph, key) for key, node in graph.items() if "latent_image" in node.get("inputs", {})
    }
    users = {key: before for key, before in samplers.items() if encoder in before}
    return [
        f"{graph[key]['class_type']} #{key}"
        for key, before in users.items()
        if before.isdisjoint(users) and not any(graph[other]["class_type"] in _STEERING for other in before)
    ]
