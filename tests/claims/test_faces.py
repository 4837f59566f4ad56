"""A verdict covers every value of the parameters at which there is a model, and no other."""

from pathlib import Path

import pytest
import sympy
import z3
from sympy import Rational

import cisexact as cx

CASES = Path(__file__).parents[1] / "support" / "cases"
COIN = cx.load("coin").free("p")
pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def case(name):
    return cx.load(CASES / f"{name}.toml")


def prove(*arguments, **options):
    return cx.prove(*arguments, timeout=None, **options)


def optimize(*arguments, **options):
    return cx.optimize(*arguments, timeout=None, **options)


def text(parts):
    return " ".join(map(str, parts))


def bandit(target="1/2", behavior="1/2", rewards=(1, 0), **parameters):
    rows = [{"state": "s", "action": a, "next": "s", "reward": r} for a, r in zip("ab", rewards, strict=True)]
    policies = {role: {"s": {"a": x, "b": f"1 - ({x})"}} for role, x in (("target", target), ("behavior", behavior))}
    return cx.load({"horizon": 1, "start": "s", "transitions": rows, "parameters": parameters} | policies)


def test_every_horizon_that_is_named_is_judged():
    found = prove("counterexample-c-repeated", "theorem-1 without weight-covariances", "1..20")
    assert (found.horizon, str(found.sides[0].left), str(found.sides[0].right)) == (2, "168/625", "144/625")
    late = cx.Claim("late", "T > 2", cx.Bound(lambda facts, T: T, ">", lambda facts, T: 2, last_only=True))
    assert (prove(COIN, late, "1..3").horizon, prove(COIN, late).horizons) == (1, "3")


def test_an_isolated_end():
    found = prove(case("isolated-end"), "Bias(IS) == 0")
    assert (found.verdict, found.witness["p"]) == ("disproved", 0)
    assert cx.moments(found.counterexample, "IS").bias == -found.witness["q"]
    best = optimize(case("isolated-end"), "Bias(IS)")
    assert (best.minimizer, best.minimum, best.attained, best.proved) == ({"p": 0, "q": 1}, -1, False, True)


def test_a_slanted_edge():
    found = prove(case("slanted-edge"), "Bias(IS) == 0")
    assert (sum(found.witness.values()), str(found.sides[0].left)) == (Rational(99, 100), "-1/4")
    assert prove(case("slanted-edge"), "Bias(IS) >= -1/4").faces == ("q = (99 - 100*p)/100",)
    assert prove(case("slanted-edge").assume("p + q < 99/100"), "Bias(IS) == 0").verdict == "proved"


@pytest.mark.parametrize(("radius", "rational"), [("1", True), ("3/4", False)])
def test_a_curved_edge(radius, rational):
    """No two fractions have x² + y² = 3/4."""
    model = bandit(behavior=f"{radius} - x^2 - y^2", x="(0, 1)", y="(0, 1)")
    found = prove(model, "Bias(IS) == 0")
    x, y = found.witness.values()
    assert (sympy.expand(x**2 + y**2), x.is_rational and y.is_rational, found.horizon) == (
        Rational(radius),
        rational,
        1,
    )
    assert prove(model, "Bias(IS) * (Bias(IS) + 1/2) == 0").verdict == "proved"


def test_a_point_with_no_model_is_no_witness():
    found = prove(case("pole-in-weights"), "Var(ASIS) >= 0")
    assert (found.verdict, text(found.region)) == ("proved", "(0, 1]")
    assert prove(case("no-model-at-corner"), "x + y > 0").verdict == "proved"


def test_a_model_may_be_valid_on_a_face_alone():
    model = bandit(behavior="-(2*x - 1)^2", x="(0, 1)")
    assert text(prove(model, "Bias(IS) == -1/2").region) == "{1/2}"
    assert prove(cx.load("coin").free("p", "q").assume("p == q"), "Var(IS) == Var(ON)").verdict == "proved"


def test_the_export_holds_the_faces():
    for statement, answer in (("Bias(IS) == 0", z3.sat), ("Bias(IS) <= 0", z3.unsat)):
        solver = z3.Solver()
        solver.from_string(prove(case("slanted-edge"), statement).smtlib())
        assert solver.check() == answer


def test_a_branch_on_a_formula_is_judged_apart():
    own = [cx.Estimator("X", lambda e: int(e.ratios[0] == 1) * e.rewards[0])]
    found = prove(COIN, "Var(X) == 0", estimators=own)
    assert (found.witness, text(found.region)) == ({"p": Rational(1, 2)}, "(0, 1/2) (1/2, 1)")
    assert optimize(COIN, "-Var(X)", estimators=own).minimum == Rational(-1, 4)
    both = prove(COIN.free("q"), "Var(X) == 0", estimators=own)
    assert both.witness["p"] == both.witness["q"]


def test_a_branch_in_a_recurrence_is_judged_apart_at_every_horizon():
    def update(x, step):
        return {"total": x["total"] + int(step.ratio == 1) * step.reward}

    own = [cx.Estimator("X", recurrence=cx.Recurrence({"total": 0}, update, "total"))]
    for horizons in ("1..2", "all"):
        assert text(prove(COIN, "Var(X) == 0", horizons, estimators=own).region) == "(0, 1/2) (1/2, 1)"


def test_a_branch_that_cannot_be_solved_for_is_not_proved():
    own = [cx.Estimator("X", lambda e: int(e.ratios[0] == 1) * e.rewards[0])]
    model = bandit(target="x^2 + y^2", x="(0, 1/2)", y="(0, 2/3)")
    assert prove(model, "Var(X) == 0", estimators=own).verdict == "undecided"
    assert not optimize(model, "-Var(X)", estimators=own).proved
    assert prove(bandit(target="x^2", x="(0, 1)"), "Var(X) == 0", estimators=own).witness == {"x": sympy.sqrt(2) / 2}
    keyed = [cx.Estimator("X", lambda e: {1: 1}.get(e.ratios[0], 0) * e.rewards[0])]
    assert prove(COIN, "Var(X) == 0", estimators=keyed).verdict != "proved"


def test_returns_that_meet_are_judged_apart():
    """At r = 1 the return says nothing of the action, so RCIS is constant."""
    found = prove(bandit(target="3/4", rewards=(1, "r"), r="(0, 2)"), "Var(RCIS) == Var(IS)")
    assert text(found.region) == "(0, 1) (1, 2)"


def test_the_number_of_episodes_is_used_and_said():
    model = bandit(behavior="1/4", rewards=(1, -1))
    one, two = (prove(model, "MSE(WIS) <= MSE(IS)", episodes=n) for n in (1, 2))
    assert (one.verdict, str(two.sides[0].left), str(two.sides[0].right)) == ("proved", "23/32", "2/3")
    assert ("n = 1" in str(one), "n = 2" in str(two), two.to_dict()["episodes"]) == (True, True, 2)


def test_pieces_of_a_threshold():
    best = optimize("coin", "MSE(TIS:c)", episodes=10)
    assert (best.minimizer, best.minimum, best.proved) == ({"c": Rational(291, 136)}, Rational(1647, 2720), True)
    assert text(prove("coin", "Bias(TIS:c) == 0").region) == "[27/8, oo)"


@pytest.mark.parametrize(("target", "region", "best"), [("p", "(3/4, 1]", 1), ("1 - p", "[0, 1/4)", 0)])
def test_a_divisor_that_is_zero_on_one_piece_alone(target, region, best):
    """Clipping at 3/2 has the bias 3/4 - π(a) where that is negative, and none elsewhere."""
    model = bandit(target, p="[0, 1]")
    assert text(prove(model, "1 / Bias(CLIP:3/2) < 0").region) == region
    found = optimize(model, "-1 / Bias(CLIP:3/2)")
    assert (found.minimizer, found.minimum, found.proved) == ({"p": best}, 4, True)


@pytest.mark.parametrize("reward", ["p^(2 - t)", "(1/p)^t"])
def test_a_value_with_no_model_at_a_later_step_is_no_witness_for_all_horizons(reward):
    """The first step alone earns 0 or something positive, and at p = 0 a reward divides by zero."""
    found = prove(bandit(rewards=(reward, 0), p="[0, 1]"), "Var(ON) > 0", "all")
    assert (found.verdict, text(found.region)) == ("proved", "(0, 1]")


@pytest.mark.parametrize(("objective", "is_global"), [("p^3 - p + q", True), ("p^3 - p + q * (q - 1/10^20)", False)])
def test_an_irrational_minimum_on_a_face_is_compared_with_the_interior(objective, is_global):
    """At q = 0 the least value is at p = 1/√3. The second objective is lower still, for q below 10^-20."""
    found = optimize(bandit("p", "q", p="(0, 1)", q="[0, 1)"), objective)
    assert (found.minimum, found.proved) == (-2 * sympy.sqrt(3) / 9, is_global)
