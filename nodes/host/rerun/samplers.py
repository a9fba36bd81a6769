"""Finds the samplers that make a node's video, and changes them in a copy."""

import copy
from collections.abc import Callable
from typing import Any

from comfy_execution.graph_utils import is_link

from ....tsg_core.errors import TSGError
from ..jobs import Graph, Link, lineage
from ..sampling.wiring import ENCODERS
from .copies import Rerun, step
from .upstream import Upstream, output_kind

_ANY_KIND = ("*", "COMFY_MATCHTYPE_V3")  # of a switch or a reroute
_SEEDS = ("seed", "noise_seed")


def model_input(inputs: dict[str, Any]) -> str | None:
    """The name of the input that brings a sampler its model. None for any other node."""
    names = (name for name in ("model", "guider") if "latent_image" in inputs and is_link(inputs.get(name)))
    return next(names, None)


def video_samplers(graph: Graph, link: Link) -> set[str]:
    """Those behind a link that sample under a spec. One that draws a start image does not."""
    found = (key for key in lineage(graph, link[0]) if "latent_image" in graph[key]["inputs"])
    return {
        key for key in found if any(graph[each]["class_type"] in ENCODERS for each in lineage(graph, key))
    }


def with_model(source: Any, change: Callable[[Any], None]) -> Any:
    """A copy of a model, or of a guider with its model, to which `change` has been applied."""
    if hasattr(source, "model_patcher"):
        guider = copy.copy(source)
        guider.model_patcher = with_model(source.model_patcher, change)
        return guider
    change(model := source.clone())
    return model


class Samplers:
    """They are found by following the picture back from the node's `images`, and then the latent."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream, own = upstream, upstream.inputs(upstream.last)
        # The nodes on the way, each with the VAE that decodes its latent.
        self.path: dict[str, Link | None] = {}
        self._follow(own["images"], "IMAGE", None, self.path)
        steered = video_samplers(upstream.graph, own["images"])
        self._vaes = {
            key: vae for key, vae in self.path.items() if key in steered and model_input(upstream.inputs(key))
        }
        if not self._vaes:
            raise TSGError(
                "No steered sampler was found behind the images. They must come from VAE Decode, after a "
                "sampler with a model or guider input whose prompt went through TSG Text Encode or TSG "
                "Attach Spec."
            )
        heard: dict[str, Link | None] = {}
        self.make_the_sound = "audio" in own and bool(video_samplers(upstream.graph, own["audio"]))
        if self.make_the_sound:
            self._follow(own["audio"], "AUDIO", None, heard)
        self._sound_vae = next(filter(None, heard.values()), None)

    def __contains__(self, key: str) -> bool:
        return key in self._vaes

    def _follow(self, link: Link, kind: str, vae: Link | None, found: dict[str, Link | None]) -> None:
        if (key := link[0]) in found:
            return
        found[key] = vae
        inputs = {name: value for name, value in self._upstream.inputs(key).items() if is_link(value)}
        kinds = {name: output_kind(self._upstream.graph, value) for name, value in inputs.items()}
        decoder = inputs.get("vae", inputs.get("audio_vae"))
        if kind != "LATENT" and decoder and ("samples" in inputs or "LATENT" in kinds.values()):
            kind, vae = "LATENT", decoder
        for name, source in inputs.items():
            if name == "pixels":  # a later stage has encoded the picture again
                self._follow(source, "IMAGE", None, found)
            elif kinds[name] in (kind, *_ANY_KIND):
                self._follow(source, kind, vae, found)

    def reseed(self, rerun: Rerun, seed: object) -> None:
        """Only their noise changes. A wildcard or a start image that shares their seed stays as it was."""
        for sampler in self._vaes:
            noise: Any = self._upstream.inputs(sampler).get("noise")
            for key in (sampler, noise[0]) if is_link(noise) else (sampler,):
                inputs = self._upstream.inputs(key)
                # To some samplers, -1 means the seed of the one before.
                rerun.change(key, **{name: seed for name in _SEEDS if inputs.get(name, -1) != -1})

    def patch(self, rerun: Rerun, patch: Callable[..., Any]) -> None:
        """`patch` replaces each one's model or guider. It takes `source`, `vae` and any `sound_vae`."""
        sound = {"sound_vae": self._sound_vae} if self._sound_vae else {}
        for sampler, vae in self._vaes.items():
            inputs = self._upstream.inputs(sampler)
            name = model_input(inputs) or ""
            rerun.change(sampler, **{name: step(patch, source=inputs[name], vae=vae, **sound)})
