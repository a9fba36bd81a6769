"""Keeps a take whole. As a graph is queued, what follows a keeper is wired to the take that it keeps."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from comfy_execution.graph_utils import is_link
from server import PromptServer

from ....tsg_core.errors import TSGError
from ..jobs import AS_WIRED, SPEC, Graph, Link, lineage
from ..rerun.keepers import CARRIED, LONG_VIDEO, REPORT_SLOT, RETRY, SATISFIED_SLOT, SEED_SLOT
from ..rerun.samplers import video_samplers
from ..rerun.seeds import seeded_part
from ..rerun.upstream import output_kind

SET_APART = "TSGSetApart"
_WHOLE_SPEC_SLOT = 3  # among TSG Long Video's outputs
_LENGTHS = ("length", "frames_number")


def follow_kept_clips() -> None:
    if server := getattr(PromptServer, "instance", None):
        server.add_on_prompt_handler(_rewired)


def _rewired(request: dict[str, Any]) -> dict[str, Any]:
    # The graph has not been validated yet. ComfyUI will say what is wrong with it.
    with suppress(AttributeError, LookupError, RecursionError, TypeError):
        graph = request["prompt"]
        keepers = [key for key in graph if graph[key].get("class_type") in CARRIED]
        for keeper in sorted(keepers, key=lambda key: len(lineage(graph, key))):
            _rewire(graph, keeper)
        for saver in [key for key in graph if "filename_prefix" in graph[key].get("inputs", {})]:
            _set_misses_apart(graph, saver)
    return request


def _wire(node: dict[str, Any], name: str, value: object) -> None:
    if node["inputs"].get(name) != value:
        node.setdefault("_meta", {}).setdefault(AS_WIRED, dict(node["inputs"]))
        node["inputs"][name] = value


def _first_take(graph: Graph, keeper: str) -> set[str]:
    """The nodes whose outputs are those of the first seed, of the whole batch, or of the take as it came."""
    if graph[keeper]["class_type"] == RETRY:
        part = seeded_part(graph.__getitem__, keeper)
        return set(part.nodes if part else ())
    return video_samplers(graph, graph[keeper]["inputs"]["images"])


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
    for kind, (own, slot) in CARRIED[node["class_type"]].items():
        for key, name, link in list(_strays(graph, keeper)) if _must_follow(node, kind) else ():
            if output_kind(graph, link) == kind and node["inputs"].get(own, link) == link:
                _wire(node, own, link)
                _wire(graph[key], name, [keeper, slot])
    if node["class_type"] == LONG_VIDEO:
        _rewire_long_video(graph, keeper)


def _must_follow(keeper: Any, kind: str) -> bool:
    """Beside the other keepers' images, the ones that they were given may be wanted for comparison."""
    return kind != "IMAGE" or keeper["class_type"] == RETRY


def _rewire_long_video(graph: dict[str, Any], keeper: str) -> None:
    """Each clip gets its own length and gives its own verdict, and what follows gets the whole spec."""
    inputs = graph[keeper]["inputs"]
    spec, before = inputs["spec"], lineage(graph, inputs["images"][0])
    if graph[spec[0]]["class_type"] == SPEC and graph[spec[0]]["inputs"].get("duration"):
        length, own = graph[spec[0]]["inputs"]["length"], lineage(graph, spec[0])
        for key in set(before).difference(own):
            for name in _LENGTHS:
                if graph[key]["inputs"].get(name) == length:
                    _wire(graph[key], name, [spec[0], 1])
    if "report" not in inputs and (judges := _last_keepers(graph, inputs["images"][0])):
        _wire(graph[keeper], "report", [judges[0], REPORT_SLOT])
    for key in graph:
        if (
            key != keeper
            and graph[key].get("inputs", {}).get("spec") == spec
            and keeper in lineage(graph, key)
        ):
            _wire(graph[key], "spec", [keeper, _WHOLE_SPEC_SLOT])


def require_whole_takes(graph: Graph, keeper: str) -> None:
    """Refuses a graph that would still join the kept take to a picture or a sound of the first."""
    for key, _, link in _strays(graph, keeper) if keeper in graph else ():
        kind = output_kind(graph, link)
        is_of_a_take = kind in ("AUDIO", "LATENT", "IMAGE", "VIDEO") and _must_follow(graph[keeper], kind)
        if is_of_a_take and keeper in lineage(graph, key):
            raise TSGError(
                f"{graph[key]['class_type']} #{key} would join the take that is kept to a part of the first "
                "take. Feed it only from this node's outputs."
            )


def _last_keepers(graph: Graph, start: str) -> list[str]:
    """Every keeper whose take reaches a node has a say, unless a later one has judged that take again."""
    ends = {
        key: {**node, "inputs": {}}
        for key, node in graph.items()
        if node["class_type"] in CARRIED and (node["class_type"] != LONG_VIDEO or "report" in node["inputs"])
    }
    return [key for key in lineage({**graph, **ends}, start) if key in ends]


def _set_misses_apart(graph: dict[str, Any], saver: str) -> None:
    prefix = graph[saver]["inputs"]["filename_prefix"]
    if is_link(prefix) and graph[prefix[0]]["class_type"] == SET_APART:
        return
    for keeper in _last_keepers(graph, saver):
        inputs = {"filename_prefix": prefix, "satisfied": [keeper, SATISFIED_SLOT]}
        graph[key := f"{saver}_after_{keeper}"] = {"class_type": SET_APART, "inputs": inputs}
        prefix = [key, 0]
    _wire(graph[saver], "filename_prefix", prefix)
