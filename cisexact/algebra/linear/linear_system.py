"""A linear system gives a sequence by the powers of one sparse matrix. This module also follows its graph's paths."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from cisexact.algebra.numbers.exact import Exact

SparseVector = tuple[tuple[int, Exact], ...]
Label = TypeVar("Label", bound=Hashable)


@dataclass(frozen=True)
class LinearSystem:
    """The sequence ``u(n) = start · M^n · output`` for n = 0, 1, 2, ...

    ``rows[i]`` lists the non-zero entries ``(j, M[i, j])``, each column once.
    """

    start: SparseVector
    rows: tuple[SparseVector, ...]
    output: SparseVector


def restrict(system: LinearSystem, nodes: Sequence[int]) -> LinearSystem:
    """The system on ``nodes`` alone, numbered in that order. Zero entries are left out."""
    index = {node: position for position, node in enumerate(nodes)}

    def kept(vector: SparseVector) -> SparseVector:
        return tuple([(index[node], value) for node, value in vector if node in index and value])

    return LinearSystem(kept(system.start), tuple([kept(system.rows[node]) for node in nodes]), kept(system.output))


def trim(system: LinearSystem) -> LinearSystem:
    """The same sequence, from only the nodes that lie on a path from the start to the output, in their old order."""
    successors = [[j for j, value in row if value] for row in system.rows]
    predecessors: list[list[int]] = [[] for _ in successors]
    for i, row in enumerate(successors):
        for j in row:
            predecessors[j].append(i)
    kept = _reached(system.start, successors) & _reached(system.output, predecessors)
    whole = len(kept) == len(successors) and sum(map(len, successors)) == sum(map(len, system.rows))
    return system if whole and all(x for _, x in (*system.start, *system.output)) else restrict(system, sorted(kept))


def components(system: LinearSystem) -> list[tuple[int, ...]]:
    """The strongly connected components, each sorted. Every edge stays in its component or goes to a later one.

    This is Tarjan's algorithm with a stack of its own: importing NetworkX costs more than most whole questions.
    """
    size = len(system.rows)
    pending = [iter([j for j, value in row if value]) for row in system.rows]
    position = [-1] * size  # in `unplaced`; `size` once the node has its component
    lowest = [0] * size
    unplaced: list[int] = []
    found: list[tuple[int, ...]] = []
    for root in range(size):
        path = [root] if position[root] < 0 else []
        while path:
            node = path[-1]
            if position[node] < 0:
                position[node] = lowest[node] = len(unplaced)
                unplaced.append(node)
            for successor in pending[node]:
                if position[successor] < 0:
                    path.append(successor)
                    break
                lowest[node] = min(lowest[node], position[successor])
            else:
                path.pop()
                if lowest[node] < position[node]:
                    lowest[path[-1]] = min(lowest[path[-1]], lowest[node])
                    continue
                found.append(tuple(sorted(unplaced[position[node] :])))
                del unplaced[position[node] :]
                for member in found[-1]:
                    position[member] = size
    return found[::-1]


def most_on_a_path(
    system: LinearSystem, parts: Sequence[tuple[int, ...]], counts: Sequence[Mapping[Label, int]]
) -> Counter[Label]:
    """For each label, the largest total of its counts along one path. Each of the `components` has its ``counts``."""
    home = {node: position for position, part in enumerate(parts) for node in part}
    onward: dict[int, Counter[Label]] = {}
    most: Counter[Label] = Counter()
    for position in reversed(range(len(parts))):
        totals = onward[position] = Counter()
        for later in {home[j] for node in parts[position] for j, _ in system.rows[node]} - {position}:
            totals |= onward[later]
        for label, count in counts[position].items():
            totals[label] += count
            most[label] = max(most[label], totals[label])
    return most


def _reached(sources: SparseVector, neighbors: list[list[int]]) -> set[int]:
    seen = {node for node, value in sources if value}
    pending = list(seen)
    while pending:
        for node in neighbors[pending.pop()]:
            if node not in seen:
                seen.add(node)
                pending.append(node)
    return seen
