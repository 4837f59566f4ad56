"""The behavior policy that minimises the variance of PDIS.

It is μ_t(a|s) ∝ π(a|s) √u_t(s, a), where u is the second moment of the PDIS return after a, under the best μ from then
on. That is irrational, so it is found in Arb balls and then rounded. The variances that are reported are exact.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from flint import arb, ctx, fmpq

from cisexact.algebra.enclosure import Enclosure
from cisexact.algebra.exact import Exact
from cisexact.analysis.moments import moments
from cisexact.analysis.setting import positive_integer, require_numbers
from cisexact.errors import InputError, LimitError
from cisexact.estimators.classical import PDIS
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.model.tables import Choice
from cisexact.model.values import longest_episode
from cisexact.progress import track
from cisexact.result import Result, as_sympy

MAX_ENTRIES = 200_000
"""Transitions times steps."""


class Variances(NamedTuple):
    present: Exact
    variance: Exact


@dataclass(frozen=True, repr=False)
class BestBehavior(Result):
    """``model`` has the rounded policy. ``optimum`` encloses the variance before rounding, which no behavior that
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
    rows: dict[int, list[dict[Any, str]]] = {s: [] for s in range(len(model.states)) if s not in model.terminal}
    with ctx.workprec(256):
        values = squares = dict.fromkeys(range(len(model.states)), arb(0))
        for t in track(range(steps, 0, -1), "Finding the best behavior", steps):
            table, gamma = model.table(t), arb(model.discount)
            weights = [[arb(c.target) * _root(c, gamma, values, squares) for c in choices] for choices in table]
            for state, found in rows.items():
                counts = _rounded(table[state], weights[state], shares)
                found.append({model.actions[action]: str(fmpq(count, shares)) for action, count in counts.items()})
            squares = {state: sum(row) * sum(row) for state, row in enumerate(weights)}
            values = {state: _value(choices, gamma, values) for state, choices in enumerate(table)}
        mean, second = (sum(arb(chance) * part[state] for state, chance in model.start) for part in (values, squares))
        optimum = Enclosure.from_ball(second - mean * mean).nonnegative()
    policy = {model.states[s]: row[0] if row.count(row[0]) == steps else row[::-1] for s, row in rows.items()}
    best = model.replace(horizon=steps, behavior=policy)
    return BestBehavior(best, Variances(*(moments(one, PDIS, steps).exact.variance for one in (model, best))), optimum)


def _value(choices: tuple[Choice, ...], gamma: arb, later: Mapping[int, arb]) -> arb:
    return sum(arb(c.target * p) * (arb(r) + gamma * later[s]) for c in choices for s, p, r in c.outcomes)


def _root(choice: Choice, gamma: arb, values: Mapping[int, arb], squares: Mapping[int, arb]) -> arb:
    """√u."""
    terms = (
        arb(p) * (arb(r * r) + gamma * (2 * arb(r) * values[s] + gamma * squares[s])) for s, p, r in choice.outcomes
    )
    return sum(terms, arb(0)).nonnegative_part().sqrt()


def _rounded(choices: tuple[Choice, ...], weights: list[arb], shares: int) -> dict[int, int]:
    """Whole shares, each as near its ideal as one share for every action of the target allows."""
    taken = {c.action: weight.mid() for c, weight in zip(choices, weights, strict=True) if c.target}
    if not sum(taken.values()) > 0:  # Nothing more can be earned, so any policy will do.
        taken = {choice.action: arb(choice.target) for choice in choices if choice.target}
    ideal = {action: float(weight / sum(taken.values())) * shares for action, weight in taken.items()}
    counts = {action: max(1, round(share)) for action, share in ideal.items()}
    while excess := sum(counts.values()) - shares:
        sign = 1 if excess > 0 else -1
        action = max((a for a in counts if counts[a] > sign), key=lambda a: sign * (counts[a] - ideal[a]))
        counts[action] -= sign
    return counts
