"""Mean, bias, variance and mean squared error of estimators."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from cisexact.algebra.exact import Exact, RationalFunction
from cisexact.algebra.formatting import shorten
from cisexact.analysis.setting import Unanswered, coverage_problem, positive_integer, warn
from cisexact.analysis.solver import Engine, Solver
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve, resolve_all
from cisexact.model.loading import ModelSource, load
from cisexact.result import Result, as_sympy

FIELDS = ("mean", "bias", "variance", "mse")


class ExactMoments(NamedTuple):
    value: Exact
    mean: Exact
    bias: Exact
    variance: Exact
    mse: Exact


@dataclass(frozen=True, repr=False)
class Moments(Result):
    """One estimator, averaged over ``episodes`` episodes. The numbers become SymPy objects on first use."""

    estimator: str
    horizon: int
    episodes: int
    engine: str
    exact: ExactMoments
    valid_where: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    value = as_sympy("value", "The target policy's value v.")
    mean = as_sympy("mean", "The estimator's expectation.")
    bias = as_sympy("bias", "mean - value.")
    variance = as_sympy("variance", "The variance.")
    mse = as_sympy("mse", "variance + bias².")

    def to_dict(self) -> dict[str, Any]:
        mean, bias, variance = (str(getattr(self.exact, field)) for field in FIELDS[:3])
        mse = str(self.exact.mse) if self.exact.bias else variance
        return {"mean": mean, "bias": bias, "variance": variance, "mse": mse}


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """Several estimators on one model. ``rounding`` is the largest change made to a float when the model was read."""

    model_name: str
    horizon: int
    episodes: int
    exact_value: Exact
    estimators: Mapping[str, Moments | Unanswered]
    valid_where: tuple[str, ...]
    warnings: tuple[str, ...]
    rounding: Exact

    @cached_property
    def value(self) -> Any:
        """The target policy's value v, in SymPy."""
        from cisexact.algebra.symbolic import to_sympy

        return to_sympy(self.exact_value)

    @property
    def ranking(self) -> tuple[tuple[str, ...], ...] | None:
        """Groups of tied estimators by rising MSE, which is the variance if there is no bias. None with parameters."""
        errors = {name: one.exact.mse for name, one in self.estimators.items() if isinstance(one, Moments)}
        if any(isinstance(error, RationalFunction) for error in errors.values()):
            return None
        return tuple(tuple(tied) for _, tied in groupby(sorted(errors, key=errors.__getitem__), errors.__getitem__))

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "horizon": self.horizon,
            "episodes": self.episodes,
            "value": str(self.exact_value),
            "estimators": {
                name: one.to_dict() if isinstance(one, Moments) else one.to_dict(*FIELDS)
                for name, one in self.estimators.items()
            },
            "ranking": None if (ranking := self.ranking) is None else [list(tied) for tied in ranking],
            "valid_where": list(self.valid_where),
            "warnings": list(self.warnings),
            "rounding": str(self.rounding),
        }


def moments(
    model: ModelSource,
    estimator: EstimatorLike,
    horizon: int | None = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
) -> Moments:
    """The exact mean, bias, variance and MSE of one estimator, averaged over ``episodes`` independent episodes.

    >>> moments("counterexample-a", "PDIS").variance
    153/625
    """
    solver = _solver(model, horizon, engine)
    chosen = resolve(estimator)
    result = _moments(solver, chosen, positive_integer("episodes", episodes))
    cautions = _cautions(solver, [result]) if chosen.policy == "behavior" else ()
    warn(cautions)
    return replace(result, warnings=cautions)


def variance(
    model: ModelSource,
    estimator: EstimatorLike,
    horizon: int | None = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
) -> Any:
    """The exact variance as a SymPy number, or as an expression in the model's free parameters."""
    return moments(model, estimator, horizon, episodes=episodes, engine=engine).variance


def compare(
    model: ModelSource,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    horizon: int | None = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
) -> Comparison:
    """`moments` for several estimators, with their ranking. One that has no answer gives its reason instead."""
    solver = _solver(model, horizon, engine)
    episodes = positive_integer("episodes", episodes)
    chosen = resolve_all(estimators)
    value = solver.value
    results: dict[str, Moments | Unanswered] = {}
    for estimator in chosen:
        try:
            results[estimator.name] = _moments(solver, estimator, episodes)
        except (LimitError, NoAnswerError) as error:
            results[estimator.name] = Unanswered.because(estimator.name, error)
    off_policy = [results[estimator.name] for estimator in chosen if estimator.policy == "behavior"]
    cautions = _cautions(solver, [result for result in off_policy if isinstance(result, Moments)])
    warn(cautions)
    source = solver.model
    validity = source.validity(solver.horizon)
    name = source.name
    return Comparison(name, solver.horizon, episodes, value, results, validity, cautions, source.rounding)


def _solver(source: ModelSource, horizon: int | None, engine: Engine) -> Solver:
    model = load(source)
    return Solver(model, model.resolve_horizon(horizon), engine)


def _moments(solver: Solver, estimator: Estimator, episodes: int) -> Moments:
    raw = solver.raw_moments(estimator)
    second = raw(2)  # The larger of the two comes first, so that a refusal is quick.
    mean = raw(1)
    bias, spread = mean - solver.value, (second - mean**2) / episodes
    exact = ExactMoments(solver.value, mean, bias, spread, spread + bias**2 if bias else spread)
    validity = solver.model.validity(solver.horizon)
    return Moments(estimator.name, solver.horizon, episodes, solver.engine_for(estimator), exact, validity)


def _cautions(solver: Solver, results: list[Moments]) -> tuple[str, ...]:
    if not results or (problem := coverage_problem(solver.model, solver.horizon)) is None:
        return ()
    biases = ", ".join(f"{result.estimator} {shorten(result.exact.bias)}" for result in results)
    return (f"{problem}. The exact bias is: {biases}.",)
