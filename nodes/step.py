"""The node through which the pack's own functions run among its copies of the user's nodes."""

from collections.abc import Callable, Sequence
from typing import Any

from comfy_api.latest import io

from ..tsg_core.errors import TSGError
from .host.rerun.copies import STEP


class Step(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id=STEP,
            display_name="TSG Retry Step",
            category="TSG",
            description="Internal. The nodes that sample again put it among their copies of your nodes.",
            is_dev_only=True,
            is_input_list=True,
            accept_all_inputs=True,
            inputs=[],
            outputs=[io.AnyType.Output("value", tooltip="What the next copy gets.")],
        )

    @classmethod
    def execute(
        cls, run: Sequence[Callable[..., Any]] = (), item: Sequence[int] = (0,), **values: list[Any]
    ) -> io.NodeOutput:
        """It works on one item of any list. As in ComfyUI, a shorter list repeats its last."""
        if not (run and callable(run[0])):
            raise TSGError("Only the pack's own nodes can use this one. Remove it.")
        return io.NodeOutput(
            run[0](**{name: own[min(item[0], len(own) - 1)] for name, own in values.items()})
        )


NODES = [Step]
