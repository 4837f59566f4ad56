"""The vector is multiplied step by step in lowest terms, on only the nodes that hold weight.

This is the kernel for systems in which one common denominator would be far longer than any true value: episodic
ones, and those with many unrelated denominators. Sizes are not known ahead, so they are counted as the work goes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb

from cisexact.algebra.linear.linear_system import LinearSystem, components
from cisexact.algebra.linear.powers.cleared import check_cost, parameters
from cisexact.algebra.linear.sparse import push
from cisexact.algebra.numbers.exact import ONE, Exact, RationalFunction, bit_size, total
from cisexact.budget import SECONDS, Cost
from cisexact.progress import track

# Seconds for one product and sum in lowest terms: a fixed part, and a part for each bit.
_NUMBER_SECONDS = (6e-7, 2e-9)
_FUNCTION_SECONDS = (2e-5, 2e-8)


@dataclass(frozen=True)
class Reduced:
    """Raises `LimitError` as soon as the work left, at its present pace, would pass ``seconds``."""

    system: LinearSystem
    seconds: float = SECONDS

    def term(self, n: int) -> Exact:
        return self.terms(n)[n]

    def terms(self, n: int) -> list[Exact]:
        return list(track(_metered_terms(self.system, n, self.seconds, project=True), "Steps", n + 1))


@dataclass(frozen=True)
class Episodic:
    """A system with no cycle but self-loops of weight 1, whose terms from ``settled`` on are a polynomial in n.

    A path holds at most ``settled`` nodes without a loop and ``loops`` with one, so x^settled (x - 1)^loops
    annihilates the matrix, and the polynomial's degree is below ``loops``.
    """

    system: LinearSystem
    settled: int
    loops: int

    def term(self, n: int) -> Exact:
        head = self._head(n)
        if n < len(head):
            return head[n]
        return total(value * comb(n - self.settled, k) for k, value in enumerate(self._differences(head)))

    def terms(self, n: int) -> list[Exact]:
        head = self._head(n)
        if n < len(head):
            return head
        differences, values = self._differences(head) or [total([])], head[: self.settled]
        largest = max(map(bit_size, differences)) + self.loops * n.bit_length()
        count = min(n, 10**18)
        work = count * len(differences) * _seconds(differences[0], largest)
        check_cost(Cost(work, count * (64 + largest / 8)), parameters(self.system))
        for _ in track(range(self.settled, n + 1), "Steps", n + 1 - self.settled):
            values.append(differences[0])
            for k in range(len(differences) - 1):
                differences[k] = differences[k] + differences[k + 1]
        return values

    def _head(self, n: int) -> list[Exact]:
        last = min(n, self.settled + self.loops - 1)
        check_cost(Cost(episodic_seconds(self.system, last)), parameters(self.system))
        return list(track(_metered_terms(self.system, last, SECONDS, project=False), "Steps", last + 1))

    def _differences(self, head: list[Exact]) -> list[Exact]:
        """The coefficients of Newton's forward formula."""
        row, leading = head[self.settled :], []
        while row:
            leading.append(row[0])
            row = [row[i + 1] - row[i] for i in range(len(row) - 1)]
        return leading


def as_episodic(system: LinearSystem) -> Episodic | None:
    """The kernel for a trimmed system, if it is episodic."""
    if any(j == i and value != ONE for i, row in enumerate(system.rows) for j, value in row):
        return None
    parts = components(system)
    if len(parts) < len(system.rows):
        return None
    plain, loops = [0] * len(parts), [0] * len(parts)
    for (node,) in reversed(parts):
        successors = [j for j, _ in system.rows[node]]
        looped = node in successors
        plain[node] = max([plain[j] for j in successors], default=0) + (not looped)
        loops[node] = max([loops[j] for j in successors], default=0) + looped
    return Episodic(system, max(plain, default=0), max(loops, default=0))


def episodic_seconds(system: LinearSystem, last: int) -> float:
    """A node works from the first step at which weight can reach it to the last, on values as long as its path."""
    size = len(system.rows)
    earliest, latest, growth = [last + 1] * size, [0] * size, [0.0] * size
    for node, _ in system.start:
        earliest[node] = 0
    seconds = 0.0
    for (node,) in components(system):
        row = system.rows[node]
        latest[node] = last if any(j == node for j, _ in row) else min(latest[node], last)
        steps = max(0, latest[node] - earliest[node] + 1)
        for j, value in row:
            seconds += steps * _seconds(value, growth[node] * (earliest[node] + latest[node]) / 2)
            earliest[j], latest[j] = min(earliest[j], earliest[node] + 1), max(latest[j], latest[node] + 1)
            growth[j] = max(growth[j], (growth[node] * earliest[node] + bit_size(value) - 2) / (earliest[node] + 1))
    return seconds


def _metered_terms(system: LinearSystem, n: int, budget: float, project: bool) -> Iterator[Exact]:
    names, output, rows = parameters(system), dict(system.output), dict(enumerate(map(dict, system.rows)))
    widest = [max([_monomials(value) for _, value in row], default=1) for row in system.rows]
    vector, spent, previous = dict(system.start), 0.0, 0
    for step in range(n + 1):
        yield total([value * output[node] for node, value in vector.items() if node in output])
        if step == n:
            return
        sizes = {node: bit_size(value) for node, value in vector.items()}
        largest = max(sizes.values(), default=0)
        work = sum(len(system.rows[i]) * _seconds(vector[i], bits * widest[i]) for i, bits in sizes.items()) + 5e-6
        left = min(n - step, 10**18) if project else 1
        growth = max(0, largest - previous) * (left - 1) / 2 / (largest + 300) if step else 0
        predicted = (spent + work * left * (1 + growth)) * SECONDS / budget
        monomials = max(map(_monomials, vector.values()), default=1)
        if (cost := Cost(predicted, sum(sizes.values()) / 2, largest, monomials)).excess or budget == SECONDS:
            check_cost(cost, names)
        spent, previous = spent + work, largest
        vector = push(vector, rows)


def _monomials(value: Exact) -> int:
    return max(len(value.numerator), len(value.denominator)) if isinstance(value, RationalFunction) else 1


def _seconds(value: Exact, bits: float) -> float:
    fixed, each = _FUNCTION_SECONDS if isinstance(value, RationalFunction) else _NUMBER_SECONDS
    return fixed + each * bits
