"""Formulas in the horizon."""

from collections.abc import Sequence
from fractions import Fraction

import sympy
from flint import fmpq

from cisexact.algebra.expressions.symbolic import sympy_latex, sympy_text
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.sequences.expansions import Expansion
from cisexact.analysis.horizon.formula import Formula, Formulas
from cisexact.errors import LimitError, NoAnswerError
from cisexact.render.document import Block, Cell, Document, Heading, Math, Note, Paragraph, Table
from cisexact.render.views.common import reasons, rounding, title, validity

_WIDTH = 1_500


def formulas(result: Formulas) -> Document:
    found = [one for one in result.estimators.values() if isinstance(one, Formula)]
    rows: list[list[Cell]] = [
        [name, _cell(one.mean), _cell(one.variance), str(one.valid_from), None, _expansions_text(one)]
        if isinstance(one, Formula)
        else [name, None, None, None, one.reason, None]
        for name, one in result.estimators.items()
    ]
    return Document(
        title(result.model_name, None),
        *(block for one in found for block in _blocks(one)),
        *reasons(result.estimators.values()),
        *rounding(result.rounding),
        data=Table(["estimator", "mean", "variance", "valid_from", "reason", "expansions"], rows),
    )


def formula(result: Formula) -> Document:
    return formulas(Formulas(result.model.name, {result.estimator: result}, (), result.model.rounding))


def _blocks(one: Formula) -> list[Block]:
    blocks: list[Block] = [Heading(f"{one.estimator}, for T >= {one.valid_from}")]
    blocks.append(Note("The mean has no closed form.") if one.mean is None else _equation("Mean = ", one.mean))
    if one.variance is None:
        blocks += _expanded(one.expansions)
    else:
        blocks += _equation("Var = ", one.variance), *_leading(one)
    blocks += validity(one.valid_where)
    if one.degenerate_where:
        shown = [text if len(text) < 200 else "a longer equation (see JSON)" for text in one.degenerate_where]
        blocks.append(Note(f"It degenerates where {'; or '.join(shown)}. Ask for such a case with --where."))
    return blocks


def _leading(one: Formula) -> list[Block]:
    try:
        terms = one.leading_terms
    except (LimitError, NoAnswerError) as error:
        return [Note(f"No leading term: {error}.")]
    generic = "" if one.spread.is_numeric else ", for generic parameters"
    return [
        _equation(f"Leading term{_scope(residue, len(terms))}{generic}: ", value)
        for residue, value in enumerate(terms)
        if value != one.variance
    ]


def _expanded(expansions: Sequence[Expansion]) -> list[Block]:
    blocks: list[Block] = []
    for one in expansions:
        terms = [] if one.text == "0" else [_math(one.exact) if len(one.text) <= _WIDTH else "(see JSON)", " + "]
        blocks.append(Paragraph(f"Var{_scope(one.residue, one.modulus)} = ", *terms, _constant(one)))
    rate, coefficient = (_decimal(value) for value in (expansions[0].rate, expansions[0].coefficient))
    bound = Math(f"|R(T)| <= {coefficient} * {rate}**T", rf"|R(T)| \le {coefficient} \cdot {rate}^{{T}}")
    return [
        *blocks,
        Paragraph("Remainder, proved: ", bound),
        Note("The variance has no closed form, so this is its expansion."),
    ]


def _constant(one: Expansion) -> Math:
    ends = f"{one.constant.lower}, {one.constant.upper}"
    return Math(f"c + R(T), with c in [{ends}]", rf"c + R(T), \quad c \in [{ends}]")


def _expansions_text(one: Formula) -> str | None:
    """For CSV, where there is no closed form."""
    if one.variance is not None:
        return None
    return "; ".join(
        f"Var{_scope(e.residue, e.modulus)} = {e.text} + {_constant(e).text} "
        f"and |R(T)| <= {_decimal(e.coefficient)} * {_decimal(e.rate)}**T"
        for e in one.expansions
    )


def _decimal(value: Fraction) -> str:
    """Every digit, since these are short decimals."""
    number = fmpq(value.numerator, value.denominator)
    return decimal_text(number, int(number.p.bit_length() + number.q.bit_length()))


def _scope(residue: int, period: int) -> str:
    return f" for T = {residue} mod {period}" if period > 1 else ""


def _cell(value: sympy.Expr | None) -> Math | None:
    return None if value is None else _math(value)


def _equation(left: str, value: sympy.Expr) -> Paragraph:
    math = _math(value)
    if len(math.text) > _WIDTH:
        return Paragraph(f"{left}a formula of {len(math.text):,} characters, which JSON and CSV give whole")
    return Paragraph(left, math)


def _math(value: sympy.Expr) -> Math:
    return Math(sympy_text(value), sympy_latex(value))
