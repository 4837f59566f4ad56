"""This module proves how variances grow with the horizon, and which is the lower in the end."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.sequences.orders import CONSTANT, upper_order
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.dominant import Dominant, dominant_term
from cisexact.analysis.horizon.orders import Bounds, EstimatorGrowth
from cisexact.analysis.horizon.phases.diagram import Phases, phases
from cisexact.analysis.horizon.rankings import Ranking, Variance, ranking
from cisexact.analysis.horizon.weighted_sums import WeightedSum
from cisexact.analysis.setting import Unanswered, aim, all_horizon_cautions, require_numbers, warn
from cisexact.deadline import timed
from cisexact.engines.normalized import with_episodes
from cisexact.engines.question import MomentSequences
from cisexact.engines.solver import moment_sequences
from cisexact.errors import InputError
from cisexact.estimators.estimator import Estimator, declared
from cisexact.estimators.registry import EstimatorLike, resolve, resolve_all
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.progress import track
from cisexact.result import Result


@dataclass(frozen=True, repr=False)
class Growth(Result):
    """Several estimators' growth on one model, and the ranking of each pair, from `growth`.

    Attributes
    ----------
    estimators : mapping of str to EstimatorGrowth
    rankings : tuple of Ranking
        One for each pair. `ranking` finds it by the two names.

    Examples
    --------
    >>> import cisexact as cx
    >>> found = cx.growth("ring-5", "SIS,ON")
    >>> found.estimators["SIS"].describe(), found.ranking("ON", "SIS").verdict
    ('Theta(T)', 'settles')
    """

    model_name: str
    estimators: Mapping[str, EstimatorGrowth]
    rankings: tuple[Ranking, ...]
    warnings: tuple[str, ...]
    rounding: Exact

    @property
    def unanswered(self) -> tuple[Unanswered, ...]:
        """The reason of each estimator that is undecided."""
        undecided = (one for one in self.estimators.values() if one.kind == "undecided")
        return tuple(Unanswered(one.estimator, one.reason or "", one.limit) for one in undecided)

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


@timed
def growth(
    model: ModelSource,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    *,
    episodes: int | float | str = 1,
    timeout: float | None = None,
) -> Growth | Phases:
    """Prove how each variance grows with the horizon T, and find the horizons at which their ranking changes.

    Parameters
    ----------
    model : Model, path, catalog name or dict
        One or two parameters may be free. The result is then their phase diagram.
    estimators : str, Estimator or iterable of them, optional
        By default IS, PDIS, SIS and ON.
    episodes : 1 or "inf"
        With ``"inf"`` it is the growth of ``AVar(X)``, the limit of n · Var as the number n of episodes grows.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

    Returns
    -------
    Growth or Phases
        For each estimator Θ(T^degree rate^T) with an exact rate, or the bounds that are proved, or the reason that
        there are none. With free parameters, `Phases` has that for each cell of their region.

    Examples
    --------
    >>> import cisexact as cx
    >>> found = cx.growth("counterexample-c-repeated")
    >>> found.estimators["PDIS"].rate, found.ranking("IS", "PDIS").horizon
    (26/25, 9)
    >>> cx.growth("coin", "WIS", episodes="inf").estimators["AVar(WIS)"].degree
    2

    Notes
    -----
    The order comes from the largest root of the variance's recurrence, and needs no closed form. The work grows
    roughly as the number of states times the number of transitions, times the length of the exact numbers.
    """
    chosen = with_episodes(resolve_all(estimators), episodes)
    if (model := declared(exact_model(model), chosen)).free_parameters:
        return phases(model, chosen)
    variances = [_variance(model, one) for one in track(chosen, "Finding the growth")]
    rankings = tuple(ranking(*pair) for pair in track(list(combinations(variances, 2)), "Ranking"))
    cautions = all_horizon_cautions(model, chosen)
    warn(cautions)
    found = {one.name: replace(own.growth, notes=aim(one)) for one, own in zip(chosen, variances, strict=True)}
    return Growth(model.name, found, rankings, cautions, model.rounding)


def variance_growth(model: ModelSource, estimator: EstimatorLike) -> EstimatorGrowth:
    """One estimator's growth, without the work of rankings. Where nothing is proved, it is undecided with a reason."""
    chosen = resolve(estimator)
    return _variance(require_numbers(declared(exact_model(model), [chosen]), "growth"), chosen).growth


def _variance(model: Model, estimator: Estimator) -> Variance:
    """The order of the variance's sequence, and failing that, bounds on it."""
    name = estimator.name
    if isinstance(moments := Unanswered.attempt(name, lambda: moment_sequences(model, estimator)), Unanswered):
        return Variance(EstimatorGrowth(name, reason=moments.reason, limit=moments.limit))
    term = Unanswered.attempt(name, lambda: moments.systems and dominant_term(moments.systems))
    if isinstance(term, Dominant):
        return Variance(EstimatorGrowth(name, (term.order,)), term.leading, f"{name} is too large to compare at each T")
    found = Unanswered.attempt(name, lambda: moments.variance)
    sequence = None if isinstance(found, Unanswered) else found
    orders = found if isinstance(found, Unanswered) else Unanswered.attempt(name, found.order)
    if not isinstance(orders, Unanswered):
        return Variance(EstimatorGrowth(name, orders), sequence)
    bounded = Unanswered.attempt(name, lambda: _bounded(name, moments, sequence, orders.reason))
    if isinstance(bounded, Variance):
        return bounded
    return Variance(EstimatorGrowth(name, reason=orders.reason, limit=orders.limit), sequence)


def _bounded(name: str, moments: MomentSequences, sequence: Sequence | None, reason: str) -> Variance | None:
    if (terms := WeightedSum.of(moments.trace)) is None:
        if sequence is None or sequence.is_exact:
            return None
        return Variance(
            EstimatorGrowth(name, bounds=Bounds(None, upper_order(sequence.parts)), reason=reason), sequence
        )
    bounds = terms.bounds
    if not (bounds.always and bounds.lower == bounds.upper):
        reason = "it has no closed form, and the marginals give only bounds"
        return Variance(EstimatorGrowth(name, bounds=bounds, reason=reason), sequence)
    if sequence is None and bounds.upper > CONSTANT:
        return Variance(EstimatorGrowth(name, (bounds.upper,)), terms.at_limits, f"{name} has no closed form")
    return Variance(EstimatorGrowth(name, (bounds.upper,)), sequence)
