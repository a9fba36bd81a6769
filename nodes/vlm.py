"""The VLM loader."""

from typing import Any

from comfy_api.latest import io

from ..tsg_core.checker.vlm import DEFAULT_MODEL, SUGGESTED_MODELS

VLMSocket = io.Custom("TSG_VLM")


def device_input() -> io.Combo.Input:
    return io.Combo.Input(
        "device",
        options=["default", "cpu"],
        optional=True,
        advanced=True,
        tooltip="default is ComfyUI's own device. cpu is slow, but leaves the card to the video model.",
    )


class LoadVLM(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        from .host.checking.vision_models import local_models

        return io.Schema(
            node_id="TSGLoadVLM",
            display_name="TSG Load VLM",
            category="TSG",
            description="Loads the vision-language model that looks at the frames.",
            inputs=[
                io.Combo.Input(
                    "model",
                    options=list(dict.fromkeys([*SUGGESTED_MODELS, *local_models()])),
                    default=DEFAULT_MODEL,
                    tooltip="Downloaded at first use; folders in models/vlm are listed too. Qwen2.5-VL-7B is "
                    "the paper's and needs a 24 GB card. The other suggestions fit in 12 GB.",
                ),
                io.String.Input(
                    "other_model",
                    default="",
                    optional=True,
                    tooltip="Any other Hugging Face id, such as owner/name. If given, it replaces model.",
                ),
                device_input(),
                io.Clip.Input(
                    "clip",
                    optional=True,
                    tooltip="A Qwen3-VL, Qwen3.5 or Gemma model from Load CLIP. It replaces model.",
                ),
            ],
            outputs=[
                VLMSocket.Output("vlm", tooltip="For Spec Checker's labeller, or for TSG VLM Labeller.")
            ],
        )

    @classmethod
    def validate_inputs(cls, model: str | None = None) -> bool:
        """The list only suggests: an API client may name any model, and a wrong one is explained later."""
        return True

    @classmethod
    def execute(
        cls, model: str, other_model: str = "", device: str = "default", clip: Any = None
    ) -> io.NodeOutput:
        from ..tsg_core.checker.transformers_vlm import TransformersVLM
        from ..tsg_core.devices import dtype_for
        from .host.checking.clip_vlm import ClipVLM
        from .host.checking.vision_models import compute_device, find_checkpoint, manage

        if clip is not None:
            return io.NodeOutput(ClipVLM(clip))
        chosen = compute_device(device)
        vlm = TransformersVLM(find_checkpoint(other_model.strip() or model), chosen, dtype_for(chosen))
        vlm.chat("")  # a model without a chat template fails now, not after minutes of sampling
        manage(vlm)
        return io.NodeOutput(vlm)


NODES = [LoadVLM]
