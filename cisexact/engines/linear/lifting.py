"""From linear updates of registers to a linear recursion for their expected products.

For a monomial α in the registers x, let m_t(s, α) = E[x^α; s_t = s]. If an edge s → s' has probability P and
update x' = A x, then (A x)^α is a combination of monomials β of the same degree, and the edge adds
P · [β](A x)^α · m_t(s, β) to m_{t+1}(s', α).
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import prod
from typing import TypeAlias

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, total
from cisexact.engines.linear.tracing import Edge, Update
from cisexact.errors import LimitError

MAX_MONOMIALS = 20_000

Monomial: TypeAlias = tuple[int, ...]
"""Registers, sorted, each as often as its power."""

Block: TypeAlias = list[dict[int, Exact]]
"""For one state and each monomial β, what m(s, β) adds to each node. Node ``s' · width + α`` is m(s', α)."""


def needed_monomials(wanted: Monomial, updates: Iterable[Update]) -> list[Monomial]:
    """``wanted`` first, then every monomial that it can depend on."""
    reads: dict[int, set[int]] = {}
    for update in updates:
        for register, row in enumerate(update):
            reads.setdefault(register, set()).update(row)
    found, seen = [wanted], {wanted}
    for monomial in found:
        sources = {tuple(sorted(factors)) for factors in product(*(reads.get(register, ()) for register in monomial))}
        found += sorted(sources - seen)
        seen |= sources
        if len(found) > MAX_MONOMIALS:
            raise LimitError(f"the moment needs over {MAX_MONOMIALS:,} products of registers; use fewer registers")
    return found


def distinct_updates(edge_lists: Iterable[Sequence[Edge]]) -> list[Update]:
    return list({id(edge.update): edge.update for edges in edge_lists for edge in edges}.values())


def expand(monomial: Monomial, update: Update) -> dict[Monomial, Exact]:
    """(A x)^α as a polynomial in x."""
    polynomial: dict[Monomial, Exact] = {(): ONE}
    for register in monomial:
        previous, polynomial = polynomial, {}
        for factors, coefficient in previous.items():
            for source, weight in update[register].items():
                key = tuple(sorted((*factors, source)))
                polynomial[key] = polynomial[key] + coefficient * weight if key in polynomial else coefficient * weight
    return polynomial


class Lifter:
    """Makes the blocks for a list of monomials. Edges that share their numbers are expanded once."""

    def __init__(self, monomials: Sequence[Monomial], *, pooled: bool = False) -> None:
        """With ``pooled``, all that flows into the first monomial goes to node 0, whatever the next state."""
        self.monomials = monomials
        self._pooled = pooled
        self._index = {monomial: i for i, monomial in enumerate(monomials)}
        self._flows: dict[tuple[int, int, int], tuple[Edge, list[tuple[int, int, Exact]]]] = {}

    def block(self, edges: Sequence[Edge]) -> Block:
        width = len(self.monomials)
        block: Block = [{} for _ in range(width)]
        for edge in edges:
            base = edge.next * width
            for source, target, weight in self._flow(edge):
                row, node = block[source], 0 if self._pooled and not target else base + target
                row[node] = row[node] + weight if node in row else weight
        return block

    def start(self, law: Iterable[tuple[int, Exact]], registers: Sequence[Exact]) -> dict[int, Exact]:
        values = [prod((registers[i] for i in monomial), start=ONE) for monomial in self.monomials]
        vector: dict[int, Exact] = {}
        for state, mass in law:
            for i, value in enumerate(values):
                if value:
                    node = 0 if self._pooled and not i else state * len(values) + i
                    vector[node] = vector.get(node, ZERO) + mass * value
        return vector

    def _flow(self, edge: Edge) -> list[tuple[int, int, Exact]]:
        key = id(edge.update), id(edge.chance), id(edge.probability)
        if key not in self._flows:
            mass = edge.chance * edge.probability
            flow = [
                (self._index[source], target, mass * weight)
                for target, monomial in enumerate(self.monomials)
                for source, weight in expand(monomial, edge.update).items()
                if weight
            ]
            self._flows[key] = edge, flow  # Holding the edge keeps the identities in the key alive.
        return self._flows[key][1]


def common_growth(wanted: Monomial, monomials: Sequence[Monomial], states: Iterable[Sequence[Edge]]) -> Exact | None:
    """The factor by which E[x^wanted] feeds itself, if it is the same in every state and it feeds nothing else.

    Then only its total over the states matters.
    """
    feedback: dict[int, Exact] = {}
    factors: dict[tuple[int, ...], Exact] = {}
    for edges in states:
        key = tuple([id(part) for edge in edges for part in edge[1:]])
        if key in factors:
            continue
        for edge in edges:
            if id(edge.update) not in feedback:
                if any(expand(other, edge.update).get(wanted) for other in monomials[1:]):
                    return None
                feedback[id(edge.update)] = expand(wanted, edge.update).get(wanted, ZERO)
        factors[key] = total(edge.chance * edge.probability * feedback[id(edge.update)] for edge in edges)
    first, *others = list(factors.values()) or [ONE]
    return first if all(other == first for other in others) else None


def lift(
    law: Iterable[tuple[int, Exact]], registers: Sequence[Exact], edges: Mapping[int, Sequence[Edge]], wanted: Monomial
) -> LinearSystem:
    """The system whose n-th term is E[x^wanted] after n steps, for edges that are the same at every step.

    States that are not in ``edges`` may be entered only on the last step.
    """
    monomials = needed_monomials(wanted, distinct_updates(edges.values()))
    growth = common_growth(wanted, monomials, edges.values())
    lifter = Lifter(monomials, pooled=growth is not None)
    width = len(monomials)
    start = lifter.start(law, registers)
    rows = {
        state * width + source: row
        for state, leaving in edges.items()
        for source, row in enumerate(lifter.block(leaving))
    }
    if growth is not None:
        rows[0] = {0: growth}
    # Nodes are numbered as they are reached, so equal recursions give equal systems.
    nodes = list(start)
    number = {node: i for i, node in enumerate(nodes)}
    matrix = []
    for node in nodes:
        row = []
        for target, weight in rows.get(node, {}).items():
            if weight:
                if target not in number:
                    number[target] = len(nodes)
                    nodes.append(target)
                row.append((number[target], weight))
        matrix.append(tuple(row))
    return LinearSystem(
        start=tuple((number[node], value) for node, value in start.items() if value),
        rows=tuple(matrix),
        output=tuple((i, ONE) for i, node in enumerate(nodes) if node % width == 0),
    )
