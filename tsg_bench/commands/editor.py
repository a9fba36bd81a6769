"""`tsg bench editor`: how long the editor waits for the diagnostics of a 20-line spec."""

import argparse
import json
import statistics
import time
import urllib.request
from collections.abc import Callable

from tsg_core.cli.result import Result
from tsg_core.editor.requests import answer_view
from tsg_core.errors import TSGError

SPEC = """\
let standing = "standing", "stands" as "a person who is standing"
let sitting = "sit down", "seated" as "a person who is sitting"
hold[0, 1/2) (standing & !sitting)
hold[1/2, 1] (sitting & !standing)
G drone & F[2.5s, 1] (flare | "stranded hiker")  # either will do
cat appears between 2s and 3s
dog leaves between 4s and 5s
no bird before 1s
bird sometime after 3s
yellow then red then green
G[2/3, 1] (kite & !balloon) | G[2/3, 1] (balloon & !kite)
no kite or balloon before 1s
G (flare -> F[0, 1s] smoke)
!smoke U (flare U[0, 2s] smoke)
hold[1s, 4s] for 1s (cat & dog)
tree throughout
F[0, 1s] (dog & X dog)
rain from 1s to 3s
no rain after 4s
G !(rain & flare)"""
CASES = {
    "satisfiable": SPEC,
    "clash": SPEC.replace("tree throughout", "no drone at 3s"),
    "syntax_error": SPEC.replace("tree throughout", "tree from 2 to"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--length", type=int, default=81, help="frames in the video (default: 81)")
    parser.add_argument("--fps", type=float, default=16, help="frames a second (default: 16)")
    parser.add_argument("--repeats", type=int, default=50, help="requests for each case (default: 50)")
    parser.add_argument("--url", help="time whole requests to the ComfyUI at this address instead")


def _asker(url: str | None) -> Callable[[bytes], bytes]:
    if url is None:
        return lambda body: json.dumps(answer_view(json.loads(body))).encode()
    if not url.startswith(("http://", "https://")):
        raise TSGError(f"--url is ComfyUI's address, such as http://127.0.0.1:8188, not {url!r}.")

    def ask(body: bytes) -> bytes:
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{url.rstrip('/')}/tsg/editor/view", body, headers)
        with urllib.request.urlopen(request, timeout=60) as response:
            return bytes(response.read())

    return ask


def _measure(ask: Callable[[bytes], bytes], body: bytes, repeats: int) -> dict[str, object]:
    status = json.loads(ask(body))["status"]["kind"]  # also loads the solver
    times, cpu_start = [], time.process_time()
    for _ in range(repeats):
        start = time.perf_counter()
        ask(body)
        times.append(1000 * (time.perf_counter() - start))
    return {
        "status": status,
        "best_ms": min(times),
        "median_ms": statistics.median(times),
        "worst_ms": max(times),
        "cpu_ms": 1000 * (time.process_time() - cpu_start) / repeats,  # steady on a busy machine
    }


def run(args: argparse.Namespace) -> Result:
    if args.repeats < 1:
        raise TSGError(f"--repeats must be at least 1, not {args.repeats}.")
    ask = _asker(args.url)
    data = {
        name: _measure(
            ask, json.dumps({"text": text, "length": args.length, "fps": args.fps}).encode(), args.repeats
        )
        for name, text in CASES.items()
    }
    row = "{name:<13} best {best_ms:5.1f} ms, median {median_ms:5.1f} ms, worst {worst_ms:5.1f} ms"
    if args.url is None:
        row += ", CPU {cpu_ms:5.1f} ms"
    rows = [row.format(name=name, **times) for name, times in data.items()]
    return Result("\n".join(rows), data)
