"""Collects the nodes: each module here lists its own in `NODES`, and may add server routes in `on_load`."""

import importlib
import pkgutil
from types import ModuleType

from comfy_api.latest import ComfyExtension, io


def _modules() -> list[ModuleType]:
    names = [found.name for found in pkgutil.iter_modules(__path__) if not found.ispkg]
    return [importlib.import_module(f".{name}", __name__) for name in names]


class TSGExtension(ComfyExtension):  # type: ignore[misc]
    async def on_load(self) -> None:
        for module in _modules():
            if hasattr(module, "on_load"):
                module.on_load()

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [node for module in _modules() for node in getattr(module, "NODES", ())]
