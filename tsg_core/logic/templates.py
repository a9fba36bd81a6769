"""The paper's 11 templates (appendix D), and specs from binary masks (appendix E.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ..errors import TSGError
from .formula import Bound, Interval, equal_part
from .notation import format_interval, format_name
from .runs import runs_of


@dataclass(frozen=True)
class Template:
    id: str
    title: str
    roles: tuple[str, ...]
    pattern: str  # {0} is the first role
    weak: bool = False  # the paper's steering gained only about 2 points on it

    def text(self, names: Sequence[str]) -> str:
        """The spec, with one concept for each role."""
        if len(names) != len(self.roles):
            roles = ", ".join(self.roles)
            raise TSGError(f"{self.title} takes {len(self.roles)} concepts ({roles}), not {len(names)}.")
        return self.pattern.format(*map(format_name, names))


def _phases(*phases: str) -> str:
    """The paper's S2 and S3."""
    bodies = [f"({phase})" if " " in phase else phase for phase in phases]
    return "\n".join(
        f"hold{format_interval(equal_part(i, len(bodies)))} {body}" for i, body in enumerate(bodies)
    )


TEMPLATES = (
    Template(
        "2st", "Two-state transition", ("first state", "second state"), _phases("{0} & !{1}", "{1} & !{0}")
    ),
    Template(
        "tst",
        "Three-state transition",
        ("first state", "second state", "third state"),
        _phases("{0} & !{1} & !{2}", "{1} & !{0} & !{2}", "{2} & !{0} & !{1}"),
    ),
    Template(
        "oe2", "Two ordered entries", ("first entity", "second entity"), _phases("{0} & !{1}", "{0} & {1}")
    ),
    Template(
        "oe3",
        "Three ordered entries",
        ("first entity", "second entity", "third entity"),
        _phases("{0} & !{1} & !{2}", "{0} & {1} & !{2}", "{0} & {1} & {2}"),
        weak=True,
    ),
    Template(
        "hwo",
        "Handover with overlap",
        ("leaving entity", "arriving entity"),
        _phases("{0} & !{1}", "{0} & {1}", "{1} & !{0}"),
        weak=True,
    ),
    Template("exr", "Exit and return", ("entity",), _phases("{0}", "!{0}", "{0}")),
    Template(
        "rsr",
        "Reversible state return",
        ("first state", "middle state"),
        _phases("{0} & !{1}", "{1} & !{0}", "{0} & !{1}"),
    ),
    Template(
        "pst",
        "Persistent-entity transition",
        ("first state", "second state", "anchor"),
        "G {2}\n" + _phases("{0} & !{1}", "{1} & !{0}"),
    ),
    Template(
        "trg",
        "Triggered response",
        ("first state", "response state", "trigger"),
        _phases("{0} & !{1} & !{2}", "{0} & {2} & !{1}", "{1} & {2} & !{0}"),
        weak=True,
    ),
    Template(
        "afs",
        "Alternative final state",
        ("first state", "one ending", "other ending"),
        "G[0, 1/3) ({0} & !{1} & !{2})\nG[2/3, 1] ({1} & !{0} & !{2}) | G[2/3, 1] ({2} & !{0} & !{1})",
    ),
    Template(
        "aec",
        "Anchored entity choice",
        ("one entity", "other entity", "anchor"),
        "G {2}\nG[0, 1/3) (!{0} & !{1})\nG[2/3, 1] ({0} & !{1}) | G[2/3, 1] ({1} & !{0})",
    ),
)


def from_mask(name: str, mask: Sequence[int | bool]) -> str:
    """An Always for each constant stretch of the mask. They are half-open, so they tile any other grid."""
    if len(mask) < 2 or any(value not in (0, 1) for value in mask):
        raise TSGError("A mask is two or more values, each 0 (absent) or 1 (present).")
    last = len(mask) - 1
    lines = []
    for present, run in runs_of(map(bool, mask)):
        start, stop = run.start, run.stop
        low, high = Bound(Fraction(start, last)), Bound(Fraction(min(stop, last), last))
        window = format_interval(Interval(low, high, high_open=stop <= last))
        lines.append(f"G{window} {'' if present else '!'}{format_name(name)}")
    return "\n".join(lines)
