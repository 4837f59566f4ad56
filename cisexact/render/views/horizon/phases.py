"""This view shows the cells of a phase diagram."""

from cisexact.algebra.expressions.symbolic import sympy_text
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.sequences.recurrences.recurrent import ROOT_ZERO
from cisexact.analysis.horizon.phases.cells import Cell as Phase, Term
from cisexact.analysis.horizon.phases.diagram import Phases
from cisexact.render.document import Document, Math, Remark, Table, TableCell
from cisexact.render.views.common import noted, rounding, title, whole
from cisexact.render.views.horizon.orders import Abbreviations, order_text

_WIDTH = 44


def phases(result: Phases) -> Document:
    names, rows, data = Abbreviations(result.parameters), list[list[TableCell]](), list[list[TableCell]]()
    reasons: dict[str, None] = {}
    for estimator, cells in result.estimators.items():
        for cell in cells:
            terms, always, reason, *_ = cell.behavior
            reasons |= {f"{estimator}: {reason.rstrip('.')}.": None} if reason else {}
            place, every = _place(cell, names), " and ".join(cell.conditions)
            for residue, term in enumerate(terms or [None]):
                scope = "" if term is None else "all large" if always else "infinitely many"
                scope += f" T = {residue} mod {len(terms)}" * (len(terms) > 1)
                rows.append([estimator, place, cell.kind, term and _order(term, names), scope or None])
                found = (None,) * 3 if term is None else (term.rate_text, sympy_text(term.polynomial), str(term.degree))
                data.append([estimator, every, cell.kind, scope or None, *map(whole, found), reason])
    columns = ["estimator", "conditions", "class", "horizons", "rate", "polynomial", "degree", "reason"]
    partly = any(not cell.behavior.always for cells in result.estimators.values() for cell in cells)
    document = Document(
        title(result.model_name, None),
        Table(["estimator", " and ".join(result.parameters), "class", "variance", "horizons"], rows),
        *([Remark(f"Within {', '.join(result.region.describe())}.")] * (len(result.parameters) > 1)),
        *names.notes(),
        *([Remark("At infinitely many horizons the variance has that order, and at none a higher one.")] * partly),
        *map(Remark, reasons),
        *rounding(result.rounding),
        data=Table(columns, data),
    )
    return noted(document, result.notes)


def _order(term: Term, names: Abbreviations) -> Math:
    if term.factor == ROOT_ZERO:
        return Math("0", "0")
    if (rate := term.rate_text) is None:
        which = f"real root, with {term.rank} above it," if term.rank else "largest real root"
        return order_text("Theta", term.degree, names("r", sympy_text(term.polynomial), f"the {which} of "))
    return order_text(
        "Theta", term.degree, None if not term.side else rate if len(rate) <= _WIDTH else names("r", rate)
    )


def _place(cell: Phase, names: Abbreviations) -> str:
    if cell.interval is not None:
        ends = (end for end in cell.interval[:2] if isinstance(end, Algebraic) and len(end.text()) > _WIDTH // 2)
        return cell.interval.describe({x: names.number("e", x).text for x in ends})
    texts = (
        str(one)
        if len(str(one)) <= _WIDTH
        else f"{names('f', str(one.value)).text} {one.relation.replace('==', '=')} 0"
        for one in cell.own
    )
    return ", ".join(texts) or "everywhere"
