"""The behavior policy that minimises the variance of PDIS.

It is μ_t(a|s) ∝ π(a|s) √u_t(s, a), where u is the second moment of the PDIS return after a, under the best μ from then
on. That is irrational, so its variance is enclosed in Arb balls, and the policy is sought among fractions with one
denominator. The variances that are reported for policies are exact.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from heapq import heapreplace
from typing import Any, NamedTuple

from flint import arb, fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.exact import ZERO, Exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.analysis.moments.exact import moments
from cisexact.analysis.setting import positive_integer, require_numbers
from cisexact.errors import InputError, LimitError
from cisexact.estimators.classical import PDIS
from cisexact.model.chains.values import longest_episode
from cisexact.model.io.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.model.tables import Choice, Name
from cisexact.progress import track
from cisexact.result import Result, as_sympy

MAX_ENTRIES = 200_000
"""Transitions times steps."""
_BITS = 256


class Variances(NamedTuple):
    present: Exact
    variance: Exact


@dataclass(frozen=True, repr=False)
class BestBehavior(Result):
    """``model`` has the rounded policy. ``optimum`` encloses the variance with no rounding, which no behavior that
    covers the target beats."""

    model: Model
    exact: Variances
    optimum: Enclosure

    present = as_sympy("present", "Var PDIS under the model's own behavior.")
    variance = as_sympy("variance", "Var PDIS under the rounded policy.")

    def to_dict(self) -> dict[str, Any]:
        fields = {"model": self.model.name, "horizon": self.model.horizon, "behavior": self.model.to_dict()["behavior"]}
        return fields | {name: str(x) for name, x in self.exact._asdict().items()} | {"optimum": self.optimum.to_dict()}


def best_behavior(model: ModelSource, horizon: int | None = None, *, denominator: int = 1_000) -> BestBehavior:
    """The probabilities are multiples of 1/``denominator``. Each action of the target keeps at least one, for coverage.

    >>> best_behavior("theorem-6-bandit").variance
    1/1776
    """
    model = require_numbers(exact_model(model), "the best behavior")
    steps, shares = model.resolve_horizon(horizon), positive_integer("the denominator", denominator)
    if shares < len(model.actions):
        raise InputError(f"the denominator is {shares}, too small to share among {len(model.actions)} actions")
    steps = min(steps, longest_episode(model, steps) or steps)
    if steps * len(model.definition.transitions) > MAX_ENTRIES:
        raise LimitError(f"a policy for each of {steps:,} steps passes {MAX_ENTRIES:,} entries. Use a shorter horizon")
    with working_precision(_BITS + 2 * shares.bit_length()):
        policy, optimum = _rounded_policy(model, steps, shares), _optimum(model, steps)
    best = model.replace(horizon=steps, behavior=policy)
    return BestBehavior(best, Variances(*(moments(one, PDIS, steps).exact.variance for one in (model, best))), optimum)


def _rounded_policy(model: Model, steps: int, shares: int) -> dict[Name, Any]:
    """Each step is chosen for the rounded steps after it. An action whose u is 0 only without rounding would get one
    share, and multiply their variance by about ``shares`` at every step."""
    rows: dict[int, list[dict[Name, str]]] = {s: [] for s in range(len(model.states)) if s not in model.terminal}
    values = squares = dict.fromkeys(range(len(model.states)), arb(0))
    gamma = arb(model.discount)
    for t in track(range(steps, 0, -1), "Finding the best behavior", steps):
        table, earlier = model.table(t), dict(squares)
        for state, found in rows.items():
            taken = [choice for choice in table[state] if choice.target]
            costs = [arb(c.target**2) * _second_moment(c, gamma, values, squares) for c in taken]
            # Where nothing more can be earned, any policy will do.
            counts = _apportioned(costs if sum(costs) > 0 else [arb(c.target**2) for c in taken], shares)
            found.append({model.actions[c.action]: str(fmpq(n, shares)) for c, n in zip(taken, counts, strict=True)})
            earlier[state] = arb(sum(cost * shares / n for cost, n in zip(costs, counts, strict=True))).mid()
        values, squares = {s: _value(choices, gamma, values).mid() for s, choices in enumerate(table)}, earlier
    return {model.states[s]: row[0] if row.count(row[0]) == steps else row[::-1] for s, row in rows.items()}


def _apportioned(costs: list[arb], shares: int) -> list[int]:
    """The whole n ≥ 1 that add up to ``shares`` and minimise Σ cost/n: the Huntington-Hill method."""
    costs = [max(cost.mid(), arb(0)) for cost in costs]
    roots = [cost.sqrt() for cost in costs]
    scale = (shares - len(costs)) / sum(roots)
    counts = [max(1, int((scale * root).lower().floor().unique_fmpz())) for root in roots]  # None is too many.

    def priority(i: int) -> tuple[arb, int]:
        return (-costs[i] / (counts[i] * (counts[i] + 1))).mid(), i

    queue = sorted(map(priority, range(len(costs))))
    for _ in range(shares - sum(counts)):
        counts[i := queue[0][1]] += 1
        heapreplace(queue, priority(i))
    return counts


def _optimum(model: Model, steps: int) -> Enclosure:
    """The root of a ball around 0 loses half of its digits, so states whose estimate is sure are followed exactly."""
    values = squares = dict.fromkeys(range(len(model.states)), arb(0))
    sure: dict[int, fmpq] = dict.fromkeys(values, ZERO)
    gamma = arb(model.discount)
    for t in track(range(steps, 0, -1), "Enclosing the optimum", steps):
        table, earlier, sure_earlier = model.table(t), {}, {}
        for state, choices in enumerate(table):
            returns = [(c, _sure_return(c, model.discount, sure)) for c in choices if c.target]
            moment = partial(_second_moment, gamma=gamma, values=values, squares=squares)
            roots = [moment(c).nonnegative_part().sqrt() if q is None else arb(abs(q)) for c, q in returns]
            root = sum(c.target * one for (c, _), one in zip(returns, roots, strict=True))
            earlier[state] = root * root
            parts = [c.target * q for c, q in returns if q is not None]
            if len(parts) == len(returns) and min(parts) * max(parts) >= 0:
                sure_earlier[state] = sum(parts)
        values = {state: _value(choices, gamma, values) for state, choices in enumerate(table)}
        squares, sure = earlier, sure_earlier
    mean, second = (sum(arb(chance) * part[state] for state, chance in model.start) for part in (values, squares))
    return Enclosure.from_ball(second - mean * mean).nonnegative()


def _sure_return(choice: Choice, gamma: fmpq, sure: Mapping[int, fmpq]) -> fmpq | None:
    if gamma and any(s not in sure for s, _, _ in choice.outcomes):
        return None
    first, *others = (r + gamma * sure.get(s, ZERO) for s, _, r in choice.outcomes)
    return first if all(other == first for other in others) else None


def _value(choices: tuple[Choice, ...], gamma: arb, later: Mapping[int, arb]) -> arb:
    return sum(arb(c.target * p) * (arb(r) + gamma * later[s]) for c in choices for s, p, r in c.outcomes)


def _second_moment(choice: Choice, gamma: arb, values: Mapping[int, arb], squares: Mapping[int, arb]) -> arb:
    """u."""
    terms = (
        arb(p) * (arb(r * r) + gamma * (2 * arb(r) * values[s] + gamma * squares[s])) for s, p, r in choice.outcomes
    )
    return sum(terms, arb(0))
