"""Advice, and the best behavior policy."""

import json
import math
from dataclasses import replace
from fractions import Fraction
from itertools import product
from statistics import NormalDist

import pytest
from click.testing import CliRunner
from flint import fmpq
from hypothesis import given, settings
from sympy import Rational

import cisexact as cx
from cisexact.analysis.planning.crossover import Crossover
from cisexact.analysis.planning.needs import AccuracyGoal, counts
from cisexact.cli import main
from support.claims import bandit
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
    assert "No estimator has a guarantee" in str(hopeless)


def test_the_guarantee_holds_in_the_exact_law():
    n = int(cx.advise("theorem-6-bandit", "1/2", "1/2").estimators["IS"].chebyshev)
    close = [k for k in range(n + 1) if abs(Fraction(3 * k, 2 * n) - Fraction(3, 4)) <= Fraction(1, 2)]
    assert n == 5
    assert sum(math.comb(n, k) for k in close) >= 2**n / 2


def test_heavy_tails_and_special_knowledge_are_marked():
    found = cx.advise(ring(5), 1, estimators="PDIS,SIS,DR", horizon=40)
    assert (found.best, found.best_practical) == (
        "DR" if found.estimators["DR"].variance < found.estimators["SIS"].variance else "SIS",
        "PDIS",
    )
    assert "unsafe" in found.estimators["PDIS"].caution
    assert found.estimators["DR"].knowledge == "the true Q"
    assert cx.advise("counterexample-a", "1/100").estimators["IS"].caution is None


@pytest.mark.parametrize(
    ("estimator", "needs"),
    [
        (lambda episode: sum(episode.marginal_ratios), "not stated"),
        (cx.Estimator("mine", lambda episode: 1, needs=None), None),
        ("SOPE:1", "the true marginals"),
        ("SOPE:2", None),
        (cx.dr(), "the true Q"),
        (cx.dr(1), None),
        (cx.drl(), "the true marginals and Q"),
        (cx.drl(1), "the true marginals"),
        (cx.asis(), "the true marginals"),
        (cx.asis(lambda t, state, action: 1), None),
        ("RCIS", "the true law of its statistic"),
    ],
)
def test_what_an_estimator_needs(estimator, needs):
    (found,) = cx.advise(ring(5), estimators=estimator, horizon=3).estimators.values()
    assert found.knowledge == needs


def test_the_verdict_speaks_only_of_what_was_computed():
    most = cx.Estimator("most", batch=cx.Batch(lambda e: e.discounted_return, lambda sample: max(sample)[0]))
    assert "No estimator was computed." in str(cx.advise("counterexample-a", estimators=most))
    assert "of those computed" in " ".join(str(cx.advise("counterexample-a", estimators=[most, "IS"])).split())


def wis_mse(n):
    """On theorem-6-bandit, k of the n episodes have weight 3/2 and return 1, and the others weight 1/2 and return 0."""
    return sum(math.comb(n, k) * (Fraction(3 * k, n + 2 * k) - Fraction(3, 4)) ** 2 for k in range(n + 1)) / 2**n


def test_the_guarantee_for_wis_is_from_its_mse():
    found = cx.advise("theorem-6-bandit", "1/5", "9/10", estimators="IS,WIS")
    n, wis = int(found.estimators["WIS"].chebyshev), found.to_dict()["estimators"]["WIS"]
    assert wis_mse(n) <= Fraction(1, 250) < wis_mse(n - 1)
    assert (found.best, wis["asymptotic"], wis["variance"], found.mse_episodes) == ("WIS", True, "9/64", n)
    assert found.estimators["IS"].mse == fmpq(9, 16 * n)
    assert "only asymptotic" in wis["warning"]


def test_from_which_n_wis_beats_is(monkeypatch):
    """Rewards of 1 and -2/3 give IS the variance 121/144, and WIS a bias that is large at first."""
    monkeypatch.setattr("cisexact.analysis.planning.crossover._ENOUGH", 256)
    document = cx.load("theorem-6-bandit").to_dict()
    document["transitions"][1]["reward"] = "-2/3"
    found = cx.advise(document, 1, estimators="WIS").crossovers["WIS"]
    lower = {n: "WIS" if wis_mse(n) * Fraction(25, 9) < Fraction(121, 144 * n) else "IS" for n in range(1, 65)}
    assert all(lower[n] == name for n, name in found.lower if n in lower)
    assert found.beats_from == min(n for n in lower if "IS" not in list(lower.values())[n - 1 :])
    late = cx.advise("counterexample-a", 1, estimators="WIS").crossovers["WIS"]
    assert (late.beats_from, late.eventually) == (None, "IS")


def test_a_run_of_losses_between_two_wins_is_found(monkeypatch):
    """With k draws of the rare action, WIS is off by 19k/(18k + n) - 1/2. It wins at n = 16 and 64, but not at 24."""
    monkeypatch.setattr("cisexact.analysis.planning.crossover._ENOUGH", 256)
    rows = [{"state": "s", "action": a, "next": "s", "reward": r} for a, r in (("a", "63/100"), ("b", "-37/100"))]
    policies = {"target": {"s": "uniform"}, "behavior": {"s": {"a": "1/20", "b": "19/20"}}}
    found = cx.advise({"horizon": 1, "start": {"s": 1}, "transitions": rows, **policies}, 1, estimators="WIS")
    variance = 5 * Fraction(63, 100) ** 2 + Fraction(5, 19) * Fraction(37, 100) ** 2 - Fraction(13, 100) ** 2

    def mse(n):
        errors = (Fraction(19 * k, 18 * k + n) - Fraction(1, 2) for k in range(n + 1))
        return sum(math.comb(n, k) * 19 ** (n - k) * error**2 for k, error in enumerate(errors)) / 20**n

    losses = [n for n in range(1, 65) if n * mse(n) > variance]
    assert found.crossovers["WIS"].runs[1] == (losses[0], losses[-1], "IS")
    assert found.crossovers["WIS"].beats_from == losses[-1] + 1 == 31


def test_clipped_estimators_are_compared_by_their_mse():
    found = cx.advise("coin", 1, estimators="IS,TIS:2,CLIP:6/5")
    for name, one in found.estimators.items():
        assert Rational(str(one.mse)) == cx.moments("coin", name, episodes=int(found.mse_episodes)).mse
    assert "MSE" in str(found)
    with pytest.raises(cx.InputError, match="--set c=VALUE"):
        cx.advise("coin", estimators="TIS:c")


def test_enclosures_stand_in_for_what_is_too_large(monkeypatch):
    exact = cx.advise(ring(5), estimators="PDIS,SIS", horizon=30)
    monkeypatch.setattr("cisexact.budget.DIGITS", 10)
    monkeypatch.setattr("cisexact.engines.forecast._SECONDS_BEFORE_JUDGING", 0)
    monkeypatch.setattr("cisexact.algebra.linear.powers.choice._TRIFLING_BITS", 0)
    for name, one in cx.advise(ring(5), estimators="PDIS,SIS", horizon=30).estimators.items():
        truth = exact.estimators[name]
        assert (truth.variance in one.variance, truth.kurtosis in one.kurtosis) == (True, True)
        assert (one.episodes, one.caution, one.to_dict()["kurtosis"]) == (truth.episodes, truth.caution, None)


def test_a_gradient_has_no_efficiency_bound():
    found = cx.advise("coin", estimators=cx.gradient("PDIS", "p"))
    assert "gradient" in found.bound.reason
    assert [one.bias for one in found.estimators.values()] == [0]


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


def chain(n, reward):
    """At each of n steps a pays -reward and b pays reward, and then the end pays reward. After a, u is exactly 0."""
    steps = [
        {"state": f"s{i}", "action": action, "next": f"s{i + 1}", "probability": 1, "reward": f"{sign}{reward}"}
        for i in range(n)
        for action, sign in (("a", "-"), ("b", ""))
    ]
    last = {"state": f"s{n}", "action": "a", "next": "end", "probability": 1, "reward": reward}
    policies = {"target": "uniform", "behavior": "uniform"}
    return {"horizon": n + 1, "start": {"s0": 1}, "terminal": ["end"], "transitions": [*steps, last], **policies}


def test_no_policy_with_that_denominator_is_better():
    model = chain(3, "1")
    policies = (
        {f"s{i}": {"a": f"{k}/5", "b": f"{5 - k}/5"} for i, k in enumerate(counts)} | {"s3": {"a": 1}}
        for counts in product(range(1, 5), repeat=3)
    )
    least = min(cx.variance(model | {"behavior": policy}, "PDIS") for policy in policies)
    assert cx.best_behavior(model, denominator=5).variance == least


def test_rounding_does_not_compound_where_u_is_zero():
    model = chain(20, "1/3")
    coarse, fine = (cx.best_behavior(model, denominator=10**k) for k in (3, 30))
    assert fine.variance < coarse.variance < coarse.present == Rational(20, 9)
    assert Rational(coarse.optimum.to_dict()["upper"]) < Rational(1, 10**50)


def test_a_better_present_behavior_is_noted():
    document = cx.load("theorem-6-bandit").to_dict() | {"target": "uniform"}
    document["transitions"][1]["reward"] = 2
    document["behavior"] = {"*": {"a": "1/3", "b": "2/3"}}
    assert "present behavior has less" in str(cx.best_behavior(document))
    assert "present behavior has less" not in str(cx.best_behavior(document, denominator=3))


def test_enclosures_that_overlap_are_not_called_a_tie():
    found = replace(cx.advise("coin", estimators="IS"), crossovers={"WIS": Crossover("WIS", "IS", ((16, None),), None)})
    assert "neither is proved lower at n = 16" in " ".join(found.render().split())


def test_a_pooled_estimator_whose_episodes_end_before_the_horizon():
    for horizon in (2, 3):
        found = cx.advise("counterexample-a", estimators="WPDIS", horizon=horizon)
        assert found.estimators["WPDIS"].variance == fmpq(3744, 15625)


def test_the_rival_of_a_crossover_never_takes_the_name_of_another_estimator():
    found = cx.advise("coin", estimators=["WIS", cx.dr(name="IS")], horizon=1)
    assert found.crossovers["WIS"].other == "unnormalised WIS"
    assert cx.advise("coin", estimators="WIS,IS", horizon=1).crossovers["WIS"].other == "IS"


def test_a_count_is_found_below_one_that_is_too_much_work():
    """The MSE is (3/4)^n + 3/2^n, and must be at most 1/2000. The rule c/n would go from 1 to 4,500."""
    enough = next(n for n in range(1, 99) if Fraction(3, 4) ** n + Fraction(3, 2**n) <= Fraction(1, 2000))
    found = cx.advise(bandit([1, 1], 1, horizon=2), estimators="WPDIS")
    assert found.estimators["WPDIS"].chebyshev == enough == 27


def test_the_end_of_an_enclosure_is_not_taken_for_the_bias():
    bias = cx.Enclosure(cx.Enclosure.exact(fmpq(-1, 4)).lower, cx.Enclosure.exact(fmpq(1, 4)).upper)
    assert "too wide" in counts(fmpq(1), bias, AccuracyGoal(fmpq(1, 10), fmpq(9, 10))).caution
    assert "uses up" in counts(fmpq(1), fmpq(1, 4), AccuracyGoal(fmpq(1, 10), fmpq(9, 10))).caution


def test_the_best_behavior_where_large_rewards_cancel():
    """The returns are 1 and 3, so the behavior (1/4, 3/4) gives no variance."""
    moves = [("s", "a", "u", 10**45 + 1), ("s", "b", "u", 10**45 + 3), ("u", "a", "end", -(10**45))]
    rows = [dict(zip(("state", "action", "next", "reward"), move, strict=True)) for move in moves]
    policies = {"target": "uniform", "behavior": "uniform"}
    model = {"horizon": 2, "start": "s", "terminal": ["end"], "transitions": rows, **policies}
    assert cx.best_behavior(model).variance == 0


def test_only_the_actions_of_the_target_need_a_share():
    assert cx.best_behavior(bandit([1, 2], 1), denominator=1).variance == 0
