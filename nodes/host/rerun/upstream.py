"""The running graph, as the node at the end of a part of it sees it."""

from functools import cached_property
from typing import Any

from comfy_execution.utils import get_executing_context

import nodes

from ..jobs import Graph, Link, links_of


def output_kind(graph: Graph, link: Link) -> str:
    return str(nodes.NODE_CLASS_MAPPINGS[graph[link[0]]["class_type"]].RETURN_TYPES[link[1]])


class Upstream:
    """A node and all that it depends on. For a list, it stands for the item that the node is working on."""

    def __init__(self, prompt: Any, last: str) -> None:
        self.prompt, self.last = prompt, last  # the prompt is the executor's, and holds earlier copies too
        context = get_executing_context()
        self.item: int = (context and context.list_index) or 0
        self._lists: dict[str, bool] = {}

    @cached_property
    def graph(self) -> Graph:
        found, waiting = {}, [self.last]
        while waiting:
            if (key := waiting.pop()) not in found:
                found[key] = self.prompt.get_node(key)
                waiting += (source for source, _ in links_of(found[key]))
        return found

    def inputs(self, key: str) -> dict[str, Any]:
        inputs: dict[str, Any] = self.graph[key]["inputs"]
        return inputs

    def class_type(self, key: str) -> str:
        return str(self.graph[key]["class_type"])

    def title(self, key: str) -> str:
        return f"{self.class_type(key)} #{self.prompt.get_display_node_id(key)}"

    def _listing(self, key: str) -> tuple[bool, bool]:
        """Whether it takes lists whole, and whether it makes one."""
        kind = nodes.NODE_CLASS_MAPPINGS[self.class_type(key)]
        return bool(getattr(kind, "INPUT_IS_LIST", False)), any(getattr(kind, "OUTPUT_IS_LIST", None) or ())

    def reshapes_lists(self, key: str) -> bool:
        """If so, an item of its output does not come from the same item of its input."""
        return any(self._listing(key))

    def gives_lists(self, key: str) -> bool:
        if key not in self._lists:
            takes, makes = self._listing(key)
            sources = () if takes else links_of(self.graph[key])
            self._lists[key] = makes or any(self.gives_lists(source) for source, _ in sources)
        return self._lists[key]
