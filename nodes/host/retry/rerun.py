"""Runs the part of a graph that depends on a seed again, with another seed, inside the same queue item."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from comfy_execution.graph_utils import ExecutionBlocker, GraphBuilder, is_link
from comfy_execution.utils import get_executing_context

import nodes

from ....tsg_core.errors import TSGError
from ..jobs import Link, links_of
from .seeds import seeded_part

STEP = "TSGRetryStep"


def unavailable(reason: str) -> Any:
    """An output that stops, with this message, only the nodes that use it."""
    return ExecutionBlocker(reason)


class SeededGraph:
    """The nodes on the way from a seed to a TSG Retry. For a list, it stands for the item being judged."""

    def __init__(self, prompt: Any, node_id: str) -> None:
        part = seeded_part(prompt.get_node, node_id)
        if part is None:
            raise TSGError(
                "The images do not depend on this node's seed, so a retry would make the same clip. Add an "
                "Int node and connect it to both the sampler's seed and this node's seed."
            )
        self.prompt, self.last, self.part = prompt, node_id, part
        context = get_executing_context()
        self.item: int = (context and context.list_index) or 0
        self._lists: dict[str, bool] = {}

    def _inputs(self, node_id: str) -> dict[str, Any]:
        inputs: dict[str, Any] = self.prompt.get_node(node_id)["inputs"]
        return inputs

    def _class(self, node_id: str) -> Any:
        return nodes.NODE_CLASS_MAPPINGS[self.prompt.get_node(node_id)["class_type"]]

    def _gives_lists(self, node_id: str) -> bool:
        if node_id not in self._lists:
            own = any(getattr(self._class(node_id), "OUTPUT_IS_LIST", None) or ())
            sources = links_of(self.prompt.get_node(node_id))
            self._lists[node_id] = own or any(self._gives_lists(source) for source, _ in sources)
        return self._lists[node_id]

    @property
    def takes_lists(self) -> bool:
        return self._gives_lists(self.last)

    @cached_property
    def _reshapes_lists(self) -> bool:
        """If so, an item at the end does not come from the same item at the start."""
        kinds = map(self._class, self.part.nodes)
        return any(
            getattr(kind, "INPUT_IS_LIST", False) or any(getattr(kind, "OUTPUT_IS_LIST", None) or ())
            for kind in kinds
        )

    @property
    def has_other_readers(self) -> bool:
        """Whether the user's own nodes run with the first seed anyway."""
        graph, inside = self.prompt.get_original_prompt(), {*self.part.nodes, self.last}
        others = (node for key, node in graph.items() if key not in inside)
        return any(source in self.part.nodes for node in others for source, _ in links_of(node))

    @cached_property
    def _samplers(self) -> dict[str, str]:
        """Each sampler's id, with the name of the input that brings its model."""
        return {
            key: name
            for key in self.part.nodes
            for name in ("model", "guider")
            if "latent_image" in self._inputs(key) and is_link(self._inputs(key).get(name))
        }

    @property
    def _decoding(self) -> dict[str, Any]:
        return self._inputs(self._inputs(self.last)["images"][0])

    def require_watchable(self) -> None:
        decodes = all(is_link(self._decoding.get(name)) for name in ("samples", "vae"))
        if not (decodes and self._samplers) or self.part.inner or self._reshapes_lists:
            raise TSGError(
                "The early check decodes the sampler's prediction itself, so it needs the images straight "
                "from VAE Decode, and a sampler with a model or guider input. Move other nodes after this "
                "one, or set early_check to 0."
            )

    def again(
        self, seed: int, outputs: int, watch: Callable[[Any, Any], Any] | None = None, **extra: object
    ) -> tuple[dict[str, Any], list[Link]]:
        """A copy with `seed`, and links to the outputs of its last node, which also gets `extra`.

        `watch` takes a sampler's model or guider and the VAE, and returns what that sampler gets instead.
        """
        graph = GraphBuilder()
        source = graph.node("PrimitiveInt", value=seed, id="seed")
        copies = {
            key: graph.node(self.prompt.get_node(key)["class_type"], f"node{key}")
            for key in (*self.part.nodes, self.last)
        }

        def step(run: Callable[..., list[Any]], **links: Link) -> Link:
            link: Link = graph.node(STEP, run=run, **links).out(0)
            return link

        def copied(value: Any, reader: str) -> Any:
            if not is_link(value):
                return value
            if value == self.part.seed:
                return source.out(0)
            inside = value[0] in copies
            link = copies[value[0]].out(value[1]) if inside else value
            # Only this item of a list is sampled again, so it is picked out as early as possible.
            picks = reader == self.last if self._reshapes_lists else not inside
            return step(self._pick, items=link) if picks and self._gives_lists(value[0]) else link

        for key, copy in copies.items():
            copy.set_override_display_id(key)  # progress and previews appear on the user's own nodes
            copy.inputs.update({name: copied(value, key) for name, value in self._inputs(key).items()})
        last = copies[self.last]
        last.inputs.update(extra)
        if watch:
            decoding = copies[self._inputs(self.last)["images"][0]].inputs
            for key, name in self._samplers.items():
                inputs = copies[key].inputs
                inputs[name] = step(
                    lambda own, vae: [watch(own[0], vae[0])], own=inputs[name], vae=decoding["vae"]
                )
            # The last node waits for the samplers, and only then knows whether it wants the images decoded.
            last.inputs["sampled"] = decoding["samples"]
        return graph.finalize(), [last.out(slot) for slot in range(outputs)]

    def _pick(self, items: list[Any]) -> list[Any]:
        """As in ComfyUI, a shorter list repeats its last item."""
        return [items[min(self.item, len(items) - 1)]]
