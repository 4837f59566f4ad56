"""The pieces that many views share."""

from collections.abc import Iterable, Sequence

from cisexact.algebra.numbers.exact import Exact, RationalFunction, bit_size
from cisexact.analysis.setting import Unanswered
from cisexact.estimators.estimator import Estimator
from cisexact.render.document import Heading, Math, Note, Rounded, Statement, Value

_EXACT_BITS = 48


def title(name: str, horizon: int | None, episodes: int = 1) -> Heading:
    parts = [name, "" if horizon is None else f"T = {horizon}", f"mean of {episodes} episodes" if episodes > 1 else ""]
    return Heading(", ".join(filter(None, parts)))


def brief(value: Exact) -> Value | Rounded:
    """A formula or a short fraction whole, and a long fraction to six digits. JSON has every digit."""
    return Value(value) if isinstance(value, RationalFunction) or bit_size(value) <= _EXACT_BITS else Rounded(value)


def whole(text: str | None) -> Math | None:
    """A formula for CSV, where plain text that starts with a minus sign would get an apostrophe."""
    return None if text is None else Math(text, "")


def validity(conditions: Sequence[str]) -> list[Note]:
    return [Note("Valid where ", Statement(", ".join(conditions)), ".")] if conditions else []


def gradients_of(estimators: Iterable[Estimator]) -> list[str]:
    """The parameters in which they are differentiated. A gradient keeps its estimator's name, which does not say so."""
    return list(dict.fromkeys(one.derivative for one in estimators if one.derivative))


def rounding(change: Exact) -> list[Note]:
    return (
        [Note("Floats in the model were read as fractions; the largest change is ", Rounded(change, 2), ".")]
        if change
        else []
    )


def abridged(shown: int, count: int, things: str, rest: str = "; JSON has all") -> list[Note]:
    return [Note(f"{shown:,} of {count:,} {things} are shown{rest}.")] if shown < count else []


def reasons(answers: Iterable[object]) -> list[Note]:
    """Each reason once, with the estimators that it is about."""
    names: dict[tuple[str, bool], list[str]] = {}
    for one in answers:
        if isinstance(one, Unanswered):
            names.setdefault((one.reason, bool(one.enclosure)), []).append(one.estimator)
    return [
        Note(f"{', '.join(group)} {'have' if group[1:] else 'has'} no {'exact ' * enclosed}answer: {reason}")
        for (reason, enclosed), group in names.items()
    ]
