"""Temporal Specification Guidance."""

from .errors import SpecError, TSGError
from .language.spec import Spec

__all__ = ["Spec", "SpecError", "TSGError"]
