"""`tsg lint`: every fault of a spec file, or its meaning and an example timeline."""

import argparse
from collections.abc import Mapping, Sequence

from ..errors import SpecError
from ..language.diagnostics import Diagnostic
from ..language.read_back import read_back
from ..language.spec import Spec, SpecGrid
from ..logic.notation import format_formula
from ..models import DEFAULT_MODEL, TimedSpec
from .result import Result
from .spec_file import read_spec_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec_file", metavar="SPEC_FILE")
    parser.add_argument("--length", type=int, default=81, help="frames in the video (default: 81)")
    parser.add_argument("--fps", type=float, default=16, help="frames a second (default: 16)")
    parser.add_argument("--frames", type=int, help="frames in the grid (default: the video's latent frames)")
    parser.add_argument("--seconds", type=float, help="first frame to last (default: (length - 1) / fps)")


def _grid(spec: Spec, args: argparse.Namespace) -> SpecGrid:
    video = TimedSpec(spec, args.length, args.fps)
    frames = DEFAULT_MODEL.latent_frames(video.length) if args.frames is None else args.frames
    return spec.on_grid(frames, video.seconds if args.seconds is None else args.seconds, args.fps)


def _timeline(example: Mapping[str, Sequence[bool]]) -> list[str]:
    return [f"  {''.join('#' if on else '.' for on in row)}  {name}" for name, row in example.items()]


def _satisfiable(grid: SpecGrid) -> bool | None:
    try:
        return grid.satisfiable()
    except SpecError:  # past the solver's limits, which the diagnostics report
        return None


def _examine(args: argparse.Namespace) -> tuple[SpecGrid | None, list[Diagnostic]]:
    parsed = Spec.read(read_spec_text(args.spec_file))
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
        text += [f"line {line.line}: {english}", *([f"  = {formula}"] if line.plain else [])]
    example = grid.example()
    if example:
        text += ["One timeline that satisfies it (# is present):", *_timeline(example)]
    return text, {"lines": lines, "example": example}


def _as_json(d: Diagnostic) -> dict[str, object]:
    fixes = [
        {"label": fix.label, "edits": [{"start": a, "end": b, "text": text} for a, b, text in fix.edits]}
        for fix in d.fixes
    ]
    return {"severity": d.severity, "message": d.message, "line": d.line, "column": d.column, "fixes": fixes}


def run(args: argparse.Namespace) -> Result:
    grid, diagnostics = _examine(args)
    failed = any(diagnostic.severity == "error" for diagnostic in diagnostics)
    text, meaning = _meaning(grid) if grid and not failed else ([], {"lines": [], "example": None})
    faults = [f"{args.spec_file}:{d.line}:{d.column}: {d.severity}: {d.message}" for d in diagnostics]
    data = {
        "diagnostics": [_as_json(diagnostic) for diagnostic in diagnostics],
        "satisfiable": _satisfiable(grid) if grid else None,
        **meaning,
    }
    return Result("\n".join(faults + text), data, 2 if failed else 0)
