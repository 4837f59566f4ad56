"""This module finds the means and covariances of the terms that an estimator adds up, one for each step.

If step t updates the output to a_t · output + b_t, the estimate is the sum of the terms X_t = b_t Π_{u>t} a_u. The
output's start value counts in b_1. With x the other registers, for t < k,

    E[X_t X_k] = f_t · M_{t+1} ··· M_{k-1} · g_k,

where f_t holds E[b_t x_t; s_{t+1}], M_u carries a_u x through step u, and g_k reads off a_k b_k Π_{u>k} a_u².
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations_with_replacement
from math import log2
from typing import NamedTuple

from cisexact import budget
from cisexact.algebra.linear.linear_form import substituted
from cisexact.algebra.linear.sparse import Rows, push
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, Number, bit_size, to_exact, total
from cisexact.engines.forecast import Forecast
from cisexact.engines.linear.batches import Entries, batch_for, dot
from cisexact.engines.linear.lifting import Layer, expand, lumped_monomials, needed_monomials, start_moments
from cisexact.engines.linear.tracing import Branch, Branches, Trace, Update, unknowns_in, updates_of
from cisexact.engines.linear.walk import ModelSteps, largest_coefficients
from cisexact.engines.steps import STATE_RATIO
from cisexact.errors import NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.model.chains.marginals import StateRatios
from cisexact.model.model import Model
from cisexact.progress import track

_MATRIX = "the covariance matrix"


class TermMoments(NamedTuple):
    """``means[t - 1]`` is E[X_t], and ``covariance[t - 1][k - 1]`` is Cov(X_t, X_k)."""

    means: tuple[Exact, ...]
    covariance: tuple[tuple[Exact, ...], ...]


def term_moments(model: Model, estimator: Estimator, horizon: int) -> TermMoments:
    """The moments of the terms of a prepared estimator, in O(T²) steps. `NoAnswerError` if it has no terms."""
    if estimator.recurrence is None:
        cause = "pools its episodes" if estimator.batch else "has no linear recurrence"
        raise NoAnswerError(f"{estimator.name} {cause}, so it is not split into per-step terms")
    check_horizon(horizon)
    trace = Trace(model, [estimator], horizon)
    workload = ModelSteps(trace, horizon, exact=True).workload
    splitter = _Splitter(trace, [*workload.updates, *updates_of({s: trace.branches[s] for s in trace.final})])
    if splitter.output_is_read:
        raise NoAnswerError(f"another register of {estimator.name} reads its output, so it has no per-step terms")
    steps = splitter.steps(workload.steps)
    means: list[Exact] = []
    rows: list[list[Exact]] = []
    bits = [0]
    for mean, products in track(_products(splitter, steps), "Following the terms", len(steps)):
        means.append(mean)
        rows.append([value - mean * other for value, other in zip(products, means, strict=True)] if mean else products)
        bits.append(bits[-1] + sum(map(bit_size, rows[-1])))
        _check_growth(bits, len(steps), model.free_parameters)
    if not steps:  # Every episode starts at its end, and the estimate is the output's start value.
        means, rows = [trace.start[splitter.output]], [[ZERO]]
    return _padded(means, rows, horizon)


def listed_term_moments(law: Sequence[tuple[Number, Sequence[Number]]], horizon: int) -> TermMoments:
    """The same from each path's probability and terms, which may stop before the horizon."""
    check_horizon(horizon)
    cost = budget.Cost(operations=3 * sum(len(terms) ** 2 for _, terms in law))
    cost.check(f"the covariances over {len(law):,} paths", budget.SHORTER_HORIZON)
    paths = [(to_exact(chance), [to_exact(term) for term in terms]) for chance, terms in law]
    means: list[Exact] = []
    rows = []
    longest = max(len(terms) for _, terms in paths)
    for k in track(range(longest), "Summing the terms", longest):
        weighted = [(chance * terms[k], terms) for chance, terms in paths if k < len(terms) and terms[k]]
        means.append(total(weight for weight, _ in weighted))
        rows.append([total(w * terms[t] for w, terms in weighted) - means[t] * means[k] for t in range(k + 1)])
    return _padded(means, rows, horizon)


def check_horizon(horizon: int) -> None:
    """The matrix is kept by rows and by columns."""
    cost = budget.Cost(entries=2 * budget.capped(horizon) ** 2)
    cost.check(f"{_MATRIX}, which is T by T,", budget.SHORTER_HORIZON, "use `variance` for the total alone")


def _padded(means: Sequence[Exact], rows: Sequence[Sequence[Exact]], horizon: int) -> TermMoments:
    """From the lower triangle. Terms after the last row are 0."""
    zeros = (ZERO,) * (horizon - len(rows))
    full = [(*row, *(later[t] for later in rows[t + 1 :]), *zeros) for t, row in enumerate(rows)]
    return TermMoments((*means, *zeros), (*full, *[(ZERO,) * horizon] * len(zeros)))


class _Matrices(NamedTuple):
    """The matrices of one step. A node is a state and a monomial, numbered ``state · width + place``."""

    moments: dict[int, Entries]
    """Node to node: the products of the registers, with b in place of the output."""
    carry: dict[int, Entries]
    """Node to node: M."""
    read: dict[int, Entries]
    """Node to next state: a b."""
    factor: dict[int, Entries]
    """State to next state: a."""
    factor_squared: dict[int, Entries]


class _Splitter:
    """Splits each update of the output into a and b."""

    def __init__(self, trace: Trace, updates: Sequence[Update]) -> None:
        self.trace = trace
        (self.output,) = (output,) = trace.outputs
        needed = [register for (register,) in needed_monomials([(output,)], updates)]
        self.output_is_read = any(key[0] == output for update in updates for i in needed[1:] for key in update[i])
        self.scales = not lumped_monomials([(output,)], updates)
        # First b, then b², then b times each other register.
        first = [(output,), *(tuple(sorted((output, i))) for i in needed)]
        others = [*((i,) for i in needed[1:]), *combinations_with_replacement(sorted(needed[1:]), 2)]
        self.monomials = {monomial: place for place, monomial in enumerate([*first, *others])}
        self.width = len(self.monomials)
        self.places = {register: place for place, register in enumerate(needed[1:], 2)}

    def steps(self, count: int) -> list[_Matrices]:
        """The matrices of each step, over the states in which it can begin."""
        trace, ratios = self.trace, StateRatios(self.trace.model)
        fixed = {state: leaving for state, leaving in trace.branches.items() if not _unknowns(leaving)}
        constant = self._matrices(fixed, first=False)
        forecast = Forecast(count, len(trace.model.free_parameters), stores_values=True)
        steps: list[_Matrices] = []
        for t, (live, layer) in enumerate(track(trace.steps(), "Splitting the steps", count), 1):
            shared = live.intersection(fixed) if steps else set()
            branches = {s: _valued(layer.get(s) or trace.branches[s], trace, ratios, t, s) for s in live - shared}
            forecast.observe(t, self.width * 4 * len(branches), partial(largest_coefficients, branches))
            steps.append(step := self._matrices(branches, first=not steps))
            for rows, known, width in zip(step, constant, (self.width,) * 3 + (1, 1), strict=True):
                rows.update((node, row) for node, row in known.items() if node // width in shared)
        return steps

    def _matrices(self, branches: Branches, *, first: bool) -> _Matrices:
        layer, step = Layer(branches), _Matrices({}, {}, {}, {}, {})
        for (name, source, target), weights in layer.weights(partial(self._coefficients, first)).items():
            for state, moves in (weights @ layer.moves).rows.items():
                row = getattr(step, name).setdefault(self._node(state, source), {})
                row.update((self._node(following, target), value) for following, value in moves.items())
        return step

    def _node(self, state: int, place: int | None) -> int:
        return state if place is None else state * self.width + place

    def _coefficients(self, first: bool, update: Update) -> dict[tuple[str, int | None, int | None], Exact]:
        """By matrix, and by the places that they lead from and to."""
        output = self.output
        b = dict(update[output])
        a = b.pop((output, ()), ZERO)
        found: dict[tuple[str, int | None, int | None], Exact] = {}
        found["factor", None, None], found["factor_squared", None, None] = a, a * a
        for register, place in self.places.items():
            found["read", place, None] = a * b[register, ()] if a and (register, ()) in b else ZERO
            found |= {("carry", self.places[source], place): x * a for (source, _), x in update[register].items()}
        stripped = update if first else (*update[:output], b, *update[output + 1 :])
        for (source, target, _), value in expand(self.monomials, stripped).items():
            found["moments", self.monomials[source], self.monomials[target]] = value
        return {key: value for key, value in found.items() if value}


def _unknowns(leaving: Sequence[Branch]) -> frozenset[str]:
    return unknowns_in([branch.update for branch in leaving])


def _valued(leaving: Sequence[Branch], trace: Trace, ratios: StateRatios, t: int, state: int) -> Sequence[Branch]:
    """The branches with the values that their unknowns have at step ``t``."""
    values = {name: ratios(t, state) if name == STATE_RATIO else trace.value(name, t) for name in _unknowns(leaving)}
    if not values:
        return leaving
    return [one._replace(update=tuple(substituted(terms, values) for terms in one.update)) for one in leaving]


def _products(splitter: _Splitter, steps: Sequence[_Matrices]) -> Iterator[tuple[Exact, list[Exact]]]:
    """For each k: E[X_k], and E[X_t X_k] for t up to k."""
    model, width = splitter.trace.model, splitter.width
    batch = batch_for([step.carry for step in steps], symbolic=bool(model.free_parameters))
    products_in_all = sum(t * sum(map(len, step.carry.values())) for t, step in enumerate(steps))
    budget.Cost(operations=products_in_all / batch.PRODUCTS_AT_ONCE).check(_MATRIX, budget.SHORTER_HORIZON)
    tails = _tails([step.factor for step in steps], splitter)
    squared_tails = _tails([step.factor_squared for step in steps], splitter)
    start = start_moments(splitter.trace.law, splitter.trace.start, splitter.monomials)
    vector = {s * width + splitter.monomials[one]: x for one, law in start.items() for s, x in law.items()}
    carried: list[int] = []  # The steps whose terms are not always zero.
    for k, (step, tail, squared_tail) in enumerate(zip(steps, tails, squared_tails, strict=True)):
        products: list[Exact] = [ZERO] * k
        if weights := _pull(step.read, squared_tail):
            for t, value in zip(carried, batch.read(weights), strict=True):
                products[t] = value
        batch.advance(step.carry)
        vector = push(vector, step.moments)
        if joining := {node: value for node, value in vector.items() if 2 <= node % width < 2 + len(splitter.places)}:
            batch.add(joining)
            carried.append(k)
        b, b_squared = ({node // width: value for node, value in vector.items() if node % width == i} for i in (0, 1))
        yield dot(b, tail), [*products, dot(b_squared, squared_tail)]


def _tails(factors: Sequence[Rows[Exact]], splitter: _Splitter) -> list[Entries]:
    """For each step t, the expected product of the later factors, given s_{t+1}."""
    model = splitter.trace.model
    tails: list[Entries] = [dict.fromkeys(range(len(model.states)), ONE)]
    if not splitter.scales or not factors:
        return tails * len(factors)
    forecast = Forecast(len(factors), len(model.free_parameters), stores_values=True)
    for t, matrix in enumerate(track(factors[:0:-1], "Following the steps back", len(factors) - 1), 1):
        tails.append(_pull(matrix, tails[-1]))
        forecast.observe(t, sum(map(len, matrix.values())), tails[-1].values)
    return tails[::-1]


def _pull(matrix: Rows[Exact], vector: Entries) -> Entries:
    return {node: value for node, row in matrix.items() if (value := dot(row, vector))}


def _check_growth(bits: Sequence[int], steps: int, parameters: Sequence[str]) -> None:
    """Refuses a matrix early. ``bits[t]`` is the size of its first t rows."""
    t, bytes_a_bit = len(bits) - 1, 40 if parameters else 2  # with the text and the SymPy expressions of a result
    if t >= 4 and bits[t] * bytes_a_bit >= budget.MEMORY / 1000:
        power = min(log2(bits[t] / bits[t // 2]) / log2(t / (t // 2)), 3 + len(parameters))
        cost = budget.Cost(memory=bytes_a_bit * bits[t] * (steps / t) ** power)
        cost.check(f"{_MATRIX} at T = {steps}", budget.SHORTER_HORIZON, budget.set_values(parameters))
