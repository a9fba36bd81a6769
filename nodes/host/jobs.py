"""The jobs in ComfyUI's queue and history, and their graphs in API format."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from comfy_execution.graph_utils import is_link
from server import PromptServer

Graph = Mapping[str, Mapping[str, Any]]
Link = list[Any]  # a node's id and one of its output slots


@dataclass(frozen=True)
class Job:
    id: str
    graph: Graph
    workflow: object  # the id of the workflow that a browser queued it from
    outputs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    error: Mapping[str, Any] | None = None


def _job(item: Sequence[Any], **results: Any) -> Job:
    workflow = item[3]
    for key in ("extra_pnginfo", "workflow", "id"):  # API clients may put anything here
        workflow = workflow.get(key) if isinstance(workflow, dict) else None
    return Job(item[1], item[2], workflow, **results)


def running() -> Job | None:
    """None between jobs, and where the nodes are loaded without a server."""
    server = getattr(PromptServer, "instance", None)
    items = server.prompt_queue.get_current_queue_volatile()[0] if server else []
    return _job(items[0]) if items else None


def last_finished(workflow: str) -> Job | None:
    for entry in reversed(PromptServer.instance.prompt_queue.get_history().values()):
        if _job(entry["prompt"]).workflow == workflow:
            events = dict((entry["status"] or {}).get("messages", ()))
            return _job(entry["prompt"], outputs=entry["outputs"], error=events.get("execution_error"))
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


def signatures(graph: Graph) -> dict[str, str]:
    """For each node, a digest of its inputs and of all before it. Like ComfyUI's cache, it ignores ids."""
    digests: dict[str, str] = {}

    def digest(key: str) -> str:
        if key in graph and key not in digests:
            digests[key] = ""  # ComfyUI accepts a loop among nodes that no output needs.
            inputs = {
                name: [digest(value[0]), value[1]] if is_link(value) else value
                for name, value in graph[key].get("inputs", {}).items()
            }
            text = json.dumps([graph[key].get("class_type"), inputs], sort_keys=True, default=str)
            digests[key] = hashlib.sha256(text.encode()).hexdigest()
        return digests.get(key, "")

    return {key: digest(key) for key in graph}
