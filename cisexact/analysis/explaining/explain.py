"""This module splits variances into parts, to show why one estimator has less variance than another."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache, partial
from itertools import combinations, product
from typing import TYPE_CHECKING, Any, cast

from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.regions.branches import DISTINCT, recording
from cisexact.analysis.explaining.efficiency import EfficiencyBounds, efficiency_bounds
from cisexact.analysis.explaining.marginals import MarginalsByStep, stationary_marginals, step_marginals
from cisexact.analysis.explaining.term_variances import PairRanking, VarianceSplit, rank_pair
from cisexact.analysis.explaining.total_variance import TotalVariance, total_variance
from cisexact.analysis.moments.pieces import solver_for
from cisexact.analysis.setting import Notes, Unanswered, aims, coverage_problem, notes_field, warn
from cisexact.deadline import timed
from cisexact.engines.linear.terms import check_horizon
from cisexact.engines.solver import Solver
from cisexact.errors import InputError, LimitError, NoAnswerError, suggestion
from cisexact.estimators.builtin.classical import IS, PDIS, SIS
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve_all
from cisexact.model.loading import ModelSource
from cisexact.progress import track
from cisexact.result import GrowingTuple, Result

if TYPE_CHECKING:
    import sympy

SHORT_TRIAL = 3
"""A horizon at which most estimators that differ are quickly told apart."""

# With coverage, each term of the second is the expectation of that of the first, given this.
_CONDITIONINGS = ((IS, PDIS, "the history up to its reward"), (PDIS, SIS, "its state, action and reward"))


@dataclass(frozen=True)
class TermConditioning(GrowingTuple):
    """For each term Y of ``before``: Var Y = Var E[Y | given] + E Var(Y | given), or ``total = between + within``.

    E[Y | given] is the term of ``after``. That is a theorem about the two estimators in ``theorem``, which these equal
    on every episode, with terms of the same moments.
    """

    before: str
    after: str
    given: str
    total: tuple[Exact, ...]
    between: tuple[Exact, ...]
    within: tuple[Exact, ...]
    _: KW_ONLY
    theorem: tuple[str, str]

    def to_dict(self) -> dict[str, Any]:
        return {key: value if isinstance(value, str) else list(map(str, value)) for key, value in vars(self).items()}


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    """The parts of each variance, from `explain`. A part that has no answer is `Unanswered`.

    Attributes
    ----------
    estimators : mapping of str to VarianceSplit
        The means and covariances of the per-step terms. `covariance` gives them in SymPy.
    pairs : tuple of PairRanking
        What the variances and the covariances of the terms each do to a ranking.
    conditionings, total_variance
        The law of total variance: from IS to PDIS to SIS term by term, and class by class for conditional estimators.
    bounds, marginals, stationary
        The efficiency bounds, and the laws of the two policies at each step and in the long run.
    notes : mapping of str to tuple of str
        They say which estimators are gradients.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.explain("counterexample-c", "PDIS,SIS").pairs[0].reversed
    True
    """

    model_name: str
    horizon: int
    estimators: Mapping[str, VarianceSplit | Unanswered]
    pairs: tuple[PairRanking, ...]
    conditionings: tuple[TermConditioning, ...] | Unanswered
    total_variance: Mapping[str, TotalVariance | Unanswered]
    bounds: EfficiencyBounds | Unanswered
    marginals: tuple[MarginalsByStep, ...] | Unanswered
    stationary: MarginalsByStep | Unanswered
    stationary_valid_where: tuple[str, ...]
    valid_where: tuple[str, ...]
    warnings: tuple[str, ...]
    rounding: Exact
    notes: Notes = field(default_factory=dict)

    def covariance(self, estimator: str) -> "sympy.ImmutableMatrix":
        """The covariances of the terms of the estimator with this name, as a SymPy matrix."""
        import sympy

        from cisexact.algebra.expressions.symbolic import to_sympy

        names = {name.upper(): name for name in self.estimators} | {name: name for name in self.estimators}
        if (name := names.get(estimator) or names.get(str(estimator).upper())) is None:
            raise InputError(f"{estimator!r} was not explained. {suggestion(estimator, self.estimators)}")
        if isinstance(split := self.estimators[name], Unanswered):
            raise split.error
        return sympy.ImmutableMatrix([[to_sympy(value) for value in row] for row in split.covariance])

    def to_dict(self) -> dict[str, Any]:
        parts = {key: getattr(self, key) for key in ("conditionings", "bounds", "marginals", "stationary")}
        return {
            "model": self.model_name,
            "horizon": self.horizon,
            "estimators": {
                name: (one.to_dict(*VarianceSplit.FIELDS) if isinstance(one, Unanswered) else one.to_dict())
                | notes_field(self.notes.get(name))
                for name, one in self.estimators.items()
            },
            "pairs": _plain(self.pairs),
            "total_variance": {
                name: one.to_dict("parts") if isinstance(one, Unanswered) else one.to_dict()
                for name, one in self.total_variance.items()
            },
            **{key: None if isinstance(part, Unanswered) else _plain(part) for key, part in parts.items()},
            "reasons": {key: part.reason for key, part in parts.items() if isinstance(part, Unanswered)},
            "stationary_valid_where": list(self.stationary_valid_where),
            "valid_where": list(self.valid_where),
            "warnings": list(self.warnings),
            "rounding": str(self.rounding),
        }


@timed
def explain(
    model: ModelSource,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    horizon: int | None = None,
    *,
    timeout: float | None = None,
) -> Explanation:
    """Split each variance into per-step variances and cross-step covariances, and say which decide each ranking.

    Parameters
    ----------
    model : Model, path, catalog name or dict
        Its free parameters stay in the formulas.
    estimators : str, Estimator or iterable of them, optional
        By default IS, PDIS, SIS and ON. One that has no per-step terms gives its reason instead.
    horizon : int, optional
        By default the model's.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.explain("counterexample-c").covariance("PDIS")[0, 1]
    -4/125

    Notes
    -----
    Each covariance matrix takes O(T²) steps of the moment recursion.
    """
    chosen = resolve_all(estimators)
    solver = Solver(solver_for(model, chosen, horizon).model, horizon)
    model, horizon = solver.model, solver.horizon
    check_horizon(horizon)
    splits: dict[str, VarianceSplit | Unanswered] = {}
    totals: dict[str, TotalVariance | Unanswered] = {}
    strict = False
    with recording() as branches:
        for estimator in track(chosen, "Splitting the variances"):
            name = estimator.name
            prepared = Unanswered.attempt(name, partial(solver.prepared, estimator))
            if isinstance(prepared, Unanswered):
                splits[name] = prepared
                continue
            splits[name] = Unanswered.attempt(name, partial(_split, solver, estimator))
            strict |= prepared.needs_positive_target
            if prepared.conditioning:
                totals[name] = Unanswered.attempt(name, partial(total_variance, model, prepared, horizon))
    found = {name: split for name, split in splits.items() if isinstance(split, VarianceSplit)}
    region = cache(partial(model.region, horizon, strict_target=strict))  # A model of numbers needs none.
    problem = coverage_problem(model, horizon)
    off_policy = any(estimator.policy == "behavior" for estimator in chosen)
    cautions = (f"{problem}. Less variance may come with more bias.",) if problem and off_policy else ()
    warn(cautions)
    conditions = [text for one in totals.values() if isinstance(one, TotalVariance) for text in one.valid_where]
    if model.free_parameters and any(name in found for name, one in totals.items() if isinstance(one, Unanswered)):
        conditions.append(DISTINCT)  # Its classes were not looked at, and may merge.
    assumed = branches.assumptions.describe()
    return Explanation(
        model_name=model.name,
        horizon=horizon,
        estimators=splits,
        pairs=tuple(rank_pair(*pair, lambda gap: region().sign(gap)) for pair in combinations(found.values(), 2)),
        conditionings=_conditionings(solver, [one for one in chosen if one.name in found], found, problem),
        total_variance=totals,
        bounds=Unanswered.attempt("bounds", partial(_bounds, solver, chosen[0])),
        marginals=Unanswered.attempt("marginals", partial(step_marginals, model, horizon)),
        stationary=Unanswered.attempt("stationary", partial(stationary_marginals, model)),
        # The recurrent classes change where one of the target's probabilities vanishes.
        stationary_valid_where=model.validity(horizon, strict_target=True),
        valid_where=tuple(dict.fromkeys([*model.validity(horizon, strict_target=strict), *conditions, *assumed])),
        warnings=cautions,
        rounding=model.rounding,
        notes=aims(chosen),
    )


def equal_to(solver: Solver, known: Estimator, estimators: Sequence[Estimator]) -> list[Estimator]:
    """``known`` if it is among them, or else the recurrences that are proved to equal it on every episode.

    That holds at the solver's horizon. IS, PDIS and SIS each have theorems of their own, so none stands for another.
    """
    if known in estimators:
        return [known]
    found = []
    for one in (one for one in estimators if one not in (IS, PDIS, SIS) and one.policy == known.policy):
        with suppress(LimitError, NoAnswerError), recording():
            if solver.prepared(one).recurrence is None:
                continue
            ours, theirs = solver.exact(one), solver.exact(known)
            same_moments = ours.mean == theirs.mean and ours.variance == theirs.variance
            if same_moments and solver.product_moment(one, known) == ours.variance + ours.mean**2:  # E[(X - Y)²] = 0
                found.append(one)
    return found


def _split(solver: Solver, estimator: Estimator) -> VarianceSplit:
    return VarianceSplit.of(estimator.name, solver.terms(estimator))


def _bounds(solver: Solver, estimator: Estimator) -> EfficiencyBounds:
    if estimator.derivative:
        raise NoAnswerError("they are for estimators of the value, and these estimate a gradient")
    return efficiency_bounds(solver.model, solver.horizon)


def _equal_to(
    solver: Solver, known: Estimator, answered: list[Estimator], splits: Mapping[str, VarianceSplit]
) -> list[str]:
    """Those that are this estimator of the theorem, or equal it on every episode and have terms of the same moments."""
    found = equal_to(solver, known, answered)
    if found in ([], [known]):
        return [one.name for one in found]
    theirs = Unanswered.attempt(known.name, partial(_split, solver, known))
    return [one.name for one in found if replace(splits[one.name], estimator=known.name) == theirs]


def _conditionings(
    solver: Solver, answered: list[Estimator], splits: Mapping[str, VarianceSplit], problem: str | None
) -> tuple[TermConditioning, ...] | Unanswered:
    found = []
    names = {one.name: _equal_to(solver, one, answered, splits) for one in (IS, PDIS, SIS)} if answered[1:] else {}
    for first, second, given in _CONDITIONINGS:
        pairs = product(names.get(first.name, ()), names.get(second.name, ()))
        for before, after in [pair for pair in pairs if pair[0] != pair[1]][:1]:
            whole, between = splits[before].variances, splits[after].variances
            within = tuple(a - b for a, b in zip(whole, between, strict=True))
            theorem = first.name, second.name
            found.append(TermConditioning(before, after, given, whole, between, within, theorem=theorem))
    if found and problem:
        return Unanswered(
            "conditionings", "without coverage, one estimator's terms need not be expectations of another's"
        )
    return tuple(found)


def _plain(part: object) -> object:
    return part.to_dict() if hasattr(part, "to_dict") else list(map(_plain, cast("Iterable[object]", part)))
