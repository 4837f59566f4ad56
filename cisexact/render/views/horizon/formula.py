"""These views show formulas in the horizon, as a paper prints them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

import sympy
from flint import fmpq

from cisexact.algebra.expressions.symbolic import sympy_latex, sympy_text
from cisexact.algebra.expressions.tree import Node
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.printing import trees
from cisexact.algebra.sequences.expansions import Expansion
from cisexact.analysis.horizon.formula_results import Formula, Formulas
from cisexact.analysis.horizon.piecewise import PiecewiseFormula
from cisexact.analysis.horizon.readable.form import Defined, Degeneracy, Readable, ResidueCase
from cisexact.analysis.setting import Unanswered
from cisexact.render.document import (
    Block,
    ClaimText,
    Document,
    Equation,
    Heading,
    Inline,
    Math,
    Paragraph,
    Remark,
    Table,
    TableCell,
)
from cisexact.render.views.common import (
    noted,
    notes_of,
    reasons,
    rounding,
    separated,
    tidy,
    title,
    validity_remarks,
    whole,
)

_MEAN, _VARIANCE = Math("Mean", r"\mathrm{Mean}"), Math("Var", r"\mathrm{Var}")


def formulas(result: Formulas) -> Document:
    answers = [part for one in result.estimators.values() for part in _parts(one)]
    found = [one for one in answers if isinstance(one, Formula)]
    is_cut = any(one.spread.is_exact and not one.full and one.brief and one.brief.is_cut for one in found)
    document = Document(
        title(result.model_name, None),
        *(block for one in found for block in _blocks(one)),
        *[Remark("Only the dominant terms are shown. formula --full, or full=True, gives every term exactly.")]
        * is_cut,
        *reasons(result.estimators.values()),
        *rounding(result.rounding),
        data=partial(_data, answers),
    )
    return noted(document, notes_of(result.estimators))


def formula(result: Formula | PiecewiseFormula[Formula]) -> Document:
    return formulas(Formulas(result.model.name, {result.estimator: result}, (), result.model.rounding))


def _parts(one: Formula | PiecewiseFormula[Formula] | Unanswered) -> list[Formula | Unanswered]:
    if not isinstance(one, PiecewiseFormula):
        return [one]
    return [replace(x.value, estimator=f"{one.estimator} with {x.name} in {x.interval}") for x in one.pieces]


def _blocks(one: Formula) -> Iterator[Block]:
    yield Heading(f"{one.estimator}, for ", ClaimText(f"T >= {one.valid_from}"))
    if (shown := one.brief or one.readable) is not None:
        yield from _readable(shown, "" if one.spread.is_numeric else ", for generic parameters")
    spelled = shown and shown.spelled()
    poles = list(spelled.exceptions if spelled else map(Degeneracy, one.degenerate_where))
    if not one.spread.is_exact:
        yield from _remainder(one.expansions, every_digit=one.full or shown is None)
    elif one.full and one.brief is not None and one.brief.is_cut and one.readable is not None:
        yield Remark("In full:")
        yield from _readable(one.readable)
    elif shown is None or (one.full and (one.brief is None or one.brief.is_cut)):
        yield from [Remark("In full:")] * (shown is not None)
        sides = ((_MEAN, one.mean), (_VARIANCE, one.variance))
        yield from (_equation(left, "=", _exact(value)) for left, value in sides if value is not None)
        # The exact form may have poles that the readable one lacks, unless it is that form written out.
        poles += [] if one.quotients else [pole for pole in map(Degeneracy, one.degenerate_where) if pole not in poles]
    yield from [Remark("The mean has no closed form.")] * (not one.mean_form.is_exact)
    yield from validity_remarks(one.valid_where)
    if poles:
        where = separated("; or ", (_pole(pole, spelled) for pole in poles))
        solved = any(pole.equation.partition(" = ")[0].isidentifier() for pole in poles)
        yield Remark("It degenerates where ", *where, ". Ask for such a case with formula --where." if solved else ".")


def _pole(pole: Degeneracy, form: Readable | None) -> Iterator[Inline]:
    if pole.divisor is None or form is None:
        yield ClaimText(pole.equation)
        return
    yield _related(_math(pole.divisor, form), "=", Math("0", "0"))
    yield from () if pole.root_of is None else (" and ", _related(_math(pole.root_of, form), "=", Math("0", "0")))


def _math(node: Node, form: Readable) -> Math:
    return Math(trees.text(node), trees.latex(node, form.latex_names()))


def _readable(found: Readable, generic: str = "") -> Iterator[Block]:
    shown, index = found.spelled(), found.index
    math = partial(_math, form=shown)
    alike: dict[object, list[ResidueCase]] = {}
    for case in shown.cases:
        alike.setdefault(case[1:], []).append(case)
    leading: list[Block] = []
    for case, *others in alike.values():
        horizons = (math(one.horizons.node(index)) for one in (case, *others) if len(shown.cases) > 1)
        scope = separated(" or ", ([_related(Math("T", "T"), "=", one)] for one in horizons))
        yield from [Paragraph("For ", *scope, ":")] * bool(scope)
        yield from [] if case.mean is None else [_equation(_MEAN, "=", math(case.mean))]
        yield _equation(_VARIANCE, "=", math(case.variance))
        yield from [] if case.decimals is None else [_equation(_VARIANCE, "~", math(case.decimals))]
        if case.leading is not None and case.leading != case.variance:
            at = [" for ", *scope] * (len(alike) > 1)
            leading.append(Remark("Leading term", *at, f"{generic}: ", math(case.leading)))
    for place, one in enumerate(shown.definitions):
        yield Equation("      " if place else "where ", *_definition(one, [math(x) if x else None for x in one.nodes]))
    yield from leading


def _definition(one: Defined, nodes: Sequence[Math | None]) -> Iterator[Inline]:
    name, value, decimal, root_of = nodes
    assert name is not None
    exact = name if value is None else _related(name, "=", value)
    summary = rf"{name.latex} = \ldots" if decimal is None else _related(name, "~", decimal).latex
    yield replace(exact if decimal is None else _related(exact, "~", decimal), summary=summary * (value is not None))
    if root_of is not None:
        yield from (f", {one.meaning} ", root_of)
    elif one.meaning:
        moment, _, place = one.meaning.partition(" from ")
        yield from (", which is ", ClaimText(moment), f" from {place}" if place else "")


def _related(left: Math, relation: str, right: Math) -> Math:
    sign = r"\approx" if relation == "~" else relation
    return Math(f"{left.text} {relation} {right.text}", f"{left.latex} {sign} {right.latex}")


def _equation(left: Math, relation: str, right: Math) -> Equation:
    return Equation(_related(left, relation, right))


def _remainder(expansions: Sequence[Expansion], *, every_digit: bool) -> Iterator[Block]:
    bound = _bound(expansions[0])
    yield Remark(
        "The variance has no closed form. This is its expansion, and the rest is proved to be at most ", bound, "."
    )
    for one in expansions if every_digit else ():
        exact = Math(one.text, sympy_latex(one.exact))
        yield Equation(
            _related(_VARIANCE, "=", exact), f"{_scope(one)}, plus that rest and a constant in ", one.constant
        )


def _bound(one: Expansion) -> Math:
    rate, coefficient = _decimal(one.rate), _decimal(one.coefficient)
    latex = rf"{trees.decimal_latex(coefficient)} \cdot \left({trees.decimal_latex(rate)}\right)^{{T}}"
    return Math(f"{coefficient} * {rate}**T", latex)


def _data(answers: Sequence[Formula | Unanswered]) -> Table:
    rows: list[list[TableCell | int]] = [
        [one.estimator, whole(one.text("mean")), whole(one.text("variance")), one.valid_from, None, _expanded(one)]
        if isinstance(one, Formula)
        else [one.estimator, None, None, None, one.reason, None]
        for one in answers
    ]
    return tidy(["estimator", "mean", "variance", "valid_from", "reason", "expansions"], rows)


def _expanded(one: Formula) -> str | None:
    """For CSV, where there is no closed form."""
    if one.spread.is_exact:
        return None
    return "; ".join(
        f"Var{_scope(e)} = {e.text} + c + R(T), with c in [{e.constant.lower}, {e.constant.upper}] "
        f"and |R(T)| <= {_bound(e).text}"
        for e in one.expansions
    )


def _decimal(value: Fraction) -> str:
    """Every digit, since these are short decimals."""
    number = fmpq(value.numerator, value.denominator)
    return decimal_text(number, int(number.p.bit_length() + number.q.bit_length()))


def _scope(one: Expansion) -> str:
    return f" for T = {one.residue} mod {one.modulus}" if one.modulus > 1 else ""


def _exact(value: sympy.Expr) -> Math:
    return Math(sympy_text(value), sympy_latex(value))
