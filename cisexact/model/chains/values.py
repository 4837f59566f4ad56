"""The target policy's true values Q_t and V_t are computed by the backward recursion."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import TypeVar

from cisexact import budget
from cisexact.algebra.linear.sparse import Matrix, Vector, without_zeros
from cisexact.algebra.numbers.exact import ONE, Exact, to_exact, total
from cisexact.errors import LimitError
from cisexact.model.chains.marginals import kernel_matrix
from cisexact.model.model import Model
from cisexact.model.parts.tables import Choice, StepTable
from cisexact.progress import track

_COST_OF_A_NEW_TABLE = 30
_STEPS_BEFORE_JUDGING = 64

Built = TypeVar("Built")


class TargetValues:
    """Q_t and V_t at each step and state that either policy can reach.

    ``steps`` is the horizon, or the length of the longest episode if that is shorter.
    """

    def __init__(self, model: Model, horizon: int) -> None:
        self.model = model
        self.steps = longest_episode(model, horizon) or 0
        self._layers = list(_backward(model, self.steps))

    def vector(self, t: int) -> Vector[Exact]:
        """V_t by state, and then the constant 1."""
        return self._layers[max(0, min(self.steps + 1 - t, len(self._layers) - 1))]

    def v(self, t: int, state: int) -> Exact:
        return self.vector(t)[state]

    def q(self, t: int, choice: Choice) -> Exact:
        """``choice`` is from the model's table at step ``t``."""
        later = self.vector(t + 1)
        mean: Exact = total([p * later.entries[to] for to, p, _ in choice.outcomes if to in later.entries])
        return mean_reward(choice) + self.model.discount * later.scale * mean


def mean_reward(choice: Choice) -> Exact:
    """The expected reward of an action."""
    first = choice.outcomes[0].reward
    return to_exact(first + total([p * (reward - first) for _, p, reward in choice.outcomes if reward is not first]))


def longest_episode(model: Model, horizon: int | None) -> int | None:
    """The most steps that any mix of the two policies can take before a terminal state, or else the horizon."""
    varies = model.probabilities_depend_on_step
    if not model.terminal or (varies and horizon is None):
        return horizon
    live = {state for state, _ in model.start} - model.terminal
    for t in count():
        if not live:
            return t
        if t == horizon or (t >= len(model.states) and not varies):  # Without t in the model, a cycle stays open.
            break
        if t > len(model.states) + _STEPS_BEFORE_JUDGING and horizon is not None:
            check_operations(model, horizon)
        table = model.table(t + 1 if varies else 1)
        choices = (choice for state in live for choice in table[state] if choice.target or choice.behavior)
        live = {outcome.next for choice in choices for outcome in choice.outcomes} - model.terminal
    return horizon


def by_step(model: Model, build: Callable[[StepTable], Built]) -> Callable[[int], Built]:
    """``build(model.table(t))``, built only once if the table never changes."""
    if model.dynamics_depend_on_step:
        return lambda t: build(model.table(t))
    built = build(model.table(1))
    return lambda _: built


def check_operations(model: Model, steps: int) -> None:
    each = len(model.definition.transitions) * (_COST_OF_A_NEW_TABLE if model.dynamics_depend_on_step else 1)
    cost = budget.Cost(operations=steps * (each + _COST_OF_A_NEW_TABLE))
    cost.check(f"following every step to T = {steps}", budget.SHORTER_HORIZON)


def too_large(model: Model, reason: str, steps: int) -> LimitError:
    return budget.refusal(f"{reason} at T = {steps}", budget.SHORTER_HORIZON, budget.set_values(model.free_parameters))


def _backward(model: Model, steps: int) -> Iterator[Vector[Exact]]:
    """The values with 0, 1, ... steps to go, until the horizon or until they stop changing."""
    limit, varies = (
        budget.SYMBOLIC_VALUE_BITS if model.free_parameters else budget.VALUE_BITS,
        model.dynamics_depend_on_step,
    )
    backup = by_step(model, lambda table: backup_matrix(table, model.discount))
    vector = Vector[Exact]({len(model.states): ONE})
    yield vector
    stored = 0
    for done in track(range(1, steps + 1), "Finding the true values", steps):
        # Values that settle at all do so within one step for each state.
        unsettled = varies or done > len(model.states) + 1
        if unsettled:
            check_operations(model, steps)
        previous, vector = vector, vector @ backup(steps + 1 - done)
        if not varies and vector.equals(previous):
            return
        size = vector.bits()
        stored += size
        # Short values may yet cancel, so their growth is not judged before a thousandth of the limit is spent.
        judged = unsettled and done >= 8 and stored > limit // 1000
        if stored + judged * (steps - done) * size * (done + steps) // (2 * done) > limit:
            raise too_large(model, "the exact values Q_t and V_t would grow too large", steps)
        yield vector


def backup_matrix(table: StepTable, discount: Exact) -> Matrix[Exact]:
    """V_t = V_{t+1} times this: r + γ P V_{t+1}. The rewards are the row of the constant."""
    constant = len(table)
    arrivals = kernel_matrix(table, "target", range(constant)).transposed().rows if discount else {}
    rows = {to: {state: discount * chance for state, chance in row.items()} for to, row in arrivals.items()}
    rewards = (total([choice.target * mean_reward(choice) for choice in choices]) for choices in table)
    return Matrix(rows | {constant: without_zeros(enumerate(rewards)) | {constant: ONE}})
