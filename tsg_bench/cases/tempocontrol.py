"""TempoControl's benchmark: rows to specs (appendix E.3), and frame-wise temporal accuracy (E.6)."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from tsg_core.errors import TSGError
from tsg_core.logic.templates import from_mask

from ..tables import Row, tidy_name
from .built_in import Case, Target, declaration

COLUMNS = ("prompt", "temp_object", "control_signal1")
SEED = 42
FILES = ("one_object", "two_objects")  # the two that the paper uses, of those in the published folder
CREDIT = "The prompts are TempoControl's, by Schiber, Lindenbaum and Schwartz."

# The published one-object masks switch on at bin 5, 9, 13 or 17, the first latent frames of the second,
# third, fourth and last second. E.3 keeps those times, not the bins. A negative time counts from the end.
_ONSET_SECONDS = {"0" * onset + "1" * (21 - onset): at for onset, at in ((5, 1), (9, 2), (13, 3), (17, -1))}


def category(row: Row) -> str:
    return "two-objects" if row.get("static_object") or row.get("control_signal2") else "one-object"


def case_from(row: Row, number: int, length: int, fps: int) -> Case:
    """The `number`th case of its category, for a clip of `length` video frames."""
    if row.has("mov_sec"):
        raise TSGError(
            "These are TempoControl's action prompts, which an object detector cannot score. Give "
            "one_object.csv and two_objects.csv."
        )
    entering = tidy_name(row.require("temp_object"))
    masks = {entering: _mask(row, "control_signal1")}
    if category(row) == "one-object":
        masks = {name: _retime(mask, length, fps) for name, mask in masks.items()}
    elif (static := tidy_name(row.require("static_object"))).lower() == entering.lower():
        raise TSGError(f"temp_object and static_object are both {static!r}. Name two different objects.")
    else:
        masks[static] = _mask(row, "control_signal2") if row.has("control_signal2") else "11"
    targets = tuple(Target(name, _original(row, name), mask) for name, mask in masks.items())
    lines = [declaration(target.name, [target.name], target.name) for target in targets]
    lines += [from_mask(target.name, [bit == "1" for bit in target.mask]) for target in targets]
    name = f"{category(row)}-{number:03}"
    return Case(name, category(row), row.require("prompt"), "\n".join(lines), SEED, targets)


def _mask(row: Row, column: str) -> str:
    text = unicodedata.normalize("NFKC", row.require(column))
    values = re.findall(r"[^\s,;\[\]()'\"]+", re.sub(r"(?<=[01])\.0+\b", "", text))
    if len(values) < 2 or not set(values) <= {"0", "1"}:
        # Digits run together are refused, because a spreadsheet drops their leading zeros.
        raise TSGError(
            f"{column} is {text[:60]!r}, which is not a mask. Write a 0 or a 1 for each frame, with spaces "
            "between them: 0 0 1 1 1."
        )
    return "".join(values)


def _retime(mask: str, length: int, fps: int) -> str:
    """A published one-object mask with one value for each video frame. Any other is kept as it is."""
    if mask not in _ONSET_SECONDS:
        return mask
    at = _ONSET_SECONDS[mask]
    onset = at * fps + (length - 1 if at < 0 else 0)
    if not 0 < onset < length - 1:
        raise TSGError(f"A clip of {length} frames is too short for this row's onset. Use 4 s or more.")
    return "0" * onset + "1" * (length - onset)


def _original(row: Row, name: str) -> str:
    """Some two-object prompts reword a class ("puppy"); original_prompt has it ("a cat and a dog")."""
    classes = re.split(r"\s+and\s+", tidy_name(row.get("original_prompt")).lower())
    objects = [tidy_name(row.get(column)).lower() for column in ("Object 1", "Object 2")]
    if len(classes) != 2 or name.lower() not in objects:
        return name
    return re.sub(r"^an?\s+", "", classes[objects.index(name.lower())])


def detected(name: str, detections: Sequence[Collection[str]]) -> list[bool]:
    """Class names are compared literally after lowercasing, as in E.6."""
    return [name.lower() in {found.lower() for found in frame} for frame in detections]


def temporal_accuracy(
    targets: Sequence[Target], detections: Sequence[Collection[str]], original: bool = False
) -> float:
    """The share of frames in which every target is detected if and only if its mask says so."""
    last = len(detections) - 1
    correct = [True] * len(detections)
    for target in targets:
        for i, seen in enumerate(detected(target.original if original else target.name, detections)):
            correct[i] &= seen == (target.mask[i * (len(target.mask) - 1) // last] == "1")
    return sum(correct) / len(correct)
