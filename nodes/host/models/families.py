"""The models that can be steered."""

from typing import Any

from ....tsg_core.errors import TSGError
from .cogvideox.family import CogVideoX
from .family import Family
from .ltx import LTX2
from .minimax import MiniMaxH3
from .wan import Wan

FAMILIES: tuple[type[Family], ...] = (Wan, CogVideoX, LTX2, MiniMaxH3)


def family_of(patcher: Any) -> type[Family]:
    for family in FAMILIES:
        if family.accepts(patcher):
            return family
    supported = "; ".join(family.name for family in FAMILIES)
    raise TSGError(
        f"TSG cannot steer this model ({type(patcher.model).__name__}). Load one of these: {supported}."
    )
