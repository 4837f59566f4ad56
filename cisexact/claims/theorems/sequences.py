"""Closed forms of the per-step sequences that the asymptotic claims speak of."""

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import ZERO, Exact, total
from cisexact.algebra.sequences.closed_form import ClosedForm, closed_form
from cisexact.algebra.sequences.spread import Spread
from cisexact.analysis.horizon.systems import MomentSystems, moment_systems
from cisexact.claims.facts import Facts
from cisexact.errors import NoAnswerError
from cisexact.estimators.registry import resolve


def reward_system(facts: Facts, power: int) -> LinearSystem:
    """Term t - 1 is E_μ[(ρ_{1:t} r_t)^power], undiscounted. With coverage, power 1 gives E_π r_t."""
    model = facts.model
    if model.dynamics_depend_on_step:
        raise NoAnswerError("the model depends on the step")
    rows, output = [], []
    for state, choices in enumerate(model.table(1)):
        flows = [
            (one, choice.behavior * (choice.target / choice.behavior) ** power * one.probability)
            for choice in choices
            if choice.behavior and choice.target
            for one in choice.outcomes
        ]
        row: dict[int, Exact] = {}
        for outcome, flow in flows:
            row[outcome.next] = row.get(outcome.next, ZERO) + flow
        rows.append(tuple(row.items()))
        if reward := total(flow * outcome.reward**power for outcome, flow in flows):
            output.append((state, reward))
    return LinearSystem(model.start, tuple(rows), tuple(output))


def reward_form(facts: Facts, power: int) -> ClosedForm:
    return closed_form(facts.once(reward_system, power))


def systems(facts: Facts, estimator: str) -> MomentSystems:
    return moment_systems(facts.model, resolve(estimator))


def mean_form(facts: Facts, estimator: str) -> ClosedForm:
    return closed_form(facts.once(systems, estimator).mean)


def variance_form(facts: Facts, estimator: str) -> Spread:
    return Spread.of(facts.once(mean_form, estimator), closed_form(facts.once(systems, estimator).second))
