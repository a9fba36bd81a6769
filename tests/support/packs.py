"""Other people's node packs, in their real code. A test that needs a missing one skips."""

import importlib
import sys
import types

import pytest


def find_pack(checkout, pack):
    return next((f for f in (checkout / "custom_nodes" / pack, checkout.parent / pack) if f.is_dir()), None)


def pack_module(checkout, pack, module):
    """One module of a pack. Its __init__.py is not run, since those change ComfyUI for every later test."""
    folder = find_pack(checkout, pack)
    if folder is None:
        pytest.skip(f"{pack} is neither in the checkout's custom_nodes nor beside the checkout")
    name = f"other_{pack.replace('-', '_')}"
    parts = module.split(".")
    for depth in range(len(parts)):
        package = sys.modules.setdefault(key := ".".join([name, *parts[:depth]]), types.ModuleType(key))
        package.__path__ = [str(folder.joinpath(*parts[:depth]))]
    return importlib.import_module(f"{name}.{module}")
