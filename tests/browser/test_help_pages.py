import urllib.request

import pytest

from tsg_bench.comfyui.checkout import PACK, REPO

HELP = REPO / "web" / "dist" / "docs"
_open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


@pytest.mark.comfyui
def test_every_node_has_a_served_help_page_that_names_its_inputs(comfy_server):
    schemas = comfy_server.get("/object_info")
    ours = {name: each for name, each in schemas.items() if each["python_module"] == f"custom_nodes.{PACK}"}
    assert {folder.name for folder in HELP.iterdir()} == ours.keys()
    unexplained = {}
    for name, schema in ours.items():
        with _open(f"{comfy_server.url}/extensions/{PACK}/docs/{name}/en.md") as response:
            page = response.read().decode()
        inputs = schema["input"].get("required", {}) | schema["input"].get("optional", {})
        if missing := [each for each in inputs if f"`{each}`" not in page]:
            unexplained[name] = missing
    assert unexplained == {}
