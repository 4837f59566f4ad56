"""Formulas in the horizon."""

from typing import Any

from cisexact.algebra.expressions.symbolic import sympy_latex, sympy_text
from cisexact.analysis.horizon.formula import Formula, Formulas
from cisexact.errors import LimitError, NoAnswerError
from cisexact.render.document import Block, Cell, Document, Heading, Math, Note, Paragraph, Table
from cisexact.render.views.common import reasons, rounding, title, validity

_WIDTH = 1_500


def formulas(result: Formulas) -> Document:
    found = [one for one in result.estimators.values() if isinstance(one, Formula)]
    rows: list[list[Cell]] = [
        [name, _math(one.mean), _math(one.variance), str(one.valid_from), None]
        if isinstance(one, Formula)
        else [name, None, None, None, one.reason]
        for name, one in result.estimators.items()
    ]
    return Document(
        title(result.model_name, None),
        *(block for one in found for block in _blocks(one)),
        *reasons(result.estimators.values()),
        *rounding(result.rounding),
        data=Table(["estimator", "mean", "variance", "valid_from", "reason"], rows),
    )


def formula(result: Formula) -> Document:
    return formulas(Formulas(result.model.name, {result.estimator: result}, (), result.model.rounding))


def _blocks(one: Formula) -> list[Block]:
    blocks: list[Block] = [
        Heading(f"{one.estimator}, for T >= {one.valid_from}"),
        _equation("Mean = ", one.mean),
        _equation("Var = ", one.variance),
    ]
    try:
        period = len(one.leading_terms)
        for residue, value in enumerate(one.leading_terms):
            scope = f" for T = {residue} mod {period}" if period > 1 else ""
            generic = "" if one.spread.is_numeric else ", for generic parameters"
            blocks += [_equation(f"Leading term{scope}{generic}: ", value)] if value != one.variance else []
    except (LimitError, NoAnswerError) as error:
        blocks.append(Note(f"No leading term: {error}."))
    blocks += validity(one.valid_where)
    if one.degenerate_where:
        shown = [text if len(text) < 200 else "a longer equation (see JSON)" for text in one.degenerate_where]
        blocks.append(Note(f"It degenerates where {'; or '.join(shown)}. Ask for such a case with --where."))
    return blocks


def _equation(left: str, value: Any) -> Paragraph:
    math = _math(value)
    if len(math.text) > _WIDTH:
        return Paragraph(f"{left}a formula of {len(math.text):,} characters, which JSON and CSV give whole")
    return Paragraph(left, math)


def _math(value: Any) -> Math:
    return Math(sympy_text(value), sympy_latex(value))
