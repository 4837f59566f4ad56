"""TIS, CLIP and WDR, against plain enumeration and known values."""

from fractions import Fraction

import pytest
import sympy

import cisexact as cx
from cisexact.estimators.estimator import declared
from cisexact.estimators.registry import resolve
from support.models import random_model
from support.plain_estimators import Plain

R = sympy.Rational
c, lam = sympy.symbols("c lam")
SEEDS = range(14)


def test_the_random_models_have_terminal_states_and_zeros_in_the_target():
    documents = [random_model(seed) for seed in SEEDS]
    assert sum(bool(one["terminal"]) for one in documents) >= 3
    assert sum(any(0 in row.values() for row in one["target"].values()) for one in documents) >= 3


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["TIS:3/2", "TIS:1/2", "CLIP:6/5", "CLIP:1/2"])
def test_against_enumeration(name, seed):
    document = random_model(seed)
    for engine in ("auto", "paths"):
        found = cx.moments(document, name, 3, engine=engine)
        assert (found.mean, found.variance) == Plain(document, 3).moments(name)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_wdr_against_enumeration(seed):
    document = random_model(seed)
    found = cx.moments(document, "WDR", 2, episodes=2)
    assert (found.mean, found.variance) == Plain(document, 2).moments("WDR", 2)


def test_known_values():
    truncated, clipped = cx.moments("coin", "TIS:2"), cx.moments("coin", "clip : 1")
    assert (truncated.mean, truncated.variance, truncated.mse) == (R(111, 64), R(14103, 4096), R(1899, 512))
    assert (clipped.mean, clipped.variance) == (R(37, 32), R(879, 1024))


def test_clip_has_a_formula_in_the_horizon():
    variance = cx.formula("coin", "CLIP:1").variance
    assert variance.subs(dict.fromkeys(variance.free_symbols, 3)) == R(879, 1024)


@pytest.mark.parametrize("threshold", ["3/2", "1.5", 1.5, Fraction(3, 2), R(3, 2), "2*p", 2 * sympy.Symbol("p")])
def test_a_threshold_is_whatever_an_entry_may_be(threshold):
    assert cx.variance("coin", cx.tis(threshold), 2) == cx.variance("coin", "TIS:3/2", 2)


def test_a_name_is_declared_only_if_the_model_lacks_it():
    model = declared(cx.load("coin"), map(resolve, ["TIS:c", "CLIP:2*C", "TIS:p", "IS"]))
    assert {one.name: str(one.range) for one in model.parameters if one.value is None} == dict.fromkeys(
        "Cc", "(0, inf)"
    )
    assert resolve("tis:c") == cx.tis(c) != resolve("TIS:C")


@pytest.mark.parametrize("make", [cx.dr, cx.drl, cx.wdr, lambda entry: cx.asis({"*": entry})])
def test_a_setting_may_be_a_sympy_expression(make):
    model = cx.load("coin").declare("lam", "(0, 1)").at(lam="1/2")
    assert cx.variance(model, make(lam / 3), 2) == cx.variance(model, make("1/6"), 2)


@pytest.mark.parametrize("make", [cx.dr, cx.asis])
def test_a_function_may_return_a_sympy_expression(make):
    model = cx.load("coin").declare("lam", "(0, 1)")
    assert cx.variance(model, make(lambda *_: lam / 3), 2) == cx.variance(model, make({"*": "lam/3"}), 2)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("TIS:0", "threshold of TIS:0 is 0; expected a number above 0"),
        ("CLIP:-1/2", "above 0"),
        ("TIS:1-2*p", "is -1/2; expected"),
        ("TIS", "needs a threshold"),
        ("TIS:", "needs a threshold"),
        ("TIS:2 3", "must be a number or a parameter"),
        ("TIS:1/0", "zero"),
        ("TIS:inf", "finite number"),
        ("CLIP:T", "stands for the horizon"),
        ("IS:2", "Did you mean 'IS'"),
        ("SNIS", "Did you mean 'WIS'"),
        ("mis", "Did you mean 'SIS'"),
        ("step-WIS", "Did you mean 'WPDIS'"),
        ("GPOMDP", "gradient of PDIS"),
        ("mine.py:capped", "only the command line"),
    ],
)
def test_bad_names(name, message):
    with pytest.raises(cx.InputError, match=message):
        cx.moments("coin", name)


def test_a_free_threshold_gives_pieces():
    mse = cx.moments("coin", "TIS:c", episodes=10).mse
    (symbol,) = mse.free_symbols
    for value in (R(1, 16), R(1, 8), R(1, 2), R(9, 8), R(27, 8), 4):
        assert mse.subs(symbol, value) == cx.moments("coin", f"TIS:{value}", episodes=10).mse
    assert mse.subs(symbol, 2) == R(153 * 4, 640) - R(2619 * 2, 2560) + R(69633, 40960)
    best = cx.optimize("coin", "MSE(TIS:c)", episodes=10, timeout=None)
    assert (best.minimizer, best.minimum) == ({"c": R(291, 136)}, R(1647, 2720))


def test_a_whole_sequence_mask():
    weight = cx.Statistic(1, lambda product, step: product * step.ratio)
    masked = cx.Estimator("masked", scaled=cx.Scaled(weight, lambda w: w if w <= 3 else 0))
    p = R(11, 20)
    kept = (k for k in range(101) if (2 * p) ** k * (2 - 2 * p) ** (100 - k) <= 3)
    mean = sum(k * sympy.binomial(100, k) * p**k * (1 - p) ** (100 - k) for k in kept)
    assert cx.moments(cx.load("coin").at(p=p), masked, 100).mean == mean
    assert round(float(mean), 4) == 36.2713


def test_a_free_threshold_must_be_positive_on_its_whole_range():
    with pytest.raises(cx.InputError, match="not above 0 for every c"):
        cx.moments("coin", "TIS:c-1", 1)
    mean = cx.moments(cx.load("coin").declare("c", "(0, inf)").assume("c - 1 > 0"), "TIS:c-1", 1).mean
    assert mean.subs(*mean.free_symbols, 2) == R(1, 2)
