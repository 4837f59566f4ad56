"""This module holds the limits on work, memory, digits and input, and words a refusal.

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

# The limits below each belong to one format or method. Past one, there is a refusal or a weaker answer that says so.

# Files and text
MODEL_BYTES = 16 * 2**20
TABLE_BYTES = 400 * 2**20
TABLE_ROWS = 2_500_000
CERTIFICATE_BYTES = 2**28
EXACT_TRANSITIONS = 50_000  # A model with more stays in arrays of floats.
STATEMENT_CHARACTERS = 10_000  # Of a claim or an assumption.
NESTING = 50  # Levels of brackets in an expression.
DECIMAL_EXPONENT = 1_000_000
POWER_BITS = 2**23  # Of all the powers in an expression, together.
EXPRESSION_DEGREE = 100_000
EXPRESSION_TERMS = 200_000
RADICAND_BITS = 8_192  # Of the numbers under the roots of an expression.
EXPANDED_ORDER = 1_000  # Of whatever SymPy expands term by term.

# Moments
PATH_STEPS = 2_000  # Of one path that is listed.
SAMPLE_BITS = 10**9  # The probabilities of all samples, together.
ENCLOSURE_DIGITS = 1000  # That may be asked for.
ENCLOSURE_BITS = 2**16  # The working precision at which an enclosure is left as it is.
VALUE_BITS = 10**9  # The target's values at all steps, together.
SYMBOLIC_VALUE_BITS = 10**7
RATIO_BITS = 2 * 10**7  # The distinct denominators of the marginal ratios, which all meet in the MDP bound.
SYMBOLIC_RATIO_BITS = 10**5
WORLD_RATIO_BITS = 70_000_000  # A world's ratios at all steps, together.
WINDOWS = 50  # SOPE's products of ratios that are open at once. The variance follows every pair.
AUDIT_SAMPLES = 200_000
AUDIT_EPISODES = 1_000  # In one sample.

# Every horizon
UNROLLED_REGISTERS = 100  # Of a recurrence that is rewritten to be constant in time.
LIMIT_REGISTERS = 60  # Of the recurrence for a pooled estimator's limit in the episodes.
TRUE_Q_STATES = 12  # The true Q takes a register for each, and the variance follows every pair.
UNKNOWN_ORDER = 40  # Of the recurrence of a marginal ratio or a changing reward.
SUPPORTS = 500  # Sets of states that a law runs through before one repeats.
WRITTEN_ORDER = 300  # Of a variance's recurrence, before cancellation, if it is to be written out.
SYMBOLIC_WRITTEN_ORDER = 16
REMAINDER_STEPS = 200_000  # That are walked to enclose a remainder.
REMAINDER_BITS = 8192  # The working precision for its constants.
EXPANSION_DIGITS = 12  # The fewest that a constant of an expansion is given with.
SEQUENCE_POWER = 64  # To which a quantity that depends on T is raised.
PERIOD = 2520  # Of the leading roots of a sequence of numbers.
SYMBOLIC_PERIOD = 12  # The residue classes into which T is split while parameters are free.
COMPARED_TERMS = 20_000  # Looked at one by one, before those that a dominant root covers.
ROOT_PRODUCTS = 600  # The degree of a polynomial whose roots are products of other roots.
IMAGE_SIZE = 10**7  # The squared degree of a number times the bits of a polynomial applied to it.
PIVOT_BITS = 100_000  # In the condition for convergence.

# Every parameter
CUTS = 1_000  # The points at which one range is cut.
STRATA = 2_000  # The faces and pieces of a region.
KEY_PAIRS = 5_000  # Values of a statistic that are compared, to say where they meet.
BOX_WORK = 50_000  # Coefficients times degree, for the sign of a polynomial on a box.
SIGN_BITS = 200_000  # Of a formula whose sign an explanation seeks.
PHASE_DEGREE = {1: 1_000, 2: 150}  # Of a boundary between orders of growth, by the number of parameters.
BOUNDARY_DEGREE = 250  # Of a polynomial whose roots cut the first of two parameters.
BOUNDARY_BITS = 1 << 19  # The precision at which a value on a boundary is shown to be 0.

# Claims
LISTED_HORIZONS = 10_000
GAP = 5_000  # Horizons compared one by one. In a longer gap, T0 rises to where the comparisons stop.
BLOCK_STATES = 12  # Of one class of a chain. Elimination in formulas is slow past that.
ERGODIC_BITS = 1 << 13  # The working precision for the rates of a chain.
PROOF_BITS = 10**8  # About the size of the last term that a proof for all T computes.
LAG = 400  # Steps between the terms that a proof of positivity relates.
CERTIFICATE_CASES = 100
SCREENED_PATHS = 300  # Of each model that a search screens in bulk.
SEARCHED_STATES, SEARCHED_ACTIONS, SEARCHED_STEPS = 5, 4, 50
SEARCHED_LAWS = 100_000  # Rows or outcomes of one state.
JOBS = 1_024

# What a person can read
PROOF_CHARACTERS = 10**6
PICTURE_STATES = 8
PICTURE_ARROWS = 20
PICTURE_PATHS = 32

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
