import pickle
from fractions import Fraction
from math import comb

import pytest
import sympy
from sympy import Rational

import cisexact as cx

c, p = sympy.symbols("c p")


def test_a_free_threshold_gives_a_formula_on_each_piece():
    found = cx.moments("coin", "TIS:c", episodes=10)
    assert isinstance(found.mse, sympy.Piecewise)
    assert found.mse.subs(c, Rational(291, 136)) == Rational(1647, 2720)
    for value in ("1/10", "3/8", "1", "9/8", "27/8", "5"):
        assert found.mse.subs(c, Rational(value)) == cx.moments("coin", f"TIS:{value}", episodes=10, engine="paths").mse
    assert found.value == Rational(9, 4)


def test_pieces_are_written_in_every_format_and_read_back():
    found = cx.compare("coin", "CLIP:c,IS", covariances=True)
    data = found.to_dict()
    assert data["ranking"] is None
    read = cx.parse(data["estimators"]["CLIP:c"]["variance"])
    assert read.subs(c, 1) == Rational(879, 1024)
    assert read == found.estimators["CLIP:c"].variance
    assert cx.parse(data["covariances"][0]["covariance"]).subs(c, 1) == cx.covariance("coin", "CLIP:1", "IS")
    assert "CLIP:c, c in (1/2, 3/2]" in found.render()
    assert "Piecewise(" in found.render("csv")
    assert r"\begin{cases}" in found.render("latex")
    assert pickle.loads(pickle.dumps(found)).to_dict() == data


def test_an_exceptional_point_is_a_piece_of_its_own():
    found = cx.variance(cx.load("coin").free("p"), lambda e: int(e.ratios[0] == 1) * e.rewards[0])
    assert [found.subs(p, Rational(x)) for x in ("1/3", "1/2", "2/3")] == [0, Rational(1, 4), 0]


def test_pieces_may_end_at_irrational_points():
    found = cx.moments(cx.load("coin").free("p"), "TIS:2", 2)
    assert found.mean.has(sympy.sqrt(2))
    assert cx.parse(found.to_dict()["mean"]) == found.mean
    for value in ("1/10", "7/10", "71/100"):
        assert found.mean.subs(p, Rational(value)) == cx.moments(cx.load("coin").at(p=value), "TIS:2", 2).mean


def test_a_branch_in_two_parameters_says_what_it_assumed():
    model = cx.load("coin").free("p", "q")
    found = cx.moments(model, lambda e: int(e.ratios[0] == 1) * e.rewards[0])
    assert found.variance == 0
    assert "p - q != 0" in found.valid_where
    with pytest.raises(cx.NoAnswerError, match="only one parameter"):
        cx.moments(model, "TIS:2")


def test_a_branch_that_changes_nothing_leaves_one_formula():
    model = cx.load("coin").free("p")
    assert cx.variance(model, lambda e: e.rewards[0] * (e.ratios[0] if e.ratios[0] != 1 else 1)) == p**2


def test_a_capped_weight_merges_histories_by_the_weight():
    steps = 60
    values = {k: min(Fraction(3**k, 2**steps), 2) * k for k in range(steps + 1)}
    mean, second = (sum(Fraction(comb(steps, k), 2**steps) * x**j for k, x in values.items()) for j in (1, 2))
    found = cx.moments("coin", "TIS:2", steps)
    assert (found.mean, found.variance) == (mean, second - mean**2)


@pytest.mark.parametrize(
    ("assumed", "ends"), [("1 <= c <= 2", "[1, 9/8] (9/8, 2]"), ("c^2 > 2", "(sqrt(2), 27/8] (27/8, oo)")]
)
def test_pieces_stay_within_the_assumptions(assumed, ends):
    found = cx.moments(cx.load("coin").declare("c", "(0, inf)").assume(assumed), "TIS:c")
    assert " ".join(str(interval) for interval, _ in found.exact.mean.parts) == ends


def test_a_formula_takes_the_branch_that_an_assumption_leaves():
    """No ratio of coin is above 3/2, so c > 2 clips nothing. With p > 3/5, CLIP:1 weighs the first reward by 1."""
    loose = cx.load("coin").declare("c", "(0, inf)").assume("c > 2")
    assert cx.formula(loose, "CLIP:c").variance == cx.formula("coin", "PDIS").variance
    assert cx.formula(cx.load("coin").free("p").assume("p > 3/5"), "CLIP:1").at(1) * 4 == 1
