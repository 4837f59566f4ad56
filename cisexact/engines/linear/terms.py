"""The means and covariances of the per-step terms of an estimator.

If step t updates the output to a_t · output + b_t, the estimate is the sum of the terms X_t = b_t Π_{u>t} a_u. The
output's start value counts in b_1. With x the other registers, for t < k,

    E[X_t X_k] = f_t · M_{t+1} ··· M_{k-1} · g_k,

where f_t holds E[b_t x_t; s_{t+1}], M_u carries a_u x through step u, and g_k reads off a_k b_k Π_{u>k} a_u².
"""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement
from math import log2
from typing import NamedTuple

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, bit_size, to_exact, total
from cisexact.engines.forecast import Forecast
from cisexact.engines.linear.batches import Matrix, Vector, batch_for, dot, push
from cisexact.engines.linear.lifting import Lifter, distinct_updates, needed_monomials
from cisexact.engines.linear.stepwise import trace_steps
from cisexact.engines.linear.tracing import Edge, Tracer, Update
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.model.chains.reachability import reachable_states
from cisexact.model.model import Model
from cisexact.progress import track

MAX_HORIZON = 1_000
MAX_MATRIX_BITS = 10**9
MAX_SYMBOLIC_MATRIX_BITS = 5 * 10**7
MAX_PATH_PRODUCTS = 5_000_000
"""Products of two terms, over all the listed paths."""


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
    tracer = Tracer(model, [estimator])
    states = sorted(reachable_states(model, tracer.policy, horizon) | model.terminal)
    constant = {state: edges for state in states if (edges := tracer.constant_edges(state)) is not None}
    layers = trace_steps(tracer, constant, horizon)
    splitter = _Splitter(tracer, distinct_updates(e for layer in (constant, *layers) for e in layer.values()))
    if splitter.output_is_read:
        raise NoAnswerError(f"another register of {estimator.name} reads its output, so it has no per-step terms")
    steps = splitter.steps(constant, layers)
    means: list[Exact] = []
    rows: list[list[Exact]] = []
    budget = _Budget(len(steps), len(model.free_parameters))
    for mean, products in track(_products(splitter, steps), "Following the terms", len(steps)):
        means.append(mean)
        rows.append([value - mean * other for value, other in zip(products, means, strict=True)] if mean else products)
        budget.observe(rows[-1])
    if not steps:  # Every episode starts at its end, and the estimate is the output's start value.
        means, rows = [tracer.start[splitter.output]], [[ZERO]]
    return _padded(means, rows, horizon)


def listed_term_moments(law: Sequence[tuple[Fraction, Sequence[Fraction]]], horizon: int) -> TermMoments:
    """The same from each path's probability and terms, which may stop before the horizon."""
    check_horizon(horizon)
    if sum(len(terms) ** 2 for _, terms in law) > 2 * MAX_PATH_PRODUCTS:
        raise LimitError(f"the covariances would be summed over {len(law):,} paths; use a shorter horizon")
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
    if horizon > MAX_HORIZON:
        raise LimitError(
            f"the covariance matrix is T by T, and T = {horizon} is past the limit of {MAX_HORIZON:,}; "
            "use a shorter horizon, or `variance` for the total alone"
        )


def _padded(means: Sequence[Exact], rows: Sequence[Sequence[Exact]], horizon: int) -> TermMoments:
    """From the lower triangle. Terms after the last row are 0."""
    zeros = (ZERO,) * (horizon - len(rows))
    full = [(*row, *(later[t] for later in rows[t + 1 :]), *zeros) for t, row in enumerate(rows)]
    return TermMoments((*means, *zeros), (*full, *[(ZERO,) * horizon] * len(zeros)))


class _Step(NamedTuple):
    """The matrices of one step. Nodes are those of the `Lifter`; the others are states."""

    moments: dict[int, Vector]
    """Node to node: the products of the registers, with b in place of the output."""
    carry: dict[int, Vector]
    """Node to node: M."""
    read: dict[int, Vector]
    """Node to next state: a b."""
    factor: dict[int, Vector]
    """State to next state: a."""
    factor_squared: dict[int, Vector]


class _Splitter:
    """Splits each update of the output into a and b."""

    def __init__(self, tracer: Tracer, updates: Sequence[Update]) -> None:
        self.tracer = tracer
        (self.output,) = tracer.outputs
        needed = [register for (register,) in needed_monomials((self.output,), updates)]
        self.output_is_read = any(update[i].get(self.output) for update in updates for i in needed[1:])
        self.scales = any(update[self.output].get(self.output) != ONE for update in updates)
        # First b, then b², then b times each other register.
        first = [(self.output,), *(tuple(sorted((self.output, i))) for i in needed)]
        others = [*((i,) for i in needed[1:]), *combinations_with_replacement(sorted(needed[1:]), 2)]
        self.monomials = [*first, *others]
        self.width = len(self.monomials)
        self.places = {register: place for place, register in enumerate(needed[1:], 2)}

    def steps(
        self, constant: Mapping[int, Sequence[Edge]], layers: Sequence[Mapping[int, Sequence[Edge]]]
    ) -> list[_Step]:
        """The matrices of each step, over the states in which it can begin."""
        known: dict[int, _Step] = {}
        live = {state for state, _ in self.tracer.model.start}
        steps: list[_Step] = []
        for layer in track(layers, "Splitting the steps", len(layers)):
            step = _Step({}, {}, {}, {}, {})
            for state in live:
                if state in layer or not steps:
                    part = self._leaving(state, layer.get(state) or constant[state], first=not steps)
                elif (part := known.get(state)) is None:  # type: ignore[assignment]
                    part = known[state] = self._leaving(state, constant[state], first=False)
                for whole, rows in zip(step, part, strict=True):
                    whole.update(rows)
            steps.append(step)
            live = {following for row in step.factor.values() for following in row}
        return steps

    def _leaving(self, state: int, edges: Sequence[Edge], *, first: bool) -> _Step:
        output, base = self.output, state * self.width
        step = _Step({}, {}, {}, {}, {})
        stripped = []
        for edge in edges:
            a, mass = edge.update[output].get(output, ZERO), edge.chance * edge.probability
            b = {register: weight for register, weight in edge.update[output].items() if register != output}
            stripped.append(edge._replace(update=(*edge.update[:output], b, *edge.update[output + 1 :])))
            _add(step.factor, state, edge.next, mass * a)
            _add(step.factor_squared, state, edge.next, mass * a * a)
            for register, place in self.places.items():
                if b.get(register):
                    _add(step.read, base + place, edge.next, mass * a * b[register])
                for source, weight in edge.update[register].items():
                    if weight:
                        _add(step.carry, base + self.places[source], edge.next * self.width + place, mass * a * weight)
        step.moments.update(enumerate(Lifter(self.monomials).block(edges if first else stripped), base))
        return step


def _add(matrix: dict[int, Vector], source: int, target: int, value: Exact) -> None:
    row = matrix.get(source, {})
    matrix[source] = {**row, target: row.get(target, ZERO) + value}


def _products(splitter: _Splitter, steps: Sequence[_Step]) -> Iterator[tuple[Exact, list[Exact]]]:
    """For each k: E[X_k], and E[X_t X_k] for t up to k."""
    model, width = splitter.tracer.model, splitter.width
    batch = batch_for([step.carry for step in steps], symbolic=bool(model.free_parameters))
    if sum(t * sum(map(len, step.carry.values())) for t, step in enumerate(steps)) > batch.OPERATIONS:
        raise LimitError(
            f"the covariance matrix of {model.source} would take over {batch.OPERATIONS:,} operations; "
            "use a shorter horizon"
        )
    tails = _tails([step.factor for step in steps], splitter)
    squared_tails = _tails([step.factor_squared for step in steps], splitter)
    vector = Lifter(splitter.monomials).start(model.start, splitter.tracer.start)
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


def _tails(factors: Sequence[Matrix], splitter: _Splitter) -> list[Vector]:
    """For each step t, the expected product of the later factors, given s_{t+1}."""
    model = splitter.tracer.model
    tails: list[Vector] = [dict.fromkeys(range(len(model.states)), ONE)]
    if not splitter.scales or not factors:
        return tails * len(factors)
    forecast = Forecast(len(factors), len(model.free_parameters), stores_values=True)
    for t, matrix in enumerate(track(factors[:0:-1], "Following the steps back", len(factors) - 1), 1):
        tails.append(_pull(matrix, tails[-1]))
        forecast.observe(t, sum(map(len, matrix.values())), tails[-1].values)
    return tails[::-1]


def _pull(matrix: Matrix, vector: Vector) -> Vector:
    return {node: value for node, row in matrix.items() if (value := dot(row, vector))}


class _Budget:
    """Refuses a matrix early, from how its rows have grown. Floats here decide only whether work is attempted."""

    def __init__(self, steps: int, parameters: int) -> None:
        self._steps, self._parameters = steps, parameters
        self._limit = MAX_SYMBOLIC_MATRIX_BITS if parameters else MAX_MATRIX_BITS
        self._bits = [0]

    def observe(self, row: Sequence[Exact]) -> None:
        self._bits.append(self._bits[-1] + sum(map(bit_size, row)))
        t, bits = len(row), self._bits[-1]
        if t < 4 or bits < self._limit // 1000:
            return
        power = min(log2(bits / self._bits[t // 2]) / log2(t / (t // 2)), 3 + self._parameters)
        if bits * (self._steps / t) ** power > self._limit:
            remedy = "give the parameters values with --set, or use" if self._parameters else "use"
            raise LimitError(
                f"the covariance matrix would take over {self._limit:,} bits by T = {self._steps}; "
                f"{remedy} a shorter horizon"
            )
