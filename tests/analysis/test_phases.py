"""Phase diagrams, against hand derivations and against the growth at given values."""

import json

import pytest
import sympy
from click.testing import CliRunner
from flint import fmpq

import cisexact as cx
from cisexact.algebra.plane.cylinders import Plane
from cisexact.analysis.horizon.phases.diagram import _on_plane
from cisexact.analysis.horizon.phases.orders import Orders, valid_for_first_steps
from cisexact.cli import main
from cisexact.estimators.builtin.classical import PDIS
from support.models import ring
from support.phases import confirm, discounted, random_family
from support.rewrites import REWRITES

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")
p, q, g = sympy.symbols("p q g")
COIN = cx.load("coin").free("p")


def summary(model, estimator):
    (cells,) = cx.growth(model, estimator).estimators.values()
    return [(str(cell.interval or ", ".join(map(str, cell.own))), cell.kind, cell.degree) for cell in cells]


def test_the_coin_with_a_discount():
    """At p = 4/9 both actions give the value 40/9, so there the variance tends to 0."""
    done = CliRunner().invoke(
        main, ["growth", "coin", "--free", "p", "--discount", "9/10", "-e", "PDIS", "--format", "json"]
    )
    cells = json.loads(done.stdout)["estimators"]["PDIS"]["cells"]
    low, high, zero = "1/2 - sqrt(19)/18", "1/2 + sqrt(19)/18", "4/9"
    assert [(one["lower"], one["upper"], one["class"], one["degree"]) for one in cells] == [
        ("0", low, "exponential", 0),
        (low, low, "polynomial", 1),
        (low, zero, "bounded", 0),
        (zero, zero, "bounded", 0),
        (zero, high, "bounded", 0),
        (high, high, "polynomial", 1),
        (high, "1", "exponential", 0),
    ]
    assert sympy.expand(cx.parse(cells[0]["rate"]["exact"]) - 81 * (2 * p**2 + 2 * (1 - p) ** 2) / 100) == 0
    assert (cells[1]["conditions"], cells[3]["rate"]["exact"], done.exit_code) == ([f"p = {low}"], "41/50", 0)


def test_two_parameters():
    assert summary(COIN.free("q"), "PDIS") == [("p != q", "exponential", 0), ("p = q", "polynomial", 1)]
    found = cx.growth(discounted(COIN), "PDIS")
    assert found.cell("PDIS", p="1/8", g="4/5").degree == 1  # γ²M = (16/25)(25/16)
    assert sympy.expand(found.cell("PDIS", p=0.9, g=1).rate - g**2 * (2 * p**2 + 2 * (1 - p) ** 2)) == 0
    assert confirm(discounted(COIN), "PDIS", found) > 10
    with pytest.raises(cx.InputError, match="expected g and p"):
        found.cell("PDIS", p=2, g=1)


@pytest.mark.parametrize("option", ["--free discount", "--discount g --free g"])
def test_the_discount_is_easy_to_free(option):
    """On ring-5, E[ρ² | s] is 26/25 in every state."""
    done = CliRunner().invoke(main, f"growth ring-5 {option} -e PDIS --format json".split())
    assert json.loads(done.stdout)["estimators"]["PDIS"]["cells"][1]["lower"] == "5*sqrt(26)/26"


def test_a_rate_with_no_expression_has_its_polynomial():
    document = ring(3, "p", parameters={"p": "(0, 1)"})
    document["behavior"] = {f"s{k}": {"right": f"1/{k + 2}", "left": f"{k + 1}/{k + 2}"} for k in range(3)}
    found = cx.growth(document, "PDIS")
    rate = found.cell("PDIS", p="9/10").to_dict()["rate"]
    assert (rate["exact"], rate["roots_above"]) == (None, 0)
    largest = max(sympy.real_roots(cx.parse(rate["polynomial"]).subs(p, sympy.Rational(9, 10))))
    assert largest == cx.growth(cx.load(document).at(p="9/10"), "PDIS").estimators["PDIS"].rate.to_sympy()
    assert "largest real root" in " ".join(str(found).split())


def test_residues_that_differ():
    """The mean reward alternates with the start's side, and the variance is 0 at every even horizon."""
    model = discounted("periodic")
    found = cx.growth(model, "PDIS")
    last = found.estimators["PDIS"][-1].to_dict()
    assert (last["conditions"], last["rate"]) == (["g = 1"], None)
    assert [one["rate"]["exact"] for one in last["residues"]] == ["0", "1"]
    assert confirm(model, "PDIS", found) == 2


def test_a_face_is_computed_again():
    """At q = 1 the behavior always takes a, so PDIS is a constant, where the formulas in q have a pole."""
    model = cx.load(cx.load("coin").to_dict() | {"parameters": {"p": {"default": "3/4"}, "q": "[0, 1]"}})
    assert cx.growth(model, "PDIS").cell("PDIS", q=1).rate == 0
    curved = model.replace(behavior={"*": {"a": "2*q**2", "b": "1 - 2*q**2"}})
    assert summary(curved, "PDIS")[-1] == ("{sqrt(2)/2}", "bounded", 0)


def test_a_rate_that_touches_zero_or_its_own_negative():
    """The estimate is the first reward times a sum of powers."""

    def powers(*bases):
        def update(x, step):
            moved = {f"x{k}": x[f"x{k}"] * base(step) + x["first"] * step.reward for k, base in enumerate(bases)}
            return moved | {"first": 0, "sum": sum(moved.values())}

        start = {"first": 1, "sum": 0} | {f"x{k}": 0 for k in range(len(bases))}
        return cx.Estimator("X", recurrence=cx.Recurrence(start, update, "sum"))

    model = discounted("coin")
    fading = cx.growth(model, powers(lambda step: 2 * step.discount - 1))
    assert [str(one.interval) for one in fading.estimators["X"]] == ["(0, 1/2)", "{1/2}", "(1/2, 1)", "{1}"]
    signed = powers(lambda _: 2, lambda step: -2 * step.discount)
    assert confirm(model, signed, found := cx.growth(model, signed)) >= 2
    assert found.cell("X", g=1).to_dict()["rate"] is None or not found.cell("X", g=1).behavior.always


@pytest.mark.parametrize(
    ("model", "estimator"),
    [
        (cx.load("model-win").free("p").replace(discount="9/10"), "PDIS"),
        (cx.load("model-win").free("p", "q"), "PDIS"),
        (discounted(cx.load("circle").free("p")), "PDIS"),
        (cx.load(ring(5, "p", parameters={"p": "[0, 1]"})), "PDIS"),
        (discounted("ring-5"), "DR"),
        (cx.load("coin").declare("c", "(0, inf)"), "CLIP:c"),
        (COIN, cx.gradient("PDIS", "p")),
        (cx.load("counterexample-a").free("p"), "RCIS"),
        *((random_family(seed, 3), name) for seed, name in ((13, "IS"), (18, "PDIS"), (27, "PDIS"), (35, "SIS"))),
        (random_family(3, 2, "pg"), "PDIS"),
    ],
)
def test_each_cell_has_the_growth_of_its_points(model, estimator):
    found = cx.growth(model, estimator)
    assert not found.unanswered
    assert confirm(model, estimator, found) >= len(*found.estimators.values()) // 2 + 1


def test_irrational_boundaries_by_hand():
    """With E[ρ²] = 5/4, the terms of PDIS have second moments of order (5r²/4)^t and t²(5(1 - r)²/4)^t."""
    document = cx.load("coin").to_dict() | {"parameters": {"p": {"default": "3/4"}, "q": {"default": "1/2"}}}
    document["parameters"]["r"] = "[-1, 2]"
    for row, reward in zip(document["transitions"], ("r**(t - 1)", "t*(1 - r)**t"), strict=True):
        row["reward"] = reward
    assert summary(document, "PDIS") == [
        ("[-1, 1 - 2*sqrt(5)/5)", "exponential", 2),
        ("{1 - 2*sqrt(5)/5}", "polynomial", 3),
        ("(1 - 2*sqrt(5)/5, 2*sqrt(5)/5)", "bounded", 0),
        ("{2*sqrt(5)/5}", "polynomial", 1),
        ("(2*sqrt(5)/5, 2]", "exponential", 0),
    ]


def test_a_point_where_the_estimator_divides_by_zero():
    total = cx.Recurrence({"sum": 0}, lambda x, step: {"sum": x["sum"] + step.reward / (step.ratio - 1)}, "sum")
    found = cx.growth(COIN, cx.Estimator("X", recurrence=total))
    assert [found.cell("X", p=x).kind for x in (0.25, 0.5, 0.75)] == ["polynomial", "undecided", "polynomial"]
    assert "divides by zero" in found.cell("X", p=0.5).behavior.reason


def test_a_rewrite_has_the_same_cells():
    model = COIN.replace(discount="9/10")
    for name in ("IS", "SIS", "CLIP:6/5"):
        assert summary(model, REWRITES[name]) == summary(model, name)


def test_a_boundary_of_high_degree_is_left_out(monkeypatch):
    """On the coin the variance tends to 0 where γ(1 - p) = 1 - q. That curve is not examined, and the rest is."""
    monkeypatch.setattr("cisexact.analysis.horizon.phases.poles._LOW_DEGREE", 1)
    model = discounted(COIN.at(q="3/7"))
    region = valid_for_first_steps(model).region
    cells = tuple(_on_plane(plane := Plane(region), Orders(plane, model, PDIS, leaves_out=True)))
    found = cx.Phases("coin", region, {"PDIS": cells}, (), fmpq(0))
    kinds = [found.cell("PDIS", p=x, g="9/10").kind for x in (0.5, "23/63", 0.9)]
    assert kinds == ["bounded", "undecided", "exponential"]
    assert confirm(model, "PDIS", found) > 5


def test_what_is_not_settled_says_why(monkeypatch):
    done = CliRunner().invoke(main, ["growth", "ring-5", "--free", "discount", "-e", "SIS"])
    assert (done.exit_code, "no closed form" in " ".join(done.stdout.split())) == (3, True)
    monkeypatch.setattr("cisexact.budget.BOUNDARY_DEGREE", 3)
    (cell,) = cx.growth(discounted(COIN), "PDIS").estimators["PDIS"]
    assert (cell.kind, cell.behavior.limit, cell.contains({"p": fmpq(1, 2), "g": fmpq(1)})) == ("undecided", True, True)
    with pytest.raises(cx.InputError, match="one or two free parameters, and there are 3"):
        cx.growth(discounted(COIN.free("q")))


@pytest.mark.parametrize(("reward", "ends"), [("r**(2 - t)", []), ("r**(9 - t)", [("{0}", "undecided", None)])])
def test_a_value_at_which_a_later_step_has_no_reward(reward, ends):
    """At r = 0 it divides by zero, from step 3 or from step 10. Elsewhere the terms have order (5/(4r²))^t."""
    document = cx.load("coin").to_dict()
    document["parameters"]["r"], document["transitions"][0]["reward"] = "[0, 1]", reward
    assert summary(document, "PDIS") == [*ends, ("(0, 1]", "exponential", 0)]
