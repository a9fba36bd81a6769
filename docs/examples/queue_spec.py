"""Queue the demo graph with a spec of your own on a running ComfyUI, and print the checker's verdict.

    python docs/examples/queue_spec.py "blue then red then green"

It exits with 0 if the video meets the spec, 1 if it does not, and 2 if the job failed.
"""

import argparse
import json
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

WORKFLOW = Path(__file__).resolve().parents[2] / "workflows" / "api" / "demo.json"


def request(url: str, body: Any = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, data, {"Content-Type": "application/json"})
        ) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:  # A syntax error in the spec is found as the job is queued.
        nodes = json.load(error)["node_errors"].values()
        raise RuntimeError(
            "\n".join(fault["details"] for node in nodes for fault in node["errors"])
        ) from None


def run(url: str, graph: dict[str, Any]) -> Any:
    """Each output node's result, by node id."""
    job = request(f"{url}/prompt", {"prompt": graph})["prompt_id"]
    while not (entry := request(f"{url}/history/{job}").get(job)):
        time.sleep(0.2)
    for event, details in entry["status"]["messages"]:
        if event in ("execution_error", "execution_interrupted"):
            raise RuntimeError(details.get("exception_message", "The job was cancelled."))
    return entry["outputs"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("spec")
    parser.add_argument("--url", default="http://127.0.0.1:8188")
    arguments = parser.parse_args()

    graph = json.loads(WORKFLOW.read_text(encoding="utf-8"))
    ids = {node["class_type"]: key for key, node in graph.items()}
    graph[ids["TSGTemporalSpec"]]["inputs"]["text"] = arguments.spec
    try:
        outputs = run(arguments.url.rstrip("/"), graph)
    except (RuntimeError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    (satisfied,) = outputs[ids["TSGSpecChecker"]]["satisfied"]
    (video,) = outputs[ids["SaveVideo"]]["images"]
    print(f"{video['subfolder']}/{video['filename']}: {'satisfied' if satisfied else 'not satisfied'}")
    return 0 if satisfied else 1


if __name__ == "__main__":
    sys.exit(main())
