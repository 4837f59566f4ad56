"""The quantities that the bounds are made of."""

from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any, NamedTuple

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, total
from cisexact.analysis.horizon.growth import variance_growth
from cisexact.analysis.horizon.orders import EstimatorGrowth
from cisexact.claims.claim import Largest
from cisexact.claims.facts import Facts
from cisexact.claims.hypotheses import visits
from cisexact.engines.forecast import Forecast
from cisexact.model.chains.marginals import Law, state_laws
from cisexact.model.tables import Choice, StepTable
from cisexact.progress import track


class Laws(NamedTuple):
    """The numbers of one step, and the law of its state under each policy."""

    table: StepTable
    target: Law
    behavior: Law


def laws(facts: Facts) -> list[Laws]:
    """For each step up to the last horizon."""
    model, found = facts.model, []
    forecast = Forecast(facts.last, len(model.free_parameters), stores_values=False)
    steps = track(range(1, facts.last + 1), "Following the marginals", facts.last)
    for t, target, behavior in zip(steps, state_laws(model, "target"), state_laws(model, "behavior"), strict=False):
        found.append(Laws(model.table(t), target, behavior))
        forecast.observe(t, 10 * len(behavior), behavior.values)
    return found


def squared_weights(facts: Facts) -> list[Exact]:
    """E_μ[w_t²] for each step. A terminal state counts, with its one action."""
    return [
        total(step.target.get(s, ZERO) ** 2 / mass * squared_ratio(step.table[s]) for s, mass in step.behavior.items())
        for step in facts.once(laws)
    ]


def excess_weights(facts: Facts, base: Exact) -> list[Exact]:
    return [weight - base for weight in facts.once(squared_weights)]


def squared_rewards(facts: Facts) -> list[Exact]:
    """E_μ[r_t²] for each step."""
    return [
        total(
            mass * total(c.behavior * one.probability * one.reward**2 for c in step.table[s] for one in c.outcomes)
            for s, mass in step.behavior.items()
        )
        for step in facts.once(laws)
    ]


def squared_ratio(choices: Iterable[Choice]) -> Exact:
    """Σ_a π²/μ."""
    return total(choice.target**2 / choice.behavior for choice in choices if choice.behavior)


def largest_ratio(facts: Facts) -> Any:
    """U = max π/μ."""
    return largest(c.target / c.behavior for visit in facts.once(visits, True) for c in visit.choices)


def largest_squared_ratio(facts: Facts) -> Any:
    """M² = max_s Σ_a π²/μ."""
    return largest(squared_ratio(visit.choices) for visit in facts.once(visits, True))


def discounted_sums(facts: Facts, terms: tuple[Any, ...], power: int, growth: Exact = ONE) -> list[Exact]:
    """Σ_{t≤T} growth^t γ^(power·(t-1)) term_t, at index T. ``terms`` is a function of the facts, then its arguments."""
    factor = facts.model.discount**power
    return list(
        accumulate((growth**t * factor ** (t - 1) * x for t, x in enumerate(facts.once(*terms), 1)), initial=ZERO)
    )


def growth_of(facts: Facts, estimator: str) -> EstimatorGrowth:
    return variance_growth(facts.model, estimator)


def rising(function: Callable[[Any], Any], value: Any) -> Any:
    """A function that does not fall, of a value that may be the largest of several formulas."""
    return Largest(tuple(map(function, value.formulas))) if isinstance(value, Largest) else function(value)


def largest(values: Iterable[Exact]) -> Any:
    """The maximum. Formulas have no order, so they are all kept."""
    distinct = list(dict.fromkeys(values)) or [ONE]
    if len(distinct) > 1 and any(isinstance(value, RationalFunction) for value in distinct):
        return Largest(tuple(distinct))
    return max(distinct)
