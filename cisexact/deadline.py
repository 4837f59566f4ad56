"""A timeout is a hard limit. The work runs in a `Worker`, which is stopped when the time is up."""

from collections.abc import Callable
from functools import partial, wraps
from numbers import Real
from typing import ParamSpec, TypeVar, cast

from cisexact.errors import InputError

Answer = TypeVar("Answer")
Arguments = ParamSpec("Arguments")


def with_timeout(seconds: float | None, work: Callable[[], Answer]) -> Answer:
    """``work()``, or `TimeLimitError` after ``seconds``. None is no limit. The answer must be able to be pickled."""
    if checked_seconds(seconds) is None:
        return work()
    from cisexact.worker import Worker

    with Worker(work) as worker:
        return worker.call(seconds=seconds)


def timed(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Enforces the keyword ``timeout``, which the function declares with the default None and need not read."""

    @wraps(function)
    def limited(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        if (seconds := cast("float | None", kwargs.pop("timeout", None))) is None:
            return function(*args, **kwargs)
        return with_timeout(seconds, partial(limited, *args, **kwargs))

    return limited


def checked_seconds(seconds: float | None) -> float | None:
    if seconds is not None and (isinstance(seconds, bool) or not isinstance(seconds, Real) or not 0 < seconds <= 10**6):
        raise InputError(f"the timeout is {seconds!r}; expected a positive number of seconds, up to a million")
    return seconds
