"""A user's recurrence is carried as a table, for every horizon."""

from fractions import Fraction

import pytest

import cisexact as cx
from cisexact import checker
from support.forging import outcome, region
from support.models import random_model

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")

COIN = cx.load("coin")


def adding(term, **traits):
    update = lambda x, step: {"x": x["x"] + term(step)}  # noqa: E731
    return cx.Estimator("mine", recurrence=cx.Recurrence({"x": 0}, update, "x"), **traits)


def weighing(x, step):
    """It has a register named as the constant is, a start that is not 1, and one that the output never reads."""
    weight = x["1"] * step.ratio * step.discount
    return {"1": weight, "x": x["x"] / 2 + weight * (step.reward + step.t**2) + step.t, "idle": x["idle"] + x["x"]}


ONE_STEP = adding(lambda step: step.ratio * step.reward)
WEIGHING = cx.Estimator("mine", recurrence=cx.Recurrence({"1": 3, "x": "1/2", "idle": 0}, weighing, "x"))


def certified(model, statement, estimator, horizons="all"):
    return cx.certificate(cx.prove(model, statement, horizons, estimators=[estimator], timeout=None))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "estimator",
    [WEIGHING, adding(lambda step: step.marginal_ratio**2 + step.ratio), adding(lambda x: x.reward, policy="target")],
)
def test_the_table_has_the_moments_of_the_function(seed, estimator):
    model = cx.load(random_model(seed, states=3))
    question = checker.Question(certified(model, "Var(mine) >= 0", estimator, 7))
    assert "output" in question.own["mine"]
    derived, found = checker.Model(question, question.fixed, 3), cx.moments(model, estimator, 3, engine="recursion")
    assert [derived.quantity(x, "mine", 3) for x in ("mean", "var")] == [found.mean, found.variance]


@pytest.mark.parametrize(
    ("model", "statement", "estimator", "parts"),
    [
        (COIN, "Var(mine) <= Var(PDIS)", ONE_STEP, None),
        (COIN, "Var(mine) >= Var(ON)", adding(lambda step: step.t * step.ratio * step.reward), None),
        (COIN.free("p"), "Var(mine) <= Var(PDIS)", ONE_STEP, ["[1/2; 1)"]),
        (COIN.free("p"), "Var(mine) == Var(SIS)", adding(lambda step: step.marginal_ratio * step.reward), ["(0; 1)"]),
        # The ratio 2p is cut off from p = 3/4 on, and is 1 only at p = 1/2.
        (COIN.free("p"), "Bias(mine) == 0", adding(lambda x: min(x.ratio, Fraction(3, 2)) * x.reward), ["(0; 3/4]"]),
        (COIN.free("p"), "Var(mine) == 0", adding(lambda x: (x.ratio == 1) * x.reward), ["(0; 1/2)", "(1/2; 1)"]),
    ],
)
def test_a_recurrence_is_verified_for_all_horizons(model, statement, estimator, parts):
    document = certified(model, statement, estimator)
    found = cx.verify(document, timeout=None)
    assert (found.verdict, found.independent, document["region"]) == ("verified", True, parts and region(*parts))


def test_a_changed_table_is_another_estimator():
    document = certified(COIN, "Var(mine) <= Var(PDIS)", ONE_STEP)
    assert '"output": "x"' in cx.python_script(cx.prove(COIN, "Var(mine) >= 0", "all", estimators=[ONE_STEP]))
    for row in document["estimators"]["mine"]["tables"][0]["rows"]:
        row["value"]["x"]["x"] = "2"  # This changes nothing at T = 1, and then outgrows PDIS.
    assert outcome(document) == "Rejected"


def test_what_has_no_table_for_all_horizons_says_why():
    last = cx.Estimator("mine", lambda episode: episode.rewards[-1])
    document = certified(COIN, "Var(mine) == 0", last)
    assert (document["verdict"], outcome(document)) == ("disproved", "accepted")
    proof = cx.prove(COIN, "Var(mine) >= 0", 2, estimators=[last], timeout=None)
    with pytest.raises(cx.NoAnswerError, match="has no Recurrence"):
        cx.certificate(type(proof)(**vars(proof) | {"horizons": "all"}))
