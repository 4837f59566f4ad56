"""Advice, and the best behavior policy."""

import json
import math
from fractions import Fraction
from statistics import NormalDist

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from sympy import Rational

import cisexact as cx
from cisexact.cli import main
from support.models import documents, ring

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def test_the_episodes_by_hand():
    done = CliRunner().invoke(
        main, ["advise", "counterexample-a", "--error", "0.05", "--confidence", "0.9", "--format", "json"]
    )
    found, z = json.loads(done.stdout), NormalDist().inv_cdf(0.95)
    assert found["best"] == "IS"
    assert found["estimators"]["PDIS"]["episodes"] == {"chebyshev": 980, "normal": math.ceil(z * z * 0.2448 * 400)}
    assert found["efficiency_bound"]["episodes"]["chebyshev"] == 1
    assert [name for name, one in found["estimators"].items() if one["needs"]] == ["SIS", "ON"]


def test_a_bias_takes_its_share_of_the_error():
    blind = cx.conditional_is(lambda episode: 0)  # Bias -1/4 and variance 1/4.
    assert cx.advise("theorem-6-bandit", "1/2", "9/10", estimators=blind).estimators["CIS"].chebyshev == 40
    hopeless = cx.advise("theorem-6-bandit", "1/4", "9/10", estimators=blind)
    assert (hopeless.best, hopeless.estimators["CIS"].episodes) == (None, {"chebyshev": None, "normal": None})
    assert "No estimator is guaranteed" in str(hopeless)


def test_the_guarantee_holds_in_the_exact_law():
    n = int(cx.advise("theorem-6-bandit", "1/2", "1/2").estimators["IS"].chebyshev)
    close = [k for k in range(n + 1) if abs(Fraction(3 * k, 2 * n) - Fraction(3, 4)) <= Fraction(1, 2)]
    assert n == 5
    assert sum(math.comb(n, k) for k in close) >= 2**n / 2


def test_heavy_tails_and_special_knowledge_are_marked():
    found = cx.advise(ring(5), 1, estimators="PDIS,SIS,DR,WIS", horizon=100)
    assert (found.best, found.best_practical) == (
        "DR" if found.estimators["DR"].variance < found.estimators["SIS"].variance else "SIS",
        "PDIS",
    )
    assert "unsafe" in found.estimators["PDIS"].caution
    assert found.estimators["DR"].knowledge == "the true Q"
    assert isinstance(found.estimators["WIS"], cx.Unanswered)
    assert cx.advise("counterexample-a", "1/100").estimators["IS"].caution is None


@pytest.mark.parametrize(("error", "confidence"), [(0, 0.9), (0.1, 95), (0.1, 1), ("x", 0.9)])
def test_bad_goals_are_refused(error, confidence):
    with pytest.raises(cx.InputError):
        cx.advise("counterexample-a", error, confidence)


def test_the_best_behavior_by_hand(tmp_path):
    """With sure rewards 1 and 3 and a uniform target, μ ∝ π·r makes every estimate 2."""
    document = cx.load("theorem-6-bandit").to_dict() | {"target": "uniform"}
    document["transitions"][1]["reward"] = 3
    found = cx.best_behavior(document)
    assert found.to_dict()["behavior"] == {"s1": {"a": "1/4", "b": "3/4"}}
    assert (found.present, found.variance) == (1, 0)
    out = tmp_path / "best.toml"
    assert CliRunner().invoke(main, ["best-behavior", "ring-5", "--out", str(out)]).exit_code == 0
    assert cx.variance(out, "PDIS") == cx.best_behavior("ring-5").variance < cx.variance("ring-5", "ON")


@settings(max_examples=25)
@given(documents)
def test_the_best_behavior_is_unbiased_and_nearly_unbeaten(document):
    found = cx.best_behavior(document, 3, denominator=10**6)
    optimum = Rational(found.optimum.to_dict()["lower"])
    assert cx.moments(found.model, "PDIS").bias == 0
    assert optimum <= found.variance <= optimum + Rational(1, 1000)
    assert optimum <= min(found.present, cx.variance(document, "ON", 3))
