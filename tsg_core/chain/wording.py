"""What the user is told about a chain."""

from collections.abc import Sequence

from ..language.read_back import in_seconds, listed, read_back
from ..language.source import shorten
from ..logic.formula import names_in
from .whole import ChainedSpec


def _span(chain: ChainedSpec, number: int) -> str:
    link, clock = chain.links[number - 1], chain.clock()
    begins = clock.time(max(link.adds.start - 1, 0))
    return f"{in_seconds(begins)} to {in_seconds(clock.time(link.adds[-1]))}"


def describe_chain(chain: ChainedSpec) -> str:
    lines = []
    for part in chain.parts:
        bare, _ = part.for_prompt("")
        named = [shorten(name) for name in bare.spec.concepts if not part.spec.concept(name).sentence]
        needs = f"; its prompt must name {listed(named)}" if named else ""
        lines.append(f"Clip {part.number}: {_span(chain, part.number)}, {part.length} frames{needs}.")
    if chain.choices > 1:
        lines.append(
            f"The spec can be met in {chain.choices} ways: set choice from 0 to {chain.choices - 1}."
        )
    return "\n".join(lines)


def describe_part(chain: ChainedSpec, number: int) -> str:
    part = chain.part(number)
    title = f"Clip {number} of {len(chain.parts)} adds {_span(chain, number)} of the video."
    elsewhere = {name for name in part.spec.concepts if part.spec.concept(name).sentence}
    elsewhere -= set(part.for_prompt("")[0].spec.concepts)
    own = [line for line in part.spec.requirements if not elsewhere.issuperset(names_in(line.formula))]
    if not own:
        return f"{title} The spec asks nothing of it."
    lines = [f"{line.title.capitalize()}: {read_back(line, part.clock())}" for line in own]
    return "\n".join([f"{title} In its own seconds:", *lines])


def describe_redo(chain: ChainedSpec, number: int) -> str:
    later = " The clips after it start from it, so they are made again too." * (number < len(chain.parts))
    return f"Redo clip {number} ({_span(chain, number)}) with another seed.{later * bool(chain.overlap)}"


def describe_clips(chain: ChainedSpec, verdicts: Sequence[bool | None]) -> str:
    """The clips that have been made so far."""
    reached = in_seconds((chain.length_after(len(verdicts)) - 1) / chain.fps)
    made = f"Clips made: {len(verdicts)} of {len(chain.parts)}, up to {reached}."
    failed = [f"{number} ({_span(chain, number)})" for number, own in enumerate(verdicts, 1) if own is False]
    if failed:
        return f"{made} Not satisfied: clip {listed(failed)}."
    return made + " Each passed its check." * all(verdicts)
