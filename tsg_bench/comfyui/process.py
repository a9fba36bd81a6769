"""A real ComfyUI inside this process, whose nodes are called directly."""

import asyncio
import importlib
import inspect
import logging
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from tsg_core.errors import TSGError

from .checkout import PACK, REPO, find_checkout, install

# Loading all of comfy_extras takes seconds. `load_extras` adds others.
EXTRAS = ("custom_sampler", "model_advanced", "hunyuan", "wan", "video", "easycache")


class _SharedCore(MetaPathFinder, Loader):
    """Gives the loaded pack this process's `tsg_core`, so that both sides use the same classes."""

    def __init__(self, pack: str) -> None:
        self._prefix = f"{pack}."

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.startswith(f"{self._prefix}tsg_core") else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(module.__name__.removeprefix(self._prefix))


class InProcess:
    def __init__(self, checkout: Path, base: Path, node_files: Iterable[Path] = (), cpu: bool = True) -> None:
        self.checkout = checkout
        self.base = base
        self._loop = asyncio.new_event_loop()
        custom_nodes = install(base, node_files)
        self._pack = str(custom_nodes / PACK).replace(".", "_x_")
        sys.meta_path.insert(0, _SharedCore(self._pack))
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

    def _start(self, cpu: bool) -> None:
        from comfy.cli_args import args

        args.cpu = cpu
        args.fp32_unet = True  # As on the CPU. Tests of other precisions ask for them.
        args.base_directory = str(self.base)
        args.database_url = "sqlite:///:memory:"
        args.front_end_root = str(self.base)
        # Importing nodes puts comfy/ on the path, where utils.py would shadow this package.
        importlib.import_module("utils.install_util")
        self.nodes: Any = importlib.import_module("nodes")
        self.server = importlib.import_module("server").PromptServer(self._loop)

    def load(self, path: Path) -> None:
        """Load a node pack or a single file of nodes, as ComfyUI does."""
        if not self._loop.run_until_complete(self.nodes.load_custom_node(str(path))):
            raise TSGError(f"ComfyUI did not load {path}. Its log above says why.")

    def load_extras(self, *names: str) -> None:
        for name in names:
            self.load(self.checkout / "comfy_extras" / f"nodes_{name}.py")

    def module(self, name: str) -> Any:
        """A module of the loaded pack."""
        return importlib.import_module(f"{self._pack}.{name}")

    def call(self, node_id: str, /, **inputs: Any) -> Any:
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

    def one(self, node_id: str, /, **inputs: Any) -> Any:
        """The first output of `call`."""
        return self.call(node_id, **inputs)[0]

    def run(self, graph: dict[str, Any], *wanted: str) -> dict[str, list[Any]]:
        """Runs a graph in ComfyUI's executor, with its cache, and gives these nodes' outputs."""
        executor = self._executor
        executor.execute(graph, str(uuid.uuid4()), {}, list(wanted))
        for event, details in executor.status_messages:
            if event == "execution_error":
                raise TSGError(details["exception_message"])
        entries = {key: self._loop.run_until_complete(executor.caches.outputs.get(key)) for key in wanted}
        return {key: [values[0] for values in entry.outputs] for key, entry in entries.items()}

    @cached_property
    def _executor(self) -> Any:
        cache = {"lru": 0, "ram": 0, "ram_inactive": 0}
        return importlib.import_module("execution").PromptExecutor(self.server, cache_args=cache)


@contextmanager
def quiet_comfyui(cpu: bool = True) -> Iterator[InProcess]:
    """ComfyUI for a benchmark, with the attention kernel of most cards and no progress bars."""
    if (checkout := find_checkout()) is None:
        raise TSGError("There is no ComfyUI checkout. Set COMFYUI_PATH to one, of version 0.33 or later.")
    if not (REPO / "nodes").is_dir():
        raise TSGError(
            "This needs the pack's nodes. In the pack's folder, run: python -m pip install --editable ."
        )
    sys.path.insert(0, str(checkout))
    importlib.import_module("comfy.cli_args").args.use_pytorch_cross_attention = True
    with tempfile.TemporaryDirectory() as base:
        host = InProcess(checkout, Path(base), cpu=cpu)
        importlib.import_module("comfy.utils").set_progress_bar_enabled(False)
        logging.disable(logging.WARNING)
        yield host
