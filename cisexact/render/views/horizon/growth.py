"""These views show how variances grow with the horizon, and how they rank."""

from collections.abc import Iterable, Iterator, Sequence

from cisexact.algebra.sequences.orders import UNIT, VANISHED, Order
from cisexact.analysis.horizon.growth import Growth
from cisexact.analysis.horizon.orders import EstimatorGrowth
from cisexact.analysis.horizon.rankings import Ranking
from cisexact.render.document import Block, Document, Heading, Math, Paragraph, Remark, Table, TableCell
from cisexact.render.views.common import noted, rounding, tidy, title
from cisexact.render.views.horizon import orders

_WIDTH = 24
_CHANGES_SHOWN = 12


def growth(result: Growth) -> Document:
    head = Document(title(result.model_name, None)) + _orders(list(result.estimators.values()))
    rankings: list[Block] = [Paragraph(f"{one.first} and {one.second}: {_story(one)}") for one in result.rankings]
    if rankings:
        rankings.insert(0, Heading("The lower variance"))
    return head + Document(*rankings, *rounding(result.rounding))


def estimator_growth(result: EstimatorGrowth) -> Document:
    return _orders([result])


def _orders(found: Sequence[EstimatorGrowth]) -> Document:
    names, rows, data = orders.Abbreviations(), list[list[TableCell]](), list[list[TableCell | int]]()
    for one, symbol, order, scope in ((x, *claim) for x in found for claim in _claims(x)):
        rows.append([one.estimator, one.kind, order and _math(symbol, order, names), scope])
        numbers: list[TableCell | int] = [None] * 4
        if order is not None:
            numbers = [*map(order.rate.to_dict().get, ("exact", "decimal")), order.degree, order.log_power]
        data.append([one.estimator, one.kind, symbol or None, scope, *numbers, one.reason])
    columns = ["estimator", "class", "relation", "horizons", "rate", "rate_decimal", "degree", "log_power", "reason"]
    document = Document(
        Table(["estimator", "class", "variance", "horizons"], rows),
        *names.notes(),
        *(Remark(f"{one.estimator}: {one.reason.rstrip('.')}.") for one in found if one.reason),
        data=tidy(columns, data),
    )
    return noted(document, {one.estimator: one.notes for one in found})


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


def _math(symbol: str, order: Order, names: orders.Abbreviations) -> Math:
    if order == VANISHED:
        return Math("0", "0")
    is_short = order.rate.rational is not None and len(order.rate.text()) <= _WIDTH
    rate = None if order.rate == UNIT else order.rate.text() if is_short else names.number("r", order.rate)
    return orders.order_text(symbol, order.degree, rate, order.log_power)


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
