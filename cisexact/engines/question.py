"""This module defines a question about an estimator's moments, its possible answers, and a route to them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeAlias, TypeVar, cast

from cisexact import budget
from cisexact.algebra.numbers.exact import Exact
from cisexact.caching import cached_property
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.estimator import RETURN, Estimator
from cisexact.model.chains.reachability import coverage_gaps
from cisexact.model.model import Model

if TYPE_CHECKING:
    from cisexact.algebra.balls.enclosure import Enclosure
    from cisexact.algebra.linear.linear_system import LinearSystem
    from cisexact.algebra.regions.conditions import Condition
    from cisexact.algebra.sequences.sequence import Sequence
    from cisexact.engines.linear.tracing import Trace
    from cisexact.model.arrays.array_model import ArrayModel

Engine: TypeAlias = Literal["auto", "paths", "recursion"]
ArithmeticName: TypeAlias = Literal["exact", "interval"]

Answer = TypeVar("Answer")
Found = TypeVar("Found", covariant=True)


class Memory:
    """What the questions about one model have computed so far, and their refusals."""

    def __init__(self) -> None:
        self._known: dict[Hashable, object] = {}
        self._refused: dict[Hashable, tuple[float, LimitError | NoAnswerError]] = {}
        self._kept: dict[int, object] = {}

    def once(self, key: Hashable, compute: Callable[[], Answer]) -> Answer:
        if key not in self._known:
            if key in self._refused and budget.allowance() <= self._refused[key][0]:
                raise self._refused[key][1]
            try:
                self._known[key] = compute()
            except (LimitError, NoAnswerError) as error:
                self._refused[key] = budget.allowance(), error
                raise
        return cast(Answer, self._known[key])

    def identity(self, thing: object) -> int:
        """A key for something that has no hash. Keeping the object keeps the key from being used again."""
        self._kept[id(thing)] = thing
        return id(thing)


@dataclass(frozen=True, eq=False)
class Question:
    """The moments up to ``order`` of one estimator on ``episodes`` episodes. A ``horizon`` of None is every horizon.

    At one horizon the estimator is prepared for the model already. If ``through`` is set it serves every horizon up to
    that one, and they will all be asked for. ``digits`` is None unless the user asked for some. Without
    ``splits_classes``, a statistic whose values can meet gives a condition in words, and never cuts a range in pieces.
    ``arrays`` are those that the model came from, if the estimator can do without its exact tables. A question that
    was moved to those arrays before its estimator was prepared has ``on_tables``, which asks it of the exact model.
    """

    model: Model | ArrayModel
    estimator: Estimator
    horizon: int | None
    episodes: int = 1
    arithmetic: ArithmeticName = "exact"
    engine: Engine = "auto"
    order: int = 2
    digits: int | None = None
    through: int | None = None
    splits_classes: bool = True
    arrays: ArrayModel | None = None
    memory: Memory = field(default_factory=Memory, repr=False)
    on_tables: Callable[[], Question] | None = None

    @property
    def exact_model(self) -> Model:
        if not isinstance(self.model, Model):
            raise self.model.too_large()
        return self.model

    @property
    def steps(self) -> int:
        """The horizon of a question that has one."""
        assert self.horizon is not None
        return self.horizon

    @property
    def draws(self) -> int:
        """How many independent estimates are averaged. A batch estimator makes one from all the episodes."""
        return 1 if self.estimator.batch else self.episodes

    @property
    def covered(self) -> bool:
        """Whether the behavior policy takes every action that the target can take by the horizon."""
        steps = self.through or self.steps
        return self.memory.once(("covered", steps), lambda: not uncovered(self.model, steps))

    @property
    def of_value(self) -> Question:
        """The question whose mean is the value of the target policy, or for a gradient its derivative."""
        if self.estimator.derivative is None:
            return replace(self, estimator=RETURN, episodes=1, order=1)
        key = "slope", self.estimator.derivative, self.horizon
        slope = self.memory.once(key, lambda: truth(self.estimator).on(self.exact_model, self.horizon))
        return replace(self, estimator=slope, episodes=1, order=1, through=None)

    @property
    def last(self) -> Question:
        """The question at the last horizon that will be asked for. Work that serves every horizon is kept there."""
        return replace(self, horizon=self.through) if self.through else self

    def once(self, compute: Callable[[Question], Answer], *key: Hashable) -> Answer:
        """``compute(self)``, shared by all questions with this estimator, horizon and ``key``."""
        whole = compute, self.memory.identity(self.estimator), self.horizon, key
        return self.memory.once(whole, lambda: compute(self))


class RawMoments(NamedTuple):
    """``power(k)`` is E[X^k] for one estimate X. ``conditions`` go beyond those of the model."""

    power: Callable[[int], Exact]
    conditions: tuple[str, ...] = ()
    is_unbiased: Callable[[], bool] = lambda: False
    """True only if the route has proved that the mean is the value, which then need not be computed."""


class Enclosed(NamedTuple):
    """Proved bounds on the moments of the estimate from all the episodes. ``notes`` says what lacks digits."""

    value: Enclosure
    mean: Enclosure
    bias: Enclosure
    variance: Enclosure
    mse: Enclosure
    notes: tuple[str, ...] = ()


class MomentSystems(NamedTuple):
    """Linear systems whose n-th terms are E[X] and E[X²] on one episode at horizon n."""

    mean: LinearSystem
    second: LinearSystem
    valid_where: tuple[str, ...] = ()
    """That of the `Formula` that holds them. Before then, `MomentSequences` has the conditions."""

    def sequence(self, power: int) -> Sequence:
        from cisexact.algebra.sequences.sequence import Sequence

        return Sequence.of_system(self.mean if power == 1 else self.second)


@dataclass(frozen=True, eq=False)
class MomentSequences:
    """The moments of one estimator on one episode, for every horizon T ≥ 0. ``power(k)`` is E[X^k].

    Each is found on first use, and may raise `NoAnswerError` or `LimitError`. With parameters they hold where
    ``valid_where`` says, and ``conditions`` is what that adds to the model's own region. ``systems`` gives the two
    moments as powers of matrices, where they are. ``trace`` is that of a recurrence which changes with the step.
    A route with a ``known_variance`` is asked for the first power only.
    """

    power: Callable[[int], Sequence]
    valid_where: tuple[str, ...]
    conditions: tuple[Condition, ...] = ()
    systems: MomentSystems | None = None
    trace: Trace | None = None
    known_variance: Callable[[], Sequence] | None = None

    @cached_property
    def mean(self) -> Sequence:
        return self.power(1)

    @cached_property
    def second(self) -> Sequence:
        return self.variance + self.mean**2 if self.known_variance else self.power(2)

    @cached_property
    def variance(self) -> Sequence:
        return self.known_variance() if self.known_variance else self.second - self.mean**2


@dataclass(frozen=True, eq=False)
class Route(Generic[Found]):
    """One way to an answer. ``cost`` and ``run`` are called only on a question to which it ``applies``.

    Either may raise `LimitError`. ``engine`` is the name that results report. A route of fixed precision says how many
    digits are ``enough`` to keep its answer, and one that ``rounds`` finds the exact fractions first. ``spares`` gives
    the seconds of preparation that every other route would need.
    """

    name: str
    applies: Callable[[Question], bool]
    cost: Callable[[Question], budget.Cost]
    run: Callable[[Question], Found]
    engine: Engine = "recursion"
    enough: int = 0
    rounds: bool = False
    spares: Callable[[Question], float] = lambda _: 0


def truth(estimator: Estimator) -> Estimator:
    """The estimator whose mean is the value, or for a gradient its derivative."""
    if estimator.derivative is None:
        return RETURN
    from cisexact.estimators.gradients import gradient

    return gradient.truth(estimator)


def uncovered(model: Model | ArrayModel, horizon: int | None) -> tuple[tuple[int, int], ...]:
    """The pairs of a state and an action at which the target first leaves what the behavior can do."""
    if isinstance(model, Model):
        return coverage_gaps(model, horizon)
    reached = model.reachable(("target", "behavior"), horizon or len(model.states))
    return tuple(zip(*(reached[:, None] & (model.target > 0) & (model.behavior == 0)).nonzero(), strict=True))


def run_once(route: Route[RawMoments], question: Question) -> RawMoments:
    """An exact route's answer. Unless the estimator pools its episodes, one answer serves any number of them."""
    return question.once(route.run, question.episodes // question.draws)


def prefaced(words: str, compute: Callable[..., Answer], *arguments: object) -> Answer:
    """``compute(*arguments)``. If it has no answer, the reason begins with these words."""
    try:
        return compute(*arguments)
    except NoAnswerError as error:
        raise NoAnswerError(f"{words}: {error}") from None
