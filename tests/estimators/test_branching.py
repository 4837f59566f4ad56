"""A user's function that branches on a formula: what is recorded, and the pieces that it leads to."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import pytest
from flint import fmpq

from cisexact.algebra.numbers.exact import to_exact, to_python, total
from cisexact.algebra.numbers.rational_function import variable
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
