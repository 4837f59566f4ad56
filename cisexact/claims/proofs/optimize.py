"""This module finds the parameter values that minimise a variance, an MSE, or any expression in the statement language.

The values at which there is a model are divided into strata, as for a proof. On a point or a line the least value is
exact. On a stratum with several free parameters a search proposes one, and it is global only if the objective is then
proved to be no lower on any stratum.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from flint import fmpq

from cisexact import budget
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ZERO, Exact, RationalFunction
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.regions.conditions import Condition, value_at
from cisexact.algebra.regions.minimum import Candidate, Extended, least_of
from cisexact.algebra.regions.region import Region
from cisexact.analysis.setting import positive_integer
from cisexact.claims.claim import Claim, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.proofs.prove import DEFAULT_TIMEOUT
from cisexact.claims.proofs.strata import Place, StratumQuestion, strata, valid_for_steps
from cisexact.claims.proofs.translation import translate
from cisexact.claims.registry import estimators_by_name
from cisexact.claims.statement import parse_objective
from cisexact.deadline import with_timeout
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.estimator import declared
from cisexact.estimators.registry import EstimatorLike
from cisexact.model.chains.reachability import coverage_gaps
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.result import Result

if TYPE_CHECKING:
    import sympy

_BOUND = "the minimum"  # No parameter has this name.
_UNCOVERED = "At this point the behavior does not cover the target, so estimators may be biased. Try the MSE."


@dataclass(frozen=True, repr=False)
class Optimum(Result):
    """The answer of `optimize`.

    Attributes
    ----------
    model_name, objective : str
    horizon : int
    point : mapping
        The exact value of each free parameter. `minimizer` gives them in SymPy.
    value
        The objective there. `minimum` gives it in SymPy.
    attained : bool
        If it is false, ``value`` is only approached as the parameters approach ``point``.
    proved : bool
        Whether no valid values give less. If it is false, this is only the best point found.
    gradient : mapping or None
        With several parameters, the objective's slope in each, unless the point lies on a face.
    notes : tuple of str
    episodes : int
        The number of episodes that each estimate reads.
    valid_where, assumptions : tuple of str
        The values over which it was minimised, and what the user assumed of them.
    gradient_in : str or None
        The parameter in which the estimators were differentiated, if they were.

    Examples
    --------
    >>> import cisexact as cx
    >>> best = cx.optimize(cx.load("counterexample-a").free("p"), "Var(SIS)")
    >>> best.minimum, best.attained, best.proved
    (1/5, True, True)
    """

    model_name: str
    objective: str
    horizon: int
    point: Mapping[str, Extended]
    value: Extended
    attained: bool
    proved: bool
    gradient: Mapping[str, Exact] | None = None
    notes: tuple[str, ...] = ()
    episodes: int = 1
    valid_where: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    gradient_in: str | None = None

    @property
    def minimizer(self) -> "dict[str, sympy.Expr]":
        """The point, in SymPy."""
        return {name: _in_sympy(value) for name, value in self.point.items()}

    @property
    def minimum(self) -> "sympy.Expr":
        """The value, in SymPy."""
        return _in_sympy(self.value)

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "objective": self.objective,
            "horizon": self.horizon,
            "episodes": self.episodes,
            "gradient_in": self.gradient_in,
            "assumptions": list(self.assumptions),
            "valid_where": list(self.valid_where),
            "minimizer": {name: _fields(value) for name, value in self.point.items()},
            "minimum": _fields(self.value),
            "attained": self.attained,
            "global": self.proved,
            "gradient": self.gradient and {name: str(slope) for name, slope in self.gradient.items()},
            "notes": list(self.notes),
        }


def optimize(
    model: ModelSource,
    objective: str,
    horizon: int | None = None,
    *,
    timeout: float | None = DEFAULT_TIMEOUT,
    estimators: Iterable[EstimatorLike] = (),
    episodes: int = 1,
    gradient: str | None = None,
) -> Optimum:
    """Minimise an expression over every value of the free parameters at which there is a model.

    With one parameter the answer is exact and global. With several, a search proposes a point in fractions, and z3 has
    ten seconds to prove that no point is lower.

    Parameters
    ----------
    model : Model, path, catalog name or dict
    objective : str
        One side of a statement, such as ``"Var(PDIS)"`` or ``"MSE(TIS:c)"``.
    horizon : int, optional
        By default the model's own.
    timeout : float or None
        After this many seconds `TimeLimitError` is raised.
    estimators : iterable
        Your own estimators, which the objective may then name.
    episodes : int
        The number of episodes that each estimate reads.
    gradient : str, optional
        A parameter of the target, in which each estimator in the objective is differentiated.

    Returns
    -------
    Optimum

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.optimize(cx.load("counterexample-a").free("p"), "Var(SIS)").minimizer
    {'p': 3/5}
    """
    model, statement = exact_model(model), parse_objective(objective, estimators_by_name(estimators), gradient)
    model, claim = declared(model, statement.estimators.values()), Claim(objective, objective, Stated(statement))
    if not model.free_parameters:
        names = ", ".join(one.name for one in model.parameters) or "it has none; declare one under [parameters]"
        raise InputError(f"{model.source}: no parameter is free. Free one with --free NAME ({names})")
    steps, episodes = model.resolve_horizon(horizon), positive_integer("episodes", episodes)
    return replace(with_timeout(timeout, partial(_minimize, model, claim, steps, episodes)), gradient_in=gradient)


class _Objective(NamedTuple):
    """The objective on the part of a stratum where it is defined."""

    place: Place
    region: Region
    function: Exact

    def candidate(self, found: Candidate) -> Candidate:
        return found._replace(point=self.place.whole(found.point, found.cell))


def _minimize(model: Model, claim: Claim, horizon: int, episodes: int) -> Optimum:
    formulas, doubts = _formulas(model, claim, horizon, episodes)
    found: list[tuple[Candidate, _Objective]] = []
    reason = "no values give a valid model on which the objective has a value"
    for one in formulas:
        # If a search has no point to start from, the proof below still covers its stratum.
        try:
            found.append((one.candidate(one.region.minimum(one.function)), one))
        except NoAnswerError as error:
            if len(one.region.ranges) <= 1:
                raise
            reason = str(error)
    if not found:
        raise NoAnswerError(doubts[0] if doubts else reason)
    best = least_of(candidate for candidate, _ in found)
    source = next(one for candidate, one in found if candidate is best)
    deadline = monotonic() + budget.ATTEMPT
    bounded = all(_is_no_lower(one, best, deadline) for one in formulas if len(one.region.ranges) > 1)
    notes = [f"Some values could not be judged: {doubt.rstrip('.')}." for doubt in doubts]
    point = {name: x.rational for name, x in best.point.items() if isinstance(x, Algebraic) and x.rational is not None}
    is_rational = best.attained and len(point) == len(best.point)
    irrational = {name: x for name, x in best.point.items() if isinstance(x, Algebraic) and name not in point}
    if best.attained and coverage_gaps(model, horizon, cache(partial(_is_positive, point, irrational))):
        notes.append(_UNCOVERED)
    has_slopes = is_rational and len(point) > 1 and not source.place.equations
    return Optimum(
        model.name,
        claim.id,
        horizon,
        best.point,
        best.value,
        best.attained,
        best.value == "-oo" or (bounded and not doubts),
        {name: _slope(source.function, name, point) for name in point} if has_slopes else None,
        tuple(notes),
        episodes,
        valid_for_steps(model, horizon).region.describe(),
        model.premises,
    )


def _formulas(model: Model, claim: Claim, horizon: int, episodes: int) -> tuple[list[_Objective], list[str]]:
    """The objective on each stratum, and the reason for each stratum on which it could not be found."""
    question = StratumQuestion(
        partial(Facts, horizons=[horizon], episodes=episodes), partial(translate, claim), horizon
    )
    formulas, doubts = [], []
    for stratum in strata(model, question):
        if stratum.value is None:
            doubts.append(str(stratum.reason))
        elif all(clauses := stratum.value.claimed[horizon]):  # An empty clause says that it divides by zero.
            *divisors, objective = (condition for (condition,) in clauses)
            if (region := stratum.place.region.part(*divisors)) is not None:
                formulas.append(_Objective(stratum.place, region, objective.value))
    return formulas, doubts


def _is_no_lower(formula: _Objective, best: Candidate, deadline: float) -> bool:
    """Whether it is proved that the objective never falls below the best value here, nor attains a mere limit."""
    if not isinstance(best.value, Algebraic):
        return False
    region, bound = formula.region, best.value.rational
    if bound is None:  # An irrational bound is one more variable, which its polynomial pins down.
        pinned = Region.at({_BOUND: best.value})
        region = Region({**region.ranges, **pinned.ranges}, (*region.conditions, *pinned.conditions))
    gap = formula.function - (variable(_BOUND) if bound is None else bound)
    try:
        return (
            region.decide([(Condition(gap, ">=" if best.attained else ">"),)], deadline - monotonic()).counterexample
            is None
        )
    except (NoAnswerError, LimitError):
        return False


def _is_positive(fractions: Mapping[str, fmpq], irrational: Mapping[str, Algebraic], probability: Exact) -> bool:
    """Whether the probability is positive at the point with these coordinates."""
    value = probability.at(fractions) if isinstance(probability, RationalFunction) else probability
    if not isinstance(value, RationalFunction):
        return bool(value)
    return Region.at({name: irrational[name] for name in value.parameters}).part(Condition(value, "==")) is None


def _slope(function: Exact, name: str, point: Mapping[str, fmpq]) -> Exact:
    return value_at(function.derivative(name), point) if isinstance(function, RationalFunction) else ZERO


def _fields(value: Extended) -> dict[str, str]:
    return {"exact": value, "decimal": value.replace("oo", "inf")} if isinstance(value, str) else value.to_dict()


def _in_sympy(value: Extended) -> "sympy.Expr":
    from cisexact.algebra.expressions.symbolic import parse

    return cast("sympy.Expr", parse(value)) if isinstance(value, str) else value.to_sympy()
