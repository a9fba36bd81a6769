"""What a spec says, apart from any frames."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from .concepts import Concept
from .formula import Atom, walk
from .lines import Requirement
from .source import Source


@dataclass(frozen=True)
class ParsedSpec:
    text: str
    requirements: tuple[Requirement, ...] = field(compare=False, repr=False)
    vocabulary: Mapping[str, Concept] = field(compare=False, repr=False)  # unused declarations too
    source: Source = field(compare=False, repr=False)

    @cached_property
    def concepts(self) -> tuple[str, ...]:
        """The names, in order of first use."""
        nodes = (node for requirement in self.requirements for node in walk(requirement.formula))
        return tuple(dict.fromkeys(node.name for node in nodes if isinstance(node, Atom)))

    def concept(self, name: str) -> Concept:
        return self.vocabulary[name]
