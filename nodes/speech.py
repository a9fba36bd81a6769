"""The speech model's loader."""

from comfy_api.latest import io

from ..tsg_core.checker.speech.listener import DEFAULT_SPEECH_MODEL, SUGGESTED_SPEECH_MODELS
from .vlm import device_input

SpeechSocket = io.Custom("TSG_SPEECH_MODEL")


class LoadSpeechModel(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGLoadSpeechModel",
            display_name="TSG Load Speech Model",
            category="TSG",
            description="Loads the Whisper that listens for the dialogue of the beats.",
            search_aliases=["whisper", "dialogue"],
            inputs=[
                io.Combo.Input(
                    "model",
                    options=list(SUGGESTED_SPEECH_MODELS),
                    default=DEFAULT_SPEECH_MODEL,
                    tooltip="Downloaded at first use.",
                ),
                io.String.Input(
                    "other_model",
                    default="",
                    optional=True,
                    tooltip="Another Whisper's Hugging Face id, or its folder in models/vlm. If given, it "
                    "replaces model.",
                ),
                device_input(),
            ],
            outputs=[SpeechSocket.Output("speech_model", tooltip="For Spec Checker or TSG Retry.")],
        )

    @classmethod
    def validate_inputs(cls, model: str | None = None) -> bool:
        """The list only suggests: an API client may name any model, and a wrong one is explained later."""
        return True

    @classmethod
    def execute(cls, model: str, other_model: str = "", device: str = "default") -> io.NodeOutput:
        from ..tsg_core.checker.speech.whisper import Whisper
        from ..tsg_core.devices import dtype_for
        from .host.checking.vision_models import compute_device, find_checkpoint, manage

        chosen = compute_device(device)
        whisper = Whisper(find_checkpoint(other_model.strip() or model), chosen, dtype_for(chosen))
        manage(whisper)
        return io.NodeOutput(whisper)


NODES = [LoadSpeechModel]
