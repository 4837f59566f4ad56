"""The behavior policy that minimises the variance of PDIS.

It is μ_t(a|s) ∝ π(a|s) √u_t(s, a), where u is the second moment of the PDIS return after a, under the best μ from then
on. That is irrational, so its variance is enclosed in Arb balls, and the policy is sought among fractions with one
denominator. The variances that are reported for policies are exact.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from heapq import heapreplace
from typing import Any, NamedTuple, TypeAlias

from flint import arb, fmpq, fmpz

from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure, as_number
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, grouped_totals, total
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends
from cisexact.analysis.setting import positive_integer, require_numbers
from cisexact.deadline import timed
from cisexact.engines.solver import Solver
from cisexact.errors import InputError
from cisexact.estimators.builtin.classical import PDIS
from cisexact.model.chains.values import by_step, longest_episode
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.model.parts.tables import Choice, Name, StepTable
from cisexact.progress import track
from cisexact.result import Result, as_sympy

MAX_ENTRIES = 200_000
"""Transitions times steps."""
_BITS = 256

_Form: TypeAlias = list[tuple[int, Exact]]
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
    if shares < len(model.actions):
        raise InputError(f"the denominator is {shares}, too small to share among {len(model.actions)} actions")
    steps = min(steps, longest_episode(model, steps) or steps)
    entries = steps * len(model.definition.transitions)
    budget.at_most(entries, MAX_ENTRIES, "entries", f"a policy for each of {steps:,} steps", budget.SHORTER_HORIZON)
    present = Solver(model, steps).exact(PDIS).variance
    with working_precision(_BITS + 2 * shares.bit_length()):
        policy, optimum = _rounded_policy(model, steps, shares), _optimum(model, steps)
    best = model.replace(horizon=steps, behavior=_as_table(model, policy))
    return BestBehavior(best, Variances(present, _variance(model, policy)), optimum)


class _Step(NamedTuple):
    """The transitions of one step, as linear forms in the next step's values V, second moments U, and the constant 1.

    ``values`` has V for each state. ``costs`` has π² u for each action that the target takes in a state that acts.
    """

    values: list[_Form]
    costs: dict[int, dict[int, _Form]]

    @classmethod
    def of(cls, model: Model, table: StepTable) -> "_Step":
        size, gamma = len(table), model.discount

        def form(terms: Iterable[tuple[int, Exact]]) -> _Form:
            return [(node, sums[0]) for node, sums in grouped_totals((n, [x]) for n, x in terms).items() if sums[0]]

        def value(c: Choice) -> Iterator[tuple[int, Exact]]:
            for s, p, r in c.outcomes:
                yield from ((2 * size, c.target * p * r), (s, c.target * p * gamma))

        def cost(c: Choice) -> Iterator[tuple[int, Exact]]:
            for s, p, r in c.outcomes:
                weight = c.target**2 * p
                yield from ((2 * size, weight * r * r), (s, 2 * weight * gamma * r), (size + s, weight * gamma**2))

        acting = (state for state in range(size) if state not in model.terminal)
        costs = {state: {c.action: form(cost(c)) for c in table[state] if c.target} for state in acting}
        return cls([form(term for c in choices for term in value(c)) for choices in table], costs)


def _backward(model: Model, steps: int, doing: str) -> Iterator[tuple[StepTable, _Step]]:
    forms = by_step(model, partial(_Step.of, model))
    return ((model.table(t), forms(t)) for t in track(range(steps, 0, -1), doing, steps))


def _read(form: _Form, later: Sequence[arb]) -> arb:
    return sum((later[node] * as_number(weight) for node, weight in form), arb(0))


def _rounded_policy(model: Model, steps: int, shares: int) -> list[_Policy]:
    """From the last step back. Each is chosen for the rounded steps after it: an action whose u is 0 only without
    rounding would get one share, and multiply their variance by about ``shares`` at every step."""
    size, found = len(model.states), []
    later = [*[arb(0)] * (2 * size), arb(1)]
    for table, step in _backward(model, steps, "Finding the best behavior"):
        policy, squares = {}, [arb(0)] * size
        for state, forms in step.costs.items():
            costs = [_read(form, later) for form in forms.values()]
            # Where nothing more can be earned, any policy will do.
            weights = costs if sum(costs) > 0 else [arb(as_number(c.target**2)) for c in table[state] if c.target]
            counts = _apportioned(weights, shares)
            policy[state] = {action: fmpq(n, shares) for action, n in zip(forms, counts, strict=True)}
            squares[state] = sum((cost * shares / n for cost, n in zip(costs, counts, strict=True)), arb(0)).mid()
        later = [*(_read(form, later).mid() for form in step.values), *squares, arb(1)]
        found.append(policy)
    return found


def _as_table(model: Model, policy: Sequence[_Policy]) -> dict[Name, object]:
    table: dict[Name, object] = {}
    for state in policy[0]:
        rows = [{model.actions[action]: str(x) for action, x in step[state].items()} for step in reversed(policy)]
        table[model.states[state]] = rows[0] if rows.count(rows[0]) == len(rows) else rows
    return table


def _variance(model: Model, policy: Sequence[_Policy]) -> Exact:
    """The objective at a policy, exactly. The whole vector has one denominator, and is reduced only at the end."""
    size = len(model.states)
    constant: _Form = [(2 * size, ONE)]
    later = [*[fmpz(0)] * (2 * size), fmpz(1)]
    for (_, step), chances in zip(_backward(model, len(policy), "Finding its variance"), policy, strict=True):
        squares = [
            [
                (node, x / chances[state][action])
                for action, form in step.costs.get(state, {}).items()
                for node, x in form
            ]
            for state in range(size)
        ]
        rows = [[(node, as_number(x)) for node, x in form] for form in [*step.values, *squares, constant]]
        common = reduce(fmpz.lcm, (x.q for row in rows for _, x in row))
        later = [sum((later[node] * (x * common).p for node, x in row), fmpz(0)) for row in rows]
    mean, second = (total(chance * later[k + state] for state, chance in model.start) / later[-1] for k in (0, size))
    return second - mean**2


def _apportioned(costs: list[arb], shares: int) -> list[int]:
    """The whole n ≥ 1 that add up to ``shares`` and minimise Σ cost/n: the Huntington-Hill method."""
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
    size, gamma = len(model.states), as_number(model.discount)
    later = [*[arb(0)] * (2 * size), arb(1)]
    sure = dict.fromkeys(range(size), ZERO)
    for table, step in _backward(model, steps, "Enclosing the optimum"):
        squares, sure_earlier = [arb(0)] * size, dict.fromkeys(model.terminal, ZERO)
        for state, forms in step.costs.items():
            shares = [_sure_share(choice, gamma, sure) for choice in table[state] if choice.target]
            pairs = zip(forms.values(), shares, strict=True)
            roots = (_read(form, later).nonnegative_part().sqrt() if x is None else arb(abs(x)) for form, x in pairs)
            squares[state] = (root := sum(roots, arb(0))) * root
            known = [x for x in shares if x is not None]
            if len(known) == len(shares) and min(known) * max(known) >= 0:
                sure_earlier[state] = total(known)
        later, sure = [*(_read(form, later) for form in step.values), *squares, arb(1)], sure_earlier
    mean, second = (_read([(k + state, chance) for state, chance in model.start], later) for k in (0, size))
    return Enclosure.from_ball(second - mean * mean).nonnegative()


def _sure_share(choice: Choice, gamma: fmpq, sure: Mapping[int, fmpq]) -> fmpq | None:
    """π times the return after this action, if that is the same whatever happens."""
    if gamma and any(s not in sure for s, _, _ in choice.outcomes):
        return None
    first, *others = (r + gamma * sure.get(s, ZERO) for s, _, r in choice.outcomes)
    return as_number(choice.target * first) if all(other == first for other in others) else None
