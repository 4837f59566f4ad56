"""The checker's own moments and bounds, against the package's engines and against values derived by hand."""

import ast
import sys
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import pytest

import cisexact as cx
from cisexact import checker
from cisexact.claims.facts import Facts
from cisexact.claims.registry import resolve_claim
from support.forging import forged
from support.models import random_model, with_step

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")

NAMES = ["IS", "PDIS", "SIS", "ON", "ASIS", "DR", "DRL", "RCIS", "SOPE:0", "SOPE:1", "SOPE:2"]
NAMES += ["TIS:3/2", "CLIP:5/4", "WIS", "WPDIS", "WDR"]


def derived(model, horizon, statement="T > 0", episodes=1):
    question = checker.Question(forged(model, statement, horizon, episodes=episodes))
    return checker.Model(question, question.fixed, horizon)


def moments(model, name, horizon):
    return model.quantity("mean", name, horizon), model.quantity("var", name, horizon)


def varied(seed, **options):
    document = random_model(seed, coverage=seed % 3 > 0, **options)
    if seed % 4 == 1:
        document |= {"q_estimate": {"*": "1/3 + t", "s0": 2}, "weights": {"*": "t/2"}}
    return cx.load(with_step(document) if seed % 5 == 2 else document)


@pytest.mark.parametrize("seed", range(12))
def test_every_estimator_has_the_moments_that_the_engines_find(seed):
    model, episodes = varied(seed), 1 + seed % 2
    horizon = 4 - episodes
    own = derived(model, horizon, episodes=episodes)
    for name in NAMES:
        try:
            found = cx.moments(model, name, horizon, episodes=episodes)
        except cx.NoAnswerError:
            with pytest.raises(checker.Beyond):
                moments(own, name, horizon)
        else:
            assert moments(own, name, horizon) == (found.mean, found.variance), name


@pytest.mark.parametrize(
    ("name", "episodes", "function", "expected"),
    [
        ("WIS", 2, "var", "38289/78400"),
        ("WPDIS", 2, "mean", "1031/560"),
        ("WIS", 1, "avar", "945/1024"),
        ("WPDIS", 7, "avar", "549/1024"),
        ("IS", 7, "avar", "621/64"),
        ("TIS:2", 1, "mse", "1899/512"),
        ("TIS:291/136", 10, "mse", "1647/2720"),
        ("CLIP:1", 1, "var", "879/1024"),
    ],
)
def test_values_that_were_derived_by_hand(name, episodes, function, expected):
    assert derived(cx.load("coin"), 3, episodes=episodes).quantity(function, name, 3) == Fraction(expected)


@pytest.mark.parametrize("seed", range(12))
def test_the_named_bounds_and_their_hypotheses_are_those_of_the_package(seed):
    model = varied(seed, rewards=(0, 1, "1/2", 0, 1, -1 if seed % 2 else 1, 2 if seed % 3 else 0))
    for name in checker.BOUNDS:
        claim, own, facts = resolve_claim(name), derived(model, 3, name), Facts(model, [3])
        assert [one.id for one in claim.hypotheses] == own.question.hypotheses
        for hypothesis in claim.hypotheses:
            last = 3 if hypothesis.per_horizon else own.question.reach(own.last)
            try:
                assert hypothesis.finding(facts).holds in (None, own.meets(hypothesis.id, last)), (name, hypothesis.id)
            except checker.Beyond:
                assert name == "corollary-5"
        if name != "corollary-5" or claim.hypotheses[-1].finding(facts).holds:
            ((left, _, right),) = own.comparisons(3)
            assert (str(left), str(right)) == tuple(map(str, claim.conclusion.at(facts, 3))), name


def chain(*rows, behavior="1/2", **fields):
    """From rows (state, action, next, reward). The target takes a with probability 3/4."""
    transitions = [dict(zip(("state", "action", "next", "reward"), row, strict=True)) for row in rows]
    policies = {role: {"*": {"a": x, "b": f"1 - {x}"}} for role, x in (("target", "3/4"), ("behavior", behavior))}
    return {"start": "s", "transitions": transitions, **policies, **fields}


def test_the_horizons_share_no_work_if_q_depends_on_the_step():
    model = cx.load(chain(("s", "a", "s", 1), ("s", "b", "s", 0), q_estimate={"s": {"a": "t^2", "b": 0}}))
    own = derived(model, 3)
    assert [own.quantity("var", "DR", t) for t in (1, 2, 3)] == [cx.variance(model, "DR", t) for t in (1, 2, 3)]


def test_a_terminal_state_has_no_error_in_its_weight():
    """At step 2 the weight in u is not defined, and the episode is otherwise over."""
    rows = [(state, "a", "end", 0) for state in "su"] + [("s", "b", "u", 0), ("u", "b", "z", 0)]
    model = cx.load(chain(*rows, ("z", "a", "z", 1), ("z", "b", "z", 0), terminal="end"))
    assert derived(model, 2, "corollary-5").term(2, "E(εε)") == 0


# Only the target leaves s, and the true Q brings what it earns on its way round into DR.
ROUND = [(x, a, y if x != "s" or a == "b" else x, int(x == "w")) for x, y in pairwise("suvws") for a in "ab"]


def rank(rows):
    from flint import fmpq, fmpq_mat

    return fmpq_mat([[fmpq(x.numerator, x.denominator) for x in row] for row in rows]).rank()


@pytest.mark.parametrize(
    ("source", "expression"),
    [
        (random_model(7, states=2, coverage=False), "Mean(IS)"),
        *((random_model(seed, states=2), f"Var({name})") for seed in (0, 5) for name in ("IS", "PDIS", "ON", "DR")),
        (random_model(5, states=2), "MSE(CLIP:1)"),
        ("coin", "Var(DRL)"),
        (chain(*ROUND, behavior=1), "Mean(DR)"),
        ("periodic", "Var(SIS)"),
        ("model-win", "Var(SOPE:1)"),
        ("model-win", "Mean(SIS)"),
        ("coin", "(T + 1)^3 * 2^(T - 1) + (3^T + 5^T)^2 + T / 7^T"),
    ],
)
def test_no_sequence_has_a_higher_order_than_its_bound(source, expression):
    own = derived(cx.load(source), 1, f"{expression} > 0")
    bound = own.comparisons(None)[0][0].size
    terms = [own.comparisons(horizon)[0][0] for horizon in range(1, 2 * bound + 4)]
    assert rank([terms[i : i + bound + 2] for i in range(bound + 2)]) <= bound


@pytest.mark.parametrize(
    "text",
    ["-2^2", "2^-2^2", "1 - 2 - 3", "8 / 2 / 3 * 5", "2 ** 3 × −1e−2", "--.5 + 5.", "(1/2)^(1 - 3)", "0^0", "2^3^2"],
)
def test_expressions_are_read_as_the_package_reads_them(text):
    assert checker.read(text) == cx.parse(text)


def test_long_integers_are_read_without_lifting_the_limit():
    limit = sys.get_int_max_str_digits()
    assert checker.read("1" + "0" * 5000 + "/3") == Fraction(10**5000, 3)
    assert sys.get_int_max_str_digits() == limit


def test_the_checker_stands_alone_and_has_no_floats_and_no_way_to_run_text():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text(encoding="utf-8"))))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {name.split(".")[0] for name in modules} <= {*sys.stdlib_module_names, "sympy"}
    words = {getattr(node, "id", None) or getattr(node, "attr", None) for node in nodes}
    assert not words & {"eval", "exec", "__import__", "sympify", "parse_expr", "subs", "float", "sqrt", "log"}
    assert not [node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, float | complex)]
