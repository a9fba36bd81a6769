"""Counts the ways in which a timeline meets a spec, and finds a timeline that meets it in many.

A way picks one input of every sum in the circuit: one run for a `hold`, one frame for a `sometime`. A
timeline with many ways has long runs, and still meets the spec if the video strays from it a little.
"""

import math
from collections.abc import Sequence

from .circuit import FIRST_LITERAL, Circuit

# A way that needs a literal which the timeline denies still counts this much, which centres changes.
_NEAR_MISS = 0.3
# Of two timelines that are equally good, take the one that shows the concepts in the spec's order.
_TILT = 0.05


def _log_ways(circuit: Circuit, weights: Sequence[float]) -> list[float]:
    """For each node. A way counts as the product of its literals' weights, positive literals first."""
    values = [-math.inf, 0.0, *(math.log(weight) if weight else -math.inf for weight in weights)]
    for is_sum, inputs in circuit.gates:
        terms = [values[node] for node in inputs]
        if not is_sum:
            values.append(sum(terms))
        elif (peak := max(terms)) == -math.inf:
            values.append(peak)
        else:
            values.append(peak + math.log(sum(math.exp(term - peak) for term in terms)))
    return values


def log_ways(circuit: Circuit, root: int, weights: Sequence[float]) -> float:
    return _log_ways(circuit, weights)[root]


def uses(circuit: Circuit, root: int, weights: Sequence[float]) -> list[float]:
    """How often the mean way uses each literal."""
    values = _log_ways(circuit, weights)
    shares = [0.0] * len(values)
    shares[root] = float(values[root] > -math.inf)
    for gate in reversed(range(circuit.first_gate, root + 1)):
        if share := shares[gate]:
            is_sum, inputs = circuit.gates[gate - circuit.first_gate]
            for node in inputs:
                shares[node] += share * math.exp(values[node] - values[gate]) if is_sum else share
    return shares[FIRST_LITERAL : circuit.first_gate]


def _forced(circuit: Circuit, root: int) -> set[int]:
    """The literals that the root needs outright, counted as `uses` counts them."""
    needed = {root}
    for gate in reversed(range(circuit.first_gate, root + 1)):
        is_sum, inputs = circuit.gates[gate - circuit.first_gate]
        if gate in needed and not is_sum:
            needed.update(inputs)
    return {node - FIRST_LITERAL for node in needed if FIRST_LITERAL <= node < circuit.first_gate}


def preferences(circuit: Circuit, root: int, rounds: int) -> list[float]:
    """For each cell, from -1 (absent) to 1 (present): an ascent of the number of ways.

    Each round weights a literal by how much more the ways use it than its negation.
    """
    cells, frames, forced = circuit.cells, circuit.frames, _forced(circuit, root)
    allowed = [(literal + cells) % (2 * cells) not in forced for literal in range(2 * cells)]
    concepts = cells // frames
    wishes = [
        -_TILT * abs((concept + 0.5) / concepts - frame / frames) if concepts > 1 else -_TILT * frame / frames
        for concept in range(concepts)
        for frame in range(frames)
    ]
    for _ in range(rounds):
        signed = [*wishes, *(-wish for wish in wishes)]
        weights = [ok * _NEAR_MISS ** max(-wish, 0.0) for ok, wish in zip(allowed, signed, strict=True)]
        used = uses(circuit, root, weights)
        pairs = zip(used[:cells], used[cells:], strict=True)
        wishes = [(present - absent) / (present + absent or 1.0) for present, absent in pairs]
    return wishes
