"""The first two moments step by step in ball arithmetic, for recurrences and models that change with the step.

Updates never see a ball. They are traced exactly, with the state's ratio d_t^π(s) / d_t^μ(s) left unknown, and a ball
for it is put into the resulting polynomials. An update that needs the ratio's value is given the exact one.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement, count
from typing import Any, TypeAlias

from flint import arb, arb_poly, fmpq_poly

from cisexact.algebra.linear.ball_powers import Work, product_seconds
from cisexact.algebra.linear.linear_form import CONSTANT, NeedsValueError, Unknown
from cisexact.algebra.linear.powers.limits import Cost
from cisexact.engines.forecast import Forecast
from cisexact.engines.linear.lifting import MAX_MONOMIALS, Lifter, distinct_updates
from cisexact.engines.linear.stepwise import keeps, largest_coefficients
from cisexact.engines.linear.tracing import Edge, Tracer
from cisexact.engines.steps import ModelStep
from cisexact.errors import InputError, LimitError
from cisexact.estimators.estimator import Estimator
from cisexact.model.chains.marginals import state_laws
from cisexact.model.model import Model
from cisexact.progress import track

Flows: TypeAlias = list[tuple[int, int, list[tuple[int, arb]]]]
"""Out of one state: a node, a power of the state's ratio, and the weights with which their product feeds nodes."""

_FLOWS_KEPT = 8  # for each state, since an update that reads t often repeats with a short period
_TRACE_SECONDS = 1e-5  # for each register on each edge
_LIFT_SECONDS = 5e-6  # for each weight
_SECONDS_BEFORE_JUDGING = 0.3
_STEPS_BEFORE_JUDGING = 1024  # Every episode may end long before the horizon.


class _OpenStep(ModelStep):
    __slots__ = ()

    @property
    def marginal_ratio(self) -> Unknown:
        return Unknown(fmpq_poly([0, self._choice.target / self._choice.behavior]))


class _OpenTracer(Tracer):
    """Its coefficients may be polynomials in the ratio of the state that the edge leaves."""

    step_type = _OpenStep


def ball_moments(model: Model, estimator: Estimator, horizon: int, work: Work) -> tuple[arb, arb]:
    """Balls that hold E[X] and E[X²], at the working precision."""
    try:
        return _Walk(_OpenTracer(model, [estimator]), horizon, work).moments()
    except (NeedsValueError, InputError):  # An update that is really at fault fails again.
        return _Walk(Tracer(model, [estimator]), horizon, work).moments()


class _Walk:
    """Follows every product of two registers. The constant 1 is a register, so the mean is among them."""

    def __init__(self, tracer: Tracer, horizon: int, work: Work) -> None:
        self._tracer, self._horizon, self._work = tracer, horizon, work
        registers = len(tracer.start)
        if registers * (registers + 1) // 2 > MAX_MONOMIALS:
            raise LimitError(f"the moment needs over {MAX_MONOMIALS:,} products of registers; use fewer registers")
        self._monomials = list(combinations_with_replacement(range(registers), 2))
        self._constant = cache(tracer.constant_edges)
        self._known: dict[int, deque[tuple[Sequence[Edge], Flows]]] = defaultdict(lambda: deque(maxlen=_FLOWS_KEPT))
        self._laws = zip(count(1), state_laws(tracer.model, "target", arb), state_laws(tracer.model, "behavior", arb))
        self._law = next(self._laws)
        self._exact_ratios = None if isinstance(tracer, _OpenTracer) else Forecast(horizon, 0, stores_values=False)
        self._recurring = 0.0  # the predicted seconds so far, without what is done only once

    def moments(self) -> tuple[arb, arb]:
        tracer, width = self._tracer, len(self._monomials)
        start = Lifter(self._monomials).start(tracer.model.start, tracer.start)
        vector = {node: arb(value) for node, value in start.items()}
        for t in track(range(1, self._horizon + 1), "Enclosing the moments", self._horizon):
            live = {node // width for node in vector}  # The product 1 · 1 holds each state's probability.
            if all(map(self._is_final, live)):
                break
            vector = self._advance(vector, live, t)
            if t >= _STEPS_BEFORE_JUDGING or (t >= 16 and self._recurring > _SECONDS_BEFORE_JUDGING):
                cost = Cost(self._recurring / t * min(self._horizon, 10**18))
                self._work.check(cost, "this recursion changes with the step, so ")
        self._work.seconds += self._recurring
        (output,) = tracer.outputs
        places = (self._monomials.index((other, output)) for other in (CONSTANT, output))
        mean, second = (sum((x for node, x in vector.items() if node % width == place), arb(0)) for place in places)
        return mean, second

    def _is_final(self, state: int) -> bool:
        edges = self._constant(state) if state in self._tracer.model.terminal else None
        return edges is not None and keeps(edges, self._tracer.outputs)

    def _advance(self, vector: dict[int, arb], live: set[int], t: int) -> dict[int, arb]:
        result: dict[int, arb] = {}
        layer = {state: self._tracer.edges(state, t) for state in live if self._constant(state) is None}
        traced = sum(map(len, layer.values())) * len(self._tracer.start)
        if self._exact_ratios and layer:
            self._exact_ratios.observe(t, traced, lambda: largest_coefficients(layer))
        products = 0
        for state in live:
            for node, power, row in self._flows(state, layer.get(state) or self._constant(state) or ()):
                if (value := vector.get(node)) is None:
                    continue
                if power:
                    value *= self._ratio(t, state) ** power
                products += len(row) + 2
                for target, weight in row:
                    result[target] = result[target] + value * weight if target in result else value * weight
        self._recurring += products * product_seconds() + traced * _TRACE_SECONDS
        return result

    def _ratio(self, t: int, state: int) -> arb:
        while self._law[0] < t:
            self._law = next(self._laws)
        _, target, behavior = self._law
        if state not in behavior:
            raise NeedsValueError
        return target.get(state, arb(0)) / behavior[state]

    def _flows(self, state: int, edges: Sequence[Edge]) -> Flows:
        for known, flows in self._known[state]:
            if known is edges or known == edges:
                return flows
        flows = _lift(Lifter(self._monomials), state, edges)
        if self._known[state]:
            self._recurring += sum(len(row) for *_, row in flows) * _LIFT_SECONDS
        self._known[state].appendleft((edges, flows))
        return flows


def _lift(lifter: Lifter, state: int, edges: Sequence[Edge]) -> Flows:
    """Coefficients become balls before they are multiplied, because exact ones may be long."""
    rounded = {
        id(update): tuple({source: _rounded(weight) for source, weight in row.items()} for row in update)
        for update in distinct_updates([edges])
    }
    block: list[dict[int, Any]] = lifter.block([edge._replace(update=rounded[id(edge.update)]) for edge in edges])
    rows = defaultdict(list)
    for node, row in enumerate(block, state * len(block)):
        for target, polynomial in row.items():
            for power, weight in enumerate(polynomial.coeffs()):
                if not weight.is_zero():
                    rows[node, power].append((target, weight))
    return [(node, power, row) for (node, power), row in rows.items()]


def _rounded(weight: Any) -> Any:
    return arb_poly([arb(part) for part in (weight.coeffs() if isinstance(weight, fmpq_poly) else [weight])])
