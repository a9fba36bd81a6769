"""The nodes that give a chain of clips one timeline."""

from typing import Any

import torch
from comfy_api.latest import io
from torch import Tensor

from ..tsg_core.chain import ChainedSpec
from ..tsg_core.chain.links import MAX_CLIPS
from ..tsg_core.chain.wording import describe_chain, describe_part
from ..tsg_core.errors import TSGError
from ..tsg_core.models import TimedSpec
from ..tsg_core.takes.joining import require_same_size, with_sound_of
from .host.jobs import Graph
from .host.notices import tell
from .host.rerun.copies import unavailable
from .spec import SpecSocket

_FROM_SPLIT = "From TSG Split into Clips."


def _chained(spec: TimedSpec) -> ChainedSpec:
    if not isinstance(spec, ChainedSpec):
        raise TSGError("This spec does not know the clips. Connect the spec output of TSG Split into Clips.")
    return spec


def _require_all_clips(chain: ChainedSpec, graph: Graph, node_id: str) -> None:
    """A graph that joins other clips than the length takes would end short, or fail after sampling."""
    spec = graph.get(node_id, {}).get("inputs", {}).get("spec")
    own = [node for node in graph.values() if spec and node.get("inputs", {}).get("spec") == spec]
    numbers = [node["inputs"].get("clip") for node in own if node["class_type"] == "TSGChainClip"]
    joins = any(node["class_type"] == "TSGJoinClips" for node in own)
    if (
        joins
        and all(type(number) is int for number in numbers)
        and (wired := max(numbers)) != len(chain.parts)
    ):
        whole = chain.links[0].length + (wired - 1) * (chain.links[0].length - chain.overlap)
        raise TSGError(
            f"{chain.length} frames take {len(chain.parts)} clips, and this graph makes {wired}. Add or "
            f"remove clips, or set Temporal Spec's length to {whole}."
        )


class Chain(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGChain",
            display_name="TSG Split into Clips",
            category="TSG",
            description="Divides the spec of a long video among clips that each continue the one before.",
            has_intermediate_output=True,  # Resends `ui` when the node is cached.
            search_aliases=["chain clips by hand"],
            inputs=[
                SpecSocket.Input("spec", tooltip="From Temporal Spec, whose length is the finished video's."),
                io.Int.Input("clip_length", default=81, min=2, max=16384, tooltip="Frames in each clip."),
                io.Int.Input(
                    "overlap",
                    default=1,
                    min=0,
                    max=16383,
                    tooltip="Frames that each clip takes over from the one before: 1 for image-to-video.",
                ),
                io.Int.Input(
                    "choice",
                    default=0,
                    min=0,
                    tooltip="Which side of the spec's either/or all the clips follow. 0 is the first.",
                ),
            ],
            outputs=[
                SpecSocket.Output("spec", tooltip="For TSG Clip Spec, TSG Join Clips and Spec Checker."),
                io.Int.Output("clips", tooltip="How many clips make the video."),
            ],
        )

    @classmethod
    def execute(cls, spec: TimedSpec, clip_length: int, overlap: int, choice: int = 0) -> io.NodeOutput:
        chain = ChainedSpec.of(spec, clip_length, overlap, choice)
        tell(None, describe_chain(chain))
        for warning in chain.grid().warnings():
            tell(None, warning, warn=True)
        used = {"tsg_chain": [{"clip_length": clip_length, "overlap": overlap, "joins": chain.joins}]}
        return io.NodeOutput(chain, len(chain.parts), ui=used)


class ChainClip(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGChainClip",
            display_name="TSG Clip Spec",
            category="TSG",
            description="Gives one clip of a chain its part of the spec, and the frames that it starts on.",
            inputs=[
                SpecSocket.Input("spec", tooltip=_FROM_SPLIT),
                io.Int.Input("clip", default=1, min=1, max=MAX_CLIPS, tooltip="Which clip this is, from 1."),
                io.Image.Input("previous", optional=True, tooltip="The clip before, or the video so far."),
            ],
            outputs=[
                SpecSocket.Output("spec", tooltip="For this clip's TSG Text Encode."),
                io.Int.Output("length", tooltip="For this clip's latent. The last clip may be shorter."),
                io.Image.Output(
                    "start_image", tooltip="The last frames of previous, as many as the overlap."
                ),
            ],
            hidden=[io.Hidden.prompt, io.Hidden.unique_id],
        )

    @classmethod
    def execute(cls, spec: TimedSpec, clip: int, previous: Tensor | None = None) -> io.NodeOutput:
        chain = _chained(spec)
        if cls.hidden.prompt:
            _require_all_clips(chain, cls.hidden.prompt, cls.hidden.unique_id)
        part = chain.part(clip)
        start = None
        if previous is not None and chain.overlap:
            if clip > 1 and len(previous) not in (chain.links[clip - 2].length, chain.length_after(clip - 1)):
                raise TSGError(
                    f"Clip {clip} continues clip {clip - 1}, of {chain.links[clip - 2].length} frames, or "
                    f"the video so far, of {chain.length_after(clip - 1)}, but previous has {len(previous)}. "
                    "Check this node's clip number, and connect previous to one of those."
                )
            start = previous[-chain.overlap :].clone()
        tell(None, describe_part(chain, clip))
        if start is None and clip > 1 and chain.overlap:
            tell(None, "Nothing is connected to previous, so start_image is empty.")
        return io.NodeOutput(part, part.length, start)


class JoinClips(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGJoinClips",
            display_name="TSG Join Clips",
            category="TSG",
            description="Adds the next clip of a chain to the video so far, without the frames they share.",
            inputs=[
                SpecSocket.Input("spec", tooltip=_FROM_SPLIT),
                io.Image.Input("previous", tooltip="The first clip, or the video so far."),
                io.Image.Input("images", tooltip="The next clip."),
                io.Audio.Input("previous_audio", optional=True, tooltip="The sound of previous."),
                io.Audio.Input("audio", optional=True, tooltip="The next clip's sound."),
            ],
            outputs=[
                io.Image.Output("images", tooltip="The video so far."),
                io.Audio.Output("audio", tooltip="Its sound."),
            ],
        )

    @classmethod
    def execute(
        cls, spec: TimedSpec, previous: Tensor, images: Tensor, previous_audio: Any = None, audio: Any = None
    ) -> io.NodeOutput:
        chain = _chained(spec)
        number = chain.next_clip(len(previous), len(images))
        require_same_size(previous, images, number)
        added = images[chain.overlap :][: chain.length - len(previous)]
        tell(None, f"Clips 1 to {number} of {len(chain.parts)} are joined.")
        sound = unavailable("Connect both previous_audio and audio to TSG Join Clips.")
        if previous_audio and audio:
            sound = with_sound_of(chain, number, previous_audio, audio)
        return io.NodeOutput(torch.cat([previous, added.to(previous)]), sound)


NODES = [Chain, ChainClip, JoinClips]
