"""The mean and the variance as formulas in the horizon."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from cisexact.algebra.expressions.symbolic import sympy_latex, sympy_text, to_sympy
from cisexact.algebra.linear.powers import term, terms
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.polynomials import Coefficients
from cisexact.algebra.sequences.closed_form import ClosedForm, closed_form
from cisexact.algebra.sequences.closed_form_sympy import T, expression, fresh_symbol, polynomial_in
from cisexact.algebra.sequences.spread import Spread
from cisexact.analysis.horizon.leading import leading_terms
from cisexact.analysis.horizon.special_cases import Where, degenerate_values, specialized
from cisexact.analysis.horizon.systems import MomentSystems, moment_systems
from cisexact.analysis.setting import Unanswered, coverage_cautions, lasting_cautions, positive_integer, warn
from cisexact.deadline import within
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve, resolve_all
from cisexact.model.io.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.result import Result

FIELDS = ("mean", "variance", "valid_from")


@dataclass(frozen=True, repr=False)
class Formula(Result):
    """One estimator's mean and variance for every T ≥ ``valid_from``, as SymPy expressions in `cisexact.T`.

    They hold where ``valid_where`` does, unless one of ``degenerate_where`` does too.
    """

    estimator: str
    valid_from: int
    valid_where: tuple[str, ...]
    degenerate_where: tuple[str, ...]
    systems: MomentSystems
    mean_form: ClosedForm
    spread: Spread
    model: Model

    @cached_property
    def mean(self) -> Any:
        return expression(self.mean_form, self._symbol("x"))

    @cached_property
    def variance(self) -> Any:
        main, rest = (expression(form, self._symbol("x")) for form in (self.spread.main, self.spread.rest))
        return main - rest**2

    @property
    def latex(self) -> str:
        """The variance, without dollar signs."""
        return sympy_latex(self.variance)

    def at(self, horizon: int) -> Any:
        """The exact variance at this horizon. That is the formula's value from ``valid_from`` on."""
        steps = positive_integer("the horizon", horizon)
        return to_sympy(term(self.systems.second, steps) - term(self.systems.mean, steps) ** 2)

    @cached_property
    def leading_terms(self) -> tuple[Any, ...]:
        """For each residue of T, an expression whose ratio to the variance tends to 1. May raise `NoAnswerError`."""
        return leading_terms(self.spread, self.model)

    @property
    def leading_term(self) -> Any:
        """The one leading term, where it does not depend on the residue of T."""
        if len(self.leading_terms) > 1:
            raise NoAnswerError(f"it depends on T modulo {len(self.leading_terms)}; see leading_terms")
        return self.leading_terms[0]

    @property
    def generating_function(self) -> Any:
        """Σ Var(T) z^T over T ≥ 0. Raises `LimitError` if its order is too high to write out."""
        above, below = (polynomial_in(self._symbol("z"), part) for part in self._series)
        return above / below

    @property
    def recurrence(self) -> tuple[Any, ...]:
        """The shortest c with Var(T) = c[0] Var(T - 1) + c[1] Var(T - 2) + ..., for T ≥ `recurrence_from`."""
        return tuple(to_sympy(-value) for value in self._series[1][1:])

    @property
    def recurrence_from(self) -> int:
        """Var(0) is 0."""
        above, below = self._series
        return max(len(above), len(below) - 1)

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {
            "mean": sympy_text(self.mean),
            "variance": sympy_text(self.variance),
            "valid_from": self.valid_from,
            "latex": self.latex,
            "valid_where": list(self.valid_where),
            "degenerate_where": list(self.degenerate_where),
            **dict.fromkeys(("leading_term", "leading_terms", "generating_function", "recurrence")),
            "reasons": {},
        }
        try:
            found["leading_terms"] = [sympy_text(one) for one in self.leading_terms]
            found["leading_term"] = sympy_text(self.leading_term)
        except (LimitError, NoAnswerError) as error:
            found["reasons"]["leading_term"] = str(error)
        try:
            found["generating_function"] = sympy_text(self.generating_function)
            coefficients = [str(-value) for value in self._series[1][1:]]
            found["recurrence"] = {"coefficients": coefficients, "from": self.recurrence_from}
        except LimitError as error:
            found["reasons"] |= dict.fromkeys(("generating_function", "recurrence"), str(error))
        return found

    @cached_property
    def _series(self) -> tuple[Coefficients, Coefficients]:
        self.spread.check_order()
        return self.spread.generating_function(_moments(self.systems, self.spread.order)[1])

    def _symbol(self, stem: str) -> Any:
        return fresh_symbol([T.name, *self.model.free_parameters], stem)


@dataclass(frozen=True, repr=False)
class Formulas(Result):
    """Several estimators' formulas on one model."""

    model_name: str
    estimators: Mapping[str, Formula | Unanswered]
    warnings: tuple[str, ...]
    rounding: Exact

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "estimators": {
                name: one.to_dict() if isinstance(one, Formula) else one.to_dict(*FIELDS)
                for name, one in self.estimators.items()
            },
            "warnings": list(self.warnings),
            "rounding": str(self.rounding),
        }


def formula(
    model: ModelSource, estimator: EstimatorLike, *, where: Where | None = None, timeout: float | None = None
) -> Formula:
    """One estimator's mean and variance in closed form, or `NoAnswerError` with the reason that none is proved.

    ``where``, such as ``"p = q"``, gives the formula at a value of the parameters at which the general one degenerates.

    >>> formula("corollary-3-signed", "PDIS").variance
    (5/4)**T - 1
    """
    model, chosen = specialized(exact_model(model), where), resolve(estimator)
    found = within(timeout, partial(_formula, model, chosen))
    warn(coverage_cautions(model, None, [chosen]))
    return found


def formulas(
    model: ModelSource,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    *,
    where: Where | None = None,
) -> Formulas:
    """`formula` for several estimators. One that has none gives its reason instead."""
    model, chosen = specialized(exact_model(model), where), resolve_all(estimators)
    found = {one.name: Unanswered.attempt(one.name, partial(_formula, model, one)) for one in chosen}
    cautions = lasting_cautions(model, chosen)
    warn(cautions)
    return Formulas(model.name, found, cautions, model.rounding)


def _formula(model: Model, estimator: Estimator) -> Formula:
    systems = moment_systems(model, estimator)
    second, mean = closed_form(systems.second), closed_form(systems.mean)
    spread = Spread.of(mean, second)
    # The exceptional first terms of the two moments may cancel, or may not be exceptional at all.
    first = max(spread.valid_from, 1)
    means, variances = _moments(systems, first)
    while first > 1 and (mean.at(first - 1), spread.at(first - 1)) == (means[first - 1], variances[first - 1]):
        first -= 1
    degenerate = degenerate_values(model, [mean, spread.main])
    return Formula(estimator.name, first, systems.valid_where, degenerate, systems, mean, spread, model)


def _moments(systems: MomentSystems, horizon: int) -> tuple[list[Exact], list[Exact]]:
    means = terms(systems.mean, horizon)
    return means, [second - mean**2 for mean, second in zip(means, terms(systems.second, horizon), strict=True)]
