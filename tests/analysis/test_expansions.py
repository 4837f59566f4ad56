"""Closed forms and expansions of estimators that read w_t or the true Q, against the step-by-step recursion."""

import json
import pickle
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest
import sympy
from click.testing import CliRunner
from flint import arb, fmpq

import cisexact as cx
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.sequences.orders import UNIT, Order
from cisexact.algebra.sequences.sequence import INDEX
from cisexact.cli import main
from cisexact.engines.linear.recursion import Recursion
from cisexact.engines.solver import Solver, moment_sequences
from cisexact.estimators.registry import resolve
from support.models import random_model, ring

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")

CASES = Path(__file__).parents[1] / "support/cases"
BITS = 400


def model(*rows, start, target="3/4", behavior="1/3", **extra):
    """Each row is a state, and the next state and reward of its actions a and b."""
    transitions = [
        {"state": state, "action": action, "next": to, "reward": reward}
        for state, *ends in rows
        for action, (to, reward) in zip("ab", ends, strict=True)
    ]
    policies = {role: {"*": {"a": p, "b": f"1 - {p}"}} for role, p in (("target", target), ("behavior", behavior))}
    return {"start": start, "transitions": transitions, **policies, **extra}


SLOW = [("x", ("x", 1), ("y", 0)), ("y", ("y", 0), ("x", 2))]
PERIODIC = [("x", ("u", 1), ("v", 0)), ("y", ("v", 0), ("u", 0)), ("u", ("x", 0), ("y", 3)), ("v", ("y", 0), ("x", 0))]
LEAKING = [("x", ("y", 1), ("x", 0)), ("y", ("x", 2), ("end", -1))]
ENTERING = [("s", ("s", 1), ("r", 0)), ("r", ("s", 0), ("x", 1))]
UNCOVERED = {"x": {"a": 0, "b": 1}, "*": {"a": "1/3", "b": "2/3"}}
MODELS = {
    "slow": model(*SLOW, start="x"),
    "periodic": model(*PERIODIC, start="x"),
    "periodic and mixed": model(*PERIODIC, start={"x": "1/5", "u": "4/5"}),
    "discounted and periodic": model(*PERIODIC, start="x", discount="9/10"),
    "two classes": model(*SLOW, ("z", ("z", 5), ("z", 5)), start={"x": "1/2", "z": "1/2"}),
    "episodes of any length": model(*LEAKING, start="x", terminal=["end"], target="2/5"),
    "a transient cycle": model(*ENTERING, *SLOW, start="s", target="2/5"),
    "no coverage": model(*PERIODIC, start="x") | {"behavior": UNCOVERED},
    "a reward that changes, for SIS alone": model(("x", ("x", "1 + (1/2)^t"), ("y", 0)), SLOW[1], start="x"),
}


def variances(document, estimator, horizons):
    """In balls, by the engines that serve one horizon."""
    loaded, chosen = cx.load(document), resolve(estimator)
    with working_precision(BITS):
        if chosen.true_q_weights:
            return {n: arb(Solver(loaded, n).exact(chosen).variance) for n in horizons if n <= 40}
        means, seconds = Recursion(loaded, [chosen.on(loaded, max(horizons))], max(horizons)).series(
            [(1,), (2,)], "arb"
        )
        return {n: seconds[n] - means[n] * means[n] for n in horizons}


def in_floats(expression):
    """SymPy is slow to evaluate a CRootOf to many digits, so it only says which root is meant."""

    def value(root):
        near = root.eval_approx(8)
        return min(root.poly.nroots(n=110, maxsteps=500), key=lambda other: abs(complex(other - near)))

    return expression.xreplace({root: value(root) for root in expression.atoms(sympy.CRootOf)})


def assert_expansions_hold(expansions, values):
    formulas = [in_floats(one.exact) for one in expansions]
    with working_precision(BITS):
        for n, value in values.items():
            one = expansions[n % len(expansions)]
            if n >= one.valid_from:
                exact = arb(str(sympy.re(formulas[one.residue].subs(cx.T, n).evalf(100))), "1e-70")
                bound = arb(fmpq(*(one.coefficient * one.rate**n).as_integer_ratio()))
                assert 0 < one.rate < 1
                assert (value - exact).overlaps(one.constant.ball() + arb(0, bound.abs_upper())), n


@pytest.mark.parametrize(
    ("name", "exact", "constant", "limit"),
    [
        ("SIS", "229*T/1125", "-0.3794032244849862394075", "0.7964950222849249644777"),
        ("SOPE:1", "5761*T/28125", "-0.36041986395470125954", "0.811586836606600982053"),
        ("DRL", "1664*T/47475", "0.01792013828557134061558", "0.1869656138432812997096"),
    ],
)
def test_ring_5(name, exact, constant, limit):
    found = cx.formula("ring-5", name)
    (one,) = pickle.loads(pickle.dumps(found)).expansions
    assert (found.variance, one.text, one.valid_from) == (None, exact, 1)
    discounted = cx.moments(cx.load("ring-5").replace(discount="9/10"), name, "inf")
    assert discounted.variance is None
    for enclosure, value in ((one.constant, constant), (discounted.enclosure["variance"], limit)):
        assert Fraction(value) in enclosure
        assert enclosure.digits >= 15
    assert cx.growth("ring-5", name).estimators[name].describe() == "Theta(T)"


def test_dr_with_the_true_q():
    found = cx.formula("ring-5", "DR")
    assert found.at(5) == found.spread.at(5) == sympy.Rational(3509360574237, 19531250000000)
    assert cx.growth("ring-5", "DR").estimators["DR"].describe() == "Theta((26/25)**T)"
    limit = cx.variance(cx.load("ring-5").replace(discount="9/10"), "DR", "inf")
    assert abs(limit - sympy.Rational("0.2123573551979826442572")) < 1e-22


@pytest.mark.parametrize("name", ["DR", "DRL"])
def test_the_true_q_with_a_parameter(name):
    free = cx.load("circle").free("p")
    assert moment_sequences(free, resolve(name)).variance.at(5) == Solver(free, 5).exact(resolve(name)).variance


def test_the_limiting_weights_alone_would_give_a_wrong_term():
    (one,) = cx.formula(CASES / "split-start.toml", "SIS").expansions
    assert (one.text, one.constant) == ("9*T**2/64 + 51*T/64", cx.Enclosure.exact(fmpq(-15, 32)))


@pytest.mark.parametrize(("name", "estimator"), [*product(MODELS, ["SIS", "SOPE:2", "DRL"])][:-2])
def test_expansions_hold(name, estimator):
    found = moment_sequences(cx.load(MODELS[name]), resolve(estimator))
    values = variances(MODELS[name], estimator, [1, 2, 3, 4, 9, 30, 31, 120, 121])
    assert found.mean.is_exact
    assert found.variance.at(4) == Solver(cx.load(MODELS[name]), 4).exact(resolve(estimator)).variance
    assert_expansions_hold(found.variance.expansions(), values)


@pytest.mark.parametrize("seed", range(15))
def test_expansions_hold_on_random_models(seed):
    document = random_model(seed, coverage=seed % 4 > 0, discounts=(1, 1, "9/10"))
    for estimator in (("SIS", "PDIS"), ("SOPE:1", "DR"), ("DRL", "IS"))[seed % 3]:
        try:
            expansions = moment_sequences(cx.load(document), resolve(estimator)).variance.expansions()
        except cx.NoAnswerError as error:
            assert "geometrically" in str(error)
        else:
            assert_expansions_hold(expansions, variances(document, estimator, [1, 2, 3, 8, 25, 26]))


def test_a_periodic_chain_has_a_constant_for_each_residue():
    even, odd = cx.formula(MODELS["periodic"], "SIS").expansions
    assert (even.residue, odd.residue, even.modulus) == (0, 1, 2)
    assert even.constant < odd.constant or odd.constant < even.constant


def test_an_irrational_rate_is_a_root_of_its_polynomial():
    document = ring(3)
    document["target"]["s1"] = {"right": "1/5", "left": "4/5"}
    document["target"]["s2"] = {"right": "2/7", "left": "5/7"}
    (one,) = cx.formula(document, "PDIS").expansions
    assert "CRootOf" in one.text
    assert "RootSum" not in one.text
    assert_expansions_hold([one], variances(document, "PDIS", [1, 5, 60]))


def test_complex_roots_that_grow():
    rows = [("x", ("y", 1), ("x", 0)), ("y", ("z", 0), ("x", 0)), ("z", ("x", 0), ("y", 0))]
    document = model(*rows, start="x", target="9/10") | {"behavior": {"*": "uniform", "y": {"a": "1/3", "b": "2/3"}}}
    (one,) = cx.formula(document, "PDIS").expansions
    assert len(one.exact.atoms(sympy.CRootOf)) == 3
    assert_expansions_hold([one], variances(document, "PDIS", [1, 5, 60]))


def test_a_rewrite_has_the_same_answers():
    def update(x, step):
        return {"sum": x["sum"] + step.reward * step.marginal_ratio * x["scale"], "scale": x["scale"] * step.discount}

    own = cx.Estimator("OWN", recurrence=cx.Recurrence({"sum": 0, "scale": 1}, update, "sum"))
    for name in ("ring-5", "logarithmic-sis"):
        found = cx.growth(name, ["SIS", "SOPE:0", own]).to_dict()["estimators"]
        assert found["SIS"] == found["SOPE:0"] == found["OWN"]
    assert cx.growth("ring-5", ["SIS", own]).rankings[0].changes == ((1, None),)
    assert cx.formula("ring-5", own).to_dict() == cx.formula("ring-5", "SIS").to_dict()


def test_signs_use_the_expansion():
    variance = moment_sequences(cx.load("ring-5"), resolve("SIS")).variance
    assert (INDEX * fmpq(229, 1125) - variance).first_outside({1}) is None
    first = (INDEX * fmpq(228, 1125) - variance).first_outside({1})
    values = variances("ring-5", "SIS", [first - 1, first])
    with working_precision(BITS):
        assert values[first - 1] < fmpq(228 * (first - 1), 1125)
        assert values[first] > fmpq(228 * first, 1125)
    margin = INDEX * fmpq(229, 1125) - fmpq(3794032244849862394, 10**19) - variance  # It tends to 7.5e-21.
    assert margin.sign().signs == (1,)
    assert (variance * variance - INDEX**2 * fmpq(229, 1125) ** 2).order() == (Order(UNIT, 1),)


def test_sums_over_steps():
    def squared_ratios(discount):
        def update(x, step):
            return {"scale": x["scale"] * discount, "total": x["total"] + x["scale"] * step.marginal_ratio**2}

        own = cx.Estimator("OWN", recurrence=cx.Recurrence({"scale": 1, "total": 0}, update, "total", flint=True))
        return moment_sequences(cx.load(MODELS["periodic and mixed"]), own).mean

    plain, summed = squared_ratios(1), squared_ratios(fmpq(1, 2))
    assert plain.at(1) == fmpq(9, 16) * 3 + fmpq(1, 16) * fmpq(3, 2)
    assert summed.at(6) == sum((plain.at(t) - plain.at(t - 1)) / 2 ** (t - 1) for t in range(1, 7))
    with working_precision(BITS):
        assert abs(summed.limit().ball - summed.at(70)) < 1e-15


def test_a_growing_term_that_is_only_enclosed_has_an_order_and_no_expansion():
    def update(x, step):
        return {"total": x["total"] + step.marginal_ratio**2 * step.reward}

    own = cx.Estimator("OWN", recurrence=cx.Recurrence({"total": 0}, update, "total"))
    variance = moment_sequences(cx.load(MODELS["slow"]), own).variance
    assert variance.order() == (Order(UNIT, 1),)
    far = 10**6
    values = variances(MODELS["slow"], own, [200, 201])
    with working_precision(BITS):
        assert abs(variance.ball(far) - values[200] - (far - 200) * (values[201] - values[200])) < 1e-9
    with pytest.raises(cx.NoAnswerError, match="only enclosed"):
        variance.expansions()


def test_a_product_of_ever_more_weights_is_declined():
    update = lambda x, step: {"total": x["total"] * step.marginal_ratio}  # noqa: E731
    with pytest.raises(cx.NoAnswerError, match="ever more steps"):
        cx.formula("ring-5", cx.Estimator("OWN", recurrence=cx.Recurrence({"total": 1}, update, "total")))


def test_a_chain_that_mixes_too_slowly_for_an_expansion_still_has_an_order_and_a_limit():
    document = model(*SLOW, start="x", behavior="1/10^12")
    with pytest.raises(cx.LimitError, match="mixes so slowly"):
        cx.formula(document, "SIS")
    assert cx.growth(document, "SIS").estimators["SIS"].describe() == "Theta(T)"
    assert cx.variance(document, "SIS", "inf") == sympy.oo


def test_a_constant_that_is_enclosed_only_widely_is_never_shown_as_a_number():
    """Episodes last about 10^9 steps, which is far past the longest walk."""
    document = cx.load(Path(__file__).parents[1] / "support/cases/slow-leak.toml")
    with pytest.raises(cx.LimitError, match="cannot be enclosed closely"):
        cx.formula(document, "SIS")
    assert cx.growth(document, "SIS").estimators["SIS"].kind == "bounded"


def test_json():
    run = CliRunner().invoke(main, "formula ring-5 -e SIS --format json")
    found = json.loads(run.stdout)["estimators"]["SIS"]
    (one,) = found["expansions"]
    assert (run.exit_code, found["variance"], one["residue"], one["modulus"]) == (0, None, 0, 1)
    assert Fraction(one["remainder"]["rate"]) < 1 < Fraction(one["remainder"]["coefficient"])
