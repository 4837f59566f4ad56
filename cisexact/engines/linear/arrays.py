"""This module prepares a recurrence on a model that stays in arrays, for the walk in floats with error bounds.

There may be millions of transitions, so the update is first traced just once, with their numbers as further unknowns.
If it needs a value or reads a place, the transitions are grouped by that, and each group is traced with exact numbers.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np
from flint import fmpq

from cisexact import budget
from cisexact.algebra.balls.scaled_balls import ScaledBalls, scaled_floats
from cisexact.algebra.linear.linear_form import NeedsValueError
from cisexact.algebra.linear.sparse import Arithmetic, without_zeros
from cisexact.algebra.numbers.exact import ONE, ZERO
from cisexact.caching import cached_property
from cisexact.engines.linear.lifting import Flow, FlowKey, Monomial, expand, in_columns
from cisexact.engines.linear.tracing import PLACES, JointRecurrence, Update, unknowns_in
from cisexact.engines.linear.walk import Workload, as_one_matrix, shape
from cisexact.engines.steps import STATE_RATIO, STEP, Places, Quantities, StepView
from cisexact.estimators.estimator import Estimator
from cisexact.model.arrays.array_model import ArrayModel
from cisexact.model.arrays.branches import ArrayBranches, array_laws, distinct_rows, start_law, too_wide
from cisexact.model.parts.definition import POLICIES
from cisexact.progress import track

_OF_THE_PAIR = frozenset({"state", "action", "target", "behavior", "ratio"})
_REWARD = "reward"
_KINDS = (_OF_THE_PAIR, frozenset({_REWARD}), frozenset({"next_state"}), frozenset({STEP}))
"""What a trace can be given, the cheapest first."""
_TRACE_SECONDS = 2e-4

_Updates: TypeAlias = dict[int, Update]
"""By the number of the group."""


class ArraySteps:
    """The `TracedSteps` of some estimators on an array model."""

    def __init__(self, model: ArrayModel, estimators: Sequence[Estimator], horizon: int) -> None:
        self.recurrence = recurrence = JointRecurrence(estimators)
        self._model, self._horizon = model, horizon
        self._parts = [_Part(model, recurrence, horizon, ended=False)]
        self._final = model.terminal
        if model.terminal.any():
            ended = _Part(model, recurrence, horizon, ended=True)
            if not all(recurrence.keeps_outputs(update) for update in ended.shapes):
                self._parts.append(ended)
                self._final = np.zeros_like(model.terminal)
        steps, count = budget.capped(horizon), len(model.states)
        entries = min(len(model.transitions.state), count**2)
        changing = sum(part.work for part in self._parts if STEP in part.given)
        updates = [update for part in self._parts for update in part.shapes]
        self.workload = Workload(updates, horizon, steps * count, steps * entries, steps * changing)

    def ends(self, arithmetic: Arithmetic) -> tuple[ScaledBalls, ScaledBalls]:
        final = dict.fromkeys(np.flatnonzero(self._final).tolist(), ONE)
        return start_law(self._model), arithmetic.vector(final)

    def follow(
        self, monomials: Sequence[Monomial], lumped: Sequence[Monomial], arithmetic: Arithmetic
    ) -> Iterator[tuple[list[Flow], Mapping[str, ScaledBalls]]]:
        steps = {part: part.flows(monomials, lumped) for part in self._parts}
        changing = [flows for part, flows in steps.items() if STEP in part.given]
        constant = [as_one_matrix(flow) for flows in steps.values() if flows not in changing for flow in next(flows)]
        names = unknowns_in(self.workload.updates)
        everywhere = arithmetic.vector(dict.fromkeys(range(len(self._model.states)), ONE))
        (_, final), branches = self.ends(arithmetic), [part.branches for part in self._parts]
        targets, behaviors = (array_laws(self._model, branches, [policy]) for policy in POLICIES)
        for t in range(1, self._horizon + 1):
            unknowns = {STEP: everywhere.times(fmpq(t))} if STEP in names else {}
            if STATE_RATIO in names:
                unknowns[STATE_RATIO] = next(targets).without(final) / next(behaviors)
            yield constant + [flow for flows in changing for flow in next(flows)], unknowns


class _Part:
    """The branches out of the states that have ``ended``, or out of the others, with their traces.

    The transitions of a branch agree in whatever the trace is ``given``. Those that it cannot tell apart are a group.
    """

    def __init__(self, model: ArrayModel, recurrence: JointRecurrence, horizon: int, *, ended: bool) -> None:
        self._model, self._recurrence, self._horizon, self._ended = model, recurrence, horizon, ended
        self._exact_row = cache(model.exact_row)
        self._regroup(_OF_THE_PAIR | {_REWARD} if ended else frozenset())
        while True:
            try:
                steps = track(self._steps(), "Reading the steps", horizon) if STEP in self.given else self._steps()
                self.shapes = list({shape(update): update for step in steps for update in step.values()}.values())
                return
            except NeedsValueError as error:
                if (kind := next((kind for kind in _KINDS if kind & error.names), None)) is None:
                    raise budget.refusal(
                        f"{recurrence.name} needs the exact value of the marginal ratio w_t, and a model of this size "
                        "has only enclosures of it",
                        "only add and multiply it",
                        budget.SMALLER_MODEL,
                    ) from None
                self._regroup(self.given | kind)

    def flows(self, monomials: Sequence[Monomial], lumped: Sequence[Monomial]) -> Iterator[list[Flow]]:
        """Those of each step if the trace is given the step, and otherwise the one list that serves them all."""
        return (self._flows(updates, monomials, lumped) for updates in self._steps())

    def _flows(self, updates: _Updates, monomials: Sequence[Monomial], lumped: Sequence[Monomial]) -> list[Flow]:
        coefficients: dict[FlowKey, dict[int, fmpq]] = {}
        groups = list(updates)
        for positions, update in in_columns(updates.values()):
            for key, products in expand(monomials, update, lumped).items():
                if values := without_zeros(zip(map(groups.__getitem__, positions), products, strict=True)):
                    coefficients.setdefault(key, {}).update(values)
        flows = []
        for (source, target, names), values in coefficients.items():
            column = np.zeros(len(self._examples) + 1)  # The last is for the branches that are never taken.
            column[list(values)], exponent = scaled_floats(values.values())
            if abs(column[list(values)]).min() < 2.0**-1000:
                raise too_wide()
            factors = [self._recurrence.policy, *(name for name in names if name in _OF_THE_PAIR)]
            key = source, target, tuple(name for name in names if name in (STEP, STATE_RATIO))
            moves = self.branches.moves(names.count(_REWARD), stays=target in lumped)
            flows.append(Flow(key, self.branches.weights(factors, column[self._group], exponent), moves))
        return flows

    @property
    def work(self) -> float:
        """What new flows cost, in branches that Python handles. NumPy handles a thousand in the time of one."""
        return len(self._examples) + self.branches.count / 1000

    def _regroup(self, given: frozenset[str]) -> None:
        self.given, self.branches = given, (branches := ArrayBranches(self._model, given, ended=self._ended))
        taken, (pairs, *finer) = branches.factor(self._recurrence.policy) > 0, branches.labels
        if given and not self._ended:
            taken &= self._model.reachable((self._recurrence.policy,), self._horizon)[branches.state]
        examples, groups = distinct_rows([label[taken] for label in (pairs * ("state" in given), *finer)])
        self._examples, self._group = branches.first[taken][examples], np.full(branches.count, -1)
        self._group[taken] = groups
        self._constant: _Updates | None = None
        seconds = _TRACE_SECONDS * len(examples) * (2 * budget.capped(self._horizon) if STEP in given else 1)
        budget.Cost(seconds).check(
            f"reading the steps of {self._recurrence.name}",
            budget.SHORTER_HORIZON * (STEP in given),
            budget.SMALLER_MODEL,
        )

    def _steps(self) -> Iterator[_Updates]:
        """An update may be undefined at a step where its state cannot be, so it is not asked there."""
        if STEP not in self.given:
            self._constant = self._constant or self._updates(None, range(len(self._examples)))
            yield self._constant
            return
        for t, live in zip(range(1, self._horizon + 1), self._model.supports(self._recurrence.policy), strict=False):
            counts = np.bincount(self._group[live[self.branches.state]] + 1)[1:]
            yield self._updates(t, np.flatnonzero(counts).tolist())

    def _updates(self, t: int | None, groups: Sequence[int]) -> _Updates:
        updates, known = {}, dict[Quantities, Update]()
        unsafe = PLACES | ({"ratio", STATE_RATIO} if self._ratio_may_be_undefined else set())
        for group in track(groups, "Tracing", len(groups)):
            places, numbers = self._exact(int(self._examples[group]))
            if (update := known.get(numbers)) is None:
                step = StepView(t, places, numbers)
                try:
                    update = self._recurrence.update(step)
                finally:  # Even a failure says nothing about the group if it came from the example's own place.
                    if needed := (step.read & unsafe) - self.given:
                        raise NeedsValueError(needed)
                if step.read.isdisjoint(PLACES):
                    known[numbers] = update
            updates[group] = update
        return updates

    def _exact(self, index: int) -> tuple[Places, Quantities]:
        """The places of a transition, and its numbers as the same floats would be read in a small model."""
        model = self._model
        state, action, following = (int(column[index]) for column in self.branches.columns[:3])
        if self._ended:
            return (model.states[state], None, model.states[state]), (ONE, ONE, ZERO, model.discount)
        target, behavior = (self._exact_row(role, state)[action] if role in self.given else role for role in POLICIES)
        reward = model.exact_reward(index) if _REWARD in self.given else _REWARD
        return (model.states[state], model.actions[action], model.states[following]), (
            target,
            behavior,
            reward,
            model.discount,
        )

    @cached_property
    def _ratio_may_be_undefined(self) -> bool:
        return self._recurrence.policy == "target" and bool((self._model.target > 0)[self._model.behavior == 0].any())
