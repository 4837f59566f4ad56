"""This route encloses the moments of a weighted mean of returns, Σ w G / Σ w with w = ρ_{1:T}. Its cost hardly depends
on the number n of episodes.

With W = Σ w, the integrals 1/W = ∫ e^(-sW) ds and 1/W² = ∫ s e^(-sW) ds turn each moment into an integral over s of
powers of E[e^(-sw)]. It needs only the law of w, with E[G] and E[G²] at each value. The integrals are summed by the
trapezoid rule in log s, and docs/methods/many-episodes.md derives the three bounds on what that leaves out.
"""

from collections.abc import Sequence
from itertools import count
from math import log
from typing import NamedTuple

from flint import arb, arb_mat, ctx, fmpq

from cisexact import budget
from cisexact.algebra.numbers.exact import ZERO, as_number, to_exact, total
from cisexact.algebra.numbers.precision import working_precision
from cisexact.engines.question import Enclosed, Question, Route
from cisexact.engines.routes.balls import first_precision, refined
from cisexact.estimators.forms import WEIGHT
from cisexact.model.model import Model
from cisexact.progress import track

STRIP = fmpq(3, 2)
"""The integrands are bounded where log s has an imaginary part up to this. It must be below π/2."""

_SPARE_BITS = 56  # of the working precision, which the rule need not match


class WeightClass(NamedTuple):
    """A positive value of the weight, with E[Y^j; that value] for j = 0, 1, 2, where Y is the return less a centre."""

    weight: fmpq
    mass: fmpq
    first: fmpq
    second: fmpq


class WeightLaw(NamedTuple):
    """``zero`` is the probability that the weight is 0. The ``centre`` is E[wG] / E[w]."""

    classes: Sequence[WeightClass]
    zero: fmpq
    centre: fmpq


class Sums(NamedTuple):
    """The rule's ``sums`` for E[Y] and E[Y²] over the nodes ``start · e^(k · step)`` for k from 0 up to ``nodes``.

    Over all whole k it would have the ``relative`` error. The nodes ``below`` and ``above`` add at most so much.
    """

    sums: tuple[arb, arb]
    start: arb
    step: arb
    nodes: int
    relative: arb
    below: tuple[arb, arb]
    above: tuple[arb, arb]


def weight_law(question: Question) -> WeightLaw:
    from cisexact.engines.histories.conditioning import MergedHistories

    batch = question.estimator.batch
    assert batch is not None and batch.normalized is not None
    histories = MergedHistories(question.exact_model, question.estimator, WEIGHT, question.steps, batch.normalized.gain)
    sums = {as_number(to_exact(weight)): [*map(as_number, row)] for weight, row in histories.returns(2).items()}
    zero = sums.pop(ZERO, [ZERO])[0]
    c = total(w * row[1] for w, row in sums.items()) / total(w * row[0] for w, row in sums.items()) if sums else ZERO
    classes = [WeightClass(w, p, g - c * p, gg - 2 * c * g + c * c * p) for w, (p, g, gg) in sums.items()]
    return WeightLaw(classes, zero, c)


def weighted_mean(law: WeightLaw, n: int, bits: int) -> tuple[arb, arb]:
    """The mean and variance of the estimate from n episodes, with errors near 2^-bits times its standard deviation."""
    first, second = with_errors(trapezoid_sums(law, n, bits))
    # The estimate is the centre plus Y, except that both count 0 if every weight is 0.
    c, none = arb(law.centre), arb(law.zero) ** n if law.zero else arb(0)
    return c * (1 - none) + first, second - first * first + c * none * (c * (1 - none) + 2 * first)


def with_errors(rule: Sums) -> tuple[arb, arb]:
    """From the finite sums to balls that hold E[Y] and E[Y²]."""
    first, second = rule.sums
    second = (second + _within(rule.below[1] + rule.above[1])) / (1 + _within(rule.relative))
    # E|Y| is at most the root of E[Y²].
    return first + _within(rule.below[0] + rule.above[0] + rule.relative * second.abs_upper().sqrt()), second


def trapezoid_sums(law: WeightLaw, n: int, bits: int) -> Sums:
    """The rule for E[Y] and E[Y²], where Y is the weighted mean of the centred returns."""
    first = second = arb(0)
    if not any(one.second for one in law.classes):  # Every return that counts equals the centre.
        return Sums((first, second), arb(1), arb(1), 0, arb(0), (first, second), (first, second))
    step, tolerance, cosine = arb(_spacing(bits)), arb(2) ** -bits, arb(STRIP).cos()
    relative = 2 / (cosine * cosine * (2 * arb.pi() * STRIP / step).expm1())
    weights, zero = [arb(one.weight) for one in law.classes], arb(law.zero)
    columns = arb_mat([[arb(x) for x in (p, w * g, w * w * gg, gg)] for w, p, g, gg in law.classes])
    start = tolerance / (n * max(one.weight for one in law.classes))
    end, tail = None, arb(0)
    for k in track(count(), "Integrating over the normaliser", _node_count(law, n, bits)):
        s = start * (k * step).exp()
        if end is not None and s > end:
            break
        mass, a, b, squares = (arb_mat([[(-s * w).exp() for w in weights]]) * columns).entries()
        others = n * (zero + mass) ** (n - 1)
        first += step * s * a * others
        second += step * s * s * (b + (n - 1) * a * a / (zero + mass)) * others
        # This is at least E[Y² e^(-sW)], which bounds the sum over all nodes past 2s.
        if end is None and others * squares < second * tolerance * tolerance:
            end, tail = 2 * s, others * squares
    # The centre makes E[wY] = 0, so this is the second moment of the numerator Σ w Y.
    numerator = n * arb(total(w * w * gg for w, _, _, gg in law.classes))
    below = start * numerator.sqrt(), start * start * numerator / 2
    above = 2 * (1 + relative) * tail.abs_upper().sqrt(), 4 * (1 + relative) * tail
    return Sums((first, second), start, step, k, relative, below, above)


def _within(bound: arb) -> arb:
    return arb(0, 1) * bound.abs_upper()


def _spacing(bits: int) -> fmpq:
    """Of the nodes, in log s. It makes the rule's relative error about 2^-bits."""
    return fmpq(27, 2 * (bits + 9))


def _node_count(law: WeightLaw, n: int, bits: int) -> int:
    sizes = [int(one.weight.p.bit_length() - one.weight.q.bit_length()) for one in law.classes] or [0]
    span = (bits + max(sizes) - min(sizes) + min(n.bit_length(), 8)) * log(2) + log(8 * bits)
    return int(span / float(_spacing(bits)))


def _sizes(question: Question, precision: int) -> tuple[int, int]:
    """The bits for the rule and for the arithmetic. The bias is √n times below the deviation; φ^n loses log n bits."""
    length = question.episodes.bit_length()
    return precision - _SPARE_BITS + length // 2, precision + 2 * length


def _cost(question: Question, precision: int) -> budget.Cost:
    law, (bits, working) = question.once(weight_law), _sizes(question, precision)
    each = (len(law.classes) + 10 + question.episodes.bit_length() / 10) * 4e-6 * (0.5 + (working / 256) ** 1.6)
    return budget.Cost(_node_count(law, question.episodes, bits) * each)


def _enclosed(question: Question) -> Enclosed:
    def moments() -> tuple[arb, arb]:
        _cost(question, ctx.prec).check(f"the integrals for {question.estimator.name}", budget.SHORTER_HORIZON)
        bits, working = _sizes(question, ctx.prec)
        with working_precision(working):
            return weighted_mean(question.once(weight_law), question.episodes, bits)

    return refined(question, moments, _cost(question, first_precision(question)).seconds)


def _applies(question: Question) -> bool:
    batch = question.estimator.batch
    terms = batch.normalized if batch and question.estimator.policy == "behavior" else None
    return isinstance(question.model, Model) and terms is not None and not terms.per_step and terms.baseline is None


INTEGRALS = Route("integrals over the normaliser", _applies, lambda q: _cost(q, first_precision(q)), _enclosed)
