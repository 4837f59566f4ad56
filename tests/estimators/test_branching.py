"""A user's function that branches on a formula: what is recorded, and the pieces that it leads to."""

import math
import pickle
import statistics
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial, singledispatch
from itertools import islice
from numbers import Rational
from operator import eq
from threading import Barrier
from types import FunctionType

import numpy as np
import pytest
import sympy
from flint import fmpq

import cisexact as cx
from cisexact.algebra.numbers.exact import to_exact, to_python, total
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.numbers.watching import INSPECTED, KEPT, THREADED, UNORDERED
from cisexact.algebra.regions.branches import DISTINCT, HASHED, assume_distinct, recording
from cisexact.algebra.regions.pieces import coalesced, split
from cisexact.algebra.regions.ranges import parse_range
from cisexact.errors import NoAnswerError
from cisexact.estimators.confirming import _generic_points

P, Q = variable("p"), variable("q")


@dataclass(frozen=True)
class Summary:
    weight: object


def pieces_of(function, allowed="[0, 1]"):
    found = split(lambda values: to_exact(function(to_python(values.get("p", P)))), {"p": parse_range(allowed)})
    return {str(piece.interval): str(piece.value) for piece in coalesced(found, lambda value: [value])}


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
        return {
            "first": 0,
            "total": x["total"]
            + x["first"] * (int(isinstance(step.ratio, fmpq if flint else Fraction) and step.ratio == 1) * step.reward),
        }

    return {"recurrence": cx.Recurrence({"first": 1, "total": 0}, update, "total", flint)}


def in_a_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


is_one = singledispatch(lambda _: False)
is_one.register(Fraction, lambda ratio: ratio == 1)

WEIGHT = cx.Statistic(1, lambda weight, step: weight * step.ratio)
FORMS = {
    "definition": {"definition": on_policy_only},
    "cached": {"definition": cache(on_policy_only)},
    "recurrence": first_step(flint=False),
    "flint": first_step(flint=True),
    "statistic": {"scaled": cx.Scaled(cx.Statistic(1, lambda same, step: int(step.ratio == 1)), int)},
    "thread": {"definition": partial(in_a_thread, on_policy_only)},
    "library in a thread": {"definition": lambda e: in_a_thread(eq, e.ratios[0], 1) * e.rewards[0]},
    "isinstance": {"definition": lambda e: on_policy_only(e) if isinstance(e.ratios[0], Rational) else 0},
    "dispatch": {"definition": lambda e: is_one(e.ratios[0]) * e.rewards[0]},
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


@pytest.mark.parametrize("x", [2 * P, to_python(2 * P)])
@pytest.mark.parametrize(
    "look",
    [str, float, round, math.floor, pickle.dumps, lambda x: x // 1, lambda x: x.p if type(x) is type(P) else x.real],
)
def test_what_a_formula_cannot_do_is_an_assumption(x, look):
    with recording() as branches, suppress(TypeError, AttributeError):
        look(x)
    assert branches.assumptions.unlisted == (INSPECTED,)


def test_an_order_that_is_taken_in_another_thread_splits_the_range():
    found = cx.moments(cx.load("coin").free("p"), lambda e: in_a_thread(min, e.ratios[0], 1) * e.rewards[0], 1).mean
    assert [found.subs("p", sympy.Rational(k, 4)) * 4 for k in (1, 3)] == [1, 2]


def test_threads_that_cannot_be_told_apart_are_an_assumption():
    both = Barrier(2)

    def estimate(episode):
        both.wait()
        found = in_a_thread(on_policy_only, episode)
        both.wait()
        return found

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: cx.moments(cx.load("coin").free("p"), estimate, 1), range(2)))
    assert [THREADED in one.valid_where for one in results] == [True, True]


def capped(ratio):
    return min(ratio, 1) if type(ratio) in (Fraction, fmpq) else ratio


def remembering():
    seen = {}
    return {"definition": lambda e: seen.setdefault(e.actions[0], min(e.ratios[0], 1)) * e.rewards[0]}


def summing(term, flint=False):
    return cx.Recurrence({"total": 0}, lambda x, step: {"total": x["total"] + term(step) * step.reward}, "total", flint)


def prepared(model, _):
    share = capped(cx.setting("2*p", model))
    return cx.Estimator("X", lambda episode: share * episode.rewards[0])


UNSEEN = {
    "definition": {"definition": lambda e: capped(e.ratios[0]) * e.rewards[0]},
    "low end": {"definition": lambda e: capped(2 - 5 * e.ratios[0]) if e.rewards[0] else 0},
    "marginal": {"definition": lambda e: capped(e.marginal_ratios[0])},
    "cache": remembering(),
    "recurrence": {"recurrence": summing(lambda step: capped(step.ratio))},
    "with the step": {"recurrence": summing(lambda step: step.t * capped(step.ratio), flint=True)},
    "text": {"recurrence": summing(lambda step: len(str(step.ratio)), flint=True)},
    "statistic": {"scaled": cx.Scaled(cx.Statistic(1, lambda w, step: w * capped(step.ratio)), abs)},
    "factor": {"scaled": cx.Scaled(WEIGHT, capped)},
    "classes": {"conditioning": cx.conditional_is(lambda e: (Summary(capped(e.ratios[0])),)).conditioning},
    "batch": {"batch": cx.Batch(WEIGHT, lambda sample: sum(capped(w) for w, _ in sample))},
    "prepare": {"prepare": prepared},
}


@pytest.mark.parametrize("form", UNSEEN)
def test_a_branch_that_no_formula_sees_is_refused(form):
    model, own = cx.load("coin").free("p").replace(horizon=1), cx.Estimator("X", **UNSEEN[form])
    with pytest.raises(cx.InputError, match=r"X gives .* when it is called with numbers, at p = "):
        cx.variance(model, own)
    with pytest.raises(cx.InputError, match="called with numbers"):
        cx.prove(model, "Var(X) >= 0", estimators=[own], timeout=None)


@pytest.mark.parametrize("form", ["definition", "recurrence"])
def test_nor_has_it_a_gradient(form):
    with pytest.raises(cx.InputError, match="called with numbers"):
        cx.variance("coin", cx.gradient(cx.Estimator("X", **UNSEEN[form]), "p"), 1)


def test_a_branch_outside_the_assumptions_is_not_refused():
    model = cx.load("coin").free("p").assume("p < 1/2")
    assert str(cx.moments(model, lambda e: capped(e.ratios[0]) if e.rewards[0] else 0, 1).mean) == "p"


@pytest.mark.parametrize("limit", [min, max])
def test_an_update_that_tells_registers_from_numbers_is_refused(limit):
    def update(x, step):
        weight = x["w"] * step.ratio
        return {"w": limit(weight, 2) if isinstance(weight, Fraction) else weight}

    with pytest.raises(cx.InputError, match="not what it gives for symbols"):
        cx.variance("coin", cx.Estimator("X", recurrence=cx.Recurrence({"w": 1}, update, "w")))


def test_an_update_that_runs_only_on_symbols_is_not_refused():
    mixed = cx.Recurrence({"x": 1}, lambda x, step: {"x": x["x"] * Fraction(1, 2) * step.ratio}, "x", flint=True)
    assert cx.moments("coin", cx.Estimator("X", recurrence=mixed)).mean == sympy.Rational(1, 8)


def memoized():
    seen = {}
    return lambda e: seen.setdefault(e.actions[0], e.ratios[0]) * e.rewards[0]


def numbering():
    seen = {}
    return cx.conditional_is(lambda e: seen.setdefault(e.ratios[0], len(seen)))


def converted(x):
    return Fraction(x) if isinstance(x, Rational) else x


LARGE = Fraction(np.int64(10**15), np.int64(1))


@pytest.mark.parametrize(
    ("make", "assumed"),
    [
        (lambda: lambda e: sympy.Rational(1, 3) * e.ratios[0] * e.rewards[0] * 3, None),
        (lambda: lambda e: (sympy.Integer(3) > e.ratios[0]) * e.ratios[0] * e.rewards[0], None),
        (lambda: lambda e: converted(e.ratios[0]) * e.rewards[0], INSPECTED),
        (lambda: cx.Estimator("X", recurrence=summing(lambda step: converted(step.ratio))), INSPECTED),
        (memoized, KEPT),
        (numbering, HASHED),
    ],
    ids=["sympy", "sympy's order", "converted", "converted in an update", "memoized", "numbering"],
)
def test_a_correct_function_is_not_refused(make, assumed):
    found = cx.moments(cx.load("coin").free("p"), make(), 1)
    assert str(found.mean) == "p"
    assert {INSPECTED, KEPT, HASHED}.intersection(found.valid_where) == {assumed} - {None}


def test_nor_is_an_update_whose_numpy_integers_would_overflow():
    scaled = cx.Recurrence({"x": 1}, lambda x, _: {"x": x["x"] * LARGE}, "x")
    assert cx.moments("coin", cx.Estimator("X", recurrence=scaled), 2).mean == 10**30


def test_no_two_of_many_parameters_are_equal_where_a_function_is_confirmed():
    model, names = cx.load("coin"), [f"c{i}" for i in range(40)]
    for name in names:
        model = model.declare(name, "(0, 1)")
    assert all(len(set(point.values())) == 40 for point in islice(_generic_points(model, []), 2))


def test_a_refused_comparison_that_is_caught_is_an_assumption():
    def at_most(limit, episode):
        try:
            return min(episode.ratios[0], limit)
        except Exception:
            return episode.ratios[0]

    model = cx.load("coin").free("p", "q")
    assert UNORDERED in cx.moments(model, partial(at_most, 10**6), 1).valid_where
    with pytest.raises(cx.InputError, match="called with numbers"):
        cx.moments(model, partial(at_most, 1), 1)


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


def test_an_assumption_that_leaves_only_the_other_branch_is_no_fault_of_the_model():
    def update(x, step):
        return {"total": x["total"] + (0 if step.ratio == 1 else step.reward)}

    estimator = cx.Estimator("mine", recurrence=cx.Recurrence({"total": 0}, update, "total"))
    with pytest.raises(cx.NoAnswerError, match="which the assumptions exclude"):
        cx.formula(cx.load("coin").free("p").assume("p == 1/2"), estimator)
