"""The settings of Algorithm 3, with the paper's defaults, and of planned mode."""

import math
import re
import unicodedata
from dataclasses import dataclass
from numbers import Integral, Real
from typing import ClassVar

from ..errors import TSGError

MODES = ("cfg+tsg", "direct", "planned")
DEFAULT_SHARE = 0.3

_UNUSED = {
    "cfg+tsg": ("ramp",),
    "direct": ("rho", "cap", "ramp"),
    "planned": ("rho", "tau", "clip_min", "clip_max", "cap"),
}
_RANGE = re.compile(r"(\d{1,9})(?:(-)(\d{1,9})?)?")


def parse_ranges(text: str, name: str) -> tuple[tuple[int, int | None], ...]:
    """Read "0-9, 20, 25-" as inclusive (first, last) pairs. An open end is None."""
    plain = unicodedata.normalize("NFKC", text).strip().lower()
    if plain in ("", "all"):
        return ((0, None),)
    parts = re.findall(r"[^\s,、]+", re.sub(r"\s*[-–—]\s*", "-", plain))
    ranges = []
    for part in parts or [plain]:
        match = _RANGE.fullmatch(part)
        if match is None:
            raise TSGError(
                f'{name} has "{part}", which is not a number or a range. Count from 0 and write, '
                f'for example, "0-9, 20" or "15-", or leave it empty for all {name}.'
            )
        first = int(match[1])
        last = int(match[3]) if match[3] else None if match[2] else first
        if last is not None and last < first:
            raise TSGError(f'{name} has the range "{part}", which runs backwards. Write "{last}-{first}".')
        ranges.append((first, last))
    return tuple(ranges)


def _select(text: str, name: str, count: int) -> tuple[int, ...]:
    chosen: set[int] = set()
    for first, last in parse_ranges(text, name):
        highest = first if last is None else last
        if highest >= count:
            raise TSGError(
                f"{name} asks for number {highest}, but this model has {count} {name}, numbered 0 to "
                f"{count - 1}. Choose among those, or leave it empty for all."
            )
        chosen.update(range(first, count if last is None else last + 1))
    return tuple(sorted(chosen))


@dataclass(frozen=True)
class Settings:
    rho: float = 1.0  # the size of TSG's contribution relative to CFG's (Eq. 1)
    eta: float = 1.0  # the largest bias of a concept, before centring and clipping
    n_tsg: int | None = None  # guided steps; None is the mode's `share` of them
    mode: str = "cfg+tsg"
    tau: float = 1.0  # the calibration's temperature (Eq. 2)
    clip_min: float = -1.0
    clip_max: float = 1.0
    layers: str = ""
    heads: str = ""
    ramp: float = 0.0  # planned mode: the seconds that a change takes
    cap: float = 0.0  # the largest lambda of Eq. 1, as a multiple of the CFG scale; 0 is no limit

    modes: ClassVar[tuple[str, ...]] = MODES

    def __post_init__(self) -> None:
        self._check_numbers()
        if self.n_tsg is not None and (not isinstance(self.n_tsg, Integral) or self.n_tsg < 0):
            raise TSGError(
                f"n_tsg must be a whole number of steps, 0 or more, not {self.n_tsg!r}. "
                f"By default the first {DEFAULT_SHARE:.0%} of the steps are guided, "
                "or all of them in planned mode."
            )
        if self.mode not in self.modes:
            raise TSGError(f"mode must be {' or '.join(self.modes)}, not {self.mode!r}.")
        for name in ("layers", "heads"):
            text = getattr(self, name)
            if not isinstance(text, str):
                raise TSGError(f'{name} must be text such as "0-9, 20", not {text!r}.')
            parse_ranges(text, name)

    def _check_numbers(self) -> None:
        for name in ("rho", "eta", "tau", "clip_min", "clip_max", "ramp", "cap"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not math.isfinite(value):
                raise TSGError(f"{name} must be a finite number, not {value!r}.")
        for name, value in (("rho", self.rho), ("eta", self.eta)):
            if value < 0:
                raise TSGError(f"{name} must be 0 or more, not {value}. The default is 1; 0 turns TSG off.")
        for name, value in (("ramp", self.ramp), ("cap", self.cap)):
            if value < 0:
                raise TSGError(f"{name} must be 0 or more, not {value}. The default, 0, is no {name}.")
        if self.tau <= 0:
            raise TSGError(f"tau must be above 0, not {self.tau}. The default is 1.")
        if not self.clip_min <= 0 <= self.clip_max or self.clip_min == self.clip_max:
            raise TSGError(
                f"The clip range [{self.clip_min}, {self.clip_max}] must contain 0 and be wider than a "
                "point, because biases are centred on 0. The default is [-1, 1]."
            )

    @property
    def active(self) -> bool:
        """Whether anything is steered. If not, hosts sample with stock CFG."""
        return self.rho > 0 and self.eta > 0 and self.n_tsg != 0

    @property
    def paired(self) -> bool:
        """Whether a guided step runs the prompt twice and applies Eq. 1. Other modes steer its one pass."""
        return self.mode == "cfg+tsg"

    @property
    def planned(self) -> bool:
        """Whether the bias comes from a plan, and not from the score's gradient."""
        return self.mode not in ("cfg+tsg", "direct")

    @property
    def share(self) -> float:
        """The part of the noise schedule that is guided when n_tsg is None."""
        return 1.0 if self.planned else DEFAULT_SHARE

    def describe(self) -> str:
        if self.planned:
            return f"{self.mode}, strength {self.eta:g}" + (f", ramp {self.ramp:g}s" if self.ramp else "")
        strength = f"rho {self.rho:g}" if self.paired else self.mode
        cap = f", cap {self.cap:g}" if self.paired and self.cap else ""
        return f"{strength}, eta {self.eta:g}, clip {self.clip_min:g} to {self.clip_max:g}{cap}"

    def unused(self) -> str | None:
        """A warning that names the values which were changed, and which this mode does not read."""
        values = {name: getattr(self, name) for name in _UNUSED.get(self.mode, ()) if self.active}
        changed = [f"{name} {value:g}" for name, value in values.items() if value != getattr(Settings, name)]
        strength = " Its strength is eta." if not self.paired else ""
        return f"The mode {self.mode} ignores {', '.join(changed)}.{strength}" if changed else None

    def guided_steps(self, total: int) -> int:
        """How many of `total` evenly spaced steps are guided. `schedule.py` places any others."""
        if not self.active:
            return 0
        if self.n_tsg is None:
            return math.ceil(round(self.share * total, 6))
        return min(self.n_tsg, total)

    def select_layers(self, count: int) -> tuple[int, ...]:
        return _select(self.layers, "layers", count)

    def select_heads(self, count: int) -> tuple[int, ...]:
        return _select(self.heads, "heads", count)
