"""Writes a number the way that the user wrote the one it replaces."""

from fractions import Fraction

from ..logic.formula import Bound
from ..logic.notation import format_bound


def decimal(number: Fraction) -> str:
    return format_bound(Bound(number, in_seconds=True)).removesuffix("s")


def _padded(old: str, number: Fraction) -> str:
    """With as many leading zeros and decimals as the old one had."""
    mark = "," if "," in old else "."
    (old_whole, _, old_part), (whole, _, part) = old.partition(mark), decimal(number).partition(".")
    whole = whole.zfill(len(old_whole) if old_whole.startswith("0") else 0)
    part = part.ljust(len(old_part) if old_part.endswith("0") or len(old_part) == 3 else 0, "0")
    return f"{whole}{mark}{part}" if part else whole


def written_like(old: str, number: Fraction) -> str:
    if ":" not in old:
        return _padded(old, number)
    *hours, minutes, seconds = old.split(":")
    whole, rest = divmod(number, 60)
    return ":".join([*hours, str(whole).zfill(len(minutes)), _padded(f"0{seconds[1:]}", rest)])
