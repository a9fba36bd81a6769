"""Faults that show in the queued graph itself, so that they are reported whatever ComfyUI has cached."""

from collections.abc import Collection, Iterator
from typing import Any

from ..jobs import SPEC, Graph, lineage

Fault = tuple[str, str, str]  # the node to warn on, the last node involved, and the warning

ENCODERS = ("TSGTextEncode", "TSGAttachSpec")
_STEERING = ("TSGGuider", "TSGModelPatch")
_RATE_INPUTS = {
    "CreateVideo": "fps",
    "SaveWEBM": "fps",
    "SaveAnimatedWEBP": "fps",
    "SaveAnimatedPNG": "fps",
    "VHS_VideoCombine": "frame_rate",
}
_INTERPOLATORS = ("vfi", "interpolat", "rife")  # parts of the names of nodes that add frames


def _of_class(graph: Graph, keys: Any, classes: Any) -> list[str]:
    return [key for key in keys if graph[key].get("class_type") in classes]


def _samplers(graph: Graph) -> dict[str, list[str]]:
    """Each sampler, with all the nodes before it."""
    found = (key for key, node in graph.items() if "latent_image" in node.get("inputs", {}))
    return {key: [other for other in lineage(graph, key) if other != key] for key in found}


def unsteered_samplers(graph: Graph, bypassed: Collection[str] = ()) -> Iterator[Fault]:
    """The samplers that are first to use a spec's conditioning and have no TSG node on their model."""
    samplers, cause = _samplers(graph), "no TSG Model Patch or TSG Guider is wired to it"
    if "TSGModelPatch" in bypassed:
        cause = "TSG Model Patch is bypassed. Select it and press Ctrl+B"
    for encoder in _of_class(graph, graph, ENCODERS):
        users = {key for key, before in samplers.items() if encoder in before}
        for key in sorted(users):
            # A patch that only an earlier clip's sampler used does not steer this one.
            own = {other: node for other, node in graph.items() if other == key or other not in samplers}
            if users.isdisjoint(samplers[key]) and not _of_class(own, lineage(own, key), _STEERING):
                name = f"{graph[key].get('class_type')} #{key}"
                yield encoder, key, f"{name} will not be steered: {cause}."


def _number(graph: Graph, value: Any) -> float | None:
    """A typed number, or the one that a primitive node or Temporal Spec passes on."""
    if isinstance(value, list) and value and isinstance(node := graph.get(str(value[0])), dict):
        kind, inputs = str(node.get("class_type")), node.get("inputs", {})
        name = "value" if kind.startswith("Primitive") else "fps" if kind == SPEC else ""
        value = inputs.get(name)
    return float(value) if isinstance(value, int | float) and 0 < value < 1e6 else None


def other_frame_rates(graph: Graph, bypassed: Collection[str] = ()) -> Iterator[Fault]:
    """Videos that are saved at another rate than their spec was timed for."""
    for saver in _of_class(graph, graph, _RATE_INPUTS):
        kind, before = graph[saver]["class_type"], lineage(graph, saver)
        names = " ".join(str(graph[key].get("class_type")) for key in before).lower()
        saved = _number(graph, graph[saver].get("inputs", {}).get(_RATE_INPUTS[kind]))
        if saved is None or any(part in names for part in _INTERPOLATORS):
            continue
        for spec in _of_class(graph, before, (SPEC,)):
            timed = _number(graph, graph[spec].get("inputs", {}).get("fps"))
            if timed is not None and abs(timed - saved) > 0.002 * timed:
                yield (
                    spec,
                    saver,
                    f"The spec is timed at {timed:g} fps, but {kind} #{saver} plays at {saved:g}, so 1 s of "
                    f"the spec lasts {timed / saved:.3g} s of the video. Wire this node's fps to it.",
                )
