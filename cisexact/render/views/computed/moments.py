"""One view shows every table of moments: exact, in pieces, enclosed, or as a limit in the horizon or the episodes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.analysis.moments.exact import EXTRAS, Comparison
from cisexact.analysis.moments.figures import End, Figure, Piecewise, is_zero
from cisexact.analysis.moments.table import ResultRow, ResultTable, Row
from cisexact.analysis.setting import Unanswered
from cisexact.render.document import Block, Document, Heading, Math, Paragraph, Remark, Table, TableCell, Value
from cisexact.render.views.common import noted, notes_of, reasons, remarks, rounding, title, validity_remarks, whole

Answers: TypeAlias = Mapping[str, ResultRow | Unanswered]
Figures: TypeAlias = Mapping[str, Figure]

_LABELS: Mapping[str, str | Math] = {"mse": "MSE", "weight_error": Math("ε_w", r"\varepsilon_w")}
_CERTIFIED = Remark("Each [lower, upper] is a certified enclosure: the exact value is proved to lie in it.")
_ASYMPTOTIC = Remark(
    "These are limits as the number n of episodes grows. The asymptotic bias is that of n (mean - its limit), and the "
    "asymptotic variance that of n Var."
)


def comparison(result: ResultTable[Row]) -> Document:
    covariances = result.covariances or {} if isinstance(result, Comparison) else {}
    pairs = [[", ".join(pair), _cell(one)] for pair, one in covariances.items() if not isinstance(one, Unanswered)]
    return _document(
        result,
        result.model_name,
        result.value_figure,
        result.estimators,
        ranking=_ranking(result),
        closing=[*rounding(result.rounding)],
        more=[*([Table(["estimators", "covariance"], pairs)] if pairs else []), *reasons(covariances.values())],
        covariances=covariances,
    )


def moments(result: ResultRow) -> Document:
    return _document(result, result.estimator, result.figures["value"], {result.estimator: result})


def _document(
    result: ResultTable[Row] | ResultRow,
    name: str,
    value: Figure,
    answers: Answers,
    *,
    ranking: Sequence[Block] = (),
    more: Sequence[Block] = (),
    closing: Sequence[Block] = (),
    covariances: Mapping[tuple[str, str], Figure | Unanswered] | None = None,
) -> Document:
    figures = {name: _figures(one) for name, one in answers.items()}
    # Without any bias the MSE would only repeat the variance.
    shown = [field for field in result.COLUMNS if field != "mse" or _biased(answers)]
    extras = [field for field in EXTRAS if any(field in row for row in figures.values())]
    having = {name: row for name, row in figures.items() if row.keys() & extras}
    enclosed = any(
        isinstance(_cell(one), Enclosure) for row in (*figures.values(), {"": value}) for one in row.values()
    )
    document = Document(
        _title(name, result),
        _value(value),
        _table(figures, shown),
        *ranking,
        *([_table(having, extras)] if extras else []),
        *more,
        *([_CERTIFIED] if enclosed else []),
        *([_ASYMPTOTIC] if result.episodes == "oo" else []),
        *remarks(_conditions(answers, shown, result.valid_where)),
        *reasons(answers.values()),
        *validity_remarks(result.valid_where),
        *closing,
        data=_data(answers, [*result.COLUMNS, *extras], covariances or {}, exact=not isinstance(value, Enclosure)),
    )
    return noted(document, notes_of(answers))


def _title(name: str, result: ResultTable[Row] | ResultRow) -> Heading:
    if isinstance(result.episodes, str):
        return title(f"{name}, T = {result.horizon}, n = oo", None)
    return title(f"{name}, T = {result.horizon}", None, result.episodes)


def _figures(answer: ResultRow | Unanswered) -> Figures:
    return answer.enclosure or {} if isinstance(answer, Unanswered) else answer.figures


def _cell(figure: Figure | None) -> TableCell:
    if isinstance(figure, Piecewise):
        from cisexact.algebra.expressions.symbolic import sympy_latex

        return Math(str(figure), sympy_latex(figure.to_sympy()))
    if not isinstance(figure, End):
        return figure if figure is None or isinstance(figure, Enclosure) else Value(figure, decimal=True)
    if figure.tendency is None:
        return figure.enclosure
    if figure.tendency.infinite:
        return Math(str(figure.tendency), r"\infty" if figure.text == "oo" else r"-\infty")
    return Value(figure.tendency.value, decimal=True)


def _value(value: Figure) -> Paragraph:
    if not isinstance(value, End):
        return Paragraph("Value of the target policy: ", _cell(value) or "")
    where = f" where {', '.join(value.where)}" if value.where else ""
    return Paragraph("Value of the target policy: ", _cell(value) or f"no proved limit: {value.reason}", where)


def _biased(answers: Answers) -> bool:
    return any("bias" in row and not is_zero(row["bias"]) for row in map(_figures, answers.values()))


def _label(field: str) -> str | Math:
    return _LABELS.get(field, field.replace("_", " "))


def _table(figures: Mapping[str, Figures], fields: Sequence[str]) -> Table:
    rows = (
        [title, *(_cell(part.get(field)) for field in fields)]
        for name, row in figures.items()
        for title, part in _pieces(name, row)
    )
    return Table(["estimator", *map(_label, fields)], rows)


def _pieces(name: str, row: Figures) -> Iterator[tuple[str, Figures]]:
    """A row for each piece. The figures of one estimator that are in pieces all have the same intervals."""
    split = next((figure for figure in row.values() if isinstance(figure, Piecewise)), None)
    if split is None:
        yield name, row
        return
    for index, (interval, _) in enumerate(split.parts):
        part = {field: one.parts[index][1] if isinstance(one, Piecewise) else one for field, one in row.items()}
        yield f"{name}, {split.name} in {interval}", part


def _ranking(result: ResultTable[Row]) -> list[Paragraph]:
    groups = result.groups
    if sum(map(len, groups)) < 2 or (result.horizon == "oo" and len(groups) < 2):
        return []
    order = " < ".join(" = ".join(one) if result.is_tie(one) else f"({', '.join(one)})" for one in groups)
    decided = all(map(result.is_tie, groups))
    caveat = "" if decided else "; enclosures overlap within parentheses, so the order there is undecided"
    measure = "asymptotic variance" if result.episodes == "oo" else "MSE" if _biased(result.estimators) else "variance"
    return [Paragraph(f"Ranking by {'the limit of the ' if result.horizon == 'oo' else ''}{measure}: {order}{caveat}")]


def _conditions(answers: Answers, shown: Sequence[str], shared: Sequence[str]) -> Iterator[tuple[str, str]]:
    for name, one in answers.items():
        if isinstance(one, ResultRow):
            yield from ((name, f": {remark}") for remark in _remarks(one, shown))
            if further := [condition for condition in one.valid_where if condition not in shared]:
                yield name, f" also needs: {', '.join(further)}."


def _remarks(answer: ResultRow, fields: Sequence[str]) -> Iterator[str]:
    """Why a limit is missing, or where it holds."""
    for field in fields:
        if not isinstance(end := answer.figures.get(field), End):
            continue
        if end.reason and not end.enclosure:
            yield f"The {_label(field)} has no proved limit: {end.reason}."
        elif end.where:
            infinite = field == "variance" and getattr(answer, "infinite_elsewhere", False)
            elsewhere = "it is infinite" if infinite else "it is undecided, so give the parameters values"
            yield f"The {_label(field)} is as shown where {', '.join(end.where)}; elsewhere {elsewhere}."


def _data(
    answers: Answers, fields: Sequence[str], covariances: Mapping[tuple[str, str], Figure | Unanswered], *, exact: bool
) -> Table:
    """A row for each estimator. Bounds and covariances have columns of their own, after those that are always there."""
    cells = {name: {field: _cell(_figures(one).get(field)) for field in fields} for name, one in answers.items()}
    enclosed = not exact or any(isinstance(cell, Enclosure) for row in cells.values() for cell in row.values())
    others = list(dict.fromkeys(name for pair in covariances for name in pair))

    def covariance(first: str, second: str) -> TableCell:
        found = covariances.get((first, second), covariances.get((second, first)))
        return cells[first]["variance"] if first == second else None if isinstance(found, Unanswered) else _cell(found)

    def row(name: str, answer: ResultRow | Unanswered) -> list[TableCell]:
        values = [None if isinstance(cell, Enclosure) else cell for cell in cells[name].values()]
        bounds = [bound for cell in cells[name].values() for bound in _bounds(cell)] if enclosed else []
        reason = answer.reason if isinstance(answer, Unanswered) else " ".join(_remarks(answer, fields)) or None
        paired = [covariance(name, other) if name in others else None for other in others]
        return [name, *values, reason, *bounds, *paired] if exact else [name, *bounds, reason]

    ends = [f"{field}_{end}" for field in fields for end in ("lower", "upper")] if enclosed else []
    columns = [*fields, "reason", *ends, *(f"covariance_{name}" for name in others)] if exact else [*ends, "reason"]
    return Table(["estimator", *columns], (row(name, answer) for name, answer in answers.items()))


def _bounds(cell: TableCell) -> list[TableCell]:
    return [whole(text) for text in cell.to_dict().values()] if isinstance(cell, Enclosure) else [None, None]
