"""Keeps a take whole. As a graph is queued, what follows TSG Retry is wired to the take that it keeps."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from comfy_execution.graph_utils import is_link
from server import PromptServer

import nodes

from ..jobs import AS_WIRED, Graph, Link, lineage
from .seeds import PICK_BEST, RETRY, SEED_SLOT, seeded_part

SET_APART = "TSGSetApart"
_SATISFIED_SLOT = 2
# For each kind of wire, the input that takes it and the output that gives the kept take's.
_CARRIED = {
    RETRY: {"AUDIO": ("audio", 7), "LATENT": ("latent", 6), "IMAGE": ("images", 0)},
    PICK_BEST: {"AUDIO": ("audio", 7)},
}


def follow_kept_clips() -> None:
    if server := getattr(PromptServer, "instance", None):
        server.add_on_prompt_handler(_rewired)


def _rewired(request: dict[str, Any]) -> dict[str, Any]:
    # The graph has not been validated yet. ComfyUI will say what is wrong with it.
    with suppress(AttributeError, LookupError, RecursionError, TypeError):
        graph = request["prompt"]
        keepers = [key for key in graph if graph[key].get("class_type") in _CARRIED]
        for keeper in sorted(keepers, key=lambda key: len(lineage(graph, key))):
            _rewire(graph, keeper)
        for saver in [key for key in graph if "filename_prefix" in graph[key].get("inputs", {})]:
            _set_misses_apart(graph, saver)
    return request


def _wire(node: dict[str, Any], name: str, value: object) -> None:
    if node["inputs"].get(name) != value:
        node.setdefault("_meta", {}).setdefault(AS_WIRED, dict(node["inputs"]))
        node["inputs"][name] = value


def _kind(graph: Graph, link: Link) -> str:
    return str(nodes.NODE_CLASS_MAPPINGS[graph[link[0]]["class_type"]].RETURN_TYPES[link[1]])


def _first_take(graph: Graph, keeper: str) -> set[str]:
    """The nodes whose outputs are those of the first seed, or of the whole batch."""
    if graph[keeper]["class_type"] == RETRY:
        part = seeded_part(graph.__getitem__, keeper)
        return set(part.nodes if part else ())
    before = lineage(graph, graph[keeper]["inputs"]["images"][0])
    return {key for key in before if "latent_image" in graph[key]["inputs"]}


def _strays(graph: Graph, keeper: str) -> Iterator[tuple[str, str, Link]]:
    """The wires on which the first take passes the keeper by and meets the kept one: node, input and link."""
    first, own = _first_take(graph, keeper), set(lineage(graph, keeper))
    behind = {key: lineage(graph, key) for key in graph if key not in own}
    reports = (key for key in behind if graph[key].get("class_type") == "TSGSteeringReport")
    meeting = {each for key in behind if keeper in behind[key] for each in behind[key]}.union(reports) - own
    for key in sorted(meeting):
        for name, link in list(graph[key]["inputs"].items()):
            is_past = is_link(link) and link[0] != keeper and keeper not in behind.get(link[0], ())
            if is_past and not first.isdisjoint(lineage(graph, link[0])):
                yield key, name, link


def _rewire(graph: dict[str, Any], keeper: str) -> None:
    node = graph[keeper]
    if node["class_type"] == RETRY and (part := seeded_part(graph.__getitem__, keeper)) and part.inner:
        _wire(node, "seed", [part.inner, SEED_SLOT])  # these images are of the seed that the earlier one kept
    # The sound goes first, so that it is decoded for each take, and can be heard.
    for kind, (own, slot) in _CARRIED[node["class_type"]].items():
        for key, name, link in list(_strays(graph, keeper)):
            if _kind(graph, link) == kind and node["inputs"].get(own, link) == link:
                _wire(node, own, link)
                _wire(graph[key], name, [keeper, slot])


def mixed_takes(graph: Graph, retry: str) -> list[str]:
    """The nodes that would still join the kept take to a picture or a sound of the first."""
    strays = _strays(graph, retry) if retry in graph else ()
    return [
        f"{graph[key]['class_type']} #{key}"
        for key, _, link in strays
        if retry in lineage(graph, key) and _kind(graph, link) in ("AUDIO", "LATENT", "IMAGE", "VIDEO")
    ]


def _set_misses_apart(graph: dict[str, Any], saver: str) -> None:
    """Every keeper whose take reaches the saver has a say, unless a later one has judged that take again."""
    prefix = graph[saver]["inputs"]["filename_prefix"]
    if is_link(prefix) and graph[prefix[0]]["class_type"] == SET_APART:
        return
    ends = {key: {**node, "inputs": {}} for key, node in graph.items() if node["class_type"] in _CARRIED}
    for keeper in (key for key in lineage(graph | ends, saver) if key in ends):
        inputs = {"filename_prefix": prefix, "satisfied": [keeper, _SATISFIED_SLOT]}
        graph[key := f"{saver}_after_{keeper}"] = {"class_type": SET_APART, "inputs": inputs}
        prefix = [key, 0]
    _wire(graph[saver], "filename_prefix", prefix)
