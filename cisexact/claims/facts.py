"""What claims ask of a model, each computed once and in one pass over the horizons."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from flint import fmpq

from cisexact.algebra.expressions.evaluation import Evaluator
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.sequences import horizon_values
from cisexact.algebra.sequences.closed_form import closed_form
from cisexact.algebra.sequences.spread import Spread
from cisexact.analysis.horizon.systems import moment_systems
from cisexact.analysis.moments.solver import Engine, Solver
from cisexact.analysis.setting import positive_integer
from cisexact.claims.horizons import Onward
from cisexact.claims.statement import HORIZON, VALUE, Statement
from cisexact.engines.linear.recursion import Recursion
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.classical import ON
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve
from cisexact.model.model import Model

Fact = TypeVar("Fact")

FIRST_HORIZONS = 20
"""When every horizon is asked for, this many are compared directly and shown."""


class Every(Enum):
    """The type of `EVERY`, which stands where a horizon would and asks for a whole sequence."""

    HORIZON = "every horizon"


EVERY = Every.HORIZON
When: TypeAlias = int | Every


@dataclass
class _Assumed:
    positive_target: bool = False
    conditions: set[str] = field(default_factory=set)


class Facts:
    """One model at some horizons. Values are FLINT fractions, or rational functions if parameters are free.

    ``facts.once(function, *arguments)`` is ``function(facts, *arguments)``, computed once for all claims.
    """

    EVERY = EVERY

    def __init__(
        self, model: Model, horizons: Sequence[int] | Onward, engine: Engine = "auto", episodes: int = 1
    ) -> None:
        self.model, self.engine, self.episodes = model, engine, positive_integer("episodes", episodes)
        self._assumed = _Assumed()
        self._estimators: dict[int, Estimator] = {}
        self._known: dict[Hashable, Any] = {}
        self._cover(horizons)
        self._root = self

    def _cover(self, horizons: Sequence[int] | Onward) -> None:
        self.onward = horizons.first if isinstance(horizons, Onward) else None
        if isinstance(horizons, Onward):
            end = horizons.first + FIRST_HORIZONS - 1
            horizons = range(horizons.first, max(horizons.first, min(end, self.model.last_step or end)) + 1)
        self.horizons = tuple(horizons)
        self.last = self.model.resolve_horizon(self.horizons[-1])

    def at(self, horizons: Sequence[int] | Onward) -> "Facts":
        """The same model at other horizons. What is computed or assumed by one is known to both."""
        view = copy(self)
        view._known = {}
        view._cover(horizons)
        if view.last > self._root.last:
            view._root = view
        return view

    @property
    def single(self) -> "Facts":
        """These facts for one episode."""
        return self if self.episodes == 1 else self.once(Facts._single)

    def _single(self) -> "Facts":
        view = copy(self)
        view._known, view.episodes = {}, 1
        return view

    @property
    def needs_positive_target(self) -> bool:
        """Whether a formula so far holds only where the target's probabilities are positive."""
        return self._assumed.positive_target

    @property
    def conditions(self) -> set[str]:
        """What else the formulas so far need of the parameters, beyond the model's own conditions."""
        return self._assumed.conditions

    def once(self, function: Callable[..., Fact], *arguments: Hashable) -> Fact:
        key = function, arguments
        if key not in self._known:
            try:
                self._known[key] = function(self, *arguments)
            except (LimitError, NoAnswerError) as error:
                self._known[key] = error
        if isinstance(found := self._known[key], LimitError | NoAnswerError):
            raise found
        fact: Fact = found
        return fact

    def time(self, horizon: When) -> Any:
        """T itself."""
        if horizon is EVERY:
            return horizon_values.Sequence(horizon_values.geometric(fmpq(1), degree=1))
        return fmpq(horizon)

    def value(self, horizon: When) -> Any:
        return self.mean(ON, horizon)

    def mean(self, estimator: EstimatorLike, horizon: When) -> Any:
        key = self._key(estimator)
        if horizon is EVERY:
            return self._root.once(Facts._sequences, key, self._batch(key))[0]
        return self._root.once(Facts._power, key, 1, horizon, self._batch(key))

    def variance(self, estimator: EstimatorLike, horizon: When) -> Any:
        key = self._key(estimator)
        batch = self._batch(key)
        if horizon is EVERY:
            found = self._root.once(Facts._sequences, key, batch)[1]
        else:
            found = self._root.once(Facts._variance, key, horizon, batch)
        return found if batch == self.episodes else found * fmpq(1, self.episodes)

    def bias(self, estimator: EstimatorLike, horizon: When) -> Any:
        return self.mean(estimator, horizon) - self.value(horizon)

    def mse(self, estimator: EstimatorLike, horizon: When) -> Any:
        return self.variance(estimator, horizon) + self.bias(estimator, horizon) ** 2

    def sides(
        self, statement: Statement, horizon: When, evaluator: Callable[..., Evaluator] = Evaluator
    ) -> list[tuple[Any, Any]]:
        """Both sides of each relation of the statement."""
        names = self.parameters | {HORIZON: self.time(horizon)}
        if VALUE in statement.names:
            if VALUE in names:
                raise InputError(f"the model has a parameter named {VALUE!r}, which a statement reserves. Rename it")
            names[VALUE] = self.value(horizon)
        elif horizon is EVERY and self.model.dynamics_depend_on_step:
            self.value(horizon)  # A closed form shows that every step is valid.
        names.setdefault(VALUE, None)  # Only to be suggested for a misspelling.
        return statement.sides(names, lambda kind, estimator: getattr(self, kind)(estimator, horizon), evaluator)

    def choose_largest(self, name: str, formulas: Sequence[Exact]) -> Exact:
        """The largest of several formulas in the parameters, which only a proof by cases can say."""
        raise NoAnswerError(f"{name} is the largest of several formulas in the parameters")

    @cached_property
    def parameters(self) -> dict[str, Any]:
        free = self.model.free_parameters
        return {one.name: variable(one.name, free) if one.value is None else one.value for one in self.model.parameters}

    def _key(self, estimator: EstimatorLike) -> int:
        chosen = resolve(estimator)
        key = id(chosen if isinstance(estimator, str) else estimator)
        self._estimators.setdefault(key, chosen)  # Keeping it keeps its identity.
        return key

    def _batch(self, key: int) -> int:
        """How many episodes one estimate reads. Other estimates are averaged."""
        return self.episodes if self._estimators[key].batch else 1

    def _sequences(self, key: int, batch: int) -> tuple[horizon_values.Sequence, horizon_values.Sequence]:
        if batch > 1:
            raise NoAnswerError(f"{self._estimators[key].name} on {batch} episodes has no closed form in T")
        systems = moment_systems(self.model, self._estimators[key])
        mean = closed_form(systems.mean)
        variance = Spread.of(mean, closed_form(systems.second))
        return horizon_values.Sequence.of(mean), horizon_values.Sequence.of(variance)

    def _variance(self, key: int, horizon: int, batch: int) -> Exact:
        second, mean = (self.once(Facts._power, key, power, horizon, batch) for power in (2, 1))
        return second - mean**2

    def _power(self, key: int, power: int, horizon: int, batch: int) -> Exact:
        # One pass gives every horizon up to the last, which is wasted on a few.
        if (
            batch == 1
            and self.engine != "paths"
            and horizon <= self.last < 10 * len(self.horizons)
            and self.once(Facts._pass, key)
        ):
            return self.once(Facts._series, key, power)[horizon]
        return self.once(Facts._alone, key, horizon, batch)(power)

    def _pass(self, key: int) -> Recursion | None:
        try:
            prepared = self._estimators[key].on(self.model, None)
        except (NoAnswerError, InputError, LimitError):  # It may still have an answer at each horizon.
            return None
        self._assumed.positive_target |= prepared.needs_positive_target
        return Recursion(self.model, [prepared], self.last) if prepared.recurrence else None

    def _series(self, key: int, power: int) -> list[Exact]:
        recursion = self.once(Facts._pass, key)
        assert recursion is not None
        return recursion.expectations(power)

    def _alone(self, key: int, horizon: int, batch: int) -> Callable[[int], Exact]:
        solver = self.once(Facts._solver, horizon)
        prepared = self._estimators[key].on(self.model, horizon)
        raw = solver.raw_moments(prepared, batch)
        self._assumed.positive_target |= prepared.needs_positive_target
        self.conditions.update(raw.conditions)
        return raw.power

    def _solver(self, horizon: int) -> Solver:
        return Solver(self.model, horizon, self.engine)
