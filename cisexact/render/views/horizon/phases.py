"""The cells of a phase diagram."""

from cisexact.algebra.expressions.symbolic import sympy_latex, sympy_text
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.sequences.recurrences.recurrent import ROOT_ZERO
from cisexact.analysis.horizon.phases.cells import Cell as Phase, Term
from cisexact.analysis.horizon.phases.diagram import Phases
from cisexact.render.document import Cell, Document, Math, Note, Table
from cisexact.render.views.common import rounding, title

_WIDTH = 44
_LONGEST = 400


class Names:
    """Short names for the rates, ends and conditions that are too long for a table, with their definitions."""

    def __init__(self) -> None:
        self.defined: dict[str, str] = {}

    def __call__(self, stem: str, meaning: str) -> str:
        count = sum(name.startswith(stem) for name in self.defined.values())
        return self.defined.setdefault(meaning, f"{stem}{count + 1}")

    def notes(self) -> list[Note]:
        return [Note(f"{name} is {meaning}.") for meaning, name in self.defined.items()]


def phases(result: Phases) -> Document:
    names, rows, data = Names(), list[list[Cell]](), list[list[Cell]]()
    reasons: dict[str, None] = {}
    for estimator, cells in result.estimators.items():
        for cell in cells:
            terms, always, reason, *_ = cell.behavior
            reasons |= {f"{estimator}: {reason.rstrip('.')}.": None} if reason else {}
            place, whole = _place(cell, names), " and ".join(cell.conditions)
            for residue, term in enumerate(terms or [None]):
                scope = "" if term is None else "all large" if always else "infinitely many"
                scope += f" T = {residue} mod {len(terms)}" * (len(terms) > 1)
                rows.append([estimator, place, cell.kind, term and order(term, names), scope or None])
                rate = term and term.to_dict()["rate"]
                found = [rate["exact"], rate["polynomial"], str(term.degree)] if rate and term else [None] * 3
                data.append([estimator, whole, cell.kind, scope or None, *found, reason])
    columns = ["estimator", "conditions", "class", "horizons", "rate", "polynomial", "degree", "reason"]
    partly = any(not cell.behavior.always for cells in result.estimators.values() for cell in cells)
    return Document(
        title(result.model_name, None),
        Table(["estimator", " and ".join(result.parameters), "class", "variance", "horizons"], rows),
        *([Note(f"Within {', '.join(result.region.describe())}.")] * (len(result.parameters) > 1)),
        *names.notes(),
        *([Note("At infinitely many horizons the variance has that order, and at none a higher one.")] * partly),
        *map(Note, reasons),
        *rounding(result.rounding),
        data=Table(columns, data),
    )


def order(term: Term, names: Names) -> Math:
    """Such as Theta(T^2 (26/25)^T)."""
    if term.factor == ROOT_ZERO:
        return Math("0", "0")
    parts = [("T", "T") if term.degree == 1 else (f"T^{term.degree}", f"T^{{{term.degree}}}")] * bool(term.degree)
    if term.side:
        if (rate := term.rate) is not None and len(text := sympy_text(rate)) <= _WIDTH:
            parts.append((f"({text})^T", rf"\left({sympy_latex(rate)}\right)^T"))
        else:
            which = f"real root, with {term.rank} above it," if term.rank else "largest real root"
            root = f"the {which} of {_cut(sympy_text(term.polynomial))}"
            name = names("r", root if rate is None else _cut(sympy_text(rate)))
            parts.append((f"{name}^T", f"r_{{{name[1:]}}}^T"))
    text, latex = (" ".join(side) for side in zip(*parts or [("1", "1")], strict=True))
    return Math(f"Theta({text})", rf"\Theta\left({latex}\right)")


def _place(cell: Phase, names: Names) -> str:
    if cell.interval is not None:
        ends = (end for end in cell.interval[:2] if isinstance(end, Algebraic) and len(end.text()) > _WIDTH // 2)
        return cell.interval.describe({x: names("e", f"about {x.decimal(10)}: {_cut(x.text())}") for x in ends})
    texts = (
        str(one)
        if len(str(one)) <= _WIDTH
        else f"{names('f', _cut(str(one.value)))} {one.relation.replace('==', '=')} 0"
        for one in cell.own
    )
    return ", ".join(texts) or "everywhere"


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else "a long expression that JSON and CSV give exactly"
