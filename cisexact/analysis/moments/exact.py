"""This module computes the exact mean, bias, variance and mean squared error of estimators at one horizon."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from cisexact import budget
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.printing.formatting import shorten
from cisexact.analysis.moments.covariance import pairwise_covariances
from cisexact.analysis.moments.figures import ExactFigure, Piecewise, in_sympy
from cisexact.analysis.moments.pieces import PieceFigures, across_pieces, solver_for
from cisexact.analysis.moments.table import FIELDS, ResultRow, ResultTable, sympy_attribute
from cisexact.analysis.moments.weights import weight_error
from cisexact.analysis.setting import Unanswered, aim, coverage_problem, positive_integer, warn
from cisexact.caching import cached_property
from cisexact.engines.question import Engine
from cisexact.engines.solver import Solver
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve, resolve_all
from cisexact.model.loading import ModelSource

if TYPE_CHECKING:
    import sympy

EXTRAS = ("third_central_moment", "fourth_central_moment", "kurtosis", "weight_error")

BESIDE_SECONDS = 6 * budget.PATIENCE
"""The predicted work that is spent on an enclosure to show beside a refusal."""


class ExactMoments(NamedTuple):
    value: ExactFigure
    mean: ExactFigure
    bias: ExactFigure
    variance: ExactFigure
    mse: ExactFigure
    third_central_moment: ExactFigure | None = None
    fourth_central_moment: ExactFigure | None = None
    kurtosis: ExactFigure | None = None
    weight_error: ExactFigure | None = None


@dataclass(frozen=True, repr=False)
class Moments(ResultRow):
    """One estimator's exact moments on ``episodes`` episodes, from `moments`.

    Attributes
    ----------
    value, mean, bias, variance, mse : SymPy expression
        Converted on first use. Each is a ``Piecewise`` if it differs between ranges of a parameter.
    exact : named tuple
        The same values before conversion, as FLINT fractions or formulas.
    engine : {"recursion", "paths"}
        The engine that was used.
    valid_where : tuple of str
        What the formulas need of the free parameters.

    Examples
    --------
    >>> import cisexact as cx
    >>> result = cx.moments("counterexample-a", "IS")
    >>> result.mean, result.variance
    (7/5, 3/25)
    """

    estimator: str
    horizon: int
    episodes: int
    engine: str
    exact: ExactMoments
    valid_where: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    value = sympy_attribute("value", "The target policy's value v.")
    mean = sympy_attribute("mean", "The estimator's expectation.")
    bias = sympy_attribute("bias", "mean - value.")
    variance = sympy_attribute("variance", "The variance.")
    mse = sympy_attribute("mse", "variance + bias².")
    third_central_moment = sympy_attribute("third_central_moment", "E[(X - mean)³], or None below order 3.")
    fourth_central_moment = sympy_attribute("fourth_central_moment", "E[(X - mean)⁴], or None below order 4.")
    kurtosis = sympy_attribute("kurtosis", "The fourth central moment over variance², which is 3 for a normal law.")
    weight_error = sympy_attribute("weight_error", "ε_w, for an estimator with stand-ins for the marginal ratios.")

    @property
    def figures(self) -> Mapping[str, ExactFigure]:
        return {name: figure for name, figure in self.exact._asdict().items() if figure is not None}


@dataclass(frozen=True, repr=False)
class Comparison(ResultTable[Moments]):
    """Several estimators' exact moments on one model, from `compare`.

    Attributes
    ----------
    estimators : mapping
        From each name to its `Moments`, or to an `Unanswered` with the reason.
    covariances : mapping or None
        From each pair of names to their covariance, if they were asked for.
    rounding : fraction
        The largest change made to a float when the model was read.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.compare("counterexample-a").ranking
    (('IS',), ('SIS',), ('ON',), ('PDIS',))
    """

    model_name: str
    horizon: int
    episodes: int
    exact_value: Exact
    estimators: Mapping[str, Moments | Unanswered]
    valid_where: tuple[str, ...]
    warnings: tuple[str, ...]
    rounding: Exact
    covariances: Mapping[tuple[str, str], ExactFigure | Unanswered] | None = None

    @property
    def value_figure(self) -> Exact:
        return self.exact_value

    @cached_property
    def value(self) -> "sympy.Expr":
        """The target policy's value v, in SymPy."""
        return in_sympy(self.exact_value)

    def to_dict(self) -> dict[str, Any]:
        found = super().to_dict()
        if self.covariances is not None:
            found["covariances"] = [
                {"estimators": list(pair)}
                | (one.to_dict("covariance") if isinstance(one, Unanswered) else {"covariance": str(one)})
                for pair, one in self.covariances.items()
            ]
        return found


def moments_exactly(
    model: ModelSource,
    estimator: EstimatorLike,
    horizon: int | None = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
    order: int = 2,
) -> Moments:
    """`cisexact.moments` in exact arithmetic. Its refusals suit any command."""
    chosen = resolve(estimator)
    return exact_row(solver_for(model, [chosen], horizon, engine), chosen, episodes, order)


def compare_exactly(
    model: ModelSource,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    horizon: int | None = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
) -> Comparison:
    """`cisexact.compare` in exact arithmetic. Its refusals suit any command."""
    chosen = resolve_all(estimators)
    return exact_table(solver_for(model, chosen, horizon, engine), chosen, episodes)


def exact_row(solver: Solver, estimator: Estimator, episodes: int, order: int) -> Moments:
    result = _moments(solver, estimator, positive_integer("episodes", episodes), _checked_order(order))
    cautions = _cautions(solver, [(estimator, result)])
    warn(cautions)
    return replace(result, warnings=cautions)


def exact_table(
    solver: Solver, estimators: Sequence[Estimator], episodes: int, order: int = 2, covariances: bool = False
) -> Comparison:
    episodes, order = positive_integer("episodes", episodes), _checked_order(order)
    value, model = solver.exact(solver.truth(estimators[0])).mean, solver.model
    results: dict[str, Moments | Unanswered] = {}
    for one in estimators:
        found = Unanswered.attempt(one.name, partial(_moments, solver, one, episodes, order))
        results[one.name] = beside(solver, one, episodes, found) if isinstance(found, Unanswered) else found
    answered = [(one, result) for one in estimators if isinstance(result := results[one.name], Moments)]
    cautions = _cautions(solver, answered)
    warn(cautions)
    pairs = pairwise_covariances(solver, [one for one, _ in answered], episodes) if covariances else None
    validity = model.validity(solver.horizon)
    return Comparison(model.name, solver.horizon, episodes, value, results, validity, cautions, model.rounding, pairs)


def beside(
    solver: Solver, estimator: Estimator, episodes: int, refused: Unanswered, seconds: float = BESIDE_SECONDS
) -> Unanswered:
    """The refusal of an exact value for its size, with its enclosure if that is quick."""
    if not refused.limit or solver.source.free_parameters or solver.engine == "paths":
        return refused
    try:
        with budget.allowing(seconds), budget.forewarning(None):
            found = solver.enclosed(estimator, None, episodes)
    except (LimitError, NoAnswerError):
        return refused
    return replace(refused, enclosure={field: getattr(found, field) for field in FIELDS})


def _checked_order(order: int) -> int:
    if order not in (2, 3, 4):
        raise InputError(f"order is {order!r}; expected 2, 3 or 4")
    return order


def _moments(solver: Solver, estimator: Estimator, episodes: int, order: int) -> Moments:
    found = across_pieces(solver, partial(_figures, estimator=estimator, episodes=episodes, order=order))
    solved = solver.exact(estimator, None, episodes)
    exact = ExactMoments(solved.value, **found.figures)
    validity = solver.validity(solved.estimator, found.assumptions)
    return Moments(
        estimator.name, solver.horizon, episodes, solved.engine, exact, validity, notes=(*aim(estimator), *found.notes)
    )


def _figures(solver: Solver, estimator: Estimator, episodes: int, order: int) -> PieceFigures:
    solved, notes = solver.exact(estimator, None, episodes), []
    # The largest moment comes first, so that a refusal is quick.
    found = {EXTRAS[k - 3]: solved.central(k) for k in range(order, 2, -1)}
    found |= {field: getattr(solved, field) for field in reversed(FIELDS)}
    if order == 4 and solved.variance:
        found["kurtosis"] = found["fourth_central_moment"] / solved.variance**2
    if solved.estimator.marginal_weight:
        try:
            if (error := weight_error(solver.model, solved.estimator, solver.horizon)) is None:
                notes.append("ε_w is a maximum over steps, so it needs values for the parameters")
            else:
                found["weight_error"] = error
        except LimitError as refusal:
            notes.append(f"ε_w is left out: {str(refusal).rstrip('.')}")
    if solved.estimator.conditioning and solved.bias and not coverage_problem(solver.model, solver.horizon):
        bias = shorten(solved.bias)
        notes.append(f"its statistic does not determine the reward that it weighs, which biases it by {bias}")
    return PieceFigures(found, tuple(notes), solved.conditions)


def _cautions(solver: Solver, answered: Sequence[tuple[Estimator, Moments]]) -> tuple[str, ...]:
    results = [result for one, result in answered if solver.prepared(one).policy == "behavior"]
    if not results or (problem := coverage_problem(solver.model, solver.horizon)) is None:
        return ()
    biases = (
        f"{one.estimator} {'as in its pieces' if isinstance(one.exact.bias, Piecewise) else shorten(one.exact.bias)}"
        for one in results
    )
    return (f"{problem}. The exact bias is: {', '.join(biases)}.",)
