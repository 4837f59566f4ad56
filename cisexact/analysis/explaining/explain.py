"""Why one estimator has less variance than another."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.regions.branches import recording
from cisexact.analysis.explaining.efficiency import EfficiencyBounds, efficiency_bounds
from cisexact.analysis.explaining.marginals import Marginals, stationary_marginals, step_marginals
from cisexact.analysis.explaining.term_variances import PairRanking, VarianceSplit, rank_pair
from cisexact.analysis.explaining.total_variance import TotalVariance, total_variance
from cisexact.analysis.setting import Unanswered, coverage_problem, warn
from cisexact.engines.linear.terms import check_horizon, listed_term_moments, term_moments
from cisexact.engines.solver import Solver
from cisexact.errors import InputError, LimitError, suggestion
from cisexact.estimators.classical import IS, PDIS, SIS
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve_all
from cisexact.model.io.loading import ModelSource
from cisexact.result import Result

# With coverage, each term of the second is the expectation of that of the first, given this.
_CONDITIONINGS = ((IS, PDIS, "the history up to its reward"), (PDIS, SIS, "its state, action and reward"))


class TermConditioning(NamedTuple):
    """For each term Y of ``before``: Var Y = Var E[Y | given] + E Var(Y | given), or ``total = between + within``.

    E[Y | given] is the term of ``after``.
    """

    before: str
    after: str
    given: str
    total: tuple[Exact, ...]
    between: tuple[Exact, ...]
    within: tuple[Exact, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            key: value if isinstance(value, str) else list(map(str, value)) for key, value in self._asdict().items()
        }


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    """Each part is `Unanswered` where it has no answer. ``total_variance`` is for the conditional estimators."""

    model_name: str
    horizon: int
    estimators: Mapping[str, VarianceSplit | Unanswered]
    pairs: tuple[PairRanking, ...]
    conditionings: tuple[TermConditioning, ...] | Unanswered
    total_variance: Mapping[str, TotalVariance | Unanswered]
    bounds: EfficiencyBounds | Unanswered
    marginals: tuple[Marginals, ...] | Unanswered
    stationary: Marginals | Unanswered
    stationary_valid_where: tuple[str, ...]
    valid_where: tuple[str, ...]
    warnings: tuple[str, ...]
    rounding: Exact

    def covariance(self, estimator: str) -> Any:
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
                name: one.to_dict(*VarianceSplit.FIELDS) if isinstance(one, Unanswered) else one.to_dict()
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


def explain(
    model: ModelSource,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    horizon: int | None = None,
) -> Explanation:
    """Split each variance into per-step variances and cross-step covariances, and say which decide each ranking.

    >>> explain("counterexample-c").covariance("PDIS")[0, 1]
    -4/125
    """
    solver = Solver(model, horizon)
    model, horizon = solver.model, solver.horizon
    chosen = resolve_all(estimators)
    check_horizon(horizon)
    splits: dict[str, VarianceSplit | Unanswered] = {}
    totals: dict[str, TotalVariance | Unanswered] = {}
    strict = False
    with recording() as branches:
        for estimator in chosen:
            name = estimator.name
            prepared = Unanswered.attempt(name, partial(estimator.on, model, horizon))
            if isinstance(prepared, Unanswered):
                splits[name] = prepared
                continue
            splits[name] = Unanswered.attempt(name, partial(variance_split, solver, prepared))
            strict |= prepared.needs_positive_target
            if prepared.conditioning:
                totals[name] = Unanswered.attempt(name, partial(total_variance, model, prepared, horizon))
    found = {name: split for name, split in splits.items() if isinstance(split, VarianceSplit)}
    region = model.region(horizon, strict_target=strict)
    problem = coverage_problem(model, horizon)
    off_policy = any(estimator.policy == "behavior" for estimator in chosen)
    cautions = (f"{problem}. Less variance may come with more bias.",) if problem and off_policy else ()
    warn(cautions)
    conditions = [text for one in totals.values() if isinstance(one, TotalVariance) for text in one.valid_where]
    assumed = branches.assumptions.describe()
    return Explanation(
        model_name=model.name,
        horizon=horizon,
        estimators=splits,
        pairs=tuple(rank_pair(first, second, region) for first, second in combinations(found.values(), 2)),
        conditionings=_conditionings([one for one in chosen if one.name in found], found, problem),
        total_variance=totals,
        bounds=Unanswered.attempt("bounds", partial(efficiency_bounds, model, horizon)),
        marginals=Unanswered.attempt("marginals", partial(step_marginals, model, horizon)),
        stationary=Unanswered.attempt("stationary", partial(stationary_marginals, model)),
        # The recurrent classes change where one of the target's probabilities vanishes.
        stationary_valid_where=model.validity(horizon, strict_target=True),
        valid_where=tuple(dict.fromkeys([*model.validity(horizon, strict_target=strict), *conditions, *assumed])),
        warnings=cautions,
        rounding=model.rounding,
    )


def variance_split(solver: Solver, estimator: Estimator) -> VarianceSplit:
    if estimator.conditioning is None:
        return VarianceSplit.of(estimator.name, term_moments(solver.model, estimator, solver.horizon))
    from cisexact.engines.paths.enumeration import conditional_terms

    try:
        paths = solver.paths
    except LimitError as error:
        raise LimitError(
            f"the covariances of {estimator.name} are summed over the paths, and there are too many to list at "
            f"T = {solver.horizon}; use a shorter horizon"
        ) from error
    rows = zip(paths, conditional_terms(estimator, paths), strict=True)
    law = [(path.probability, terms) for path, terms in rows if terms is not None]
    return VarianceSplit.of(estimator.name, listed_term_moments(law, solver.horizon))


def _conditionings(
    answered: list[Estimator], splits: Mapping[str, VarianceSplit], problem: str | None
) -> tuple[TermConditioning, ...] | Unanswered:
    found = []
    for before, after, given in _CONDITIONINGS:
        if before in answered and after in answered:
            total, between = splits[before.name].variances, splits[after.name].variances
            within = tuple(a - b for a, b in zip(total, between, strict=True))
            found.append(TermConditioning(before.name, after.name, given, total, between, within))
    if found and problem:
        return Unanswered(
            "conditionings", "without coverage, one estimator's terms need not be expectations of another's"
        )
    return tuple(found)


def _plain(part: Any) -> Any:
    return part.to_dict() if hasattr(part, "to_dict") else [_plain(one) for one in part]
