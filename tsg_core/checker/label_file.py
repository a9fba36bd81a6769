"""Labels from a file: a report, JSON by concept, a table, or lines of `name: labels`."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from ..errors import TSGError
from ..files import read_text
from ..language.folding import fold_label
from ..media.clip import Clip, sample_indices
from .label_text import Axis, cells_of, read_columns, trace_of, word
from .labels import Labels, Progress, Subject, Trace
from .steered import nearest

VERSION = 1
_ASIDE = re.compile(r"^[ \t]*(```|//|# ).*", re.MULTILINE)  # code fences and comments
_QUOTES = str.maketrans("“”„‘’", '"""\'\'')
_SHAPES = 'Write {"cat": "0001111"}, lines like cat: 0 0 1 1, or a table with a column for each concept.'
_MAX_UNCOVERED = 0.5  # seconds at either end of the clip
# Saving or scaling a clip changes the mean colour of a ninth of a frame by far less than this, of 255.
_SAME_COLOUR = 20

Column = TypeVar("Column")


@dataclass(frozen=True)
class FileLabeller:
    """Holds a label for each sampled frame, for each frame of the clip, or for each time that it lists."""

    text: str
    name: str = "label file"
    identity = None
    joint = False

    @classmethod
    def read(cls, path: str | Path) -> "FileLabeller":
        return cls(read_text(path), Path(path).name)

    def clips(self) -> dict[str, list[str]]:
        """The concepts of each clip, in a JSON file that holds several clips under their file names."""
        data = _json(self.text)
        if not _by_clip(data):
            raise TSGError(f'{self.name} must name its clips, as in {{"clip.mp4": {{"cat": "0001111"}}}}.')
        return {name: list(entry) for name, entry in data.items()}

    def label(self, clip: Clip, subjects: Sequence[Subject], progress: Progress | None = None) -> Labels:
        traces = {}
        for name, (indices, trace) in self.placed(clip, subjects).items():
            places = [nearest(indices, index) for index in clip.indices]
            probabilities = trace.probabilities and tuple(trace.probabilities[at] for at in places)
            traces[name] = Trace(tuple(trace.labels[at] for at in places), probabilities, trace.warning)
        return Labels(traces)

    def placed(
        self, clip: Clip, subjects: Sequence[Subject], steered: Sequence[int] = ()
    ) -> dict[str, tuple[Sequence[int], Trace]]:
        """All of each concept's labels, with the frames of the clip that they belong to."""
        try:
            traces, axis = _read(self.text, clip, subjects)
            return {
                name: (_frames(name, trace, axis, clip, steered), trace) for name, trace in traces.items()
            }
        except TSGError as error:
            raise TSGError(f"{self.name}: {error}") from error


def _read(text: str, clip: Clip, subjects: Sequence[Subject]) -> tuple[dict[str, Trace], Axis | None]:
    text = unicodedata.normalize("NFKC", text).replace("\ufeff", "").replace("\u200b", "")
    text = _ASIDE.sub("", text.rstrip("\x1a"))
    if not text.strip():
        raise TSGError(f"the file is empty. {_SHAPES}")
    if not text.lstrip().startswith(("{", "[")):
        columns, axis = read_columns(text.translate(_QUOTES), subjects)
        return {subject.name: trace_of(_column(columns, subject)) for subject in subjects}, axis
    data = _json(text)
    labels = _clip_entry(data["labels"] if isinstance(data.get("labels"), dict) else data, clip.name)
    traces = {s.name: trace_of(cells_of(_column(list(labels.items()), s), s.name)) for s in subjects}
    axis, warning = _report_axis(data, clip)
    return {n: replace(_with_probabilities(t, data, n), warning=warning) for n, t in traces.items()}, axis


def _frames(name: str, trace: Trace, axis: Axis | None, clip: Clip, steered: Sequence[int]) -> Sequence[int]:
    count = len(trace.labels)
    usual = (clip.indices, range(clip.length), steered, sample_indices(clip.length))
    counted = next((indices for indices in usual if indices and len(indices) == count), None)
    if axis and len(axis.values) == count and (times := _times(axis, clip)):
        gap, seconds = (times[-1] - times[0]) / (count - 1), float(clip.seconds)
        if max(times[0], abs(times[-1] - seconds)) > min(gap, _MAX_UNCOVERED) + 0.01:
            raise TSGError(
                f"its {'times' if axis.unit == 'seconds' else 'frames'} cover {times[0]:g} s to "
                f"{times[-1]:g} s, and the clip lasts {seconds:g} s. Label the whole clip, or check that "
                "this is its file."
            )
        # Times are usually rounded, so those that are near the usual frames mean these.
        if not counted or any(abs(t - i / clip.rate) > 0.051 for t, i in zip(times, counted, strict=True)):
            return [min(round(time * clip.rate), clip.length - 1) for time in times]
    if counted is None:
        raise TSGError(
            f"{name} has {count} labels, but {len(clip.frames)} of the clip's {clip.length} frames "
            "are sampled. Give one for each sampled frame or for each frame, or change how many are sampled."
        )
    return counted


def _times(axis: Axis, clip: Clip) -> Sequence[float] | None:
    """None for rows that are only counted off."""
    if axis.unit == "seconds":
        return axis.values
    if axis.values[-1] - axis.values[0] == len(axis.values) - 1:
        return None
    return [(frame - (axis.values[0] == 1)) / clip.rate for frame in axis.values]  # it may count from 1


def _numbers(values: object) -> list[float]:
    """A rising list of plausible numbers, or else an empty one."""
    if not (isinstance(values, list) and all(isinstance(v, int | float) and 0 <= v < 1e9 for v in values)):
        return []
    return values if values[1:] and values == sorted(values) else []


def _report_axis(data: Mapping[str, Any], clip: Clip) -> tuple[Axis | None, str]:
    """Where a report's labels lie, and a warning if it may be another clip's. Raises if it surely is."""
    made_for, frames, times = data.get("clip"), _numbers(data.get("frames")), _numbers(data.get("times"))
    if not (isinstance(made_for, dict) and frames and times):
        return None, ""
    name, same_length = str(made_for.get("name") or ""), made_for.get("length") == clip.length
    axis = Axis("seconds", [frame / float(clip.rate) for frame in frames] if same_length else times)
    looks_alike = _looks_alike(data.get("colours"), axis.values, clip)
    if looks_alike is False or abs(axis.values[-1] - clip.seconds) > clip.seconds / 10:
        difference = "pictures differ" if looks_alike is False else "length differs"
        raise TSGError(
            f"this report was made for another clip ({name or 'unnamed'}, {times[-1]:g} s), whose "
            f"{difference} "
            'from this one. Check this clip anew, or delete the key "clip" to use these labels anyway.'
        )
    if looks_alike or (same_length and name == unicodedata.normalize("NFKC", clip.name)):
        return axis, ""
    return axis, (
        f"The labels come from a report on {name or 'an unnamed clip'}, which may not be this clip. Make "
        "sure that it is."
    )


def _looks_alike(colours: object, times: Sequence[float], clip: Clip) -> bool | None:
    """None if the report keeps no colours of the frames that are sampled now."""
    if not isinstance(colours, list):
        return None
    now = dict(zip(clip.indices, clip.colours, strict=True))
    pairs = [(then, now.get(round(time * clip.rate))) for time, then in zip(times, colours, strict=False)]
    differences = [
        abs(one - other)
        for then, here in pairs
        if here and isinstance(then, str) and re.fullmatch(f"[0-9a-f]{{{len(here)}}}", then)
        for one, other in zip(bytes.fromhex(then), bytes.fromhex(here), strict=True)
    ]
    return max(differences) <= _SAME_COLOUR if differences else None


def _column(columns: Sequence[tuple[str, Column]], subject: Subject) -> Column:
    for wanted in (subject.name, subject.description):
        found = [cells for name, cells in columns if fold_label(name) == fold_label(wanted)]
        if len(found) > 1:
            raise TSGError(f"{subject.name} is labelled {len(found)} times. Keep one.")
        if found:
            return found[0]
    names = ", ".join(name for name, _ in columns[:20] if name) or "none"
    raise TSGError(f"there are no labels for {subject.name}; the names found are: {names}. {_SHAPES}")


def _json(text: str) -> dict[str, Any]:
    try:
        data = json.loads(text if '"' in text else text.translate(_QUOTES), object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise TSGError(
            f"line {error.lineno}, column {error.colno}: {error.msg}. JSON needs straight double quotes, no "
            "comments and no comma before a closing bracket."
        ) from error
    except TSGError:
        raise
    except ValueError as error:  # Python refuses to read thousands of digits
        raise TSGError(f"it holds a number that is far too long. Put labels in quotes. {_SHAPES}") from error
    except RecursionError as error:
        raise TSGError(f"the brackets are nested too deeply. {_SHAPES}") from error
    if not isinstance(data, dict):
        raise TSGError(f"the JSON is a list, not an object with a key for each concept. {_SHAPES}")
    version = data.get("version", VERSION)
    if re.fullmatch(r"[1-9][\d.]{0,3}", word(version)) and word(version) not in ("1", "1.0"):
        raise TSGError(f"its format is version {version}, and this release reads {VERSION}. Update the pack.")
    return data


def _unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) is not value:
            raise TSGError(f"the key {key} appears twice. Keep one.")
    return found


def _by_clip(labels: Mapping[str, Any]) -> bool:
    return bool(labels) and all(isinstance(entry, dict) for entry in labels.values())


def _clip_entry(labels: dict[str, Any], clip_name: str) -> dict[str, Any]:
    """A file may hold several clips, each under its file name."""
    if not _by_clip(labels):
        return labels
    wanted = unicodedata.normalize("NFKC", clip_name)
    for name in (wanted, Path(wanted).stem):
        if name in labels:
            return dict(labels[name])
    raise TSGError(f"it labels {', '.join(list(labels)[:20])}, and not {clip_name or 'a clip with no name'}.")


def _with_probabilities(trace: Trace, data: Mapping[str, Any], name: str) -> Trace:
    """A report's probabilities are kept, unless someone has since corrected its labels."""
    stored = data.get("probabilities")
    values = stored.get(name) if isinstance(stored, dict) else None
    if not (isinstance(values, list) and len(values) == len(trace.labels)):
        return trace
    for label, p in zip(trace.labels, values, strict=True):
        if not (isinstance(p, int | float) and 0 <= p <= 1 and label in (None, p >= 0.5)):
            return trace
    return Trace(trace.labels, tuple(values))
