"""This module defines the exit statuses, and maps outcomes and failures to them."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NoReturn

import click

from cisexact.cli.streams import say, tell
from cisexact.errors import CisexactError, NoAnswerError


class Status(IntEnum):
    DONE = 0
    FALSE = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    DEFECT = 70  # Python's own status for a crash is 1, which here would read as "the claim is false"
    INTERRUPTED = 130
    PIPE_CLOSED = 141


def worst(statuses: Iterable[Status]) -> Status:
    """The status of mixed outcomes: bad input comes before false, and false before undecided."""
    seen = set(statuses)
    return next(
        (status for status in (Status.BAD_INPUT, Status.FALSE, Status.UNDECIDED) if status in seen), Status.DONE
    )


def status_of_answers(answers: Iterable[object], *, named: bool, format: str | None = None) -> Status:
    """An estimator without an answer is a failure only if the user ``named`` it, and is then told on standard error.

    A table has just shown the reason, so it is not printed again.
    """
    from cisexact.analysis.setting import Unanswered

    missing = [answer for answer in answers if named and isinstance(answer, Unanswered)]
    for answer in missing:
        lacks = f" has no {'exact ' if answer.enclosure else ''}answer." if format == "table" else f": {answer.reason}"
        tell("Error" if answer.limit else "Undecided", f"{answer.estimator}{lacks}")
    return worst(Status.BAD_INPUT if answer.limit else Status.UNDECIDED for answer in missing)


@contextmanager
def failures_as_statuses() -> Iterator[None]:
    """Ends the program with one message for every failure that a user can cause."""
    try:
        yield
    except (click.ClickException, click.exceptions.Exit):
        raise
    except NoAnswerError as error:
        _end(Status.UNDECIDED, "Undecided", str(error))
    except CisexactError as error:
        _end(Status.BAD_INPUT, "Error", str(error))
    except BrokenPipeError:
        # Python flushes once more on exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(Status.PIPE_CLOSED.value)
    except OSError as error:
        _end(Status.BAD_INPUT, "Error", f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _end(Status.BAD_INPUT, "Error", "out of memory. Use a shorter horizon, or fewer free parameters.")
    except KeyboardInterrupt:
        say("Interrupted.\n")
        sys.exit(Status.INTERRUPTED.value)
    except Exception:
        from traceback import format_exc

        say(format_exc())
        _end(Status.DEFECT, "Error", "this is a defect in cisexact. Please report it with the lines above.")


def _end(status: Status, label: str, message: str) -> NoReturn:
    tell(label, message)
    sys.exit(status.value)
