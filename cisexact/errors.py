"""These errors and warnings cover every outcome that reaches the user as a message and not as a traceback."""

import warnings
from collections.abc import Iterable


class CisexactError(Exception):
    """The base of every error that this package raises on purpose.

    Examples
    --------
    >>> import cisexact as cx
    >>> all(issubclass(kind, cx.CisexactError) for kind in (cx.InputError, cx.LimitError, cx.NoAnswerError))
    True
    """


class InputError(CisexactError, ValueError):
    """A model, an option or a user's function is not valid.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.variance("coin", "SNIS")
    Traceback (most recent call last):
    cisexact.errors.InputError: unknown estimator 'SNIS'. Did you mean 'WIS'?
    """


class DivisionError(InputError):
    """An expression divides by zero."""


class LimitError(CisexactError):
    """The work or its result would pass a stated limit.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.paths("coin", horizon=100)
    Traceback (most recent call last):
    cisexact.errors.LimitError: coin has too many paths to list at T = 100 ...
    """


class TimeLimitError(LimitError):
    """The timeout that the user set has passed.

    Examples
    --------
    >>> import cisexact as cx
    >>> import time
    >>> cx.variance("coin", lambda episode: time.sleep(60), timeout=0.1)
    Traceback (most recent call last):
    cisexact.errors.TimeLimitError: no answer within the timeout of 0.1 s. Raise it, or use a smaller model
    """


class NoAnswerError(CisexactError):
    """The question is valid and has no answer that can be proved, such as the limit of a periodic variance.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.formula("coin", "WIS")
    Traceback (most recent call last):
    cisexact.errors.NoAnswerError: WIS is not linear in the episodes of its batch...
    """


class CoverageWarning(UserWarning):
    """The target policy takes an action that the behavior policy never takes.

    Examples
    --------
    >>> import cisexact as cx
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=cx.CoverageWarning):
    ...     cx.moments("no-coverage", "IS").bias
    -1/2
    """


class IgnoredOptionWarning(UserWarning):
    """An option was given that has no effect on this question.

    Examples
    --------
    >>> import cisexact as cx
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=cx.IgnoredOptionWarning):
    ...     cx.search("Var(IS) > 0", shrink="counterexample-a", states=5)
    Traceback (most recent call last):
    cisexact.errors.IgnoredOptionWarning: --states has no effect beside --shrink.
    """


def warn_unused(flag: str, stronger: str) -> None:
    warnings.warn(f"{'-T' if flag == '--horizon' else flag} has no effect beside {stronger}.", IgnoredOptionWarning, 3)


def suggestion(word: object, known: Iterable[object]) -> str:
    """The sentence that follows "unknown ...": the nearest spelling, or else the choices."""
    from difflib import get_close_matches

    names = [str(name) for name in known]
    folded = {name.casefold(): name for name in names}
    if nearest := get_close_matches(str(word).casefold()[:200], folded, n=1, cutoff=0.5):
        return f"Did you mean {folded[nearest[0]]!r}?"
    if not names:
        return "There are none."
    return f"Choose from {', '.join(map(repr, names[:12]))}{', ...' if len(names) > 12 else ''}."
