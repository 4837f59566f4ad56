import json
import pickle
import re
from itertools import pairwise

import pytest
import sympy
from sympy import Rational, oo

import cisexact as cx
from cisexact import budget
from cisexact.analysis.horizon.divergence import variance_explodes
from cisexact.analysis.horizon.limits import limit, limits
from cisexact.engines.solver import moment_sequences
from cisexact.estimators.registry import resolve
from cisexact.render import FORMATS
from tests.support.models import random_model, ring, with_parameters

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def loop(b="b", **extra):
    """`infinite-variance` with μ(a) = b."""
    document = cx.load("infinite-variance").to_dict() | {"behavior": {"*": {"a": b, "b": f"1 - {b}"}}}
    return cx.load(document | ({"parameters": {"b": "(0, 1)"}} if b == "b" else {}) | extra)


def chain(*rows, start="s", **extra):
    keys = ("state", "next", "probability", "reward")
    transitions = [dict(zip(keys, row, strict=True), action="a") for row in rows]
    policies = {"target": {"*": "uniform"}, "behavior": {"*": "uniform"}}
    return cx.load({"start": start, "transitions": transitions, **policies, **extra})


def at(expression, **values):
    return expression.subs({symbol: values[symbol.name] for symbol in expression.free_symbols})


@pytest.mark.parametrize("name", ["IS", "PDIS", "SIS"])
@pytest.mark.parametrize(("b", "expected"), [("1/2", oo), ("9/10", oo), ("19/20", 1)])
def test_convergence_is_checked_before_solving(name, b, expected):
    found = limit(loop(b), name)
    assert (found.value, found.mean, found.bias, found.variance, found.mse) == (1, 1, 0, expected, expected)


@pytest.mark.parametrize("name", ["IS", "PDIS"])
def test_the_condition_for_a_finite_variance(name):
    found = limit(loop(), name, episodes=2)
    (b,) = found.variance.free_symbols
    assert sympy.cancel(found.variance.args[0].expr - 5 * (1 - b) / (10 * b - 9)) == 0
    assert found.variance.subs(b, sympy.Rational(1, 2)) == oo
    assert found.finite_where == ("9/10 < b < 1",)
    assert found.to_dict()["elsewhere"] == "oo"


def test_an_empty_condition_gives_infinity():
    found = limit(loop(parameters={"b": "(0, 9/10]"}), "PDIS")
    assert (found.variance, found.finite_where, found.holds_where) == (oo, None, {})


def test_infinity_keeps_only_the_conditions_that_can_fail():
    found = limits(ring(3, p="p", parameters={"p": "(0, 1)"}), ["PDIS", "ON"]).estimators
    assert (found["ON"].variance, found["ON"].holds_where) == (oo, {})
    assert (found["PDIS"].variance.args[0].expr, found["PDIS"].holds_where["variance"]) == (oo, ("2*p != 1",))


def test_a_symbolic_discount():
    model = chain(("s", "s", "1/2", 0), ("s", "s", "1/2", 2), discount="g", parameters={"g": "[0, 1]"})
    found = limit(model, "ON")
    assert (at(found.mean, g=Rational(1, 3)), at(found.variance, g=Rational(1, 3))) == (Rational(3, 2), Rational(9, 8))
    assert found.finite_where == ("0 <= g < 1",)


def test_divergence_of_both_moments_is_not_called_an_infinite_variance():
    model = chain(
        ("s", "u", "1/2", 0), ("s", "u", "1/2", 2), ("u", "u", 1, 1), discount="g", parameters={"g": "[0, 1]"}
    )
    assert not limit(model, "ON").infinite_elsewhere
    found = limit(model.at(g=1), "PDIS")
    assert (found.mean, found.bias, found.variance, found.mse) == (oo, 0, 1, 1)


def test_growth_cancels_with_parameters_too():
    model = chain(("s", "u", "p", 1), ("s", "u", "1 - p", 0), ("u", "u", 1, -1), parameters={"p": "(0, 1)"})
    found = limit(model, "ON")
    assert (found.mean, at(found.variance, p=Rational(1, 3)), found.finite_where) == (-oo, Rational(2, 9), ())


def test_an_alternating_variance_has_no_limit():
    with pytest.raises(cx.NoAnswerError, match=r"alternates.*0 at T = 0, 1/4 at T = 1 modulo 2"):
        limit("periodic", "PDIS")
    found = limits("periodic", "PDIS").to_dict()
    assert (found["horizon"], found["value"], found["estimators"]["PDIS"]["variance"]) == ("oo", "oo", None)


def test_an_alternating_mean_leaves_the_other_fields():
    found = limit(chain(("s", "u", 1, 1), ("u", "s", 1, -1)), "PDIS").to_dict()
    assert (found["mean"], found["bias"], found["variance"], found["mse"]) == (None, "0", "0", "0")
    assert "alternates" in found["reason"]


def test_a_lower_bound_that_grows_gives_an_infinite_limit():
    assert limit("logarithmic-sis", "SIS").variance == oo
    assert "geometrically" in limits("logarithmic-sis", "SOPE:1").estimators["SOPE:1"].reason


def test_a_batch_is_not_divided_by_its_size():
    exact = cx.variance("counterexample-a", "WIS", episodes=3)
    assert limit("counterexample-a", "WIS", episodes=3).variance == exact != cx.variance("counterexample-a", "WIS") / 3


@pytest.mark.parametrize("seed", range(20))
def test_limits_agree_with_long_horizons_and_closed_forms(seed):
    model = cx.load(random_model(seed, coverage=seed % 3 > 0, discounts=(1, "1/2")))
    for name, found in limits(model, ["IS", "PDIS", "ON"]).estimators.items():
        if isinstance(found, cx.Unanswered):
            assert "alternates" in found.reason
            continue
        near, far = (cx.moments(model, name, horizon) for horizon in (100, 400))
        for field in ("mean", "bias", "variance", "mse"):
            end, early, late = (getattr(one, field) for one in (found, near, far))
            if end in (oo, -oo):
                assert late / early > 2
                assert late * end == oo
            elif end is not None:
                assert abs(late - end) <= abs(early - end) / 10
        assert str(moment_sequences(model, resolve(name)).variance.limit()) == found.to_dict()["variance"]


def test_rewards_of_both_signs_need_no_closed_form():
    document = ring(30, p="9/10", discount="9/10")
    document["transitions"] = [row | {"reward": 2 * row["reward"] - 1} for row in document["transitions"]]
    model = cx.load(document)  # E[ρ²] γ² = 41/25 · 81/100 > 1
    assert variance_explodes(model, resolve("PDIS"))
    assert not variance_explodes(model.replace(discount="1/2"), resolve("PDIS"))
    assert variance_explodes(model.replace(discount="1/2"), resolve("IS"), bounded_mean=True)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_keeps_the_condition(format):
    found = limits(loop(), ["PDIS", "ON"])
    text = pickle.loads(pickle.dumps(found)).render(format)
    assert "9/10" in text
    assert "9/10" in found.estimators["PDIS"].render(format)


def test_infinite_limits_rank_last():
    found = json.loads(limits("infinite-variance", ["IS", "PDIS", "ON"]).render("json"))
    assert found["ranking"] == [["ON"], ["IS", "PDIS"]]


@pytest.mark.parametrize("seed", range(6))
def test_formulas_agree_with_numbers_inside_and_outside_their_conditions(seed):
    model = cx.load(with_parameters(random_model(seed, states=2, rewards=(0, 1, 2), discounts=("9/10",))))
    found = limit(model, "PDIS")
    for p, q in [
        (Rational(1, 2), Rational(1, 2)),
        (Rational(99, 100), Rational(1, 9)),
        (Rational(1, 9), Rational(9, 10)),
    ]:
        expected = limit(model.at(p=str(p), q=str(q)), "PDIS").variance
        if all(holds(text, p=p, q=q) for text in found.holds_where.get("variance", ())):
            assert at(found.variance, p=p, q=q) == expected
        elif found.infinite_elsewhere:
            assert expected == oo


def holds(inequalities, **values):
    parts = re.split(r" ([<>!]=?) ", inequalities)
    sides = [at(cx.parse(part), **values) for part in parts[::2]]
    return all(sympy.Rel(*pair, sign) for pair, sign in zip(pairwise(sides), parts[1::2], strict=True))


def test_the_true_q_needs_no_register_for_each_state(monkeypatch):
    monkeypatch.setattr(budget, "TRUE_Q_STATES", 2)
    assert limit("ring-5", "DR").variance == oo
    discounted = cx.load("ring-5").replace(discount="9/10")
    assert abs(2 * limit(discounted, "DR", episodes=2).variance - Rational("0.2123573551979826442572")) < 1e-21
