"""`tsg proof`: as many paired cases of `tsg bench run` as fit a time budget, on one page."""

from __future__ import annotations

import argparse
import gc
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from tsg_core.checker.vlm import DEFAULT_MODEL
from tsg_core.cli import parse_command
from tsg_core.cli.generate import preset_from
from tsg_core.cli.outputs import add_overwrite_argument
from tsg_core.cli.result import Result
from tsg_core.errors import TSGError
from tsg_core.pipelines.presets import OFFLOADS, PRESETS

from ..proof.paper import PROOF
from ..runs.folder import RunFolder
from . import run as bench_run

if TYPE_CHECKING:
    from ..proof.needs import Download

WAN = "wan2.1-1.3b"
STEPS = 20  # against the paper's 50, so that an hour holds more than twice as many cases
_PASSED_ON = ("checkpoint", "device", "width", "height", "length", "dtype")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("proof"), metavar="DIR", help="default: %(default)s")
    parser.add_argument(
        "--minutes",
        type=float,
        default=60,
        help="for all commands on this folder, downloads aside (default: 60)",
    )
    parser.add_argument("--limit", type=int, metavar="N", help="stop at N cases, even with time left")
    parser.add_argument("--dry-run", action="store_true", help="say what is needed and check for room, only")
    parser.add_argument("--yes", action="store_true", help="download without asking")
    parser.add_argument(
        "--model", choices=(WAN, bench_run.TESTBED), default=WAN, help="testbed needs no GPU and no download"
    )
    parser.add_argument(
        "--vlm", metavar="ID", help=f"the judge's hub id or folder (default: {DEFAULT_MODEL})"
    )
    add_overwrite_argument(parser)
    group = parser.add_argument_group("model", "as in `tsg bench run`")
    group.add_argument("--checkpoint", help="a hub id, or a folder in diffusers' layout")
    group.add_argument("--steps", type=int, default=STEPS, help="default: %(default)s; the paper takes 50")
    group.add_argument("--width", type=int)
    group.add_argument("--height", type=int)
    group.add_argument("--length", type=int, help="video frames")
    group.add_argument("--dtype")
    group.add_argument("--device")
    group.add_argument("--offload", choices=OFFLOADS, default="text", help="default: %(default)s")


def _run_arguments(args: argparse.Namespace, cases: int) -> argparse.Namespace:
    options = {name: getattr(args, name) for name in (*_PASSED_ON, "model", "out", "steps", "offload", "vlm")}
    if args.model == WAN:
        options |= {"vlm": args.vlm or DEFAULT_MODEL, "protocol": "probabilities"}
    options |= {"experiments": PROOF, "subset": cases, "retries": 1}
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    return parse_command(["bench", "run", *flags, "--no-quality", *["--overwrite"] * args.overwrite])[1]


def _needs(args: argparse.Namespace) -> tuple[list[Download], list[str]]:
    """What must be downloaded, and the findings in words. Raises if there is no room."""
    from tsg_core.checker.transformers_vlm import load_vlm
    from tsg_core.devices import choose_device
    from tsg_core.models.checkpoint import HUB_FILES

    from ..proof import needs

    if args.model != WAN:
        return [], ["The testbed needs no download", *needs.require_disk([], args.out)]
    device, judge, found = choose_device(args.device), args.vlm or DEFAULT_MODEL, []
    if device.type == "cuda":
        free = needs.require_card(device)
        load_vlm(judge, device).require_room(free)
        found.append(f"The card has {free / needs.GIB:.1f} GiB of VRAM free, which is enough")
    elif args.device is None:
        raise TSGError(
            "The proof needs a CUDA card of 12 GB or more, and PyTorch finds none. Install PyTorch's CUDA "
            "build, or try the command on the tiny model with --model testbed."
        )
    downloads = [
        needs.Download.plan(args.checkpoint or PRESETS[WAN].checkpoint, HUB_FILES),
        needs.Download.plan(judge, needs.JUDGE_FILES),
    ]
    return downloads, [*(item.words for item in downloads), *needs.require_disk(downloads, args.out), *found]


def _rounds(args: argparse.Namespace, folder: RunFolder) -> Result:
    """The first case measures the speed. Each later round adds the cases that the time left should hold."""
    from ..cases.built_in import load_cases
    from ..proof.budget import Budget

    budget, most = Budget.start(folder, 60 * args.minutes), min(args.limit or math.inf, len(load_cases()))
    begun = folder.plan().experiments.get(PROOF) if folder.begun else None
    cases = len(begun.cases) if begun else 1
    while True:
        print(f"Cases: {cases}. Minutes used: {budget.spent / 60:.1f} of {args.minutes:g}.", file=sys.stderr)
        try:
            result = bench_run.run(_run_arguments(args, cases))
        finally:
            budget.save()
        more = int(min(budget.affords(cases), most - cases))
        # Where clips fail, as when memory runs out, more cases would only fail too.
        if result.status or more <= 0:
            return result
        cases += more
        gc.collect()  # the judge must leave the card before the video model returns


def run(args: argparse.Namespace) -> Result:
    if not 0 < args.minutes < math.inf:
        raise TSGError(f"--minutes must be a number above 0, not {args.minutes}.")
    if args.limit is not None and args.limit < 1:
        raise TSGError(f"--limit must be at least 1, not {args.limit}.")
    args.out = args.out.expanduser()
    folder = RunFolder(args.out)
    folder.require_free()
    preset_from(WAN, _run_arguments(args, 1))  # a mistyped size is refused before the download
    downloads, found = _needs(args)
    missing, plan = sum(item.missing for item in downloads), "".join(f"{line}.\n" for line in found).rstrip()
    if args.dry_run:
        return Result(plan, {"downloads": {item.source: item.missing for item in downloads}, "checks": found})
    print(plan, file=sys.stderr)
    try:
        asks = missing and not args.yes and sys.stdin.isatty()
        if asks and input(f"Download {missing / 1e9:.1f} GB? [Y/n] ").strip().lower() not in ("", "y", "yes"):
            return Result("Nothing was downloaded.", {"stopped": True}, 130)
        for item in downloads:
            item.fetch()
        return _rounds(args, folder)
    except KeyboardInterrupt:
        return Result("Stopped. The same command resumes the run.", {"stopped": True}, 130)
