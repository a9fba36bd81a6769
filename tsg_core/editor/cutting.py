"""Splitting a beat, merging two and swapping two. Timed sentences of the spec are cut alike."""

import re
from collections.abc import Sequence
from fractions import Fraction

from ..errors import Change, TSGError
from ..language.beats.as_sentences import sentences_of
from ..language.beats.excerpt import Kept, excerpt
from ..language.dialogue import dialogue_in, silenced
from ..language.search import STOPS
from . import beats, blocks
from .changes import insertion, written
from .document import Bar, Document
from .edits import Edited, checked, editable_bar, rewritten

_CLAUSE_END = re.compile(r"[,;，；] ?(?:and then |and |then )?| and then | then ")


def _block(document: Document, index: int) -> Bar:
    bar, _ = editable_bar(document, index)
    if not bar.edges:
        raise TSGError("Only a beat or a timed sentence can be split, merged or swapped.")
    return bar


def _following(document: Document, index: int) -> int:
    """The next in time, among the prompt's beats or among the spec's sentences."""
    bar = _block(document, index)
    later = [
        (other.edges, place)
        for place, other in enumerate(document.bars)
        if other.edges
        and bar.edges
        and other.edges > bar.edges
        and bool(other.requirement.beat) == bool(bar.requirement.beat)
    ]
    if not later:
        raise TSGError("No beat follows this one. Select the one before it.")
    return min(later)[1]


def _words(document: Document, bar: Bar) -> str:
    assert bar.atom
    return " ".join(document.spec.source[written(bar.atom)].split())


def _halves(words: str, share: float) -> tuple[str, str]:
    """At the sentence or the clause nearest to that share. With only one, both halves keep its words."""
    if (sentences := sentences_of(words, most=len(words)))[1:] and " ".join(sentences) == words:
        at = min(max(round(share * len(sentences)), 1), len(sentences) - 1)
        return " ".join(sentences[:at]), " ".join(sentences[at:])
    spoken = [each.span for each in dialogue_in(words)]
    ends = [
        found
        for found in _CLAUSE_END.finditer(words.rstrip(" ,;，；"))
        if not any(start - 2 <= found.start() <= end for start, end in spoken)
    ]
    if end := min(ends, key=lambda found: abs(found.start() - share * len(words)), default=None):
        return words[: end.start()], words[end.end() :]
    return words, silenced(words) or words


def _with_beats(document: Document, rows: Sequence[Kept], selected: int) -> Edited:
    """The beats are a document's first bars, so a bar's id is also its beat's place."""
    prompt, start = document.spec.prompt, document.spec.source.prompt_start
    if prompt.timing == "shares":  # their unit may change, so all are written
        rows = [
            row
            if row.start is not None
            else Kept(row.place, row.words, *document.bars[row.place].edges or ())
            for row in rows
        ]
    after = checked(
        document, [Change(start, start + len(prompt.text), excerpt(prompt, rows, document.clock))]
    )
    if [beat.text for beat in after.spec.prompt.beats] != [row.words for row in rows]:
        cause = "That would change how the beats are read" if rows[1:] else "This layout needs two beats"
        raise TSGError(f"{cause}. Edit it in the prompt.")
    return Edited(after, selected)


def _rows(document: Document) -> list[Kept]:
    return [Kept(place, beat.text) for place, beat in enumerate(document.spec.prompt.beats)]


def _with_times(document: Document, bar: Bar) -> Document:
    """Beats in equal shares would all move if there were one more or fewer."""
    if not bar.requirement.beat or document.spec.prompt.timing != "order":
        return document
    assert bar.edges
    return beats.move(document, bar.requirement.beat - 1, bar.edges, {}).document


def split(document: Document, bar: int, frame: int) -> Edited:
    old = _block(document, bar)
    if not old.first < frame < old.last:
        raise TSGError("This beat is too short to split there. Make it longer first.")
    first, second = _halves(_words(document, old), (frame - old.first) / (old.last - old.first))
    if not old.requirement.beat:
        twice = checked(document, [insertion(old.requirement.span.end, f"\n{old.requirement.source}")])
        twice = blocks.move(twice, bar + 1, frame, old.last, False).document
        twice = blocks.move(twice, bar, old.first, frame, False).document
        return blocks.reword(blocks.reword(twice, bar, first).document, bar + 1, second)
    document, at = _with_times(document, old), blocks.edge_at(document, 0, frame)
    rows, own = _rows(document), document.spec.prompt.beats
    start, end = (None, None) if document.spec.prompt.timing == "times" else old.edges or (None, None)
    # A first shot may have no time, and the second half needs one.
    timed = next((place for place in range(bar, len(own)) if own[place].marker.stamp), bar)
    rows[bar : bar + 1] = (
        Kept(bar, first, start, at),
        Kept(timed, second, at, end if timed == bar else old.edges and old.edges[1]),
    )
    return _with_beats(document, rows, bar + 1)


def _end_as_written(document: Document, bar: Bar) -> Fraction:
    """`2-5s` keeps its 5, though the model makes 4.8 s."""
    assert bar.edges and bar.clause
    high = bar.clause.interval.high
    return high.value if high.in_seconds and high.digits else bar.edges[1]


def merge(document: Document, bar: int) -> Edited:
    place = _following(document, bar)
    old, other = document.bars[bar], document.bars[place]
    first, second = _words(document, old), _words(document, other)
    joiner = " " if first.rstrip("\"'”」").removesuffix("</d>").endswith(tuple(STOPS)) else ", then "
    words = first if first == second else f"{first}{joiner}{second}"
    if not old.requirement.beat:
        after = blocks.move(document, bar, old.first, max(old.last, other.last), False).document
        after = blocks.reword(after, bar, words).document
        return Edited(rewritten(after, after.bars[place].requirement, ""), bar - (place < bar))
    assert old.edges
    document = _with_times(document, old)
    rows, start = _rows(document), None if document.spec.prompt.timing == "times" else old.edges[0]
    rows[bar] = Kept(bar, words, start, max(_end_as_written(document, each) for each in (old, other)))
    del rows[place]
    return _with_beats(document, rows, bar - (place < bar))


def swap(document: Document, bar: int) -> Edited:
    """Each keeps its length, where the two meet. The selection follows the words."""
    place = _following(document, bar)
    old, other = document.bars[bar], document.bars[place]
    assert old.atom and other.atom
    changes = [
        Change(*written(old.atom), _words(document, other)),
        Change(*written(other.atom), _words(document, old)),
    ]
    after, boundary = beats.with_changes(document, changes), old.first + other.last - other.first
    has_times = not old.requirement.beat or document.spec.prompt.timing != "order"
    if has_times and old.last == other.first != boundary:
        after = blocks.move(after, bar, old.first, boundary, True).document
    return Edited(after, place)
