"""Draws a report: the film strip, and each concept's observed lane under its required windows."""

from PIL import Image

from ..logic.formula import Atom, walk
from ..logic.windows import Window
from ..media.sheet import BAD, GOOD, INK, MUTED, UNCLEAR, Sheet
from .report import Report

_MAX_FINDINGS = 40


def draw_report(report: Report, note: str = "") -> Image.Image:
    clip = report.clip
    sheet = Sheet(len(clip.frames), clip.seconds)
    sheet.text(report.headline, size=28, colour=GOOD if report.satisfied else BAD)
    sampled = f"{len(clip.frames)} of {clip.length} frames labelled by {report.labeller}"
    sheet.text(" · ".join(filter(None, (note, clip.name, sampled))), size=15, colour=MUTED)
    sheet.gap()
    sheet.film_strip(clip.frames, marked={frame for line in report.lines for frame in line.failing}, rows=2)
    sheet.ruler()
    required = report.grid.windows()
    for name, labels in report.labels.items():
        own = [window for window in required if window.concept == name]
        sheet.gap()
        sheet.windows("required", own)
        sheet.labels(name, labels, _blamed(report, name, own))
    sheet.gap()
    sheet.legend()
    sheet.gap()
    findings = report.findings()
    for holds, words in findings[:_MAX_FINDINGS]:
        sheet.text(words, colour=INK if holds else BAD)
    if len(findings) > _MAX_FINDINGS:
        sheet.text(f"The report has {len(findings) - _MAX_FINDINGS} more lines.", colour=MUTED)
    for caution in report.cautions():
        sheet.text(caution, colour=UNCLEAR)
    return sheet.image()


def _blamed(report: Report, name: str, required: list[Window]) -> set[int]:
    """The failing frames of the lines that mention a concept, less those where it is as they want it."""
    blamed = set()
    for requirement, line in zip(report.grid.spec.requirements, report.lines, strict=True):
        if not any(isinstance(node, Atom) and node.name == name for node in walk(requirement.formula)):
            continue
        own = [window for window in required if window.line == line.line]
        for frame in line.failing:
            wishes = {window.present for window in own if window.first <= frame <= window.last}
            if not own or wishes - {report.labels[name][frame]}:
                blamed.add(frame)
    return blamed
