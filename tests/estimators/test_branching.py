"""A user's function that branches on a formula: what is recorded, and the pieces that it leads to."""

import statistics
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial
from operator import eq
from types import FunctionType

import pytest
import sympy
from flint import fmpq

import cisexact as cx
from cisexact.algebra.numbers.exact import to_exact, to_python, total
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.numbers.watching import INSPECTED, UNORDERED
from cisexact.algebra.regions.branches import DISTINCT, HASHED, assume_distinct, recording
from cisexact.algebra.regions.pieces import joined, split
from cisexact.algebra.regions.ranges import parse_range
from cisexact.errors import NoAnswerError

P, Q = variable("p"), variable("q")


@dataclass(frozen=True)
class Summary:
    weight: object


def pieces_of(function, allowed="[0, 1]"):
    found = split(lambda values: to_exact(function(to_python(values.get("p", P)))), {"p": parse_range(allowed)})
    return {str(piece.interval): str(piece.value) for piece in joined(found, lambda value: [value])}


@pytest.mark.parametrize("x", [2 * P, to_python(2 * P)])
@pytest.mark.parametrize(
    "branch",
    [
        lambda x: x == 1,
        lambda x: Fraction(1) != x,
        lambda x: fmpq(1) == x,
        lambda x: x == 1.0,
        lambda x: x == 1 + 0j,
        lambda x: x == Decimal(1),
        lambda x: bool(x - 1),
        lambda x: x in [1, None],
        lambda x: (x, 0) == (1, 0),
        lambda x: Summary(x) == Summary(1),
        lambda x: 1 / (x - 1),
    ],
)
def test_each_kind_of_test_is_recorded(x, branch):
    with recording() as outer, recording() as inner:
        branch(x)
    assert inner.assumptions.describe() == outer.assumptions.describe() == ("2*p - 1 != 0",)


@pytest.mark.parametrize("branch", [lambda x: x in {1, 2}, lambda x: Counter([x]), lambda x: {(x, 1): 0}])
def test_a_key_cannot_be_listed(branch):
    with recording() as branches:
        branch(P)
    assert branches.assumptions.unlisted == (HASHED,)


def test_the_package_is_not_recorded():
    with recording() as branches:
        total([P, 1 / fmpq(3) * P, Q]).at({"p": Q + 1})
    assert branches.assumptions.nonzero == ()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ([P, 1, 2], ("p - 1 != 0", "p - 2 != 0")),
        ([(P, "a"), (1, "b"), (1, 2), (P, 3)], ()),
        ([(P, P**2), (1, 1), (2, 1)], ("p - 1 != 0",)),
        ([(P, Q), (0, 0)], ("p**2 + q**2 != 0",)),
        ([Summary(P), Summary(1)], ("p - 1 != 0",)),
        ([frozenset([P]), frozenset([1])], (DISTINCT,)),
        ([k * P for k in range(200)], (DISTINCT,)),
    ],
)
def test_distinct_keys(keys, expected):
    with recording() as branches:
        assume_distinct(keys)
    assert branches.assumptions.describe() == expected


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda p: p, {"(-oo, oo)": "p"}),
        (lambda p: int(2 * p == 1), {"[0, 1/2)": "0", "{1/2}": "1", "(1/2, 1]": "0"}),
        (lambda p: p if p else 0, {"[0, 1]": "p"}),
        (lambda p: min(2 * p, 1), {"[0, 1/2]": "2*p", "(1/2, 1]": "1"}),
        (lambda p: int(0 < p < 1), {"{0}": "0", "(0, 1)": "1", "{1}": "0"}),
        (lambda p: abs(2 * p**2 - 1), {"[0, sqrt(2)/2]": "-2*p**2 + 1", "(sqrt(2)/2, 1]": "2*p**2 - 1"}),
        (lambda p: int((2 * p**2 - 1) ** 2 > 0), {"[0, sqrt(2)/2)": "1", "{sqrt(2)/2}": "0", "(sqrt(2)/2, 1]": "1"}),
        (lambda p: 0 if 2 * p < 1 else 1 + (4 * p >= 3), {"[0, 1/2)": "0", "[1/2, 3/4)": "1", "[3/4, 1]": "2"}),
    ],
)
def test_pieces(function, expected):
    assert pieces_of(function) == expected


def test_an_unbounded_range():
    assert pieces_of(lambda p: max(p, -3), "(-inf, inf)") == {"(-oo, -3]": "-3", "(-3, oo)": "p"}


def test_a_cache_of_the_users_hides_no_branch():
    assert list(pieces_of(cache(lambda p: min(2 * p, 1))).values()) == ["2*p", "1", "1"]


def test_two_parameters_have_no_order():
    with pytest.raises(NoAnswerError, match="all but one of p, q"):
        split(lambda _: min(P, Q), {"p": parse_range("[0, 1]"), "q": parse_range("[0, 1]")})


def test_an_irrational_point_is_seen_in_a_formula_of_two_parameters():
    found = split(lambda _: (2 * P**2 - 1) * Q == 0, {"p": parse_range("[0, 1]"), "q": parse_range("(0, 1)")})
    assert [(str(piece.point), piece.value) for piece in found] == [
        ("None", False),
        ("sqrt(2)/2", True),
        ("None", False),
    ]


def on_policy_only(episode):
    return int(episode.ratios[0] == 1) * episode.rewards[0]


def first_step(flint):
    def update(x, step):
        return {"first": 0, "total": x["total"] + x["first"] * (int(step.ratio == 1) * step.reward)}

    return {"recurrence": cx.Recurrence({"first": 1, "total": 0}, update, "total", flint)}


WEIGHT = cx.Statistic(1, lambda weight, step: weight * step.ratio)
FORMS = {
    "definition": {"definition": on_policy_only},
    "cached": {"definition": cache(on_policy_only)},
    "recurrence": first_step(flint=False),
    "flint": first_step(flint=True),
    "statistic": {"scaled": cx.Scaled(cx.Statistic(1, lambda same, step: int(step.ratio == 1)), int)},
    "no frame": {"scaled": cx.Scaled(WEIGHT, partial(eq, 1))},
}


@pytest.mark.parametrize("form", FORMS)
def test_an_exceptional_point_reaches_every_answer(form):
    """On coin at T = 1 the estimate is 0 unless p = q = 1/2. There it is the reward, whose variance is 1/4."""
    model, own = cx.load("coin").free("p").replace(horizon=1), [cx.Estimator("X", **FORMS[form])]
    half, quarter = sympy.Rational(1, 2), sympy.Rational(1, 4)
    variance = cx.variance(model, own[0])
    assert [variance.subs(dict.fromkeys(variance.free_symbols, p)) for p in (quarter, half)] == [0, quarter]
    proof = cx.prove(model, "Var(X) == 0", estimators=own, timeout=None).to_dict()
    assert (proof["verdict"], proof["witness"]) == ("disproved", {"p": "1/2"})
    assert cx.optimize(model, "-Var(X)", estimators=own, timeout=None).minimum == -quarter


def test_nothing_is_proved_of_an_estimator_that_hashes_a_formula():
    keyed = cx.Estimator("X", lambda episode: {1: 1}.get(episode.ratios[0], 0) * episode.rewards[0])
    model = cx.load("coin").free("p")
    assert HASHED in cx.moments(model, keyed).valid_where
    assert cx.prove(model, "Var(X) == 0", estimators=[keyed], timeout=None).verdict == "undecided"


def test_a_point_at_which_the_estimator_divides_by_zero_is_left_out():
    found = cx.moments(cx.load("coin").free("p"), lambda episode: 1 / (episode.ratios[0] - 1), 1)
    assert "2*p - 1 != 0" in found.valid_where


@pytest.mark.parametrize(
    "look", [str, lambda x: f"{x}", lambda x: repr((x,)), lambda x: x.numerator == 0, lambda x: x.denominator == 1]
)
def test_a_look_at_how_a_formula_is_written_is_an_assumption(look):
    x = to_python(2 * P)
    with recording() as branches:
        assert (x * x - 1) / 2 < x**2 / 2
    assert not branches.assumptions
    with recording() as branches:
        look(x)
    assert branches.assumptions.unlisted == (INSPECTED,)


def test_a_refused_comparison_that_is_caught_is_an_assumption():
    def capped(episode):
        try:
            return min(episode.ratios[0], 1)
        except Exception:
            return 7

    assert UNORDERED in cx.moments(cx.load("coin").free("p", "q"), capped, 1).valid_where


def test_a_library_function_and_a_module_with_a_library_name_are_the_users():
    model = cx.load("coin").free("p")
    ratios = cx.Statistic((1,), lambda seen, step: (*seen, step.ratio))
    assert HASHED in cx.moments(model, cx.Estimator("X", scaled=cx.Scaled(ratios, statistics.mode))).valid_where
    renamed = FunctionType(on_policy_only.__code__, {"__name__": "trace"})
    mean = cx.moments(model, renamed, 1).mean
    assert mean.subs(dict.fromkeys(mean.free_symbols, sympy.Rational(1, 2))) == sympy.Rational(1, 2)


def test_classes_that_can_meet_on_a_later_piece_only():
    """The two classes meet at p = 3/4, where the mean is 1/2 and not p."""

    def statistic(episode):
        chance = episode.target_probabilities[0]
        if 8 * chance * (1 - chance) <= 1:
            return 0
        return episode.ratios[0] if episode.actions[0] == "a" else Fraction(3, 2)

    assert DISTINCT in cx.moments(cx.load("coin").free("p"), cx.conditional_is(statistic), 1).valid_where
