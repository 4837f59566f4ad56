"""An estimator is differentiated in a parameter p of the target policy, with the episode and the behavior held fixed.

The estimator is prepared on a `PerturbedModel`, whose target has p + ε for p. Whatever it takes from the target,
w_t and the true Q included, is then a formula in ε, and the gradient is the derivative of the result at ε = 0. The
gradient has the form that the estimator had, so it runs on the same engines: a recurrence gains one register for each
that it has. If the target draws the episodes, their law moves too, which adds the estimate times the score Σ ∂ log π.
"""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from cisexact.algebra.numbers.exact import ZERO, Number, to_exact, to_python, total
from cisexact.algebra.regions.branches import assume_distinct
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.builtin.classical import ON
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Batch, Recurrence, Registers, Scaled, Statistic, Step
from cisexact.estimators.gradients.conditional import conditional_gradient
from cisexact.estimators.gradients.dual import Dual
from cisexact.estimators.gradients.perturbed import PerturbedModel
from cisexact.estimators.registry import EstimatorLike, resolve
from cisexact.model.chains.marginals import state_kernel
from cisexact.model.chains.values import longest_episode
from cisexact.model.io.entries import normal
from cisexact.model.model import Model

_SCORE = "∂ log π"
_LONG_HORIZON = 30
"""The perturbed true Q has degree T in ε. Past this horizon the recurrence that serves all horizons is quicker."""


def gradient(estimator: EstimatorLike, parameter: str) -> Estimator:
    """The estimator's derivative in a parameter p of the target policy, as an estimator of dv/dp.

    IS, PDIS and DR give the off-policy REINFORCE, GPOMDP and doubly robust gradients, and ON gives REINFORCE itself.
    The marginal ratios and the true Q are differentiated too. If it is unbiased at every p, so is the result.

    Parameters
    ----------
    estimator : str, Estimator or callable
        It must have no kink: one that compares a number made from the target, as ``min`` does, is refused.
    parameter : str
        It may have a value or be free. It may also stand in the behavior policy, which is held fixed, but not in the
        start, the transitions, the rewards or the discount.

    Returns
    -------
    Estimator
        It keeps the name. In its results ``value`` is dv/dp, and the bias is measured against that.

    Examples
    --------
    >>> import cisexact as cx
    >>> gpomdp = cx.moments("coin", cx.gradient("PDIS", "p"), horizon=4)
    >>> gpomdp.mean, gpomdp.bias, gpomdp.variance
    (4, 0, 1393/8)
    """
    inner = resolve(estimator)
    if not isinstance(parameter, str) or not parameter.strip().isidentifier():
        raise InputError(f"the gradient is in {parameter!r:.60}; expected the name of one parameter, such as 'p'")
    if inner.derivative is not None:
        raise InputError(f"{inner.name} is already a gradient, in {inner.derivative}. There are no second derivatives")
    name = normal(parameter.strip())
    return Estimator(
        inner.name,
        policy=inner.policy,
        prepare=_Differentiated(inner, name),
        settles=inner.settles,
        parameters=inner.parameters,
        tables=tuple(table for table in ("weights", "q_estimate") if inner.reads(table)),
        derivative=name,
    )


def truth(estimator: Estimator) -> Estimator:
    """An estimator whose mean is what this one estimates: v, or for a gradient dv/dp. Asking twice gives equals."""
    if (name := estimator.derivative) is None:
        return ON
    return Estimator("ON", policy="target", prepare=_TrueSlope(name), unbiased=True, settles=True, derivative=name)


def longest_that_counts(estimator: Estimator, model: Model, horizon: int | None) -> int | None:
    """`longest_episode`. For a gradient it includes those that the target begins to take once the parameter moves."""
    name = estimator.derivative
    return longest_episode(model if name is None else PerturbedModel(model, name, estimator.name).model, horizon)


def with_direction(model: Model, estimators: Iterable[Estimator]) -> Model:
    """A model of numbers alone, as a search makes, with a parameter for the gradients among the estimators.

    Its target becomes (1 - p) μ + p π at p = 1. So the gradient is taken along the line from the behavior through the
    target, which does not depend on how the states and actions are labelled.
    """
    name = next((estimator.derivative for estimator in estimators if estimator.derivative), None)
    if name is None or model.parameters:
        return model
    target = {
        model.states[state]: {
            model.actions[one.action]: f"(1 - {name}) * {one.behavior} + {name} * {one.target}" for one in choices
        }
        for state, choices in enumerate(model.table(1))
        if state not in model.terminal
    }
    return model.declare(name, "[0, 1]").at({name: 1}).replace(target=target)


@dataclass(frozen=True)
class _Differentiated:
    inner: Estimator
    parameter: str

    def __call__(self, model: Model, horizon: int | None) -> Estimator:
        perturbed = PerturbedModel(model, self.parameter, self.inner.name)
        with perturbed.smooth():
            inner = self._prepared(perturbed.model, horizon)
        gap = perturbed.vanishing_target(horizon)
        if gap and inner.needs_positive_target:
            raise InputError(
                f"{inner.name} can jump where a target probability reaches 0, as at {gap}, so it has no gradient "
                f"there. Move {self.parameter} inside its range"
            )
        jumps = inner.needs_positive_target or inner.policy == "target"
        return replace(
            _in_each_form(perturbed, inner, horizon),
            unbiased=inner.unbiased and not gap,
            jumps=jumps,
            needs=inner.needs,
        )

    def _prepared(self, model: Model, horizon: int | None) -> Estimator:
        if self.inner.true_q_weights and horizon is not None and horizon > _LONG_HORIZON:
            with suppress(NoAnswerError, LimitError):
                return self.inner.on(model, None)
        return self.inner.on(model, horizon)


def _in_each_form(perturbed: PerturbedModel, inner: Estimator, horizon: int | None) -> Estimator:
    """The gradient in each form that the estimator has."""
    on_policy, scaled = inner.policy == "target", None
    if inner.conditioning:
        return conditional_gradient(perturbed, inner.conditioning, horizon)
    if inner.batch:
        if on_policy:
            raise InputError(f"{inner.name} pools episodes that the target draws, and such a batch has no gradient")
        return Estimator(inner.name, batch=_batch(perturbed, inner.batch))
    if inner.scaled and not on_policy:
        scaled = Scaled(_statistic(perturbed, inner.scaled.statistic), partial(_factor, perturbed, inner.scaled))
    definition = partial(_definition, perturbed, inner) if inner.definition or inner.scaled else None
    recurrence = _recurrence(perturbed, inner.recurrence, on_policy) if inner.recurrence else None
    return Estimator(inner.name, definition, recurrence, policy=inner.policy, scaled=scaled)


def _definition(perturbed: PerturbedModel, inner: Estimator, episode: Episode) -> Number:
    moved = perturbed.episode(episode)
    with perturbed.smooth():
        if inner.definition:
            estimate = inner.definition(moved)
        else:
            assert inner.scaled is not None
            summary = inner.scaled.statistic.start
            for step in perturbed.steps(episode):
                summary = inner.scaled.statistic.update(summary, step)
            estimate = inner.scaled.factor(inner.scaled.statistic.of(summary)) * moved.discounted_return
    value, slope = perturbed.parts(estimate)
    if inner.policy == "target":
        slope += value * total(map(perturbed.score, moved.target_probabilities))
    return to_python(slope)


def _recurrence(perturbed: PerturbedModel, recurrence: Recurrence, on_policy: bool) -> Recurrence:
    """On policy, the register beside x holds ∂x + x · score, and the score is that of the constant 1."""
    beside = {name: f"∂{place} {name}" for place, name in enumerate(recurrence.start)}
    parts = {name: perturbed.parts(value) for name, value in recurrence.start.items()}
    start = {name: value for name, (value, _) in parts.items()} | {beside[name]: parts[name][1] for name in parts}

    def update(x: Registers, step: Step) -> Registers:
        moved, score = perturbed.step(step, flint=recurrence.flint), x[_SCORE] if on_policy else None
        registers = {name: Dual(x[name], x[other], perturbed.parts, score) for name, other in beside.items()}
        with perturbed.smooth():
            registers |= recurrence.update(dict(registers), moved)
        gained = perturbed.score(moved.target_probability) if on_policy else ZERO
        changed: dict[str, object] = {} if score is None else {_SCORE: score + gained}
        for name, new in registers.items():
            dual = Dual(ZERO, ZERO, perturbed.parts, score) + new
            changed |= {name: dual.value, beside.get(name, name): dual.slope + dual.value * gained}
        return changed

    return Recurrence(start | ({_SCORE: ZERO} if on_policy else {}), update, beside[recurrence.output], flint=True)


def _statistic(perturbed: PerturbedModel, statistic: Statistic) -> Statistic:
    def update(summary: Hashable, step: Step) -> Hashable:
        with perturbed.smooth():
            return statistic.update(summary, perturbed.step(step))

    def value(summary: Hashable) -> Hashable:
        with perturbed.smooth():
            return statistic.of(summary)

    return Statistic(statistic.start, update, value)


def _factor(perturbed: PerturbedModel, scaled: Scaled, value: Hashable) -> Number:
    with perturbed.smooth():
        return to_python(perturbed.parts(scaled.factor(value))[1])


def _batch(perturbed: PerturbedModel, batch: Batch) -> Batch:
    statistic = batch.statistic

    def of_episode(episode: Episode) -> Hashable:
        assert not isinstance(statistic, Statistic)
        with perturbed.smooth():
            return statistic(perturbed.episode(episode))

    def combine(sample: Sequence[tuple[Hashable, int]]) -> Number:
        with perturbed.smooth():
            if not batch.additive:
                assume_distinct(value for value, _ in sample)
            return to_python(perturbed.parts(batch.combine(sample))[1])

    moved = _statistic(perturbed, statistic) if isinstance(statistic, Statistic) else of_episode
    return Batch(moved, combine, additive=True)


@dataclass(frozen=True)
class _TrueSlope:
    parameter: str

    def __call__(self, model: Model, horizon: int | None) -> Estimator:
        """REINFORCE, unless it misses an action whose probability is 0 and changes with p."""
        perturbed = PerturbedModel(model, self.parameter, "ON")
        if not perturbed.vanishing_target(horizon):
            return replace(gradient(ON, self.parameter).on(model, horizon), jumps=False)
        return Estimator(
            "ON", recurrence=_recurrence(perturbed, _expected_return(perturbed.model), False), policy="target"
        )


def _expected_return(model: Model) -> Recurrence:
    """v itself, whatever the episode: the registers hold the discounted law of the state under the target."""

    def update(x: Registers, step: Step) -> Registers:
        table = model.table(int(step.t) if model.dynamics_depend_on_step else 1)
        changed = dict.fromkeys(x, ZERO) | {"total": x["total"]}
        for state, (choices, row) in enumerate(zip(table, state_kernel(table, "target"), strict=True)):
            mass = x[str(state)]
            changed["total"] += mass * total(one.target * p * r for one in choices for _, p, r in one.outcomes)
            for following, chance in row.items():
                changed[str(following)] += mass * to_exact(chance * model.discount)
        return changed

    start = {str(state): ZERO for state in range(len(model.states))} | {str(s): mass for s, mass in model.start}
    return Recurrence(start | {"total": ZERO}, update, "total", flint=True)
