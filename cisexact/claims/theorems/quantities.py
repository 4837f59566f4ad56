"""The quantities that the bounds are made of."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from flint import arb, fmpq

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, total
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.growth import variance_growth
from cisexact.analysis.horizon.orders import EstimatorGrowth
from cisexact.claims.claim import Largest
from cisexact.claims.facts import Facts, Quantity
from cisexact.claims.guarded import as_ball
from cisexact.claims.hypotheses import policy_rows
from cisexact.errors import NoAnswerError
from cisexact.model.chains.long_run import recurrent_classes
from cisexact.model.chains.reachability import reachable_states


def variance_of(estimator: str) -> Callable[[Facts, Quantity], Quantity]:
    return lambda facts, horizon: facts.variance(estimator, horizon)


def largest_ratio(facts: Facts) -> Exact | Largest:
    """U = max π/μ."""
    return largest(choice.target / choice.behavior for row in facts.once(policy_rows) for choice in row)


def largest_squared_ratio(facts: Facts) -> Exact | Largest:
    """M² = max_s Σ_a π²/μ."""
    return largest(total(choice.target**2 / choice.behavior for choice in row) for row in facts.once(policy_rows))


def largest(values: Iterable[Exact]) -> Exact | Largest:
    """The maximum. Formulas have no order, so they are all kept."""
    distinct = list(dict.fromkeys(values)) or [ONE]
    if len(distinct) > 1 and any(isinstance(value, RationalFunction) for value in distinct):
        return Largest(tuple(distinct))
    return max(distinct)


def rising(function: Callable[[Quantity], Quantity], value: Quantity) -> Quantity:
    """A function that does not fall, of a value that may be the largest of several formulas."""
    return Largest(tuple(map(function, value.formulas))) if isinstance(value, Largest) else function(value)


def number(value: Exact | Largest) -> fmpq:
    """A value on a model that has no free parameter."""
    if not isinstance(value, fmpq):
        raise NoAnswerError("it needs values for the parameters. Give them with --set")
    return value


def growth_of(facts: Facts, estimator: str) -> EstimatorGrowth:
    return variance_growth(facts.model, estimator)


def transient_states(facts: Facts) -> list[int]:
    """The states that the behavior can reach and in the end leaves for good."""
    recurrent = {state for states in recurrent_classes(facts.model, "behavior") for state in states}
    return sorted(reachable_states(facts.model, "behavior", None) - recurrent)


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
    return Sequence.of_system(facts.lasting(reward_system, power))


def rewards_ahead(facts: Facts, power: int) -> Iterator[list[arb]]:
    """The terms of `reward_system` from each state as the start, in balls. Nothing is subtracted, so 0 stays exact."""
    system = facts.lasting(reward_system, power)
    rows = [[(following, as_ball(flow)) for following, flow in row] for row in system.rows]
    output: Mapping[int, Exact] = dict(system.output)
    values = [as_ball(output.get(state, ZERO)) for state in range(len(rows))]
    while True:
        yield values
        values = [sum((flow * values[following] for following, flow in row), arb(0)) for row in rows]


def from_start(facts: Facts, values: list[arb]) -> arb:
    return sum((as_ball(mass) * values[state] for state, mass in facts.model.start), arb(0))
