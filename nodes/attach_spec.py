"""TSG Attach Spec, for models whose own nodes encode the prompt."""

from typing import Any

from comfy_api.latest import io

from ..tsg_core.models import TimedSpec
from .spec import SpecSocket


class AttachSpec(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGAttachSpec",
            display_name="TSG Attach Spec",
            category="TSG",
            description="Attaches a spec to the prompt that another node encodes, as MiniMax H3's nodes do.",
            search_aliases=["minimax", "h3"],
            inputs=[
                io.Clip.Input("clip", tooltip="The video model's text encoder."),
                SpecSocket.Input("spec", tooltip="From Temporal Spec."),
            ],
            outputs=[io.Clip.Output(tooltip="Only for the node that encodes the positive prompt.")],
        )

    @classmethod
    def execute(cls, clip: Any, spec: TimedSpec) -> io.NodeOutput:
        from .host.sampling.attached import TimedCLIP

        return io.NodeOutput(TimedCLIP(clip, spec))


NODES = [AttachSpec]
