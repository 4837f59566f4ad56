"""Tracing turns recurrences into matrices, by calling each update with symbols for its variables, the registers.

The registers of all the estimators are numbered together from 1, and register 0 is the constant 1. What changes from
step to step is left as a named unknown: the step t, the ratio of the state's two laws, and each reward that depends on
t. One trace then serves every step. Only where an update needs the value of an unknown, as in ``q[t]`` or
``min(w, 2)``, is its state traced anew at each step.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count, filterfalse
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq

from cisexact.algebra.expressions.expression import Expression
from cisexact.algebra.linear.linear_form import (
    ASSUMED_NONZERO,
    CONSTANT,
    NOT_LINEAR,
    Form,
    NeedsValueError,
    Terms,
    substituted,
    terms_of,
    variable_form,
)
from cisexact.algebra.linear.sparse import Arithmetic, Masses
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, to_exact, to_python, total
from cisexact.caching import cached_property
from cisexact.engines.steps import STATE_RATIO, STEP, StepView, model_step
from cisexact.errors import InputError, LimitError, suggestion
from cisexact.estimators.estimator import Estimator, blaming
from cisexact.estimators.forms import Recurrence
from cisexact.model.chains.marginals import StateRatios, law_vectors
from cisexact.model.chains.reachability import coverage_gaps, reachable_states
from cisexact.model.model import Model
from cisexact.model.parts.evaluation import ModelNumbers
from cisexact.model.parts.tables import Choice, StepTable, Successor

Update: TypeAlias = tuple[Terms, ...]
"""For each register, its new value as a combination of the old ones."""

PLACES = frozenset({"state", "action", "next_state"})
_SAMPLE = fmpq(7, 5)


class JointRecurrence:
    """The joint update of several estimators that draw their episodes under the same policy."""

    def __init__(self, estimators: Sequence[Estimator]) -> None:
        self.policy = estimators[0].policy
        self.name = " and ".join(estimator.name for estimator in estimators)
        self.start: list[Exact] = [ONE]
        self.outputs: list[int] = []
        self._confirmed: set[object] = set()
        self._parts: list[tuple[str, Recurrence, dict[str, Form]]] = []
        for estimator in estimators:
            if (recurrence := estimator.recurrence) is None:
                raise InputError(f"{estimator.name} has no linear recurrence, so this needs the paths engine")
            if estimator.policy != self.policy:
                raise InputError("estimators whose episodes are drawn under different policies have no joint moments")
            numbers = dict(zip(recurrence.start, count(len(self.start))))
            with blaming(estimator.name, lambda: "in its start values"):
                self.start += map(to_exact, recurrence.start.values())
            self.outputs.append(numbers[recurrence.output])
            self._parts.append((estimator.name, recurrence, {name: variable_form(i) for name, i in numbers.items()}))

    def update(self, step: StepView) -> Update:
        """The update for every value of the step's unknowns, or else `NeedsValueError` with their names."""
        update = self._for_all_values(step, {})
        if (unknown := step.read - PLACES) and (terms := tuple(map(tuple, update))) not in self._confirmed:
            # A symbol cannot notice every misuse, such as a test of its type, so numbers must give the same.
            self._confirm(step, update, {name: ONE if name == STEP else _SAMPLE for name in unknown})
            if unknown == step.read:  # What reads no place does the same in every state.
                self._confirmed.add(terms)
        return update

    def keeps_outputs(self, update: Update) -> bool:
        return all(update[output] == {(output, ()): ONE} for output in self.outputs)

    def _for_all_values(self, step: StepView, given: Mapping[str, Exact]) -> Update:
        tested: set[str] = set()
        token, step.given = ASSUMED_NONZERO.set(tested), given
        try:
            update = self._called(step)
        except NeedsValueError as error:
            if unknown := error.names or step.read - PLACES:
                raise NeedsValueError(unknown) from None
            with blaming(self.name, step.describe):  # It asked about a register that it had multiplied by 0.
                raise TypeError(NOT_LINEAR) from None
        except Exception:
            if unknown := step.read - PLACES:  # An update that is really at fault fails again with numbers.
                raise NeedsValueError(unknown) from None
            raise
        finally:
            ASSUMED_NONZERO.reset(token)
        for name in tested - {STEP}:  # A test for zero is harmless if it only saves work.
            self._confirm(step, update, {**given, name: ZERO})
        return update

    def _confirm(self, step: StepView, update: Update, given: Mapping[str, Exact]) -> None:
        if self._for_all_values(step, given) != tuple(substituted(terms, given) for terms in update):
            raise NeedsValueError(given)

    def _called(self, step: StepView) -> Update:
        rows: list[Terms] = [{(CONSTANT, ()): ONE}]
        for name, recurrence, registers in self._parts:
            step.number = to_exact if recurrence.flint else to_python
            try:
                changed = recurrence.update(dict(registers), step)
                if not hasattr(changed, "keys"):
                    raise TypeError(f"update returned {type(changed).__name__}, not a dict of the new registers")
                for register in filterfalse(registers.__contains__, changed.keys()):
                    raise KeyError(f"{register!r} is not a register in start. {suggestion(register, registers)}")
                rows += [terms_of(changed.get(register, old)) for register, old in registers.items()]
            except Exception:
                with blaming(name, step.describe):  # Entering it for every transition would take longer.
                    raise
        return tuple(rows)


class Branch(NamedTuple):
    """The ``outcomes`` of one action that share an update. The sampling policy takes the action with ``chance``."""

    chance: Exact
    update: Update
    outcomes: tuple[Successor, ...]
    share: Exact = ONE
    """The probability of these outcomes, given the action."""


Branches: TypeAlias = Mapping[int, Sequence[Branch]]
"""The branches out of some states."""


class TracedCall(NamedTuple):
    """What the update returned for an action and a reward."""

    choice: Choice
    reward: Exact
    update: Update


class Trace(JointRecurrence):
    """The branches out of each state that an episode can reach by the horizon, or ever if that is None.

    ``branches`` holds the states whose one trace serves every step. ``changing`` holds the others, each with the
    reason. ``rewards`` gives the expression that each unknown reward stands for. ``calls`` has one call for each
    update in ``branches``, and ``covers_target`` says whether they take every action that the target policy takes.
    """

    def __init__(self, model: Model, estimators: Sequence[Estimator], horizon: int | None) -> None:
        super().__init__(estimators)
        self.model, self.horizon, self.law = model, horizon, dict(model.start)
        self.rewards: dict[str, Expression] = {}
        self.branches: dict[int, tuple[Branch, ...]] = {}
        self.changing: dict[int, str] = {}
        self.calls: list[TracedCall] = []
        self.covers_target = True
        table = self._open_table()
        known: dict[tuple[int, ...], Update] = {}
        varies = model.probabilities_depend_on_step
        for state in sorted(reachable_states(model, self.policy, horizon) | model.terminal):
            if varies and state not in model.terminal:
                self.changing[state] = "the model depends on the step in its policies or transition probabilities"
                continue
            try:
                self.branches[state] = self._leaving(state, table[state], None, None, known)
            except NeedsValueError as error:
                self.changing[state] = self._reason(state, error.names)

    @cached_property
    def unknowns(self) -> frozenset[str]:
        """The names of the unknowns in `branches`."""
        return unknowns_in(updates_of(self.branches))

    @property
    def is_constant(self) -> bool:
        """Whether the same numbers serve at every step."""
        return not (self.changing or self.unknowns)

    @cached_property
    def final(self) -> frozenset[int]:
        """The terminal states in which the estimates no longer change."""
        ended = self.model.terminal.intersection(self.branches)
        return frozenset(s for s in ended if all(self.keeps_outputs(branch.update) for branch in self.branches[s]))

    @property
    def settles(self) -> bool:
        """Whether the estimates stop changing when the episode ends."""
        return self.final == self.model.terminal

    def steps(self) -> Iterator[tuple[set[int], Branches]]:
        """For each step, the states in which it can begin, and the branches of those that are `changing`.

        It ends at the horizon, or when all estimates are final. Only the ratio of the state is still unknown.
        """
        ratios, live, needs_ratio = StateRatios(self.model), set(self.law), set[int]()
        for t in count(1) if self.horizon is None else range(1, self.horizon + 1):
            if live <= self.final:
                return
            table = self.model.table(t)
            known: dict[tuple[int, ...], Update] = {}
            layer = {}
            for state in sorted(live.intersection(self.changing)):
                try:
                    layer[state] = self._leaving(
                        state, table[state], t, ratios if state in needs_ratio else None, known
                    )
                except NeedsValueError:
                    needs_ratio.add(state)
                    layer[state] = self._leaving(state, table[state], t, ratios, known)
            yield live, layer
            leaving = (branch for state in live for branch in layer.get(state) or self.branches[state])
            live = {outcome.next for branch in leaving for outcome in branch.outcomes}

    def value(self, name: str, t: int) -> Exact:
        """The value at step ``t`` of an unknown that is the same in every state."""
        if name == STEP:
            return fmpq(t)
        try:
            return self._numbers.at(t).value(self.rewards[name])
        except (InputError, LimitError):
            self.model.table(t)  # It fails too, and says where.
            raise

    def laws(self, arithmetic: Arithmetic) -> Iterator[tuple[Masses, Masses]]:
        """The laws of the state under the target and the behavior at each step, without the episodes that are final."""
        target, behavior = (
            law_vectors(self.model, policy, arithmetic, self.final) for policy in ("target", "behavior")
        )
        return zip(target, behavior, strict=True)

    @cached_property
    def _numbers(self) -> ModelNumbers:
        return ModelNumbers(self.model.definition)

    @cached_property
    def _ratio_may_be_undefined(self) -> bool:
        return self.policy == "target" and bool(coverage_gaps(self.model, self.horizon))

    def _open_table(self) -> StepTable:
        """The model's table, with the name of an unknown in place of each reward that depends on the step."""
        model = self.model
        if model.probabilities_depend_on_step or not model.dynamics_depend_on_step:
            return model.table(1)
        first, names = self._numbers.at(1), dict[str, str]()
        outcomes: dict[tuple[int, int], list[Successor]] = {}
        for row in model.definition.transitions:
            if probability := first.value(row.probability):
                reward: Any = first.value(row.reward)
                if STEP in row.reward.names:
                    reward = names.setdefault(row.reward.text, f"reward {row.reward.text}")
                    self.rewards[reward] = row.reward
                outcomes.setdefault((row.state, row.action), []).append(Successor(row.next, probability, reward))
        return tuple(
            tuple(one._replace(outcomes=tuple(outcomes.get((state, one.action), one.outcomes))) for one in choices)
            for state, choices in enumerate(model.table(1))
        )

    def _leaving(
        self,
        state: int,
        choices: Sequence[Choice],
        t: int | None,
        ratios: Callable[[int, int], Exact] | None,
        known: dict[tuple[int, ...], Update],
    ) -> tuple[Branch, ...]:
        """``known`` has the updates that read no place, by the identities of their numbers in the table."""
        branches = []
        for choice in choices:
            target, behavior, every = choice.target, choice.behavior, choice.outcomes
            if not (chance := target if self.policy == "target" else behavior):
                self.covers_target &= not target
                continue
            pending = _by_reward(every)
            for outcomes in pending:
                key = id(target), id(behavior), id(outcomes[0].reward)
                if (update := known.get(key)) is None:
                    step = model_step(self.model, ratios, t, state, choice, outcomes[0])
                    update = self.update(step)
                    if STATE_RATIO in step.read and self._ratio_may_be_undefined:
                        raise NeedsValueError([STATE_RATIO])
                    if t is None:
                        self.calls.append(TracedCall(choice, outcomes[0].reward, update))
                    if "next_state" in step.read:
                        pending += [(outcome,) for outcome in outcomes[1:]]
                        outcomes = outcomes[:1]
                    elif step.read.isdisjoint(PLACES):
                        known[key] = update
                share = ONE if len(outcomes) == len(every) else total(outcome.probability for outcome in outcomes)
                branches.append(Branch(chance, update, outcomes, share))
        return tuple(branches)

    def _reason(self, state: int, names: frozenset[str]) -> str:
        if STEP in names:
            return f"{self.name} reads the step t in state {self.model.states[state]!r}"
        return f"{self.name} tests or converts, or divides by, a reward or marginal ratio that changes with the step"


def updates_of(branches: Branches) -> list[Update]:
    """The updates of the branches. Those that are one object come once."""
    return list({id(branch.update): branch.update for leaving in branches.values() for branch in leaving}.values())


def unknowns_in(updates: Sequence[Update]) -> frozenset[str]:
    return frozenset(name for update in updates for terms in update for _, names in terms for name in names)


def _by_reward(outcomes: tuple[Successor, ...]) -> list[tuple[Successor, ...]]:
    first = outcomes[0].reward
    for outcome in outcomes:
        if outcome.reward is not first:
            break
    else:
        return [outcomes]
    groups: dict[int, list[Successor]] = {}
    for outcome in outcomes:
        groups.setdefault(id(outcome.reward), []).append(outcome)
    return list(map(tuple, groups.values()))
