"""The loader of the embedded tiny model."""

from comfy_api.latest import io


class DemoLoader(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGDemoLoader",
            display_name="TSG Demo Loader",
            category="TSG",
            description="A tiny Wan that ships with the pack, to try TSG with no download. It draws a red, "
            "green or blue light and yellow, cyan and magenta boxes, at 256x256 for 49 frames.",
            inputs=[],
            outputs=[
                io.Model.Output(tooltip="ComfyUI's Wan class with tiny trained weights."),
                io.Clip.Output(tooltip="Reads only the six colours and the words light, box and or."),
                io.Vae.Output(tooltip="Enlarges the model's 8x8 pixels to a video that can be watched."),
            ],
        )

    @classmethod
    def execute(cls) -> io.NodeOutput:
        from ..tsg_core.testbed.checkpoint import load_checkpoint
        from .host.models import demo

        checkpoint = load_checkpoint("wan")
        return io.NodeOutput(demo.load_model(checkpoint), demo.load_clip(checkpoint), demo.PixelVAE())


NODES = [DemoLoader]
