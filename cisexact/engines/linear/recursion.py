"""The recursion engine: expected products of estimators, in a number of steps linear in the horizon.

Recurrences that are constant in time become powers of one matrix; the others are followed step by step.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.powers import term, terms
from cisexact.algebra.numbers.exact import Exact, total
from cisexact.engines.linear.lifting import Monomial, lift
from cisexact.engines.linear.stepwise import Layer, step_through, trace_steps
from cisexact.engines.linear.tracing import Tracer
from cisexact.estimators.estimator import Estimator
from cisexact.model.chains.reachability import reachable_states
from cisexact.model.model import Model


class Recursion:
    """The joint moments of estimators X_1, X_2, ... on one episode. ``powers`` (k_1, k_2, ...) means E[Π X_i^k_i]."""

    def __init__(
        self,
        model: Model,
        estimators: Sequence[Estimator],
        horizon: int,
        solved: list[tuple[LinearSystem, Exact]] | None = None,
    ) -> None:
        """Recursions at one horizon may share ``solved``: an unbiased mean is often the very system of the value."""
        self._tracer = Tracer(model, estimators)
        self._horizon = horizon
        self._solved = [] if solved is None else solved
        states = sorted(reachable_states(model, self._tracer.policy, horizon) | model.terminal)
        traced = {state: self._tracer.constant_edges(state) for state in states}
        self._constant = {state: edges for state, edges in traced.items() if edges is not None}
        self.is_constant = len(self._constant) == len(traced)

    def expectation(self, *powers: int) -> Exact:
        """The moment at the horizon."""
        if not self.is_constant:
            return total(step_through(self._tracer, self._constant, self._layers, self._monomial(powers)))
        system = self.system(*powers)
        for known, value in self._solved:
            if known == system:
                return value
        self._solved.append((system, term(system, self._horizon)))
        return self._solved[-1][1]

    def expectations(self, *powers: int) -> list[Exact]:
        """The moment at each of the horizons 0, 1, ..., in one pass."""
        if self.is_constant:
            return terms(self.system(*powers), self._horizon)
        values = list(accumulate(step_through(self._tracer, self._constant, self._layers, self._monomial(powers))))
        return values + values[-1:] * (self._horizon + 1 - len(values))

    def system(self, *powers: int) -> LinearSystem:
        """The system whose n-th term is the moment at horizon n, for n up to this one. It needs `is_constant`."""
        return lift(self._tracer.model.start, self._tracer.start, self._constant, self._monomial(powers))

    @cached_property
    def _layers(self) -> list[Layer]:
        return trace_steps(self._tracer, self._constant, self._horizon)

    def _monomial(self, powers: Sequence[int]) -> Monomial:
        return tuple(output for output, power in zip(self._tracer.outputs, powers, strict=True) for _ in range(power))
