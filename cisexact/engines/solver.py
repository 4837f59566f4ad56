"""The solver is the one entry to any estimator's moments. It asks `plan` for the route, and remembers the work."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from copy import copy
from dataclasses import replace
from functools import cache, partial
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, cast, get_args

from flint import fmpq

from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.exact import ZERO, Exact, as_number
from cisexact.caching import cached_property
from cisexact.engines import plan
from cisexact.engines.plan import Plan
from cisexact.engines.question import ArithmeticName, Enclosed, Engine, Memory, MomentSequences, Question, truth
from cisexact.engines.routes.histories import histories_of
from cisexact.engines.routes.paths import all_paths, listed_classes
from cisexact.errors import CisexactError, InputError, LimitError, NoAnswerError, suggestion
from cisexact.estimators.estimator import RETURN, Estimator, require_tables
from cisexact.model.loading import ModelSource, load
from cisexact.model.model import Model, arrays_of

if TYPE_CHECKING:
    from cisexact.engines.histories.conditioning import Classes
    from cisexact.engines.linear.terms import TermMoments
    from cisexact.engines.normalized import ManyEpisodes
    from cisexact.engines.paths.trajectories import Trajectory


Amount: TypeAlias = fmpq | Enclosure
_shared: ContextVar[Memory | None] = ContextVar("shared", default=None)


class Asymptotic(NamedTuple):
    """The limits, as the number n of episodes grows, of the mean, of n times its distance from that, and of n · Var."""

    mean: Exact
    bias: Exact
    variance: Exact


class Solved:
    """The exact moments of the estimate from all the episodes. Each is computed on first use."""

    def __init__(self, question: Question, value: Callable[[], Exact]) -> None:
        raw = plan.exact_moments(question)
        self.estimator, self.conditions = question.estimator, raw.conditions
        self.needs_positive_target = question.estimator.needs_positive_target
        self.engine = plan.exact_route(question).engine
        self._power, self._value, self._draws = cache(raw.power), value, question.draws
        self._is_unbiased = raw.is_unbiased

    @cached_property
    def value(self) -> Exact:
        return self.mean if self._is_unbiased() else self._value()

    @property
    def mean(self) -> Exact:
        return self._power(1)

    @cached_property
    def bias(self) -> Exact:
        return self.mean - self.value

    @cached_property
    def variance(self) -> Exact:
        return (self._power(2) - self.mean**2) / self._draws

    @cached_property
    def mse(self) -> Exact:
        variance = self.variance  # The larger moment comes first, so that a refusal is quick.
        return variance + self.bias**2 if self.bias else variance

    def central(self, k: int) -> Exact:
        """The central moment of order 2, 3 or 4."""
        if k == 2:
            return self.variance
        highest, second, mean, n = self._power(k), self._power(2), self.mean, self._draws
        if k == 3:
            return (highest - 3 * mean * second + 2 * mean**3) / n**2
        fourth = highest - 4 * mean * self._power(3) + 6 * mean**2 * second - 3 * mean**4
        return (fourth + 3 * (n - 1) * (second - mean**2) ** 2) / n**3


class Solver:
    """Any estimator's moments on one model, at one horizon or at several. ``horizon`` is the last of them.

    A solver keeps what it computes. So make a new one inside each record of a user's branches, and on each piece.
    """

    def __init__(
        self,
        model: ModelSource,
        horizons: int | Sequence[int] | None,
        engine: Engine = "auto",
        *,
        splits_classes: bool = True,
    ) -> None:
        if engine not in get_args(Engine):
            raise InputError(f"unknown engine {engine!r}. {suggestion(engine, get_args(Engine))}")
        self.source = load(model)
        listed = horizons if isinstance(horizons, Sequence) and not isinstance(horizons, str) else [horizons]
        self.horizon = self.source.resolve_horizon(listed[0] if len(listed) == 1 else max(filter(None, listed)))
        if self.horizon > budget.HORIZON:
            raise budget.refusal("the horizon is past the limit of 10^100", budget.SHORTER_HORIZON)
        self.engine, self._splits_classes, self._memory = engine, splits_classes, Memory()
        self._count = len(listed)

    @property
    def model(self) -> Model:
        """The model, for the questions that need each of its numbers exactly."""
        if not isinstance(self.source, Model):
            raise self.source.too_large()
        return self.source

    @property
    def rounding(self) -> Exact:
        """The largest change made to a float when the model was read."""
        return self.source.rounding

    def exact(self, estimator: Estimator, horizon: int | None = None, episodes: int = 1) -> Solved:
        """The exact moments. `LimitError` may come from here, or from the first use of one of them."""
        question = self._question(estimator, horizon, episodes)
        key = "exact", self._memory.identity(estimator), question.horizon, episodes
        return self._memory.once(key, lambda: Solved(question, lambda: self.exact(self.truth(estimator), horizon).mean))

    def enclosed(
        self, estimator: Estimator, horizon: int | None = None, episodes: int = 1, digits: int | None = None
    ) -> Enclosed:
        """Proved bounds on the moments: to ``digits`` digits, or by default to 15 unless floats are much quicker."""
        question = self._question(estimator, horizon, episodes, "interval", digits)
        key = "enclosed", self._memory.identity(estimator), question.horizon, episodes, digits
        return self._memory.once(key, lambda: plan.enclosed_moments(question))

    def enclosed_mean(
        self, estimator: Estimator = RETURN, horizon: int | None = None, digits: int | None = None
    ) -> Enclosure:
        """Proved bounds on the mean of one episode alone. By default that is the value of the target policy."""
        return plan.enclosed_moments(replace(self._question(estimator, horizon, 1, "interval", digits), order=1)).mean

    def exact_if_quick(
        self,
        estimator: Estimator,
        seconds: float,
        horizon: int | None = None,
        episodes: int = 1,
        digits: int | None = None,
        figures: Sequence[str] = ("variance", "bias"),
    ) -> list[Amount]:
        """The named figures of a model of numbers: exact if that takes at most ``seconds``, and otherwise enclosed."""
        with suppress(LimitError), budget.allowing(seconds):
            return [as_number(getattr(self.exact(estimator, horizon, episodes), name)) for name in figures]
        return [getattr(self.enclosed(estimator, horizon, episodes, digits), name) for name in figures]

    def kurtosis(self, estimator: Estimator, seconds: float | None) -> Amount | None:
        """That of one episode, if it is found: exact within ``seconds``, if any, or else to a few proved digits."""
        if seconds is not None:
            with suppress(LimitError), budget.allowing(seconds):
                exact = self.exact(estimator)
                return as_number(exact.central(4) / exact.variance**2) if exact.variance else None
        with suppress(LimitError, NoAnswerError):
            if self.prepared(estimator).recurrence is not None:
                return plan.enclosed_kurtosis(self._question(estimator, None, 1, "interval"))
        return None

    def many_episodes(self, estimator: Estimator, horizon: int | None = None) -> tuple[ManyEpisodes, int]:
        """The estimators whose moments are the limits in the number of episodes, and the horizon to ask them at."""
        from cisexact.engines.normalized import ManyEpisodes, many_episodes
        from cisexact.estimators.gradients.gradient import longest_that_counts

        steps = horizon or self.horizon
        if estimator.settles and isinstance(self.source, Model):
            steps = longest_that_counts(estimator, self.source, steps) or 1

        def find() -> ManyEpisodes:
            prepared = self.prepared(estimator, steps)
            return many_episodes(prepared, self.model, steps) if prepared.batch else ManyEpisodes(estimator, estimator)

        return self._memory.once(("many", self._memory.identity(estimator), steps), find), steps

    def asymptotic(self, estimator: Estimator, horizon: int | None = None) -> Asymptotic:
        """The exact limits as the number of episodes grows."""
        (mean, linear, bias, _), steps = self.many_episodes(estimator, horizon)
        variance = self.exact(linear, steps).variance
        return Asymptotic(self.exact(mean, steps).mean, self.exact(bias, steps).mean if bias else ZERO, variance)

    def plan(
        self, estimator: Estimator, horizon: int | None = None, episodes: int = 1, arithmetic: ArithmeticName = "exact"
    ) -> Plan:
        """The route that `exact` or `enclosed` would take, and its cost."""
        try:
            question = self._question(estimator, horizon, episodes, arithmetic)
        except (LimitError, NoAnswerError) as error:
            return Plan(None, refusal=str(error))
        return plan.plan(question)

    def truth(self, estimator: Estimator) -> Estimator:
        """The estimator whose mean is the value, or for a gradient its derivative."""
        return self._memory.once(("truth", estimator.derivative), lambda: truth(estimator))

    def prepared(self, estimator: Estimator, horizon: int | None = None) -> Estimator:
        """The estimator as the engines run it at this horizon."""
        steps = horizon or self.horizon
        key = "prepared", self._memory.identity(estimator), steps
        try:
            return self._memory.once(key, lambda: estimator.on(cast(Model, self.source), steps))
        except InputError as error:
            # On an array model, a failure inside ``prepare`` means that it took the model for an exact one.
            if error.__cause__ is not None:
                require_tables(self.source, estimator.name, "")
            raise

    def prepared_to_enclose(self, estimator: Estimator) -> Estimator:
        """The estimator as `enclosed` first tries it, which may spare making a model's floats exact."""
        return self._question(estimator, None, 1, "interval").estimator

    def product_moment(self, first: Estimator, second: Estimator) -> Exact:
        """E[XY] on one episode."""
        return plan.product_moment(self._question(first, None, 1), self._question(second, None, 1))

    def terms(self, estimator: Estimator) -> TermMoments:
        """The means and covariances of the per-step terms. `NoAnswerError` if the estimator has none."""
        return plan.moments_of_terms(self._question(estimator, None, 1))

    def classes(self, estimator: Estimator) -> list[Classes]:
        """The sums over the classes of a conditional estimator's statistic."""
        question = self._question(estimator, None, 1)
        return (
            listed_classes(question)
            if plan.exact_route(question).engine == "paths"
            else histories_of(question).classes()
        )

    def validity(self, estimator: Estimator, conditions: tuple[str, ...] = ()) -> tuple[str, ...]:
        return (*self.model.validity(self.horizon, strict_target=estimator.needs_positive_target), *conditions)

    @property
    def value(self) -> Exact:
        """v, the target policy's expected return."""
        return self.exact(RETURN).mean

    @property
    def paths(self) -> list[Trajectory]:
        return all_paths(self._question(RETURN, None, 1))

    def _question(
        self,
        estimator: Estimator,
        horizon: int | None,
        episodes: int,
        arithmetic: ArithmeticName = "exact",
        digits: int | None = None,
    ) -> Question:
        ask = partial(self._asked, estimator, horizon, episodes, arithmetic, digits)
        if arithmetic == "interval" and (arrays := plan.arrays_to_prepare_on(self.source, estimator, digits)):
            moved = copy(self)
            moved.source, moved._memory = arrays, self._memory.once("arrays", Memory)
            with suppress(CisexactError):
                return replace(moved._asked(*ask.args), on_tables=ask)
        return ask()

    def _asked(
        self, estimator: Estimator, horizon: int | None, episodes: int, arithmetic: ArithmeticName, digits: int | None
    ) -> Question:
        steps = horizon or self.horizon
        if arithmetic == "exact":
            _ = self.model
        else:
            _check_enclosable(self.source.source, self.source.free_parameters, digits)
        one_pass = partial(plan.for_one_pass, self.source, estimator, self._count, self.horizon, self.engine)
        key = "one pass", self._memory.identity(estimator)
        for_all = self._memory.once(key, one_pass) if steps <= self.horizon else None
        chosen, through = (self.prepared(estimator, steps), None) if for_all is None else (for_all, self.horizon)
        engine = self.engine if arithmetic == "exact" else "auto"
        exact_tables = estimator.prepare or estimator.derivative
        arrays = arrays_of(self.source) if isinstance(self.source, Model) and not exact_tables else None
        asked = steps, episodes, arithmetic, engine, 2, digits
        return Question(self.source, chosen, *asked, through, self._splits_classes, arrays, self._memory)


@contextmanager
def sharing(memory: Memory) -> Iterator[None]:
    """Within this, questions about one model with no free parameter find each estimator's sequences only once."""
    token = _shared.set(memory)
    try:
        yield
    finally:
        _shared.reset(token)


def moment_sequences(model: Model, estimator: Estimator) -> MomentSequences:
    """The moments at all horizons. `NoAnswerError` gives the reason if the estimator's form has no such sequences."""
    if (memory := _shared.get()) is None or model.free_parameters:  # With parameters, each run records its branches.
        return plan.all_horizon_moments(model, estimator)
    key = memory.identity(model), memory.identity(estimator)
    return memory.once(key, lambda: plan.all_horizon_moments(model, estimator))


def _check_enclosable(source: str, parameters: Sequence[str], digits: int | None) -> None:
    if parameters:
        raise InputError(
            f"{source}: interval arithmetic needs a value for {', '.join(parameters)}. "
            f"Give one with --set {parameters[0]}=VALUE (Model.at in Python)."
        )
    if digits is not None:
        if isinstance(digits, bool) or not isinstance(digits, Integral) or digits < 1:
            raise InputError(f"digits is {digits!r}; expected a whole number of at least 1")
        budget.at_most(
            digits, budget.ENCLOSURE_DIGITS, "digits", "the enclosure", "ask for fewer", "use exact arithmetic"
        )
