"""The Steering Report node."""

from typing import Any

import torch
from comfy_api.latest import io
from PIL import Image

from ..tsg_core.editor.report import SteeringReport, notice_picture
from .host.checking.clips import as_tensor
from .host.sampling import runs

_NOT_STEERED = (
    "No steering to report: this latent did not come straight from a sampler that used TSG. Connect the last "
    "sampler whose model has TSG Model Patch, or whose guider is TSG Guider."
)


def _images(pictures: list[Image.Image]) -> torch.Tensor:
    """A batch. A caption that wraps makes one picture taller, so the others are padded."""
    height = max(picture.height for picture in pictures)
    return as_tensor([picture.crop((0, 0, picture.width, height)) for picture in pictures])


def _notice(words: str) -> io.NodeOutput:
    shown: dict[str, Any] = {"summary": words, "view": None, "traces": []}
    return io.NodeOutput(_images([notice_picture(words)]), words, ui={"tsg_steering": [shown]})


class SteeringReportNode(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGSteeringReport",
            display_name="TSG Steering Report",
            category="TSG",
            description="Draws each concept's attention before and after steering, against the spec.",
            search_aliases=["attention traces"],
            is_output_node=True,
            inputs=[io.Latent.Input("latent", tooltip="Straight from a sampler that used TSG.")],
            outputs=[
                io.Image.Output(
                    "picture", tooltip="The report as a picture, one for each clip of the batch."
                ),
                io.String.Output("summary", tooltip="The report in words."),
            ],
        )

    @classmethod
    def execute(cls, latent: dict[str, Any]) -> io.NodeOutput:
        record = runs.find(latent["samples"])
        # Failing here would cost the video of a user who bypassed TSG to compare, so the node only says so.
        if record is None:
            return _notice(_NOT_STEERED)
        if record.traces is None or record.grid is None or record.spec is None:
            return _notice(record.summary)
        before, after = (
            rows.nan_to_num(0, 0, 0).tolist() for rows in (record.traces.before, record.traces.after)
        )
        plans = record.carried if isinstance(record.carried, tuple) else ()
        binding = record.binding
        phrases = {name: binding.cover(name).texts for name in binding.tokens} if binding else {}
        report = SteeringReport(
            record.summary, record.grid, record.spec.length, before, after, plans, phrases
        )
        pictures = _images([report.picture(clip) for clip in range(len(before))])
        shown = {**report.to_json(), "headline": f"Steered {record.steered_steps} of {record.steps} steps"}
        return io.NodeOutput(pictures, report.words(), ui={"tsg_steering": [shown]})


NODES = [SteeringReportNode]
