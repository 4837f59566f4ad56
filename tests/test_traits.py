"""Nothing asks which estimator it has: a user's rewrite under another name gets the same answers to every question."""

from dataclasses import replace

import pytest
from matplotlib.figure import Figure

import cisexact as cx
from cisexact.estimators.registry import resolve
from support.rewrites import REWRITES, pairs

TWO_STATES = cx.load(
    {
        "horizon": 4,
        "discount": "1/2",
        "start": "s",
        "transitions": [
            {"state": state, "action": action, "next": following, "reward": int(following == "s")}
            for state, action, following in ("sas", "sbu", "uau", "ubs")
        ],
        "parameters": {"p": {"range": "(0, 1)", "default": "3/5"}},
        "target": {"*": {"a": "p", "b": "1 - p"}},
        "behavior": {"s": "uniform", "u": {"a": "1/4", "b": "3/4"}},
    }
)
QUESTIONS = {
    "variance": lambda x: cx.compare(TWO_STATES.free("p"), [x], episodes=2, order=3),
    "interval": lambda x: cx.compare(TWO_STATES, [x], 30, arithmetic="interval", digits=8),
    "limit": lambda x: cx.compare(TWO_STATES, [x], "inf"),
    "formula": lambda x: cx.formulas(TWO_STATES, [x]),
    "growth": lambda x: cx.growth(TWO_STATES.replace(discount=1), [x]),
    "prove": lambda x: cx.prove(TWO_STATES, "Var(X) < T * 2^T", "all", estimators=[x], timeout=None),
    "check": lambda x: cx.check(TWO_STATES, "Var(X) < 1/2", "1..5", estimators=[x]),
    "optimize": lambda x: cx.optimize(TWO_STATES.free("p").replace(horizon=2), "MSE(X)", estimators=[x], timeout=None),
    "search": lambda x: cx.search("Var(X) > 1/3", estimators=[x], states=1, horizon=2, probabilities="1/3,2/3"),
    "paths": lambda x: cx.paths(TWO_STATES, [x], 3),
    "explain": lambda x: cx.explain(TWO_STATES, [x]),
    "advise": lambda x: cx.advise(TWO_STATES, estimators=[x]),
}


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize(("built_in", "rewrite"), pairs(), ids=lambda one: getattr(one, "name", one))
def test_a_rewrite_gets_the_same_answer(built_in, rewrite, question):
    built_in = resolve(built_in)
    both = built_in, replace(rewrite, unbiased=built_in.unbiased)  # Tracing cannot find that, so a user states it.
    first, second = (QUESTIONS[question](replace(one, name="X", needs=None)).to_dict() for one in both)
    if built_in.name == "ASIS" and question == "variance":  # It alone states its weights, and so has their error.
        first, second = ({key: one["estimators"]["X"][key] for key in ("mean", "variance")} for one in (first, second))
    assert first == second


def lines(model, kind, estimator, **options):
    """What is drawn for the estimator, with X for its name."""
    estimator = resolve(estimator)
    ax = cx.plot(model, kind, [estimator], ax=Figure().add_subplot(), **options)
    return {line.get_label().replace(estimator.name, "X", 1): line.get_xydata().tolist() for line in ax.lines}


@pytest.mark.parametrize(
    ("built_in", "other", "horizon"),
    [
        *((name, REWRITES[name], 6) for name in ("IS", "PDIS", "SIS")),
        ("SIS", "SOPE:0", 6),
        ("PDIS", REWRITES["PDIS"], 9),
    ],
)
def test_an_equal_estimator_gets_the_same_bounds_in_a_plot(monkeypatch, built_in, other, horizon):
    monkeypatch.setattr("cisexact.render.plots.horizon.EXACT_HORIZONS", 6)
    expected = lines("ring-5", "horizon", built_in, horizon=horizon)
    assert any("upper bound" in label for label in expected)
    assert lines("ring-5", "horizon", other, horizon=horizon) == expected


def test_a_bound_is_drawn_only_as_far_as_the_estimators_are_equal(monkeypatch):
    monkeypatch.setattr("cisexact.render.plots.horizon.EXACT_HORIZONS", 4)
    assert list(lines("ring-5", "horizon", "SOPE:2", horizon=4)) == ["X"]
    bound = lines("ring-5", "horizon", "SOPE:5", horizon=9)["X upper bound (pdis-upper)"]
    assert [n for n, _ in bound] == [1, 2, 3, 4, 5, 6]  # At T = 6, w_1 is still the first ratio.


def test_an_equal_estimator_gets_the_corollaries_in_a_map(monkeypatch):
    monkeypatch.setattr("cisexact.render.plots.phases._LINES", 4)
    monkeypatch.setattr("cisexact.render.plots.phases._BOUND_POINTS", 4)
    model = cx.load("coin").free("p").declare("g", "(0, 1]").replace(discount="g")
    marked = [
        any("Corollary" in label for label in lines(model, "phases", one)) for one in (REWRITES["PDIS"], REWRITES["IS"])
    ]
    assert marked == [True, False]


def test_no_bound_is_drawn_for_an_estimator_that_is_biased_at_one_horizon_between():
    def update(x, step):
        weight = x["weight"] * step.ratio
        return {"weight": weight, "total": x["total"] + weight * step.reward + {5: 1000, 6: -1000}.get(step.t, 0)}

    own = cx.Estimator("own", recurrence=cx.Recurrence({"weight": 1, "total": 0}, update, "total"))
    assert list(lines("coin", "horizon", own, horizon=8, quantity="mse")) == ["X"]


def test_no_corollary_is_drawn_for_an_estimator_that_departs_at_one_parameter(monkeypatch):
    def update(x, step):
        weight = x["weight"] * step.ratio
        gain = 0 if step.action == "a" and 4 * step.target_probability == 1 else step.reward
        return {"weight": weight * step.discount, "total": x["total"] + weight * gain}

    monkeypatch.setattr("cisexact.render.plots.phases._LINES", 4)
    own = cx.Estimator("own", recurrence=cx.Recurrence({"weight": 1, "total": 0}, update, "total"))
    model = cx.load("coin").declare("g", "(0, 1]").replace(discount="g").free("p")
    assert not any("Corollary" in label for label in lines(model, "phases", own))
