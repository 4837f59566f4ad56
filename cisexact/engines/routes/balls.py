"""These routes enclose a linear recurrence's moments, in Arb's balls at any precision or in bounded-error floats."""

from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial
from math import ceil
from typing import Literal

from flint import arb, ctx

from cisexact import budget
from cisexact.algebra.balls.enclosure import DIGITS, Enclosure
from cisexact.algebra.linear.powers import terms
from cisexact.algebra.numbers.exact import as_number, to_exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.engines.question import Enclosed, Question, Route
from cisexact.engines.routes.recursion import recursion
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.model.model import Model

Kind = Literal["arb", "float"]
MeanAndVariance = Callable[[], tuple[arb | None, arb]]
"""The mean, or None if it is proved to be the value, and the variance, at the working precision."""

FEW_DIGITS = 6

FLOAT_DIGITS = 12  # Floats are not tried for more.
_IN_FLOATS = "floats with error bounds were quicker here, and give fewer than 15 digits"
_TRANSITIONS_COMPARED = 10_000
_WORD = 64
_SECONDS_NEAR_ZERO = 0.5
_NODES_COMPARED = 200
_FIGURES = ("mean", "bias", "variance", "MSE")


def first_precision(question: Question) -> int:
    """T steps lose log T bits to rounding, and E[X²] - E[X]² usually as many again. Arb works in whole words."""
    bits = 4 * (question.digits or DIGITS) + 2 * (question.through or question.steps).bit_length() + 8
    return _WORD * max(2, ceil(bits / _WORD))


def refined(question: Question, moments: MeanAndVariance, seconds: float) -> Enclosed:
    """Raise the precision until every enclosure has its digits, or more of it is too dear.

    ``seconds`` is the predicted work of the first try.
    """
    digits, bits = question.digits or DIGITS, first_precision(question)
    with working_precision(bits):
        found = _enclosed(question, moments, "arb")
    tries = 1
    while (short := [one for one in found[:5] if one.digits < digits]) and bits < budget.ENCLOSURE_BITS:
        # What is exactly 0 never gains a digit, so little is spent on it.
        near_zero = all(0 in one for one in short)
        if near_zero and tries > 1 and seconds * 3**tries > _SECONDS_NEAR_ZERO:
            break
        bits, tries = min(3 * bits, budget.ENCLOSURE_BITS), tries + 1
        try:
            with working_precision(bits), budget.allowing(5 * budget.PATIENCE if near_zero else budget.SECONDS):
                found = _enclosed(question, moments, "arb")
        except LimitError:
            break
    return found._replace(notes=_shortfalls(found, digits))


def _shortfalls(found: Enclosed, digits: int, names: Container[str] = _FIGURES) -> tuple[str, ...]:
    return tuple(
        f"the {name} could not be told from 0" if 0 in one else f"the {name} has only {one.digits} proved digits"
        for name, one in zip(_FIGURES, found[1:5], strict=True)
        if name in names and one.digits < digits
    )


def _enclosed(question: Question, moments: MeanAndVariance, kind: Kind) -> Enclosed:
    (mean, variance), value = moments(), _value(question, kind)
    bias = arb(0) if mean is None else mean - value
    balls = value, value if mean is None else mean, bias, variance, variance + bias * bias
    if not all(ball.is_finite() for ball in balls):
        raise budget.refusal("its numbers at one step span more than float64 can", budget.SHORTER_HORIZON)
    v, m, b, var, mse = (Enclosure.from_ball(ball, question.digits or DIGITS) for ball in balls)
    return Enclosed(v, m, b, var.nonnegative(), mse.nonnegative())


def _value(question: Question, kind: Kind) -> arb:
    key = "value", question.estimator.derivative, question.horizon, kind, ctx.prec
    return question.memory.once(key, lambda: _powers(question.of_value, kind)[0])


def _wanted(question: Question) -> list[tuple[int]]:
    """The powers to find. The mean of an estimator that is proved unbiased is the value."""
    if question.order != 2:
        return [(k,) for k in range(1, question.order + 1)]
    return [(2,)] if _is_unbiased(question) else [(2,), (1,)]


def _powers(question: Question, kind: Kind) -> list[arb]:
    wanted = _wanted(question)
    if not question.through:
        return recursion(question).moments(wanted, kind)
    key = "series", question.memory.identity(question.estimator), tuple(wanted), kind, ctx.prec
    series = question.memory.once(key, lambda: recursion(question).series(wanted, kind))
    return [values[question.steps] for values in series]


def _mean_and_variance(question: Question, kind: Kind) -> tuple[arb | None, arb]:
    unbiased = _is_unbiased(question)
    if question.order == 1:
        return None if unbiased else _powers(question, kind)[0], arb(0)
    second, *others = _powers(question, kind)
    mean = _value(question, kind) if unbiased else others[0]
    return None if unbiased else mean, (second - mean * mean) / question.episodes


def _is_unbiased(question: Question) -> bool:
    """True only if that is proved: by the estimator's own theorem, or because its mean has the value's terms."""
    estimator = question.estimator
    if estimator is question.of_value.estimator:
        return True
    if estimator.unbiased and (estimator.policy == "target" or question.covered):
        return True
    return isinstance(question.model, Model) and question.last.once(_has_the_terms_of_the_value)


def _has_the_terms_of_the_value(question: Question) -> bool:
    if len(question.exact_model.definition.transitions) > _TRANSITIONS_COMPARED:
        return False
    with suppress(LimitError, NoAnswerError, InputError), budget.allowing(budget.PATIENCE):
        first, second = recursion(question).system(1), recursion(question.of_value).system(1)
        # Their difference obeys a recurrence of this order, so that many zeros make it 0.
        size = len(first.rows) + len(second.rows)
        return first == second or (size <= _NODES_COMPARED and terms(first, size) == terms(second, size))
    return False


def _cost(question: Question, kind: Kind) -> budget.Cost:
    def predict(question: Question) -> budget.Cost:
        with working_precision(first_precision(question)):
            return recursion(question).cost(_wanted(question), kind, every=bool(question.through))

    key = "cost", question.memory.identity(question.estimator), question.through or question.horizon
    return question.memory.once((key, question.order, question.digits, kind), partial(predict, question))


def _in_floats(question: Question, moments: MeanAndVariance | None = None) -> Enclosed:
    with working_precision(80):
        found = _enclosed(question, moments or partial(_mean_and_variance, question, "float"), "float")
    digits, wanted = found.variance.digits, question.digits or FEW_DIGITS
    notes = _shortfalls(found, wanted, ("mean", "bias"))
    if digits < wanted:
        notes = f"only {digits} digits of the variance are certified", *notes
    elif question.digits is None and isinstance(question.model, Model):
        notes = _IN_FLOATS, *notes
    return found._replace(notes=notes)


def _known_in_floats(question: Question) -> Enclosed:
    def moments() -> tuple[None, arb]:
        assert question.estimator.known_variance is not None
        variance: object = question.estimator.known_variance() if question.order > 1 else 0
        return None, (variance if isinstance(variance, arb) else arb(as_number(to_exact(variance)))) / question.episodes

    return _in_floats(question, moments)


def as_on_arrays(question: Question, found: Enclosed) -> Enclosed:
    """The answer from a model's arrays. The model itself may prove what they leave open, such as a bias of 0."""
    if found.notes and question.order > 1:
        raise budget.refusal(f"in floats, {found.notes[0]}", budget.SHORTER_HORIZON)
    return found if question.digits else found._replace(notes=(_IN_FLOATS,))


def _kurtosis(kind: Kind, question: Question) -> Enclosure:
    with working_precision(4 * first_precision(question)):
        m, second, third, fourth = _powers(question, kind)
        variance = second - m * m
        ball = (fourth - m * (4 * third - m * (6 * second - 3 * m * m))) / (variance * variance)
        if not ball.rel_accuracy_bits() > 10:
            raise budget.refusal("too few digits of the kurtosis are proved")
        return Enclosure.from_ball(ball, FEW_DIGITS)


def _allows_floats(question: Question) -> bool:
    few = not isinstance(question.model, Model) or (question.digits or 0) <= FLOAT_DIGITS
    return question.estimator.recurrence is not None and few


FLOATS = Route(
    "the moment recursion in floats with error bounds",
    _allows_floats,
    lambda q: _cost(q, "float"),
    _in_floats,
    enough=9,
)
KNOWN_IN_FLOATS = Route(
    "the estimator's own formula for its variance, in floats with error bounds",
    lambda q: not (isinstance(q.model, Model) or q.estimator.recurrence) and q.estimator.known_variance is not None,
    lambda q: budget.Cost(10 * _cost(q.of_value, "float").seconds),
    _known_in_floats,
    enough=9,
)
BALLS = Route(
    "the moment recursion in ball arithmetic",
    lambda q: q.estimator.recurrence is not None and isinstance(q.model, Model),
    lambda q: _cost(q, "arb"),
    lambda q: refined(q, partial(_mean_and_variance, q, "arb"), _cost(q, "arb").seconds),
)
KURTOSIS_IN_FLOATS = Route(FLOATS.name, FLOATS.applies, FLOATS.cost, partial(_kurtosis, "float"), enough=1)
KURTOSIS_IN_BALLS = Route(BALLS.name, BALLS.applies, BALLS.cost, partial(_kurtosis, "arb"))
