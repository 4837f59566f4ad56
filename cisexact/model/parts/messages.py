"""Messages about bad models quote values briefly, and say where in the model they stand."""

import reprlib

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


class located:
    """Put ``place`` before the message of any refusal, so that each layer names only what it knows.

    It is a class because it is entered once for each entry of a policy, where a generator would cost too much.
    """

    def __init__(self, place: str) -> None:
        self.place = place

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError | LimitError):
            raise relocated(error, self.place) from None
