"""This module measures how far an estimator's weights ŵ are from the marginal ratios w_t."""

from collections.abc import Callable, Iterator
from functools import partial

from cisexact.algebra.numbers.exact import ZERO, Exact, RationalFunction, bit_size, to_exact, total
from cisexact.engines.forecast import Forecast
from cisexact.errors import InputError
from cisexact.estimators.estimator import Estimator, blaming
from cisexact.model.chains.marginals import Law, state_laws
from cisexact.model.model import Model
from cisexact.model.parts.messages import located
from cisexact.model.parts.tables import Name
from cisexact.progress import track


def weight_errors(model: Model, estimator: Estimator, horizon: int) -> list[Exact]:
    """E_μ[(ŵ_t - w_t)²] for t = 1, 2, ..., until the horizon or until every episode has ended.

    Terminal states count 0, and so do pairs for which the estimator needs no weight.
    """
    return list(_errors(model, estimator, horizon, stored=True))


def weight_error(model: Model, estimator: Estimator, horizon: int) -> Exact | None:
    """ε_w, the largest of `weight_errors`. None if they depend on parameters and those that are not 0 differ."""
    largest: Exact = ZERO
    for error in filter(None, _errors(model, estimator, horizon, stored=False)):
        if not largest or error == largest:
            largest = error
        elif isinstance(error, RationalFunction) or isinstance(largest, RationalFunction):
            return None
        else:
            largest = max(largest, error)
    return largest


def _errors(model: Model, estimator: Estimator, horizon: int, *, stored: bool) -> Iterator[Exact]:
    if (weight := estimator.on(model, horizon).marginal_weight) is None:
        raise InputError(f"{estimator.name} has no stand-in for the marginal ratios, so it has no ε_w; use ASIS")
    forecast = Forecast(horizon, len(model.free_parameters), stores_values=stored)
    steps = track(range(1, horizon + 1), "Comparing the weights", horizon)
    for t, target, behavior in zip(steps, state_laws(model, "target"), state_laws(model, "behavior"), strict=False):
        if behavior.keys() <= model.terminal:
            return
        with blaming(estimator.name, partial("in its weights at step {}".format, t)):
            error = total(_state_errors(model, weight, t, target, behavior))
        moves = sum(len(choice.outcomes) for state in behavior for choice in model.table(t)[state])
        sizes = (error, max([*target.values(), *behavior.values()], key=bit_size))
        with located("ε_w"):
            forecast.observe(t, moves, partial(list, sizes))
        yield error


def _state_errors(
    model: Model, weight: Callable[[int, Name, Name], object], t: int, target: Law, behavior: Law
) -> Iterator[Exact]:
    for state in sorted(behavior.keys() - model.terminal):
        ratio = target.get(state, ZERO) / behavior[state]
        squares = [
            choice.behavior * (to_exact(guess) - ratio * (choice.target / choice.behavior)) ** 2
            for choice in model.table(t)[state]
            if choice.behavior and (guess := weight(t, model.states[state], model.actions[choice.action])) is not None
        ]
        yield behavior[state] * total(squares)
