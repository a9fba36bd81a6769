"""The jobs in ComfyUI's queue and history, and their graphs in API format."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from comfy_execution.graph_utils import is_link
from server import PromptServer

from .users import User, owner

Graph = Mapping[str, Mapping[str, Any]]
Link = list[Any]  # a node's id and one of its output slots
SPEC = "TSGTemporalSpec"
# In the `_meta` of a node that the pack has rewired: the inputs that it was sent with.
AS_WIRED = "tsg_as_wired"
_BYPASS = 4  # a canvas node's mode


@dataclass(frozen=True)
class Job:
    id: str
    graph: Graph
    workflow: object  # the id of the workflow that a browser queued it from
    user: User
    bypassed: Collection[str] = ()  # the types of that workflow's bypassed nodes, which the graph lacks
    outputs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    error: Mapping[str, Any] | None = None
    # The nodes that ComfyUI answered from its cache, and when, in ms. Known once the job has ended.
    cached: Mapping[str, int] = field(default_factory=dict)

    @property
    def as_wired(self) -> Graph:
        """The graph as the browser sent it."""
        return {
            key: {
                "class_type": node.get("class_type"),
                "inputs": node.get("_meta", {}).get(AS_WIRED, node.get("inputs", {})),
            }
            for key, node in self.graph.items()
        }

    def is_of(self, workflow: str, user: User) -> bool:
        """A saved workflow has the same id for everyone who opens it, so the id alone is not enough."""
        return (self.workflow, self.user) == (workflow, user)


def _job(item: Sequence[Any], **results: Any) -> Job:
    workflow, bypassed = None, set()
    with suppress(AttributeError, LookupError, TypeError):  # API clients may put anything here
        canvas = item[3]["extra_pnginfo"]["workflow"]
        workflow = canvas["id"]
        graphs = canvas, *canvas.get("definitions", {}).get("subgraphs", ())
        bypassed = {node["type"] for each in graphs for node in each["nodes"] if node.get("mode") == _BYPASS}
    return Job(item[1], item[2], workflow, owner(item[3]), bypassed, **results)


def running() -> Job | None:
    """None between jobs, and where the nodes are loaded without a server."""
    server = getattr(PromptServer, "instance", None)
    items = server.prompt_queue.get_current_queue_volatile()[0] if server else []
    return _job(items[0]) if items else None


def last_finished(workflow: str, user: User) -> Job | None:
    for entry in reversed(PromptServer.instance.prompt_queue.get_history().values()):
        if _job(entry["prompt"]).is_of(workflow, user):
            events = dict((entry["status"] or {}).get("messages", ()))
            error, hits = events.get("execution_error"), events.get("execution_cached")
            cached = dict.fromkeys(hits["nodes"], hits["timestamp"]) if hits else {}
            return _job(entry["prompt"], outputs=entry["outputs"], error=error, cached=cached)
    return None


def links_of(node: Mapping[str, Any]) -> list[Link]:
    return list(filter(is_link, node.get("inputs", {}).values()))


def lineage(graph: Graph, start: str) -> list[str]:
    """A node and all that it depends on, the nearest first."""
    found = [start]
    for key in found:
        links = links_of(graph[key])
        found += dict.fromkeys(source for source, _ in links if source in graph and source not in found)
    return found


def signatures(graph: Graph, fingerprints: bool = False) -> dict[str, str]:
    """For each node, a digest of its inputs and of all before it. Like ComfyUI's cache, it ignores ids.

    With `fingerprints` it also covers what ComfyUI notes in the graph as a job starts, such as the hash of
    a loaded file.
    """
    digests: dict[str, str] = {}

    def digest(key: str) -> str:
        if key in graph and key not in digests:
            digests[key] = ""  # ComfyUI accepts a loop among nodes that no output needs.
            inputs = {
                name: [digest(value[0]), value[1]] if is_link(value) else value
                for name, value in graph[key].get("inputs", {}).items()
            }
            fingerprint = graph[key].get("is_changed") if fingerprints else None
            text = json.dumps(
                [graph[key].get("class_type"), inputs, fingerprint], sort_keys=True, default=str
            )
            digests[key] = hashlib.sha256(text.encode()).hexdigest()
        return digests.get(key, "")

    return {key: digest(key) for key in graph}
