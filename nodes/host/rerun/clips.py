"""The copies of the user's graph that make the later clips of a long video."""

import math
from typing import Any

from comfy_execution.graph_utils import is_link

from ....tsg_core.chain import Part
from ....tsg_core.errors import TSGError
from ....tsg_core.takes.spans import FAILING, steps_of
from ....tsg_core.takes.take import Take
from .. import jobs
from .copies import Rerun, step, whole_number
from .holding import Hold
from .keepers import LONG_VIDEO, RETAKE, RETRY, SEED_SLOT
from .samplers import Samplers, video_samplers
from .upstream import Upstream

_START_IMAGES = ("start_image", "first_frame")
_TAKE_A_START_IMAGE = ("LTXVImgToVideo", "LTXVImgToVideoInplace", "LTXVAddGuide", "MiniMaxH3AddGuide")
# What is given for the whole of one clip, or for its end.
_ONE_CLIP_ONLY = {
    "end_image": "an end image",
    "last_frame": "an end image",
    "control_video": "a control video",
    "camera_conditions": "a camera path",
    "pose_video": "a control video",
    "audio": "a given sound",
}


def job_has_long_video() -> bool:
    """Where a script calls the nodes, there is no job to look at."""
    job = jobs.running()
    return job is None or any(node.get("class_type") == LONG_VIDEO for node in job.graph.values())


class ClipGraph:
    def __init__(self, upstream: Upstream) -> None:
        self.upstream, self.samplers = upstream, Samplers(upstream)
        graph, spec = upstream.graph, upstream.inputs(upstream.last)["spec"]
        self._spec = next(
            key for key in jobs.lineage(graph, spec[0]) if upstream.class_type(key) == jobs.SPEC
        )
        before = {
            key
            for sampler in self.samplers.path
            if sampler in self.samplers
            for key in jobs.lineage(graph, sampler)
        }
        self._setup = [key for key in graph if key in before]
        if self._spec not in before:
            raise TSGError("This spec is not the one that steers the images. Connect the same Temporal Spec.")
        for key in self._setup:
            if what := self._for_one_clip(key):
                raise TSGError(
                    f"{upstream.title(key)} has {what}, which every clip of the video would repeat. "
                    "Remove it, or set Temporal Spec's duration to 0."
                )

    def _for_one_clip(self, key: str) -> str | None:
        inputs = self.upstream.inputs(key)
        is_on_the_way = key in self.samplers.path or "positive" in inputs or "clip" in inputs
        if is_on_the_way and inputs.get("frame_idx", 0) != 0:
            return "a guide after the first frame"
        if (
            key in self.samplers.path
            and "pixels" in inputs
            and not video_samplers(self.upstream.graph, inputs["pixels"])
        ):
            return "a given video"
        given = (name for name in _ONE_CLIP_ONLY if is_link(inputs.get(name)) and is_on_the_way)
        return next(
            (_ONE_CLIP_ONLY[name] for name in given if not video_samplers(self.upstream.graph, inputs[name])),
            None,
        )

    def clip(self, part: Part, prompt: str, tail: Take, seed: int) -> Rerun:
        upstream, rerun = self.upstream, Rerun(self.upstream)
        for slot, value in enumerate((step(lambda: part), part.length, part.fps, prompt)):
            rerun.replace([self._spec, slot], value)
        first_frame = step(lambda: tail.images[:1])
        for key in self._setup:
            names = (*_START_IMAGES, *["image"] * (upstream.class_type(key) in _TAKE_A_START_IMAGE))
            if given := [name for name in names if name in upstream.inputs(key)]:
                rerun.change(key, **dict.fromkeys(given, first_frame))
        frames = range(part.model.latent_frames(len(tail.images)))
        free = len(tail.images) / part.fps, math.inf
        self.samplers.patch(rerun, Hold(part, tail, frames, [free]).patch)
        self.samplers.reseed(rerun, own_seed := whole_number(seed))
        for key in self.samplers.path:
            source: Any = upstream.inputs(key).get("seed")
            if upstream.class_type(key) == RETRY and (upstream.class_type(source[0]), source[1]) != (
                RETRY,
                SEED_SLOT,
            ):
                rerun.change(key, seed=own_seed)
            if upstream.class_type(key) == RETAKE and isinstance(span := upstream.inputs(key)["span"], str):
                # With only its own steps, a clip that a new step does not touch stays the same clip.
                own = "; ".join(typed for typed, _ in steps_of(span, part))
                rerun.change(key, span=own or FAILING, **{} if own else {"tries": 0})
        return rerun
