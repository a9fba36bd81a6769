"""A node's progress bar, which is also where Cancel takes effect."""

from comfy import model_management
from comfy.utils import ProgressBar

from ...tsg_core.checker.labels import Progress


def progress_bar(part: int = 0, parts: int = 1) -> Progress:
    """Reports on one of several equal parts of the node's work."""
    bar = ProgressBar(parts)

    def show(done: int, total: int) -> None:
        model_management.throw_exception_if_processing_interrupted()
        bar.update_absolute(part * total + done, parts * total)

    return show
