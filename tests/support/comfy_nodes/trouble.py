"""A test-only node that fails, or waits to be cancelled, in the middle of a steered pass."""

import logging
import time

import comfy.model_management


class Trouble:
    RETURN_TYPES = ("MODEL",)
    FUNCTION = "patch"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"model": ("MODEL",), "kind": (["fail", "wait"],)}}

    def patch(self, model, kind):
        def override(kernel, *args, **keywords):
            options = keywords["transformer_options"]
            if options["optimized_attention_override"] is not override and options["block_index"] == 2:
                logging.info("Trouble has begun")
                while kind == "wait":
                    comfy.model_management.throw_exception_if_processing_interrupted()
                    time.sleep(0.01)
                raise RuntimeError("trouble in a steered pass")
            return kernel(*args, **keywords)

        model = model.clone()
        model.model_options["transformer_options"]["optimized_attention_override"] = override
        return (model,)


NODE_CLASS_MAPPINGS = {"Trouble": Trouble}
