"""Runs the part of a graph that depends on a seed again, with another seed, inside the same queue item."""

from typing import Any

from comfy_execution.graph_utils import GraphBuilder, is_link

from ....tsg_core.errors import TSGError


class SeededGraph:
    """The nodes on the way from a seed to one node, which takes that seed and the images made from it."""

    def __init__(self, prompt: Any, node_id: str) -> None:
        self._prompt = prompt
        self._last = node_id
        inputs = prompt.get_node(node_id)["inputs"]
        self._seed = inputs["seed"]
        self._depends: dict[str, bool] = {}
        if not (is_link(self._seed) and is_link(inputs["images"]) and self._uses_seed(inputs["images"])):
            raise TSGError(
                "The images do not depend on this node's seed, so a retry would make the same clip. Add an "
                "Int node and connect it to both the sampler's seed and this node's seed."
            )
        self._uses_seed([node_id, 0])

    def _uses_seed(self, value: Any) -> bool:
        if not is_link(value):
            return False
        if value == self._seed:
            return True
        if value[0] not in self._depends:
            inputs = self._prompt.get_node(value[0])["inputs"].values()
            self._depends[value[0]] = True in [self._uses_seed(source) for source in inputs]
        return self._depends[value[0]]

    def again(self, seed: int, outputs: int, **extra: object) -> tuple[dict[str, Any], list[Any]]:
        """A copy with `seed`, and links to the outputs of its last node, which also gets `extra`."""
        graph = GraphBuilder()
        copies = {
            node_id: graph.node(self._prompt.get_node(node_id)["class_type"], node_id)
            for node_id, depends in self._depends.items()
            if depends
        }
        for node_id, copy in copies.items():
            copy.set_override_display_id(node_id)  # progress and previews appear on the user's own nodes
            for name, value in self._prompt.get_node(node_id)["inputs"].items():
                if is_link(value) and value == self._seed:
                    value = seed
                elif is_link(value) and value[0] in copies:
                    value = copies[value[0]].out(value[1])
                copy.inputs[name] = value
        copies[self._last].inputs.update(extra)
        return graph.finalize(), [copies[self._last].out(slot) for slot in range(outputs)]
