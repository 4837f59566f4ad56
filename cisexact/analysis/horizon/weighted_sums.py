"""This module bounds the growth of a variance like that of SIS, where weights do not settle and no expansion exists.

The estimate is a sum of terms γ^(t-1) w_t r_t, one for each step and state. A term's mean is at most the largest
reward, and its second moment e_t is a multiple of γ^(2t) d_t^π(s)² / d_t^μ(s), whose order along each residue of t is
exact. Standard deviations obey the triangle inequality, so the terms with Σ √e_t < ∞ change the sum's by O(1) and can
be left out.
"""

from collections.abc import Iterable, Mapping
from math import lcm
from typing import NamedTuple

from flint import fmpq

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ONE, ZERO
from cisexact.algebra.sequences.dominance import checked_period
from cisexact.algebra.sequences.orders import CONSTANT, UNIT, VANISHED, Order
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.orders import Bounds
from cisexact.caching import cached_property
from cisexact.engines.linear.tracing import Trace
from cisexact.engines.steps import STATE_RATIO
from cisexact.engines.varying.marginals import Marginals
from cisexact.engines.varying.solving import traced_moment


class _StateTerm(NamedTuple):
    """A state along one residue of t - 1, on which both policies keep reaching it.

    ``gains`` are the values that its ratio can be multiplied by, and ``size`` is the order of e_t.
    """

    gains: frozenset[fmpq]
    residue: int
    target: Order
    behavior: Order
    size: Order


class WeightedSum:
    """An estimator that adds discount^(t-1) times the ratio of the state times one of the state's ``gains``."""

    def __init__(self, trace: Trace, discount: fmpq, gains: Mapping[int, frozenset[fmpq]]) -> None:
        self._trace, self._discount = trace, Algebraic.of(discount)
        laws = Marginals(trace.model, gains).laws
        orders = {s: (Sequence.of(one.target).order(), Sequence.of(one.behavior).order()) for s, one in laws.items()}
        self.period = checked_period(lcm(*(len(cycle) for pair in orders.values() for cycle in pair)))
        self._significant = []
        for state, cycles in orders.items():
            for residue in range(self.period):
                target, behavior = (cycle[residue % len(cycle)] for cycle in cycles)
                if VANISHED not in (target, behavior):
                    rate = (self._discount * target.rate) ** 2 / behavior.rate
                    if (size := Order(rate, 2 * target.degree - behavior.degree)) >= Order(UNIT, -2):
                        self._significant.append(_StateTerm(gains[state], residue, target, behavior, size))

    @classmethod
    def of(cls, trace: Trace | None) -> "WeightedSum | None":
        """None unless there is a trace, in numbers, that has this form."""
        if trace is None or trace.model.free_parameters:
            return None
        output, updates = (
            trace.outputs[0],
            {s: [one.update for one in leaving] for s, leaving in trace.branches.items()},
        )
        going = [update for state in updates.keys() - trace.final for update in updates[state]]
        added = {key for update in going for key in update[output]} - {(output, ())}
        if len(added) != 1 or any(update[output].get((output, ())) != ONE for update in going):
            return None
        ((scale, unknowns),) = added
        discount = going[0][scale].get((scale, ()), ZERO)
        if unknowns != (STATE_RATIO,) or any(update[scale] != {(scale, ()): discount} for update in going):
            return None
        if trace.policy != "behavior" or not (isinstance(discount, fmpq) and 0 < discount <= 1 and trace.start[scale]):
            return None
        values = {s: [update[output].get((scale, unknowns), ZERO) for update in one] for s, one in updates.items()}
        return cls(
            trace,
            discount,
            {s: frozenset(x for x in one if isinstance(x, fmpq)) for s, one in values.items() if any(one)},
        )

    @cached_property
    def at_limits(self) -> Sequence | None:
        """The variance with the limiting ratios, if the terms that last have them. Its square root is off by O(1)."""
        if not self._significant or any(
            self._discount != UNIT or term.behavior != CONSTANT for term in self._significant
        ):
            return None
        mean, second = (traced_moment(self._trace, power, at_limits=True) for power in (1, 2))
        return second - mean**2

    @cached_property
    def bounds(self) -> Bounds:
        if self.at_limits is not None or not self._significant:
            found = self.at_limits.order() if self.at_limits is not None else (CONSTANT,)
            if max(found) <= CONSTANT:
                return Bounds(None, CONSTANT)
            return Bounds(max(found), max(found), always=min(found) == max(found))
        top = max(term.size for term in self._significant)
        return self._exponential(top) if top.rate > UNIT else self._critical(top.degree)

    def _exponential(self, top: Order) -> Bounds:
        """The last step alone has a variance of this order infinitely often, so the sums before and after it cannot
        both be smaller. It holds at every T if the largest terms cannot cancel, or if each has noise of its own."""
        largest = [term for term in self._significant if term.size == top]
        noisy = {term.residue for term in largest if len(term.gains) > 1}
        return Bounds(top, top, always=_one_sign(largest) or len(noisy) == self.period)

    def _critical(self, degree: int) -> Bounds:
        """e_t = O(t^degree), sharply. Then E[SIS²] ≤ (Σ √e_t)², and E[SIS²] ≥ Σ e_t if the terms have one sign."""
        upper = Order(UNIT, 0, 2) if degree == -2 else Order(UNIT, degree + 2)
        if degree >= -1 and _one_sign(self._significant):
            second = Order(UNIT, 0, 1) if degree == -1 else Order(UNIT, degree + 1)
            mean_is_bounded = all(self._discount * term.target.rate < UNIT for term in self._significant)
            if mean_is_bounded or second > Order(UNIT, 2):  # The mean is always O(T).
                return Bounds(second, upper)
        return Bounds(Order(UNIT, degree) if degree > 0 else None, upper, always=False)


def _one_sign(terms: Iterable[_StateTerm]) -> bool:
    return len({gain > 0 for term in terms for gain in term.gains if gain}) == 1
