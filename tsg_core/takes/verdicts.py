"""What was found of each line, in the finished video's seconds. It reads reports as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..checker.findings import worst
from ..language.read_back import in_seconds
from ..logic.runs import runs_of, stretches

Json = dict[str, Any]
_READ = (
    "satisfied",
    "outcome",
    "lines",
    "ordered_beats",
    "sound_and_cuts",
    "heard",
    "steered",
    "windows",
    "clip",
)
_ORDER = {"beat": 0, "line": 0}  # Beats with no times have one verdict, which is the whole prompt's.


class Checked(NamedTuple):
    report: Mapping[str, Any]
    start: float = 0  # where its clip starts in the video


def essentials(report: Mapping[str, Any]) -> Json:
    """All of a report that is read here."""
    return {key: report[key] for key in _READ}


def _verdicts(report: Mapping[str, Any], start: float) -> Iterator[Json]:
    frames, labels = report["steered"]["frames"], report["steered"]["labels"]
    times = [start + frame * report["clip"]["seconds"] / (report["clip"]["length"] - 1) for frame in frames]

    def seconds(run: range) -> list[float]:
        """From halfway to the frame before, to halfway to the frame after."""
        before, after = times[max(run[0] - 1, 0)], times[min(run[-1] + 1, len(times) - 1)]
        return [(before + times[run[0]]) / 2, (times[run[-1]] + after) / 2]

    for line in report["lines"]:
        wanted = {
            own["concept"] for own in report["windows"] if own["line"] == line["line"] and own["present"]
        }
        shown = runs_of(labels[wanted.pop()]) if len(wanted) == 1 else ()
        failing = stretches({frames.index(frame) for frame in line["failing_frames"]})
        words = line["words"] + f" ({line['timing']})" * bool(line["timing"])
        seen = [seconds(run) for label, run in shown if label == "present"]
        verdict = {**line, "words": f"{words}.", "failing": list(map(seconds, failing)), "seen": seen}
        yield {**verdict, **_ORDER, "seen": []} if line["beat"] and report["ordered_beats"] else verdict
    for found in report["sound_and_cuts"]:
        failing_seconds = [[start + time for time in found["wanted"]]] * (found["outcome"] != "satisfied")
        yield {**found, "failing": failing_seconds, "seen": []}


def _with_order(verdicts: list[Json], beats: int) -> list[Json]:
    """A beat with no time passes only if they all come in order, whatever its own cut and speech do."""
    order = next((each for each in verdicts if not (each["beat"] or each["line"])), None)
    if order is None:
        return verdicts
    if order["outcome"] != "satisfied":
        return [each for each in verdicts if not each["beat"] or each["outcome"] != "satisfied"]
    unjudged = set(range(1, beats + 1)) - {each["beat"] for each in verdicts}
    return [*verdicts, *({**order, "beat": beat} for beat in sorted(unjudged))]


def timeline_of(clips: Sequence[Checked]) -> Json:
    """`Take` in web/src/results/protocol.ts."""
    lines: dict[tuple[int, int], list[Json]] = {}
    for report, start in clips:
        where = f"In the clip from {in_seconds(start)}, in its own seconds: " * bool(start)
        for verdict in _verdicts(report, start):
            lines.setdefault((verdict["beat"], verdict["line"]), []).append(
                {**verdict, "words": where + verdict["words"]}
            )
    verdicts = [
        {
            "beat": beat,
            "line": line,
            "outcome": (outcome := worst(each["outcome"] for each in own)),
            "words": [
                each["words"] for each in own if each["outcome"] != "satisfied" or outcome == "satisfied"
            ],
            **{key: [span for each in own for span in each[key]] for key in ("failing", "seen")},
        }
        for (beat, line), own in sorted(lines.items())
    ]
    if ordered := max((report["ordered_beats"] for report, _ in clips), default=0):
        verdicts = _with_order(verdicts, ordered)
    heard = [
        {"text": word["text"].strip(), "start": start + word["start"], "end": start + word["end"]}
        for report, start in clips
        for word in report["heard"] or ()
    ]
    overall = worst(report["outcome"] for report, _ in clips) if clips else None
    return {"outcome": overall, "verdicts": verdicts, "heard": heard}
