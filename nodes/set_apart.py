"""The node that keeps takes that did not pass out of the keepers' folder."""

from comfy_api.latest import io

from ..tsg_core.takes.ledger import NOT_SATISFIED
from .host.takes.wiring import SET_APART


class SetApart(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id=SET_APART,
            display_name="TSG Set Apart",
            category="TSG",
            description=f"Names a file so that a take that did not pass is saved in {NOT_SATISFIED}.",
            inputs=[
                io.String.Input(
                    "filename_prefix", default="video/ComfyUI", tooltip="For a take that passed."
                ),
                io.Boolean.Input("satisfied", force_input=True, tooltip="From Spec Checker."),
            ],
            outputs=[io.String.Output("filename_prefix", tooltip="For the node that saves the take.")],
        )

    @classmethod
    def execute(cls, filename_prefix: str, satisfied: bool) -> io.NodeOutput:
        *folders, name = filename_prefix.replace("\\", "/").split("/")
        return io.NodeOutput(
            filename_prefix
            if satisfied or NOT_SATISFIED in folders
            else "/".join([*folders, NOT_SATISFIED, name])
        )


NODES = [SetApart]
