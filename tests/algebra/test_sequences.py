import pickle
import random
from pathlib import Path

import pytest
from flint import arb, fmpq, fmpq_poly

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.powers import terms
from cisexact.algebra.numbers.algebraic import Algebraic, real_roots
from cisexact.algebra.numbers.exact import sign_of
from cisexact.algebra.numbers.polynomials import monic_factors, power_sums
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.numbers.roots import complex_roots
from cisexact.algebra.sequences.orders import leading_terms
from cisexact.algebra.sequences.recurrences import systems
from cisexact.algebra.sequences.recurrences.modes import mode, modes
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.algebra.sequences.sequence import INDEX, Sequence
from cisexact.algebra.sequences.signs import SignPattern
from cisexact.engines.solver import moment_sequences
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.registry import resolve
from cisexact.model.loading import load
from support.models import random_model, ring

X = fmpq_poly([0, 1])
PHI = real_roots(X**2 - X - 1)[1]
ROOT_TWO = Algebraic.of(2).root(2)


def seventh_term(mode):
    weights = (fmpq_poly(list(one)) * 7**j for j, one in enumerate(mode.coefficients))
    value = (sum(weights, fmpq_poly()) * fmpq_poly([0, 1]) ** 7).coeffs()
    return sum(a * b for a, b in zip(value, power_sums(mode.factor, len(value)), strict=False))


def obeying(annihilator, *first):
    return Sequence.of(Recurrent.starting(annihilator.coeffs(), list(map(fmpq, first))))


def power(base, scale=1):
    return Sequence.geometric(scale, base)


FIBONACCI = obeying(X**2 - X - 1, 0, 1)
FIBONACCI_SQUARED = obeying(X**3 - 2 * X**2 - 2 * X + 1, 0, 1, 1)
SPIRAL = obeying(X**2 - 6 * X + 25, 1, 3)  # The real part of (3 + 4i)^n.

CASES = {
    "zero": (Sequence.of(0), [None]),
    "repeated root": (obeying((X - 2) ** 3, 1, 6, 24), [(2, 2, fmpq(1, 2))]),
    "irrational": (FIBONACCI, [(PHI, 0, 1 / Algebraic.of(5).root(2))]),
    "alternating": (3 * INDEX * power(-2), [(2, 1, 3), (2, 1, -3)]),
    "periodic below the leader": (INDEX + power(-1, 5), [(1, 1, 1)]),
    "leaders cancel": (power(3) + power(-3) - power(2, 7), [(3, 0, 2), (2, 0, -7)]),
    "zero on residues": (obeying(X**3 - 8, 0, 1, 0), [None, (2, 0, fmpq(1, 2)), None]),
    "irrational and periodic": (obeying(X**2 - 2, 1, 1), [(ROOT_TWO, 0, 1), (ROOT_TWO, 0, 1 / ROOT_TWO)]),
    "nested periods": (
        obeying(X**2 - 9, 1, 0) + obeying(X**4 - 1, 0, 1, 0, 0),
        [(3, 0, 1), (1, 0, 1), (3, 0, 1), None],
    ),
    "complex below": (SPIRAL + power(6, fmpq(1, 1000)), [(6, 0, fmpq(1, 1000))]),
    "late leader": (power(fmpq(11, 10)) - INDEX**3, [(fmpq(11, 10), 0, 1)]),
    "exceptions": (obeying(X**3 * (X - 2), -5, 0, -1, 8), [(2, 0, 1)]),
    "square cancels all": (FIBONACCI_SQUARED - FIBONACCI**2, [None]),
    "square cancels the leader": (FIBONACCI_SQUARED + power(2, 3) - FIBONACCI**2, [(2, 0, 3)]),
    "square leads": (power(2, 50) - FIBONACCI**2, [(PHI**2, 0, fmpq(-1, 5))]),
    "square is outgrown": (power(3, fmpq(1, 999)) - FIBONACCI**2, [(3, 0, fmpq(1, 999))]),
    "multiple of a square is outgrown": (power(3) - INDEX**2 * FIBONACCI**2, [(3, 0, 1)]),
    "square leads on one residue": (power(3) + power(-3) - FIBONACCI**2, [(3, 0, 2), (PHI**2, 0, fmpq(-1, 5))]),
}


@pytest.mark.parametrize("name", CASES)
def test_sequences_solved_by_hand(name):
    sequence, expected = CASES[name]
    assert [one and (one.rate, one.degree, one.constant) for one in leading_terms(sequence.parts)] == expected
    assert pickle.loads(pickle.dumps(sequence)) == sequence
    pattern, signs = sequence.sign(), list(map(sign_of, sequence.terms(200)))
    wrong = [n for n in range(200) if signs[n] != pattern.signs[n % pattern.period]]
    assert max(wrong, default=-1) < pattern.start <= max(wrong, default=0) + 16
    assert [sequence.sign_at(n) for n in range(200)] == signs
    assert sequence.first_outside({0, 1}) == next((n for n in range(1, 200) if signs[n] < 0), None)


def test_arithmetic_agrees_with_the_terms():
    p = variable("p")
    for base in (fmpq(2, 3), p):
        first, second = FIBONACCI + base**INDEX + obeying(X**2, 4, 5), SPIRAL - INDEX * base
        a, b = first.terms(40), second.terms(40)
        mixed = (first * second - 3) / power(2) + first**2
        expected = [(x * y - 3) / 2**n + x**2 for n, (x, y) in enumerate(zip(a, b, strict=True))]
        assert mixed.terms(14) == expected[:14]
        assert mixed.at(39) == mixed.recurrent().at(39) == expected[39]
        assert mixed.along(3, 2).terms(5) == expected[2:17:3]
        assert first.recurrent().convolved(INDEX.recurrent()).at(9) == sum(a[t] * (8 - t) for t in range(9))
        assert sum(map(seventh_term, modes(first.recurrent()))) == a[7]


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: 1 / INDEX, "divisor"),
        (lambda: 1 / Sequence.of(0), "divisor"),
        (lambda: 2 ** (INDEX**2), "exponent"),
        (lambda: 2 ** (INDEX / 2), "exponent"),
        (lambda: INDEX ** fmpq(1, 2), "whole powers"),
        (lambda: power(variable("p")).sign(), "parameters"),
        (lambda: (power(-1) + 1).limit(), "alternates"),
    ],
)
def test_refusals(work, message):
    with pytest.raises(NoAnswerError, match=message):
        work()


@pytest.mark.parametrize("sequence", [SPIRAL, SPIRAL + power(5), SPIRAL + power(-5)])
@pytest.mark.parametrize("question", [Sequence.order, Sequence.sign])
def test_an_irrational_angle_is_undecided(sequence, question):
    with pytest.raises(NoAnswerError, match="complex"):
        question(sequence)


def test_a_spiral_that_shrinks_has_a_limit():
    assert (SPIRAL / power(6)).limit().value == 0
    assert (SPIRAL / power(6) - 1).limit().value == -1


def test_nearly_equal_rates_cross_late():
    pattern = (power(1 + fmpq(1, 10**60)) - 2).sign()
    assert pattern.signs == (1,)
    assert 693147180 * 10**51 < pattern.start < 693147190 * 10**51  # log 2


def test_equal_sequences_tie_from_where_both_hold():
    late = FIBONACCI + obeying(X**4, 0, 0, 0, 1)
    assert (FIBONACCI**2 - late**2).sign() == SignPattern(1, (0,), 4)


def close_pairs(seed):
    """An irreducible polynomial with two pairs of complex roots whose imaginary parts agree to 40 to 120 digits."""
    rng = random.Random(seed)
    first, second = (fmpq(rng.randint(-9, 9), 20) + shift for shift in (fmpq(1, 41), fmpq(-1, 43)))
    height, nudge = fmpq(rng.randint(1, 9), 20), fmpq(rng.choice((-1, 1)), 10 ** rng.randint(40, 120))
    return ((X - first) ** 2 + height**2) * ((X - second) ** 2 + height**2) + nudge * X


@pytest.mark.parametrize("seed", range(12))
def test_a_root_keeps_its_place_as_the_precision_rises(seed):
    ((factor, _),) = monic_factors(close_pairs(seed).coeffs())
    for bits in (128, 256, 512, 1024):
        pairs = list(zip(complex_roots(factor, 64), complex_roots(factor, bits), strict=True))
        assert all(coarse.overlaps(fine) and fine.rel_accuracy_bits() >= bits for coarse, fine in pairs)


@pytest.mark.parametrize("seed", range(12))
def test_signs_with_nearly_equal_roots(seed):
    rng = random.Random(seed)
    twins = (X - fmpq(3, 5)) ** 2 * (X + 1) + fmpq(rng.choice((-1, 1)), 10**50)
    annihilator = close_pairs(seed) * (twins if seed % 2 else 1)
    wave = obeying(annihilator, *(rng.randint(-99, 99) for _ in range(annihilator.degree())))
    sequence = wave + power(fmpq(11, 10), fmpq(1, 100)) - (wave**2 if seed % 3 == 0 else 0)
    exact, pattern = sequence.terms(60), sequence.sign()
    with working_precision(2000):
        assert all(sequence.ball(n).overlaps(arb(value)) for n, value in enumerate(exact))
    assert [sequence.sign_at(n) for n in range(60)] == list(map(sign_of, exact))
    assert pattern.signs == (1,)
    assert all(value > 0 for value in exact[pattern.start :])


def variance(document, estimator, last):
    found = moment_sequences(load(document), resolve(estimator))
    pairs = zip(terms(found.systems.mean, last), terms(found.systems.second, last), strict=True)
    return found.variance, [b - a**2 for a, b in pairs]


@pytest.mark.parametrize("document", [*(random_model(seed, states=4) for seed in range(14)), ring(7)])
def test_variances_agree_with_their_exact_terms(document):
    (left, first), (right, second) = variance(document, "IS", 100), variance(document, "PDIS", 100)
    difference = left - right
    pattern = difference.sign()
    for n in range(100):
        assert difference.sign_at(n) == sign_of(first[n] - second[n])
        assert n < pattern.start or sign_of(first[n] - second[n]) == pattern.signs[n % pattern.period]
    with working_precision(2000):
        assert left.ball(100).overlaps(arb(first[100]))
        growth, far = leading_terms(right.parts), 10**9
        if (term := growth[far % len(growth)]) is None:
            assert second[80 + (far - 80) % len(growth)] == 0
        else:
            leading = term.constant.ball(200) * far**term.degree * term.rate.ball(200) ** far
            assert abs(right.ball(far, 200) / leading - 1) < 1e-4


def test_a_dense_system_is_followed_modulo_a_number():
    rng = random.Random(0)
    denominators = [10**9 + rng.randrange(10**9) for _ in range(12)]
    rows = tuple(tuple((j, fmpq(rng.randint(-(10**10), 10**10), below)) for j in range(12)) for below in denominators)
    system = LinearSystem(((0, fmpq(2, 7)), (3, fmpq(-5))), rows, ((1, fmpq(10**30, 3)), (4, fmpq(1))))
    assert Sequence.of_system(system).terms(30) == terms(system, 29)


@pytest.mark.parametrize("left", [fmpq(1, 3), fmpq(1, 2)])  # With equal chances the eigenvalues are double.
def test_a_long_sparse_system(left, monkeypatch):
    monkeypatch.setattr(systems, "_LARGE_BLOCK", 10)
    rows = tuple((((i - 1) % 41, left), ((i + 1) % 41, 1 - left)) for i in range(41))
    system = LinearSystem(((0, fmpq(1)),), rows, ((2, fmpq(1)),))
    assert Sequence.of_system(system).terms(100) == terms(system, 99)


def test_a_false_bound_on_a_model_with_close_roots_fails_where_it_should():
    value = moment_sequences(load(Path(__file__).parents[1] / "support/cases/close-roots.toml"), resolve("ON")).mean
    assert (19 - value).first_outside({0, 1}) == 50
    assert value.at(49) < 19 < value.at(50) < fmpq(190358, 10000)


def test_a_huge_constant_is_refused_and_its_order_is_kept(monkeypatch):
    monkeypatch.setattr(budget, "IMAGE_SIZE", 1000)
    document = ring(9)
    document["target"]["s1"] = {"right": "1/5", "left": "4/5"}
    sequence = variance(document, "PDIS", 1)[0]
    (term,) = leading_terms(sequence.parts)
    with pytest.raises(LimitError, match="too large"):
        _ = term.constant
    assert sequence.order() == ((term.rate, term.degree, 0),)


@pytest.mark.parametrize("power", [1, 2])
def test_the_weights_of_a_long_factor_give_the_terms(power):
    """The factor x⁹ - x/3 - 1/2 is irreducible, and long enough for its weights to be found by lifting."""
    factor = fmpq_poly([fmpq(-1, 2), fmpq(-1, 3), *[0] * 7, 1])
    annihilator = (factor**power * fmpq_poly([-2, 1])).coeffs()
    sequence = Recurrent.starting(annihilator, [fmpq(1, n + 1) for n in range(len(annihilator) - 1)])

    def term(one, n):  # The values of w at the roots of χ add up to the top coefficient of w χ' modulo χ.
        roots = fmpq_poly(list(one.factor))
        weight = sum(fmpq_poly(list(part)) * n**j for j, part in enumerate(one.coefficients)).left_shift(n)
        return (weight * roots.derivative() % roots)[one.degree - 1]

    assert [sum(term(one, n) for one in modes(sequence)) for n in range(25)] == list(sequence.terms(25))


def test_partial_fractions_are_the_same_from_a_summand_as_from_the_sum():
    p, one = variable("p"), fmpq(1)
    first = Recurrent.starting([-p, -one, one], [one, p]) + Recurrent.geometric(p, one, 1)
    whole = first + Recurrent.geometric(one, p + 1) - Recurrent.geometric(p, one)
    assert sorted(map(len, whole.owners)) == [2, 3]
    plain = Recurrent(whole.numerator, whole.powers)
    for factor, _ in whole.factors:
        assert mode.__wrapped__(whole, factor) == mode.__wrapped__(plain, factor)
