"""Means, biases, variances and the ranking."""

from collections.abc import Mapping

from cisexact.algebra.numbers.exact import Exact
from cisexact.analysis.moments.exact import EXTRAS, FIELDS, Comparison, Moments
from cisexact.analysis.setting import Unanswered
from cisexact.render.document import Block, Cell, Document, Math, Note, Paragraph, Table, Value
from cisexact.render.views.common import reasons, rounding, title, validity

Answers = Mapping[str, Moments | Unanswered]


def comparison(result: Comparison) -> Document:
    return Document(
        title(result.model_name, result.horizon, result.episodes),
        _value(result.exact_value),
        _table(result.estimators),
        *_ranking(result),
        *_extras(result.estimators),
        *_covariances(result),
        *_notes(result.estimators, result.valid_where),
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
        *_extras(answers),
        *_notes(answers, result.valid_where),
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
    fields = (*FIELDS, *_extra_fields(answers))
    rows = (
        [name, *_cells(one, fields), one.reason if isinstance(one, Unanswered) else None]
        for name, one in answers.items()
    )
    return Table(["estimator", *fields, "reason"], rows)


def _cells(answer: Moments | Unanswered, fields: tuple[str, ...]) -> list[Cell]:
    if isinstance(answer, Unanswered):
        return [None] * len(fields)
    values = (getattr(answer.exact, field) for field in fields)
    return [None if value is None else Value(value, decimal=True) for value in values]


def _extra_fields(answers: Answers) -> tuple[str, ...]:
    exact = [one.exact for one in answers.values() if isinstance(one, Moments)]
    return tuple(field for field in EXTRAS if any(getattr(one, field) is not None for one in exact))


def _extras(answers: Answers) -> list[Table]:
    fields = _extra_fields(answers)
    rows = [[name, *cells] for name, one in answers.items() if any(cells := _cells(one, fields))]
    titles = (Math("ε_w", r"\varepsilon_w") if field == "weight_error" else field.replace("_", " ") for field in fields)
    return [Table(["estimator", *titles], rows)] if rows else []


def _covariances(result: Comparison) -> list[Block]:
    pairs = result.covariances or {}
    rows: list[list[Cell]] = [
        [", ".join(pair), Value(one, decimal=True)] for pair, one in pairs.items() if not isinstance(one, Unanswered)
    ]
    return [*([Table(["estimators", "covariance"], rows)] if rows else []), *reasons(pairs.values())]


def _notes(answers: Answers, shared: tuple[str, ...]) -> list[Note]:
    notes = []
    for name, one in answers.items():
        if isinstance(one, Moments):
            further = [condition for condition in one.valid_where if condition not in shared]
            notes += [Note(f"{name}: {note}.") for note in one.notes]
            notes += [Note(f"{name} also needs: {', '.join(further)}.")] if further else []
    return notes


def _ranking(result: Comparison) -> list[Paragraph]:
    groups = result.ranking or ()
    if sum(map(len, groups)) < 2:
        return []
    order = " < ".join(" = ".join(tied) for tied in groups)
    return [Paragraph(f"Ranking by {'MSE' if _biased(result.estimators) else 'variance'}: {order}")]
