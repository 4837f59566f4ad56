"""A hard limit on time. FLINT and z3 do not stop for signals, so the work runs in a process that can be killed."""

import multiprocessing
import signal
import warnings
from collections.abc import Callable
from functools import partial, wraps
from multiprocessing.connection import Connection
from numbers import Real
from typing import Any, ParamSpec, TypeVar, cast

from cisexact.errors import InputError, LimitError, TimeLimitError
from cisexact.progress import reporting_to

Answer = TypeVar("Answer")
Arguments = ParamSpec("Arguments")


def timed(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Enforces the keyword ``timeout``, which the function declares with the default None and need not read."""

    @wraps(function)
    def limited(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        if (seconds := cast("float | None", kwargs.pop("timeout", None))) is None:
            return function(*args, **kwargs)
        return within(seconds, partial(limited, *args, **kwargs))

    return limited


def within(seconds: float | None, work: Callable[[], Answer]) -> Answer:
    """``work()``, or `TimeLimitError` after ``seconds``. None is no limit. The answer must be able to be pickled.

    Where processes cannot be forked, as on Windows, so must ``work``.
    """
    if (seconds := checked_seconds(seconds)) is None:
        return work()
    context: Any = multiprocessing.get_context("fork" if "fork" in multiprocessing.get_all_start_methods() else "spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(work, sender), daemon=True)
    process.start()
    sender.close()
    try:
        if not receiver.poll(seconds):
            raise TimeLimitError(f"no answer within the timeout of {seconds:g} s. Raise it, or use a smaller model")
        answer, error, caught = receiver.recv()
    except EOFError:
        raise LimitError("the computation was killed, most likely for lack of memory. Use a smaller model") from None
    finally:
        process.kill()
        process.join()
        receiver.close()
    for warning in caught:
        warnings.warn(warning, stacklevel=3)
    if error is not None:
        raise error
    result: Answer = answer
    return result


def checked_seconds(seconds: float | None) -> float | None:
    if seconds is not None and (isinstance(seconds, bool) or not isinstance(seconds, Real) or not 0 < seconds <= 10**6):
        raise InputError(f"the timeout is {seconds!r}; expected a positive number of seconds, up to a million")
    return seconds


def _serve(work: Callable[[], object], sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C, and kills this process.
    with warnings.catch_warnings(record=True) as caught, reporting_to(lambda items, description, total: items):
        try:
            outcome: tuple[object, Exception | None] = work(), None
        except Exception as error:
            outcome = None, error
    sender.send((*outcome, [warning.message for warning in caught]))
