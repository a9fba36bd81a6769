"""`tsg bench labels`: how often a labeller agrees with reference labels, and what more concepts cost."""

import argparse
import time
from functools import partial
from pathlib import Path
from typing import Any

from tsg_core.checker.label_file import FileLabeller
from tsg_core.checker.labels import LABEL_NAMES, Labeller, Subject
from tsg_core.cli.labellers import add_labeller_arguments, frame_progress, labeller_from
from tsg_core.cli.result import Result
from tsg_core.errors import TSGError
from tsg_core.media.clip import Clip
from tsg_core.media.read import read_clip

from .options import add_journal_argument, journal_from

_CONCEPTS = [Subject(name, name) for name in ("cat", "dog", "traffic light")]
_ROUNDS = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="clips, and a labels.json with an entry for each")
    parser.add_argument("--cost", action="store_true", help="time three concepts against one instead")
    parser.add_argument("--device", help="where the model runs (default: cuda if there is one, else cpu)")
    add_labeller_arguments(parser)
    add_journal_argument(parser)


def run(args: argparse.Namespace) -> Result:
    reference = FileLabeller.read(args.folder / "labels.json")
    clips = reference.clips()
    args.no_cache |= args.cost
    labeller = labeller_from(args)
    if args.cost:
        return _cost(labeller, read_clip(args.folder / next(iter(clips)), samples=2))
    tasks = {name: partial(_compare, labeller, reference, args.folder / name, clips[name]) for name in clips}
    rows = [row for found in journal_from(args, "labels").run(tasks).values() for row in found]
    scorable, wrong = sum(row["scorable"] for row in rows), sum(len(row["wrong"]) for row in rows)
    if not scorable:
        raise TSGError("labels.json has no label that can be scored. Mark some frames 0 or 1.")
    unclear = sum(miss["label"] == "unclear" for row in rows for miss in row["wrong"])
    right = scorable - wrong
    lines = [
        f"{r['clip']}, {r['concept']}: {r['scorable'] - len(r['wrong'])} of {r['scorable']}" for r in rows
    ]
    lines.append(f"{labeller.name}: {right} of {scorable} right ({right / scorable:.1%}), {unclear} unclear")
    totals = {"accuracy": right / scorable, "right": right, "scorable": scorable, "unclear": unclear}
    return Result("\n".join(lines), {"labeller": labeller.name, **totals, "traces": rows})


def _compare(
    labeller: Labeller, reference: Labeller, video: Path, concepts: list[str]
) -> list[dict[str, Any]]:
    """A reference label of ? is not scored. An unclear label counts as wrong."""
    clip = read_clip(video)
    subjects = [Subject(name, name.replace("_", " ")) for name in concepts]
    expected = reference.label(clip, subjects).traces
    with frame_progress(clip.name) as progress:
        found = labeller.label(clip, subjects, progress).traces
    rows = []
    for name in concepts:
        pairs = enumerate(zip(expected[name].labels, found[name].labels, strict=True))
        scored = [(frame, truth, label) for frame, (truth, label) in pairs if truth is not None]
        wrong = [
            {"sample": frame, "label": LABEL_NAMES[label]} for frame, truth, label in scored if label != truth
        ]
        row = {"clip": clip.name, "concept": name, "scorable": len(scored), "wrong": wrong}
        rows.append({**row, "probabilities": found[name].probabilities})
    return rows


def _cost(labeller: Labeller, clip: Clip) -> Result:
    """The least process time of interleaved rounds, which other work on the machine disturbs least."""
    times: dict[int, list[float]] = {1: [], 3: []}
    for _ in range(_ROUNDS):
        for count, seconds in times.items():
            start = time.process_time()
            labeller.label(clip, _CONCEPTS[:count])
            seconds.append(time.process_time() - start)
    one, three = (min(seconds) for seconds in times.values())
    ratio = three / max(one, 1e-9)
    text = f"{labeller.name}: one concept {one:.2f} s, three {three:.2f} s, ratio {ratio:.2f}"
    return Result(text, {"labeller": labeller.name, "one": one, "three": three, "ratio": ratio})
