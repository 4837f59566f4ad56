"""Mean, bias, variance and mean squared error of estimators."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.printing.formatting import shorten
from cisexact.analysis.moments.covariance import pairwise_covariances
from cisexact.analysis.moments.solver import Engine, Solver
from cisexact.analysis.moments.weights import weight_error
from cisexact.analysis.setting import Unanswered, coverage_problem, positive_integer, tied_groups, warn
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve, resolve_all
from cisexact.model.io.loading import ModelSource
from cisexact.result import Result, as_sympy

FIELDS = ("mean", "bias", "variance", "mse")
EXTRAS = ("third_central_moment", "fourth_central_moment", "kurtosis", "weight_error")


class ExactMoments(NamedTuple):
    value: Exact
    mean: Exact
    bias: Exact
    variance: Exact
    mse: Exact
    third_central_moment: Exact | None = None
    fourth_central_moment: Exact | None = None
    kurtosis: Exact | None = None
    weight_error: Exact | None = None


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
    notes: tuple[str, ...] = ()

    value = as_sympy("value", "The target policy's value v.")
    mean = as_sympy("mean", "The estimator's expectation.")
    bias = as_sympy("bias", "mean - value.")
    variance = as_sympy("variance", "The variance.")
    mse = as_sympy("mse", "variance + bias².")
    third_central_moment = as_sympy("third_central_moment", "E[(X - mean)³], or None below order 3.")
    fourth_central_moment = as_sympy("fourth_central_moment", "E[(X - mean)⁴], or None below order 4.")
    kurtosis = as_sympy("kurtosis", "The fourth central moment over variance², which is 3 for a normal law.")
    weight_error = as_sympy("weight_error", "ε_w, for an estimator with stand-ins for the marginal ratios.")

    def to_dict(self) -> dict[str, Any]:
        mean, bias, variance = (str(getattr(self.exact, field)) for field in FIELDS[:3])
        mse = str(self.exact.mse) if self.exact.bias else variance
        found: dict[str, Any] = {"mean": mean, "bias": bias, "variance": variance, "mse": mse}
        found |= {field: str(value) for field in EXTRAS if (value := getattr(self.exact, field)) is not None}
        return found | {key: list(texts) for key in ("valid_where", "notes") if (texts := getattr(self, key))}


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
    covariances: Mapping[tuple[str, str], Exact | Unanswered] | None = None

    @cached_property
    def value(self) -> Any:
        """The target policy's value v, in SymPy."""
        from cisexact.algebra.expressions.symbolic import to_sympy

        return to_sympy(self.exact_value)

    @property
    def ranking(self) -> tuple[tuple[str, ...], ...] | None:
        """Groups of tied estimators by rising MSE, which is the variance if there is no bias. None with parameters."""
        errors = {name: one.exact.mse for name, one in self.estimators.items() if isinstance(one, Moments)}
        if any(isinstance(error, RationalFunction) for error in errors.values()):
            return None
        return tied_groups(errors)

    def to_dict(self) -> dict[str, Any]:
        found = {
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
        if self.covariances is not None:
            found["covariances"] = [
                {"estimators": list(pair)}
                | (one.to_dict("covariance") if isinstance(one, Unanswered) else {"covariance": str(one)})
                for pair, one in self.covariances.items()
            ]
        return found


def moments(
    model: ModelSource,
    estimator: EstimatorLike,
    horizon: int | None = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
    order: int = 2,
) -> Moments:
    """The exact mean, bias, variance and MSE of one estimator, averaged over ``episodes`` independent episodes.

    ``order`` 3 or 4 adds the central moments up to that order.

    >>> moments("counterexample-a", "PDIS").variance
    153/625
    """
    solver = Solver(model, horizon, engine)
    chosen = resolve(estimator).on(solver.model, solver.horizon)
    result = _moments(solver, chosen, positive_integer("episodes", episodes), _checked_order(order))
    cautions = _cautions(solver, [result]) if chosen.policy == "behavior" else ()
    warn(cautions)
    return replace(result, warnings=cautions)


def compare(
    model: ModelSource,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    horizon: int | None = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
    order: int = 2,
    covariances: bool = False,
) -> Comparison:
    """`moments` for several estimators, with their ranking. One that has no answer gives its reason instead."""
    solver = Solver(model, horizon, engine)
    episodes, order = positive_integer("episodes", episodes), _checked_order(order)
    chosen = resolve_all(estimators)
    value, source = solver.value, solver.model
    results: dict[str, Moments | Unanswered] = {}
    answered: list[tuple[Estimator, Moments]] = []
    for estimator in chosen:
        try:
            prepared = estimator.on(source, solver.horizon)
            results[estimator.name] = result = _moments(solver, prepared, episodes, order)
            answered.append((prepared, result))
        except (LimitError, NoAnswerError) as error:
            results[estimator.name] = Unanswered.because(estimator.name, error)
    cautions = _cautions(solver, [result for prepared, result in answered if prepared.policy == "behavior"])
    warn(cautions)
    pairs = pairwise_covariances(solver, [prepared for prepared, _ in answered], episodes) if covariances else None
    validity = source.validity(solver.horizon)
    return Comparison(source.name, solver.horizon, episodes, value, results, validity, cautions, source.rounding, pairs)


def _checked_order(order: int) -> int:
    if order not in (2, 3, 4):
        raise InputError(f"order is {order!r}; expected 2, 3 or 4")
    return order


def _moments(solver: Solver, estimator: Estimator, episodes: int, order: int) -> Moments:
    raw = solver.raw_moments(estimator, episodes)
    powers = [raw.power(k) for k in range(order, 0, -1)]  # The largest comes first, so that a refusal is quick.
    mean = powers[-1]
    spread, third, fourth = _central(powers[::-1], 1 if estimator.batch else episodes)
    bias = mean - solver.value
    exact = ExactMoments(solver.value, mean, bias, spread, spread + bias**2 if bias else spread, third, fourth)
    if fourth is not None and spread:
        exact = exact._replace(kurtosis=fourth / spread**2)
    notes = []
    if estimator.marginal_weight:
        try:
            exact = exact._replace(weight_error=weight_error(solver.model, estimator, solver.horizon))
            if exact.weight_error is None:
                notes.append("ε_w is a maximum over steps, so it needs values for the parameters")
        except LimitError as error:
            notes.append(f"ε_w is left out: {error}")
    if estimator.conditioning and bias and not coverage_problem(solver.model, solver.horizon):
        notes.append(f"its statistic does not determine the reward that it weighs, which biases it by {shorten(bias)}")
    engine, validity = solver.exact(estimator, None, episodes).engine, solver.validity(estimator, raw.conditions)
    return Moments(estimator.name, solver.horizon, episodes, engine, exact, validity, notes=tuple(notes))


def _central(raw: list[Exact], n: int) -> tuple[Exact, Exact | None, Exact | None]:
    """The second to fourth central moments of the mean of ``n`` draws, as far as E[X], E[X²], ... of one reach."""
    mean = raw[0]
    second = raw[1] - mean**2
    third = (raw[2] - 3 * mean * raw[1] + 2 * mean**3) / n**2 if len(raw) > 2 else None
    if len(raw) < 4:
        return second / n, third, None
    fourth = raw[3] - 4 * mean * raw[2] + 6 * mean**2 * raw[1] - 3 * mean**4
    return second / n, third, (fourth + 3 * (n - 1) * second**2) / n**3


def _cautions(solver: Solver, results: list[Moments]) -> tuple[str, ...]:
    if not results or (problem := coverage_problem(solver.model, solver.horizon)) is None:
        return ()
    biases = ", ".join(f"{result.estimator} {shorten(result.exact.bias)}" for result in results)
    return (f"{problem}. The exact bias is: {biases}.",)
