"""A real ComfyUI inside the test process, for tests that look at tensors."""

import asyncio
import importlib
import inspect
import sys

from support.comfy_checkout import PACK, install

# Loading all of comfy_extras takes seconds. `load_extras` adds others.
EXTRAS = ("custom_sampler", "model_advanced", "hunyuan", "wan", "video", "easycache")


class InProcess:
    def __init__(self, checkout, base, cpu=True):
        self.checkout = checkout
        self.base = base
        self._loop = asyncio.new_event_loop()
        custom_nodes = install(base)
        self._pack = str(custom_nodes / PACK).replace(".", "_x_")
        # Ahead of the repository, whose nodes/ would shadow ComfyUI's nodes.py.
        sys.path.insert(0, str(checkout))
        writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, not sys.pycache_prefix
        try:
            self._start(cpu)
            self.load_extras(*EXTRAS)
            for path in sorted(custom_nodes.iterdir()):
                self.load(path)
        finally:
            sys.dont_write_bytecode = writes_bytecode

    def _start(self, cpu):
        from comfy.cli_args import args

        args.cpu = cpu
        args.fp32_unet = True  # As on the CPU. Tests of other precisions ask for them.
        args.base_directory = str(self.base)
        args.database_url = "sqlite:///:memory:"
        args.front_end_root = str(self.base)
        # Importing nodes puts comfy/ on the path, where utils.py would shadow this package.
        importlib.import_module("utils.install_util")
        self.nodes = importlib.import_module("nodes")
        self.server = importlib.import_module("server").PromptServer(self._loop)

    def load(self, path):
        """Load a node pack or a single file of nodes, as ComfyUI does."""
        assert self._loop.run_until_complete(self.nodes.load_custom_node(str(path))), f"{path} did not load"

    def load_extras(self, *names):
        for name in names:
            self.load(self.checkout / "comfy_extras" / f"nodes_{name}.py")

    def module(self, name):
        """A module of the loaded pack. Its `tsg_core` is not the one that tests import."""
        return importlib.import_module(f"{self._pack}.{name}")

    def call(self, node_id, /, **inputs):
        """Run one node under inference mode, and return the tuple of its outputs."""
        import torch

        node = self.nodes.NODE_CLASS_MAPPINGS[node_id]
        with torch.inference_mode():
            if hasattr(node, "PREPARE_CLASS_CLONE"):
                result = getattr(node.PREPARE_CLASS_CLONE(None), node.FUNCTION)(**inputs)
            else:
                result = getattr(node(), node.FUNCTION)(**inputs)
            if inspect.isawaitable(result):
                result = self._loop.run_until_complete(result)
        return result.args if hasattr(result, "args") else result

    def one(self, node_id, /, **inputs):
        """The first output of `call`."""
        return self.call(node_id, **inputs)[0]
