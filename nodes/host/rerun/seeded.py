"""The copy of the user's graph that samples with another seed."""

from collections.abc import Callable
from typing import Any

from comfy_execution.graph_utils import is_link

from ....tsg_core.errors import TSGError
from ..jobs import links_of
from .copies import Rerun, step, whole_number
from .keepers import RETRY
from .samplers import model_input
from .seeds import seeded_part
from .upstream import Upstream


class SeededGraph:
    """The nodes on the way from a seed to the node that varies it."""

    def __init__(self, upstream: Upstream) -> None:
        part = seeded_part(upstream.graph.__getitem__, upstream.last)
        if part is None:
            raise TSGError(
                "The images do not depend on this node's seed, so another seed would make the same clip. Add "
                "an Int node and connect it to both the sampler's seed and this node's seed."
            )
        self.upstream, self.part = upstream, part
        self._samplers = {key: name for key in part.nodes if (name := model_input(upstream.inputs(key)))}
        self._decoding = upstream.inputs(upstream.inputs(upstream.last)["images"][0])

    @property
    def takes_lists(self) -> bool:
        return self.upstream.gives_lists(self.upstream.last)

    @property
    def has_other_readers(self) -> bool:
        """Whether the user's own nodes run with the first seed anyway."""
        graph, inside = self.upstream.prompt.get_original_prompt(), {*self.part.nodes, self.upstream.last}
        others = (node for key, node in graph.items() if key not in inside)
        return any(source in self.part.nodes for node in others for source, _ in links_of(node))

    def require_watchable(self) -> None:
        decodes = all(is_link(self._decoding.get(name)) for name in ("samples", "vae"))
        reshapes = any(map(self.upstream.reshapes_lists, self.part.nodes))
        if not (decodes and self._samplers) or self.part.inner or reshapes:
            raise TSGError(
                "The early check decodes the sampler's prediction itself, so it needs the images straight "
                "from VAE Decode, and a sampler with a model or guider input. Move other nodes after this "
                "one, or set early_check to 0."
            )

    def again(self, seed: int, watch: Callable[..., Any] | None = None) -> Rerun:
        """`watch` takes a sampler's model or guider as `source`, and the `vae`. It returns another source."""
        upstream = self.upstream
        earlier = {key for key in upstream.graph if upstream.class_type(key) == RETRY}
        rerun = Rerun(upstream, settled=earlier - {*self.part.nodes, upstream.last})
        rerun.replace(self.part.seed, whole_number(seed))
        if watch:
            for key, name in self._samplers.items():
                rerun.change(
                    key, **{name: step(watch, source=upstream.inputs(key)[name], vae=self._decoding["vae"])}
                )
            # The last node waits for the samplers, and only then knows whether it wants the images decoded.
            rerun.change(upstream.last, sampled=self._decoding["samples"])
        return rerun
