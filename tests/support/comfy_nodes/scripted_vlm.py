"""A language model that replies from a list."""

import json


class Scripted:
    RETURN_TYPES = ("TSG_VLM",)
    FUNCTION = "load"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"replies": ("STRING", {})}}

    def load(self, replies):
        from support.vlms import ScriptedVLM

        return (ScriptedVLM(json.loads(replies)),)


NODE_CLASS_MAPPINGS = {"ScriptedVLM": Scripted}
