"""Every window of a sequence, in a number of gates linear in its length (appendix B.2).

Algorithm 2's queue is sequential. Here the sequence is cut into blocks as wide as the window, so that each
window is a suffix of one block joined to a prefix of the next, and all blocks can be computed at once.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from .circuit import FALSE, TRUE, Circuit

T = TypeVar("T")
Summary = tuple[int, int]  # Eq. 7's (P, R)


def _slide(
    items: Sequence[T],
    width: int,
    count: int,
    prefixes: Callable[[Sequence[T]], list[T]],
    suffixes: Callable[[Sequence[T]], list[T]],
    join: Callable[[T, T], T],
) -> list[T]:
    windows = []
    for start in range(0, min(count, len(items)), width):
        tails = suffixes(items[start : start + width])[: count - start]
        heads = prefixes(items[start + width : start + width + len(tails) - 1])
        windows.append(tails[0])
        for index, tail in enumerate(tails[1:]):
            windows.append(join(tail, heads[min(index, len(heads) - 1)]) if heads else tail)
    return windows


def folds(circuit: Circuit, is_sum: bool, nodes: Sequence[int], width: int, count: int) -> list[int]:
    """The sum or product of `nodes[t : t + width]` for each t below `count`."""
    if count == 1 or width < 2:
        return [circuit.fold(is_sum, nodes[t : t + max(width, 0)]) for t in range(count)]
    windows = _slide(
        nodes,
        width,
        count,
        lambda block: circuit.scan(is_sum, block),
        lambda block: circuit.scan(is_sum, block[::-1])[::-1],
        lambda tail, head: circuit.fold(is_sum, (tail, head)),
    )
    return windows + [FALSE if is_sum else TRUE] * (count - len(windows))


def _prefixes(items: Sequence[T], join: Callable[[T, T], T]) -> list[T]:
    """A scan by halving: linear work, and logarithmic depth where a loop's would be linear."""
    if len(items) < 2:
        return list(items)
    pairs = _prefixes([join(a, b) for a, b in zip(items[::2], items[1::2], strict=False)], join)
    rest = (pairs[i // 2] if i % 2 else join(pairs[i // 2 - 1], items[i]) for i in range(1, len(items)))
    return [items[0], *rest]


def witnesses(
    circuit: Circuit, left: Sequence[int], right: Sequence[int], width: int, count: int
) -> list[int]:
    """Eq. 7's R over `[t : t + width]` for each t below `count`: `right` somewhere, `left` until then."""
    if width < 1:
        return [FALSE] * count
    if count == 1:
        kept = [TRUE, *circuit.scan(False, left[: width - 1])]
        return [circuit.fold(True, [circuit.product(*pair) for pair in zip(kept, right, strict=False)])]

    def join(first: Summary, second: Summary) -> Summary:  # Eq. 8
        return circuit.product(first[0], second[0]), circuit.sum(
            first[1], circuit.product(first[0], second[1])
        )

    windows = _slide(
        list(zip(left, right, strict=True)),
        width,
        count,
        lambda block: _prefixes(block, join),
        lambda block: _prefixes(block[::-1], lambda later, earlier: join(earlier, later))[::-1],
        join,
    )
    return [found for _, found in windows] + [FALSE] * (count - len(windows))
