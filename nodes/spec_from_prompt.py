"""The Spec from Prompt node."""

from comfy_api.latest import io

from ..tsg_core.checker.vlm import VLM
from ..tsg_core.errors import TSGError
from .host.notices import tell
from .vlm import VLMSocket


class SpecFromPrompt(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGSpecFromPrompt",
            display_name="Spec from Prompt",
            category="TSG",
            description="Writes the spec that a prompt describes, with a language model where it must.",
            is_output_node=True,
            inputs=[
                VLMSocket.Input(
                    "vlm", lazy=True, tooltip="From TSG Load VLM. It is loaded only if the prompt needs it."
                ),
                io.String.Input(
                    "prompt",
                    multiline=True,
                    dynamic_prompts=False,
                    default="A dog sits on a lawn. After 2 seconds a cat walks in and joins it.",
                    tooltip="The video's prompt. It should say when things happen.",
                ),
                io.Int.Input("length", default=81, min=5, max=16384, step=4, tooltip="Frames in the video."),
                io.Float.Input(
                    "fps",
                    default=16.0,
                    min=0.01,
                    max=1000.0,
                    step=1.0,
                    round=0.001,
                    tooltip="Frames a second.",
                ),
            ],
            outputs=[
                io.String.Output("text", tooltip="The spec, for Temporal Spec's text."),
                io.Int.Output("length", tooltip="For Temporal Spec's length."),
                io.Float.Output("fps", tooltip="For Temporal Spec's fps."),
                io.String.Output(
                    "prompt", tooltip="For TSG Text Encode, so that the spec's words are in it."
                ),
            ],
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def validate_inputs(cls, prompt: str | None = None) -> bool | str:
        """Refuse an empty or overlong prompt when queued, before any model loads. A linked one is None."""
        from ..tsg_core.drafting.refusals import require_prompt

        try:
            if prompt is not None:
                require_prompt(str(prompt))
        except TSGError as error:
            return str(error)
        return True

    @classmethod
    def check_lazy_status(cls, prompt: str, vlm: VLM | None = None, **_: object) -> list[str]:
        from ..tsg_core.drafting.reading import read_timing
        from ..tsg_core.drafting.refusals import require_prompt

        require_prompt(prompt)
        return ["vlm"] if vlm is None and not read_timing(prompt).complete else []

    @classmethod
    def execute(cls, vlm: VLM | None, prompt: str, length: int, fps: float) -> io.NodeOutput:
        from ..tsg_core.drafting.writer import SpecWriter

        draft = SpecWriter(vlm, length, fps).write(prompt)
        text = draft.spec.text
        tell(cls.hidden.unique_id, text)
        for warning in draft.warnings:
            tell(cls.hidden.unique_id, warning, warn=True)
        return io.NodeOutput(text, length, fps, draft.prompt, ui={"text": [text]})


NODES = [SpecFromPrompt]
