import pickle
from collections import defaultdict
from fractions import Fraction
from math import prod

import pytest
import sympy

import cisexact as cx
from cisexact.algebra.numbers.exact import to_exact, to_python
from cisexact.engines.solver import Solver
from support.claims import bandit
from tests.support.models import random_model, ring


def pair(result, *names):
    return next(one for one in result.pairs if {one.first, one.second} == set(names))


def words(result):
    return " ".join(result.render().split())


def test_the_covariances_reverse_pdis_and_sis_on_counterexample_c():
    result = cx.explain("counterexample-c")
    found = result.to_dict()
    assert found["estimators"]["PDIS"]["covariance"] == [["4/25", "-4/125"], ["-4/125", "108/625"]]
    assert found["estimators"]["SIS"]["covariance"] == [["4/25", "0"], ["0", "4/25"]]
    assert pair(result, "PDIS", "SIS") == ("SIS", "PDIS", "<", ">", ">", True, True, ((1, 2),))
    sentence = (
        "Each SIS term has no more variance than its PDIS term, "
        "but PDIS's two terms have covariance -4/125 and SIS's have 0."
    )
    assert words(result).index(sentence) < words(result).index("per-step variances cross-step")
    assert pickle.loads(pickle.dumps(result)).to_dict() == found


def test_nothing_is_reversed_where_conditioning_helps():
    result = cx.explain("counterexample-a", "PDIS,SIS")
    assert result.pairs[0].reversed is False
    assert "the covariances do not reverse that: Var SIS < Var PDIS." in words(result)


@pytest.mark.parametrize("seed", range(12))
def test_splits_and_rankings_agree_with_the_variances(seed):
    model = cx.Model.from_dict(random_model(seed))
    names = ["IS", "PDIS", "SIS", "ON", "RCIS", "DR", "DRL", "SOPE:1"]
    result = cx.explain(model, names, 3)
    variances = {name: cx.moments(model, name, 3, engine="paths").exact.variance for name in names}
    assert {name: split.variance for name, split in result.estimators.items()} == variances
    for one in result.pairs:
        first, second = result.estimators[one.first], result.estimators[one.second]
        gap = sum(first.variances) - sum(second.variances)
        assert one.reversed == (gap * (variances[one.first] - variances[one.second]) < 0)
        assert bool(one.entries) == one.reversed
        assert all(first.covariance[t - 1][k - 1] > second.covariance[t - 1][k - 1] for t, k in one.entries)
    assert words(result).count("The covariances reverse") == sum(one.reversed for one in result.pairs)


@pytest.mark.parametrize("seed", range(8))
def test_total_variance_and_marginals_agree_with_paths(seed):
    model = cx.Model.from_dict(random_model(seed, terminal=False))
    result, paths = cx.explain(model, horizon=3), Solver(model, 3).paths
    for t in range(3):
        history, visit, masses = defaultdict(list), defaultdict(list), defaultdict(lambda: [0, 0])
        for e, chance, target in paths:
            reward = e.discounted_rewards[t]
            history[e.prefix(t + 1)].append((chance, prod(e.ratios) * reward))
            visit[e.states[t], e.actions[t], e.rewards[t]].append((chance, prod(e.ratios[: t + 1]) * reward))
            for key in ((e.states[t], None), (e.states[t], e.actions[t])):
                masses[key] = [masses[key][0] + target, masses[key][1] + chance]
        for conditioning, classes in zip(result.conditionings, (history, visit), strict=True):
            within = sum(
                sum(p * y * y for p, y in rows) - sum(p * y for p, y in rows) ** 2 / sum(p for p, _ in rows)
                for rows in classes.values()
            )
            assert conditioning.within[t] == to_exact(within)
        found = {(one.state, one.action): list(map(to_python, one[2:])) for one in result.marginals[t]}
        assert found == {key: [p, q, p / q] for key, (p, q) in masses.items()}


def test_with_parameters_only_what_is_proved_is_said():
    model = cx.load("counterexample-c").free("p")
    result = cx.explain(model, "PDIS,SIS")
    assert sympy.simplify(sum(result.covariance("pdis")) - cx.variance(model, "PDIS")) == 0
    # The two are equal at p = 1/2, and the covariances reverse them on only one side of it.
    assert result.pairs[0] == ("SIS", "PDIS", "<=", None, None, True, None, ())
    assert "was not decided" in words(result)


def test_stationary_laws_with_parameters():
    moves = [{"state": s, "action": a, "next": a, "reward": 1} for s in "xy" for a in "xy"]
    policies = {"target": {"*": {"x": "p", "y": "1 - p"}}, "behavior": {"*": "uniform"}}
    model = cx.Model.from_dict({"start": "x", "transitions": moves, "parameters": {"p": "[0, 1]"}, **policies})
    result = cx.explain(model, "SIS", 2)
    first = result.to_dict()["stationary"][:2]
    assert [list(row.values()) for row in first] == [
        ["x", None, "p", "1/2", "2*p"],
        ["x", "x", "p**2", "1/4", "4*p**2"],
    ]
    assert "The stationary laws need 0 < p < 1." in words(result)


def test_without_coverage_the_law_of_total_variance_is_left_out():
    with pytest.warns(cx.CoverageWarning):
        found = cx.explain("no-coverage").to_dict()
    assert found["conditionings"] is found["bounds"] is None
    assert "coverage" in found["reasons"]["conditionings"]
    assert any(row["ratio"] is None for row in found["marginals"][0])


def test_estimators_without_terms_give_their_reason():
    result = cx.explain("counterexample-c", ["WIS", lambda episode: Fraction(1), "PDIS"])
    found = result.to_dict()["estimators"]
    assert found["WIS"]["covariance"] is None
    assert "pools its episodes" in found["WIS"]["reason"]
    assert "no linear recurrence" in found["<lambda>"]["reason"]
    with pytest.raises(cx.NoAnswerError, match="pools"):
        result.covariance("WIS")
    with pytest.raises(cx.InputError, match="not explained"):
        result.covariance("SIS")


def test_long_horizons_are_abridged_except_in_json_and_csv():
    result = cx.explain(cx.Model.from_dict(ring(5)), "PDIS,SIS,RCIS", 20)
    assert "6 of 20 steps are shown; JSON has all." in words(result)
    assert [len(row) for row in result.to_dict()["estimators"]["SIS"]["covariance"]] == [20] * 20
    assert len(result.render("csv").splitlines()) == 1 + 2 * 400 + 1
    assert result.estimators["RCIS"].limit
    assert isinstance(result.total_variance["RCIS"], cx.TotalVariance)


def test_classes_that_merge_at_some_parameter_give_a_condition():
    """At r = 1 both actions have one return, and RCIS is 1 on each."""
    model = bandit([1, "r"], "3/4", horizon=1, parameters={"r": "[0, 3]"})
    assert any("distinct" in text for text in cx.explain(model, "RCIS,IS").valid_where)
    assert len(cx.explain(model, "RCIS").total_variance["RCIS"].parts[0].classes) == 2
    assert "r - 1 != 0" in cx.paths(model, "RCIS").valid_where


def test_paths_leave_out_the_ends_at_which_an_estimator_divides_by_zero():
    model = bandit([1, 2], "p", horizon=1, parameters={"p": "[0, 1]"})
    assert cx.paths(model, "IS").valid_where == ("0 <= p <= 1",)
    assert cx.paths(model, "WIS").valid_where == cx.paths(model, cx.gradient("ON", "p")).valid_where == ("0 < p < 1",)


def test_the_theorem_on_terms_is_not_stated_for_an_estimator_that_only_shares_their_moments():
    def swapped(x, step):
        if step.t == 1:
            return {"out": x["one"] * step.ratio, "first": x["one"] * step.ratio * step.reward}
        return {"out": x["out"] * step.ratio * step.reward + x["first"] * step.ratio}

    own = cx.Estimator("SW", recurrence=cx.Recurrence({"one": 1, "first": 0, "out": 0}, swapped, "out"))
    text = words(cx.explain("coin", [own, "PDIS"], 2))
    assert "the expectation of the IS term" in text
    assert "SW equals IS, and its terms have the same moments" in text
