"""Every outcome that is reported to the user as a message and not as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class CisexactError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(CisexactError, ValueError):
    """A model, an option or a user's function is not valid."""


class DivisionError(InputError):
    """An expression divides by zero."""


class LimitError(CisexactError):
    """The work or its result would pass a stated limit."""


class TimeLimitError(LimitError):
    """The timeout that the user set has passed."""


class NoAnswerError(CisexactError):
    """The question is valid and has no answer that can be proved, such as the limit of a periodic variance."""


class CoverageWarning(UserWarning):
    """The target policy takes an action that the behavior policy never takes."""


class IgnoredOptionWarning(UserWarning):
    """An option was given that has no effect on this question."""


def suggestion(word: object, known: Iterable[object]) -> str:
    """The sentence that follows "unknown ...": the nearest spelling, or else the choices."""
    names = [str(name) for name in known]
    folded = {name.casefold(): name for name in names}
    if nearest := get_close_matches(str(word).casefold()[:200], folded, n=1, cutoff=0.5):
        return f"Did you mean {folded[nearest[0]]!r}?"
    if not names:
        return "There are none."
    return f"Choose from {', '.join(map(repr, names[:12]))}{', ...' if len(names) > 12 else ''}."
