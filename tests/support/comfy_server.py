"""A real ComfyUI server on the loopback interface, and a client for its API."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from support.packs import TEST_NODES

from tsg_bench.comfyui.checkout import REPO, install

PATIENCE = 600  # seconds; only a hung server should ever reach it
_open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


class JobFailed(Exception):
    """A graph was rejected, failed or was cancelled. `node_type` names the node that stopped it."""

    def __init__(self, message, node_type=None):
        super().__init__(message)
        self.node_type = node_type


@dataclass(frozen=True)
class Job:
    outputs: dict  # node id -> what the node sent to the front end
    files: list  # every file that the job saved
    log: str  # what the server printed meanwhile


@dataclass(frozen=True)
class Server:
    url: str
    base: Path  # holds input/, output/, models/ and custom_nodes/
    process: subprocess.Popen
    user: str | None = None  # the id to send to a server that has --multi-user

    def log(self):
        return (self.base / "server.log").read_text(encoding="utf-8", errors="replace")

    def get(self, path):
        return self._request(path, None)

    def post(self, path, body):
        return self._request(path, json.dumps(body).encode())

    def _request(self, path, data):
        headers = {"Content-Type": "application/json"} | ({"Comfy-User": self.user} if self.user else {})
        with _open(urllib.request.Request(self.url + path, data, headers), timeout=PATIENCE) as response:
            return json.loads(response.read() or "null")

    def queue(self, graph):
        try:
            reply = self.post("/prompt", {"prompt": graph})
        except urllib.error.HTTPError as error:
            raise JobFailed(error.read().decode()) from None
        if reply["node_errors"]:
            raise JobFailed(json.dumps(reply["node_errors"]))
        return reply["prompt_id"]

    def wait(self, prompt_id, log_from=0):
        entry = self.until(lambda: self.get(f"/history/{prompt_id}").get(prompt_id))
        for event, details in entry["status"]["messages"]:
            if event == "execution_interrupted":
                raise JobFailed("cancelled", details["node_type"])
            if event == "execution_error":
                error = JobFailed(details["exception_message"], details["node_type"])
                raise error from RuntimeError("".join(details["traceback"]))
        files = [
            self.base / item["type"] / item["subfolder"] / item["filename"]
            for output in entry["outputs"].values()
            for items in output.values()
            for item in items
            if isinstance(item, dict) and "filename" in item
        ]
        return Job(entry["outputs"], files, self.log()[log_from:])

    def run(self, graph):
        """Queue a graph in API format and wait for it. Nodes with unchanged inputs do not run again."""
        log_from = len(self.log())
        return self.wait(self.queue(graph), log_from)

    def until(self, ready):
        deadline = time.monotonic() + PATIENCE
        while not (result := ready()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"ComfyUI stopped or hung:\n{self.log()[-4000:]}")
            time.sleep(0.05)
        return result


def workflow(name):
    """A shipped workflow, in API format. A name such as v2/wan21_retry is one that users have saved."""
    release, _, name = name.rpartition("/")
    folder = REPO / "tests" / "fixtures" / release if release else REPO
    return json.loads((folder / "workflows" / "api" / f"{name}.json").read_text(encoding="utf-8"))


def node(class_type, **inputs):
    return {"class_type": class_type, "inputs": inputs}


def inputs_of(graph, class_type):
    """The inputs of each node of that type, to be edited in place."""
    return [node["inputs"] for node in graph.values() if node["class_type"] == class_type]


@contextlib.contextmanager
def start_server(checkout, base, extra_args=()):
    install(base, TEST_NODES)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [
        *(sys.executable, "-u", str(checkout / "main.py"), "--disable-api-nodes"),
        *(() if os.environ.get("COMFYUI_CUDA") else ("--cpu",)),
        *("--listen", "127.0.0.1", "--port", str(port), "--database-url", "sqlite:///:memory:"),
        *("--base-directory", str(base), "--user-directory", str(base / "user"), *extra_args),
    ]
    if not sys.pycache_prefix:
        command.insert(1, "-B")  # Leave the checkout as it is.
    # The test-only nodes import `support`.
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(REPO / "tests")]))
    environment = {**os.environ, "PYTHONPATH": path, "PYTHONUTF8": "1"}
    with (base / "server.log").open("wb") as log:
        process = subprocess.Popen(command, cwd=base, env=environment, stdout=log, stderr=subprocess.STDOUT)
    try:
        server = Server(f"http://127.0.0.1:{port}", base, process)
        server.until(lambda: "To see the GUI go to" in server.log())
        yield server
    finally:
        process.kill()
        process.wait()
