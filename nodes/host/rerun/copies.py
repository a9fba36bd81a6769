"""Copies the nodes that some changes reach. TSG Retry, Retake, Long Video and Takes all run on this."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from comfy_execution.graph_utils import ExecutionBlocker, GraphBuilder, is_link

from ..jobs import Link, signatures
from .upstream import Upstream

STEP = "TSGRetryStep"


def unavailable(reason: str) -> Any:
    """An output that stops, with this message, only the nodes that use it."""
    return ExecutionBlocker(reason)


@dataclass(frozen=True, eq=False)
class Added:
    """A node that the user's graph lacks. As a value it stands for its first output."""

    class_type: str
    inputs: Mapping[str, Any]


def step(run: Callable[..., Any], **inputs: Any) -> Added:
    """Calls `run` with these inputs."""
    return Added(STEP, {"run": run, **inputs})


def whole_number(value: int) -> Added:
    return Added("PrimitiveInt", {"value": value})


class Rerun:
    """Collects changes to the graph before a node. Their values are constants, its links, or `Added` nodes.

    The nodes in `settled` keep their outputs, whatever changes before them.
    """

    def __init__(self, upstream: Upstream, settled: Collection[str] = ()) -> None:
        self.upstream, self._settled = upstream, settled
        self._replaced: dict[tuple[Any, ...], Any] = {}
        self._changed: dict[str, dict[str, Any]] = {upstream.last: {}}

    def replace(self, output: Link, value: object) -> None:
        """Whatever reads this output gets the value instead."""
        self._replaced[tuple(output)] = value

    def change(self, key: str, **inputs: object) -> None:
        """None disconnects an input."""
        self._changed.setdefault(key, {}).update(inputs)

    def inputs(self, key: str) -> dict[str, Any]:
        inputs = {**self.upstream.inputs(key), **self._changed.get(key, {})}
        return {name: value for name, value in inputs.items() if value is not None}

    def hand_over(self, names: Collection[str], run: Callable[..., None]) -> None:
        """Gives these inputs of the last node to `run` instead, which the node then waits for as `added`.

        In a loop, each copy of that node holds on to its inputs until the last one has ended.
        """
        own = {name: link for name, link in self.inputs(self.upstream.last).items() if name in names}
        self.change(self.upstream.last, **dict.fromkeys(own), added=step(run, **own))

    def signature(self, names: Collection[str]) -> str:
        """A digest of all that leads to these inputs of the last node, but for the steps' functions."""
        copies, (last,) = self.expand(1)
        graph = {**self.upstream.graph, **copies}
        for key, node in copies.items():
            own = {name: value for name, value in node["inputs"].items() if not callable(value)}
            graph[key] = {**node, "inputs": {n: v for n, v in own.items() if key != last[0] or n in names}}
        return signatures(graph, fingerprints=True)[last[0]]

    def _reached(self) -> list[str]:
        found: dict[str, bool] = dict.fromkeys(self._settled, False)

        def differs(value: Any) -> bool:
            """It never stops at the first True, since each call also notes its node in `found`."""
            if isinstance(value, Added):
                return True in [True, *map(differs, value.inputs.values())]
            if not is_link(value):
                return False
            if tuple(value) in self._replaced:
                return True in [True, differs(self._replaced[tuple(value)])]
            if (key := value[0]) not in found:
                found[key] = True in [key in self._changed, *map(differs, self.inputs(key).values())]
            return found[key]

        differs([self.upstream.last, 0])
        return [key for key in found if found[key]]

    def expand(self, outputs: int) -> tuple[dict[str, Any], list[Link]]:
        """The copies, and links to the outputs of the last one."""
        upstream, graph = self.upstream, GraphBuilder()
        copies = {
            key: graph.node(upstream.class_type(key), f"copy{at}") for at, key in enumerate(self._reached())
        }
        reshapes = any(upstream.reshapes_lists(key) for key in copies if upstream.class_type(key) != STEP)
        added: dict[Added, Link] = {}

        def add(node: Added, inputs: dict[str, Any]) -> Link:
            item = {"item": upstream.item} if node.class_type == STEP else {}
            return added.setdefault(node, graph.node(node.class_type, **inputs, **item).out(0))

        def wired(value: Any, reader: str | None) -> Any:
            if isinstance(value, Added):
                return added.get(value) or add(value, {n: wired(v, None) for n, v in value.inputs.items()})
            if not is_link(value):
                return value
            if tuple(value) in self._replaced:
                return wired(self._replaced[tuple(value)], reader)
            link = copies[value[0]].out(value[1]) if value[0] in copies else value
            # Only this item of a list is run again, so it is picked out as early as possible.
            picks = reader == upstream.last if reshapes else reader and value[0] not in copies
            if picks and upstream.gives_lists(value[0]):
                pick = step(lambda items: items)
                return add(pick, {**pick.inputs, "items": link})
            return link

        for key, copy in copies.items():
            copy.set_override_display_id(key)  # progress and previews appear on the user's own nodes
            copy.inputs.update({name: wired(value, key) for name, value in self.inputs(key).items()})
        return graph.finalize(), [copies[upstream.last].out(slot) for slot in range(outputs)]
