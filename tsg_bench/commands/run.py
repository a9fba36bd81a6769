"""`tsg bench run`: the paper's experiments on one model. The same command resumes a run."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from tsg_core.checker.protocols import PROTOCOLS
from tsg_core.checker.vlm import PAPER_MODEL
from tsg_core.cli.generate import add_model_arguments, add_steering_arguments, preset_from, settings_from
from tsg_core.cli.outputs import add_overwrite_argument
from tsg_core.cli.result import Result
from tsg_core.errors import TSGError, require
from tsg_core.media.clip import SAMPLES
from tsg_core.pipelines.presets import PRESETS
from tsg_core.steering.settings import Settings

from ..arms import EXPERIMENTS, SUBSET, experiment_arms
from ..cases.built_in import Case, choose, load_cases
from ..cases.files import read_cases
from ..runs.folder import RunFolder
from ..runs.plan import Benchmark, Plan, Shard
from .cases import add_case_arguments

if TYPE_CHECKING:
    import torch

    from ..runs.judges import Judge
    from ..runs.models import Model

    Setup = tuple[Model, Settings, Benchmark, Sequence[Case], Judge]

TESTBED = "testbed"
_NOT_FOR_TESTBED = "cases width height length cfg_low_noise negative dtype vlm protocol detector threshold"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", required=True, choices=[*PRESETS, TESTBED])
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the run's folder")
    parser.add_argument(
        "--experiments",
        nargs="+",
        choices=[*EXPERIMENTS, "all"],
        default=["main"],
        help="main (the default) is CFG against TSG on every case; the others use a subset. "
        "planned adds planned mode and Prompt Relay",
    )
    parser.add_argument("--subset", type=int, default=SUBSET, metavar="N", help="its size (default: 25)")
    parser.add_argument("--shard", default="0/1", metavar="I/N", help="do part I of N, counted from 0")
    parser.add_argument(
        "--retries", type=int, default=2, help="more tries for a clip that fails (default: 2)"
    )
    parser.add_argument("--no-quality", action="store_true", help="skip MUSIQ although pyiqa is installed")
    add_overwrite_argument(parser)
    add_case_arguments(parser)
    add_model_arguments(parser)
    add_steering_arguments(parser)
    group = parser.add_argument_group("judge")
    judge = group.add_mutually_exclusive_group()
    judge.add_argument("--vlm", metavar="ID", help=f"a hub id or folder (default: {PAPER_MODEL})")
    judge.add_argument("--detector", metavar="ID", help="a hub id, folder or YOLO file, for TempoControl")
    group.add_argument(
        "--protocol", choices=PROTOCOLS, help="how to ask the VLM (default: json, the paper's)"
    )
    group.add_argument("--threshold", type=float, help="the confidence at which a detector's box counts")


def _processes() -> tuple[int, int]:
    """This process's rank and the number of them, as torchrun gives them."""
    if "LOCAL_RANK" not in os.environ:
        return 0, 1
    return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


def _shard(text: str) -> Shard:
    """The part that --shard names, divided again among torchrun's processes."""
    numbers = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
    if numbers is None:
        raise TSGError(f"--shard is a part and the number of parts, such as 0/4, not {text!r}.")
    part, (rank, processes) = Shard(int(numbers[1]), int(numbers[2])), _processes()
    return Shard(part.index + part.count * rank, part.count * processes)


def _device(name: str | None) -> torch.device:
    import torch

    from tsg_core.devices import choose_device

    if name in (None, "cuda") and torch.cuda.is_available():
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    device = choose_device(name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device


def _refuse(args: argparse.Namespace, names: str, reason: str) -> None:
    for name in names.split():
        if getattr(args, name) is not None:
            raise TSGError(f"--{name.replace('_', '-')} does not apply: {reason}. Leave it out.")


def _testbed_setup(args: argparse.Namespace) -> Setup:
    _refuse(args, _NOT_FOR_TESTBED, "the testbed has its own cases, clip size and pixel rule")
    from tsg_core.testbed.sampling import STEPS

    from ..runs.tiny import PixelJudge, TinySampler, tiny_cases

    # Wan's preset checks the numbers and gives the share of steps to guide.
    steps = replace(preset_from("wan2.1-1.3b", args), steps=args.steps or STEPS)
    model = TinySampler(args.checkpoint or "wan", _device(args.device), steps.steps, args.cfg)
    cases = choose(tiny_cases(), args.category, args.limit)
    return model, settings_from(args, steps), "testbed", cases, PixelJudge()


def _preset_setup(args: argparse.Namespace) -> Setup:
    preset = preset_from(args.model, args)
    settings = settings_from(args, preset)
    everything = read_cases(args.cases, preset.length, preset.fps) if args.cases else load_cases()
    cases = choose(everything, args.category, args.limit)
    for case in cases:
        for frames in (preset.latent_frames, min(SAMPLES, preset.length)):
            case.require_usable(frames, Fraction(preset.length - 1, preset.fps))
    from ..runs.models import PresetModel

    benchmark: Benchmark = "tempocontrol" if cases[0].targets else "own" if args.cases else "built-in"
    model = PresetModel(preset, _device(args.device), args.offload)
    return model, settings, benchmark, cases, _judge(args, benchmark, model.device)


def _judge(args: argparse.Namespace, benchmark: Benchmark, device: torch.device) -> Judge:
    from tsg_core.checker.detector import DEFAULT_DETECTOR, load_detector
    from tsg_core.checker.transformers_vlm import load_vlm

    from ..runs.judges import MaskJudge, SpecJudge

    if benchmark == "built-in":
        _refuse(args, "detector", "the built-in cases have states, which only a VLM can see")
    if benchmark == "tempocontrol" or args.detector:
        _refuse(args, "vlm protocol", "a detector judges this run")
        detector = load_detector(args.detector or DEFAULT_DETECTOR, device, args.threshold)
        return MaskJudge(detector) if benchmark == "tempocontrol" else SpecJudge(detector)
    _refuse(args, "threshold", "a VLM judges this run")
    return SpecJudge(PROTOCOLS[args.protocol or "json"](load_vlm(args.vlm or PAPER_MODEL, device)))


def _work(
    args: argparse.Namespace, folder: RunFolder, plan: Plan, model: Model, judge: Judge
) -> dict[str, int]:
    """Returns how many clips this process took through each stage."""
    from ..runs.attempts import Attempts
    from ..runs.quality import has_pyiqa
    from ..runs.stages import Judging, Making, Rating

    shard = _shard(args.shard)
    attempts = Attempts(folder, plan.tasks(shard), shard, args.retries)
    counts = {
        "made": attempts.run(Making(folder, folder.plan(), model)),
        "judged": attempts.run(Judging(folder, judge)),
    }
    if has_pyiqa() and not args.no_quality and args.model != TESTBED:
        try:
            attempts.run(Rating(folder, model.device))
        except TSGError as error:
            print(f"tsg: {error}", file=sys.stderr)
    return counts


def run(args: argparse.Namespace) -> Result:
    folder = RunFolder(args.out.expanduser())
    folder.require_free()
    _shard(args.shard)
    if args.retries < 0:
        raise TSGError(f"--retries must be 0 or more, not {args.retries}.")
    from ..reports.report import digest, write_report

    require("av", "Saving the clips")  # now, not after the first one is sampled
    set_up = _testbed_setup if args.model == TESTBED else _preset_setup
    model, settings, benchmark, cases, judge = set_up(args)
    if not settings.active:
        raise TSGError("With rho, eta or n-tsg at 0, the TSG clips would be plain CFG. Raise it above 0.")
    arms = experiment_arms(settings, model.sampling["steps"])
    wanted = {name: arms[name] for name in arms if {name, "all"} & set(args.experiments)}
    plan = Plan(args.model, model.sampling, benchmark, judge.name, {}, {}, {})
    plan = plan.with_experiments(wanted, cases, args.subset)
    if not folder.begun:  # a mistyped setting must not become the folder's
        model.require_usable(settings)
    folder.begin(plan)
    try:
        counts = _work(args, folder, plan, model, judge)
    except KeyboardInterrupt:
        return Result("Stopped. The same command resumes the run.", {"stopped": True}, 130)
    report = write_report([folder.path], folder.path, args.overwrite)
    overview, text = report["runs"][0], digest(report, folder.path)
    if _shard(args.shard).count > 1 and overview["pending"]:
        text = f"This shard has ended. Clips of the run still pending: {overview['pending']}."
    # torchrun ends every process as soon as one exits with an error.
    return Result(text, report | counts, int(overview["failed"] > 0 and _processes()[1] == 1))
