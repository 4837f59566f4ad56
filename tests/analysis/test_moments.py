import pickle
from fractions import Fraction

import networkx as nx
import pytest
import sympy
from sympy import Rational

import cisexact as cx
from cisexact import budget
from support.models import ring

p, q = sympy.symbols("p q")


def test_a_free_parameter_gives_a_formula_and_where_it_holds():
    result = cx.moments(cx.load("counterexample-a").free("p"), "sis")
    assert result.variance == 5 * p**2 - 6 * p + 2
    assert result.to_dict()["variance"] == "5*p**2 - 6*p + 2"
    assert result.valid_where == ("0 < p < 1",)


def test_a_free_behavior_gives_a_rational_function():
    model = cx.load("theorem-6-bandit").to_dict() | {
        "parameters": {"q": "[0, 1]"},
        "behavior": {"*": {"a": "q", "b": "1 - q"}},
    }
    result = cx.moments(model, "IS")
    assert sympy.cancel(result.variance - Rational(9, 16) * (1 / q - 1)) == 0
    assert result.valid_where == ("0 < q < 1",)


def test_averaging_divides_the_variance_and_not_the_bias():
    document = cx.load("counterexample-a").replace(behavior={"s1": "uniform", "s2": {"a": 1}})
    with pytest.warns(cx.CoverageWarning, match=r"action 'b' in state 's2'.*PDIS -2/5"):
        result = cx.moments(document, "PDIS", episodes=4)
    assert (result.bias, result.variance, result.mse) == (Rational(-2, 5), Rational(1, 100), Rational(17, 100))


def test_the_ranking_groups_ties():
    assert cx.compare("counterexample-a").ranking == (("IS",), ("SIS",), ("ON",), ("PDIS",))
    assert cx.compare("theorem-6-bandit").ranking == (("ON",), ("IS", "PDIS", "SIS"))
    assert cx.compare(cx.load("counterexample-a").free("p")).ranking is None


def test_a_long_value_is_whole_and_reads_back():
    result = cx.moments(ring(3), "PDIS", 3000)
    assert len(result.to_dict()["variance"]) > 10_000
    assert cx.parse(result.to_dict()["variance"]) == result.variance


def test_an_episodic_model_takes_any_horizon():
    found = cx.compare("counterexample-a", horizon=10**9).estimators
    assert [one.variance for one in found.values()] == [Rational(x) for x in ("3/25", "153/625", "1/5", "6/25")]


def test_one_estimator_past_a_limit_leaves_the_others():
    with budget.allowing(1):
        found = cx.compare(ring(5), "ON,SIS", 20_000).estimators
    assert isinstance(found["ON"], cx.Moments)
    assert found["SIS"].limit
    assert "shorter horizon" in found["SIS"].reason


@pytest.mark.parametrize("free", [(), ("p", "q")])
def test_results_pickle(free):
    model = cx.load("counterexample-b").free(*free)
    for result in (cx.compare(model), cx.moments(model, "IS"), cx.paths(model)):
        assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": "PIDS"}, "Did you mean 'PDIS'"),
        ({"estimator": "IS", "episodes": 0}, "episodes is 0"),
        ({"estimator": "IS", "episodes": 2.5}, "episodes is 2.5"),
        ({"estimator": "IS", "engine": "path"}, "Did you mean 'paths'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(cx.InputError, match=message):
        cx.moments("counterexample-a", **arguments)


def test_paths_give_the_distribution():
    found = cx.paths("counterexample-a")
    quarter = Fraction(1, 4)
    assert found.distribution("IS") == {Fraction(x, 25): quarter for x in (24, 32, 36, 48)}
    assert found.distribution("on") == {1: Fraction(3, 5), 2: Fraction(2, 5)}
    assert nx.is_arborescence(found.graph)
    assert sum(found.graph.out_degree(node) == 0 for node in found.graph) == len(found.paths) == 4


def test_a_path_that_only_the_target_takes_has_only_a_return():
    with pytest.warns(cx.CoverageWarning):
        path = cx.paths("no-coverage").to_dict()["paths"][1]
    assert (path["probability"], path["target_probability"]) == ("0", "1/2")
    assert path["estimates"] == {"IS": None, "PDIS": None, "SIS": None, "ON": "1"}


@pytest.mark.parametrize(("name", "horizon"), [("ring-5", 20), ("periodic", 10**9)])
def test_too_many_paths_are_refused(name, horizon):
    with pytest.raises(cx.LimitError, match="recursion engine"):
        cx.paths(name, horizon=horizon)


def bandit(reward, policy="uniform", **parameters):
    rows = [{"state": "s", "action": "a", "next": "s", "reward": reward}, {"state": "s", "action": "b", "next": "s"}]
    return {"start": "s", "transitions": rows, "parameters": parameters, "target": policy, "behavior": policy}


@pytest.mark.parametrize("name", ["IS", "PDIS", "SIS"])
def test_paths_take_symbols_that_cancel(name):
    model = bandit(1, {"s": {"a": "p", "b": "1 - p"}}, p="(0, 1)")
    assert cx.variance(model, name, 1, engine="paths") == p - p**2


def test_factors_may_have_large_coefficients():
    assert "(p + 2147483648)" in str(cx.moments(bandit("(p + 2^31) * (p + 1)", p="(0, 1)"), "ON", 1))


def test_a_divisor_that_cancels_still_limits_where_a_formula_holds():
    assert cx.moments(bandit("(1 - g^t) / (1 - g)", g="[0, 1]"), "ON", 3).valid_where == ("0 <= g < 1",)


def test_probabilities_that_depend_on_the_step_refuse_a_huge_horizon():
    with pytest.raises(cx.LimitError, match="shorter horizon"):
        cx.moments(ring(2, p="1/(t + 1)"), "IS", 10**9)
