"""This module finds where episodes can go. A probability that depends on a free parameter counts as non-zero."""

from collections.abc import Callable, Iterator
from itertools import count
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from cisexact import budget
from cisexact.algebra.numbers.exact import Exact
from cisexact.errors import NoAnswerError
from cisexact.model.model import Model, arrays_of
from cisexact.model.parts.tables import Choice, PolicyRole
from cisexact.progress import track

Positive: TypeAlias = Callable[[Exact], bool]


def reachable_states(model: Model, policy: PolicyRole, horizon: int | None) -> frozenset[int]:
    """The states that the policy can be in at some step up to ``horizon``, or ever. Terminal states count."""
    return frozenset(state for state, _ in _visits(model, attrgetter(policy), horizon))


class Visit(NamedTuple):
    """A state, not terminal, with the actions that the behavior takes there. ``t`` is 1 if the step does not matter."""

    t: int
    state: int
    choices: tuple[Choice, ...]


def behavior_visits(model: Model, horizon: int | None, *, by_step: bool) -> Iterator[Visit]:
    """What the behavior can do by the horizon: at each step, or else once, as step 1."""
    live = {state for state, _ in model.start} if by_step else set(reachable_states(model, "behavior", horizon))
    steps = horizon if by_step and horizon else 1
    for t in track(range(1, steps + 1), "Following the behavior", steps):
        taken = {s: tuple(choice for choice in model.table(t)[s] if choice.behavior) for s in live - model.terminal}
        yield from (Visit(t, state, taken[state]) for state in sorted(taken))
        if not (live := {one.next for choices in taken.values() for choice in choices for one in choice.outcomes}):
            return


def coverage_gaps(model: Model, horizon: int | None, positive: Positive = bool) -> tuple[tuple[int, int], ...]:
    """The (state, action) pairs at which the target first leaves what the behavior can do.

    ``positive`` tells which probabilities are not 0, for those who ask about one value of the free parameters.
    """
    if (arrays := arrays_of(model)) and not arrays.target[arrays.behavior == 0].any():
        return ()
    visits = _visits(model, lambda choice: positive(choice.target) and positive(choice.behavior), horizon, positive)
    gaps = {
        (state, choice.action)
        for state, choices in visits
        for choice in choices
        if not positive(choice.behavior) and positive(choice.target)
    }
    return tuple(sorted(gaps))


def _visits(
    model: Model, taken: Callable[[Choice], object], horizon: int | None, positive: Positive = bool
) -> Iterator[tuple[int, tuple[Choice, ...]]]:
    """Each state reached, with its choices: once, or at every step if probabilities depend on the step."""
    varies = model.probabilities_depend_on_step
    if varies and horizon is None and (horizon := model.last_step) is None:
        raise NoAnswerError(f"{model.source}: probabilities depend on the step, so give a finite horizon.")
    frontier = {state for state, chance in model.start if positive(chance)}
    seen, terminal = set(frontier), model.terminal
    steps = count(1) if horizon is None else range(1, horizon + 1)
    for t in track(steps, "reachable states", horizon) if varies else steps:
        if varies or t == 1:
            table = model.table(t)
        for state in frontier:
            yield state, table[state]
        if frontier <= terminal or (not varies and len(seen) == len(table)):
            return
        if varies and horizon and t > len(model.states):
            cost = budget.Cost(entries=horizon * len(model.definition.transitions))
            cost.check(
                f"{model.source}: probabilities depend on the step, and {horizon:,} steps of them",
                budget.SHORTER_HORIZON,
            )
        outcomes = (one for state in frontier for choice in table[state] if taken(choice) for one in choice.outcomes)
        frontier = {one.next for one in outcomes if positive is bool or positive(one.probability)}
        if not varies:
            frontier -= seen
            seen |= frontier
