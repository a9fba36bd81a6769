"""`tsg lint`: every fault of a spec file, or its meaning and an example timeline."""

import argparse
from collections.abc import Mapping, Sequence

from ..errors import SpecError
from ..logic.diagnostics import Diagnostic
from ..logic.english import read_back
from ..logic.grid import Grid
from ..logic.parser import parse
from ..logic.printer import format_formula
from ..logic.spec import Spec, TimedSpec
from .result import Result
from .spec_file import read_spec_text

_FRAMES_PER_LATENT = 4  # in Wan and CogVideoX alike


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec_file", metavar="SPEC_FILE")
    parser.add_argument("--length", type=int, default=81, help="frames in the video (default: 81)")
    parser.add_argument("--fps", type=float, default=16, help="frames a second (default: 16)")
    parser.add_argument("--frames", type=int, help="frames in the grid (default: the video's latent frames)")
    parser.add_argument("--seconds", type=float, help="first frame to last (default: (length - 1) / fps)")


def _grid(spec: Spec, args: argparse.Namespace) -> Grid:
    video = TimedSpec(spec, args.length, args.fps)
    frames = (video.length - 1) // _FRAMES_PER_LATENT + 1 if args.frames is None else args.frames
    return spec.on_grid(frames, video.seconds if args.seconds is None else args.seconds)


def _timeline(example: Mapping[str, Sequence[bool]]) -> list[str]:
    return [f"  {''.join('#' if on else '.' for on in row)}  {name}" for name, row in example.items()]


def _satisfiable(grid: Grid) -> bool | None:
    try:
        return grid.satisfiable()
    except SpecError:  # past the solver's limits, which the diagnostics report
        return None


def run(args: argparse.Namespace) -> Result:
    parsed = parse(read_spec_text(args.spec_file))
    diagnostics = [Diagnostic.of(parsed.source, error) for error in parsed.errors]
    grid = None if parsed.errors else _grid(Spec.of(parsed), args)
    if grid:
        diagnostics = grid.diagnostics()
    failed = any(diagnostic.severity == "error" for diagnostic in diagnostics)
    text = [f"{args.spec_file}:{d.line}:{d.column}: {d.severity}: {d.message}" for d in diagnostics]
    lines = []
    for requirement in parsed.requirements if grid else ():
        clock = grid.clock if grid else None
        english, formula = read_back(requirement, clock), format_formula(requirement.formula, clock)
        lines.append({"line": requirement.line, "english": english, "formula": formula})
        text += [f"line {requirement.line}: {english}", *([f"  = {formula}"] if requirement.plain else [])]
    example = grid.example() if grid and not failed else None
    if example:
        text += ["One timeline that satisfies it (# is present):", *_timeline(example)]
    data = {
        "diagnostics": [
            {"severity": d.severity, "message": d.message, "line": d.line, "column": d.column}
            for d in diagnostics
        ],
        "satisfiable": _satisfiable(grid) if grid else None,
        "lines": lines,
        "example": example,
    }
    return Result("\n".join(text), data, (1 if data["satisfiable"] is False else 2) if failed else 0)
