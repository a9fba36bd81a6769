"""Draws a report: the film strip, and each concept's observed lane under its required windows."""

from collections.abc import Sequence

from PIL import Image

from ..media.sheet import BAD, GOOD, INK, MUTED, UNCLEAR, Sheet
from .report import Report
from .steered import nearest

_MAX_FINDINGS = 40
_MAX_LANES = 16
_THUMBNAIL = 240  # pixels across, at least


def draw_report(report: Report, note: str = "") -> Image.Image:
    """It has a column for each frame that was judged."""
    clip, clock = report.clip, report.grid.clock
    sheet = Sheet(clock.frames, clock.seconds, times=[float(clock.time(k)) for k in range(clock.frames)])
    sheet.text(report.headline, size=28, colour=GOOD if report.satisfied else BAD)
    sampled = f"{len(clip.frames)} of {clip.length} frames labelled by {report.labeller}"
    sheet.text(" · ".join(filter(None, (note, clip.name, sampled))), size=15, colour=MUTED)
    sheet.gap()
    broken = set(report.failing_frames)
    marked = {position for position, frame in enumerate(report.steered) if frame in broken}
    sheet.film_strip(_thumbnails(report, sheet.shown(marked)), marked=marked, rows=2)
    sheet.ruler()
    lanes = sorted(report.judged, key=lambda name: not report.blamed[name])[:_MAX_LANES]
    for name in filter(lanes.__contains__, report.judged):
        sheet.gap()
        sheet.windows("required", [window for window in report.windows if window.concept == name])
        sheet.labels(name, report.judged[name], report.blamed[name])
    if len(report.judged) > len(lanes):
        sheet.text(f"The report has {len(report.judged) - len(lanes)} more concepts.", colour=MUTED)
    sheet.gap()
    sheet.legend()
    sheet.gap()
    findings = report.findings()
    if len(findings) > _MAX_FINDINGS:
        findings.sort(key=lambda finding: finding[0])
    for holds, words in findings[:_MAX_FINDINGS]:
        sheet.text(words, colour=INK if holds else BAD)
    if len(findings) > _MAX_FINDINGS:
        sheet.text(f"The report has {len(findings) - _MAX_FINDINGS} more lines.", colour=MUTED)
    for caution in report.cautions()[:_MAX_FINDINGS]:
        sheet.text(caution, colour=UNCLEAR)
    return sheet.image()


def _thumbnails(report: Report, positions: Sequence[int]) -> dict[int, Image.Image]:
    """The sample nearest to each of these frames of the grid."""
    clip = report.clip
    places = {position: nearest(clip.indices, report.steered[position]) for position in positions}
    wanted = set(places.values())
    small = {
        at: frame.reduce(max(1, frame.width // _THUMBNAIL))
        for at, frame in enumerate(clip.frames)
        if at in wanted
    }
    return {position: small[place] for position, place in places.items()}
