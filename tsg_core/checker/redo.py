"""Names the clip to make again when a video that was joined from a chain of clips fails."""

from dataclasses import replace

from ..chain import ChainedSpec
from ..chain.wording import describe_redo
from ..models import TimedSpec
from .report import Report


def with_clip_to_redo(report: Report, spec: TimedSpec) -> Report:
    """A video of another length is not this chain's, and its report already warns of that."""
    if not isinstance(spec, ChainedSpec) or report.grid.clock != spec.clock():
        return report
    doubt = False if report.unclear == "absent" else None
    labels = {name: [doubt if seen is None else seen for seen in row] for name, row in report.judged.items()}
    number = spec.clip_to_redo(labels, (line.line for line in report.lines if not line.holds))
    if number is None:
        return report
    return replace(report, redo_clip=number, warnings=(describe_redo(spec, number), *report.warnings))
