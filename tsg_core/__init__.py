"""Temporal Specification Guidance."""

from .errors import SpecError, TSGError
from .logic.spec import Spec

__all__ = ["Spec", "SpecError", "TSGError"]
