"""Means, biases, variances and the ranking."""

from collections.abc import Mapping

from cisexact.algebra.exact import Exact
from cisexact.analysis.moments import FIELDS, Comparison, Moments
from cisexact.analysis.setting import Unanswered
from cisexact.render.document import Cell, Document, Paragraph, Table, Value
from cisexact.render.views.common import reasons, rounding, title, validity

Answers = Mapping[str, Moments | Unanswered]


def comparison(result: Comparison) -> Document:
    return Document(
        title(result.model_name, result.horizon, result.episodes),
        _value(result.exact_value),
        _table(result.estimators),
        *_ranking(result),
        *reasons(result.estimators.values()),
        *validity(result.valid_where),
        *rounding(result.rounding),
        data=_data(result.estimators),
    )


def moments(result: Moments) -> Document:
    answers = {result.estimator: result}
    return Document(
        title(result.estimator, result.horizon, result.episodes),
        _value(result.exact.value),
        _table(answers),
        *validity(result.valid_where),
        data=_data(answers),
    )


def _value(value: Exact) -> Paragraph:
    return Paragraph("Value of the target policy: ", Value(value, decimal=True))


def _biased(answers: Answers) -> bool:
    return any(one.exact.bias for one in answers.values() if isinstance(one, Moments))


def _table(answers: Answers) -> Table:
    """Without any bias the MSE would only repeat the variance."""
    fields = FIELDS if _biased(answers) else FIELDS[:-1]
    rows = ([name, *_cells(one, fields)] for name, one in answers.items())
    return Table(["estimator", *("MSE" if field == "mse" else field for field in fields)], rows)


def _data(answers: Answers) -> Table:
    rows = (
        [name, *_cells(one, FIELDS), one.reason if isinstance(one, Unanswered) else None]
        for name, one in answers.items()
    )
    return Table(["estimator", *FIELDS, "reason"], rows)


def _cells(answer: Moments | Unanswered, fields: tuple[str, ...]) -> list[Cell]:
    if isinstance(answer, Unanswered):
        return [None] * len(fields)
    return [Value(getattr(answer.exact, field), decimal=True) for field in fields]


def _ranking(result: Comparison) -> list[Paragraph]:
    groups = result.ranking or ()
    if sum(map(len, groups)) < 2:
        return []
    order = " < ".join(" = ".join(tied) for tied in groups)
    return [Paragraph(f"Ranking by {'MSE' if _biased(result.estimators) else 'variance'}: {order}")]
