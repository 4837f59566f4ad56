import pickle

import pytest
from flint import arb, ctx, fmpq, fmpq_poly

from cisexact.algebra.linear.powers import terms
from cisexact.algebra.numbers.algebraic import Algebraic, real_roots
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.sequences.asymptotics import asymptotics
from cisexact.algebra.sequences.closed_form import ClosedForm, Mode, closed_form, from_generating_function
from cisexact.algebra.sequences.eventual_sign import SignPattern, evaluate, sign_at, sign_pattern
from cisexact.algebra.sequences.spread import Spread
from cisexact.analysis.horizon.systems import moment_systems
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.registry import resolve
from cisexact.model.io.loading import load
from support.models import random_model, ring

X = fmpq_poly([0, 1])
ONE = X**0
PHI = real_roots(X**2 - X - 1)[1]
NOTHING = ClosedForm(())


def series(above, below):
    return from_generating_function(above.coeffs(), below.coeffs())


def power(base, *weights):
    """(weights[0] + weights[1] n + ...) base^n."""
    return ClosedForm((Mode((-fmpq(base), fmpq(1)), tuple((fmpq(w),) if w else () for w in weights)),))


def leaders(sequence):
    return [term and (term.rate, term.degree, term.constant) for term in asymptotics(sequence).residues]


def sign(value):
    return (value > 0) - (value < 0)


FIBONACCI = series(X, 1 - X - X**2)
FIBONACCI_SQUARED = series(X - X**2, 1 - 2 * X - 2 * X**2 + X**3)
SPIRAL = series(1 - 3 * X, 1 - 6 * X + 25 * X**2)  # The real part of (3 + 4i)^n.
ROOT_TWO = Algebraic.of(2).root(2)

CASES = {
    "zero": (NOTHING, [None]),
    "repeated root": (series(ONE, (1 - 2 * X) ** 3), [(2, 2, fmpq(1, 2))]),
    "irrational": (FIBONACCI, [(PHI, 0, 1 / Algebraic.of(5).root(2))]),
    "alternating": (power(-2, 0, 3), [(2, 1, 3), (2, 1, -3)]),
    "periodic below the leader": (power(1, 0, 1) + power(-1, 5), [(1, 1, 1)]),
    "leaders cancel": (power(3, 1) + power(-3, 1) - power(2, 7), [(3, 0, 2), (2, 0, -7)]),
    "zero on residues": (series(X, 1 - 8 * X**3), [None, (2, 0, fmpq(1, 2)), None]),
    "irrational and periodic": (series(1 + X, 1 - 2 * X**2), [(ROOT_TWO, 0, 1), (ROOT_TWO, 0, 1 / ROOT_TWO)]),
    "nested periods": (
        series(ONE, 1 - 9 * X**2) + series(X, 1 - X**4),
        [(3, 0, 1), (1, 0, 1), (3, 0, 1), None],
    ),
    "complex below": (SPIRAL + power(6, fmpq(1, 1000)), [(6, 0, fmpq(1, 1000))]),
    "late leader": (power(1, 0, 0, 0, -1) + power(fmpq(11, 10), 1), [(fmpq(11, 10), 0, 1)]),
    "square cancels all": (Spread(FIBONACCI_SQUARED, FIBONACCI), [None]),
    "square cancels the leader": (Spread(FIBONACCI_SQUARED + power(2, 3), FIBONACCI), [(2, 0, 3)]),
    "square leads": (Spread(power(2, 50), FIBONACCI), [(PHI**2, 0, fmpq(-1, 5))]),
    "square is outgrown": (Spread(power(3, fmpq(1, 999)), FIBONACCI), [(3, 0, fmpq(1, 999))]),
    "square leads on one residue": (
        Spread(power(3, 1) + power(-3, 1), FIBONACCI),
        [(3, 0, 2), (PHI**2, 0, fmpq(-1, 5))],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_sequences_solved_by_hand(name):
    sequence, expected = CASES[name]
    assert leaders(sequence) == expected
    assert pickle.loads(pickle.dumps(asymptotics(sequence))) == asymptotics(sequence)
    pattern, signs = sign_pattern(sequence), [sign(sequence.at(n)) for n in range(200)]
    wrong = [n for n in range(200) if signs[n] != pattern.signs[n % pattern.period]]
    assert max(wrong, default=-1) < pattern.start <= max(wrong, default=0) + 12
    assert [sign_at(sequence, None, n) for n in range(200)] == signs


@pytest.mark.parametrize("sequence", [SPIRAL, SPIRAL + power(5, 1), SPIRAL + power(-5, 1)])
@pytest.mark.parametrize("question", [asymptotics, sign_pattern])
def test_an_irrational_angle_is_undecided(sequence, question):
    with pytest.raises(NoAnswerError, match="complex"):
        question(sequence)


def test_parameters_and_early_horizons_are_refused():
    with pytest.raises(NoAnswerError, match="parameters"):
        asymptotics(ClosedForm((Mode((variable("p"), fmpq(1)), ((fmpq(1),),)),)))
    with pytest.raises(NoAnswerError, match="from horizon 3"):
        sign_at(ClosedForm((), 3), None, 2)


def test_nearly_equal_rates_cross_late():
    pattern = sign_pattern(power(1 + fmpq(1, 10**60), 1), power(1, 2))
    assert pattern.signs == (1,)
    assert 693147180 * 10**51 < pattern.start < 693147190 * 10**51  # log 2


def test_equal_variances_tie_from_where_both_hold():
    late = Spread(ClosedForm(power(3, 1).modes, 4), FIBONACCI)
    assert sign_pattern(Spread(power(3, 1), FIBONACCI), late) == SignPattern(1, (0,), 4)


def variance(document, estimator, last):
    systems = moment_systems(load(document), resolve(estimator))
    exact = [b - a**2 for a, b in zip(terms(systems.mean, last), terms(systems.second, last), strict=True)]
    return Spread.of(closed_form(systems.mean), closed_form(systems.second)), exact


@pytest.mark.parametrize("document", [*(random_model(seed, states=4) for seed in range(30)), ring(7)])
def test_variances_agree_with_their_exact_terms(document):
    (left, first), (right, second) = variance(document, "IS", 120), variance(document, "PDIS", 120)
    pattern = sign_pattern(left, right)
    for n in range(max(left.valid_from, right.valid_from), 120):
        assert sign_at(left, right, n) == sign(first[n] - second[n])
        assert n < pattern.start or sign(first[n] - second[n]) == pattern.signs[n % pattern.period]
    with ctx.workprec(2000):
        assert evaluate(left, 100, 64).overlaps(arb(first[100]))
        growth, far = asymptotics(right), 10**9
        if (term := growth.residues[far % growth.period]) is None:
            assert second[100 + (far - 100) % growth.period] == 0
        else:
            leading = term.constant.ball(200) * far**term.degree * term.rate.ball(200) ** far
            assert term.sign == 1
            assert abs(evaluate(right, far, 200) / leading - 1) < 1e-4


def test_a_huge_constant_still_has_a_decimal():
    document = ring(50)
    document["target"]["s1"] = {"right": "1/5", "left": "4/5"}
    spread = variance(document, "PDIS", 1)[0]
    (term,) = asymptotics(spread).residues
    with pytest.raises(LimitError, match="decimal"):
        _ = term.constant
    with ctx.workprec(128):
        assert abs(evaluate(spread, 10**6) / term.rate.ball(128) ** 10**6 / arb(term.constant_decimal()) - 1) < 1e-13
