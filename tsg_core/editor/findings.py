"""What is wrong with a document, with the remedies for it, or else a clip that meets it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import Fix, SpecError
from ..language.diagnostics import Diagnostic
from ..language.spec import SpecGrid
from .changes import tidied, without_line
from .document import Document
from .prompts import Prompts

_MAX_DIAGNOSTICS = 100


@dataclass(frozen=True)
class Findings:
    diagnostics: list[Diagnostic]
    clash: Sequence[int] = ()  # line numbers
    example: dict[str, list[bool]] | None = None


def examine(document: Document) -> Findings:
    source = document.spec.source
    found = [Diagnostic.of(source, error) for error in document.errors]
    if not document.spec.requirements:
        return Findings([*found, *document.spec.prompt_warnings()])
    try:
        grid = SpecGrid(document.spec, document.clock)
        diagnostics = grid.diagnostics()
        if found:  # a concept may be used on a line that does not parse yet
            diagnostics = [each for each in diagnostics if each.severity == "error"]
        found = sorted(found + diagnostics, key=lambda each: each.span)
        if any(each.severity == "error" for each in found):
            # A bad window also makes a line impossible, but then the window is what to mark.
            spans = {each.span for each in found}
            return Findings(found, [line.line for line in grid.clash() if line.span in spans])
        return Findings(found, example=grid.example())
    except SpecError as error:
        return Findings(list(dict.fromkeys([*found, Diagnostic.of(source, error)])))


def with_remedies(
    document: Document, findings: Findings, prompts: Prompts
) -> list[tuple[Diagnostic, list[Fix]]]:
    """The language's diagnostics and the prompt's, in the order of the text."""
    clashing = {line.span: line for line in document.spec.requirements if line.line in findings.clash}
    found = []
    for diagnostic in findings.diagnostics[:_MAX_DIAGNOSTICS]:
        own = prompts.for_beats if diagnostic.in_prompt else prompts.for_prose
        remedies = list(own(diagnostic)) or list(diagnostic.fixes)
        if (line := clashing.get(diagnostic.span)) and not line.beat:
            removal = tidied(document, line, [without_line(document.text, line.span)])
            remedies.append(Fix("Delete this line", tuple(removal)))
        found.append((diagnostic, remedies))
    return sorted([*found, *prompts.warnings()], key=lambda each: each[0].span)[:_MAX_DIAGNOSTICS]
