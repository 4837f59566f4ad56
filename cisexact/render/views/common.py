"""Many views share these pieces, such as titles, notes and shortened numbers."""

from collections.abc import Iterable, Mapping, Sequence

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.exact import Exact, RationalFunction, bit_size
from cisexact.analysis.setting import Notes, Unanswered
from cisexact.estimators.estimator import Estimator
from cisexact.render.document import (
    ClaimText,
    Document,
    Heading,
    Inline,
    Math,
    Remark,
    Rounded,
    Table,
    TableCell,
    Value,
)

_EXACT_BITS = 48


def title(name: str, horizon: int | None, episodes: int = 1) -> Heading:
    parts = [name, "" if horizon is None else f"T = {horizon}", f"mean of {episodes} episodes" if episodes > 1 else ""]
    return Heading(", ".join(filter(None, parts)))


def short_value(value: Exact) -> Value | Rounded:
    """A formula or a short fraction whole, and a long fraction to six digits. JSON has every digit."""
    return Value(value) if isinstance(value, RationalFunction) or bit_size(value) <= _EXACT_BITS else Rounded(value)


def outward(bounds: Enclosure, digits: int) -> Enclosure:
    return Enclosure(bounds.lower.rounded(digits, up=False), bounds.upper.rounded(digits, up=True))


def separated(separator: str, items: Iterable[Iterable[Inline]]) -> list[Inline]:
    """As ``str.join``, for items that each have several parts."""
    return [part for item in items for part in (separator, *item)][1:]


def tidy(columns: Iterable[str], rows: Iterable[Iterable[TableCell | int]]) -> Table:
    """A table for CSV, in which whole numbers and truth values are spelled as in JSON."""
    return Table(columns, ([whole(str(x).lower()) if isinstance(x, int) else x for x in row] for row in rows))


def whole(text: str | None) -> Math | None:
    """A formula for CSV, where plain text that starts with a minus sign would get an apostrophe."""
    return None if text is None else Math(text, "")


def validity_remarks(conditions: Sequence[str]) -> list[Remark]:
    return [Remark("Valid where ", ClaimText(", ".join(conditions)), ".")] if conditions else []


def gradients_of(estimators: Iterable[Estimator]) -> list[str]:
    """The parameters in which they are differentiated. A gradient keeps its estimator's name, which does not say so."""
    return list(dict.fromkeys(one.derivative for one in estimators if one.derivative))


def rounding(change: Exact) -> list[Remark]:
    return (
        [Remark("Floats in the model were read as fractions; the largest change is ", Rounded(change, 2), ".")]
        if change
        else []
    )


def abridged(shown: int, count: int, things: str, rest: str = "; JSON has all") -> list[Remark]:
    return [Remark(f"{shown:,} of {count:,} {things} are shown{rest}.")] if shown < count else []


def remarks(pairs: Iterable[tuple[str, str]]) -> list[Remark]:
    """From pairs of an estimator's name and the rest of a sentence: each remark once, after all of its names."""
    names: dict[str, list[str]] = {}
    for name, remark in pairs:
        names.setdefault(remark, []).append(name)
    return [Remark(f"{', '.join(group)}{remark}") for remark, group in names.items()]


def notes_of(answers: Mapping[str, object]) -> Notes:
    """Where each answer has its own. An `Unanswered` has none."""
    return {name: getattr(one, "notes", ()) for name, one in answers.items()}


def noted(document: Document, notes: Notes) -> Document:
    """With the estimators' notes at the end, and for CSV in a last column. Every view of estimators ends in this."""
    if not (said := remarks((name, f": {note}.") for name, own in notes.items() for note in own)):
        return document

    def data() -> Table:
        table = document.data() if callable(document.data) else document.data
        assert table is not None
        cells: dict[TableCell, str] = {name: "; ".join(own) for name, own in notes.items()}
        every = " ".join(str(one.parts[0]) for one in said)  # for a row that is a path, or a piece of a formula
        return Table([*table.columns, "notes"], ([*row, cells.get(row[0], every)] for row in table.rows))

    return Document(*document.blocks, *said, data=data)


def reasons(answers: Iterable[object]) -> list[Remark]:
    """Each reason once, with the estimators that it is about."""
    names: dict[tuple[str, bool], list[str]] = {}
    for one in answers:
        if isinstance(one, Unanswered):
            names.setdefault((one.reason, bool(one.enclosure)), []).append(one.estimator)
    return [
        Remark(f"{', '.join(group)} {'have' if group[1:] else 'has'} no {'exact ' * enclosed}answer: {reason}")
        for (reason, enclosed), group in names.items()
    ]
