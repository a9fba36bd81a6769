"""One spec for a video that is made as a chain of clips, each continuing the one before."""

from .parts import Part
from .whole import ChainedSpec

__all__ = ["ChainedSpec", "Part"]
