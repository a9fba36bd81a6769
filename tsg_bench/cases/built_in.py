"""A benchmark case, and the 220 that come with the pack (built as in appendix D)."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from tsg_core.errors import TSGError
from tsg_core.language.spec import Spec
from tsg_core.logic.notation import format_name, quote
from tsg_core.logic.templates import TEMPLATES, Template

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FIRST_SEED = 5000  # appendix E.1: a case's seed is this plus the number in its id
CREDIT = "The prompts are model-written for this project. They are not the paper's, which are not released."

_DATA = Path(__file__).with_name("data")
_FILE_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)\w[\w-]{0,63}", re.IGNORECASE)


def require_file_name(name: str, what: str) -> None:
    if not _FILE_NAME.fullmatch(name):
        raise TSGError(
            f"The {what} {name!r} cannot be a file name on every system. Use up to 64 letters, digits, "
            "hyphens and underscores, such as dog-01."
        )


@dataclass(frozen=True)
class Target:
    """An object that a detector must find exactly where the mask says (appendix E.6)."""

    name: str  # as the prompt calls it; also the concept's name
    original: str  # the detector class that the prompt was derived from
    mask: str  # "0" or "1" for each of some evenly spaced frames


@dataclass(frozen=True)
class Case:
    id: str
    category: str
    prompt: str
    spec: str
    seed: int
    targets: tuple[Target, ...] = ()  # TempoControl's cases only

    def __post_init__(self) -> None:
        require_file_name(self.id, "id")
        if not 0 <= self.seed < 2**63:
            raise TSGError(f"A seed is a whole number from 0 to 2^63 - 1, not {self.seed}.")

    def require_usable(self, frames: int, seconds: Fraction) -> None:
        try:
            Spec.parse(self.spec).on_grid(frames, seconds).require_usable()
        except TSGError as error:
            raise TSGError(
                f"Case {self.id}, on {frames} frames over {float(seconds):g} s: {error}"
            ) from error


@dataclass(frozen=True)
class Entity:
    kind: str  # "object" or "setting"
    looks: str
    states: Mapping[str, str]


def read_data(name: str) -> dict[str, Any]:
    data: dict[str, Any] = tomllib.loads((_DATA / f"{name}.toml").read_text(encoding="utf-8"))
    return data


@cache
def entities() -> Mapping[str, Entity]:
    kinds = read_data("entities")
    return {name: Entity(kind, **entry) for kind in kinds for name, entry in kinds[kind].items()}


def declaration(concept: str, words: Iterable[str], description: str) -> str:
    return f"let {format_name(concept)} = {', '.join(map(quote, words))} as {quote(description)}"


def _describe(concept: str) -> str:
    entity, _, state = concept.partition("_")
    return entities()[entity].states[state] if state else entities()[entity].looks


def _case(template: Template, name: str, entry: Mapping[str, Any]) -> Case:
    # A template takes its roles in the order of the paper's letters.
    bindings = dict(chain.from_iterable(entry[role].items() for role in "ABCE" if role in entry))
    lines = [declaration(concept, words, _describe(concept)) for concept, words in bindings.items()]
    spec = "\n".join([*lines, template.text(list(bindings))])
    return Case(name, template.id, entry["prompt"], spec, FIRST_SEED + int(name.rpartition("-")[2]))


@cache
def load_cases() -> tuple[Case, ...]:
    """Twenty cases for each template. A case's category is its template's id."""
    return tuple(_case(t, name, entry) for t in TEMPLATES for name, entry in read_data(t.id).items())


def by_category(cases: Iterable[Case]) -> dict[str, list[Case]]:
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(case.category, []).append(case)
    return groups


def category_title(category: str) -> str:
    return next((template.title for template in TEMPLATES if template.id == category), category)


def choose(cases: Sequence[Case], categories: Sequence[str] = (), limit: int | None = None) -> list[Case]:
    """The cases of some categories, taken from each in turn up to the limit. Their order is kept."""
    groups, categories = by_category(cases), [category.lower() for category in categories]
    if unknown := [category for category in categories if category not in groups]:
        raise TSGError(f"There is no category {unknown[0]!r}. Choose among {', '.join(groups)}.")
    if limit is not None and limit < 1:
        raise TSGError(f"The number of cases must be at least 1, not {limit}.")
    wanted = [group for category, group in groups.items() if category in categories or not categories]
    in_turn = [case.id for case in chain.from_iterable(zip_longest(*wanted)) if case]
    chosen = set(in_turn[:limit])
    return [case for case in cases if case.id in chosen]
