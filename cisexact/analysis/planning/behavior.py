"""This module finds the behavior policy that minimises the variance of PDIS.

It is μ_t(a|s) ∝ π(a|s) √u_t(s, a), where u is the second moment of the PDIS return after a, under the best μ from then
on. That is irrational, so its variance is enclosed in Arb balls, and the policy is sought among fractions with one
denominator. The variances that are reported for policies are exact.

Each pass goes backward with one vector: the target's values V by state, the constant 1, and the second moments U.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import heapreplace
from itertools import chain, count
from typing import Any, NamedTuple, TypeAlias, TypeVar

from flint import arb, fmpq, fmpz

from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.linear.sparse import Rows, push
from cisexact.algebra.numbers.exact import ZERO, Exact, as_number, bit_size, common_denominator, numerators_over, total
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends
from cisexact.analysis.setting import positive_integer, require_numbers
from cisexact.deadline import timed
from cisexact.engines.solver import Solver
from cisexact.errors import InputError
from cisexact.estimators.builtin.classical import PDIS
from cisexact.model.chains.values import backup_matrix, by_step, longest_episode
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.model.parts.tables import Choice, Name, StepTable
from cisexact.progress import track
from cisexact.result import Result, as_sympy

_OBJECTS_A_TRANSITION = 10
_BITS = 256

Value = TypeVar("Value", fmpq, arb)
_Policy: TypeAlias = dict[int, dict[int, fmpq]]
"""For one step, by state and action."""


class Variances(NamedTuple):
    present: Exact
    variance: Exact


@dataclass(frozen=True, repr=False)
class BestBehavior(Result):
    """The behavior policy with the least Var PDIS, from `best_behavior`.

    Attributes
    ----------
    model : Model
        The model with the rounded policy as its behavior.
    present, variance : SymPy expression
        Var PDIS under the old behavior and under the rounded one.
    optimum : Enclosure
        The variance with no rounding, which no behavior that covers the target beats.

    Examples
    --------
    >>> import cisexact as cx
    >>> found = cx.best_behavior("ring-5", 5)
    >>> cx.variance(found.model, "PDIS") == found.variance < found.present
    True
    """

    model: Model
    exact: Variances
    optimum: Enclosure

    present = as_sympy("present", "Var PDIS under the model's own behavior.")
    variance = as_sympy("variance", "Var PDIS under the rounded policy.")

    def to_dict(self) -> dict[str, Any]:
        fields = {"model": self.model.name, "horizon": self.model.horizon, "behavior": self.model.to_dict()["behavior"]}
        return fields | {name: str(x) for name, x in self.exact._asdict().items()} | {"optimum": self.optimum.to_dict()}


@timed
def best_behavior(
    model: ModelSource, horizon: int | None = None, *, denominator: int = 1_000, timeout: float | None = None
) -> BestBehavior:
    """Find the behavior policy that minimises the variance of PDIS, among those that cover the target.

    Parameters
    ----------
    model : Model, path, catalog name or dict
        Every parameter needs a value.
    horizon : int, optional
        By default the model's. The policy may depend on the step, and is for this one horizon.
    denominator : int
        The probabilities are multiples of its reciprocal. Each action of the target keeps at least one.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

    Returns
    -------
    BestBehavior

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.best_behavior("theorem-6-bandit").variance
    1/1776

    Notes
    -----
    It makes a few passes backward over the transitions of each step.
    """
    model = require_numbers(exact_model(model), "the best behavior")
    steps, shares = model.resolve_horizon(horizon), positive_integer("the denominator", denominator)
    steps = min(steps, longest_episode(model, steps) or steps)
    cost = budget.Cost(entries=steps * len(model.definition.transitions) * _OBJECTS_A_TRANSITION)
    cost.check(f"a policy for each of {steps:,} steps", budget.SHORTER_HORIZON)
    present = Solver(model, steps).exact(PDIS).variance
    with working_precision(_BITS + 2 * shares.bit_length() + 2 * _longest_reward(model, steps)):
        policy, optimum = _rounded_policy(model, steps, shares), _optimum(model, steps)
    best = model.replace(horizon=steps, behavior=_as_table(model, policy))
    return BestBehavior(best, Variances(present, _variance(model, policy)), optimum)


def _longest_reward(model: Model, steps: int) -> int:
    """In bits. So many can cancel in a return, and twice as many in its square."""
    tables = map(model.table, range(1, steps + 1) if model.dynamics_depend_on_step else [1])
    return max(bit_size(one.reward) for table in tables for own in table for choice in own for one in choice.outcomes)


class _BackwardStep(NamedTuple):
    """``choices`` are the target's in each state that acts, by a number of their own. From the vector of the next step,
    the matrix ``values`` gives V and the constant, and ``costs`` gives π² u for each of the choices."""

    choices: dict[int, dict[int, Choice]]
    values: Rows[Exact]
    costs: Rows[Exact]


def _step(model: Model, table: StepTable) -> _BackwardStep:
    one, gamma, numbers = len(table), model.discount, count()
    acting = (state for state in range(len(table)) if state not in model.terminal)
    choices = {state: {next(numbers): choice for choice in table[state] if choice.target} for state in acting}
    costs: dict[int, dict[int, Exact]] = defaultdict(lambda: defaultdict(fmpq))
    for number, choice in chain.from_iterable(own.items() for own in choices.values()):
        for s, p, r in choice.outcomes:
            for node, term in (one, r * r), (s, 2 * gamma * r), (one + 1 + s, gamma**2):
                if term:
                    costs[node][number] += choice.target**2 * p * term
    return _BackwardStep(choices, backup_matrix(table, gamma).rows, costs)


def _backward(model: Model, steps: int, doing: str) -> Iterator[_BackwardStep]:
    return map(by_step(model, lambda table: _step(model, table)), track(range(steps, 0, -1), doing, steps))


def _variance_at_start(model: Model, vector: Mapping[int, Value], zero: Value) -> Value:
    mean, second = (
        sum((vector.get(first + state, zero) * as_number(chance) for state, chance in model.start), zero)
        for first in (0, len(model.states) + 1)
    )
    return second - mean * mean


def _rounded_policy(model: Model, steps: int, shares: int) -> list[_Policy]:
    """From the last step back. Each is chosen for the rounded steps after it: an action whose u is 0 only without
    rounding would get one share, and multiply their variance by about ``shares`` at every step."""
    one, found = len(model.states), []
    later = {one: arb(1)}
    for step in _backward(model, steps, "Finding the best behavior"):
        policy, pushed = {}, push(later, step.costs)
        later = {node: value.mid() for node, value in push(later, step.values).items()}
        for state, choices in step.choices.items():
            costs = [pushed.get(number, arb(0)) for number in choices]
            # Where nothing more can be earned, any policy will do.
            weights = costs if sum(costs) > 0 else [arb(as_number(c.target**2)) for c in choices.values()]
            counts = _apportioned(weights, shares)
            policy[state] = {c.action: fmpq(n, shares) for c, n in zip(choices.values(), counts, strict=True)}
            later[one + 1 + state] = sum((x * shares / n for x, n in zip(costs, counts, strict=True)), arb(0)).mid()
        found.append(policy)
    return found


def _as_table(model: Model, policy: Sequence[_Policy]) -> dict[Name, object]:
    table: dict[Name, object] = {}
    for state in policy[0]:
        rows = [{model.actions[action]: str(x) for action, x in step[state].items()} for step in reversed(policy)]
        table[model.states[state]] = rows[0] if rows.count(rows[0]) == len(rows) else rows
    return table


def _variance(model: Model, policy: Sequence[_Policy]) -> Exact:
    """The objective at a policy, exactly. The vector holds integers over its constant, and is reduced only at the end.

    The moment recursion gives the same, but traces every step of such a policy, and takes several times as long.
    """
    one = len(model.states)
    later = {one: fmpz(1)}
    for step, chances in zip(_backward(model, len(policy), "Finding its variance"), policy, strict=True):
        drawing = {
            number: {one + 1 + state: 1 / chances[state][choice.action]}
            for state, choices in step.choices.items()
            for number, choice in choices.items()
        }
        nodes = step.values.keys() | step.costs.keys()
        rows = {i: {**step.values.get(i, {}), **push(step.costs.get(i, {}), drawing)} for i in nodes}
        common = common_denominator(x for row in rows.values() for x in row.values())
        later = push(later, {i: dict(numerators_over(row.items(), common)) for i, row in rows.items()})
    return _variance_at_start(model, {node: fmpq(x, later[one]) for node, x in later.items()}, ZERO)


def _apportioned(costs: list[arb], shares: int) -> list[int]:
    """The whole n ≥ 1 that add up to ``shares`` and minimise Σ cost/n: the Huntington-Hill method."""
    if shares < len(costs):
        raise InputError(f"the denominator is {shares}, too small to share among {len(costs)} actions")
    costs = [max(cost.mid(), arb(0)) for cost in costs]
    roots = [cost.sqrt() for cost in costs]
    scale = (shares - len(costs)) / sum(roots, arb(0))
    counts = [max(1, int(ends((scale * root).lower())[0].floor())) for root in roots]  # None is too many.

    def priority(i: int) -> tuple[arb, int]:
        return (-costs[i] / (counts[i] * (counts[i] + 1))).mid(), i

    queue = sorted(map(priority, range(len(costs))))
    for _ in range(shares - sum(counts)):
        counts[i := queue[0][1]] += 1
        heapreplace(queue, priority(i))
    return counts


def _optimum(model: Model, steps: int) -> Enclosure:
    """The root of a ball around 0 loses half of its digits, so states whose estimate is sure are followed exactly."""
    one, gamma = len(model.states), as_number(model.discount)
    later, sure = {one: arb(1)}, dict.fromkeys(range(one), ZERO)
    for step in _backward(model, steps, "Enclosing the optimum"):
        costs, later, sure_earlier = (
            push(later, step.costs),
            push(later, step.values),
            dict.fromkeys(model.terminal, ZERO),
        )
        for state, choices in step.choices.items():
            shares = {number: _sure_share(choice, gamma, sure) for number, choice in choices.items()}
            roots = (
                costs.get(n, arb(0)).nonnegative_part().sqrt() if x is None else arb(abs(x)) for n, x in shares.items()
            )
            later[one + 1 + state] = (root := sum(roots, arb(0))) * root
            known = [x for x in shares.values() if x is not None]
            if len(known) == len(shares) and min(known) * max(known) >= 0:
                sure_earlier[state] = total(known)
        sure = sure_earlier
    return Enclosure.from_ball(_variance_at_start(model, later, arb(0))).nonnegative()


def _sure_share(choice: Choice, gamma: fmpq, sure: Mapping[int, fmpq]) -> fmpq | None:
    """π times the return after this action, if that is the same whatever happens."""
    if gamma and any(s not in sure for s, _, _ in choice.outcomes):
        return None
    first, *others = (r + gamma * sure.get(s, ZERO) for s, _, r in choice.outcomes)
    return as_number(choice.target * first) if all(other == first for other in others) else None
