"""`tsg lint`: every fault of a spec and its prompt, or its meaning and an example timeline."""

import argparse
from collections.abc import Mapping, Sequence

from ..errors import SpecError
from ..language.diagnostics import Diagnostic
from ..language.insertion import near_twins, prompt_with_sentences
from ..language.read_back import read_back
from ..language.source import shorten
from ..language.spec import Spec, SpecGrid
from ..logic.notation import format_formula
from ..models import DEFAULT_MODEL, TimedSpec
from ..models.families import MODELS
from .result import Result
from .spec_file import add_prompt_file_argument, read_texts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec_file", metavar="SPEC_FILE", nargs="?")
    add_prompt_file_argument(parser)
    parser.add_argument(
        "--video-model",
        choices=MODELS,
        default=DEFAULT_MODEL.name,
        help="whose frames to use (default: %(default)s)",
    )
    parser.add_argument("--length", type=int, default=81, help="frames in the video (default: 81)")
    parser.add_argument("--fps", type=float, help="frames a second (default: the model's own rate)")
    parser.add_argument("--frames", type=int, help="frames in the grid (default: the video's latent frames)")
    parser.add_argument("--seconds", type=float, help="first frame to last (default: (length - 1) / fps)")


def _grid(spec: Spec, args: argparse.Namespace) -> SpecGrid:
    model = MODELS[args.video_model]
    video = TimedSpec(spec, args.length, model.fps if args.fps is None else args.fps, model)
    if args.frames is None and args.seconds is None:
        return video.grid()
    frames = model.latent_frames(video.length) if args.frames is None else args.frames
    return spec.on_grid(frames, video.seconds if args.seconds is None else args.seconds, video.fps)


def _timeline(example: Mapping[str, Sequence[bool]]) -> list[str]:
    return [
        f"  {''.join('#' if on else '.' for on in row)}  {shorten(name)}" for name, row in example.items()
    ]


def _satisfiable(grid: SpecGrid) -> bool | None:
    try:
        return grid.satisfiable()
    except SpecError:  # past the solver's limits, which the diagnostics report
        return None


def _examine(parsed: Spec, args: argparse.Namespace) -> tuple[SpecGrid | None, list[Diagnostic]]:
    if parsed.errors:
        return None, [Diagnostic.of(parsed.source, error) for error in parsed.errors]
    try:
        grid = _grid(parsed, args)
    except SpecError as error:
        return None, [Diagnostic.of(parsed.source, error)]
    return grid, grid.diagnostics()


def _meaning(grid: SpecGrid) -> tuple[list[str], dict[str, object]]:
    text, lines = [], []
    for line in grid.spec.requirements:
        english, formula = read_back(line, grid.clock), format_formula(line.formula, grid.clock)
        lines.append({"line": line.line, "english": english, "formula": formula})
        text += [f"{line.title}: {english}", *([f"  = {formula}"] if line.plain and not line.beat else [])]
    example = grid.example()
    if example and grid.concepts:
        text += ["One timeline that satisfies it (# is present):", *_timeline(example)]
    return text, {"lines": lines, "example": example}


def _beats(grid: SpecGrid) -> list[dict[str, object]]:
    times = (grid.clock.edges(beat.interval) for beat in grid.spec.prompt.beats)
    return [
        {"start": float(start), "end": float(end), "text": beat.text}
        for beat, (start, end) in zip(grid.spec.prompt.beats, times, strict=True)
    ]


def _as_json(d: Diagnostic) -> dict[str, object]:
    fixes = [
        {"label": fix.label, "edits": [{"start": a, "end": b, "text": text} for a, b, text in fix.edits]}
        for fix in d.fixes
    ]
    place = {"line": d.line, "column": d.column, "in_prompt": d.in_prompt}
    return {"severity": d.severity, "message": d.message, **place, "fixes": fixes}


def run(args: argparse.Namespace) -> Result:
    spec = Spec.read(*read_texts(args.spec_file, args.prompt_file))
    grid, diagnostics = _examine(spec, args)
    twins = near_twins(spec, spec.prompt.text)
    diagnostics += (
        Diagnostic.at(spec.source, spec.concept(name).span, text, "warning") for name, text in twins
    )
    failed = any(diagnostic.severity == "error" for diagnostic in diagnostics)
    text, meaning = _meaning(grid) if grid and not failed else ([], {"lines": [], "example": None})
    files = {False: args.spec_file or args.prompt_file, True: args.prompt_file}
    faults = [f"{files[d.in_prompt]}:{d.line}:{d.column}: {d.severity}: {d.message}" for d in diagnostics]
    data = {
        "diagnostics": [_as_json(diagnostic) for diagnostic in diagnostics],
        "satisfiable": _satisfiable(grid) if grid else None,
        **meaning,
        "beats": _beats(grid) if grid else [],
        "prompt": prompt_with_sentences(spec, spec.prompt.text),
    }
    return Result("\n".join(faults + text), data, 2 if failed else 0)
