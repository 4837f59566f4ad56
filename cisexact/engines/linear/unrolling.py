"""Further registers make a traced update constant in time, if each of its unknowns obeys a linear recurrence in t.

All the products of unknowns then obey one recurrence χ. With e_k(n) the coefficient of x^k in x^n mod χ, each is
f(n) = Σ f(k) e_k(n), and e(n + 1) is linear in e(n). So a register times some of the e_k is a register again, and
finitely many are needed unless an unknown multiplies a register that feeds itself.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple, TypeAlias

from flint import fmpq

from cisexact import budget
from cisexact.algebra.linear.linear_form import Terms, Unknowns, substituted
from cisexact.algebra.linear.linear_system import LinearSystem, components
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact
from cisexact.algebra.numbers.polynomials import Coefficients
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent, common_annihilator, product_of
from cisexact.caching import cached_property
from cisexact.engines.linear.lifting import Monomial, expand, needed_monomials
from cisexact.engines.linear.tracing import Branches, Trace, Update, unknowns_in, updates_of
from cisexact.engines.steps import STATE_RATIO, STEP
from cisexact.errors import NoAnswerError
from cisexact.model.chains.recurrent_ratios import RecurrentRatios
from cisexact.model.chains.recurrent_rewards import recurrent_reward
from cisexact.model.parts.evaluation import ModelNumbers

_RegisterRows: TypeAlias = dict[int, Terms]
"""The rows of an update that matter, in which each unknown has the name of its sequence."""


class Unrolled(NamedTuple):
    """Branches without unknowns. The outputs are the first registers. ``divisors`` must not vanish."""

    law: Mapping[int, Exact]
    start: list[Exact]
    branches: Branches
    divisors: list[Exact]


def sequence_of(trace: Trace, name: str) -> tuple[Recurrent, list[Exact]]:
    """f with f(t - 1) the value at step t of an unknown other than the state's ratio, and what it divides by."""
    if name == STEP:
        return Recurrent.fitted([fmpq(t) for t in range(1, 5)]), []
    return recurrent_reward(trace.rewards[name], ModelNumbers(trace.model.definition).values)


def unroll(trace: Trace) -> Unrolled:
    """Raises `NoAnswerError`, with the reason, unless the moments provably obey a linear recurrence in the horizon."""
    for reason in trace.changing.values():
        raise NoAnswerError(f"{reason}, so no one linear recurrence is proved to serve every step")
    known = _Sequences(trace)
    rows = {
        (state, id(branch.update)): known.named(branch.update, state)
        for state, leaving in trace.branches.items()
        for branch in leaving
    }
    updates = list({id(update): update for update in rows.values()}.values())
    _check_acyclic(updates, len(trace.start), trace.name)
    products = sorted({names for update in updates for terms in update.values() for _, names in terms if names})
    _check_size(max((prod(known.by_name[name].order for name in names) for names in products), default=0), trace.name)
    sequences = {names: product_of([known.by_name[name] for name in names]) for names in products}
    registers, unrolled = _unrolled(updates, trace.outputs, sequences, trace.name)
    new = dict(zip(map(id, updates), unrolled, strict=True))
    branches = {
        state: [branch._replace(update=new[id(rows[state, id(branch.update)])]) for branch in leaving]
        for state, leaving in trace.branches.items()
    }
    start = [ZERO if any(basis) else trace.start[register] for register, basis in registers]
    return Unrolled(trace.law, start, branches, known.divisors)


class _Sequences:
    """Finds the sequence of each unknown that the outputs depend on. Equal sequences get one name."""

    def __init__(self, trace: Trace) -> None:
        self._trace, updates = trace, updates_of(trace.branches)
        self._needed = [register for (register,) in needed_monomials([(i,) for i in trace.outputs], updates)]
        self._uncleared = {i for update in updates for i, terms in enumerate(update) if terms}
        self.by_name: dict[str, Recurrent] = {}
        self.divisors: list[Exact] = []
        self._values: dict[tuple[str, int | None], Exact | str] = {}
        self._named: dict[tuple[int, tuple[Exact | str, ...]], _RegisterRows] = {}
        for name in trace.rewards:  # A reward must be defined even if it is not read.
            self._value(name, None)

    def named(self, update: Update, state: int) -> _RegisterRows:
        # A register that every update clears meets only the first step, where the ratio of the state is 1.
        first = {i: {key: x for key, x in update[i].items() if key[0] not in self._uncleared} for i in self._needed}
        rows = {i: {key: x for key, x in update[i].items() if key not in first[i]} for i in self._needed}
        for i, terms in first.items():
            rows[i] |= substituted(terms, {STATE_RATIO: ONE})
        names = sorted(unknowns_in([tuple(rows.values())]))
        values = tuple(self._value(name, state if name == STATE_RATIO else None) for name in names)
        if (id(update), values) not in self._named:
            meanings = dict(zip(names, values, strict=True))
            self._named[id(update), values] = {i: _renamed(terms, meanings) for i, terms in rows.items()}
        return self._named[id(update), values]

    def _value(self, name: str, state: int | None) -> Exact | str:
        """The name of the unknown's sequence, or its value if that is constant."""
        if (name, state) not in self._values:
            sequence, divisors = sequence_of(self._trace, name) if state is None else (self._ratio(state), [])
            self.divisors += divisors
            first, *later = sequence.terms(sequence.order + 1)
            if all(value == first for value in later):
                self._values[name, state] = first
            else:
                label = next((key for key, one in self.by_name.items() if one == sequence), str(len(self.by_name)))
                self._values[name, state], self.by_name[label] = label, sequence
        return self._values[name, state]

    def _ratio(self, state: int) -> Recurrent:
        if (sequence := self._ratios.of(state)) is None:
            raise NoAnswerError(
                f"{self._trace.name} reads the marginal ratio w_t in state {self._trace.model.states[state]!r}, and no "
                f"linear recurrence in t of order up to {budget.UNKNOWN_ORDER} was found for it "
                "(it would have one if it were eventually periodic or geometric), so no closed form is proved"
            )
        return sequence

    @cached_property
    def _ratios(self) -> RecurrentRatios:
        return RecurrentRatios(self._trace.model)


def _renamed(terms: Terms, meanings: Mapping[str, Exact | str]) -> Terms:
    found: Terms = {}
    numbers = {name: value for name, value in meanings.items() if not isinstance(value, str)}
    for (source, names), value in substituted(terms, numbers).items():
        key = source, tuple(sorted(str(meanings[name]) for name in names))
        found[key] = found.get(key, ZERO) + value
    return {key: value for key, value in found.items() if value}


def _unrolled(
    updates: Sequence[_RegisterRows], outputs: Sequence[int], sequences: Mapping[Unknowns, Recurrent], name: str
) -> tuple[list[tuple[int, Monomial]], list[Update]]:
    """The new registers, each an old one times some of the e_k, and each update in terms of them."""
    shift = _shift(common_annihilator(sequences.values()))
    coordinates: dict[Unknowns, list[tuple[Monomial, Exact]]] = {(): [((), ONE)]}
    for names, sequence in sequences.items():
        coordinates[names] = [((k,), value) for k, value in enumerate(sequence.terms(len(shift))) if value]
    registers: list[tuple[int, Monomial]] = [(output, ()) for output in outputs]
    numbers = {register: i for i, register in enumerate(registers)}
    unrolled: list[list[Terms]] = [[] for _ in updates]
    for register, basis in registers:
        _check_size(len(registers), name)
        shifted = expand([basis], shift)
        for rows, update in zip(updates, unrolled, strict=True):
            row: Terms = {}
            for (source, names), weight in rows[register].items():
                for (new, first), ((old, _, _), second) in product(coordinates[names], shifted.items()):
                    if (key := (source, tuple(sorted(new + old)))) not in numbers:
                        numbers[key] = len(registers)
                        registers.append(key)
                    row[numbers[key], ()] = row.get((numbers[key], ()), ZERO) + weight * first * second
            update.append({key: value for key, value in row.items() if value})
    return registers, [tuple(update) for update in unrolled]


def _shift(annihilator: Coefficients) -> Update:
    """e(n + 1) in terms of e(n)."""
    last = len(annihilator) - 2
    return tuple(
        ({(k - 1, ()): ONE} if k else {}) | ({(last, ()): -value} if value else {})
        for k, value in enumerate(annihilator[:-1])
    )


def _check_acyclic(updates: Sequence[_RegisterRows], size: int, name: str) -> None:
    links = {(i, source, bool(names)) for rows in updates for i, terms in rows.items() for source, names in terms}
    graph = tuple(tuple({source: ONE for i, source, _ in links if i == node}.items()) for node in range(size))
    place = {node: k for k, part in enumerate(components(LinearSystem((), graph, ()))) for node in part}
    if any(changes and place[i] == place[source] for i, source, changes in links):
        raise NoAnswerError(
            f"{name} multiplies together the rewards or marginal ratios of ever more steps, and they change with the "
            "step, so no linear recurrence in the horizon is proved"
        )


def _check_size(size: int, name: str) -> None:
    what = f"a closed form with the rewards and marginal ratios that {name} reads"
    budget.at_most(size, budget.UNROLLED_REGISTERS, "registers", what, "give a horizon")
