"""The results of `formula` hold closed forms in the horizon, and derive the other forms from them on demand."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import comb, prod
from typing import Any, Literal, cast

import sympy

from cisexact import budget
from cisexact.algebra.expressions.symbolic import parse, sympy_latex, sympy_text, to_sympy
from cisexact.algebra.linear.powers import term
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.polynomials import Coefficients
from cisexact.algebra.printing import trees
from cisexact.algebra.sequences.closed_form_sympy import T, expression, fresh_symbol, sympy_polynomial
from cisexact.algebra.sequences.expansions import Expansion
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.leading import leading_expressions
from cisexact.analysis.horizon.piecewise import PiecewiseFormula
from cisexact.analysis.horizon.readable.brief import brief_form
from cisexact.analysis.horizon.readable.classes import residue_classes
from cisexact.analysis.horizon.readable.exact import readable_form, taken_names
from cisexact.analysis.horizon.readable.form import ExactForms, Readable
from cisexact.analysis.setting import Unanswered, notes_field, positive_integer
from cisexact.caching import cached_property
from cisexact.engines.question import MomentSystems
from cisexact.errors import LimitError, NoAnswerError
from cisexact.model.model import Model
from cisexact.result import Result

FIELDS = ("mean", "variance", "valid_from", "expansions", "readable")


@dataclass(frozen=True, repr=False)
class Formula(Result):
    """One estimator's mean and variance for every horizon T ≥ ``valid_from``, from `formula`.

    Attributes
    ----------
    mean, variance : SymPy expression in `cisexact.T`, or None
        The closed form, where there is one.
    expansions : tuple of Expansion
        For a model in numbers, the variance on each residue class of T, up to a geometrically small rest.
    valid_where, degenerate_where : tuple of str
        The formulas hold where all of the first do, unless one of the second does too.
    readable, brief : Readable or None
        The forms that are shown to people: whole, and for a model in numbers cut after the dominant terms.
    mean_form, spread : Sequence
        The mean and the variance, as the package computes with them.
    notes : tuple of str
        They say so if the formulas are those of a gradient, or of a special case.

    Examples
    --------
    >>> import cisexact as cx
    >>> found = cx.formula("corollary-3-signed", "PDIS")
    >>> found.variance, found.at(3), found.leading_term
    ((5/4)**T - 1, 61/64, (5/4)**T)
    """

    estimator: str
    valid_from: int
    valid_where: tuple[str, ...]
    degenerate_where: tuple[str, ...]
    systems: MomentSystems | None
    mean_form: Sequence
    spread: Sequence
    model: Model
    full: bool = False
    quotients: Readable | None = None
    """The readable form, if it is the only one: reduced to polynomials in the roots, the weights would be huge."""
    notes: tuple[str, ...] = ()
    second_form: Sequence | None = None
    """The second moment, which is slow to find again from the mean and the variance."""

    @cached_property
    def readable(self) -> Readable | None:
        """The closed forms in short names. None if there are none, or if that form is not proved equal to them."""
        if self.quotients or not self.spread.is_exact:
            return self.quotients
        with suppress(LimitError, NoAnswerError):
            return readable_form(self._moments, residue_classes(self.mean_form, self.spread), self.model, self.systems)
        return None

    @cached_property
    def brief(self) -> Readable | None:
        """For a model in numbers, the dominant terms and the order of the rest."""
        with suppress(LimitError, NoAnswerError):
            if self._moments.is_numeric:
                return brief_form(
                    self._moments, None if self.spread.is_exact else self.expansions, taken_names(self.model)
                )
        return None

    @cached_property
    def mean(self) -> sympy.Expr | None:
        return self._expression(self.mean_form, "mean")

    @cached_property
    def variance(self) -> sympy.Expr | None:
        return self._expression(self.spread, "variance")

    @cached_property
    def expansions(self) -> tuple[Expansion, ...]:
        """Raises `NoAnswerError` while parameters are free."""
        if not self.spread.is_numeric:
            raise NoAnswerError("an expansion needs a value for each parameter")
        return self.spread.expansions()

    @property
    def latex(self) -> str | None:
        """The variance, without dollar signs."""
        if (plain := self._written_out) is not None:
            return trees.latex(plain.cases[0].variance, plain.latex_names())
        return None if self.variance is None else sympy_latex(self.variance)

    def at(self, horizon: int) -> sympy.Expr:
        """The exact variance at this horizon. That is the formula's value from ``valid_from`` on."""
        steps = positive_integer("the horizon", horizon)
        if self.systems is None:
            return to_sympy(self.spread.at(steps))
        return to_sympy(term(self.systems.second, steps) - term(self.systems.mean, steps) ** 2)

    @cached_property
    def leading_terms(self) -> tuple[sympy.Expr, ...]:
        """For each residue of T, an expression whose ratio to the variance tends to 1. May raise `NoAnswerError`."""
        return leading_expressions(self.spread, self.model)

    @property
    def leading_term(self) -> sympy.Expr:
        """The one leading term, where it does not depend on the residue of T."""
        if len(self.leading_terms) > 1:
            raise NoAnswerError(f"it depends on T modulo {len(self.leading_terms)}; see leading_terms")
        return self.leading_terms[0]

    @property
    def generating_function(self) -> sympy.Expr:
        """Σ Var(T) z^T over T ≥ 0. Raises `LimitError` if its order is too high to write out."""
        above, below = (sympy_polynomial(self._symbol("z"), part) for part in self._series)
        return cast("sympy.Expr", above / below)

    @property
    def recurrence(self) -> tuple[sympy.Expr, ...]:
        """The shortest c with Var(T) = c[0] Var(T - 1) + c[1] Var(T - 2) + ..., for T ≥ `recurrence_from`."""
        return tuple(to_sympy(-value) for value in self._series[1][1:])

    @property
    def recurrence_from(self) -> int:
        """Var(0) is 0."""
        above, below = self._series
        return max(len(above), len(below) - 1)

    def text(self, moment: Literal["mean", "variance"]) -> str | None:
        """The closed form as JSON has it."""
        if (plain := self._written_out) is not None:
            return trees.text(getattr(plain.cases[0], moment))
        return None if (found := getattr(self, moment)) is None else sympy_text(found)

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {
            "mean": self.text("mean"),
            "variance": self.text("variance"),
            "valid_from": self.valid_from,
            "latex": self.latex,
            "valid_where": list(self.valid_where),
            "degenerate_where": list(self.degenerate_where),
            **dict.fromkeys(("leading_term", "leading_terms", "generating_function", "recurrence", "expansions")),
            "readable": self._readable_fields(),
            "reasons": {},
            **notes_field(self.notes),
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
        except (LimitError, NoAnswerError) as error:
            found["reasons"] |= dict.fromkeys(("generating_function", "recurrence"), str(error))
        try:
            found["expansions"] = [one.to_dict() for one in self.expansions] if self.spread.is_numeric else None
        except (LimitError, NoAnswerError) as error:
            found["reasons"]["expansions"] = str(error)
        return found

    def _readable_fields(self) -> dict[str, object] | None:
        if self.readable is not None or not self.spread.is_exact:
            return None if self.readable is None else self.readable.to_dict()
        case = {"residue": 0, "modulus": 1, "variance": self.text("variance"), "mean": self.text("mean")}
        return {"definitions": {}, "cases": [case], "degenerate_where": list(self.degenerate_where)}

    @cached_property
    def _moments(self) -> ExactForms:
        return ExactForms(self.mean_form, self.spread, self.valid_from, self.second_form)

    @cached_property
    def _written_out(self) -> Readable | None:
        return self.quotients and self.quotients.written_out()

    def _expression(self, sequence: Sequence, moment: Literal["mean", "variance"]) -> sympy.Expr | None:
        if self._written_out is not None and (text := self.text(moment)):
            return cast("sympy.Expr", parse(text))
        return expression(sequence.parts, self._symbol("x")) if sequence.is_exact else None

    def _repr_latex_(self) -> str | None:
        if self.notes:  # A notebook then shows a form that has them.
            return None
        math = shown.latex() if (shown := (not self.full and self.brief) or self.readable or self.brief) else self.latex
        scope = rf" \quad (T \ge {self.valid_from})" * (self.valid_from > 1)
        return math and rf"$\displaystyle {math}{scope}$"

    @cached_property
    def _series(self) -> tuple[Coefficients, Coefficients]:
        order = 0
        for key, coefficient in self.spread.parts.items():
            orders = (comb(one.order + power - 1, power) for one, power in key if isinstance(one, Recurrent))
            order += prod(orders, start=coefficient.order)
        most = budget.WRITTEN_ORDER if self.spread.is_numeric else budget.SYMBOLIC_WRITTEN_ORDER
        budget.at_most(order * self.spread.is_exact, most, "terms", "the recurrence of the variance")
        return self.spread.recurrent().generating_function()

    def _symbol(self, stem: str) -> sympy.Symbol:
        return fresh_symbol([T.name, *self.model.free_parameters], stem)


@dataclass(frozen=True, repr=False)
class Formulas(Result):
    """Several estimators' formulas on one model, from `formulas`.

    Attributes
    ----------
    estimators : mapping of str to Formula or Unanswered
        An `Unanswered` gives the reason that an estimator has no formula.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.formulas("two-classes", "IS,ON").estimators["ON"].variance
    T**2/4
    """

    model_name: str
    estimators: Mapping[str, Formula | PiecewiseFormula[Formula] | Unanswered]
    warnings: tuple[str, ...]
    rounding: Exact

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "estimators": {
                name: one.to_dict(*FIELDS) if isinstance(one, Unanswered) else one.to_dict()
                for name, one in self.estimators.items()
            },
            "warnings": list(self.warnings),
            "rounding": str(self.rounding),
        }
