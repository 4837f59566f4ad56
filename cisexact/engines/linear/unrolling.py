"""Make updates that hold clocks constant in time, with further registers.

All the products of clocks obey one recurrence χ. With e_k(n) the coefficient of x^k in x^n mod χ, each is
f(n) = Σ f(k) e_k(n), and e(n + 1) is linear in e(n). So a register times some of the e_k is a register again, and
finitely many are needed unless a clock multiplies a register that feeds itself.
"""

from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any, TypeAlias

from cisexact.algebra.linear.linear_system import LinearSystem, components
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction
from cisexact.algebra.numbers.polynomials import Coefficients
from cisexact.algebra.numbers.rational_function import quotient
from cisexact.algebra.sequences.recurrent import Recurrent, common_annihilator, product_of
from cisexact.engines.linear.clocks import ClockTracer
from cisexact.engines.linear.lifting import Monomial, distinct_updates, expand, lift
from cisexact.engines.linear.tracing import Update
from cisexact.errors import LimitError, NoAnswerError
from cisexact.model.model import Model

MAX_REGISTERS = 100

Clocks: TypeAlias = tuple[str, ...]
"""A product of clocks, each as often as its power."""
Rows: TypeAlias = dict[int, list[tuple[int, Clocks, Exact]]]
"""For each register, the terms of its new value: a register, clocks and a constant."""


def unrolled_systems(model: Model, traced: ClockTracer, name: str) -> tuple[LinearSystem, LinearSystem]:
    """The systems of E[X] and E[X²]."""
    updates = distinct_updates(traced.edges.values())
    needed = [traced.output]
    for register in needed:
        needed += sorted({source for update in updates for source in update[register]}.difference(needed))
    split = [{i: _row(update[i], traced.clocks, name) for i in needed} for update in updates]
    _check_acyclic(split, len(traced.start), name)
    products = sorted({clocks for rows in split for row in rows.values() for _, clocks, _ in row if clocks})
    _check_size(max((prod(traced.clocks[clock].order for clock in clocks) for clocks in products), default=0), name)
    sequences = {clocks: product_of([traced.clocks[clock] for clock in clocks]) for clocks in products}
    registers, unrolled = _unroll(split, traced.output, sequences, name)
    by_identity = dict(zip(map(id, updates), unrolled, strict=True))
    edges = {
        state: [edge._replace(update=by_identity[id(edge.update)]) for edge in leaving]
        for state, leaving in traced.edges.items()
    }
    start = [ZERO if any(basis) else traced.start[register] for register, basis in registers]
    return lift(model.start, start, edges, (0,)), lift(model.start, start, edges, (0, 0))


def _unroll(
    split: list[Rows], output: int, sequences: Mapping[Clocks, Recurrent], name: str
) -> tuple[list[tuple[int, Monomial]], list[Update]]:
    """The new registers, with the output first, and each update in terms of them."""
    common = common_annihilator(sequences.values())
    shift = _shift(common)
    coordinates: dict[Clocks, list[tuple[Monomial, Exact]]] = {(): [((), ONE)]}
    for clocks, sequence in sequences.items():
        coordinates[clocks] = [((k,), value) for k, value in enumerate(sequence.terms(len(shift))) if value]
    registers: list[tuple[int, Monomial]] = [(output, ())]
    numbers = {registers[0]: 0}
    unrolled: list[list[dict[int, Exact]]] = [[] for _ in split]
    for register, basis in registers:
        _check_size(len(registers), name)
        shifted = expand(basis, shift)
        for rows, update in zip(split, unrolled, strict=True):
            row: dict[int, Exact] = {}
            for source, clocks, weight in rows[register]:
                for (new, first), (old, second) in product(coordinates[clocks], shifted.items()):
                    if (key := (source, tuple(sorted(new + old)))) not in numbers:
                        numbers[key] = len(registers)
                        registers.append(key)
                    row[numbers[key]] = row.get(numbers[key], ZERO) + weight * first * second
            update.append({i: value for i, value in row.items() if value})
    return registers, [tuple(update) for update in unrolled]


def _shift(annihilator: Coefficients) -> Update:
    """e(n + 1) in terms of e(n)."""
    last = len(annihilator) - 2
    return tuple(
        ({k - 1: ONE} if k else {}) | ({last: -value} if value else {}) for k, value in enumerate(annihilator[:-1])
    )


def _row(row: Mapping[int, Exact], clocks: Mapping[str, Recurrent], name: str) -> list[tuple[int, Clocks, Exact]]:
    return [(source, *term) for source, value in row.items() for term in _by_clocks(value, clocks, name).items()]


def _by_clocks(value: Exact, clocks: Mapping[str, Recurrent], name: str) -> dict[Clocks, Exact]:
    if not isinstance(value, RationalFunction):
        return {(): value}
    names = value.names
    if any(degree and symbol in clocks for symbol, degree in zip(names, value.denominator.degrees(), strict=True)):
        raise NoAnswerError(
            f"{name} divides by a reward or marginal ratio that changes with the step, "
            "so no linear recurrence in the horizon is proved"
        )
    groups: dict[Clocks, dict[tuple[int, ...], Any]] = {}
    for powers, number in value.numerator.terms():
        pairs = list(zip(names, powers, strict=True))
        key = tuple(symbol for symbol, power in pairs if symbol in clocks for _ in range(power))
        groups.setdefault(key, {})[tuple(0 if symbol in clocks else power for symbol, power in pairs)] = number
    ring = value.numerator.context()
    return {key: _lean(quotient(names, ring.from_dict(part), value.denominator)) for key, part in groups.items()}


def _lean(value: Exact) -> Exact:
    """The same value, with the clocks' names gone from its ring."""
    if not isinstance(value, RationalFunction):
        return value
    return RationalFunction(value.parameters, *value.over(value.parameters))


def _check_acyclic(split: list[Rows], size: int, name: str) -> None:
    links = {(i, source, bool(clocks)) for rows in split for i, row in rows.items() for source, clocks, _ in row}
    graph = tuple(tuple({source: ONE for i, source, _ in links if i == node}.items()) for node in range(size))
    place = {node: k for k, part in enumerate(components(LinearSystem((), graph, ()))) for node in part}
    if any(clocked and place[i] == place[source] for i, source, clocked in links):
        raise NoAnswerError(
            f"{name} multiplies together the rewards or marginal ratios of ever more steps, and they change with the "
            "step, so no linear recurrence in the horizon is proved"
        )


def _check_size(size: int, name: str) -> None:
    if size > MAX_REGISTERS:
        raise LimitError(
            f"the rewards and marginal ratios that {name} reads need a recurrence of order over {MAX_REGISTERS}, "
            "which is too high for a closed form; give a horizon"
        )
