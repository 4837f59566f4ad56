"""Users' own bounds, where a verdict could say more than was judged."""

import pytest
from flint import fmpq

import cisexact as cx
from cisexact.errors import DivisionError
from support.claims import bandit, judged

COIN = cx.load("coin")
FREE = COIN.free("p")


def claim(truth, relation, bound, hypotheses=(), **options):
    return cx.Claim("mine", "mine", cx.Bound(truth, relation, bound, **options), hypotheses)


def region(judgment):
    return [str(part) for part in judgment.over.region]


def test_a_bound_on_the_last_horizon_names_that_one_alone():
    found = judged(FREE, claim(lambda _, T: T, ">=", lambda *_: 3, last_only=True), "1..3")
    assert (found.verdict, found.horizons) == ("holds", "3")


@pytest.mark.parametrize(("relation", "expected"), [(">=", ["[1/4, 3/4]"]), ("==", ["{1/4}", "{3/4}"])])
def test_to_reach_the_largest_of_several_formulas_is_to_reach_each(relation, expected):
    # At T = 1 the bound is U²/2 - v², and U = 2 max(p, 1 - p) is 3/2 at p = 1/4 and 3/4.
    bound = cx.theorems()["pdis-upper"].conclusion.bound
    assert (
        region(judged(FREE, claim(lambda facts, T: fmpq(9, 8) - facts.value(T) ** 2, relation, bound), 1)) == expected
    )


def test_the_first_horizons_do_not_stand_for_all():
    def total(facts, _):
        return sum(facts.variance("ON", t) for t in range(1, facts.last + 1))

    found = judged(COIN, claim(total, "<=", lambda *_: 40), "all")
    assert found.verdict in ("violated", "undecided")  # The sum is 3T(T + 1)/32, which passes 40 at T = 21.


@pytest.mark.parametrize("horizons", [2, "all"])
@pytest.mark.parametrize("one", [lambda x, T: x * T / x - T + 1, lambda x, T: x**T / x**T, lambda x, T: x**T * x**-T])
def test_a_divisor_that_cancels_is_still_not_zero(one, horizons):
    found = judged(FREE, claim(lambda facts, T: one(3 * facts.parameters["p"] - 1, T), "==", lambda *_: 1), horizons)
    assert (found.verdict, region(found)) == ("violated", ["(0, 1/3)", "(1/3, 1)"])


def test_a_division_by_zero_is_named():
    with pytest.raises(DivisionError, match="at T = 2"):
        judged(COIN, claim(lambda _, T: fmpq(1) / (T - 2), "<=", lambda *_: 1), "1..3")


def test_a_hypothesis_that_may_lapse_says_how_far_it_was_tested():
    short = cx.Hypothesis("short", "pT <= 1", lambda facts: facts.parameters["p"] * facts.last <= 1, per_horizon=True)
    found = judged(FREE, claim(lambda _, T: T, ">", lambda *_: 0, (short,)), "all")
    assert (found.verdict, found.hypotheses[0].up_to) == ("holds", 6)
    bounded = claim(lambda _, T: T, ">", lambda *_: 0, cx.theorems()["theorem-4-upper"].hypotheses)
    rising = judged(bandit(["t/30", 0], "3/4"), bounded, "all")  # Its rewards pass 1 at step 31.
    assert [(one.holds, one.up_to) for one in rising.hypotheses] == [(True, 20)] * 2


def test_long_fractions_stay_exact_at_the_horizons_that_were_named():
    sides = judged("ring-5", "Var(SIS) < T", "1..220").outcome.sides
    assert all(isinstance(one.left, fmpq) for one in sides)


@pytest.mark.parametrize("model", [COIN, FREE])
@pytest.mark.parametrize(
    ("test", "limit"), [(lambda last: last <= 25, 30), (lambda last: last >= 25, 30), (lambda last: last <= 25, None)]
)
def test_the_first_horizons_do_not_stand_for_all_in_a_hypothesis(model, test, limit):
    hypothesis = cx.Hypothesis("range", "", lambda facts: test(facts.last))
    mine = claim(lambda _, T: T, "<=", lambda _, T: limit or T, (hypothesis,))
    truly_violated = bool(limit and test(limit + 1))
    assert judged(model, mine, "all").verdict in ("undecided", *["violated"] * truly_violated)
    assert cx.prove(model, mine, "all", timeout=None).verdict in ("undecided", *["disproved"] * truly_violated)


def test_nor_do_they_narrow_the_parameters():
    """At T = 20 the hypothesis is p <= 1/2, where the bound is true. At T = 30 it allows p = 3/4, where it is not."""
    margin = cx.Hypothesis("", "", lambda _: True, lambda facts: [fmpq(facts.last, 40) - facts.parameters["p"]])
    mine = claim(lambda facts, _: facts.parameters["p"], "<=", lambda *_: fmpq(1, 2), (margin,))
    assert cx.prove(FREE, mine, "all", timeout=None).verdict != "proved"


def test_on_a_changing_model_a_late_failure_at_an_irrational_point_is_not_a_counterexample():
    """The rewards pass 1 at step 31, so the claim does not apply at T = 32, where its conclusion first fails."""
    model = cx.load(bandit(["t/30", 0], "p", parameters={"p": "(0, 1)"})).assume("p^2 == 1/2")
    mine = claim(lambda _, T: T, "<=", lambda *_: 31, cx.theorems()["theorem-4-upper"].hypotheses)
    assert cx.prove(model, mine, "all", timeout=None).verdict == "undecided"


@pytest.mark.parametrize(("lasts", "verdict"), [(25, "undecided"), (30, "violated")])
def test_a_late_failure_tests_every_hypothesis_again(lasts, verdict):
    early = cx.Hypothesis("early", "T is small", lambda facts: facts.last <= lasts, per_horizon=True)
    finite = cx.Hypothesis("finite", "T <= 99", lambda facts: facts.last <= 99)
    claim = cx.Claim("mine", "T < 30", cx.Bound(lambda _, T: T, "<", lambda *_: 30), (early, finite))
    assert cx.check("coin", claim, "all").claims["mine"].verdict == verdict


def test_a_face_is_judged_at_the_horizons_before_a_hypothesis_lapses():
    """For every p the hypothesis holds only at T = 1, and so does the conclusion."""
    early = cx.Hypothesis(
        "early", "T = 1", lambda facts: facts.last == 1, lambda facts: [fmpq(1 - facts.last)], per_horizon=True
    )
    claim = cx.Claim("mine", "T <= 1", cx.Bound(lambda _, T: T, "<=", lambda *_: 1), (early,))
    model = cx.load(bandit((1, 0), "p", parameters={"p": {"range": "[0, 1]"}}))
    assert list(map(str, cx.prove(model, claim, "1..3", timeout=None).region)) == ["[0, 1]"]


def test_an_unknown_relation_is_named():
    with pytest.raises(cx.InputError, match="'=<'; expected one of"):
        claim(lambda _, T: T, "=<", lambda _, T: T)
