"""Enclosures of means, biases and variances, and as much of the ranking as they prove."""

from collections.abc import Mapping

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.analysis.moments.enclosures import EnclosedComparison, EnclosedMoments
from cisexact.analysis.moments.exact import FIELDS
from cisexact.analysis.setting import Unanswered
from cisexact.render.document import Block, Cell, Document, Math, Note, Paragraph, Table
from cisexact.render.views.common import reasons, rounding, title

Answers = Mapping[str, EnclosedMoments | Unanswered]

_LABEL = Note("Each [lower, upper] is a certified enclosure: the exact value is proved to lie in it.")


def comparison(result: EnclosedComparison) -> Document:
    return Document(
        title(result.model_name, result.horizon, result.episodes),
        *_body(result.value, result.estimators),
        *_ranking(result),
        *_notes(result.estimators),
        *reasons(result.estimators.values()),
        *rounding(result.rounding),
        data=_data(result.estimators),
    )


def moments(result: EnclosedMoments) -> Document:
    answers = {result.estimator: result}
    heading = title(result.estimator, result.horizon, result.episodes)
    return Document(heading, *_body(result.value, answers), *_notes(answers), data=_data(answers))


def _maybe_biased(answers: Answers) -> bool:
    return any(one.bias != Enclosure.exact(0) for one in answers.values() if isinstance(one, EnclosedMoments))


def _body(value: Enclosure, answers: Answers) -> list[Block]:
    fields = FIELDS if _maybe_biased(answers) else FIELDS[:-1]
    rows = ([name, *(getattr(one, field, None) for field in fields)] for name, one in answers.items())
    columns = ["estimator", *("MSE" if field == "mse" else field for field in fields)]
    return [Paragraph("Value of the target policy: ", value), Table(columns, rows)]


def _data(answers: Answers) -> Table:
    columns = [f"{field}_{end}" for field in FIELDS for end in ("lower", "upper")]
    rows = ([name, *_bounds(one), getattr(one, "reason", None)] for name, one in answers.items())
    return Table(["estimator", *columns, "reason"], rows)


def _bounds(answer: EnclosedMoments | Unanswered) -> list[Cell]:
    if isinstance(answer, Unanswered):
        return [None] * (2 * len(FIELDS))
    return [Math(text, text) for field in FIELDS for text in getattr(answer, field).to_dict().values()]


def _notes(answers: Answers) -> list[Note]:
    return [_LABEL, *(Note(f"{name}: {note}.") for name, one in answers.items() for note in getattr(one, "notes", ()))]


def _ranking(result: EnclosedComparison) -> list[Paragraph]:
    if sum(map(len, result.groups)) < 2:
        return []
    order = " < ".join(group[0] if len(group) == 1 else f"({', '.join(group)})" for group in result.groups)
    caveat = "" if result.ranking else "; enclosures overlap within parentheses, so the order there is undecided"
    return [Paragraph(f"Ranking by {'MSE' if _maybe_biased(result.estimators) else 'variance'}: {order}{caveat}")]
