"""This module computes the quantities that the theorems' bounds are made of, such as the largest ratio π/μ."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import islice
from typing import TYPE_CHECKING, Any

from flint import arb, fmpq

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.sparse import BALLS
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, total
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.growth import variance_growth
from cisexact.analysis.horizon.orders import EstimatorGrowth
from cisexact.claims.claim import Largest
from cisexact.claims.facts import Facts, Quantity, Time
from cisexact.claims.guarded import unguarded_ball
from cisexact.claims.hypotheses import behavior_choices, in_arrays, taken
from cisexact.claims.theorems import arrays
from cisexact.errors import NoAnswerError
from cisexact.model.chains.long_run import recurrent_classes
from cisexact.model.chains.marginals import orbit
from cisexact.model.model import Model

if TYPE_CHECKING:
    from cisexact.claims.theorems.arrays.chain import Chain


def chain_of(facts: Facts) -> Chain:
    """That of a model in arrays."""
    assert not isinstance(facts.any_model, Model)
    return arrays.chain.Chain(facts.any_model, facts.per_model(taken))


def variance_of(estimator: str) -> Callable[[Facts, Time], Quantity]:
    return lambda facts, horizon: facts.variance(estimator, horizon)


def largest_ratio(facts: Facts) -> Exact | Largest:
    """U = max π/μ."""
    return largest(choice.target / choice.behavior for row in facts.once(behavior_choices) for choice in row)


def largest_squared_ratio(facts: Facts) -> Exact | Largest:
    """M² = max_s Σ_a π²/μ."""
    return largest(total(choice.target**2 / choice.behavior for choice in row) for row in facts.once(behavior_choices))


def largest(values: Iterable[Exact]) -> Exact | Largest:
    """The maximum. Formulas have no order, so they are all kept."""
    distinct = list(dict.fromkeys(values)) or [ONE]
    if len(distinct) > 1 and any(isinstance(value, RationalFunction) for value in distinct):
        return Largest(tuple(distinct))
    return max(distinct)


def rising(function: Callable[[Any], Quantity], value: Quantity | Largest) -> Quantity | Largest:
    """A function that does not fall, of a value that may be the largest of several formulas."""
    return Largest(tuple(map(function, value.formulas))) if isinstance(value, Largest) else function(value)


def numeric_value(value: Exact | Largest) -> fmpq:
    """A value on a model that has no free parameter."""
    if not isinstance(value, fmpq):
        raise NoAnswerError("it needs values for the parameters. Give them with --set")
    return value


def growth_of(facts: Facts, estimator: str) -> EstimatorGrowth:
    return variance_growth(facts.model, estimator)


def closed_classes(facts: Facts) -> tuple[tuple[int, ...], ...]:
    """The recurrent classes that the behavior can reach."""
    if not in_arrays(facts):
        return recurrent_classes(facts.model, "behavior")
    found: dict[int, list[int]] = {}
    for state, first in enumerate(facts.per_model(chain_of).classes(0).tolist()):
        found.setdefault(first, []).append(state)
    return tuple(tuple(states) for first, states in found.items() if first >= 0)


def transient_states(facts: Facts) -> list[int]:
    """The states that the behavior can reach and in the end leaves for good."""
    return sorted(set(facts.per_model(taken)).difference(*facts.per_model(closed_classes)))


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


def reward_sequence(facts: Facts, power: int) -> Sequence:
    return Sequence.of_system(facts.per_model(reward_system, power))


def term_rate(facts: Facts, power: int) -> arb:
    """In arrays, the rate at which the terms of `reward_system` would grow if each reward were its absolute value."""
    with working_precision(64):
        return arrays.long_run.term_rate(facts.per_model(chain_of), power)


def reward_terms(facts: Facts, power: int, steps: int) -> tuple[list[arb], arb]:
    """The first terms of `reward_system` in balls, and the least that the last of them is from any reachable state."""
    gains: Any  # Its kind of ball is that of the matrix.
    if in_arrays(facts):
        (chain := facts.per_model(chain_of)).check_steps(2 * steps, "the bound's sum")
        start, gains, back = chain.start, chain.gains(power, power), chain.matrix(power, back=True)
    else:
        system = facts.per_model(reward_system, power)
        operations = sum(map(len, system.rows)) * steps
        budget.Cost(operations=operations, entries=steps).check("the bound's sum", budget.SHORTER_HORIZON)
        start, gains = BALLS.vector(dict(system.start)), BALLS.vector(dict(system.output))
        back = BALLS.matrix(dict(enumerate(map(dict, system.rows)))).transposed()
    terms = []
    for values in islice(orbit(gains, back), steps):  # Nothing is subtracted, so 0 stays exact.
        terms.append(arb((start * values).total()))
    if in_arrays(facts):
        return terms, arrays.chain.least_entry(values, chain.depths(0) < chain.size)
    reached = set(facts.per_model(taken)).union(*facts.per_model(closed_classes))
    return terms, reduce(arb.min, (arb(values[state]) for state in reached))


def early_value(facts: Facts) -> tuple[int, arb]:
    """A horizon by which a reward is earned if any ever is, and v there. It needs coverage, and r ≥ 0."""
    steps = len(facts.any_model.states)
    if in_arrays(facts):
        chain = facts.per_model(chain_of)
        steps = int(chain.depths(1)[chain.earning(1)].min(initial=steps)) + 64 if chain.earning(1).any() else 1
    with working_precision(128):
        means, _ = reward_terms(facts, 1, steps)
        return steps, sum((unguarded_ball(facts.discount) ** t * mean for t, mean in enumerate(means)), arb(0))
