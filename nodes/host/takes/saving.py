"""Keeps a clip safe from Cancel, and puts the seed of the kept clip into whatever is saved afterwards."""

import copy
import logging
from collections import OrderedDict
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import folder_paths
from comfy.cli_args import args
from comfy_api.latest import InputImpl, Types
from comfy_execution.progress import get_progress_state
from server import PromptServer
from torch import Tensor

from ....tsg_core.checker.retry import Attempt
from ....tsg_core.errors import TSGError
from ....tsg_core.takes.take import Take, Waveform
from ..jobs import Graph, running, signatures
from ..rerun.keepers import RETRY, TAKES
from ..rerun.seeded import SeededGraph
from ..rerun.seeds import SeededPart, seeded_part, typed_seed

_PREFIX = "video/tsg_best_so_far"
_SEED_CONTROLS = ("randomize", "increment", "decrement")
_REMEMBERED = 1024

Kept = tuple[int | None, int]  # a seed, and a place in its batch
_kept: OrderedDict[str, Kept] = OrderedDict()  # by the signature of the node that kept the clip


@dataclass(frozen=True)
class Metadata:
    """What ComfyUI's savers embed in a file: the API graph, and the canvas workflow if a browser sent one."""

    prompt: Any  # the executor's DynamicPrompt; None where a script calls the node
    extra: dict[str, Any] | None
    node_id: str
    listed: bool = False  # the node keeps a clip for each item of a list, so no one seed is the job's

    def naming(self, seed: int | None, index: int) -> dict[str, Any]:
        """The metadata of that clip: queued again, it makes the clip at the first attempt."""
        graph, extra = dict(self.prompt.get_original_prompt() if self.prompt else {}), dict(self.extra or {})
        if node := graph.get(self.node_id):
            meta = node.get("_meta", {})
            noted = [*(meta.get("tsg_kept", ()) if self.listed else ()), {"seed": seed, "index": index}]
            graph[self.node_id] = {**node, "_meta": {**meta, "tsg_kept": noted}}
        retries = node and node["class_type"] in (RETRY, TAKES) and not self.listed
        part = seeded_part(graph.__getitem__, self.node_id) if retries else None
        if part and seed is not None and (typed := self._own_seed(graph, part)):
            source, (name, first) = part.seed[0], typed
            graph[source] = {**graph[source], "inputs": {name: seed}}
            if "workflow" in extra:
                extra["workflow"] = _with_seed(extra["workflow"], source, first, seed)
        return {**extra, "prompt": graph}

    def adopt(self, seed: int | None, index: int) -> None:
        """From now on this job's savers embed that clip's. The queue and history keep what was sent."""
        if self.prompt is None:
            return
        if (signature := _signature(self.node_id)) and not self.listed:
            _kept[signature] = seed, index
            if len(_kept) > _REMEMBERED:
                _kept.popitem(last=False)
        named, before = self.naming(seed, index), self.prompt.get_original_prompt()
        graph = named.pop("prompt")
        for key in graph:
            if graph[key] is not before[key]:  # the executor must go on reading the node as it ran
                self.prompt.ephemeral_prompt.setdefault(key, before[key])
        self.prompt.original_prompt = graph
        if self.extra is not None:
            self.extra.update(named)

    def _own_seed(self, graph: Graph, part: SeededPart) -> tuple[str, int] | None:
        """None if the seed is computed, or also seeds a sampler that was not run again."""
        for key, node in graph.items():
            seeds = [value for name, value in node.get("inputs", {}).items() if "seed" in name]
            if part.seed in seeds and key not in part.nodes and node["class_type"] not in (RETRY, TAKES):
                return None
        return typed_seed(graph, part.seed[0])


def _signature(node_id: str) -> str | None:
    job = running()
    return signatures(job.graph).get(node_id) if job else None


def adopt_again(node_id: str) -> None:
    """For the start of a job, in which a saver may run after a node that ComfyUI has cached."""
    if kept := _kept.get(_signature(node_id) or ""):
        extra_data = PromptServer.instance.prompt_queue.get_current_queue_volatile()[0][0][3]
        Metadata(get_progress_state().dynprompt, extra_data.get("extra_pnginfo"), node_id).adopt(*kept)


def _with_seed(workflow: Any, node_id: str, first: int, seed: int) -> Any:
    """A copy of a canvas workflow. An id such as 12:5 is node 5 in the subgraph that node 12 stands for."""
    changed = level = copy.deepcopy(workflow)
    try:
        subgraphs = {found["id"]: found for found in changed.get("definitions", {}).get("subgraphs", ())}
        for key in node_id.split(":"):
            node = next(node for node in level["nodes"] if str(node["id"]) == key)
            level = subgraphs.get(node["type"])
            for values in (node.get("widgets_values"), node.get("widgets_values_named")):
                _replace_seed(values, first, seed)
    except (AttributeError, LookupError, StopIteration, TypeError):  # API clients may send anything here
        return workflow
    return changed


def _replace_seed(values: Any, first: int, seed: int) -> None:
    """In a node's widgets, or those that a subgraph promotes. Newer front ends prefer them by name."""
    keys = (
        list(values) if isinstance(values, dict) else range(len(values)) if isinstance(values, list) else ()
    )
    places = [place for place, key in enumerate(keys) if values[key] == first]
    if len(places) == 1:
        own, *following = keys[places[0] :]
        values[own] = seed
        if following and values[following[0]] in _SEED_CONTROLS:
            values[following[0]] = "fixed"


def save_take(path: Path, take: Take, fps: float, metadata: dict[str, Any]) -> None:
    parts = Types.VideoComponents(take.images, Fraction(str(fps)), take.audio)
    InputImpl.VideoFromComponents(parts).save_to(
        str(path), metadata=None if args.disable_metadata else metadata
    )


def recipe_of(seeded: SeededGraph) -> str:
    """A digest of all that decides a take and its verdict, but for the seed."""
    upstream, source = seeded.upstream, seeded.part.seed[0]
    own = {
        name: value
        for name, value in upstream.inputs(upstream.last).items()
        if name not in ("takes", "folder")
    }
    graph = {**upstream.graph, source: {}, upstream.last: {"inputs": {**own, "item": upstream.item}}}
    return signatures(graph, fingerprints=True)[upstream.last]


def output_folder(name: str) -> Path:
    """A folder inside ComfyUI's output folder, since the name may come from a stranger's workflow."""
    root = Path(folder_paths.get_output_directory()).resolve()
    folder = (root / name.strip().replace("\\", "/")).resolve()
    if root not in folder.parents:
        raise TSGError(f"“{name}” is no folder inside ComfyUI's output folder. Name one, such as takes/dog.")
    return folder


@dataclass
class Spare:
    """The best clip so far, as a file in the output folder. Cancel ends a job without telling its nodes."""

    fps: float
    metadata: Metadata
    attempt: Attempt[Tensor] | None = None
    path: Path | None = None

    @property
    def entry(self) -> dict[str, str]:
        """The file as /history and /view name it."""
        if self.path is None:
            return {}
        return {"filename": self.path.name, "subfolder": self.path.parent.name, "type": "output"}

    def keep(self, attempt: Attempt[Tensor], audio: Waveform | None) -> None:
        if attempt is self.attempt:
            return
        prefix = _PREFIX if attempt.seed is None else f"{_PREFIX}_seed{attempt.seed}"
        path = None
        try:
            folder, name, counter, *_ = folder_paths.get_save_image_path(
                prefix, folder_paths.get_output_directory()
            )
            path = Path(folder, f"{name}_{counter:05}_.mp4")
            save_take(
                path, Take(attempt.video, audio), self.fps, self.metadata.naming(attempt.seed, attempt.index)
            )
        except Exception as error:  # a full disk or an odd size must not end the search
            logging.warning("TSG: The best clip so far could not be saved: %s", error)
            if path:
                path.unlink(missing_ok=True)
            return
        self.discard()
        self.attempt, self.path = attempt, path

    def discard(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)
        self.attempt = self.path = None
