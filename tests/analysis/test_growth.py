import json
from fractions import Fraction

import pytest
from click.testing import CliRunner
from flint import fmpq

import cisexact as cx
from cisexact.algebra.sequences.orders import UNIT, Order
from cisexact.analysis.horizon import dominant
from cisexact.analysis.horizon.growth import variance_growth
from cisexact.analysis.horizon.orders import Bounds
from cisexact.cli import main
from cisexact.engines.linear.recursion import Recursion
from cisexact.estimators.registry import resolve
from support.models import random_model, ring

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def variances(model, name, horizon):
    recursion = Recursion(model, [resolve(name)], horizon)
    return [b - a**2 for a, b in zip(recursion.expectations(1), recursion.expectations(2), strict=True)]


def theta(one):
    return one.kind, one.rate.text(), one.degree


def assert_rankings_match_the_recursion(model, result, horizon):
    values = {name: variances(model, name, horizon) for name in result.estimators}
    for one in result.rankings:
        pairs = zip(values[one.first], values[one.second], strict=True)
        lower = [one.first if a < b else one.second if b < a else None for a, b in pairs]
        for t in range(1, horizon + 1):
            if one.horizon is not None and t >= one.horizon:
                assert lower[t] == one.pattern[t % len(one.pattern)], (one, t)
            elif one.changes is not None:
                assert lower[t] == [change.lower for change in one.changes if change.horizon <= t][-1], (one, t)
        if one.changes is not None and 1 < one.horizon <= horizon:
            assert lower[one.horizon - 1] != one.pattern[(one.horizon - 1) % len(one.pattern)]


def draining(stay, rewards=(1, 1), **extra):
    """d^π(s2) is ``stay``^(t-1)/2, and d^μ(s2) is t/2^t."""
    rows = [
        ("s1", "a", "s1", "1/2", 0),
        ("s1", "a", "s2", "1/2", 0),
        ("s1", "b", "end", 1, 0),
        ("s2", "a", "s2", 1, rewards[0]),
        ("s2", "b", "end", 1, rewards[1]),
    ]
    return {
        "start": {"s1": "1/2", "s2": "1/2"},
        "terminal": ["end"],
        "transitions": [dict(zip(("state", "action", "next", "probability", "reward"), r, strict=True)) for r in rows],
        "target": {"s1": {"a": 0, "b": 1}, "s2": {"a": stay, "b": f"1 - {stay}"}},
        "behavior": {"s1": {"a": 1, "b": 0}, "s2": "uniform"},
        **extra,
    }


def test_ring_5():
    model = cx.load("ring-5")
    result = cx.growth(model)
    assert {name: theta(one) for name, one in result.estimators.items()} == {
        "IS": ("exponential", "26/25", 2),
        "PDIS": ("exponential", "26/25", 0),
        "SIS": ("polynomial", "1", 1),
        "ON": ("polynomial", "1", 1),
    }
    assert [result.estimators["SIS"].is_at_most(k) for k in (0, 1, 2)] == [False, True, True]
    assert {one.verdict for one in result.rankings} == {"settles"}
    assert_rankings_match_the_recursion(model, result, 80)


def test_overtaking_on_counterexample_c():
    result = cx.growth("counterexample-c-repeated")
    assert result.ranking("PDIS", "IS").changes[-1] == (9, "PDIS")
    assert result.ranking("PDIS", "SIS").changes[-1] == (15, "SIS")
    with pytest.raises(cx.InputError, match="not two of"):
        result.ranking("IS", "DR")


@pytest.mark.parametrize("name", ["counterexample-a-repeated", "counterexample-b-repeated", "vanishing-variance"])
def test_catalog_rankings(name):
    result = cx.growth(name)
    assert all(one.changes for one in result.rankings)
    assert_rankings_match_the_recursion(cx.load(name), result, 40)


@pytest.mark.parametrize("seed", range(12))
def test_random_rankings(seed):
    model = cx.load(random_model(seed, coverage=seed % 3 > 0))
    assert_rankings_match_the_recursion(model, cx.growth(model), 40)


def test_a_ranking_that_never_settles():
    """Half the first reward has variance 1/4. The return has variance 1 at odd T and 0 at even T."""
    moves = [("s1", "s2", 1), ("s2", "s1", -1)]
    model = {
        "start": {"s1": "1/2", "s2": "1/2"},
        "transitions": [{"state": s, "action": "a", "next": to, "reward": r} for s, to, r in moves],
        "target": {"*": "uniform"},
        "behavior": {"*": "uniform"},
    }
    first = cx.Recurrence(
        {"new": 1, "total": 0}, lambda x, step: {"new": 0, "total": x["total"] + x["new"] * step.reward / 2}, "total"
    )
    (one,) = cx.growth(model, ["ON", cx.Estimator("FIRST", recurrence=first)]).rankings
    assert (one.verdict, one.pattern, one.horizon) == ("never-settles", ("ON", "FIRST"), 1)


def test_residues_and_zero():
    found = variance_growth("periodic", "ON").to_dict()
    assert (found["class"], found["rate"], found["degree"]) == ("bounded", None, None)
    assert [one["rate"]["exact"] for one in found["residues"]] == ["0", "1"]
    silent = ring(3) | {"transitions": [row | {"reward": 0} for row in ring(3)["transitions"]]}
    assert theta(variance_growth(silent, "IS")) == ("bounded", "0", 0)


def test_logarithmic_sis_has_only_bounds():
    found = variance_growth("logarithmic-sis", "SIS")
    assert (found.kind, found.rate, found.degree) == ("polynomial", None, None)
    assert found.bounds == Bounds(Order(UNIT, 0, 1), Order(UNIT, 1))
    assert [found.is_at_most(k) for k in (0, 1)] == [False, True]


@pytest.mark.parametrize("rewards", [(1, 1), (1, -1), (-1, 0)])
def test_exponential_sis(rewards):
    """e_t is a multiple of (81/100)^t / (t/2^t)."""
    assert theta(variance_growth(draining("9/10", rewards), "SIS")) == ("exponential", "81/50", -1)
    values = variances(cx.load(draining("9/10", rewards)), "SIS", 120)
    assert abs(values[120] * 120 / (values[119] * 119) - fmpq(81, 50)) < fmpq(1, 1000)


def test_discount_bounds_sis():
    assert theta(variance_growth(draining("9/10", discount="1/2"), "SIS")) == ("bounded", "1", 0)


def test_sis_ties_with_pdis_when_only_the_first_step_counts():
    assert cx.growth(ring(3, discount=0)).ranking("SIS", "PDIS").changes == ((1, None),)


def test_sis_on_a_periodic_chain():
    rows = [("x", "a", "u", 1), ("x", "b", "v", 0), ("y", "a", "v", 0), ("y", "b", "v", 0)]
    rows += [("u", "a", "x", 0), ("u", "b", "y", 0), ("v", "a", "y", 0), ("v", "b", "x", 0)]
    model = cx.load(
        {
            "start": "x",
            "transitions": [dict(zip(("state", "action", "next", "reward"), row, strict=True)) for row in rows],
            "target": {"*": {"a": "3/4", "b": "1/4"}},
            "behavior": {"*": {"a": "1/3", "b": "2/3"}},
        }
    )
    result = cx.growth(model)
    assert theta(result.estimators["SIS"]) == ("polynomial", "1", 1)
    assert_rankings_match_the_recursion(model, result, 60)


def test_a_term_that_fades_slowly_leaves_the_order_of_the_limiting_weights():
    """Three steps to d make d^μ(d) of order t^3 (4/9)^t, d^π(d) is (2/3)^t/4, and e_t is of order 1/t^3."""
    document = ring(3, start={"s0": "1/2", "a": "1/4", "d": "1/4"})
    for state, following in ("ab", "bc", "cd"):
        document["transitions"] += [
            {"state": state, "action": "right", "next": state, "probability": "4/9"},
            {"state": state, "action": "right", "next": following, "probability": "5/9"},
            {"state": state, "action": "left", "next": "s0"},
        ]
        document["target"][state], document["behavior"][state] = {"right": 0, "left": 1}, {"right": 1, "left": 0}
    document["transitions"] += [
        {"state": "d", "action": "right", "next": "d", "probability": "8/9", "reward": 1},
        {"state": "d", "action": "right", "next": "s0", "probability": "1/9"},
        {"state": "d", "action": "left", "next": "s0"},
    ]
    document["target"]["d"] = {"right": "3/4", "left": "1/4"}
    result = cx.growth(document, "SIS,ON")
    assert theta(result.estimators["SIS"]) == ("polynomial", "1", 1)
    (ranking,) = result.rankings
    slopes = {name: (values := variances(cx.load(document), name, 90))[90] - values[89] for name in ("SIS", "ON")}
    assert (ranking.verdict, ranking.pattern) == ("eventually", (min(slopes, key=slopes.get),))


@pytest.mark.parametrize("seed", range(16))
def test_the_largest_roots_give_the_same_orders(seed, monkeypatch):
    document = ring(4, discount=(1, "9/10")[seed]) if seed < 2 else random_model(seed, rewards=(0, 1, 2, -(seed % 2)))
    whole = cx.growth(document, "IS,PDIS,ON")
    monkeypatch.setattr(dominant, "_LARGE_BLOCK", 0)
    quick = cx.growth(document, "IS,PDIS,ON")
    assert quick.estimators == whole.estimators
    assert all(ours.pattern in ((), full.pattern) for ours, full in zip(quick.rankings, whole.rankings, strict=True))
    assert seed > 0 or {one.verdict for one in quick.rankings} == {"eventually"}


def test_one_estimators_growth_needs_values():
    model = cx.load("counterexample-c-repeated").free("p")
    with pytest.raises(cx.InputError, match="--set p="):
        variance_growth(model, "PDIS")
    assert theta(cx.growth(model.at(p=Fraction(3, 4)), "PDIS").estimators["PDIS"]) == ("exponential", "5/4", 0)


@pytest.mark.parametrize(
    ("line", "status", "text"),
    [
        ("ring-5 -e WIS", 3, "undecided"),
        ("logarithmic-sis -e SIS", 0, "Omega(log(T))"),
        ("ring-5 -e IS,ON --timeout 60 --format latex", 0, r"\Theta"),
        ("periodic --format csv", 0, "T = 1 mod 2"),
    ],
)
def test_command(line, status, text):
    result = CliRunner().invoke(main, f"growth {line}", catch_exceptions=False)
    assert result.exit_code == status
    assert text in result.output


def test_json():
    found = json.loads(CliRunner().invoke(main, "growth ring-5 -e PDIS --format json").stdout)["estimators"]["PDIS"]
    assert (found["class"], found["rate"]["exact"], found["degree"]) == ("exponential", "26/25", 0)
    assert Fraction(found["rate"]["decimal"]) == Fraction(26, 25)
