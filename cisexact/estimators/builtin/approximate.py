"""ASIS is SIS with approximate weights ŵ in place of the marginal ratios w_t."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeAlias, cast

from cisexact import budget
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, Number, bit_size, to_python
from cisexact.errors import InputError, NoAnswerError
from cisexact.estimators.builtin.classical import weighted_return
from cisexact.estimators.builtin.world import World
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import TRUE_MARGINALS, Estimator, blaming, require_tables
from cisexact.estimators.forms import Recurrence, Registers, Step
from cisexact.estimators.settings import GivenTable, exact_setting
from cisexact.model.chains.long_run import long_run_law
from cisexact.model.chains.marginals import Law, state_laws
from cisexact.model.chains.reachability import behavior_visits
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.model.parts.tables import Choice, Name

WeightSource: TypeAlias = (
    Mapping[str, object] | Mapping[int, object] | str | os.PathLike[str] | Callable[[int, Name, Name], object]
)

_OBJECTS_AN_ENTRY = 10

_OWN_WEIGHTS = "Give ASIS its weights in a [weights] table (asis(weights=...) in Python), or use SIS."


def asis(
    weights: WeightSource | None = None,
    *,
    world: ModelSource | None = None,
    stationary: bool = True,
    name: str = "ASIS",
) -> Estimator:
    """SIS with approximate weights, from the first of these that is there.

    1. ``weights``: a table shaped like a policy, a file that holds one, or a function ``(t, state, action)``.
    2. ``world``: a second model, whose start and dynamics are run with the first model's policies. The weights are the
       ratio of its long-run laws or, if not ``stationary``, of its laws at each step.
    3. The model's ``[weights]`` table.
    4. The ratio of the two policies' long-run average laws of (s, a).

    Parameters
    ----------
    weights, world, stationary : optional
        As above.
    name : str
        Its name in results.

    Returns
    -------
    Estimator
        Its results have a ``weight_error``.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.moments("coin", cx.asis({"s": {"a": "4/3", "b": "2/3"}})).bias
    -1/4
    """
    if not stationary and world is None:
        raise InputError("stationary=False takes the weights from a world's laws at each step, so give world= too")
    second = None if world is None else exact_model(world)

    def prepare(model: Model, horizon: int | None) -> Estimator:
        if weights is None:
            require_tables(model, name, "give it weights of your own in Python")
        if callable(weights):
            chosen = _from_function(model, weights, name)
        elif weights is not None:
            chosen = _from_given(model, weights)
        elif second is not None:
            chosen = _from_world(model, second, horizon, stationary)
        elif model.has_table("weights"):
            chosen = _Weights(model, partial(model.lookup, "weights"), model.definition.varies("weights"))
        else:
            chosen = _from_long_run(model, model, {state: state for state in range(len(model.states))})
        needs = None if given or model.has_table("weights") else TRUE_MARGINALS
        return replace(_estimator(name, chosen, horizon), needs=needs)

    given = weights is not None or second is not None
    return Estimator(name, prepare=prepare, settles=True, tables=() if given else ("weights",))


ASIS = asis()


def weights_from(model: ModelSource, world: ModelSource, horizon: int | None = None, stationary: bool = True) -> Model:
    """The model with the weights of ``asis(world=world, stationary=stationary)`` as its ``[weights]`` table.

    A table has no gaps, so a reachable pair with no reward and no defined ratio is given the weight 0.
    """
    model = exact_model(model)
    steps = model.resolve_horizon(horizon)
    weights = _from_world(model, exact_model(world), steps, stationary)
    changes = weights.varies or model.dynamics_depend_on_step
    if changes:
        entries = _OBJECTS_AN_ENTRY * steps * sum(map(len, model.layout.offered))
        budget.Cost(entries=entries).check(f"weights for each of {steps:,} steps", budget.SHORTER_HORIZON)
    rows: dict[int, list[dict[Name, Exact]]] = {}
    for t, state, choice in _visits(model, steps, by_step=changes):
        if state not in rows:
            rows[state] = [{} for _ in range(steps if weights.varies else 1)]
        weight = weights.checked(t, state, choice)
        rows[state][t - 1 if weights.varies else 0][model.actions[choice.action]] = ZERO if weight is None else weight
    return model.replace(weights={model.states[s]: row if weights.varies else row[0] for s, row in rows.items()})


@dataclass(frozen=True)
class _Weights:
    """``at(t, state, action)`` is ŵ, by indices, or None where it is undefined; ``gap`` then says why."""

    model: Model
    at: Callable[[int, int, int], Exact | None]
    varies: bool
    gap: str = ""

    def needed(self, t: int, state: int, action: int, rewarded: bool) -> Exact | None:
        weight = self.at(t, state, action)
        if weight is None and rewarded:
            place = self.model.layout.place(state, action) + (f", step {t}" if self.varies else "")
            raise NoAnswerError(
                f"{self.model.source}: there is no weight for the reward at {place}: {self.gap}, "
                f"so the ratio of the two laws is undefined. {_OWN_WEIGHTS}"
            )
        return weight

    def checked(self, t: int, state: int, choice: Choice) -> Exact | None:
        return self.needed(t, state, choice.action, any(outcome.reward for outcome in choice.outcomes))


def _estimator(name: str, weights: _Weights, horizon: int | None) -> Estimator:
    model = weights.model
    states = {label: index for index, label in enumerate(model.states)}
    actions = {label: index for index, label in enumerate(model.actions)}
    if isinstance(model, Model) and not (weights.varies or model.dynamics_depend_on_step):  # or else when it is read
        for visit in _visits(model, horizon, by_step=False):
            weights.checked(*visit)

    def factor(t: int, state: Name, action: Name, reward: Number) -> Exact:
        return weights.needed(t, states[state], actions[action], bool(reward)) or ZERO

    def definition(episode: Episode) -> Number:
        visits = enumerate(zip(episode.states, episode.actions, episode.rewards, strict=True), 1)
        return weighted_return(episode, [to_python(factor(t, *visit)) for t, visit in visits])

    def update(x: Registers, step: Step) -> Registers:
        term: Number = ZERO
        if step.action is not None:
            term = factor(step.t if weights.varies else 1, step.state, step.action, step.reward) * step.reward
        return {"weight": x["weight"] * step.discount, "total": x["total"] + x["weight"] * term}

    def marginal_weight(t: int, state: Name, action: Name | None) -> Exact | None:
        if action is None:
            return None
        return weights.checked(t, states[state], _choice(model, t, states[state], actions[action]))

    recurrence = Recurrence({"weight": ONE, "total": ZERO}, update, "total", flint=True)
    return Estimator(name, definition, recurrence, marginal_weight=marginal_weight)


def _visits(model: Model, horizon: int | None, *, by_step: bool) -> Iterator[tuple[int, int, Choice]]:
    for t, state, choices in behavior_visits(model, horizon, by_step=by_step):
        yield from ((t, state, choice) for choice in choices)


def _choice(model: Model, t: int, state: int, action: int) -> Choice:
    for choice in model.table(t)[state]:
        if choice.action == action:
            return choice
    raise InputError(f"{model.source}: there is no transition for {model.layout.place(state, action)}.")


def _from_function(model: Model, function: Callable[[int, Name, Name], object], name: str) -> _Weights:
    def at(t: int, state: int, action: int) -> Exact:
        with blaming(name, lambda: f"in its weights at step {t}, {model.layout.place(state, action)}"):
            return exact_setting(function(t, model.states[state], model.actions[action]), model, t)

    return _Weights(model, at, varies=True)


def _from_given(model: Model, weights: object) -> _Weights:
    table = GivenTable("weights", weights, model)
    # A result reports the model's rounding, and would hide a larger one.
    if table.rounding > (model.rounding if isinstance(model, Model) else 0):
        raise InputError(
            'weights: a float in the table is not exact. Write fractions, such as "1/3"; or use '
            "model.replace(weights=...), which rounds floats and reports by how much."
        )
    return _Weights(model, table, table.varies)


def _from_world(model: Model, second: Model, horizon: int | None, stationary: bool) -> _Weights:
    world = World(model, second, horizon)
    chain = cast(Model, world)  # It has all that the laws read.
    return (_from_long_run if stationary else _from_step_laws)(model, chain, world.model_states)


def _from_long_run(model: Model, chain: Model, numbering: Mapping[int, int]) -> _Weights:
    try:
        ratios = _state_ratios(long_run_law(chain, "target"), long_run_law(chain, "behavior"), numbering)
    except NoAnswerError as error:
        raise NoAnswerError(f"{error} {_OWN_WEIGHTS}") from None
    weight = cache(partial(_pair_ratio, model, ratios, 1))
    where = "" if chain is model else f" in {chain.source}"
    gap = f"the behavior policy's long-run law{where} is 0 there"
    return _Weights(model, lambda _, state, action: weight(state, action), varies=False, gap=gap)


def _from_step_laws(model: Model, chain: Model, numbering: Mapping[int, int]) -> _Weights:
    laws = zip(state_laws(chain, "target"), state_laws(chain, "behavior"), strict=True)
    ratios: list[Law] = []  # All are kept, because episodes ask for the steps in any order.
    bits = 0

    def at(t: int, state: int, action: int) -> Exact | None:
        nonlocal bits
        while len(ratios) < t:
            what = f"the weights from {chain.source} at step {len(ratios):,}"
            budget.at_most(
                bits, budget.WORLD_RATIO_BITS, "bits", what, budget.SHORTER_HORIZON, "its stationary weights"
            )
            ratios.append(_state_ratios(*next(laws), numbering))
            bits += sum(map(bit_size, ratios[-1].values()))
        return _pair_ratio(model, ratios[t - 1], t, state, action)

    return _Weights(model, at, varies=True, gap=f"the behavior policy is never there at that step in {chain.source}")


def _state_ratios(target: Law, behavior: Law, numbering: Mapping[int, int]) -> Law:
    """d^π / d^μ where it is defined, by the model's own indices."""
    return {numbering[s]: target.get(s, ZERO) / mass for s, mass in behavior.items() if mass and s in numbering}


def _pair_ratio(model: Model, ratios: Law, t: int, state: int, action: int) -> Exact | None:
    choice = _choice(model, t, state, action)
    return ratios[state] * (choice.target / choice.behavior) if state in ratios and choice.behavior else None
