"""Enclosures of a linear recurrence's moments: in Arb's balls at any precision, or in floats with error bounds."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from flint import arb, ctx

from cisexact import budget
from cisexact.algebra.balls.enclosure import DIGITS, Enclosure
from cisexact.algebra.linear.powers import terms
from cisexact.algebra.numbers.precision import working_precision
from cisexact.engines.question import Enclosed, Question, Route
from cisexact.engines.routes.recursion import recursion
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.classical import ON
from cisexact.model.chains.reachability import coverage_gaps
from cisexact.model.model import Model

Kind = Literal["arb", "float"]
Spread = Callable[[], tuple[arb | None, arb]]
"""The mean, or None if it is proved to be the value, and the variance, at the working precision."""

FLOAT_DIGITS = 12
"""Floats are not tried for more digits than this."""

_MOST_BITS = 2**16
_SECONDS_NEAR_ZERO = 0.5
_NODES_COMPARED = 200
_FEW_DIGITS = 6


def first_precision(question: Question) -> int:
    """T steps lose log T bits to rounding, and E[X²] - E[X]² usually as many again."""
    return 4 * (question.digits or DIGITS) + 2 * question.steps.bit_length() + 64


def refined(question: Question, spread: Spread, seconds: float) -> Enclosed:
    """Raise the precision until every enclosure has its digits, or more of it is too dear.

    ``seconds`` is the predicted work of the first try.
    """
    digits, bits = question.digits or DIGITS, first_precision(question)
    with working_precision(bits):
        found = _enclosed(question, spread, "arb")
    tries = 1
    while (short := [one for one in found[:5] if one.digits < digits]) and bits < _MOST_BITS:
        # What is exactly 0 never gains a digit, so little is spent on it.
        near_zero = all(0 in one for one in short)
        if near_zero and tries > 1 and seconds * 3**tries > _SECONDS_NEAR_ZERO:
            break
        bits, tries = min(3 * bits, _MOST_BITS), tries + 1
        try:
            with working_precision(bits), budget.allowing(5 * budget.PATIENCE if near_zero else budget.SECONDS):
                found = _enclosed(question, spread, "arb")
        except LimitError:
            break
    notes = (
        f"the {name} could not be told from 0" if 0 in one else f"the {name} has only {one.digits} proved digits"
        for name, one in zip(("mean", "bias", "variance", "MSE"), found[1:5], strict=True)
        if one.digits < digits
    )
    return found._replace(notes=tuple(notes))


def _enclosed(question: Question, spread: Spread, kind: Kind) -> Enclosed:
    (mean, variance), value = spread(), _value(question, kind)
    bias = arb(0) if mean is None else mean - value
    balls = value, value if mean is None else mean, bias, variance, variance + bias * bias
    if not all(ball.is_finite() for ball in balls):
        raise budget.refusal("its numbers at one step span more than float64 can", budget.SHORTER_HORIZON)
    v, m, b, var, mse = (Enclosure.from_ball(ball, question.digits or DIGITS) for ball in balls)
    return Enclosed(v, m, b, var.nonnegative(), mse.nonnegative())


def _value(question: Question, kind: Kind) -> arb:
    return question.memory.once(
        ("value", question.horizon, kind, ctx.prec), lambda: _powers(question.of_value, [1], kind)[0]
    )


def _powers(question: Question, orders: list[int], kind: Kind) -> list[arb]:
    from cisexact.algebra.linear.ball_powers import Work, ball_term
    from cisexact.engines.linear.balls import ball_moments

    if (traced := recursion(question)).is_constant:
        return [ball_term(traced.system(k), question.steps, Work()) for k in orders]
    found = ball_moments(question.exact_model, question.estimator, question.steps, Work())
    return [found[k - 1] for k in orders]


def _spread(question: Question, kind: Kind) -> Spread:
    unbiased = _is_unbiased(question)

    def spread() -> tuple[arb | None, arb]:
        if question.order == 1:
            return None if unbiased else _powers(question, [1], kind)[0], arb(0)
        if unbiased:
            (second,), mean = _powers(question, [2], kind), _value(question, kind)
        else:
            second, mean = _powers(question, [2, 1], kind)
        return None if unbiased else mean, (second - mean * mean) / question.episodes

    return spread


def _is_unbiased(question: Question) -> bool:
    """True only if that is proved: by the estimator's own theorem, or because its mean has the value's terms."""
    model, estimator = question.model, question.estimator
    if estimator is ON:
        return True
    if not isinstance(model, Model):
        return False
    if getattr(estimator, "unbiased", False) and not coverage_gaps(model, question.steps):
        return True
    with suppress(LimitError, NoAnswerError, InputError):
        if not recursion(question).is_constant:
            return False
        first, second = recursion(question).system(1), recursion(question.of_value).system(1)
        # Their difference obeys a recurrence of this order, so that many zeros make it 0.
        size = len(first.rows) + len(second.rows)
        return first == second or (size <= _NODES_COMPARED and terms(first, size) == terms(second, size))
    return False


BALLS = Route(
    "the moment recursion in ball arithmetic",
    lambda q: q.estimator.recurrence is not None and isinstance(q.model, Model),
    lambda q: budget.Cost(),
    lambda q: refined(q, _spread(q, "arb"), 0.01),
)
