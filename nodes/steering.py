"""The nodes that steer: TSG Text Encode, TSG Guider and TSG Model Patch."""

from typing import Any

from comfy_api.latest import io

from ..tsg_core.models import TimedSpec
from ..tsg_core.steering.presets import PAPER, STEERING_PRESETS, preset_help, unused_preset, with_preset
from ..tsg_core.steering.settings import MODES, Settings
from .host.notices import tell, watch
from .host.sampling.wiring import other_frame_rates, unsteered_samplers
from .spec import SpecSocket

AUTOMATIC = -1


def _settings_inputs(mode: str) -> list[io.Input]:
    default = Settings()
    advanced = {"optional": True, "advanced": True}
    return [
        io.Float.Input(
            "rho",
            display_name="guidance (cfg+tsg; 0 is off)",
            default=default.rho,
            min=0.0,
            max=10.0,
            step=0.05,
            tooltip="Strength of TSG as a multiple of CFG's. More follows the spec better and risks "
            "artefacts. 0 turns TSG off. Direct and planned mode ignore any other value.",
        ),
        io.Float.Input(
            "eta",
            display_name="strength",
            default=default.eta,
            min=0.0,
            max=10.0,
            step=0.05,
            tooltip="Size of the attention bias, before clip_min and clip_max limit it. "
            "In direct and planned mode this is the strength.",
        ),
        io.Int.Input(
            "n_tsg",
            display_name="steps (-1 is automatic)",
            default=AUTOMATIC,
            min=AUTOMATIC,
            max=10000,
            tooltip="How many of the first steps are steered, counted across both experts. "
            "-1 steers the first 30% of the noise schedule, or every step in planned mode.",
        ),
        io.Combo.Input(
            "mode",
            options=list(MODES),
            default=mode,
            tooltip="planned makes one timeline from the spec, hides each phrase where it must be absent and "
            "raises it where it is wanted. It adds no pass, and keeps your attention kernel and cache. "
            "cfg+tsg is the paper's method, with one more pass on each steered step (two at cfg 1). "
            "direct is the paper's bias on the prompt's own pass.",
            optional=True,
        ),
        io.Float.Input(
            "tau",
            display_name="softness (not planned)",
            default=default.tau,
            min=0.01,
            max=100.0,
            step=0.05,
            tooltip="Temperature of the step from attention to presence. Lower makes it sharper.",
            **advanced,
        ),
        io.Float.Input(
            "clip_min",
            display_name="least bias (not planned)",
            default=default.clip_min,
            min=-20.0,
            max=0.0,
            step=0.1,
            tooltip="The most that an attention logit may be lowered.",
            **advanced,
        ),
        io.Float.Input(
            "clip_max",
            display_name="most bias (not planned)",
            default=default.clip_max,
            min=0.0,
            max=20.0,
            step=0.1,
            tooltip="The most that an attention logit may be raised.",
            **advanced,
        ),
        io.String.Input(
            "layers",
            default="all",
            tooltip="Blocks to steer, counted from 0: all, or a list such as 0-9, 20 or 15-. "
            "Blocks before the first are not computed twice.",
            **advanced,
        ),
        io.String.Input(
            "heads",
            default="all",
            tooltip="Attention heads to steer, counted from 0: all, or a list such as 0-5, 8.",
            **advanced,
        ),
        io.Combo.Input(
            "preset",
            display_name="preset (not planned)",
            options=list(STEERING_PRESETS),
            default=PAPER,
            optional=True,
            tooltip=f"{preset_help()} Inputs that you move from their defaults override it.",
        ),
        io.Float.Input(
            "ramp",
            display_name="ramp (planned)",
            default=default.ramp,
            min=0.0,
            max=60.0,
            step=0.25,
            optional=True,
            tooltip="Planned mode: the seconds that each change takes, centred on its time. 0 is a cut.",
        ),
        io.Float.Input(
            "cap",
            display_name="cap (cfg+tsg)",
            default=default.cap,
            min=0.0,
            max=100.0,
            step=0.5,
            tooltip="cfg+tsg: amplify the steered pass by at most this multiple of cfg, which spares clips "
            "that are already right, but weakens steering for the rest. The paper has no limit, which is 0.",
            **advanced,
        ),
    ]


def _patched(node: Any, model: Any, n_tsg: int, preset: str = PAPER, **settings: Any) -> Any:
    from .host.sampling.patch import with_tsg

    chosen = Settings(n_tsg=None if n_tsg == AUTOMATIC else n_tsg, **settings)
    used = with_preset(chosen, preset)
    if replaced := [
        f"{name} {value:g}" for name, value in vars(used).items() if value != getattr(chosen, name)
    ]:
        tell(
            node.hidden.unique_id,
            f"The preset {preset} uses {', '.join(replaced)} in place of the values shown, which are the "
            f"defaults. To use those as they are, choose the preset {PAPER}.",
        )
    for warning in filter(None, (chosen.unused(), unused_preset(chosen, preset))):
        tell(node.hidden.unique_id, warning, warn=True)
    return with_tsg(model, used, node.hidden.unique_id)


class TextEncode(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGTextEncode",
            display_name="TSG Text Encode",
            category="TSG",
            description="Encodes the positive prompt, and finds the spec's concepts in it.",
            inputs=[
                io.Clip.Input("clip", tooltip="The video model's text encoder."),
                io.String.Input(
                    "prompt",
                    multiline=True,
                    dynamic_prompts=True,
                    tooltip="The positive prompt, with every concept's words. Timed sentences are added.",
                ),
                SpecSocket.Input("spec", tooltip="From Temporal Spec."),
            ],
            outputs=[
                io.Conditioning.Output(
                    tooltip="The positive conditioning. It steers only with TSG Model Patch or TSG Guider."
                )
            ],
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def execute(cls, clip: Any, prompt: str, spec: TimedSpec) -> io.NodeOutput:
        from .host.sampling.text import encode

        return io.NodeOutput(encode(clip, prompt, spec))


class Guider(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGGuider",
            display_name="TSG Guider",
            category="TSG",
            description="CFG with temporal steering, for SamplerCustomAdvanced.",
            inputs=[
                io.Model.Input("model", tooltip="The video model."),
                io.Conditioning.Input("positive", tooltip="From TSG Text Encode."),
                io.Conditioning.Input("negative", tooltip="The negative prompt. It is used even at cfg 1."),
                io.Float.Input(
                    "cfg", default=5.0, min=0.0, max=100.0, step=0.1, round=0.01, tooltip="The CFG scale."
                ),
                *_settings_inputs("cfg+tsg"),
            ],
            outputs=[io.Guider.Output(tooltip="For SamplerCustomAdvanced.")],
            hidden=[io.Hidden.unique_id],
            not_idempotent=True,  # Its output holds this node's id, to report to.
        )

    @classmethod
    def execute(cls, model: Any, positive: Any, negative: Any, cfg: float, **settings: Any) -> io.NodeOutput:
        from .host.sampling.patch import cfg_guider

        return io.NodeOutput(cfg_guider(_patched(cls, model, **settings), positive, negative, cfg))


class ModelPatch(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGModelPatch",
            display_name="TSG Model Patch",
            category="TSG",
            description="Makes a stock KSampler steer by the spec that its positive conditioning carries.",
            inputs=[io.Model.Input("model", tooltip="The video model."), *_settings_inputs("planned")],
            outputs=[io.Model.Output(tooltip="For a sampler whose positive comes from TSG Text Encode.")],
            hidden=[io.Hidden.unique_id],
            not_idempotent=True,  # Its output holds this node's id, to report to.
        )

    @classmethod
    def execute(cls, model: Any, **settings: Any) -> io.NodeOutput:
        # Stored API graphs leave `mode` out where they mean cfg+tsg, so that is what no `mode` means.
        return io.NodeOutput(_patched(cls, model, **settings))


def on_load() -> None:
    watch(unsteered_samplers)
    watch(other_frame_rates)


NODES = [TextEncode, Guider, ModelPatch]
