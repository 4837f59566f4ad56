"""Choose the engine for an estimator, and keep what several estimators on one model can share."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, get_args

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import Exact, RationalFunction, bit_size, to_exact, total
from cisexact.engines.histories.conditioning import Classes, MergedHistories
from cisexact.engines.histories.multisets import batch_distribution
from cisexact.engines.linear.recursion import Recursion
from cisexact.errors import InputError, LimitError, suggestion
from cisexact.estimators.classical import ON
from cisexact.estimators.estimator import Estimator, Statistic, StatisticLike, blaming
from cisexact.model.io.loading import ModelSource, exact_model
from cisexact.model.model import Model

if TYPE_CHECKING:
    from cisexact.engines.paths.trajectories import Trajectory

Engine: TypeAlias = Literal["auto", "paths", "recursion"]

MAX_SUM_BITS = 10**7
MAX_SYMBOLIC_SUM_BITS = 2 * 10**5
"""The sizes of the distinct values of a batch estimator, added up: their denominators all meet in the variance."""

_DISTINCT = "distinct values of the statistic stay distinct"


class RawMoments(NamedTuple):
    """``power(k)`` is E[X^k]. ``conditions`` go beyond those of the model."""

    power: Callable[[int], Exact]
    conditions: tuple[str, ...] = ()


class Solver:
    """Raw moments on one model at one horizon. Estimators are those that `Estimator.on` returns."""

    def __init__(self, model: ModelSource, horizon: int | None, engine: Engine = "auto") -> None:
        if engine not in get_args(Engine):
            raise InputError(f"unknown engine {engine!r}. {suggestion(engine, get_args(Engine))}")
        self.model: Model = exact_model(model)
        self.horizon = self.model.resolve_horizon(horizon)
        self._engine = engine
        self._solved: list[tuple[LinearSystem, Exact]] = []

    def engine_for(self, estimator: Estimator) -> Engine:
        if self._engine != "auto":
            return self._engine
        return "recursion" if estimator.recurrence or isinstance(_statistic(estimator), Statistic) else "paths"

    def raw_moments(self, estimator: Estimator, episodes: int = 1) -> RawMoments:
        """The moments on one episode; or, for a batch estimator, on all ``episodes``."""
        if estimator.batch:
            return self._batch_moments(estimator, episodes)
        if self.engine_for(estimator) == "paths":
            from cisexact.engines.paths.enumeration import distribution

            symbolic = estimator.conditioning and self.model.free_parameters
            keys = [key for classes in self.classes(estimator) for key in classes] if symbolic else []
            return RawMoments(_powers(distribution(estimator, self.paths)), distinctness(keys))
        if estimator.conditioning:
            merged = self._merged(estimator)
            return RawMoments(merged.moment, distinctness([key for layer in merged.layers for key in layer.statistics]))
        recursion = cache(lambda: Recursion(self.model, [estimator], self.horizon, self._solved))

        def power(k: int) -> Exact:
            if k > 2 or estimator.known_variance is None or self._engine != "auto":
                return recursion().expectation(k)
            with blaming(estimator.name, lambda: "in its known variance"):
                return self.value if k == 1 else to_exact(estimator.known_variance()) + self.value**2

        return RawMoments(power)

    def product_moment(self, first: Estimator, second: Estimator) -> Exact:
        """E[XY] on one episode."""
        if self._engine == "recursion" or (self._engine == "auto" and first.recurrence and second.recurrence):
            return Recursion(self.model, [first, second], self.horizon, self._solved).expectation(1, 1)
        from cisexact.engines.paths.enumeration import estimates

        rows = zip(self.paths, estimates(first, self.paths), estimates(second, self.paths), strict=True)
        return to_exact(total(path.probability_under(first.policy) * x * y for path, x, y in rows if x is not None))

    def classes(self, estimator: Estimator) -> list[Classes]:
        """The sums over the classes of a conditional estimator's statistic."""
        if self.engine_for(estimator) == "recursion":
            return self._merged(estimator).classes()
        from cisexact.engines.paths.enumeration import conditional_classes

        return conditional_classes(estimator, self.paths)

    def validity(self, estimator: Estimator, conditions: tuple[str, ...] = ()) -> tuple[str, ...]:
        return (*self.model.validity(self.horizon, strict_target=estimator.needs_positive_target), *conditions)

    @cached_property
    def value(self) -> Exact:
        """v, the target policy's expected return."""
        return self.raw_moments(ON).power(1)

    @cached_property
    def paths(self) -> "list[Trajectory]":
        from cisexact.engines.paths.trajectories import trajectories, trajectory_graph

        return trajectories(self.model, self.horizon, trajectory_graph(self.model, self.horizon))

    def _merged(self, estimator: Estimator) -> MergedHistories:
        if not isinstance(statistic := _statistic(estimator), Statistic):
            raise InputError(
                f"the statistic of {estimator.name} is a function of a whole episode, so it needs the paths engine. "
                "For the recursion, give it as a running summary (cisexact.Statistic)"
            )
        return MergedHistories(self.model, estimator, statistic, self.horizon)

    def _batch_moments(self, estimator: Estimator, episodes: int) -> RawMoments:
        assert estimator.batch is not None
        if self.engine_for(estimator) == "recursion":
            outcomes = self._merged(estimator).law()
        else:
            from cisexact.engines.paths.enumeration import statistic_law

            found = statistic_law(estimator, estimator.batch.statistic, self.paths)
            outcomes = {outcome: to_exact(chance) for outcome, chance in found.items()}
        law = batch_distribution(outcomes, estimator.batch.combine, episodes, estimator.name)
        if sum(map(bit_size, law)) > (MAX_SYMBOLIC_SUM_BITS if self.model.free_parameters else MAX_SUM_BITS):
            raise LimitError(
                f"{estimator.name} takes {len(law):,} values, too many to add up exactly. "
                "Use fewer episodes or a shorter horizon"
            )
        return RawMoments(_powers(law))


def _statistic(estimator: Estimator) -> StatisticLike | None:
    kind = estimator.conditioning or estimator.batch
    return None if kind is None else kind.statistic


def _powers(law: Mapping[Any, Any]) -> Callable[[int], Exact]:
    return lambda k: to_exact(total(chance * value**k for value, chance in law.items()))


def distinctness(keys: list[Any]) -> tuple[str, ...]:
    """Classes that differ as formulas merge where the formulas meet, and the conditional weights then change."""
    return (_DISTINCT,) if any(map(_is_symbolic, keys)) else ()


def _is_symbolic(key: Any) -> bool:
    if isinstance(key, tuple | frozenset):
        return any(map(_is_symbolic, key))
    return isinstance(key, RationalFunction) or any(map(_is_symbolic, getattr(key, "__dict__", {}).values()))
