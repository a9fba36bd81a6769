"""Follows seeds through a graph in API format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from comfy_execution.graph_utils import is_link

from ..jobs import Graph, Link, lineage, links_of
from .keepers import RETRY, SEED_SLOT

Lookup = Callable[[str], Mapping[str, Any]]


@dataclass(frozen=True)
class SeededPart:
    """The nodes between a seed and the TSG Retry that varies it."""

    seed: Link
    nodes: tuple[str, ...]  # each comes after those that it reads
    inner: str | None  # the last of them that is itself a TSG Retry


def seeded_part(node: Lookup, retry: str) -> SeededPart | None:
    """None if a new seed would not change the images."""
    inputs = node(retry)["inputs"]
    seed, images = inputs.get("seed"), inputs.get("images")
    while is_link(seed) and is_link(images):
        # The clip that an earlier TSG Retry kept stays, unless the seed reaches the images only through it.
        for through_retries in (False, True):
            part = _dependents(node, retry, seed, through_retries)
            if images[0] in part:
                inner = [key for key in part if node(key)["class_type"] == RETRY]
                return SeededPart(seed, part, inner[-1] if inner else None)
        is_kept_seed = node(seed[0])["class_type"] == RETRY and seed[1] == SEED_SLOT
        seed = node(seed[0])["inputs"].get("seed") if is_kept_seed else None
    return None


def _dependents(node: Lookup, last: str, seed: Link, through_retries: bool) -> tuple[str, ...]:
    depends: dict[str, bool] = {}

    def follows_seed(link: Link) -> bool:
        key = link[0]
        if link != seed and key not in depends:
            visible = through_retries or node(key)["class_type"] != RETRY
            depends[key] = visible and True in [follows_seed(source) for source in links_of(node(key))]
        return link == seed or depends[key]

    for link in links_of(node(last)):
        follows_seed(link)
    return tuple(key for key in depends if depends[key])


def typed_seed(graph: Graph, source: str) -> tuple[str, int] | None:
    """The name and value of a node's only input, if that is a whole number, as in an Int node."""
    inputs = list(graph.get(source, {}).get("inputs", {}).items())
    return inputs[0] if len(inputs) == 1 and type(inputs[0][1]) is int else None


def sampler_seed(graph: Graph, start: str) -> int | None:
    """The seed of the noise behind a node's images, if there is just one and the graph states it."""
    images = graph.get(start, {}).get("inputs", {}).get("images")
    found = set()
    for key in lineage(graph, images[0]) if is_link(images) else ():
        inputs = graph[key]["inputs"]
        adds_noise = inputs.get("add_noise") not in ("disable", False)
        if adds_noise and ("latent_image" in inputs or "noise_seed" in inputs):
            for seed in (inputs[name] for name in ("seed", "noise_seed") if name in inputs):
                found.add((typed_seed(graph, seed[0]) or ("", None))[1] if is_link(seed) else seed)
    return found.pop() if len(found) == 1 else None
