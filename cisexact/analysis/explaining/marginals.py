"""This module finds each policy's distribution over states and actions, at each step and in the long run."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from cisexact import budget
from cisexact.algebra.numbers.exact import ZERO, Exact
from cisexact.engines.forecast import Forecast
from cisexact.model.chains.long_run import long_run_law
from cisexact.model.chains.marginals import state_laws
from cisexact.model.model import Model
from cisexact.model.parts.tables import ABSORB, Name, StepTable
from cisexact.progress import track


class Marginal(NamedTuple):
    """The probability of an action in a state or, with ``action`` None, of the state. ``ratio`` is None for x/0."""

    state: Name
    action: Name | None
    target: Exact
    behavior: Exact
    ratio: Exact | None

    def to_dict(self) -> dict[str, Any]:
        numbers = {"target": str(self.target), "behavior": str(self.behavior)}
        ratio = None if self.ratio is None else str(self.ratio)
        return {"state": self.state, "action": self.action, **numbers, "ratio": ratio}


MarginalsByStep = tuple[Marginal, ...]
"""Each state that either policy can be in, followed by the actions that either takes there."""


def step_marginals(model: Model, horizon: int) -> tuple[MarginalsByStep, ...]:
    """d_1, ..., d_T."""
    rows = horizon * sum(1 + len(choices) for choices in model.table(1))
    budget.Cost(entries=rows * (1 + len(Marginal._fields))).check("the marginals", budget.SHORTER_HORIZON)
    forecast = Forecast(horizon, len(model.free_parameters), stores_values=True)
    laws = zip(range(1, horizon + 1), state_laws(model, "target"), state_laws(model, "behavior"), strict=False)
    steps = []
    for t, target, behavior in track(laws, "Following the marginals", horizon):
        steps.append(tuple(_marginals(model, model.table(t), target, behavior)))
        forecast.observe(t, 4 * len(steps[-1]), [*target.values(), *behavior.values()].__iter__)
    return tuple(steps)


def stationary_marginals(model: Model) -> MarginalsByStep:
    """The long-run average laws from the start, which are stationary."""
    return tuple(_marginals(model, model.table(1), long_run_law(model, "target"), long_run_law(model, "behavior")))


def _marginals(
    model: Model, table: StepTable, target: Mapping[int, Exact], behavior: Mapping[int, Exact]
) -> Iterator[Marginal]:
    for state in sorted({*target, *behavior}):
        here = target.get(state, ZERO), behavior.get(state, ZERO)
        masses: list[tuple[Name | None, Exact, Exact]] = [(None, *here)]
        masses += (
            (model.actions[choice.action], here[0] * choice.target, here[1] * choice.behavior)
            for choice in table[state]
            if choice.action != ABSORB
        )
        yield from (Marginal(model.states[state], a, p, q, p / q if q else None) for a, p, q in masses if p or q)
