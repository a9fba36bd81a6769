"""The sources of labels for the Spec Checker."""

from comfy_api.latest import io

from ..tsg_core.checker.detector import (
    DEFAULT_DETECTOR,
    DEFAULT_THRESHOLD,
    DetectorLabeller,
    TransformersDetector,
)
from ..tsg_core.checker.protocols import PROTOCOLS
from ..tsg_core.checker.rule import RuleLabeller
from ..tsg_core.checker.vlm import VLM
from ..tsg_core.errors import TSGError
from .host.checking.input_files import input_file
from .vlm import VLMSocket, device_input

LabellerSocket = io.Custom("TSG_LABELLER")


def _labeller_output() -> list[io.Output]:
    return [LabellerSocket.Output("labeller", tooltip="For Spec Checker, TSG Pick Best or TSG Retry.")]


class VLMLabeller(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGVLMLabeller",
            display_name="TSG VLM Labeller",
            category="TSG",
            description="Chooses how the VLM is asked. Without this node, a checker uses probabilities.",
            inputs=[
                VLMSocket.Input("vlm", tooltip="From TSG Load VLM."),
                io.Combo.Input(
                    "protocol",
                    options=list(PROTOCOLS),
                    tooltip="probabilities reads how likely yes and no are, and is faster. json is the "
                    "paper's: one written reply for each frame.",
                ),
            ],
            outputs=_labeller_output(),
        )

    @classmethod
    def execute(cls, vlm: VLM, protocol: str) -> io.NodeOutput:
        return io.NodeOutput(PROTOCOLS[protocol](vlm))


class Detector(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGDetectorLabeller",
            display_name="TSG Detector Labeller",
            category="TSG",
            description="Labels frames with an object detector: quick, but only for its own classes.",
            inputs=[
                io.String.Input(
                    "model",
                    default=DEFAULT_DETECTOR,
                    tooltip="A transformers detector: a Hugging Face id, or a folder in models/vlm.",
                ),
                io.Float.Input(
                    "threshold",
                    default=DEFAULT_THRESHOLD,
                    min=0.01,
                    max=0.99,
                    step=0.01,
                    tooltip="The confidence at which a box counts as present.",
                ),
                device_input(),
            ],
            outputs=_labeller_output(),
        )

    @classmethod
    def execute(cls, model: str, threshold: float, device: str = "default") -> io.NodeOutput:
        from .host.checking.vision_models import compute_device, find_checkpoint, manage

        detector = TransformersDetector(find_checkpoint(model), compute_device(device), threshold)
        manage(detector)
        return io.NodeOutput(DetectorLabeller(detector))


class LabelFile(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGFileLabeller",
            display_name="TSG Label File",
            category="TSG",
            description="Takes labels that you supply, or those of an earlier report.",
            inputs=[
                io.String.Input("file", default="", tooltip="A JSON, CSV or text file in the input folder."),
                io.String.Input(
                    "text",
                    default="",
                    multiline=True,
                    dynamic_prompts=False,
                    optional=True,
                    tooltip="The labels themselves, in place of a file. For example, cat: 0 0 0 1 1 ? 1",
                ),
            ],
            outputs=_labeller_output(),
        )

    @classmethod
    def fingerprint_inputs(cls, file: str | None = None, text: str | None = None) -> object:
        """Run again when the file is edited. A linked name is None here, and NaN equals nothing."""
        if file is None:
            return float("nan")
        try:
            status = input_file(file).stat()
        except TSGError:
            return None
        return f"{status.st_mtime_ns} {status.st_size}"

    @classmethod
    def execute(cls, file: str, text: str = "") -> io.NodeOutput:
        from ..tsg_core.checker.label_file import FileLabeller

        if bool(file.strip()) == bool(text.strip()):
            raise TSGError("Give either a file or the labels as text, and leave the other empty.")
        return io.NodeOutput(FileLabeller.read(input_file(file)) if file.strip() else FileLabeller(text))


class PixelRule(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGPixelLabeller",
            display_name="TSG Pixel Rule",
            category="TSG",
            description="Labels the demo model's six colours from the pixels. It suits no other video.",
            inputs=[],
            outputs=_labeller_output(),
        )

    @classmethod
    def execute(cls) -> io.NodeOutput:
        from ..tsg_core.testbed.pixels import label_frames

        return io.NodeOutput(RuleLabeller("pixel rule", label_frames))


NODES = [VLMLabeller, Detector, LabelFile, PixelRule]
