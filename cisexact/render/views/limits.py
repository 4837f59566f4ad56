"""Means, biases and variances as the horizon grows without bound."""

from collections.abc import Mapping

from cisexact.analysis.horizon.limits import End, Limit, Limits
from cisexact.analysis.moments.exact import FIELDS
from cisexact.analysis.setting import Unanswered
from cisexact.render.document import Cell, Document, Math, Note, Paragraph, Table, Value
from cisexact.render.views.common import reasons, rounding, title, validity

Answers = Mapping[str, Limit | Unanswered]


def limits(result: Limits) -> Document:
    return Document(
        title(f"{result.model_name}, T = oo", None, result.episodes),
        _value(result.value_end),
        _table(result.estimators),
        *_ranking(result),
        *_notes(result.estimators, result.valid_where),
        *reasons(result.estimators.values()),
        *validity(result.valid_where),
        *rounding(result.rounding),
        data=_data(result.estimators),
    )


def limit(result: Limit) -> Document:
    answers = {result.estimator: result}
    return Document(
        title(f"{result.estimator}, T = oo", None, result.episodes),
        _value(result.ends["value"]),
        _table(answers),
        *_notes(answers, result.valid_where),
        *validity(result.valid_where),
        data=_data(answers),
    )


def _cell(end: End) -> Cell:
    if end.tendency is None:
        return None
    if end.tendency.infinite:
        return Math(str(end.tendency), r"\infty" if end.tendency.value > 0 else r"-\infty")
    return Value(end.tendency.value, decimal=True)


def _value(end: End) -> Paragraph:
    where = f" where {', '.join(end.where)}" if end.where else ""
    return Paragraph("Value of the target policy: ", _cell(end) or f"no proved limit: {end.reason}", where)


def _biased(answers: Answers) -> bool:
    return any(one.ends["bias"].text != "0" for one in answers.values() if isinstance(one, Limit))


def _shown(answers: Answers) -> tuple[str, ...]:
    """Without any bias the MSE would only repeat the variance."""
    return FIELDS if _biased(answers) else FIELDS[:-1]


def _label(field: str) -> str:
    return "MSE" if field == "mse" else field


def _cells(answer: Limit | Unanswered, fields: tuple[str, ...]) -> list[Cell]:
    return [_cell(answer.ends[field]) if isinstance(answer, Limit) else None for field in fields]


def _table(answers: Answers) -> Table:
    fields = _shown(answers)
    return Table(["estimator", *map(_label, fields)], ([name, *_cells(one, fields)] for name, one in answers.items()))


def _data(answers: Answers) -> Table:
    rows = []
    for name, one in answers.items():
        reason = one.reason if isinstance(one, Unanswered) else " ".join(_remarks(one, FIELDS))
        rows.append([name, *_cells(one, FIELDS), reason or None])
    return Table(["estimator", *FIELDS, "reason"], rows)


def _remarks(answer: Limit, fields: tuple[str, ...]) -> list[str]:
    found = []
    for field in fields:
        end = answer.ends[field]
        if end.reason:
            found.append(f"The {_label(field)} has no proved limit: {end.reason}.")
        elif end.where:
            infinite = answer.infinite_elsewhere and field == "variance"
            elsewhere = "it is infinite" if infinite else "it is undecided, so give the parameters values"
            found.append(f"The {_label(field)} is as shown where {', '.join(end.where)}; elsewhere {elsewhere}.")
    return found


def _notes(answers: Answers, shared: tuple[str, ...]) -> list[Note]:
    names: dict[str, list[str]] = {}
    for name, one in answers.items():
        if isinstance(one, Limit):
            further = [condition for condition in one.valid_where if condition not in shared]
            for remark in _remarks(one, _shown(answers)) + ([f"Also needs {', '.join(further)}."] if further else []):
                names.setdefault(remark, []).append(name)
    return [Note(f"{', '.join(group)}: {remark}") for remark, group in names.items()]


def _ranking(result: Limits) -> list[Paragraph]:
    groups = result.ranking or ()
    if len(groups) < 2:
        return []
    order = " < ".join(" = ".join(tied) for tied in groups)
    return [Paragraph(f"Ranking by the limit of the {'MSE' if _biased(result.estimators) else 'variance'}: {order}")]
