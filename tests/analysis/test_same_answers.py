"""A user's rewrite of a built-in estimator gets the built-in's advice, explanation, paths and pictures."""

import json

import pytest
from matplotlib.figure import Figure

import cisexact as cx
from support.models import ring
from support.rewrites import REWRITES, pairs

MODEL = cx.load(ring(3, discount="9/10", horizon=3))


def answers(estimator):
    (need,) = cx.advise(MODEL, estimators=estimator).estimators.values()
    (split,) = cx.explain(MODEL, estimator).estimators.values()
    estimates = [list(path.estimates.values()) for path in cx.paths(MODEL, estimator, 2).paths]
    curve = cx.plot(MODEL, "episodes", estimator, ax=Figure().add_subplot()).lines[0].get_xydata().tolist()
    return need._replace(knowledge=None, mse=None), split.to_dict(), estimates, curve


@pytest.mark.parametrize(("built_in", "rewrite"), pairs())
def test_each_estimator(built_in, rewrite):
    assert answers(built_in) == answers(rewrite)


def test_the_law_of_total_variance_knows_them_by_their_terms():
    names = ("IS", "PDIS", "SIS")
    expected = json.dumps(cx.explain(MODEL, names).to_dict())
    for name in names:
        expected = expected.replace(f'"{name}"', f'"{REWRITES[name].name}"')
    expected = json.loads(expected)
    for one, theorem in zip(expected["conditionings"], (["IS", "PDIS"], ["PDIS", "SIS"]), strict=True):
        one["theorem"] = theorem
    assert cx.explain(MODEL, [REWRITES[name] for name in names]).to_dict() == expected
    assert cx.explain(MODEL, "PDIS,SOPE:1").conditionings == ()


def test_what_has_no_terms_or_no_bound_says_so():
    found = cx.explain("coin", "TIS:2,WDR,CLIP:c,CLIP:6/5").estimators
    assert found["CLIP:6/5"].to_dict()["variance"] == str(cx.variance("coin", "CLIP:6/5"))
    reasons = ("no linear recurrence", "pools its episodes", "Give c a value")
    assert all(text in one.reason for text, one in zip(reasons, found.values(), strict=False))
    assert "gradient" in cx.explain("coin", cx.gradient("PDIS", "p")).bounds.reason
    with pytest.raises(cx.NoAnswerError, match="Give c a value"):
        cx.paths("coin", "CLIP:c")
