"""The twelve claims: known witnesses, random models, and stronger versions that must be caught."""

import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest
from flint import fmpq

import cisexact as cx
from cisexact.claims.facts import Facts
from cisexact.claims.theorems import corollaries, lower_bounds
from cisexact.claims.theorems.orderings import weight_covariances
from support.claims import bandit, judged
from support.models import random_model, ring, with_step

THEOREMS = cx.theorems()
UNIT = {"rewards": (0, 0, 1, "1/2"), "discounts": (1, 1, 1, "1/2", "9/10")}


@pytest.mark.parametrize(
    ("model", "claim", "hypothesis"),
    [
        ("theorem-1-start-only", "theorem-1", "weight-covariances"),
        ("theorem-1-negative-reward", "theorem-1", "nonnegative-rewards"),
        ("counterexample-b", "theorem-2", "term-covariances"),
        ("counterexample-c", "theorem-2", "term-covariances"),
        ("corollary-3-signed", "corollary-3", "nonnegative-rewards"),
        ("infinite-variance", "corollary-4", "bounded-weights"),
    ],
)
def test_each_witness_fails_one_hypothesis_and_the_conclusion(model, claim, hypothesis):
    found = judged(model, claim)
    assert (found.verdict, found.failed_hypothesis) == ("not-applicable", hypothesis)
    assert judged(model, THEOREMS[claim].without(hypothesis)).verdict == "violated"


def test_other_witnesses():
    assert judged("counterexample-a", "theorem-2").verdict == "holds"
    assert {judged("two-classes", claim).failed_hypothesis for claim in ("theorem-4-lower", "theorem-5")} == {"ergodic"}
    assert {one.failed_hypothesis for one in cx.check("no-coverage").claims.values()} == {"coverage"}


def test_theorem_6_is_violated_and_its_repair_holds():
    found = cx.check("theorem-6-bandit")
    assert found.claims["theorem-6"].to_dict()["witness"] == {
        "horizon": 1,
        "left": "9/16",
        "relation": "<=",
        "right": "1/4",
    }
    assert found.claims["theorem-6-repaired"].outcome.sides[0].right == fmpq(3, 4)
    assert found.passed
    assert not cx.check("theorem-6-bandit", "theorem-6").passed
    for letter in "abc":
        assert judged(f"counterexample-{letter}", "theorem-6", 2).witness.right == fmpq(4, 25)


def test_the_upper_bounds_by_hand():
    found = cx.check("theorem-6-bandit", horizons=2).claims
    assert found["theorem-4-upper"].outcome.sides[0].right == 4 * fmpq(5, 4) ** 2 - fmpq(9, 4)
    assert found["pdis-upper"].outcome.sides[0].right == fmpq(9, 4) + fmpq(81, 16) - fmpq(9, 4)


def test_the_ring_holds_for_all_horizons_with_its_constants():
    found = cx.check("ring-5").claims
    assert all(found[claim].all_horizons for claim in ("theorem-4-lower", "theorem-5", "corollary-2", "corollary-4"))
    constants = found["theorem-4-lower"].to_dict()["constants"]
    c, k = -math.log(24 / 25) / 2, math.log(3 / 2) ** 2 / 4
    for name, value in {"c": c, "K": k, "kappa": c * c / (8 * k), "true_exponent": math.log(26 / 25)}.items():
        assert float(constants[name]["lower"]) == pytest.approx(value, rel=1e-12)
        assert found["theorem-4-lower"].outcome.constants[name].digits >= 15
    assert all(one.vacuous for one in found["theorem-4-lower"].outcome.sides)


def test_the_poisson_equation_reaches_transient_states():
    """f is log ρ + c in the recurrent state, and falls by the first state's KL - c on entering from it."""
    rows = [{"state": s, "action": a, "next": "u", "reward": 1} for s in "su" for a in "ab"]
    target = {"s": {"a": "9/10", "b": "1/10"}, "u": {"a": "3/4", "b": "1/4"}}
    model = {"horizon": 2, "start": "s", "transitions": rows, "target": target, "behavior": "uniform"}
    sigma = judged(model, "theorem-4-lower").to_dict()["constants"]["sigma"]
    assert float(sigma["lower"]) == pytest.approx(math.log(9), rel=1e-12)


def test_a_larger_k_weakens_kappa_and_a_smaller_is_refused():
    kappa = judged("ring-5", "theorem-4-lower", K="1").to_dict()["constants"]["kappa"]
    assert float(kappa["lower"]) == pytest.approx(math.log(24 / 25) ** 2 / 32)
    with pytest.raises(cx.InputError, match="below the sharpest"):
        cx.check("ring-5", "theorem-5", K="1/100")


@pytest.mark.parametrize("claim", ["theorem-4-lower", "theorem-5"])
@pytest.mark.parametrize("reward", [1, "1/10^9"])
def test_certificates_agree_with_exact_values_past_the_vacuous_range(claim, reward):
    found = judged(bandit((reward, 0), "99/100"), claim, range(1, 400, 7))
    assert found.all_horizons
    assert all(one.holds for one in found.outcome.sides)
    assert not found.outcome.sides[-1].vacuous


def test_random_models_never_violate_a_true_claim():
    held = Counter()
    for seed in range(20):
        model = random_model(seed, terminal=seed % 3 == 0, **UNIT)
        for name, one in cx.check(model, horizons="1..4").claims.items():
            assert one.verdict in ("holds", "not-applicable") or one.known_false, (seed, one.summary)
            held[name] += one.verdict == "holds"
    assert min(held[name] for name in THEOREMS) >= 1, held


def test_signed_and_changing_rewards_never_violate_a_true_claim():
    held = Counter()
    for seed in range(10):
        model = random_model(seed, coverage=seed % 4 > 0)
        for name, one in cx.check(with_step(model) if seed % 2 else model, horizons="1..3").claims.items():
            assert one.verdict != "violated" or one.known_false, (seed, one.summary)
            held[name] += one.verdict == "holds"
    assert min(held["theorem-2"], held["pdis-upper"]) >= 2, held


@pytest.mark.parametrize("change", [dict, with_step])
@pytest.mark.parametrize("seed", range(6))
def test_the_covariances_of_theorem_1_agree_with_enumeration(seed, change):
    model = cx.load(change(random_model(seed, rewards=(-1, -2, "1/2"), terminal=False)) | {"start": "s0"})
    found = [one for one in weight_covariances(Facts(model, [3])) if (one.start.t, one.start.state) == (1, 0)]
    assert found
    for _, t, k, value in found:
        paths = [path for path in cx.paths(model, "ON", k).paths if path.probability]
        weights = [(p.probability, math.prod(p.episode.ratios), p.episode.rewards[t - 1]) for p in paths]
        expected = sum(p * w * w * r for p, w, r in weights) - sum(p * w * r for p, w, r in weights)
        assert Fraction(int(value.p), int(value.q)) == expected


def scaled(claim, factor):
    bound = THEOREMS[claim].conclusion
    return replace(THEOREMS[claim], conclusion=replace(bound, bound=lambda facts, n: bound.bound(facts, n) * factor))


STRENGTHENED = {
    "theorem-1": (scaled("theorem-1", fmpq(1, 10)), bandit((1, 0), "3/4")),
    "theorem-2": (scaled("theorem-2", fmpq(1, 2)), "counterexample-a"),
    "theorem-4-lower": (lower_bounds.theorem_4_lower(strength=32), "ring-5"),
    "theorem-4-upper": (scaled("theorem-4-upper", fmpq(1, 2)), "theorem-6-bandit"),
    "theorem-5": (lower_bounds.theorem_5(strength=32), "ring-5"),
    "pdis-upper": (scaled("pdis-upper", fmpq(99, 100)), "theorem-6-bandit"),
    "theorem-6": (scaled("theorem-6", fmpq(1, 100)), "ring-5"),
    "theorem-6-repaired": (scaled("theorem-6-repaired", fmpq(1, 2)), "theorem-6-bandit"),
    "corollary-2": (corollaries.corollary_2(strength=32), "ring-5"),
    "corollary-3": (corollaries.corollary_3(degree=0), ring(3, p="1/2", horizon=3)),
    "corollary-4": (corollaries.corollary_4(degree=1), "two-classes"),
    "corollary-5": (scaled("corollary-5", fmpq(1, 3)), "theorem-6-bandit"),
}


@pytest.mark.parametrize("claim", THEOREMS)
def test_a_strengthened_claim_is_caught(claim):
    stronger, model = STRENGTHENED[claim]
    assert judged(model, claim).verdict == "holds"
    found = judged(model, stronger)
    assert found.verdict == "violated"
    assert found.to_dict()["witness"]["left"] != found.to_dict()["witness"]["right"]


def test_a_stronger_exponent_that_is_still_true_is_undecided():
    assert judged("ring-5", lower_bounds.theorem_4_lower(strength=30)).verdict == "undecided"


@pytest.mark.parametrize(("reward", "target"), [("1/10^30", "3/5"), (1, "(1/2 + 1/10^6)"), (1, "(1/2 + 1/10^40)")])
def test_t0_does_not_depend_on_the_scale_of_rewards_or_the_gap_between_policies(reward, target):
    found = cx.check(bandit((reward, 0), target)).claims
    assert [found[claim].outcome.constants["T0"] for claim in ("theorem-4-lower", "theorem-5")] == [0, 1]
    assert found["corollary-2"].verdict == "holds"
