"""The test-only nodes, and other people's node packs in their real code."""

from pathlib import Path

import pytest

from tsg_bench.comfyui.checkout import find_pack, import_from_pack

TEST_NODES = sorted(Path(__file__).with_name("comfy_nodes").glob("*.py"))


def pack_module(checkout, pack, module):
    """A test that needs a missing pack skips."""
    if (folder := find_pack(checkout, pack)) is None:
        pytest.skip(f"{pack} is neither in the checkout's custom_nodes nor beside the checkout")
    return import_from_pack(folder, module)
