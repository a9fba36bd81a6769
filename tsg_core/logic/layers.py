"""Schedules a circuit as a few layers of index arrays, each of which is a few tensor operations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from .circuit import FALSE, TRUE, Circuit

Kind = Literal["product", "sum", "running product", "running sum"]
_Row = tuple[Sequence[int], Sequence[int]]  # inputs, outputs


class Layer(NamedTuple):
    """A product has one input and output for each edge. The others have a padded row for each gate."""

    kind: Kind
    inputs: list[int] | list[list[int]]
    outputs: list[int] | list[list[int]]


def spare_node(circuit: Circuit) -> int:
    """One node past the circuit's own, where padding is written and never read."""
    return circuit.first_gate + len(circuit.gates)


def _levels(circuit: Circuit) -> dict[tuple[int, Kind], list[_Row]]:
    scans = {scan.outputs[0]: scan for scan in circuit.scans}
    depths = [0] * circuit.first_gate
    levels: defaultdict[tuple[int, Kind], list[_Row]] = defaultdict(list)
    while (node := len(depths)) < spare_node(circuit):
        kind: Kind
        if scan := scans.get(node):
            kind, inputs, outputs = "running sum" if scan.is_sum else "running product", *scan[1:]
        else:
            gate = circuit.gates[node - circuit.first_gate]
            kind, inputs, outputs = "sum" if gate.is_sum else "product", gate.inputs, (node,)
        depth = 1 + max(map(depths.__getitem__, inputs))
        depths += [depth] * len(outputs)
        levels[depth, kind].append((inputs, outputs))
    return levels


def _batches(rows: list[_Row]) -> Iterator[list[_Row]]:
    """Rows of like length, so that padding never takes more than four times their size."""
    batch: list[_Row] = []
    size = 0
    for row in sorted(rows, key=lambda row: -len(row[0])):
        size += len(row[0])
        if batch and (len(batch) + 1) * len(batch[0][0]) > 4 * size:
            yield batch
            batch, size = [], len(row[0])
        batch.append(row)
    yield batch


def _padded(rows: Sequence[Sequence[int]], filler: int) -> list[list[int]]:
    return [[*row, *[filler] * (len(rows[0]) - len(row))] for row in rows]


def schedule(circuit: Circuit) -> Iterator[Layer]:
    spare = spare_node(circuit)
    for (_, kind), rows in sorted(_levels(circuit).items()):
        if kind == "product":
            targets = [outputs[0] for inputs, outputs in rows for _ in inputs]
            yield Layer(kind, [node for inputs, _ in rows for node in inputs], targets)
            continue
        for batch in _batches(rows):
            sources = _padded([inputs for inputs, _ in batch], TRUE if kind == "running product" else FALSE)
            if kind == "sum":
                yield Layer(kind, sources, [list(outputs) for _, outputs in batch])
            else:
                yield Layer(kind, sources, _padded([(spare, *outputs) for _, outputs in batch], spare))
