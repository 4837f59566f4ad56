"""What claims ask of a model, each computed once and in one pass over the horizons."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from flint import fmpq

from cisexact.algebra.expressions.evaluation import Evaluator
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.rational_function import variable
from cisexact.analysis.moments.solver import Engine, Solver
from cisexact.claims.statement import HORIZON, VALUE, Statement
from cisexact.engines.linear.recursion import Recursion
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.classical import ON
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve
from cisexact.model.model import Model

Fact = TypeVar("Fact")


class Facts:
    """One model at some horizons. Values are FLINT fractions, or rational functions if parameters are free.

    ``facts.once(function, *arguments)`` is ``function(facts, *arguments)``, computed once for all claims.
    """

    def __init__(self, model: Model, horizons: Sequence[int], engine: Engine = "auto") -> None:
        self.model, self.horizons, self.engine = model, tuple(horizons), engine
        self.last = model.resolve_horizon(self.horizons[-1])
        # What the formulas so far need of the parameters, beyond the model's own conditions.
        self.needs_positive_target = False
        self.conditions: set[str] = set()
        self._known: dict[Hashable, Any] = {}
        self._estimators: dict[int, Estimator] = {}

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

    def value(self, horizon: int) -> Exact:
        return self.mean(ON, horizon)

    def mean(self, estimator: EstimatorLike, horizon: int) -> Exact:
        return self.once(Facts._power, self._key(estimator), 1, horizon)

    def variance(self, estimator: EstimatorLike, horizon: int) -> Exact:
        return self.once(Facts._variance, self._key(estimator), horizon)

    def bias(self, estimator: EstimatorLike, horizon: int) -> Exact:
        return self.mean(estimator, horizon) - self.value(horizon)

    def mse(self, estimator: EstimatorLike, horizon: int) -> Exact:
        return self.variance(estimator, horizon) + self.bias(estimator, horizon) ** 2

    def sides(
        self, statement: Statement, horizon: int, evaluator: Callable[..., Evaluator] = Evaluator
    ) -> list[tuple[Exact, Exact]]:
        """Both sides of each relation of the statement."""
        names = self.parameters | {HORIZON: fmpq(horizon)}
        if VALUE in statement.names:
            if VALUE in names:
                raise InputError(f"the model has a parameter named {VALUE!r}, which a statement reserves. Rename it")
            names[VALUE] = self.value(horizon)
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

    def _variance(self, key: int, horizon: int) -> Exact:
        return self.once(Facts._power, key, 2, horizon) - self.once(Facts._power, key, 1, horizon) ** 2

    def _power(self, key: int, power: int, horizon: int) -> Exact:
        # One pass gives every horizon up to the last, which is wasted on a few.
        if self.engine != "paths" and horizon <= self.last < 10 * len(self.horizons) and self.once(Facts._pass, key):
            return self.once(Facts._series, key, power)[horizon]
        return self.once(Facts._alone, key, horizon)(power)

    def _pass(self, key: int) -> Recursion | None:
        try:
            prepared = self._estimators[key].on(self.model, None)
        except (NoAnswerError, InputError, LimitError):  # It may still have an answer at each horizon.
            return None
        self.needs_positive_target |= prepared.needs_positive_target
        return Recursion(self.model, [prepared], self.last) if prepared.recurrence else None

    def _series(self, key: int, power: int) -> list[Exact]:
        recursion = self.once(Facts._pass, key)
        assert recursion is not None
        return recursion.expectations(power)

    def _alone(self, key: int, horizon: int) -> Callable[[int], Exact]:
        solver = self.once(Facts._solver, horizon)
        prepared = self._estimators[key].on(self.model, horizon)
        raw = solver.raw_moments(prepared)
        self.needs_positive_target |= prepared.needs_positive_target
        self.conditions.update(raw.conditions)
        return raw.power

    def _solver(self, horizon: int) -> Solver:
        return Solver(self.model, horizon, self.engine)
