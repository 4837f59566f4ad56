"""The recursion engine finds expected products of estimators, in a number of steps that is linear in the horizon.

A recurrence that is constant in time becomes one matrix, whose powers the kernels find. Any other is walked step by
step, and so is any whose moments are only to be enclosed, unless squaring its matrix is predicted to be quicker.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import accumulate
from operator import add
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from flint import arb, ctx

from cisexact import budget
from cisexact.algebra.linear.ball_powers import ball_cost, ball_term, product_seconds, squaring_cost
from cisexact.algebra.linear.linear_system import LinearSystem, trim
from cisexact.algebra.linear.powers.choice import Chosen, choose
from cisexact.algebra.linear.sparse import BALLS, EXACT, Matrix, Scalar, Vector
from cisexact.algebra.numbers.exact import Exact, bit_size, total
from cisexact.caching import cached_property
from cisexact.engines.forecast import Forecast
from cisexact.engines.linear.lifting import (
    Layer,
    Monomial,
    expand,
    lift,
    linear_system,
    lumped_monomials,
    needed_monomials,
)
from cisexact.engines.linear.tracing import Trace, unknowns_in
from cisexact.engines.linear.walk import ModelSteps, TracedSteps, WalkStep, walk
from cisexact.engines.steps import STATE_RATIO
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model

if TYPE_CHECKING:
    from cisexact.engines.linear.unrolling import Unrolled
    from cisexact.model.arrays.array_model import ArrayModel

NumberKind: TypeAlias = Literal["exact", "arb", "float"]
Powers: TypeAlias = tuple[int, ...]
"""(k_1, k_2, ...) stands for E[Π X_i^k_i]."""

_FEW_STEPS = 16
_SHORT_BITS = 64
_OUTCOMES_OF_A_DENSE_BRANCH = 15
_SEARCH_SECONDS = 0.3  # for recurrences of the unknowns


class Recursion:
    """The joint moments of prepared estimators X_1, X_2, ... on one episode.

    With a horizon of None only `trace` and `system` are of use, and they serve all horizons. Recursions at one horizon
    may share the list ``solved``, since an unbiased mean is often the very system of the value. Balls are computed at
    the working precision. An array model has only the arithmetic "float".
    """

    def __init__(
        self,
        model: Model | ArrayModel,
        estimators: Sequence[Estimator],
        horizon: int | None,
        solved: list[tuple[LinearSystem, Exact]] | None = None,
    ) -> None:
        self._model, self._estimators, self._last = model, estimators, horizon
        self._solved = [] if solved is None else solved
        self._systems: dict[Powers, LinearSystem] = {}
        self._kernels: dict[tuple[Powers, bool], Chosen] = {}
        self._traced_steps: dict[bool, TracedSteps] = {}
        self._walks: list[_ExactWalk] = []
        self._walking_costs: dict[tuple[tuple[Powers, ...], NumberKind, int], budget.Cost] = {}

    @cached_property
    def trace(self) -> Trace:
        if not isinstance(self._model, Model):
            raise self._model.too_large()
        return Trace(self._model, self._estimators, self._last)

    @property
    def is_constant(self) -> bool:
        return self.trace.is_constant

    def expectation(self, *powers: int) -> Exact:
        """The exact moment at the horizon."""
        return self.moments([powers])[0]  # type: ignore[no-any-return]

    def expectations(self, *powers: int) -> list[Exact]:
        """The exact moment at each of the horizons 0, 1, ..., in one pass."""
        return self.series([powers])[0]

    def moments(self, wanted: Sequence[Powers], arithmetic: NumberKind = "exact") -> list[Any]:
        """Each of the moments at the horizon: exact values, or else balls that hold them."""
        if arithmetic == "exact" and self._by_kernels:
            return [self._term(powers) for powers in wanted]
        if arithmetic == "arb" and self._by_systems(wanted):
            return [ball_term(self.system(*powers), self._horizon) for powers in wanted]
        return [total([*finished, held[-1]]) for finished, held in self._walked(wanted, arithmetic, every=False)]

    def series(self, wanted: Sequence[Powers], arithmetic: NumberKind = "exact") -> list[list[Any]]:
        """For each of the moments, its values at the horizons 0, 1, ..., in one pass."""
        if arithmetic == "exact" and self._by_kernels:
            return [self._kernel(powers, every=True).kernel.terms(self._horizon) for powers in wanted]
        budget.Cost(entries=self._horizon).check("the moments at every horizon", budget.SHORTER_HORIZON)
        found = [
            list(map(total, zip(accumulate(a), b, strict=True)))
            for a, b in self._walked(wanted, arithmetic, every=True)
        ]
        return [values + values[-1:] * (self._horizon + 1 - len(values)) for values in found]

    def cost(self, wanted: Sequence[Powers], arithmetic: NumberKind = "exact", every: bool = False) -> budget.Cost:
        """The predicted cost of `moments`, or with ``every`` of `series`. It may raise their `LimitError` already.

        What it takes to predict, such as the first steps of an exact walk, is not done again.
        """
        if arithmetic == "exact" and not self._by_kernels:
            return self._exact_walk(wanted).cost()
        if arithmetic == "exact":
            return _sum([self._kernel(powers, every=every).cost for powers in wanted])
        by_systems = self._by_systems(wanted) if arithmetic == "arb" and not every else None
        return by_systems or self._walking_cost(wanted, arithmetic)

    def system(self, *powers: int) -> LinearSystem:
        """The system whose n-th term is the moment at horizon n. `NoAnswerError` says why none is proved.

        It holds up to the recursion's own horizon.
        """
        if powers not in self._systems:
            if self.is_constant:
                lifted = lift(self.trace, _monomial(self.trace.outputs, powers), self._layer, lump=True)
            else:
                lifted = lift(self._unrolled, _monomial(range(len(powers)), powers), lump=True)
            self._systems[powers] = linear_system(lifted)
        return self._systems[powers]

    @property
    def divisors(self) -> list[Exact]:
        """The values that must not vanish for `system` to hold, or some reward is undefined."""
        return self._unrolled.divisors if self.trace.rewards else []

    @property
    def _horizon(self) -> int:
        if self._last is None:
            raise InputError("this needs a horizon")
        return self._last

    @cached_property
    def _by_kernels(self) -> bool:
        """Whether exact moments are powers of a matrix. A few steps on dense decimals cost less than building it."""
        if not self.is_constant or self._model.free_parameters or self._horizon > _FEW_STEPS:
            return self.is_constant
        branches = [branch for leaving in self.trace.branches.values() for branch in leaving]
        dense = sum(len(branch.outcomes) for branch in branches) >= _OUTCOMES_OF_A_DENSE_BRANCH * len(branches)
        return not dense or any(bit_size(branch.outcomes[0].probability) > _SHORT_BITS for branch in branches)

    @cached_property
    def _layer(self) -> Layer:
        return Layer(self.trace.branches)

    @cached_property
    def _unrolled(self) -> Unrolled:
        from cisexact.engines.linear.unrolling import unroll

        return unroll(self.trace)

    def _kernel(self, powers: Powers, *, every: bool) -> Chosen:
        if (powers, every) not in self._kernels:
            self._kernels[powers, every] = choose(trim(self.system(*powers)), self._horizon, every)
        return self._kernels[powers, every]

    def _term(self, powers: Powers) -> Exact:
        system = self.system(*powers)
        for known, value in self._solved:
            if known == system:
                return value
        self._solved.append((system, self._kernel(powers, every=False).kernel.term(self._horizon)))
        return self._solved[-1][1]

    def _steps(self, arithmetic: NumberKind) -> TracedSteps:
        if (exact := arithmetic == "exact") not in self._traced_steps:
            if isinstance(self._model, Model) or arithmetic != "float":
                self._traced_steps[exact] = ModelSteps(self.trace, self._horizon, exact=exact)
            else:
                from cisexact.engines.linear.arrays import ArraySteps

                self._traced_steps[exact] = ArraySteps(self._model, self._estimators, self._horizon)
        return self._traced_steps[exact]

    def _exact_walk(self, wanted: Sequence[Powers]) -> _ExactWalk:
        """A walk for these moments. The lower ones of a single estimator come along, as they will be asked for."""
        for known in self._walks:
            if not known.failed and set(known.wanted).issuperset(wanted):
                return known
        lower = [(k,) for k in range(1, max(wanted)[0])] if len(self._estimators) == 1 else []
        every = list(dict.fromkeys([*wanted, *lower]))
        self._walks.append(_ExactWalk(self._steps("exact"), every, len(self._model.free_parameters)))
        return self._walks[-1]

    def _walked(
        self, wanted: Sequence[Powers], arithmetic: NumberKind, *, every: bool
    ) -> list[tuple[list[Any], list[Any]]]:
        """For each moment, what is finished and what is held at each step. Without ``every``, steps may be joined."""
        rows: list[tuple[list[Any], list[Any]]] = []
        if arithmetic == "exact":
            exact = self._exact_walk(wanted)
            rows, places = exact.finish(), list(map(exact.wanted.index, wanted))
        else:
            self._walking_cost(wanted, arithmetic).check("the enclosure", budget.SHORTER_HORIZON)
            steps, numbers, places = self._steps(arithmetic), BALLS, list(range(len(wanted)))
            quiet: AbstractContextManager[object] = nullcontext()
            if arithmetic == "float":
                import numpy as np

                from cisexact.algebra.balls.scaled_balls import float_arithmetic

                numbers, quiet = float_arithmetic(len(self._model.states)), np.errstate(all="ignore")
            with quiet:
                for step in walk(steps, _monomials(steps, wanted), numbers):
                    earlier = rows.pop()[0] if rows and not every else [arb(0)] * len(wanted)
                    rows.append((list(map(add, earlier, step.finished)), step.held))
        return [([finished[i] for finished, _ in rows], [held[i] for _, held in rows]) for i in places]

    def _walking_cost(self, wanted: Sequence[Powers], arithmetic: NumberKind) -> budget.Cost:
        if (key := (tuple(wanted), arithmetic, ctx.prec)) not in self._walking_costs:
            self._walking_costs[key] = self._predict_walk(wanted, arithmetic)
        return self._walking_costs[key]

    def _predict_walk(self, wanted: Sequence[Powers], arithmetic: NumberKind) -> budget.Cost:
        steps = self._steps(arithmetic)
        workload, first = steps.workload, _monomials(steps, wanted)
        monomials, lumped = needed_monomials(first, workload.updates), lumped_monomials(first, workload.updates)
        keys = {key for update in workload.updates for key in expand(monomials, update, lumped)}
        moving = sum(target not in lumped for _, target, _ in keys) + 2 * (STATE_RATIO in unknowns_in(workload.updates))
        length, states, transitions, changing = map(budget.capped, workload[1:])
        dense = states * len(self._model.states)
        if arithmetic == "float":
            seconds = moving * min(transitions, dense) * 3e-9 + (len(keys) + 2) * (length * 2e-4 + states * 4e-8)
            once = 0.05 + transitions / (length or 1) * 3e-6 if isinstance(self._model, Model) else 0
            seconds += once + (length * len(keys) * 3e-4 if changing else 0)
        else:
            entries = min(transitions * product_seconds(), dense * product_seconds(2.5e-7))
            seconds = moving * entries + (len(keys) + 2) * (length * 8e-6 + 2 * states * product_seconds())
        return budget.Cost(seconds + changing * (2e-5 + len(keys) * 4e-6))

    def _by_systems(self, wanted: Sequence[Powers]) -> budget.Cost | None:
        """The cost of enclosing powers of the systems, if there are any and that is quicker than walking."""
        if self.trace.changing:
            return None
        walking, workload = self._walking_cost(wanted, "arb"), self._steps("arb").workload
        width = len(needed_monomials([max(_monomials(self._steps("arb"), wanted), key=len)], workload.updates))
        squaring = squaring_cost(len(self.trace.branches) * max(width - 1, 1), self._horizon)
        building = workload.transitions / (workload.steps or 1) * width * 1e-5 + (
            0 if self.is_constant else _SEARCH_SECONDS
        )
        if building > budget.allowance() or (squaring.seconds + building > walking.seconds and not walking.excess):
            return None
        with suppress(NoAnswerError, LimitError, InputError):  # A fault within the horizon shows again in the walk.
            with budget.allowing(min(walking.seconds, 5 * budget.PATIENCE)), budget.forewarning(None):
                systems = [trim(self.system(*powers)) for powers in wanted]
            cost = _sum([ball_cost(system, self._horizon) for system in systems])
            return cost if not cost.excess and (walking.excess or cost.seconds < walking.seconds) else None
        return None


class _ExactWalk:
    """An exact walk that watches its numbers grow, and can pause as soon as its whole cost is predicted."""

    def __init__(self, steps: TracedSteps, wanted: Sequence[Powers], parameters: int) -> None:
        self.wanted, self.failed = wanted, False
        self._walk: Iterator[WalkStep] = walk(steps, _monomials(steps, wanted), EXACT)
        self._rows: list[tuple[list[Scalar], list[Scalar]]] = []
        self._vectors = Forecast(steps.workload.steps, parameters, stores_values=False)
        self._ratios = Forecast(steps.workload.steps, parameters, stores_values=True, adds_values=True)

    def cost(self) -> budget.Cost:
        while self._vectors.cost is None and self._advance():
            pass
        vectors, ratios = self._vectors.cost or budget.Cost(), self._ratios.cost or budget.Cost()
        return budget.Cost(max(vectors.seconds, ratios.seconds), bits=ratios.bits, operations=vectors.operations)

    def finish(self) -> list[tuple[list[Scalar], list[Scalar]]]:
        while self._advance():
            pass
        return self._rows

    def _advance(self) -> bool:
        self.failed = True  # Unless the step is completed. A generator that has failed would seem to have ended.
        if (step := next(self._walk, None)) is not None:
            self._rows.append((step.finished, step.held))
            if (t := len(self._rows) - 1) >= 4 and not t & (t - 1):
                self._observe(t, step)
        self.failed = False
        return step is not None

    def _observe(self, t: int, step: WalkStep) -> None:
        ratios = ratio.entries if isinstance(ratio := step.unknowns.get(STATE_RATIO), Vector) else {}
        matrices = {id(one): one for flow in step.flows for one in flow[1:] if isinstance(one, Matrix)}.values()
        vectors = [vector for vector in step.vectors.values() if isinstance(vector, Vector)]
        live = max((len(vector.entries) for vector in vectors), default=0)
        work = [(one.scale != 1, one.work(live)) for one in matrices]
        operations = sum(size for cleared, size in work if not cleared) + 2 * len(work) + 6 * len(ratios)
        products = sum(size for cleared, size in work if cleared)
        sizes = [x for vector in vectors for x in (vector.scale, *vector.entries.values())]
        if ratios:
            self._ratios.observe(t, operations, ratios.values, products)
        self._vectors.observe(t, operations, sizes.copy, products)


def _monomial(outputs: Sequence[int], powers: Powers) -> Monomial:
    return tuple(output for output, power in zip(outputs, powers, strict=True) for _ in range(power))


def _monomials(steps: TracedSteps, wanted: Sequence[Powers]) -> list[Monomial]:
    return [_monomial(steps.recurrence.outputs, powers) for powers in wanted]


def _sum(costs: Sequence[budget.Cost]) -> budget.Cost:
    """Of doing one thing after another."""
    largest = (max(getattr(cost, field) for cost in costs) for field in ("memory", "bits", "monomials"))
    return budget.Cost(sum(cost.seconds for cost in costs), *largest)
