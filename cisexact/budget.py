"""The limits on work, memory and digits, and the wording of a refusal.

Code that is about to do something large describes it as a `Cost` and calls `Cost.check`. A cost is predicted from
sizes and never read from a clock, so the same input is refused on every machine. The floats here decide only whether
work is attempted, and never enter a result.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import log10

from cisexact.errors import LimitError

SECONDS = 300
"""Predicted seconds of work for one answer."""
OPERATIONS = 30_000_000
"""Exact sums and products that Python makes one at a time, such as transitions times steps."""
MEMORY = 2 * 10**9
"""Bytes held at once."""
ENTRIES = 2_000_000
"""Python objects in one table, such as the steps of all paths or the marginals of all steps."""
DIGITS = 10**7
"""Digits of one exact value, numerator and denominator together."""
MONOMIALS = 10**6
"""Terms of one polynomial."""
PATHS = 100_000
"""Paths, or samples of several paths, that are listed one by one."""
HORIZON = 10**100
"""The longest horizon, and the most episodes, that any question takes."""

PATIENCE = 2.0
"""Predicted seconds that may pass without a word, or be spent on something that was not asked for."""
ATTEMPT = 10.0
"""Seconds on the clock for a step whose cost cannot be predicted, such as a call of the solver. If they run out, the
answer says what is undecided."""

SHORTER_HORIZON = "use a shorter horizon"
SMALLER_MODEL = "use a smaller model"
FEWER_EPISODES = "use fewer episodes"

_allowed: ContextVar[float] = ContextVar("allowed", default=SECONDS)
_listener: ContextVar[Callable[[Cost], None] | None] = ContextVar("listener", default=None)


@dataclass(frozen=True)
class Cost:
    """What some work is predicted to take. Give the fields that you can predict; each has its limit above.

    ``bits`` and ``monomials`` are those of the largest single value, and ``memory`` is in bytes.

    >>> Cost(operations=10**6).excess is None
    True
    >>> Cost(entries=5 * 10**6).check("the marginals", SHORTER_HORIZON)
    Traceback (most recent call last):
    cisexact.errors.LimitError: the marginals would need about 5,000,000 entries, and the limit is 2,000,000. Use a shorter horizon.
    """  # noqa: E501

    seconds: float = 0
    memory: float = 0
    bits: float = 0
    monomials: float = 1
    operations: float = 0
    entries: float = 0

    @property
    def excess(self) -> str | None:
        """The first limit that is passed, in words, or None if the work fits."""
        for amount, limit, unit in (
            (self.monomials, MONOMIALS, "terms in one polynomial"),
            (capped(self.bits) * log10(2), DIGITS, "digits"),
            (capped(self.memory) / 1e9, MEMORY / 1e9, "GB of memory"),
            (self.entries, ENTRIES, "entries"),
            (self.operations, OPERATIONS, "exact operations"),
            (self.seconds, allowance(), "seconds of work"),
        ):
            if amount > limit:
                return _excess(amount, limit, unit, "about ")
        return None

    def check(self, what: str, *remedies: str) -> None:
        """Raise `LimitError` if a limit is passed. ``what`` names the work, as the subject of a sentence."""
        if excess := self.excess:
            raise refusal(f"{what} would need {excess}", *remedies)
        if listener := _listener.get():
            listener(self)


def allowance() -> float:
    """The present limit on predicted seconds."""
    return _allowed.get()


@contextmanager
def allowing(seconds: float) -> Iterator[None]:
    """Lower the limit on predicted seconds, for work that is worth doing only if it is quick."""
    token = _allowed.set(min(seconds, allowance()))
    try:
        yield
    finally:
        _allowed.reset(token)


@contextmanager
def forewarning(listener: Callable[[Cost], None] | None) -> Iterator[None]:
    """Tell the listener of each cost that passes its check, and so before that work is done."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def at_most(amount: float, limit: float, unit: str, what: str, *remedies: str) -> None:
    """`Cost.check` for a limit that belongs to one format or method, such as the states of a legible picture.

    >>> at_most(70, 60, "states", "the picture", SMALLER_MODEL)
    Traceback (most recent call last):
    cisexact.errors.LimitError: the picture would need 70 states, and the limit is 60. Use a smaller model.
    """
    if amount > limit:
        raise refusal(f"{what} would need {_excess(amount, limit, unit)}", *remedies)


def refusal(reason: str, *remedies: str) -> LimitError:
    """The error for a reason and the things that would work, each a clause in lower case. Empty ones are left out.

    The reason may be several sentences, such as an earlier refusal with something added. A remedy must be open to
    every command that can meet the refusal. So none names ``--arithmetic``: the variance command adds that itself,
    where it would work.
    """
    reason, advice = reason.rstrip("."), ", or ".join(filter(None, remedies))
    return LimitError(f"{reason}. {advice[0].upper()}{advice[1:]}." if advice else f"{reason}.")


def set_values(parameters: Sequence[str]) -> str:
    """The remedy for work that is large because of free parameters. It is empty if there are none."""
    return f"give values to the parameters with --set ({', '.join(parameters)})" if parameters else ""


def capped(amount: float) -> float:
    """A float for predictions, from an integer of any size. Products of a few of them do not overflow."""
    return float(min(amount, 1e60))


def _excess(amount: float, limit: float, unit: str, about: str = "") -> str:
    places = int(amount < 100 and amount != int(amount))
    figure = f"{about}{amount:,.{places}f}" if amount < 1e15 else "more than 10^15"
    return f"{figure} {unit}, and the limit is {limit:,.{int(limit != int(limit))}f}"
