"""What a verdict covers: each horizon named, every horizon, every parameter, and the episodes."""

import json
from dataclasses import replace
from fractions import Fraction
from xml.etree import ElementTree

import pytest
from flint import fmpq

import cisexact as cx
from cisexact.claims.theorems.upper_bounds import WeightBound
from cisexact.errors import IgnoredOptionWarning
from cisexact.render.junit import to_junit
from support.claims import bandit, judged, leaky
from support.models import random_model

THEOREMS = cx.theorems()
BOUNDS = ("theorem-4-upper", "pdis-upper", "theorem-6", "theorem-6-repaired", "corollary-5")


def sets(judgment):
    over = judgment.over
    return [None if parts is None else " ".join(map(str, parts)) for parts in (over.applies, over.region)]


def test_every_named_horizon_is_judged():
    found = judged("counterexample-c-repeated", "theorem-1 without weight-covariances", "1..20")
    assert found.witness[:4] == (2, fmpq(168, 625), "<=", fmpq(144, 625))


def test_a_violation_counts_where_the_hypotheses_hold_at_its_own_horizon():
    def claim(until):
        early = cx.Hypothesis("early", "T is small", lambda facts: facts.last <= until, per_horizon=True)
        return cx.Claim("mine", "T <= 5", cx.Bound(lambda facts, n: n, "<=", lambda facts, n: 5), (early,))

    assert judged("ring-5", claim(6), "1..20").witness.horizon == 6
    found = judged("ring-5", claim(5), "1..20")
    assert (found.verdict, found.hypotheses[0].up_to) == ("not-applicable", 5)


@pytest.mark.parametrize(
    ("until", "per_horizon", "verdict"),
    [(30, True, "not-applicable"), (31, True, "violated"), (30, False, "undecided"), (31, False, "violated")],
)
def test_a_late_failure_needs_the_hypotheses_that_late(until, per_horizon, verdict):
    early = cx.Hypothesis("early", "T is small", lambda facts: facts.last <= until, per_horizon=per_horizon)
    bound = cx.Bound(lambda facts, n: facts.variance("PDIS", n), "<=", lambda facts, n: n)
    assert judged("ring-5", cx.Claim("mine", "", bound, (early,)), "all").verdict == verdict


def test_the_ring_is_settled_for_all_horizons():
    found = cx.check("ring-5", horizons="all").claims
    assert all(found[claim].all_horizons for claim in BOUNDS)
    for claim in ("theorem-1", "theorem-2"):
        assert found[claim].verdict == "not-applicable"
        assert found[claim].to_dict()["conclusion"]["holds"] is not None


def test_theorem_1_says_how_far_its_hypothesis_was_tested():
    found = judged("coin", "theorem-1", "all")
    assert (found.all_horizons, found.hypotheses[-1].up_to) == (True, 20)


def test_a_claim_that_fails_only_early_says_from_when_it_holds():
    """Var SIS = T (p²/q - p²) and the bound is T² (p²/q + (1-p)²/(1-q) - 1), so it holds from T = p²/(2p - 1)² on."""
    model = bandit((1, 0), "13/25")
    found = judged(model, "theorem-6", "all")
    assert (found.witness.horizon, found.holds_from) == (1, 169)
    assert judged(model, "theorem-6", "169..").scope == "all T > 168"
    assert judged(model, "theorem-6", "168..").verdict == "violated"


@pytest.mark.parametrize(
    ("target", "behavior", "discount"), [("9/10", "1/2", 1), ("1/2", "1/4", 1), ("0.9", "0.5", "0.9")]
)
def test_theorem_6_with_weights_that_grow_without_bound(target, behavior, discount):
    model = leaky(target, behavior, discount=discount)
    for claim in ("theorem-6", "theorem-6-repaired"):
        found = judged(model, claim, "all")
        failing = [one.horizon for one in judged(model, claim, "1..40").outcome.sides if not one.holds]
        assert (found.all_horizons, found.holds_from) == (not failing, failing[-1] + 1 if failing else None)


def test_an_argument_for_long_horizons_does_not_outlive_its_bound():
    claim, model = THEOREMS["theorem-6-repaired"], leaky("9/10", "1/2")
    for conclusion in (
        replace(claim.conclusion, bound=lambda facts, n: 10**30),
        replace(claim.conclusion, truth=lambda facts, n: 2**n / fmpq(10**6)),
    ):
        assert not judged(model, replace(claim, conclusion=conclusion), "all").all_horizons


def test_a_bound_that_first_fails_after_hundreds_of_steps():
    """On two classes Var SIS = T²/4. On the bandit it is 9T/16."""
    model = cx.load("two-classes")
    stronger = replace(THEOREMS["theorem-6"], conclusion=WeightBound(1, fmpq(0), fmpq(1, 100)).on_sis)
    assert judged(model, stronger, "all").verdict == "violated"
    late = judged(bandit((1, 0), "3/4"), "Var(SIS) >= T^2/1000", "all")
    assert (late.witness.horizon, late.holds_from) == (563, None)


@pytest.mark.parametrize("bound", [lambda facts, n: 0 if n == 30 else n, lambda facts, n: n if n - 30 else 0])
def test_a_bound_that_branches_on_t_is_not_proved_for_all_horizons(bound):
    claim = cx.Claim("mine", "", cx.Bound(lambda facts, n: 1, "<=", bound))
    found = judged("ring-5", claim, "all")
    assert found.verdict == "undecided" or found.witness.horizon == 30
    finite = cx.Claim("mine", "", lambda facts: cx.Outcome(True))
    assert judged("ring-5", finite, "all").verdict == "undecided"


@pytest.mark.parametrize("seed", range(2))
def test_random_models_hold_well_past_what_was_compared(seed):
    model = cx.load(random_model(seed + 10, terminal=False, rewards=(0, 1, "1/2"), discounts=(1, "9/10")))
    for claim, found in cx.check(model, BOUNDS, "all").claims.items():
        assert found.verdict != "undecided", found.summary
        if found.all_horizons or found.holds_from:
            assert judged(model, claim, [found.holds_from or 1, (found.holds_from or 1) + 60]).verdict == "holds"


def test_regions_of_one_parameter():
    found = cx.check(cx.load("coin").free("p"), horizons="1..3").claims
    assert sets(found["theorem-1"]) == ["[1/2, 1)"] * 2
    assert sets(found["corollary-3"]) == ["{1/2}"] * 2
    assert sets(found["corollary-4"]) == sets(found["pdis-upper"]) == ["(0, 1)"] * 2
    assert sets(found["theorem-5"]) == ["(0, 1/2) (1/2, 1)", None]
    assert all("--set" in found[claim].reason for claim in ("theorem-4-lower", "theorem-5", "corollary-2"))
    # At T = 1 Theorem 6 reads p² ≤ (2p - 1)².
    assert sets(found["theorem-6"]) == ["(0, 1)", "(0, 1/3]"]
    witness = found["theorem-6"].to_dict()["witness"]
    assert Fraction(witness["parameters"]["p"]) > Fraction(1, 3)
    for p in ("1/5", "1/2", "3/4"):
        inside = any(one.lower <= fmpq(p) for one in found["theorem-2"].over.applies)
        assert (judged(cx.load("coin").at(p=p), "theorem-2", "1..3").verdict == "holds") == inside


def test_all_horizons_and_a_parameter_together():
    model = cx.load("coin").free("p")
    assert all(one.all_horizons for one in cx.check(model, set(BOUNDS) - {"theorem-6"}, "all").claims.values())
    assert sets(judged(model, "Var(PDIS) <= Var(IS)", "all")) == ["(0, 1)", "(0, 1/4] [1/2, 1)"]


def test_the_corollaries_on_a_chain_that_ends():
    """U = 2 max(p, 1 - p) and the rate of E_π r_t is p. So Uγβ < 1 for p < 1/√2, and w_t is bounded for p ≤ 1/2."""
    document = leaky("p", "1/2", recurrent_reward=0, parameters={"p": "(0, 1)"})
    document["target"]["u"] = "uniform"
    assert sets(judged(document, "corollary-3")) == ["(0, sqrt(2)/2)"] * 2
    assert sets(judged(document, "corollary-4")) == ["(0, 1/2]"] * 2
    stronger = judged(document, "corollary-3 without decaying-weights")
    assert (stronger.verdict, str(*stronger.over.refuted)) == ("violated", "(sqrt(2)/2, 1)")


def test_corollary_5_where_only_cells_know_that_the_weights_are_bounded():
    document = leaky("p", "1/2", reward=0, parameters={"p": "(0, 1)"})
    assert sets(judged(document, "corollary-5")) == ["(0, 1/2]"] * 2


def test_asis_has_weights_just_where_the_transient_reward_vanishes():
    document = leaky("1/2", "1/2", reward="p", parameters={"p": "[0, 1]"})
    assert sets(judged(document, "corollary-5")) == ["{0}"] * 2
    assert judged(document, "corollary-5 without bounded-weights").verdict == "holds"


@pytest.mark.parametrize(("chance", "applies"), [("1/2", "[-1/4 + sqrt(5)/4, 1/2]"), ("3/8", "")])
def test_decay_rates_that_meet_at_an_irrational_value(chance, applies):
    """Under π the rate solves x² = (1 - p) x + p², and is at least 4/5. Under μ it is (1 + √5)/4, or 3/4.

    In the second case the eigenvalues that meet are not both rates.
    """
    moves = [("s", "a", "t"), ("s", "b", "end"), ("t", "a", "s"), ("t", "b", "t")]
    document = {
        "horizon": 2,
        "start": "s",
        "terminal": ["end"],
        "parameters": {"p": "(0, 1)"},
        "transitions": [{"state": s, "action": a, "next": u, "reward": 1} for s, a, u in moves],
        "target": {"*": {"a": "p", "b": "1 - p"}},
        "behavior": {"s": {"a": chance, "b": f"1 - {chance}"}, "t": "uniform"},
    }
    assert sets(judged(document, "corollary-4")) == [applies] * 2


def test_a_claim_that_applies_nowhere_names_a_hypothesis():
    found = judged(bandit((2, 0), "p", parameters={"p": "(0, 1)"}), "theorem-6")
    assert (found.verdict, found.failed_hypothesis, found.to_dict()["applies"]) == (
        "not-applicable",
        "bounded-rewards",
        [],
    )


def test_an_assumption_on_a_fixed_parameter_is_not_shown_as_a_range():
    model, statement = cx.load("coin").assume("p >= 1/10"), "Var(PDIS) <= Var(IS)"
    assert cx.prove(model.at(p="1/3"), statement, horizons="all").verdict == "disproved"
    for result in (cx.prove(model, statement), cx.check(model, statement), cx.optimize(model.free("q"), "Var(IS)")):
        assert "p >= 1/10 and p = 3/4" in str(result)


def test_the_sides_of_a_claim_that_does_not_apply_are_still_compared():
    # At this discount the claimed exponent is negative, so the true one exceeds it and yet proves no growth.
    found = cx.check(cx.load("ring-5").to_dict() | {"discount": "99/100"}, "corollary-2").claims["corollary-2"]
    assert (found.verdict, found.to_dict()["sides"][0]["holds"]) == ("not-applicable", True)


def test_the_episodes_and_assumptions_stand_in_every_output():
    model = cx.load(bandit((1, -1), "1/2", horizon=1)).replace(behavior="1/4,3/4")
    statement = "MSE(WIS) <= MSE(IS)"
    assert judged(model, statement).verdict == "holds"
    assert judged(model, statement, episodes=2).witness[1:4] == (fmpq(23, 32), "<=", fmpq(2, 3))
    result = cx.check(cx.load("coin").free("p").assume("p >= 3/5"), ["Var(IS) > 0", "pdis-upper"], 2, episodes=3)
    assert [one["episodes"] for one in json.loads(result.render("json"))["claims"].values()] == [3, 1]
    for text in (result.render(), to_junit([result])):
        assert all(part in text for part in ("n = 3 episodes", "n = 1 episode", "[3/5, 1)", "assuming p"))


def test_the_twelve_stay_about_one_episode():
    with pytest.warns(IgnoredOptionWarning, match="one episode"):
        found = judged("theorem-6-bandit", "theorem-6", 1, episodes=10)
    assert found.witness.left == fmpq(9, 16)


def test_a_file_can_ask_for_all_horizons_and_for_episodes():
    document = bandit((1, 0), "3/4", claims=["Var(SIS) <= 9*T/32"], check={"horizons": "all", "episodes": 2})
    assert cx.assert_holds(document, "Var(SIS) <= 9*T/32").claims["Var(SIS) <= 9*T/32"].all_horizons


@pytest.mark.parametrize(
    ("statement", "options"),
    [
        ("AVar(WIS) == 945/1024 and AVar(IS) == 621/64 == 10 * Var(IS)", {"episodes": 10}),
        ("MSE(TIS:2) == 1899/512 and Var(CLIP:1) == 879/1024", {}),
        ("0.0095083167 < Var(WIS) < 0.0095083168", {"episodes": 100}),
        ("Var(WIS) < Var(IS)", {"episodes": 10**9}),
        ("value == T and Bias(PDIS) == 0 and Var(SIS) == T and MSE(DR) == 0", {"gradient": "p"}),
        ("MSE(TIS:c) >= 1647/2720", {"episodes": 10}),
    ],
)
def test_statements_about_other_estimators(statement, options):
    assert judged("coin", statement, 3, **options).verdict == "holds"


@pytest.mark.parametrize("name", ["a\x00b\x1b", "\ufffe\uffff", "\udcff", "<&\"']]>"])
def test_junit_is_well_formed_for_any_name(name):
    result = replace(cx.check("counterexample-a", "Var(IS) > 0"), source=name)
    assert ElementTree.fromstring(to_junit([result], [(name, name)]).encode()).get("tests") == "2"


@pytest.mark.parametrize(("stays", "applies"), [("1 - p^2", "[sqrt(2)/2, 1)"), ("p^2", "(0, sqrt(2)/2]")])
def test_an_irrational_end_has_the_growth_of_the_side_that_applies(stays, applies):
    """In the first state w_t is (2 · stays)^t, and the rest is on policy."""
    document = leaky(f"({stays})", "1/2", recurrent_reward=0, parameters={"p": "(0, 1)"})
    document["target"]["u"] = "uniform"
    found = judged(document, "corollary-4")
    assert (found.verdict, sets(found)) == ("holds", [applies] * 2)


def one_step(**extra):
    """One draw from the coin at p = 3/4."""
    document = bandit((1, 0), "p", parameters={"p": {"default": "3/4"}}, terminal=["end"], **extra)
    return document | {"transitions": [row | {"next": "end"} for row in document["transitions"]]}


def test_a_gradient_that_pools_its_episodes_is_no_average_over_them():
    """On one episode WIS is the reward. On two that differ it is p, which has slope 1."""
    options = {"episodes": 2, "gradient": "p"}
    assert judged(one_step(), "Mean(WIS) == 1/2 and Var(WIS) == 1/4", 1, **options).verdict == "holds"
    free = cx.load(one_step()).free("p").assume("0 < p < 1")
    assert cx.prove(free, "Var(WIS) == 0", "all", timeout=None, **options).verdict == "disproved"
    mean = cx.Facts(cx.load(one_step()), [1], episodes=2).enclosed().mean(cx.gradient("WIS", "p"), 1)
    assert mean.value.contains(fmpq(1, 2))


def test_wdr_is_no_average_over_episodes():
    """With Q = 0 it is WIS: 1, p, p and 0 on the four pairs of episodes."""
    model = cx.load(one_step(q_estimate={"s": 0}))
    assert cx.prove(model, "Mean(WDR) == 1/2", "all", timeout=None).verdict == "proved"
    found = cx.prove(model.free("p").assume("0 < p < 1"), "Mean(WDR) == 1/2", "all", timeout=None, episodes=2)
    assert (found.verdict, found.sides[0].left) == ("disproved", (1 + 2 * found.point["p"].rational) / 4)
    assert cx.Facts(model, [1], episodes=2).enclosed().mean("WDR", 1).value.contains(fmpq(5, 8))


def test_covariances_are_not_taken_from_formulas_that_need_coverage():
    """The behavior always takes b, so every covariance is 0 and the hypothesis does hold."""
    document = bandit((1, 1), "p", parameters={"p": "(0, 1)"}, behavior={"s": "b"})
    found = judged(document, "theorem-1 without coverage", 1)
    assert (found.verdict, "needs coverage" in found.reason) == ("undecided", True)


def test_a_named_claim_is_about_no_gradient():
    with pytest.warns(IgnoredOptionWarning, match="gradient in p has no effect"):
        assert cx.prove("coin", "theorem-6", 1, timeout=None, gradient="p").gradient is None
    with pytest.warns(IgnoredOptionWarning, match="gradient in p has no effect"):
        assert cx.search(refute="theorem-6", gradient="p", states=1).goal.describe() == "theorem-6 is violated"
