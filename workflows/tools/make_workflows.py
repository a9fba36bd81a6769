"""Derive each workflows/<name>.json from its twin in workflows/api.

    python workflows/tools/make_workflows.py [--url URL] [NAME ...]

The nodes' schemas come from the ComfyUI at URL, or from one started for the purpose. The note on the canvas
is tools/notes/<name>.md, followed by the files of tools/model_files.json that the graph loads.
layout.py picks the nodes of the first screen. A node's "_meta" in the twin may give its "title" and, for
the other nodes, its "group" and "size".
"""

import argparse
import json
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

TOOLS = Path(__file__).resolve().parent
sys.path.append(str(TOOLS))

from layout import Json, first_screen, group_of, machinery  # noqa: E402

WORKFLOWS = TOOLS.parent
WIDGET_TYPES = {"INT", "FLOAT", "STRING", "BOOLEAN", "COMBO", "COMFY_DYNAMICCOMBO_V3"}
SIZES = {
    "TSGTemporalSpec": [680, 760],
    "TSGSteeringReport": [560, 520],
    "TSGSpecChecker": [560, 820],
    "TSGRetake": [560, 900],
    "TSGLongVideo": [400, 300],
    "SaveVideo": [460, 600],
    "LoadImage": [400, 360],
    "PreviewAny": [400, 260],
}
WIDTH, TEXT_HEIGHT = 400, 90


def is_link(value: Any) -> bool:
    return isinstance(value, list)


def schema_inputs(schema: Json) -> list[tuple[str, str, Json]]:
    """Name, type and options of each input, in the order in which the front end stores them."""
    found = []
    for section in ("required", "optional"):
        for name in schema["input_order"].get(section, ()):
            kind, *rest = schema["input"][section][name]
            options = rest[0] if rest else {}
            if isinstance(kind, list):
                kind, options = "COMBO", {**options, "options": kind}
            found.append((name, kind, options))
    return found


def widget_values(name: str, kind: str, options: Json, value: Any) -> list[Any]:
    """A widget's value, then those of the helper widgets that the front end adds after it."""
    if value is None or is_link(value):
        empty = {"STRING": "", "BOOLEAN": False}.get(kind, (options.get("options") or [0])[0])
        value = options.get("default", empty)
    if options.get("control_after_generate", kind == "INT" and name in ("seed", "noise_seed")):
        return [value, "fixed"]
    return [value, "image"] if options.get("image_upload") else [value]


def make_node(node_id: int, source: Json, graph: Json, schema: Json) -> Json:
    given, meta = source["inputs"], source.get("_meta", {})
    declared = schema_inputs(schema)
    if unknown := given.keys() - {name for name, _, _ in declared}:
        raise SystemExit(f"Node {node_id} ({source['class_type']}) has no input {', '.join(sorted(unknown))}")
    sockets, linked_widgets, values, height = [], [], [], 14
    for name, kind, options in declared:
        socket = {"name": name, "type": kind, "link": None}
        if options.get("widgetType", kind) not in WIDGET_TYPES or options.get("forceInput"):
            sockets.append(socket)
            continue
        values += (added := widget_values(name, kind, options, given.get(name)))
        height += TEXT_HEIGHT if options.get("multiline") else 24 * len(added)
        if is_link(given.get(name)):
            linked_widgets.append({**socket, "widget": {"name": name}})
            # Shown greyed out: a node that passes an input on has it under the same name.
            upstream = graph[given[name][0]]["inputs"].get(name)
            if isinstance(upstream, int | float):
                values[-len(added)] = upstream
    outputs = zip(schema["output_name"], schema["output"], strict=True)
    height += 20 * max(len(sockets), len(schema["output"]))
    return {
        "id": node_id,
        "type": source["class_type"],
        **({"title": meta["title"]} if "title" in meta else {}),
        "size": meta.get("size") or SIZES.get(source["class_type"], [WIDTH, height]),
        "flags": {},
        "order": node_id,
        "mode": 0,
        "inputs": sockets + linked_widgets,
        "outputs": [{"name": name, "type": kind, "links": []} for name, kind in outputs],
        "properties": {"Node name for S&R": source["class_type"]},
        "widgets_values": values,
    }


def connect(graph: Json, nodes: dict[str, Json]) -> list[list[Any]]:
    links: list[list[Any]] = []
    for key, node in nodes.items():
        for slot, socket in enumerate(node["inputs"]):
            if is_link(link := graph[key]["inputs"].get(socket["name"])):
                origin = nodes[link[0]]
                output = origin["outputs"][link[1]]
                socket["link"] = len(links) + 1
                output["links"].append(socket["link"])
                links.append([socket["link"], origin["id"], link[1], node["id"], slot, output["type"]])
    return links


def name_models(nodes: dict[str, Json]) -> list[Json]:
    """Tell each loader where its file is published, so that ComfyUI offers the download."""
    known = json.loads((TOOLS / "model_files.json").read_text(encoding="utf-8"))
    used: list[Json] = []
    for node in nodes.values():
        if models := [model for model in known if model["name"] in node["widgets_values"]]:
            node["properties"]["models"] = models
            used += [model for model in models if model not in used]
    return used


def make_note(node_id: int, title: str, text: str, height: int) -> Json:
    return {
        "id": node_id,
        "type": "MarkdownNote",
        "title": title,
        "size": [WIDTH, height],
        "flags": {},
        "order": 0,
        "mode": 0,
        "properties": {},
        "widgets_values": [text],
    }


def make_notes(name: str, node_id: int, models: list[Json]) -> list[Json]:
    """The files have a note of their own, since a Vue note grows with its text."""
    text = (TOOLS / "notes" / f"{name}.md").read_text(encoding="utf-8").strip()
    notes = [make_note(node_id, "Read me", f"{text}\n\nThe models and the other settings are below.", 720)]
    if lines := [f"- [{model['name']}]({model['url']}) in `models/{model['directory']}`" for model in models]:
        notes.append(make_note(node_id + 1, "Model files", "\n".join(lines), 40 + 60 * len(lines)))
    return notes


def derive(name: str, schemas: Json) -> Json:
    graph = json.loads((WORKFLOWS / "api" / f"{name}.json").read_text(encoding="utf-8"))
    nodes = {
        key: make_node(int(key), node, graph, schemas[node["class_type"]]) for key, node in graph.items()
    }
    links = connect(graph, nodes)
    note, *files = make_notes(name, max(map(int, graph)) + 1, name_models(nodes))
    shown, area = first_screen([note, *nodes.values()])
    members: dict[str, list[Json]] = {} if note in shown else {"Read me": [note]}
    if files:
        members["Models"] = [*files]
    for key, node in nodes.items():
        if node not in shown:
            title = graph[key].get("_meta", {}).get("group") or group_of(node["type"])
            members.setdefault(title, []).append(node)
    return {
        "last_node_id": note["id"] + len(files),
        "last_link_id": len(links),
        "nodes": [note, *files, *nodes.values()],
        "links": links,
        "groups": machinery(members),
        "config": {},
        "extra": {"ds": {"scale": 0.84, "offset": [84, 114]}, "tsg_opening_view": area},
        "version": 0.4,
    }


def read_schemas(url: str | None) -> Any:
    if url:
        with urllib.request.urlopen(f"{url.rstrip('/')}/object_info") as response:
            return json.load(response)
    sys.path[:0] = [str(WORKFLOWS.parent), str(WORKFLOWS.parent / "tests")]
    from support.comfy_server import start_server

    from tsg_bench.comfyui.checkout import find_checkout

    if (checkout := find_checkout()) is None:
        raise SystemExit("No ComfyUI checkout was found. Set COMFYUI_PATH, or give --url.")
    with tempfile.TemporaryDirectory() as base, start_server(checkout, Path(base)) as server:
        return server.get("/object_info")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every twin")
    parser.add_argument("--url", help="a running ComfyUI that has this pack")
    arguments = parser.parse_args()
    schemas = read_schemas(arguments.url)
    for name in arguments.names or sorted(path.stem for path in (WORKFLOWS / "api").glob("*.json")):
        text = json.dumps(derive(name, schemas), indent=1, ensure_ascii=False)
        (WORKFLOWS / f"{name}.json").write_text(text + "\n", encoding="utf-8", newline="\n")
        print(f"workflows/{name}.json")


if __name__ == "__main__":
    main()
