"""Several claims share these hypotheses. Only what the behavior policy can reach counts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.printing.formatting import shorten
from cisexact.claims.claim import Finding, Hypothesis
from cisexact.claims.facts import Facts
from cisexact.model.chains.reachability import Visit, behavior_visits, coverage_gaps
from cisexact.model.io.entries import EntryReader
from cisexact.model.model import Model
from cisexact.model.parts.definition import POLICIES
from cisexact.model.parts.tables import Choice

if TYPE_CHECKING:
    from cisexact.model.arrays.array_model import ArrayModel


@dataclass(frozen=True, kw_only=True)
class SignHypothesis(Hypothesis):
    """One whose answer cannot change while the model's own numbers and the ``critical`` values keep their signs.

    ``at_root(facts, point, nearby)`` decides it at an irrational root of a critical value, given its answers beside it.
    """

    critical: Callable[[Facts], Iterable[Exact]] = lambda _: ()
    at_root: Callable[[Facts, Algebraic, list[bool | None]], bool | None] | None = None

    def seen(self, facts: Facts) -> Facts:
        """It reads the last horizon only on a model that depends on the step, and the verdict then says so."""
        return facts


def changes(facts: Facts) -> bool:
    """Whether the model depends on the step."""
    return isinstance(facts.any_model, Model) and facts.model.dynamics_depend_on_step


def visits(facts: Facts, ever: bool = False) -> list[Visit]:
    """What the behavior can reach by the last horizon or, in a model that does not depend on the step, ``ever``."""
    return list(behavior_visits(facts.model, _reach(facts, ever), by_step=changes(facts)))


def in_arrays(facts: Facts) -> bool:
    return not isinstance(facts.any_model, Model)


def behavior_choices(facts: Facts) -> list[tuple[Choice, ...]]:
    """The choices that the behavior takes in each state that it can ever reach, and at each step if they change."""
    if in_arrays(facts) or (facts.onward and not facts.model.probabilities_depend_on_step):
        return list(facts.per_model(taken).values())
    return [visit.choices for visit in facts.once(visits, True)]


def taken(facts: Facts) -> dict[int, tuple[Choice, ...]]:
    """`behavior_choices` by state, where the policies do not change. In arrays the choices have no outcomes."""
    if isinstance(model := facts.any_model, Model):
        return {visit.state: visit.choices for visit in behavior_visits(model, None, by_step=False)}

    known: dict[tuple[object, ...], tuple[Choice, ...]] = {}  # Many states share their rows.

    def read(state: int) -> tuple[Choice, ...]:
        given = (id(model.tables[role][state]) for role in POLICIES if role in model.tables)
        if (key := (*given, model.target[state].tobytes(), model.behavior[state].tobytes())) not in known:
            pairs = enumerate(zip(model.exact_row("target", state), model.exact_row("behavior", state), strict=True))
            known[key] = tuple(Choice(action, p, q, ()) for action, (p, q) in pairs if q)
        return known[key]

    (reached,) = model.reachable(("behavior",), len(model.states)).nonzero()
    return {state: read(state) for state in reached.tolist()}


def place(facts: Facts, visit: Visit, choice: Choice) -> str:
    step = f", step {visit.t}" if changes(facts) else ""
    return facts.model.definition.layout.place(visit.state, choice.action) + step


def _reach(facts: Facts, ever: bool) -> int | None:
    """The last step that counts, or None for all."""
    return None if (ever or facts.onward) and not changes(facts) else facts.last


def _coverage(ever: bool) -> Hypothesis:
    def test(facts: Facts) -> Finding:
        model, reach = facts.any_model, _reach(facts, ever)
        if isinstance(model, Model):
            gaps = [model.definition.layout.place(*gap) for gap in coverage_gaps(model, reach)]
        else:
            reached = model.reachable(("target", "behavior"), reach or len(model.states))
            missed = reached[:, None] & (model.target > 0) & (model.behavior == 0)
            gaps = [model.place(state, action) for state, action in zip(*missed.nonzero(), strict=True)]
        return Finding(False, f"at {gaps[0]}, π > 0 and μ = 0") if gaps else Finding(True)

    return SignHypothesis("coverage", "μ > 0 wherever π > 0", test)


def _extreme_rewards(model: ArrayModel, reach: int | None) -> Iterator[tuple[Exact, str]]:
    """The least and the greatest reward that the behavior can earn, each with its place."""
    columns, reached = model.transitions, model.reachable(("behavior",), reach or len(model.states))
    (earned,) = (reached[columns.state] & (model.behavior[columns.state, columns.action] > 0)).nonzero()
    rewards = columns.reward[earned]
    for i in earned[[rewards.argmin(), rewards.argmax()]] if len(earned) else ():
        yield EntryReader(()).number(columns.reward[i]), model.place(columns.state[i], columns.action[i])


def _rewards(id: str, statement: str, margins: Callable[[Exact], list[Exact]], ever: bool) -> Hypothesis:
    def earned(facts: Facts) -> Iterator[tuple[Exact, Visit, Choice]]:
        for visit in facts.once(visits, ever):
            yield from ((one.reward, visit, choice) for choice in visit.choices for one in choice.outcomes)

    def fails(reward: Exact) -> bool:
        return any(margin < 0 for margin in margins(reward))

    def test(facts: Facts) -> Finding:
        if isinstance(model := facts.any_model, Model):
            failures = ((r, place(facts, visit, choice)) for r, visit, choice in earned(facts) if fails(r))
        else:
            failures = (pair for pair in _extreme_rewards(model, _reach(facts, ever)) if fails(pair[0]))
        return next((Finding(False, f"{where} earns {shorten(reward)}") for reward, where in failures), Finding(True))

    def nonnegative(facts: Facts) -> list[Exact]:
        return [margin for reward, _, _ in earned(facts) for margin in margins(reward)]

    return SignHypothesis(id, statement, test, nonnegative, critical=nonnegative)


def _standing(ever: bool) -> tuple[Hypothesis, Hypothesis, Hypothesis]:
    return (
        _coverage(ever),
        _rewards("nonnegative-rewards", "r >= 0", lambda reward: [reward], ever),
        _rewards("bounded-rewards", "|r| <= 1", lambda reward: [1 - reward, 1 + reward], ever),
    )


COVERAGE, NONNEGATIVE_REWARDS, BOUNDED_REWARDS = _standing(ever=False)

# For claims about every state or every horizon, what lies beyond the last horizon that was asked for counts too.
ALWAYS_COVERED, ALWAYS_NONNEGATIVE, _ALWAYS_BOUNDED = _standing(ever=True)
STATIONARY = SignHypothesis("stationary", "the model does not depend on the step", lambda facts: not changes(facts))
ASYMPTOTIC = (ALWAYS_COVERED, ALWAYS_NONNEGATIVE, _ALWAYS_BOUNDED, STATIONARY)
