"""Choose the engine for an estimator, and keep what several estimators on one model can share."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from cisexact.algebra.exact import Exact, to_exact, total
from cisexact.algebra.linear_system import LinearSystem
from cisexact.engines.recursion import Recursion
from cisexact.errors import InputError, suggestion
from cisexact.estimators.classical import ON
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model

if TYPE_CHECKING:
    from cisexact.engines.trajectories import Trajectory

Engine: TypeAlias = Literal["auto", "paths", "recursion"]


class Solver:
    """Raw moments on one model at one horizon."""

    def __init__(self, model: Model, horizon: int, engine: Engine = "auto") -> None:
        if engine not in get_args(Engine):
            raise InputError(f"unknown engine {engine!r}. {suggestion(engine, get_args(Engine))}")
        self.model, self.horizon, self._engine = model, horizon, engine
        self._solved: list[tuple[LinearSystem, Exact]] = []

    def engine_for(self, estimator: Estimator) -> Engine:
        if self._engine != "auto":
            return self._engine
        return "paths" if estimator.recurrence is None else "recursion"

    def raw_moments(self, estimator: Estimator) -> Callable[[int], Exact]:
        """k ↦ E[X^k] on one episode."""
        if self.engine_for(estimator) == "recursion":
            return Recursion(self.model, [estimator], self.horizon, self._solved).expectation
        from cisexact.engines.trajectories import distribution

        law = distribution(estimator, self.paths)
        return lambda k: to_exact(total(chance * value**k for value, chance in law.items()))

    @cached_property
    def value(self) -> Exact:
        """v, the target policy's expected return."""
        return self.raw_moments(ON)(1)

    @cached_property
    def paths(self) -> "list[Trajectory]":
        from cisexact.engines.trajectories import trajectories, trajectory_graph

        return trajectories(self.model, self.horizon, trajectory_graph(self.model, self.horizon))
