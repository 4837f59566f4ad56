"""Growth in the horizon, and rankings."""

from collections.abc import Iterable, Iterator, Sequence

from cisexact.algebra.expressions.symbolic import sympy_latex
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.sequences.orders import UNIT, VANISHED, Order
from cisexact.analysis.horizon.growth import Growth
from cisexact.analysis.horizon.orders import EstimatorGrowth
from cisexact.analysis.horizon.rankings import Ranking
from cisexact.render.document import Block, Cell, Document, Heading, Math, Note, Paragraph, Table
from cisexact.render.views.common import rounding, title

_WIDTH = 24
_CHANGES_SHOWN = 12
_SYMBOLS = {"Theta": r"\Theta", "Omega": r"\Omega", "O": "O"}


def growth(result: Growth) -> Document:
    head = Document(title(result.model_name, None)) + _orders(list(result.estimators.values()))
    rankings: list[Block] = [Paragraph(f"{one.first} and {one.second}: {_story(one)}") for one in result.rankings]
    if rankings:
        rankings.insert(0, Heading("The lower variance"))
    return head + Document(*rankings, *rounding(result.rounding))


def estimator_growth(result: EstimatorGrowth) -> Document:
    return _orders([result])


def _orders(found: Sequence[EstimatorGrowth]) -> Document:
    claims = [(one, *claim) for one in found for claim in _claims(one)]
    named: list[Algebraic] = []
    for *_, order, _ in claims:
        if order is not None and not _is_short(order.rate) and order.rate not in named:
            named.append(order.rate)
    rows: list[list[Cell]] = []
    data: list[list[Cell]] = []
    for one, symbol, order, scope in claims:
        rows.append([one.estimator, one.kind, order and _math(symbol, order, named), scope])
        numbers: list[Cell] = [None] * 4
        if order is not None:
            numbers = [*map(order.rate.to_dict().get, ("exact", "decimal")), str(order.degree), str(order.log_power)]
        data.append([one.estimator, one.kind, symbol or None, scope, *numbers, one.reason])
    columns = ["estimator", "class", "relation", "horizons", "rate", "rate_decimal", "degree", "log_power", "reason"]
    return Document(
        Table(["estimator", "class", "variance", "horizons"], rows),
        *(Note(_definition(i, rate)) for i, rate in enumerate(named, 1)),
        *(Note(f"{one.estimator}: {one.reason.rstrip('.')}.") for one in found if one.reason),
        data=Table(columns, data),
    )


def _claims(one: EstimatorGrowth) -> Iterator[tuple[str, Order | None, str | None]]:
    period = len(one.residues)
    for residue, order in enumerate(one.residues):
        yield "Theta", order, f"T = {residue} mod {period}" if period > 1 else "all large"
    if one.bounds is not None:
        if one.bounds.lower is not None:
            yield "Omega", one.bounds.lower, "all large" if one.bounds.always else "infinitely many"
        yield "O", one.bounds.upper, "all large"
    elif not period:
        yield "", None, None


def _is_short(rate: Algebraic) -> bool:
    return rate.rational is not None and len(rate.text()) <= _WIDTH


def _definition(index: int, rate: Algebraic) -> str:
    exact = rate.text()
    shown = exact if len(exact) <= 8 * _WIDTH else "an algebraic number that JSON and CSV give exactly"
    return f"r{index} is about {rate.decimal()}: {shown}."


def _math(symbol: str, order: Order, named: Sequence[Algebraic]) -> Math:
    if order == VANISHED:
        return Math("0", "0")
    parts = [*_power("T", "T", order.degree), *_power("log(T)", r"\log(T)", order.log_power)]
    if order.rate in named:
        index = named.index(order.rate) + 1
        parts.append((f"r{index}^T", f"r_{{{index}}}^T"))
    elif order.rate != UNIT:
        text, latex = order.rate.text(), sympy_latex(order.rate.to_sympy())
        parts.append((f"({text})^T", rf"\left({latex}\right)^T") if "/" in text else (f"{text}^T", f"{latex}^T"))
    text, latex = (" ".join(side) for side in zip(*parts or [("1", "1")], strict=True))
    return Math(f"{symbol}({text})", rf"{_SYMBOLS[symbol]}\left({latex}\right)")


def _power(text: str, latex: str, exponent: int) -> list[tuple[str, str]]:
    if exponent == 1:
        return [(text, latex)]
    return [(f"{text}^{exponent}", f"{latex}^{{{exponent}}}")] if exponent else []


def _story(one: Ranking) -> str:
    why = f" ({one.reason.rstrip('.')})" if one.reason else ""
    if not one.pattern:
        return f"undecided{why}."
    scope = "for all large T" if one.horizon is None else f"from T = {one.horizon} on"
    if one.horizon is not None and one.changes is None:
        scope += ", and perhaps sooner"
    period = len(one.pattern)
    if period == 1:
        return "; ".join([*_earlier(one), f"{one.pattern[0] or 'a tie'} {scope}"]) + f"{why}."
    cycle = ", ".join(f"{name or 'a tie'} at T = {residue} mod {period}" for residue, name in enumerate(one.pattern))
    return "; ".join([*_earlier(one), f"it never settles: {scope}, {cycle}"]) + f"{why}."


def _earlier(one: Ranking) -> Iterable[str]:
    if one.changes is None or one.horizon is None:
        return []
    changes = [change for change in one.changes if change.horizon < one.horizon]
    ends = [*(change.horizon - 1 for change in changes[1:]), one.horizon - 1]
    spans = [
        f"{lower or 'a tie'} at T = {first}" + (f"..{last}" if last > first else "")
        for (first, lower), last in zip(changes, ends, strict=False)
    ]
    hidden = len(spans) - _CHANGES_SHOWN
    return [*spans[:_CHANGES_SHOWN], f"{hidden:,} more, which JSON lists"] if hidden > 0 else spans
