"""Certified moments on a model that stays in arrays.

The recurrence is traced once, with the ratio ρ, the reward r and the ratio of state laws W as symbols. Each product
ρ^i r^j in the lifted recursion then gives one sparse matrix between states, summed over the actions.
"""

from collections.abc import Iterator
from itertools import repeat
from math import prod
from types import SimpleNamespace
from typing import Any

import numpy as np
from flint import arb, fmpq
from scipy.sparse import csr_array

from cisexact.algebra.balls.ball_array import BallArray
from cisexact.algebra.balls.scaled_balls import UNIT_ROUNDOFF, BallMatrix, ScaledBalls, added
from cisexact.algebra.linear.linear_form import CONSTANT, LinearForm, as_form
from cisexact.algebra.numbers.exact import ONE, Exact, RationalFunction, to_exact
from cisexact.algebra.numbers.rational_function import variable
from cisexact.engines.linear.lifting import Monomial, expand, needed_monomials
from cisexact.engines.linear.tracing import Update
from cisexact.errors import LimitError
from cisexact.estimators.estimator import Estimator, Recurrence
from cisexact.model.array_model import RELATIVE_ERROR, ArrayModel
from cisexact.model.tables import PolicyRole
from cisexact.progress import track

MAX_OPERATIONS = 5 * 10**9
"""Steps times the entries of a matrix, with an allowance for the fixed cost of a step."""

_SYMBOLS = ("W", "r", "rho")


class LargeModel:
    """For recurrences that read only the reward, the discount and the two ratios, and rest once an episode ends."""

    def __init__(self, model: ArrayModel, horizon: int) -> None:
        entries = min(len(model.transitions.state), len(model.states) ** 2)
        if horizon > (longest := MAX_OPERATIONS // (entries + 100_000)):
            raise LimitError(f"{horizon:,} steps of {model.source} are too many; use at most {longest:,}")
        self._model, self._horizon = model, horizon
        self._kernels: dict[tuple[PolicyRole, int, int], BallMatrix] = {}
        start = model.numbers.start
        self._start = ScaledBalls(BallArray(start, 2 * RELATIVE_ERROR * start))

    def moment(self, estimator: Estimator, power: int) -> arb:
        """E[X^power]."""
        assert estimator.recurrence is not None
        update, first, output = _trace(estimator.recurrence, self._model.discount)
        wanted = (output,) * power
        flows = {target: _flows(target, update) for target in needed_monomials(wanted, [update])}
        starts = {monomial: prod(first[i] for i in monomial) for monomial in flows}
        live, ended = ~self._model.terminal, arb(0)
        vectors = {monomial: self._start.masked(live).times(_scalar(x)) for monomial, x in starts.items() if x}
        if starts[wanted]:
            ended += self._start.masked(~live).total() * starts[wanted]
        reads_marginals = any(k for flow in flows.values() for _, (k, _, _), _ in flow)
        ratios = self._state_ratios() if reads_marginals else repeat(None)
        steps = track(range(self._horizon), f"Enclosing {estimator.name}", self._horizon)
        for _, ratio, support in zip(steps, ratios, self._supports(estimator.policy), strict=False):
            moved = {target: self._inflow(flow, vectors, ratio, estimator.policy) for target, flow in flows.items()}
            if (vector := moved[wanted]) is not None:
                ended += vector.masked(support & ~live).total()
            vectors = {monomial: x.masked(support & live) for monomial, x in moved.items() if x is not None}
            if not (support & live).any():
                break
        return ended + vectors[wanted].total() if wanted in vectors else ended

    def _inflow(self, flow: Any, vectors: Any, ratio: ScaledBalls | None, policy: PolicyRole) -> ScaledBalls | None:
        parts = []
        for source, (k, j, i), coefficient in flow:
            if source in vectors and (kernel := self._kernel(policy, i, j)).size.nnz:
                vector = vectors[source] if coefficient == 1 else vectors[source].times(_scalar(coefficient))
                for _ in range(k):
                    vector = vector.times(ratio)
                parts.append(kernel.apply(vector))
        return added(parts) if parts else None

    def _supports(self, policy: PolicyRole) -> Iterator[Any]:
        """Masks of the states that the first, second, ... step can lead to."""
        support, kernel = self._model.start > 0, self._kernel(policy, 0, 0).size
        while True:
            yield (support := kernel @ support.astype(float) > 0)

    def _state_ratios(self) -> Iterator[ScaledBalls]:
        """d_t^π / d_t^μ where both are positive, and 0 elsewhere."""
        live = ~self._model.terminal
        target = behavior = self._start.masked(live)
        both = (self._model.start > 0) & live
        for above, below in zip(self._supports("target"), self._supports("behavior"), strict=False):
            quotient = target.balls / behavior.balls.where(both, 1)
            yield ScaledBalls(quotient, target.exponent - behavior.exponent).masked(both)
            target = self._kernel("target", 0, 0).apply(target).masked(above & live)
            behavior = self._kernel("behavior", 0, 0).apply(behavior).masked(below & live)
            both = above & below & live

    def _kernel(self, policy: PolicyRole, i: int, j: int) -> BallMatrix:
        """Entry (s', s) is Σ_a policy · ρ^i · P · r^j."""
        if (policy, i, j) not in self._kernels:
            columns, numbers, count = self._model.transitions, self._model.numbers, len(self._model.states)
            weight = getattr(numbers, policy)
            ratio = np.divide(numbers.target, numbers.behavior, out=np.zeros_like(weight), where=numbers.behavior > 0)
            for _ in range(i):
                weight = weight * ratio
            values = weight[columns.state, columns.action] * numbers.probability
            for _ in range(j):
                values = values * numbers.reward
            kept = values != 0
            places = columns.next[kept], columns.state[kept]
            middle, size = (csr_array((x[kept], places), shape=(count, count)) for x in (values, abs(values)))
            factors = 2 + 2 * i + j
            error = factors * (RELATIVE_ERROR + UNIT_ROUNDOFF) + len(self._model.actions) * UNIT_ROUNDOFF
            self._kernels[policy, i, j] = BallMatrix(middle, size, 1.01 * error)
        return self._kernels[policy, i, j]


def _trace(recurrence: Recurrence, discount: fmpq) -> tuple[Update, list[Exact], int]:
    """The update, the registers at the start, and the number of the output."""
    states, reward, ratio = (variable(name, _SYMBOLS) for name in _SYMBOLS)
    step = SimpleNamespace(reward=reward, ratio=ratio, marginal_ratio=states * ratio, discount=discount)
    unknowns = {name: LinearForm({i: ONE}) for i, name in enumerate(recurrence.start, 1)}
    changed = recurrence.update(unknowns, step)
    update = ({CONSTANT: ONE}, *(as_form(changed.get(name, old)).terms for name, old in unknowns.items()))
    return update, [ONE, *map(to_exact, recurrence.start.values())], 1 + list(unknowns).index(recurrence.output)


def _flows(target: Monomial, update: Update) -> list[tuple[Monomial, tuple[int, ...], fmpq]]:
    """Each source, with the powers of W, r and ρ and the number that multiply it."""
    found = []
    for source, value in expand(target, update).items():
        if isinstance(value, RationalFunction):
            above, below = value.over(_SYMBOLS)
            found += [(source, tuple(map(int, k)), fmpq(c, below.leading_coefficient())) for k, c in above.terms()]
        elif value:
            found.append((source, (0, 0, 0), value))
    return found


def _scalar(value: fmpq) -> ScaledBalls:
    return ScaledBalls(BallArray.of([value]))
