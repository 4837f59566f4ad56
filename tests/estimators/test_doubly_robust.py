"""DR, DRL and the efficiency bounds, against enumeration, the recurrences and hand derivations."""

from fractions import Fraction

import pytest
import sympy
from flint import fmpq
from hypothesis import given, settings, strategies as st

import cisexact as cx
from cisexact.analysis.explaining.efficiency import efficiency_bounds
from cisexact.engines.linear.recursion import Recursion
from cisexact.engines.linear.tracing import Trace
from cisexact.engines.solver import Solver
from cisexact.estimators.builtin.classical import ON, PDIS, SIS
from cisexact.estimators.builtin.doubly_robust import DR, DRL, dr, drl
from cisexact.estimators.builtin.efficiency import efficiency_bound
from cisexact.model.chains.values import TargetValues
from cisexact.render import write
from cisexact.render.views.computed.efficiency import bounds
from support.models import documents, random_model, ring, seeds, with_parameters, with_step

ENGINES = ("paths", "recursion")

# The reward and the next state's value cancel in "a", so treating them as independent would add variance.
DEPENDENT = {
    "start": "s",
    "terminal": ["end"],
    "transitions": [
        {"state": "s", "action": "a", "next": "end", "probability": "1/2", "reward": 1},
        {"state": "s", "action": "a", "next": "u", "probability": "1/2", "reward": 0},
        {"state": "s", "action": "b", "next": "u", "reward": 0},
        {"state": "u", "action": "a", "next": "end", "probability": "1/2", "reward": 2},
        {"state": "u", "action": "a", "next": "end", "probability": "1/2", "reward": 0},
    ],
    "target": {"s": {"a": "3/4", "b": "1/4"}, "u": "a"},
    "behavior": {"*": "uniform"},
}


def moments(document, estimator, horizon, engine="recursion"):
    found = Solver(document, horizon, engine).exact(estimator)
    return found.mean, found.variance


def assert_bounds_are_variances(document, horizon):
    value, found = moments(document, ON, horizon)[0], efficiency_bounds(document, horizon).exact
    for engine in (*ENGINES, "auto"):
        assert moments(document, DR, horizon, engine) == (value, found.history)
        assert moments(document, DRL, horizon, engine) == (value, found.mdp)


@pytest.mark.parametrize("horizon", [2, 10**12])
def test_bounds_by_hand(horizon):
    # Only u is noisy, with variance 1. ρ is 3/2 there with probability 1/4, and 1/2 with 1/2; w is (5/8)/(3/4).
    assert efficiency_bounds(DEPENDENT, horizon).exact == (fmpq(25, 48), fmpq(11, 16))
    assert_bounds_are_variances(DEPENDENT, horizon)


@settings(max_examples=15)
@given(documents, st.integers(1, 3), st.booleans())
def test_bounds_are_variances(document, horizon, varying):
    assert_bounds_are_variances(with_step(document) if varying else document, horizon)


@settings(max_examples=4)
@given(documents)
def test_bounds_are_variances_with_parameters(document):
    assert_bounds_are_variances(with_parameters(document), 2)


def test_bounds_with_many_outcomes_and_a_list_of_rows():
    outcomes = [("x", "1/6", 1), ("y", "1/3", -2), ("x", "1/4", 5), ("y", "1/4", 0)]
    transitions = [
        {"state": state, "action": action, "next": to, "probability": chance, "reward": reward * scale}
        for scale, (state, action) in enumerate(("xa", "xb", "ya", "yb"))
        for to, chance, reward in outcomes
    ]
    target = {"*": ["a", {"a": "1/3", "b": "2/3"}, "b"]}
    document = {"start": "x", "discount": "2/3", "transitions": transitions, "target": target, "behavior": "uniform"}
    assert_bounds_are_variances(document, 3)


@settings(max_examples=12)
@given(seeds, st.booleans(), st.sampled_from([None, "1/t", lambda t, s, a: Fraction(t + ord(a), ord(s[1]))]))
def test_engines_agree_with_any_q_and_without_coverage(seed, coverage, q):
    document = random_model(seed, coverage=coverage)
    for estimator in (dr(q), drl(q)):
        assert moments(document, estimator, 3, "paths") == moments(document, estimator, 3)


@settings(max_examples=8)
@given(seeds, st.booleans(), st.sampled_from(ENGINES))
def test_a_zero_q_gives_pdis_and_sis(seed, coverage, engine):
    document = random_model(seed, coverage=coverage)
    assert moments(document, dr(0), 3, engine) == moments(document, PDIS, 3)
    assert moments(document, drl(0), 3, engine) == moments(document, SIS, 3)


def test_every_way_to_give_q(tmp_path):
    table = {"*": {"right": "1/2", "left": 2}}
    (path := tmp_path / "q.toml").write_text('"*" = { right = "1/2", left = 2 }')
    expected = moments(ring(3, q_estimate=table), DR, 3, "paths")
    assert expected[0] == moments(ring(3), ON, 3)[0]
    assert expected != moments(ring(3), DR, 3)
    for q in (table, path, str(path), "1/2,2", lambda t, s, a: Fraction(1, 2) if a == "right" else 2):
        assert moments(ring(3, q_estimate={"*": 7}), dr(q), 3) == expected
    assert moments(ring(3), dr(Fraction(1, 2)), 3) == moments(ring(3), dr({"*": "1/2"}), 3)


def test_a_stationary_q_is_constant_in_time():
    model = cx.load(ring(3))
    assert Recursion(model, [dr({"*": 1, "s0": 2}).on(model, None)], 10).is_constant
    assert not Recursion(model, [dr("t").on(model, None)], 10).is_constant


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("q", "message"),
    [
        (0.5, "float 0.5"),
        ({"*": {"left": 0.1}}, "float 0.1"),
        (lambda t, s, a: 0.5, r"q\(1, 's0', 'right'\).*float 0.5 is not exact"),
        (lambda t, s, a: 1 // 0, r"q\(1, 's0', 'right'\).*ZeroDivisionError"),
        ({"s0": 1, "s1": 1, "s2": {"right": 1}}, "state 's2', action 'left'.*no entry"),
    ],
)
def test_a_bad_q_is_named(q, message, engine):
    with pytest.raises(cx.InputError, match=message):
        moments(ring(3), dr(q), 2, engine)


def test_no_answer_without_a_horizon_or_coverage():
    with pytest.raises(cx.NoAnswerError, match="true Q"):
        DR.on(cx.load(with_step(ring(3))), None)
    model = cx.load("no-coverage")
    with pytest.raises(cx.NoAnswerError, match="need coverage"):
        efficiency_bound(model, model.horizon, markov=True)
    assert DR.on(model, model.horizon).known_variance is None


def test_values_that_settle_need_no_terminal_state():
    values = TargetValues(cx.load(ring(3, discount=0)), 10**12)
    assert [values.v(5, state) for state in range(3)] == [1, 0, 0]


def test_an_episodic_model_that_depends_on_the_step_at_a_huge_horizon():
    document = DEPENDENT | {"target": {"s": {"a": "1/(t + 2)", "b": "1 - 1/(t + 2)"}, "u": "a"}}
    assert efficiency_bounds(document, 10**12).exact.mdp == moments(document, DRL, 2, "paths")[1]


@pytest.mark.parametrize("document", [ring(3), ring(3, p="1/t"), ring(3, p="p", parameters={"p": "(0, 1)"})])
@pytest.mark.parametrize("horizon", [10**5, 10**12])
def test_oversized_work_is_refused(document, horizon):
    with pytest.raises(cx.LimitError, match="shorter horizon"):
        efficiency_bounds(document, horizon)


def test_short_formulas_of_drl_are_not_refused():
    document = ring(3, p="p", parameters={"p": "(0, 1)"})
    at_a_point = cx.variance(document, "DRL", 12).subs("p", sympy.Rational(3, 5))
    assert at_a_point == sympy.Rational(str(moments(ring(3, p="3/5"), DRL, 12)[1]))


def test_values_that_stay_short_are_not_refused():
    values = TargetValues(model := cx.load("circle"), 12_000)
    mean = sum(chance * values.v(1, state) for state, chance in model.start)
    assert mean == cx.moments(model, "ON", 12_000).exact.mean


def test_an_enclosure_of_dr_traces_nothing_where_the_exact_variance_is_quick(monkeypatch):
    followed, steps = [], Trace.steps
    monkeypatch.setattr(Trace, "steps", lambda trace: followed.append(trace.name) or steps(trace))
    found = cx.moments(ring(3), "DR", 30, arithmetic="interval").variance
    assert "DR" not in followed
    assert moments(ring(3), DR, 30)[1] in found
    assert "DR" in followed


def test_the_result():
    document = DEPENDENT | {"parameters": {"q": "(0, 1)"}, "behavior": {"s": {"a": "q", "b": "1 - q"}, "u": "a"}}
    result = efficiency_bounds(document, 2)
    (q,) = result.mdp.free_symbols
    assert sympy.simplify(result.mdp - sympy.Rational(25, 64) / (1 - q / 2)) == 0
    assert result.history.subs(q, sympy.Rational(1, 2)) == sympy.Rational(11, 16)
    assert result.to_dict()["valid_where"] == ["0 < q < 1"]
    assert "SIS uses the true marginals" in write(bounds(result), "table")
