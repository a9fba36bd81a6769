"""How often a spec written from a case's prompt is equivalent to the case's own."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import permutations
from typing import Any

from tsg_core.drafting.refusals import NoTiming
from tsg_core.drafting.writer import NoUsableSpec, SpecWriter
from tsg_core.errors import SpecError, TSGError
from tsg_core.language.concepts import Concept
from tsg_core.language.prompt import contains
from tsg_core.language.spec import Spec
from tsg_core.logic.grid import equivalent
from tsg_core.logic.notation import format_name
from tsg_core.logic.templates import TEMPLATES, Template

from ..cases.built_in import Case, by_category, read_data
from ..statistics import share

# Wan's grid for 81 frames at 16 fps, which is also the checker's.
_GRID = (21, 5)
_MEASURES = ("usable", "concepts", "timing", "equivalent")


@dataclass(frozen=True)
class Outcome:
    id: str
    category: str
    usable: bool = False  # a spec was written
    concepts: bool = False  # its concepts pair off with the case's, by their words in the prompt
    timing: bool = False  # it accepts the same timelines under some pairing, whatever the words
    equivalent: bool = False  # it accepts the same timelines, with concepts paired by their words
    spec: str | None = None
    replies: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class EverydayCase(Case):
    pattern: str = ""  # its spec, with {0} for the first concept


def everyday_cases() -> list[Case]:
    """Short, direct prompts, where the benchmark's are roundabout on purpose."""
    return [
        EverydayCase(
            f"everyday-{i}", "everyday", prompt, pattern.format(*map(format_name, words)), 0, (), pattern
        )
        for i, (prompt, words, pattern) in enumerate(read_data("everyday_prompts")["cases"], 1)
    ]


def _template(case: Case, roles: int) -> Template:
    if isinstance(case, EverydayCase):
        return Template(case.id, case.id, ("concept",) * roles, case.pattern)
    return next(template for template in TEMPLATES if template.id == case.category)


def sample(cases: Sequence[Case], per_category: int, seed: int) -> list[Case]:
    """A larger sample with the same seed holds the smaller one."""
    if per_category < 1:
        raise TSGError(f"The number of cases in each category must be at least 1, not {per_category}.")
    generator = random.Random(seed)
    groups = by_category(cases).values()
    return [case for group in groups for case in generator.sample(group, len(group))[:per_category]]


def _same_words(ours: Concept, theirs: Concept) -> bool:
    """Either may have more words: "a tabby cat walks in" is "cat"."""
    pairs = ((a.words, b.words) for a in ours.phrases for b in theirs.phrases)
    return any(contains(a, b) or contains(b, a) for a, b in pairs)


def compare(case: Case, spec: Spec, replies: tuple[str, ...] = ()) -> Outcome:
    roles = list(Spec.parse(case.spec).vocabulary.values())
    template = _template(case, len(roles))
    pairings = []
    for names in permutations(spec.concepts) if len(spec.concepts) == len(roles) else ():
        words = all(map(_same_words, map(spec.concept, names), roles))
        timing = equivalent(
            spec.on_grid(*_GRID).without_order, Spec.parse(template.text(names)).on_grid(*_GRID).without_order
        )
        pairings.append((words, timing))
    concepts, timing = (any(pairing[i] for pairing in pairings) for i in (0, 1))
    return Outcome(
        case.id, case.category, True, concepts, timing, (True, True) in pairings, spec.text, replies
    )


def attempt(writer: SpecWriter, case: Case) -> Outcome:
    try:
        draft = writer.write(case.prompt)
    except (NoTiming, NoUsableSpec, SpecError) as error:
        return Outcome(case.id, case.category, error=str(error))
    return compare(case, draft.spec, draft.replies)


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    def shares(some: Sequence[Outcome]) -> dict[str, Any]:
        return {name: asdict(share([getattr(outcome, name) for outcome in some])) for name in _MEASURES}

    categories = dict.fromkeys(outcome.category for outcome in outcomes)
    return {
        "all": shares(outcomes),
        "without_model": shares(read)
        if (read := [o for o in outcomes if o.usable and not o.replies])
        else None,
        "categories": {name: shares([o for o in outcomes if o.category == name]) for name in categories},
        "cases": [asdict(outcome) for outcome in outcomes],
    }
