"""This module finds what a self-normalised estimator tends to as the number n of episodes grows.

Such an estimator is a sum of terms Σ w x / Σ w. Write m = E[w] and c = E[w x] / m for each term. Then its mean tends to
Σ c, n times its variance to E[(Σ w (x - c) / m)²], and n times the distance of its mean from that limit to
-Σ E[w² (x - c)] / m². A term with m = 0 is 0. Each of the three sums is a linear recurrence along one episode, so it is
handed back as an ordinary estimator, and every route and every question works on it.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf
from typing import NamedTuple

from cisexact import budget
from cisexact.algebra.linear.powers import annihilator, terms
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, Number, total
from cisexact.engines.linear.recursion import Recursion
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Recurrence, Registers, SelfNormalized, Step
from cisexact.model.chains.reachability import coverage_gaps
from cisexact.model.model import Model

_LISTED_STEPS = 200
"""Past this horizon it pays to carry the recurrence of the c, and not a list of them."""


class ManyEpisodes(NamedTuple):
    """The ``mean`` and the ``bias`` are the means of these estimators. A ``bias`` of None is 0.

    ``linear`` has the limit's variance. So has ``placed``, which has its mean too, but takes more registers.
    """

    mean: Estimator
    linear: Estimator
    bias: Estimator | None = None
    placed: Estimator | None = None


class _WeightedTerm(NamedTuple):
    """``amount`` is weighed by the ratios up to the step before, up to this step, or of the whole episode."""

    amount: Callable[[Step], Number]
    before: bool = False
    whole: bool = False


class _Centring(NamedTuple):
    """One term's part of a recurrence: its registers, of which ``total`` holds the term, and their update."""

    start: dict[str, Exact]
    update: Callable[[Registers, Step], Registers]


class _Parts(NamedTuple):
    """``power(k)`` is Σ w^k (x - c) / m^k, and ``power(0)`` is Σ w x / m. ``centres`` is the number Σ c."""

    power: Callable[[int], _Centring]
    centres: _Centring


def with_episodes(estimators: Iterable[Estimator], episodes: object) -> tuple[Estimator, ...]:
    """For a question about all horizons: the estimators, or with ``"inf"`` their limits, each named ``AVar(X)``."""
    if episodes == 1:
        return tuple(estimators)
    if episodes not in ("inf", "oo", inf):
        raise InputError(f"episodes is {episodes!r:.60}; expected 1, or 'inf' for the asymptotic variance")
    return tuple(replace(linearized(one, placed=True), name=f"AVar({one.name})") for one in estimators)


def linearized(estimator: Estimator, *, placed: bool = False) -> Estimator:
    """An estimator whose variance on one episode is the limit of n times this one's variance on n episodes.

    An average over the episodes is its own. If ``placed``, its mean is also the limit of the mean.
    """
    if estimator.batch is None and (estimator.prepare is None or estimator.true_q_weights):
        return estimator

    def prepare(model: Model, horizon: int | None) -> Estimator:
        limits = many_episodes(estimator.on(model, horizon), model, horizon)
        return limits.placed if placed and limits.placed else limits.linear

    # What is stated of the pooled estimate's mean and variance is not true of its linear part.
    jumps = estimator.needs_positive_target
    return replace(estimator, batch=None, prepare=prepare, jumps=jumps, unbiased=False, known_variance=None)


def many_episodes(estimator: Estimator, model: Model, horizon: int | None) -> ManyEpisodes:
    """The three limits of a prepared estimator, at one horizon or at all of them."""
    if estimator.batch is None:
        return ManyEpisodes(estimator, estimator)
    if (normalized := estimator.batch.normalized) is None or estimator.policy != "behavior":
        raise NoAnswerError(
            f"{estimator.name} pools its episodes and is not stated to be a sum of weighted means, so it has no "
            "limit in their number that can be proved. The variance command answers at a given number of episodes"
        )
    covered = not coverage_gaps(model, horizon)
    if estimator.unnormalized is not None and covered:
        limit = estimator.unnormalized.on(model, horizon)
        return ManyEpisodes(limit, limit)
    parts, centring = _terms(normalized), None
    if horizon is None:
        centring = [_carried(estimator.name, model, term, covered) for term in parts]
    elif horizon > _LISTED_STEPS:
        with suppress(LimitError, NoAnswerError):
            centring = [_carried(estimator.name, model, term, covered) for term in parts]
    if centring is None:
        assert horizon is not None
        centring = [_listed(model, horizon, term, covered) for term in parts]
    mean, linear, bias = ([one.power(k) for one in centring] for k in range(3))
    sums = (mean, 1), (linear, 1), (bias, -1), ([*linear, *(one.centres for one in centring)], 1)
    return ManyEpisodes(*(Estimator(estimator.name, recurrence=_summed(*one), jumps=True) for one in sums))


def _terms(normalized: SelfNormalized) -> list[_WeightedTerm]:
    baseline = [] if normalized.baseline is None else [_WeightedTerm(normalized.baseline, before=True)]
    return [_WeightedTerm(normalized.gain, whole=not normalized.per_step), *baseline]


def _listed(model: Model, horizon: int, term: _WeightedTerm, covered: bool) -> _Parts:
    """With the m and c of one horizon in a list."""
    weight = Recurrence({"w": 1}, lambda x, step: {"w": x["w"] * step.ratio}, "w", flint=True)
    if term.whole:
        mass = ONE if covered else _recursion(model, weight, horizon).expectation(1)
        scale = 1 / mass if mass else ZERO
        centre = _recursion(model, _summed([_weighed(term, 1)], 1), horizon).expectation(1) * scale

        def whole(k: int) -> _Centring:
            return _weighed(term, k or 1, start=-centre * scale**k if k else ZERO, scale=lambda _: scale ** (k or 1))

        return _Parts(whole, _constant(centre))
    means = _recursion(model, _last(term), horizon).expectations(1)
    masses = [ONE] * len(means) if covered else _recursion(model, weight, horizon).expectations(1)
    scales = [1 / mass if mass else ZERO for mass in masses]

    def scale_at(k: int, step: Step) -> Exact:
        return ONE if covered else scales[int(step.t) - term.before] ** k

    def centre_at(x: Registers, step: Step) -> Number:
        weight: Number = x["w"]
        return weight * (means[int(step.t)] * scale_at(1, step))

    return _Parts(
        lambda k: _weighed(term, k or 1, centre=centre_at if k else None, scale=partial(scale_at, k or 1)),
        _constant(total(means[t] * scales[t - term.before] for t in range(1, horizon + 1))),
    )


def _constant(value: Exact) -> _Centring:
    return _Centring({"total": value}, lambda x, _: x)


def _carried(name: str, model: Model, term: _WeightedTerm, covered: bool) -> _Parts:
    """As `_listed`, for all horizons. The c obey a linear recurrence, so registers can carry the next few of them."""
    if not covered:
        raise NoAnswerError(
            f"without coverage the normalisers of {name} do not have mean 1, so no recurrence in the horizon is "
            "proved for its limit. Give a horizon"
        )
    recursion = _recursion(model, _last(term), len(model.states))
    if model.dynamics_depend_on_step or not recursion.is_constant:
        raise NoAnswerError(f"the terms of {name} depend on the step, so no recurrence is proved. Give a horizon")
    system = recursion.system(1)
    *lower, _ = annihilator(system)
    lower = lower[1:] if lower and not lower[0] else lower  # The sequence is needed only from step 1 on.
    budget.at_most(
        len(lower), budget.LIMIT_REGISTERS, "registers", f"the limit of {name} at all horizons", "give a horizon"
    )
    names = [f"c{j}" for j in range(len(lower))]
    first = dict(zip(names, terms(system, len(names))[1:], strict=True))

    def ahead(x: Registers, factor: Number | int) -> Registers:
        later = [*(x[name] for name in names[1:]), -sum(x[name] * a for name, a in zip(names, lower, strict=True))]
        return {name: c * factor for name, c in zip(names, later, strict=True)}

    def part(k: int) -> _Centring:
        if not k or not names:
            return _weighed(term, k or 1)
        inner = _weighed(term, k, centre=lambda x, _: x[names[0]])
        return _Centring(inner.start | first, lambda x, step: {**inner.update(x, step), **ahead(x, step.ratio**k)})

    centres = _Centring({"total": ZERO} | first, lambda x, _: {"total": x["total"] + x[names[0]], **ahead(x, 1)})
    return _Parts(part, centres if names else _constant(ZERO))


def _weighed(
    term: _WeightedTerm,
    power: int,
    *,
    start: Exact = ZERO,
    centre: Callable[[Registers, Step], Number] | None = None,
    scale: Callable[[Step], Exact] = lambda _: ONE,
) -> _Centring:
    """Before step t, ``w`` is ρ_{1:t-1} to the power, and ``dw`` is that times γ^(t-1). ``centre`` gives w · c_t."""

    def update(x: Registers, step: Step) -> Registers:
        ratio = step.ratio**power
        gained = x["dw"] * term.amount(step) - (centre(x, step) if centre else 0)
        gained = gained * (scale(step) if term.before else scale(step) * ratio)
        earlier = x["total"] * ratio if term.whole else x["total"]
        return {"w": x["w"] * ratio, "dw": x["dw"] * (ratio * step.discount), "total": earlier + gained}

    return _Centring({"w": ONE, "dw": ONE, "total": start}, update)


def _last(term: _WeightedTerm) -> Recurrence:
    """The term w x of the latest step alone."""
    part = _weighed(term._replace(whole=False), 1)
    return Recurrence(part.start, lambda x, step: part.update({**x, "total": ZERO}, step), "total", flint=True)


def _summed(parts: Sequence[_Centring], sign: int) -> Recurrence:
    """The terms side by side. They share ``w`` and ``dw``."""
    shared = ("w", "dw")

    def named(index: int, name: str) -> str:
        return name if name in shared else f"{name} {index}"

    def update(x: Registers, step: Step) -> Registers:
        changed: dict[str, Number] = {}
        for index, part in enumerate(parts):
            new = part.update({name: x[named(index, name)] for name in part.start}, step)
            changed |= {named(index, name): value for name, value in new.items()}
        return changed | {"sum": sum(changed[named(index, "total")] for index in range(len(parts))) * sign}

    start = {named(index, name): value for index, part in enumerate(parts) for name, value in part.start.items()}
    first = sum((part.start["total"] for part in parts), ZERO) * sign
    return Recurrence(start | {"sum": first}, update, "sum", flint=True)


def _recursion(model: Model, recurrence: Recurrence, horizon: int) -> Recursion:
    return Recursion(model, [Estimator("the normalisers", recurrence=recurrence)], horizon)
