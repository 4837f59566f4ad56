"""What an estimator is, and the traits by which the rest of the package tells what can be done with it.

An estimator is written in one of a few forms: a plain function of an episode, a linear `Recurrence` along it, a weight
that depends on a running `Statistic`, or a `Batch` that pools episodes. The form decides which engines can run it. No
other part of the package asks for an estimator's name or identity.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Rational, Real
from typing import Any, Protocol, TypeAlias

from cisexact import budget
from cisexact.algebra.numbers.exact import Key, Number
from cisexact.algebra.numbers.watching import watched
from cisexact.errors import CisexactError, InputError
from cisexact.estimators.episode import Episode
from cisexact.estimators.settings import exact_setting, is_written
from cisexact.model.definition import TableName
from cisexact.model.model import Model
from cisexact.model.tables import Name, PolicyRole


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
Update: TypeAlias = Callable[[Registers, Step], Registers]
TRUE_MARGINALS = "the true marginals"
NOT_STATED = "not stated"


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
    update: Update
    output: str
    flint: bool = False

    def __post_init__(self) -> None:
        if self.output not in self.start:
            raise InputError(f"the output {self.output!r} is not among the registers in start: {list(self.start)}")


@dataclass(frozen=True)
class Statistic:
    """A statistic as a running summary, so that histories with equal summaries can be merged.

    ``update(summary, step)`` returns the next summary, which must be hashable and exact. The statistic is
    ``value(summary)``, or the summary itself.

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


def exact_key(value: Key) -> Key:
    """The value of a statistic, checked: rounding in a float would split or merge its classes."""
    if isinstance(value, tuple | frozenset):
        for part in value:
            exact_key(part)
    elif isinstance(value, Real) and not isinstance(value, Rational):
        raise TypeError(f"the statistic holds the float {value!r}, which is not exact; use int or fractions.Fraction")
    hash(value)
    return value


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

    If what each weight multiplies has mean 0 given the past, ``limit`` is the estimator without the normalisers. With
    coverage it then has the same asymptotic variance, and the asymptotic bias is 0.
    """

    gain: Callable[[Step], Number]
    per_step: bool
    baseline: Callable[[Step], Number] | None = None
    limit: Estimator | None = None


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


@dataclass(frozen=True)
class Estimator:
    """An estimator of the target policy's value.

    Give any of ``definition``, ``recurrence`` and ``scaled``, which must then agree; or else exactly one of
    ``conditioning``, ``batch`` and ``prepare``. The arguments after those are traits. Each is optional: a promise
    that the package relies on without checking.

    Parameters
    ----------
    name : str
        Its name in results and statements.
    definition : callable, optional
        Its value on an `Episode`. This is summed over every path.
    recurrence : Recurrence, optional
        The same as a linear recurrence, which runs at any horizon and has formulas in T.
    policy : {"behavior", "target"}
        The policy that draws the episodes.
    scaled : Scaled, optional
        The same as the return times a function of a running statistic.
    conditioning, batch : optional
        See `conditional_is` and `Batch`.
    prepare : callable, optional
        ``prepare(model, horizon)`` returns the estimator for that model. The horizon is None when one estimator must
        serve all horizons; if none can, it raises `NoAnswerError`.
    unbiased : bool
        It is unbiased whenever the policy that draws the episodes covers the target.
    settles : bool
        Once the horizon is long enough for every episode to end, a longer one changes nothing.
    known_variance : callable, optional
        A quicker route to the variance of an estimator that is unbiased on this model.
    marginal_weight : callable, optional
        ``marginal_weight(t, state, action)`` is its stand-in for w_t, or None where it needs none.
    true_q_weights : callable, optional
        Given a model on which it is V_1(s_1) + Σ γ^(t-1) W_t (r_t + γV_{t+1} - Q_t) with the true Q, this returns the
        recurrence whose output after step t is γ^(t-1) W_t; and on other models None.
    jumps : bool
        Its formulas can jump where a target probability reaches 0.
    parameters : tuple of str
        The model's parameters that it reads. One that the model lacks is declared, in (0, inf).
    tables : tuple of str, optional
        Which of the model's tables ``prepare`` reads. By default it may read any.
    derivative : str, optional
        The parameter p, if it estimates dv/dp and not v. `gradient` sets this.
    needs : str or None
        For `advise`: what it uses beyond logged episodes and the two policies. None is nothing.

    Examples
    --------
    >>> import cisexact as cx
    >>> first = cx.Estimator("first", lambda episode: episode.ratios[0] * episode.rewards[0])
    >>> cx.moments("coin", first).mean
    3/4
    """

    name: str
    definition: Callable[[Episode], Number] | None = None
    recurrence: Recurrence | None = None
    _: KW_ONLY
    policy: PolicyRole = "behavior"
    scaled: Scaled | None = None
    conditioning: Conditioning | None = None
    batch: Batch | None = None
    prepare: Callable[[Model, int | None], Estimator] | None = None
    unbiased: bool = False
    settles: bool = False
    known_variance: Callable[[], Number] | None = None
    marginal_weight: Callable[[int, Name, Name], Number | None] | None = None
    true_q_weights: Callable[[Model], Recurrence | None] | None = None
    jumps: bool = False
    parameters: tuple[str, ...] = ()
    tables: tuple[TableName, ...] | None = None
    derivative: str | None = None
    needs: str | None = NOT_STATED

    def __post_init__(self) -> None:
        kinds = (self.definition or self.recurrence or self.scaled, self.conditioning, self.batch, self.prepare)
        if sum(kind is not None for kind in kinds) != 1:
            raise InputError(
                f"the estimator {self.name!r} needs a definition, a recurrence or both; "
                "or else exactly one of scaled, conditioning, batch and prepare"
            )
        if self.policy not in ("behavior", "target") or (self.conditioning and self.policy != "behavior"):
            raise InputError(f"policy is {self.policy!r}; expected 'behavior', or 'target' if nothing is conditioned")

    @property
    def needs_positive_target(self) -> bool:
        """Whether its formulas can jump where a target probability reaches 0, as normalisers and long-run laws do."""
        return self.jumps or self.batch is not None or self.marginal_weight is not None

    def reads(self, table: TableName) -> bool:
        """Whether this table of the model can make a difference to it."""
        return self.prepare is not None and (self.tables is None or table in self.tables)

    def on(self, model: Model, horizon: int | None) -> Estimator:
        """The estimator that the engines run on this model: itself, unless it must be prepared."""
        if self.recurrence and any(map(is_written, self.recurrence.start.values())):
            with blaming(self.name, lambda: "in its start values"):
                start = {name: exact_setting(value, model) for name, value in self.recurrence.start.items()}
            return replace(self, recurrence=replace(self.recurrence, start=start))
        if self.prepare is None:
            return self
        with blaming(self.name, lambda: "while it was prepared"):
            try:
                prepared = self.prepare(model, horizon)
            except AttributeError as error:
                if error.obj is model:
                    require_tables(model, self.name)
                raise
            if not isinstance(prepared, Estimator):
                raise TypeError(f"prepare returned {type(prepared).__name__}, not an Estimator")
            prepared = prepared.on(model, horizon)
        return replace(
            prepared,
            name=self.name,
            unbiased=prepared.unbiased or self.unbiased,
            jumps=prepared.jumps or self.jumps,
            derivative=prepared.derivative or self.derivative,
            needs=prepared.needs if self.needs == NOT_STATED else self.needs,
        )


def require_tables(model: object, name: str) -> None:
    """Refuse to prepare an estimator from a model that is kept in arrays."""
    if not isinstance(model, Model):
        reason = f"{name} is made from a model's exact tables, and a model of this size has only arrays"
        raise budget.refusal(reason, "write it as a Recurrence", budget.SMALLER_MODEL)


def declared(model: Model, estimators: Iterable[Estimator]) -> Model:
    """The model with the parameters that the estimators read. Those that it lacks are free, in (0, inf)."""
    for name in (name for estimator in estimators for name in estimator.parameters):
        model = model.declare(name, "(0, inf)")
    return model


@contextmanager
def blaming(name: str, place: Callable[[], str]) -> Iterator[None]:
    """Report a failure inside an estimator's own function with its name, the place and the cause."""
    try:
        yield
    except CisexactError:
        raise
    except Exception as error:
        raise InputError(f"the estimator {name} failed {place()}: {type(error).__name__}: {error}") from error
