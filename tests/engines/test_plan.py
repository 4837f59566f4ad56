import json
import pickle
import re
import shlex
from dataclasses import replace
from fractions import Fraction
from functools import partial
from math import comb

import pytest
from click.testing import CliRunner
from flint import arb, fmpq

import cisexact as cx
from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.precision import working_precision
from cisexact.cli import main
from cisexact.engines import plan
from cisexact.engines.forecast import Forecast
from cisexact.engines.question import Enclosed, Question, Route
from cisexact.engines.routes.balls import BALLS, FLOATS
from cisexact.engines.solver import Solver, moment_sequences
from cisexact.errors import IgnoredOptionWarning
from cisexact.estimators.registry import resolve
from support.models import random_model, ring

IS, SIS = resolve("IS"), resolve("SIS")


def variance(line):
    return CliRunner().invoke(main, ["variance", *shlex.split(line)], catch_exceptions=False)


def first_reward(episode):
    return episode.ratios[0] * episode.rewards[0]


@pytest.mark.parametrize(
    ("estimator", "episodes", "arithmetic", "route"),
    [
        ("PDIS", 1, "exact", "the moment recursion"),
        ("DR", 1, "exact", "the estimator's own formula for its variance"),
        ("TIS:2", 1, "exact", "the return's moments on each class of merged histories"),
        ("RCIS", 1, "exact", "conditional weights over merged histories"),
        ("WIS", 2, "exact", "counting samples of merged histories"),
        (first_reward, 1, "exact", "the sum over every path"),
        ("PDIS", 1, "interval", "the moment recursion in ball arithmetic"),
        ("WIS", 2, "interval", "counting samples of merged histories, rounded"),
        ("WIS", 1000, "interval", "integrals over the normaliser"),
        (first_reward, 1, "interval", "the sum over every path, rounded"),
    ],
)
def test_the_route_follows_from_the_form_of_the_estimator(estimator, episodes, arithmetic, route):
    found = Solver("coin", 3).plan(replace(resolve(estimator), name="any name"), None, episodes, arithmetic)
    assert found.route == route
    assert str(found).startswith(f"{route}, in ")
    assert pickle.loads(pickle.dumps(found)) == found


MATRIX, VARYING = "the matrix of the moment recursion", "the recursion that changes with the step"
TRUE_Q, SETTLING = "the system of the true Q", "each horizon up to the longest episode"
ON_THE_RING = {
    **dict.fromkeys(["IS", "PDIS", "ON", "CLIP:1", "ASIS"], MATRIX),
    **dict.fromkeys(["SIS", "SOPE:0", "SOPE:1"], VARYING),
    **dict.fromkeys(["DR", "DRL"], TRUE_Q),
    **dict.fromkeys(["RCIS", "TIS:2", "WIS", "WPDIS", "WDR"]),
}


@pytest.mark.parametrize(
    ("model", "name", "expected"),
    [
        *(("ring-5", name, route) for name, route in ON_THE_RING.items()),
        *(("counterexample-a", name, SETTLING) for name in ON_THE_RING if name != "ASIS"),
        ("counterexample-a", "ASIS", None),
        ("periodic", "SIS", MATRIX),
    ],
)
def test_the_planned_route_answers_for_all_horizons(monkeypatch, model, name, expected):
    answered = []

    def run(route, question):
        found = route.run(question)
        answered.append(route.name)
        return found

    model, estimator = cx.load(model), resolve(name)
    planned = plan.plan(Question(model, estimator, None))
    assert (planned.route, str(planned)) == (expected, expected or f"refused: {planned.refusal}")
    monkeypatch.setattr(plan, "ALL_HORIZONS", [replace(one, run=partial(run, one)) for one in plan.ALL_HORIZONS])
    if expected is None:
        with pytest.raises(cx.NoAnswerError, match=re.escape(planned.refusal)):
            moment_sequences(model, estimator)
        return
    variance = moment_sequences(model, estimator).variance
    assert answered == [expected]
    with working_precision(100):
        assert variance.ball(3).overlaps(arb(Solver(model, 3, "paths").exact(estimator).variance))


def test_a_refused_expansion_says_why_there_is_no_closed_form_either():
    model = cx.load(ring(3, "p", parameters={"p": "(0, 1)"}))
    with pytest.raises(cx.NoAnswerError, match=r"no closed form is proved\. Nor is an expansion: .* each parameter"):
        _ = moment_sequences(model, SIS).variance


def test_a_plan_refuses_before_the_work():
    found = Solver("ring-5", 10**8).plan(IS)
    assert found.route is None
    assert "digits" in found.refusal
    assert "--arithmetic" not in str(found)
    assert Solver("ring-5", 10**8).plan(IS, arithmetic="interval").cost.seconds < 1


def test_a_new_route_is_one_more_line(monkeypatch):
    one = Enclosure.exact(1)
    route = Route(
        "guessing", lambda question: question.horizon == 7, lambda _: budget.Cost(), lambda _: Enclosed(*[one] * 5)
    )
    monkeypatch.setattr(plan, "ENCLOSED", (*plan.ENCLOSED, route))
    assert cx.variance("coin", "IS", 7, arithmetic="interval") == one
    assert cx.variance("coin", "IS", 6, arithmetic="interval") != one


@pytest.mark.parametrize("name", ["IS", "SIS", "DR", "RCIS", "SOPE:1"])
def test_many_horizons_give_what_each_gives_alone(name):
    model, estimator = cx.load(random_model(5)), resolve(name)
    together = Solver(model, range(1, 5))
    for horizon in range(1, 5):
        alone = Solver(model, horizon, "paths").exact(estimator, None, 3).mse
        assert together.exact(estimator, horizon, 3).mse == alone
        assert alone in together.enclosed(estimator, horizon, 3).mse


class TestFloats:
    @pytest.fixture(autouse=True)
    def dear_balls(self, monkeypatch):
        monkeypatch.setattr(plan, "ENCLOSED", (FLOATS, replace(BALLS, cost=lambda _: budget.Cost(100))))

    def test_they_are_taken_when_they_are_cheaper(self):
        found = cx.moments("ring-5", "SIS", 20, arithmetic="interval")
        assert 9 <= found.variance.digits < 15
        assert cx.moments("ring-5", "SIS", 20).exact.variance in found.variance
        assert "floats" in found.notes[0]

    def test_digits_that_are_asked_for_are_given(self):
        assert cx.variance("ring-5", "SIS", 20, arithmetic="interval", digits=15).digits >= 15

    def test_balls_take_over_when_they_are_too_wide(self):
        model = ring(2) | {"transitions": [row | {"reward": 10**6 + row["reward"]} for row in ring(2)["transitions"]]}
        found = cx.moments(model, "ON", 20, arithmetic="interval")
        assert found.variance.digits >= 15
        assert cx.moments(model, "ON", 20).exact.variance in found.variance


@pytest.mark.parametrize(("seconds", "digits", "floats"), [(1.9, None, False), (2.1, None, True), (1.9, 9, True)])
def test_all_the_digits_are_worth_a_short_wait(monkeypatch, seconds, digits, floats):
    monkeypatch.setattr(plan, "ENCLOSED", (FLOATS, replace(BALLS, cost=lambda _: budget.Cost(seconds))))
    assert (Solver("ring-5", 20).enclosed(SIS, digits=digits).variance.digits < 13) == floats


def test_a_refused_table_has_the_enclosures_that_are_quick():
    result = variance("ring-5 -T 100000000 -e PDIS,SIS,ON")
    assert result.exit_code == 2
    assert re.findall(r"Var (\w+) lies in", result.stderr) == ["PDIS", "ON"]


def test_dear_steps_are_judged_before_they_show_a_trend():
    with budget.allowing(5), pytest.raises(cx.LimitError, match="seconds"):
        Forecast(20, 0, stores_values=False).observe(4, 1000, [fmpq(1, 3**60_000)].copy)


def test_a_refused_value_has_its_enclosure_beside_it():
    result = variance("coin -T 1 -e IS,WIS --episodes 1000000 --format json")
    found = json.loads(result.stdout)
    wis = found["estimators"]["WIS"]
    assert (result.exit_code, wis["variance"]) == (2, None)
    assert "too many samples" in wis["reason"]
    assert float(wis["enclosure"]["variance"]["lower"]) == pytest.approx(9 / 64 / 10**6, rel=1e-5)
    assert found["ranking"] == [["WIS"], ["IS"]]
    assert variance("coin -T 1 -e WIS --episodes 1000000").output.count("too many samples") == 1
    with pytest.raises(cx.LimitError, match=r"Var WIS lies in \[1.406.*--arithmetic interval"):
        cx.moments("coin", "WIS", 1, episodes=10**6)


@pytest.mark.parametrize(
    "line",
    [
        "ring-5 -T 1000000000 -e IS",
        "ring-5 -T 1000000000 -e SIS",
        "ring-5 -T 3 -e WPDIS --episodes 50",
        "ring-5 -T 30 -e IS --engine paths",
        "counterexample-a-repeated -T 100000000 -e IS --free p",
    ],
)
def test_what_a_refusal_suggests_works(line):
    refused = variance(line)
    assert refused.exit_code == 2
    remedies = {
        "--arithmetic interval": f"{line} --arithmetic interval",
        "recursion engine": f"{line} --engine recursion",
        "fewer episodes": f"{line} --episodes 1",
        "shorter horizon": f"{line} -T 1",
        "horizon of at most": f"{line} -T {(re.findall('at most ([0-9]+)', refused.output) or [1])[0]}".replace(
            "-T 8", "-T 3"
        ),
    }
    offered = [command for words, command in remedies.items() if words in refused.output]
    assert offered
    assert [variance(command).exit_code for command in offered] == [0] * len(offered)
    assert ("--arithmetic" in refused.output) == line.endswith("0 -e IS")


def test_a_function_too_large_to_list_is_shown_how_to_be_rewritten():
    with pytest.raises(cx.LimitError, match="too many paths") as refusal:
        cx.moments("coin", first_reward, 40)
    assert plan.AS_RECURRENCE in str(refusal.value)
    assert plan.AS_SCALED in str(refusal.value)
    pdis, masked = (eval(code, {"cx": cx}) for code in (plan.AS_RECURRENCE, plan.AS_SCALED))
    assert cx.variance("coin", pdis, 40) == cx.variance("coin", "PDIS", 40)
    weights = {heads: Fraction(3**heads, 2**40) for heads in range(41)}
    mean = sum(Fraction(comb(40, heads), 2**40) * w * heads for heads, w in weights.items() if w <= 3)
    assert cx.moments("coin", masked, 40).mean == mean


def test_long_work_is_announced_with_the_quick_way(monkeypatch):
    monkeypatch.setattr("cisexact.cli.long_work.LONG_SECONDS", 0.02)
    result = variance("ring-5 -T 60000 -e IS")
    assert result.stderr.count("predicted to take") == 1
    assert "--arithmetic interval" in result.stderr


@pytest.mark.parametrize("more", ["", "--arithmetic interval", "--episodes inf", "--engine paths"])
def test_a_horizon_of_400_digits_is_refused(more):
    result = variance(f"ring-5 -T {'9' * 400} {more}")
    assert result.exit_code == 2
    assert len(result.output) < 300


def test_digits():
    found = cx.variance("ring-5", "PDIS", 100, arithmetic="interval", digits=60)
    assert found.digits >= 60
    assert cx.moments("ring-5", "PDIS", 100).exact.variance in found
    with pytest.warns(IgnoredOptionWarning, match="digits"):
        cx.variance("coin", "IS", digits=5)
    with pytest.raises(cx.LimitError, match="1,000"):
        cx.compare("coin", arithmetic="interval", digits=1001)


def test_covariances_reach_csv():
    header, first, *_ = variance("counterexample-a -e IS,PDIS --covariances --format csv").stdout.splitlines()
    row = dict(zip(header.split(","), first.split(","), strict=True))
    paths = cx.paths("counterexample-a").to_dict()["paths"]
    product = sum(
        Fraction(p["probability"]) * Fraction(p["estimates"]["IS"]) * Fraction(p["estimates"]["PDIS"]) for p in paths
    )
    assert (row["covariance_IS"], Fraction(row["covariance_PDIS"])) == ("3/25", product - Fraction(7, 5) ** 2)


def test_an_allowance_refuses_only_inside_it():
    solver = Solver("coin", 1100)
    for estimator in (IS, SIS):
        with budget.allowing(1e-9), pytest.raises(cx.LimitError, match="seconds"):
            _ = solver.exact(estimator).variance
        assert solver.exact(estimator).variance in solver.enclosed(estimator).variance


def test_work_for_one_horizon_does_not_serve_another():
    weight = cx.Statistic(1, lambda product, step: product * step.ratio)
    both = cx.Estimator("both", recurrence=IS.recurrence, scaled=cx.Scaled(weight, lambda w: w))
    solver = Solver("coin", [1, 2, 3])
    for horizon, expected in enumerate((Fraction(9, 16), Fraction(99, 32), Fraction(621, 64)), 1):
        assert expected in solver.enclosed(both, horizon).variance


def test_floats_that_lose_the_bias_say_so_and_give_way():
    """Clipping 3/2 by 10^-9 costs half of that at T = 1, which floats see to a few digits only."""
    clipped, solver = resolve("CLIP:3/2-1/10^9"), Solver("coin", 1)
    question = solver._question(clipped, None, 1, "interval", 12)
    assert any("the bias has only" in note for note in FLOATS.run(question).notes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "ENCLOSED", (BALLS, FLOATS))  # Floats now come first.
        bias = plan.enclosed_moments(question).bias
    assert Fraction(-1, 2 * 10**9) in bias
    assert bias.digits >= 12
