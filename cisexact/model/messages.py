"""The parts that messages about bad models share."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager

from cisexact.errors import InputError, LimitError

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80


def shown(value: object) -> str:
    """A user's value, short and on one line."""
    try:
        return _short.repr(value)
    except ValueError:  # Python does not print integers of over 4,300 digits
        return "a value too long to show"


def clipped(value: object) -> str:
    """An exact value or an expression's text, short."""
    text = str(value)
    return text if len(text) <= 80 else f"{text[:40]}...{text[-20:]}"


def relocated(error: InputError | LimitError, place: str) -> InputError | LimitError:
    return type(error)(f"{place}: {error}")


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put ``place`` before the message of any refusal, so that each layer names only what it knows."""
    try:
        yield
    except (InputError, LimitError) as error:
        raise relocated(error, place) from None
