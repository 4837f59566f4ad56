"""What an estimator is: a plain definition on one episode, a linear recurrence along it, or both."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Rational, Real
from typing import Any, Protocol, TypeAlias

from cisexact.errors import CisexactError, InputError
from cisexact.estimators.episode import Episode
from cisexact.model.model import Model
from cisexact.model.tables import Name, PolicyRole


class Step(Protocol):
    """One transition, as a recurrence sees it.

    A terminal state keeps stepping until the horizon, with ``action`` None, ratio 1 and reward 0.
    A recurrence that reads neither ``t`` nor ``marginal_ratio`` is constant in time, and takes the fast routes.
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
    def reward(self) -> Any: ...
    @property
    def discount(self) -> Any: ...
    @property
    def target_probability(self) -> Any: ...
    @property
    def behavior_probability(self) -> Any: ...
    @property
    def ratio(self) -> Any: ...
    @property
    def marginal_ratio(self) -> Any: ...


Registers = Mapping[str, Any]
TRUE_MARGINALS = "the true marginals"
_NOT_STATED = "not stated"


@dataclass(frozen=True)
class Recurrence:
    """Registers that start at ``start`` and change linearly at each step; the estimate is the last ``output``.

    ``update(x, step)`` returns the new values of the registers that change. It must be a pure function, and linear in
    ``x``: it may add registers and numbers, and multiply registers by anything made from ``step``.
    With ``flint`` the step's numbers are ``flint.fmpq``, which is faster than ``Fraction`` and does not mix with it.
    """

    start: Mapping[str, Any]
    update: Callable[[Registers, Step], Registers]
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
    """

    start: Hashable
    update: Callable[[Any, Step], Hashable]
    value: Callable[[Any], Hashable] | None = None


def exact_key(value: Any) -> Any:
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
class Batch:
    """An estimate from all the episodes together, which depends on each only through ``statistic``.

    ``combine`` is given each value of the statistic that occurs, with the number of episodes that have it.
    """

    statistic: StatisticLike
    combine: Callable[[Sequence[tuple[Any, int]]], Any]


@dataclass(frozen=True)
class Estimator:
    """An estimator of the target policy's value, on episodes drawn under ``policy``.

    The paths engine sums ``definition`` over every episode, and the recursion engine follows ``recurrence``; give
    either or both. Or give one of ``conditioning``, ``batch`` and ``prepare``. ``prepare(model, horizon)`` returns the
    estimator for that model. Its horizon is None when one estimator must serve all horizons; if none can, it raises
    `NoAnswerError`.

    Three extras are optional. ``known_variance()`` is a quicker route to the variance of an estimator that is known to
    be unbiased. ``marginal_weight(t, state, action)`` is its stand-in for w_t, or None where it needs none. ``needs``
    tells `advise` what it uses beyond logged episodes and the two policies; None is nothing.
    """

    name: str
    definition: Callable[[Episode], Any] | None = None
    recurrence: Recurrence | None = None
    _: KW_ONLY
    policy: PolicyRole = "behavior"
    conditioning: Conditioning | None = None
    batch: Batch | None = None
    prepare: Callable[[Model, int | None], Estimator] | None = None
    known_variance: Callable[[], Any] | None = None
    marginal_weight: Callable[[int, Name, Name], Any] | None = None
    needs: str | None = _NOT_STATED

    def __post_init__(self) -> None:
        kinds = (self.definition or self.recurrence, self.conditioning, self.batch, self.prepare)
        if sum(kind is not None for kind in kinds) != 1:
            raise InputError(
                f"the estimator {self.name!r} needs a definition, a recurrence or both; "
                "or else exactly one of conditioning, batch and prepare"
            )
        if self.policy not in ("behavior", "target") or (self.conditioning and self.policy != "behavior"):
            raise InputError(f"policy is {self.policy!r}; expected 'behavior', or 'target' if nothing is conditioned")

    @property
    def needs_positive_target(self) -> bool:
        """Whether its formulas can jump where a target probability reaches 0, as normalisers and long-run laws do."""
        return self.batch is not None or self.marginal_weight is not None

    def on(self, model: Model, horizon: int | None) -> Estimator:
        """The estimator that the engines run on this model: itself, unless it must be prepared."""
        if self.prepare is None:
            return self
        with blaming(self.name, lambda: "while it was prepared"):
            prepared = self.prepare(model, horizon).on(model, horizon)
        return replace(prepared, name=self.name, needs=prepared.needs if self.needs == _NOT_STATED else self.needs)


@contextmanager
def blaming(name: str, place: Callable[[], str]) -> Iterator[None]:
    """Report a failure inside an estimator's own function with its name, the place and the cause."""
    try:
        yield
    except CisexactError:
        raise
    except Exception as error:
        raise InputError(f"the estimator {name} failed {place()}: {type(error).__name__}: {error}") from error
