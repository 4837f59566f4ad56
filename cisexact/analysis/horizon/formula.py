"""This module finds an estimator's mean and variance as formulas in the horizon."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from cisexact import budget
from cisexact.algebra.numbers.exact import bit_size
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.formula_results import Formula, Formulas
from cisexact.analysis.horizon.piecewise import PiecewiseFormula, in_pieces
from cisexact.analysis.horizon.readable.classes import Class
from cisexact.analysis.horizon.readable.exact import readable_form
from cisexact.analysis.horizon.readable.form import ExactForms
from cisexact.analysis.horizon.readable.residues import has_short_modes
from cisexact.analysis.horizon.special_cases import Where, degenerate_values, specialized
from cisexact.analysis.setting import Unanswered, aim, all_horizon_cautions, coverage_cautions, warn
from cisexact.deadline import timed
from cisexact.engines.normalized import with_episodes
from cisexact.engines.solver import moment_sequences
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve, resolve_all
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model

_BITS_IN_A_SECOND = 200_000


@timed
def formula(
    model: ModelSource,
    estimator: EstimatorLike,
    *,
    where: Where | None = None,
    full: bool = False,
    episodes: int | float | str = 1,
    timeout: float | None = None,
) -> Formula | PiecewiseFormula[Formula]:
    """Find an estimator's mean and variance as formulas in the horizon T.

    Parameters
    ----------
    model : Model, path, catalog name or dict
        Its free parameters stay in the formulas.
    estimator : str or Estimator
    where : str, iterable of str or mapping, optional
        Equations such as ``"p = q"``, for a value of the parameters at which the general formula degenerates.
    full : bool, default False
        Whether the result shows every term. Its attributes, JSON and CSV always have them.
    episodes : 1 or "inf"
        With ``"inf"`` the mean and the variance are the limits of the mean and of n · Var, as the number n of episodes
        grows. The estimator X is then named ``AVar(X)``.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

    Returns
    -------
    Formula
        The closed forms, or for a variance that has none, its certified expansions. If the estimator orders numbers
        that depend on a parameter, as CLIP:c does, they are ``Piecewise``, with a `Formula` in each of ``pieces``.

    Raises
    ------
    NoAnswerError
        With the reason, if neither is proved.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.formula("corollary-3-signed", "PDIS").variance
    (5/4)**T - 1
    >>> cx.formula("ring-5", "SIS").expansions[0].exact
    229*T/1125
    >>> cx.formula("coin", "WPDIS", episodes="inf").variance
    9*(5/4)**T/16 - 9/16
    """
    (chosen,) = with_episodes([resolve(estimator)], episodes)
    model, case = specialized(exact_model(model), where, [chosen])
    found = _answer(model, chosen, full, case)
    warn(coverage_cautions(model, None, [chosen]))
    return found


@timed
def formulas(
    model: ModelSource,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    *,
    where: Where | None = None,
    full: bool = False,
    episodes: int | float | str = 1,
    timeout: float | None = None,
) -> Formulas:
    """Find the `formula` of several estimators. One that has none gives its reason instead.

    Parameters
    ----------
    model, where, full, episodes, timeout
        As in `formula`.
    estimators : str, Estimator or iterable of them, optional
        By default IS, PDIS, SIS and ON.

    Returns
    -------
    Formulas

    Examples
    --------
    >>> import cisexact as cx
    >>> found = cx.formulas("periodic", "PDIS,WIS").estimators
    >>> found["PDIS"].variance, type(found["WIS"]).__name__
    (1/8 - (-1)**T/8, 'Unanswered')
    """
    chosen = with_episodes(resolve_all(estimators), episodes)
    model, case = specialized(exact_model(model), where, chosen)
    found = {one.name: Unanswered.attempt(one.name, partial(_answer, model, one, full, case)) for one in chosen}
    cautions = all_horizon_cautions(model, chosen)
    warn(cautions)
    return Formulas(model.name, found, cautions, model.rounding)


def _answer(
    model: Model, estimator: Estimator, full: bool, case: tuple[str, ...]
) -> Formula | PiecewiseFormula[Formula]:
    return in_pieces(model, estimator.name, lambda there: _formula(there, estimator, full, (*aim(estimator), *case)))


def _formula(model: Model, estimator: Estimator, full: bool, notes: tuple[str, ...]) -> Formula:
    moments = moment_sequences(model, estimator)
    variance, mean = moments.variance, moments.mean
    first, quotients, second = max(mean.valid_from, variance.valid_from, 1), None, None
    if mean.is_exact and variance.is_exact and not (mean.is_numeric and variance.is_numeric):
        _check_size(variance, model)
        second = moments.second
        if not all(map(has_short_modes, (*mean.parts.values(), *variance.parts.values()))):
            quotients = readable_form(ExactForms(mean, variance, first, second), [Class(1, 0)], model, moments.systems)
    poles = tuple(quotients.written_out().equations) if quotients else degenerate_values(model, [mean, variance])
    name, valid_where = estimator.name, moments.valid_where
    systems = moments.systems and moments.systems._replace(valid_where=valid_where)
    found = Formula(name, first, valid_where, poles, systems, mean, variance, model, full, quotients, notes, second)
    if not variance.is_exact:
        _ = found.expansions  # Without them there would be no answer.
    return found


def _check_size(variance: Sequence, model: Model) -> None:
    """To arrange and check a formula multiplies its coefficients together, and more often if roots repeat."""
    bits = sum(bit_size(value) for part in variance.parts.values() for value in part.numerator)
    repeats = max((k for part in variance.parts.values() for factor, k in part.factors if len(factor) > 2), default=1)
    cost = budget.Cost(seconds=bits * repeats / _BITS_IN_A_SECOND)
    cost.check("the closed form", budget.set_values(model.free_parameters))
