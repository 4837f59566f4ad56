"""How variances grow with the horizon, and which is the lower in the end."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.sequences.dominance import shortest_period
from cisexact.analysis.horizon.marginal_growth import MarginalTerms
from cisexact.analysis.horizon.orders import EstimatorGrowth, orders
from cisexact.analysis.horizon.rankings import Bracketed, Entrant, Ranking, Solved, ranking
from cisexact.analysis.horizon.systems import moment_systems
from cisexact.analysis.setting import lasting_cautions, require_numbers, warn
from cisexact.deadline import within
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.classical import SIS
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve, resolve_all
from cisexact.model.io.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.progress import track
from cisexact.result import Result

__all__ = ["EstimatorGrowth", "Growth", "growth", "variance_growth"]


@dataclass(frozen=True, repr=False)
class Growth(Result):
    """Several estimators' growth on one model, and the ranking of each pair."""

    model_name: str
    estimators: Mapping[str, EstimatorGrowth]
    rankings: tuple[Ranking, ...]
    warnings: tuple[str, ...]
    rounding: Exact

    def ranking(self, first: str, second: str) -> Ranking:
        """The ranking of two of the estimators, named in either order."""
        for one in self.rankings:
            if {one.first, one.second} == {first, second}:
                return one
        raise InputError(f"{first!r} and {second!r} are not two of the estimators {', '.join(self.estimators)}")

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "estimators": {name: one.to_dict() for name, one in self.estimators.items()},
            "rankings": [one.to_dict() for one in self.rankings],
            "warnings": list(self.warnings),
            "rounding": str(self.rounding),
        }


def growth(
    model: ModelSource,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    *,
    timeout: float | None = None,
) -> Growth:
    """Θ(T^degree rate^T) of each variance, or the bounds that are proved, and the horizons at which rankings change.

    >>> growth("counterexample-c-repeated").ranking("IS", "PDIS").horizon
    9
    """
    found = within(timeout, partial(_growth, require_numbers(exact_model(model), "growth"), resolve_all(estimators)))
    warn(found.warnings)
    return found


def variance_growth(model: ModelSource, estimator: EstimatorLike) -> EstimatorGrowth:
    """One estimator's growth, without the work of rankings. Where nothing is proved, it is undecided with a reason."""
    return _entrant(require_numbers(exact_model(model), "growth"), resolve(estimator)).growth


def _growth(model: Model, estimators: tuple[Estimator, ...]) -> Growth:
    entrants = [_entrant(model, one) for one in track(estimators, "Finding the growth", len(estimators))]
    pairs = list(combinations(entrants, 2))
    rankings = tuple(ranking(*pair) for pair in track(pairs, "Ranking", len(pairs)))
    cautions = lasting_cautions(model, estimators)
    found = {entrant.growth.estimator: entrant.growth for entrant in entrants}
    return Growth(model.name, found, rankings, cautions, model.rounding)


def _entrant(model: Model, estimator: Estimator) -> Entrant:
    solved = None
    try:
        try:
            solved = Solved(moment_systems(model, estimator))
        except NoAnswerError:
            if estimator != SIS or model.dynamics_depend_on_step:
                raise
            return _from_marginals(model)
        return Entrant(EstimatorGrowth(estimator.name, shortest_period(orders(solved.spread))), solved)
    except (LimitError, NoAnswerError) as error:
        return Entrant(EstimatorGrowth(estimator.name, reason=str(error), limit=isinstance(error, LimitError)), solved)


def _from_marginals(model: Model) -> Entrant:
    sis = Bracketed(MarginalTerms(model))
    bounds = sis.terms.bounds
    if (bounds.always and bounds.lower == bounds.upper) or sis.stays_positive():
        return Entrant(EstimatorGrowth(SIS.name, (bounds.upper,)), sis)
    reason = "it has no closed form, and the marginals give only bounds"
    return Entrant(EstimatorGrowth(SIS.name, bounds=bounds, reason=reason), sis)
