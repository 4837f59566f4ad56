"""An estimator can be written in several forms other than a plain function of an episode.

They are a linear `Recurrence` along the episode, a weight that depends on a running `Statistic`, and a `Batch` that
pools episodes. The form decides which engines can run the estimator.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol, TypeAlias

from cisexact.algebra.numbers.exact import Number
from cisexact.algebra.numbers.watching import watched
from cisexact.errors import InputError
from cisexact.estimators.episode import Episode
from cisexact.model.parts.tables import Name


class Step(Protocol):
    """One transition, as a recurrence sees it.

    A terminal state keeps stepping until the horizon, with ``action`` None, ratio 1 and reward 0.
    A recurrence that reads neither ``t`` nor ``marginal_ratio`` is constant in time, and takes the fast routes.

    Examples
    --------
    >>> import cisexact as cx
    >>> def rewarded(count: int, step: cx.Step) -> int:
    ...     return count + (step.reward > 0)
    >>> cx.moments("coin", cx.conditional_is(cx.Statistic(0, rewarded))).bias
    0
    """

    @property
    def t(self) -> int: ...
    @property
    def state(self) -> Name: ...
    @property
    def action(self) -> Name | None: ...
    @property
    def next_state(self) -> Name: ...
    @property
    def reward(self) -> Number: ...
    @property
    def discount(self) -> Number: ...
    @property
    def target_probability(self) -> Number: ...
    @property
    def behavior_probability(self) -> Number: ...
    @property
    def ratio(self) -> Number: ...
    @property
    def marginal_ratio(self) -> Number: ...


Registers: TypeAlias = Mapping[str, Any]
"""By name. While an update is traced they are unknowns, and not numbers."""
UpdateFunction: TypeAlias = Callable[[Registers, Step], Registers]


@dataclass(frozen=True)
class Recurrence:
    """Registers that start at ``start`` and change linearly at each step; the estimate is the last ``output``.

    ``update(x, step)`` returns the new values of the registers that change. It must be a pure function, and linear in
    ``x``: it may add registers and numbers, and multiply registers by anything made from ``step``.

    Parameters
    ----------
    start : mapping
        The registers, by name, before the first step. Each is whatever an entry of a model may be.
    update : callable
        ``update(x, step)``, given the registers and a `Step`.
    output : str
        The register that holds the estimate.
    flint : bool
        The step's numbers are ``flint.fmpq``, which is faster than ``Fraction`` and does not mix with it.

    Examples
    --------
    >>> import cisexact as cx
    >>> def update(x, step):
    ...     return {"total": x["total"] + step.ratio * step.reward}
    >>> one_step = cx.Estimator("one-step", recurrence=cx.Recurrence({"total": 0}, update, "total"))
    >>> cx.variance("coin", one_step, horizon=10**6)
    562500
    """

    start: Mapping[str, Number]
    update: UpdateFunction
    output: str
    flint: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.start, Mapping):
            raise InputError(f"start is {self.start!r:.60}; expected a dict of the registers, such as {{'total': 0}}")
        if self.output not in self.start:
            raise InputError(f"the output {self.output!r} is not among the registers in start: {list(self.start)}")


@dataclass(frozen=True)
class Statistic:
    """A statistic as a running summary, so that histories with equal summaries can be merged.

    ``update(summary, step)`` returns the next summary, which must be hashable and exact. A summary that it changes in
    place is copied, or refused if it is compared by identity. The statistic is ``value(summary)``, or the summary.

    Parameters
    ----------
    start : hashable
        The summary of no steps.
    update : callable
        ``update(summary, step)``, given a `Step`.
    value : callable, optional
        From the summary to the statistic.

    Examples
    --------
    >>> import cisexact as cx
    >>> heads = cx.Statistic(0, lambda count, step: count + (step.action == "a"))
    >>> cx.moments("coin", cx.conditional_is(heads), horizon=40).mean
    30
    """

    start: Hashable
    update: Callable[[Any, Step], Hashable]
    value: Callable[[Any], Hashable] | None = None

    def __post_init__(self) -> None:
        if self.value is not None:
            object.__setattr__(self, "value", watched(self.value))

    def of(self, summary: Hashable) -> Hashable:
        """The statistic, from a summary."""
        return summary if self.value is None else self.value(summary)


def _times_ratio(weight: Number, step: Step) -> Number:
    return weight * step.ratio


WEIGHT = Statistic(1, _times_ratio)
"""The product of the ratios so far."""
StatisticLike: TypeAlias = Statistic | Callable[[Episode], Hashable]


@dataclass(frozen=True)
class Conditioning:
    """Weigh the return by E[ρ_{1:T} | φ] or, ``per_step``, each reward by E[ρ_{1:t} | φ_t]."""

    statistic: StatisticLike
    per_step: bool = False


@dataclass(frozen=True)
class Scaled:
    """The return times a function of a running statistic: ``factor(statistic) * G``.

    Histories with equal summaries are merged whatever their returns, so long horizons are cheap.

    Parameters
    ----------
    statistic : Statistic
        Usually the product of the ratios.
    factor : callable
        From the statistic's last value to the weight of the return.

    Examples
    --------
    >>> import cisexact as cx
    >>> weight = cx.Statistic(1, lambda product, step: product * step.ratio)
    >>> masked = cx.Estimator("masked", scaled=cx.Scaled(weight, lambda w: w if w <= 3 else 0))
    >>> cx.moments("coin", masked).mean
    63/64
    """

    statistic: Statistic
    factor: Callable[[Any], Number]

    def __post_init__(self) -> None:
        if not isinstance(self.statistic, Statistic) or not callable(self.factor):
            raise InputError("Scaled takes a Statistic and a function of its value, as in Scaled(statistic, factor)")
        object.__setattr__(self, "factor", watched(self.factor))


@dataclass(frozen=True)
class SelfNormalized:
    """The terms of a self-normalised estimator. Write N(w, x) for Σ w x / Σ w over the episodes, with 0/0 = 0.

    The estimate is Σ_t γ^(t-1) N(ρ_{1:T}, gain_t) or, ``per_step``, Σ_t γ^(t-1) N(ρ_{1:t}, gain_t). A ``baseline`` adds
    Σ_t γ^(t-1) N(ρ_{1:t-1}, baseline_t). Both take a step with FLINT's numbers, and are 0 once the episode has ended.
    """

    gain: Callable[[Step], Number]
    per_step: bool
    baseline: Callable[[Step], Number] | None = None


@dataclass(frozen=True)
class Batch:
    """An estimate from all the episodes together, which depends on each only through a statistic.

    Parameters
    ----------
    statistic : Statistic or callable
        All that the estimate needs of one episode.
    combine : callable
        Given each value of the statistic that occurs, with the number of episodes that have it.
    normalized : SelfNormalized, optional
        The same estimate as a sum of weighted means, which opens the routes for many episodes.

    Examples
    --------
    >>> import cisexact as cx
    >>> best = cx.Batch(lambda episode: episode.discounted_return, lambda sample: max(g for g, _ in sample))
    >>> cx.moments("coin", cx.Estimator("best", batch=best), horizon=1, episodes=2).mean
    3/4
    """

    statistic: StatisticLike
    combine: Callable[[Sequence[tuple[Any, int]]], Number]
    _: KW_ONLY
    normalized: SelfNormalized | None = None
    additive: bool = False
    """Whether ``combine`` gives the same if a value is listed twice as if its counts are added."""
