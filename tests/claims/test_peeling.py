"""Each condition of an argument for all k is needed: without it, a sequence that turns negative would be proved."""

from dataclasses import replace
from itertools import product

import pytest
from flint import fmpq

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.polynomials import Irreducible
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.intervals import Interval, union
from cisexact.algebra.regions.line import surely_holds
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent, polynomial_product
from cisexact.claims.proofs.argument import Peeling
from cisexact.claims.proofs.positivity.goals import SignGoal
from cisexact.claims.proofs.positivity.leading_root import Growing
from cisexact.claims.proofs.positivity.peeling import Surd, dips, negative_in_the_end, never_negative
from cisexact.claims.proofs.positivity.small_roots import Split

p = variable("p")
BOX = Interval(Algebraic.of(0), Algebraic.of(1), True, True)


def numbers(*values):
    return tuple(map(fmpq, values))


def hold(clauses):
    return all(any(one.holds_at({}) for one in clause) for clause in clauses)


def proves(method, strictly=False):
    return method.proves("p", BOX, 0, Peeling(0, 1, 0, 1, ()), strictly=strictly) is not None


def test_the_sign_of_a_surd():
    for a, b, root in product(range(-4, 5), range(-2, 3), (0, 1, 2)):
        surd = Surd(*numbers(a, b, root**2))
        assert (hold(surd.positive()), hold(surd.positive(strictly=True))) == (a + b * root >= 0, a + b * root > 0)


def test_peeling_in_any_order_is_sound():
    for roots, first in product(product((-1, 0, 1, 2), repeat=2), product((-1, 0, 1, 3), repeat=2)):
        terms = list(numbers(*first))
        while len(terms) < 12:
            terms.append(sum(roots) * terms[-1] - roots[0] * roots[1] * terms[-2])
        surds = [Surd(fmpq(root)) for root in roots]
        assert min(terms) >= 0 or not hold(never_negative(terms, surds, strictly=False))
        assert min(terms) > 0 or not hold(never_negative(terms, surds, strictly=True))
        assert max(terms[-2:]) < 0 or not any(map(hold, negative_in_the_end(terms, surds)))


def from_values(roots, values, count=30):
    """The terms of the sequence that has these a_j."""
    values, terms = numbers(*values), []
    for _ in range(count):
        terms.append(values[0])
        values = [root * value + below for root, value, below in zip(roots, values, [*values[1:], 0], strict=True)]
    return terms


def covered(roots, values, strictly=False):
    surds = list(map(Surd, roots))
    terms = from_values(roots, values, len(roots))
    return any(hold(never_negative(terms, surds, strictly=strictly, dip=dip)) for dip in dips(surds, strictly=strictly))


@pytest.mark.parametrize(
    ("roots", "values", "strictly"),
    [
        ((1, 1, 1), (1, -2, 2), False),  # The dip is too deep.
        ((1, 1, 1), (1, -1, 2), True),  # (k - 1)² touches 0.
        ((0, 1, 1), (1, -1, 2), False),  # The root does not repeat.
        ((0, 0, 1), (1, -1, 0), False),  # The root is 0.
        ((1, 1, 0), (9, -3, 2), False),  # The next root is smaller.
    ],
)
def test_a_negative_value_that_its_neighbours_do_not_cover(roots, values, strictly):
    least = min(from_values(numbers(*roots), values))
    assert least <= 0 if strictly else least < 0
    assert not covered(numbers(*roots), values, strictly)


def test_a_negative_value_may_be_covered_by_its_neighbours():
    """The second is k (k - 2)²."""
    assert covered(numbers(1, 1, 1), (1, -1, 2))
    assert covered(numbers(1, 1, 1, 1), (0, 1, -2, 6))
    assert covered(numbers(1, 1, 1, "9/8"), (1, 1, -2, 6), strictly=True)


def test_zero_is_not_positive():
    assert (hold(never_negative([], [], strictly=False)), hold(never_negative([], [], strictly=True))) == (True, False)
    from_zero = growing([], numbers(0, 1), 8)
    assert (proves(from_zero), proves(from_zero, strictly=True)) == (True, False)


def test_complex_roots_are_not_peeled():
    """1 ± i/10 turn the sequence negative after 16 steps."""
    roots = [Surd(*numbers(1, sign, "-1/100")) for sign in (-1, 1)]
    assert not hold(never_negative(numbers(1, 1), roots, strictly=False))


def test_a_dip_between_the_samples_is_seen():
    assert surely_holds(BOX, [Condition((p - fmpq(1, 3)) ** 2 + fmpq(1, 100), ">")])
    for value in ((p - fmpq(1, 3)) ** 2 - fmpq(1, 10**9), 1 / (3 * p - 1) ** 2, p - fmpq(1, 10**9)):
        assert not surely_holds(BOX, [Condition(value, ">=")])


def split(annihilator, first, lag, large=(1, 1), rate=1):
    main = Recurrent.geometric(*numbers(*large))
    return Split(main, Recurrent.starting(annihilator, first), numbers(rate, large[1]), lag)


@pytest.mark.parametrize(
    "method",
    [
        split(numbers("11/10", 0, 1), numbers("1/100", 0), 4),  # The small part grows.
        split(numbers("3/5", "3/5", 1), numbers(1, 1), 2),  # Σ c² is below 1, and Σ |c| is not.
        split(numbers("1/4", 0, 1), numbers(0, -2), 4),  # It starts too large.
        split(numbers("9/16", 0, 1), numbers(2, 0), 2),  # Likewise, though it starts positive.
        split(numbers("1/4", 0, 1), numbers(1, 1), 4, large=(1, "1/3")),  # The large part falls below the rate.
        split(numbers("1/4", 0, 1), numbers(0, "-9/10"), 8, large=(1, "3/4"), rate="3/4"),  # The bound falls too.
    ],
)
def test_a_small_part_that_is_not_small(method):
    assert min((method.large + method.small).terms(200)) < 0
    assert not proves(method)


def test_a_small_part():
    assert not proves(split(numbers(0, 1), numbers(1), 2, rate=0))  # The argument divides by the rate.
    assert proves(split((p / 4 + fmpq(1, 9), fmpq(0), fmpq(1)), (p, fmpq(-1)), 4))
    assert not proves(split(numbers("1/4", 0, 1), numbers(0, -1), 4), strictly=True)
    assert not proves(split(numbers("1/4", 0, 1), (fmpq(0), 1 / (100 * (3 * p - 1))), 4))


GOLDEN = numbers(-1, -1, 1)


def growing(others, first, lag, repeats=1, peeled=()):
    core = polynomial_product([GOLDEN, *others])
    whole = polynomial_product([core, *[GOLDEN] * (repeats - 1), *((-root, fmpq(1)) for root in peeled)])
    return Growing(Recurrent.starting(whole, first), peeled, GOLDEN, repeats, core, fmpq(1), lag)


def fibonacci_plus(extra, count):
    return [value + extra(k) for k, value in enumerate(Recurrent.starting(GOLDEN, numbers(2, 3)).terms(count))]


@pytest.mark.parametrize(
    "method",
    [
        growing([numbers(2, 1)], fibonacci_plus(lambda k: fmpq((-2) ** k, 10**6), 3), 8),  # Another root leads.
        growing([], numbers(1, -1), 8),
        growing([], numbers(-5, -3), 8),
        growing([numbers("1/2", 1)], numbers(1, 1, -1), 8),  # It grows for one step only.
        growing([], [x * (1 - fmpq(k, 100)) for k, x in enumerate(fibonacci_plus(lambda k: 0, 4))], 8, repeats=2),
        growing([], fibonacci_plus(lambda k: -fmpq(3, 2 ** (3 * k)) * 8, 3), 8, peeled=numbers(2)),
    ],
)
def test_a_root_that_does_not_lead(method):
    assert min(method.sequence.terms(200)) < 0
    assert not proves(method)


@pytest.mark.parametrize(
    ("factor", "peeled", "rate", "lag", "first"),
    [
        ((1, "-7/2", 1), [2], "3/2", 3, (-1, "-3/2", -1)),  # It starts below 0, before a root is peeled.
        (("-3/2", "-5/2", 1), [-3], 1, 2, (0, 0, 1)),  # A negative root is peeled.
        (("-1/2", -4, 1), [], "3/2", 5, (-1, "7/2")),  # It starts below 0, and grows.
        (("7/2", "-7/2", 1), [], "7/2", 2, (0, 1)),  # The rate is above the root.
        ((-1, 3, 1), [], 1, 1, (0, 1)),  # The largest root is negative.
        (("-1/10", -10, 1), [], 1, 1, (1, -1)),  # It fails at the last step that is checked.
    ],
)
def test_growth_for_a_while_is_not_enough(factor, peeled, rate, lag, first):
    factor, peeled = numbers(*factor), numbers(*peeled)
    sequence = Recurrent.starting(polynomial_product([factor, *((-root, fmpq(1)) for root in peeled)]), numbers(*first))
    assert min(sequence.terms(60)) < 0
    assert not proves(Growing(sequence, peeled, factor, 1, factor, fmpq(rate), lag))


@pytest.mark.parametrize(
    ("factor", "others", "repeats", "rate", "lag", "first"),
    [
        (("-5/2", "-3/2", 1), [(-2, 1)], 1, -2, 3, (5, 2, 5)),  # The rate is negative.
        ((5, -4, 1), [], 2, 4, 2, (0, 0, 0, 1)),  # The largest roots are complex, and the rate is above them.
    ],
)
def test_a_rate_that_shows_nothing(factor, others, repeats, rate, lag, first):
    factor = numbers(*factor)
    core = polynomial_product([factor, *(numbers(*other) for other in others)])
    sequence = Recurrent.starting(polynomial_product([core, *[factor] * (repeats - 1)]), numbers(*first))
    assert min(sequence.terms(60)) < 0
    assert not proves(Growing(sequence, (), factor, repeats, core, fmpq(rate), lag))


def test_growth_of_a_higher_level_need_not_carry_down():
    """v is 0 for 59 steps and φ(E)v grows by the rate, yet v then rises once and falls short at the next step."""
    factor, rate = polynomial_product([numbers(-10, 1), numbers(6, 1), numbers(6, 1)]), fmpq(8)
    late = Recurrent.starting(polynomial_product([factor, (-rate, fmpq(1))]), numbers(0, 0, 0, 1)).terms(5)
    assert late[4] < rate * late[3]
    method = Growing(Recurrent.starting(factor, numbers(1, 1, 1)), (), factor, 1, factor, rate, 60)
    assert method.suffices(60)
    assert not replace(method, repeats=2).suffices(60)


def test_a_repeated_factor_needs_a_small_remainder_of_its_own():
    """The lower levels are divided by the factor, which may leave more than the whole annihilator does."""
    factor, rate = numbers(4, "-9/2", 1), fmpq(3)
    core = polynomial_product([factor, numbers(1, 1)])
    method = Growing(Recurrent.starting(core, numbers(1, 1, 1)), (), factor, 1, core, rate, 4)
    assert method.suffices(4)
    assert not replace(method, repeats=2).suffices(4)


def test_a_square_root_whose_multiple_has_a_pole():
    """The roots are 2 ± (2p - 1)√2 and 5 ± √2, so the second √2 is the first square root over 2p - 1."""
    factors = [(4 - 2 * (2 * p - 1) ** 2, fmpq(-4), fmpq(1)), numbers(23, -10, 1)]
    powers = {Irreducible(factor): 1 for factor in factors}
    sequence = Recurrent.obeying(powers, lambda _: numbers(1, 10, 100, 1000))
    goal = SignGoal(0, 0, 1, False, 1, 0, sequence, lambda: True)
    assert [str(part) for part in union(one.interval for one in goal.on_a_line("p", (BOX,), 0))] == [
        "[0, 1/2)",
        "(1/2, 1]",
    ]
    assert not goal.failing("p", (BOX,), 0)


def test_a_failure_between_the_samples_is_seen():
    dip = (p - fmpq(1, 3)) ** 2 - fmpq(1, 10**6)
    assert not proves(split(numbers("1/4", 0, 1), (dip - 1, fmpq(0)), 4))
    assert not proves(growing([], (dip, fmpq(1)), 8))
    small = Recurrent.starting(numbers("1/4", 0, 1), (fmpq(0), 1 / (100 * dip)))  # Clearing a divisor hides its sign.
    assert not proves(Split(Recurrent.geometric(1 / dip, fmpq(1)), small, numbers(1, 1), 4))


def test_a_leading_root():
    method = growing([], [x * (k + 1) for k, x in enumerate(fibonacci_plus(lambda k: 0, 4))], 8, repeats=2)
    assert proves(method)
    assert not proves(replace(method, rate=fmpq(2)))
