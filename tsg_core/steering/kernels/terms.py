"""The score's circuit multiplied out, so that one GPU kernel can differentiate it.

The 11 templates and the plain-word lines become a product of a few sums of a few products of literals.
A spec that would grow too large this way is left to `SpecGrid.logit_gradient`.
"""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, product

import torch
from torch import Tensor

from ...language.spec import SpecGrid
from ...logic.circuit import FIRST_LITERAL, Circuit
from .keys import power_of_two

_MOST_TERMS = 256
_MOST_CELLS = 1024
_MOST_GATES = 4096

Term = Counter[int]  # how often each literal is multiplied
Factors = list[list[Term]]  # a product of sums


def _multiply(terms: tuple[Term, ...] | list[Term]) -> Term:
    total: Term = Counter()
    for term in terms:
        total.update(term)
    return total


def _gate(is_sum: bool, inputs: list[Factors]) -> Factors | None:
    if is_sum:
        if sum(math.prod(map(len, factors)) for factors in inputs) > _MOST_TERMS:
            return None
        return [[_multiply(choice) for factors in inputs for choice in product(*factors)]]
    sums = [terms for factors in inputs for terms in factors]
    single = _multiply([terms[0] for terms in sums if len(terms) == 1])
    merged = [terms for terms in sums if len(terms) != 1] + ([[single]] if single else [])
    return merged if sum(map(len, merged)) <= _MOST_TERMS else None


def _expand(circuit: Circuit, root: int) -> Factors | None:
    false: Factors = [[]]
    nodes: list[Factors | None] = [false, []]
    nodes += ([[Counter([literal])]] for literal in range(FIRST_LITERAL, circuit.first_gate))
    for is_sum, inputs in circuit.gates:
        known = [factors for node in inputs if (factors := nodes[node]) is not None]
        nodes.append(_gate(is_sum, known) if len(known) == len(inputs) else None)
    return nodes[root]


@dataclass(frozen=True)
class TermTable:
    """S = sum over groups of logsumexp over the group's terms of (counts . log literals)."""

    counts: Tensor  # [terms, present or absent, concepts, frames], the last two padded to powers of two
    ends: Tensor  # [groups]: where each group's terms end

    @classmethod
    def build(cls, grid: SpecGrid, device: torch.device) -> "TermTable | None":
        shape = (power_of_two(len(grid.concepts)), power_of_two(grid.frames))
        if math.prod(shape) > _MOST_CELLS:
            return None
        circuit, root = grid.scored
        groups = _expand(circuit, root) if len(circuit.gates) <= _MOST_GATES else None
        if not groups or not all(groups):
            return None
        terms = [term for group in groups for term in group]
        rows = [[term[node] for node in range(FIRST_LITERAL, circuit.first_gate)] for term in terms]
        counts = torch.tensor(rows, dtype=torch.float32, device="cpu").view(len(terms), 2, -1, grid.frames)
        counts = torch.nn.functional.pad(counts, (0, shape[1] - grid.frames, 0, shape[0] - counts.shape[2]))
        ends = torch.tensor(list(accumulate(map(len, groups))), dtype=torch.int32, device=device)
        return cls(counts.to(device), ends)
