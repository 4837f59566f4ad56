"""Each condition of a phase diagram, on a sequence or a one-state model that is made to need it."""

from dataclasses import replace
from itertools import groupby

import pytest
import sympy
from flint import fmpq

import cisexact as cx
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import ONE, ZERO
from cisexact.algebra.numbers.polynomials import Irreducible
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.plane.cylinders import Plane
from cisexact.algebra.regions.branches import Assumptions
from cisexact.algebra.regions.intervals import union
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.region import Region
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.algebra.sequences.recurrences.systems import recurrent_of
from cisexact.analysis.horizon.phases import diagram, poles
from cisexact.analysis.horizon.phases.cells import Behavior, Term
from cisexact.analysis.horizon.phases.orders import ClosedVariance, MomentBlock, Orders
from cisexact.estimators.builtin.classical import PDIS
from cisexact.estimators.pieces import by_pieces

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")
g, p = variable("g"), variable("p")
UNIT, THIRD = Range(ZERO, ONE), fmpq(1, 3)
LINE, CLOSED, SQUARE = Region({"g": UNIT}), Region({"g": Range(ZERO, ONE, True)}), Region({"g": UNIT, "p": UNIT})
EVERY_THIRD = Recurrent.periodic([ONE, ZERO, ZERO])


def power(base, scale=1):
    return Recurrent.geometric(scale * ONE, base * ONE)


def runs(region, labeller):
    """The label of each maximal interval."""
    labels = (plane := Plane(region)).labelled(labeller(plane))
    return {str(x): label for label, run in groupby(labels, labels.get) for x in union(one.interval for one in run)}


def largest(sequence, read, rivals=(), region=LINE):
    def labeller(plane):
        transform = poles.Transform(plane, sequence, [Irreducible((-x * ONE, ONE)) for x in rivals], leaves_out=False)
        return lambda sample: read(transform.pole(sample))

    return runs(region, labeller)


def root(pole):
    return -pole.factor[0] if len(pole.factor) == 2 else f"root {pole.rank}"


@pytest.mark.parametrize(
    ("sequence", "expected"),
    [
        (power((2 * g - 1) ** 2), {"(0, 1/2)": (2 * g - 1) ** 2, "{1/2}": 0, "(1/2, 1)": (2 * g - 1) ** 2}),
        (power(2).convolved(power(4 * g)), {"(0, 1/2]": 2, "(1/2, 1)": 4 * g}),
        (power(2) + power(3 * g), {"(0, 2/3]": 2, "(2/3, 1)": 3 * g}),
        (power(2, (g - THIRD) ** 2) + power(1), {"(0, 1/3)": 2, "{1/3}": 1, "(1/3, 1)": 2}),
        (
            Recurrent.starting([5 - 4 * g / 3, -4 * ONE, ONE], [ZERO, ONE]) + power(1),
            {"(0, 3/4)": 1, "[3/4, 1)": "root 0"},
        ),
        (
            Recurrent.starting([6 + (g - THIRD) / 9, -5 * ONE, ONE], [ONE, 2 * ONE]),
            {"(0, 1/3)": "root 0", "{1/3}": "root 1", "(1/3, 1)": "root 0"},
        ),
    ],
    ids=["vanishes at the sample", "tie at the sample", "tie", "cancelled", "turns real", "second root"],
)
def test_the_largest_pole(sequence, expected):
    assert largest(sequence, root) == expected


def test_a_root_that_no_rival_passes_may_still_vanish():
    rate = (7 * g - 2) ** 2 / 49
    assert largest(power(rate), root, [rate]) == {"(0, 2/7)": rate, "{2/7}": 0, "(2/7, 1)": rate}


def test_two_roots_of_one_factor_meet():
    """The roots are 2 ± √g, and at g = 0 the terms are T 2^(T - 1)."""
    sequence = Recurrent.starting([4 - g, -4 * ONE, ONE], [ZERO, ONE])
    assert largest(sequence, lambda pole: pole.multiplicity, region=CLOSED) == {"{0}": 2, "(0, 1)": 1}


@pytest.mark.parametrize(
    ("sequence", "rivals", "is_alone"),
    [
        (power(2) + power(1), (), True),
        (power(1) + power(-1), (), False),
        (power(1) + power(-1), (2,), False),
        (EVERY_THIRD * power(2), (), False),
    ],
)
def test_whether_a_pole_is_alone_on_its_circle(sequence, rivals, is_alone):
    assert largest(sequence, lambda pole: pole.is_alone, rivals) == {"(0, 1)": is_alone}


def test_only_the_curves_of_high_degree_are_left_out(monkeypatch):
    def found(weight, leaves_out=True):
        labels = (plane := Plane(SQUARE)).labelled(
            poles.Transform(plane, power(2, weight) + power(1), (), leaves_out).pole
        )
        return {(one.dimension, root(pole), pole.unless) for one, pole in labels.items()}

    high = 3 * g**7 + p**7 - 1
    assert found(high) == {(2, 2, (high,))}
    assert found(p - 2 * g) >= {(2, 2, ()), (1, 1, ())}
    monkeypatch.setattr("cisexact.budget.PHASE_DEGREE", {2: 5})
    with pytest.raises(cx.LimitError, match="a polynomial for a boundary"):
        found(high, leaves_out=False)


def block(rows, exponent=1):
    ones = tuple((node, ONE) for node in range(len(rows)))
    return MomentBlock(
        LinearSystem(ones, tuple(tuple((j, x * ONE) for j, x in row.items()) for row in rows), ones), exponent
    )


LOOP = block([{0: g, 1: 1}, {0: 1}])
CYCLE = block([{(node + 1) % 13: 1} for node in range(13)])


def returns(one):
    return recurrent_of(LinearSystem(((0, ONE),), one.system.rows, ((0, ONE),)))


@pytest.mark.parametrize(
    ("sequence", "blocks", "expected"),
    [
        (power(2) + power(-2), None, {"[0, 1)": (2, True)}),
        (power(2) + power(-2), (block([{0: -2}]),), {"[0, 1)": (2, True)}),
        (power(2) + power(-2) + (power(1) - power(-1)) * EVERY_THIRD, None, {"[0, 1)": (2, False)}),
        (power(3) + power(-3), (block([{0: 2}], 2),), {"[0, 1)": (1, False)}),
        (returns(LOOP), (LOOP,), {"{0}": (2, True), "(0, 1)": (1, True)}),
        (returns(CYCLE), (CYCLE,), {"[0, 1)": (1, False)}),
    ],
    ids=["mirrored", "negative block", "one class alone", "squared mean", "an entry vanishes", "long period"],
)
def test_the_residues_and_whether_each_order_holds_at_all_large_horizons(sequence, blocks, expected):
    def labeller(plane):
        orders, variance = Orders(plane, None, None, False), ClosedVariance(sequence, blocks, ())
        return lambda sample: (len((found := orders._from_poles(variance, sample)).residues), found.always)

    assert runs(CLOSED, labeller) == expected


def test_a_rate_along_every_other_horizon_is_the_positive_root():
    def labeller(plane):
        orders, variance = Orders(plane, None, None, False), ClosedVariance(power(g) + power(-g), None, ())
        return lambda sample: orders._from_poles(variance, sample).residues[0].rate

    rate = sympy.Symbol("g")
    assert runs(Region({"g": Range(-ONE, ONE)}), labeller) == {"(-1, 0)": -rate, "{0}": 0, "(0, 1)": rate}


def test_a_term_with_a_root_above_it():
    term = Term((6 * g, -5 * ONE, ONE), 1, 1, 0, 1)
    assert term.rate.subs("g", 1) == term.at({"g": ONE}).rate.rational == 2
    fixed = term.fixed({"g": fmpq(1, 2)})
    assert (fixed.rank, fixed.rate) == (1, (5 - sympy.sqrt(13)) / 2)


def bandit(target="p", behavior="1/2", within="(0, 1)", reward=1):
    moves = [{"state": "s", "action": x, "next": "s", "reward": r} for x, r in (("a", reward), ("b", 0))]
    target, behavior = ({"*": {"a": one, "b": f"1 - ({one})"}} for one in (target, behavior))
    return cx.load(
        {"start": "s", "parameters": {"p": within}, "transitions": moves, "target": target, "behavior": behavior}
    )


def kinds(model, estimator):
    (cells,) = cx.growth(model, estimator).estimators.values()
    return {str(cell.interval): cell.kind for cell in cells}


def summing(term):
    return cx.Estimator("X", recurrence=cx.Recurrence({"x": 0}, lambda x, step: {"x": x["x"] + term(step)}, "x"))


AROUND = {"(0, 1/4)": "polynomial", "(1/4, 1)": "polynomial"}


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (lambda step: step.reward * (2 * step.ratio != 1), AROUND | {"{1/4}": "bounded"}),
        (lambda step: step.reward and 1 / (2 * step.ratio - 1), AROUND | {"{1/4}": "undecided"}),
        (lambda step: step.reward and int(2 * step.ratio > 1), {"(0, 1/4]": "bounded", "(1/4, 1)": "polynomial"}),
        (lambda step: step.reward and int(2 * step.ratio < 1), {"(0, 1/4)": "polynomial", "[1/4, 1)": "bounded"}),
        (lambda step: step.reward * {0.5: 0}.get(step.ratio, 1), {"(0, 1)": "undecided"}),
        (
            lambda step: step.reward and int(step.ratio**2 != 2),
            {"(0, sqrt(2)/2)": "polynomial", "{sqrt(2)/2}": "bounded", "(sqrt(2)/2, 1)": "polynomial"},
        ),
    ],
    ids=["equality", "divisor", "above", "below", "look-up", "irrational equality"],
)
def test_an_estimator_that_branches(term, expected):
    """A sum of independent terms has a variance of order T, unless the terms are constant."""
    assert kinds(bandit(), summing(term)) == expected


def test_each_end_is_solved_from_the_factor_that_vanishes_there():
    """At p = ±1 the behavior takes only a, whose reward is 0 or 1 + p."""
    noisy = bandit("1/2", "p**2", "[-1, 1]").to_dict()
    noisy["transitions"][:1] = [noisy["transitions"][0] | {"probability": "1/2", "reward": x} for x in (0, "1 + p")]
    found = cx.growth(noisy, summing(lambda step: step.reward))
    assert [found.cell("X", p=x).kind for x in (-1, 1)] == ["bounded", "polynomial"]


@pytest.mark.parametrize(("reward", "estimator"), [(1, cx.gradient("PDIS", "p")), ("t", "PDIS")])
def test_a_probability_is_not_just_dropped_where_that_would_change_the_estimator(reward, estimator):
    assert kinds(bandit("1 - 2*p**2", within="(0, 1)", reward=reward), estimator)["{sqrt(2)/2}"] == "undecided"


def test_a_closed_variance_has_the_blocks_of_the_mean_and_the_poles_of_its_coefficients():
    found = ClosedVariance.of(bandit("1/2", "p"), PDIS)
    assert {one.power for one in found.blocks} == {1, 2}
    assert any(edge.at({"p": ONE}) == 0 for edge in found.edges if edge != 1)


@pytest.mark.parametrize(
    ("assumptions", "undecided"),
    [(Assumptions(unlisted=("a key is not found",)), "(0, 1)"), (Assumptions((2 * p**2 - 1,)), "{sqrt(2)/2}")],
)
def test_what_a_piece_assumes_is_not_taken_for_granted(assumptions, undecided, monkeypatch):
    def assuming(model, answer):
        return [replace(one, assumptions=assumptions) for one in by_pieces(model, answer)]

    monkeypatch.setattr("cisexact.analysis.horizon.phases.orders.by_pieces", assuming)
    (cell,) = (one for one in cx.growth(bandit(), "ON").estimators["ON"] if one.kind == "undecided")
    assert str(cell.interval) == undecided


def test_a_formula_with_a_condition_that_is_not_listed_is_not_used():
    with pytest.raises(cx.NoAnswerError, match="holds only where"):
        ClosedVariance.of(bandit(), summing(lambda step: step.reward * {0.5: 0}.get(step.ratio, 1)))


def test_the_cells_that_are_left_out_do_not_overlap():
    behavior = Behavior((Term((-ONE, ONE), 0, 1, 0, 0),), unless=(p - g, p + g - 1))
    cells = list(diagram._on_plane(Plane(SQUARE), lambda _: behavior))
    points = ({"g": fmpq(x, 4), "p": fmpq(y, 4)} for x, y in ((1, 2), (1, 1), (1, 3), (2, 2)))
    assert [[one.kind for one in cells if one.contains(x)] for x in points] == [["bounded"], *[["undecided"]] * 3]


def test_boundaries_are_left_out_only_if_the_whole_diagram_is_too_large(monkeypatch):
    def limited(plane, orders):
        if not orders._leaves_out:
            raise cx.LimitError("too large")
        return on_plane(plane, orders)

    on_plane = diagram._on_plane
    monkeypatch.setattr(diagram, "_on_plane", limited)
    assert not cx.growth(cx.load("coin").free("p", "q"), "ON").unanswered


def test_a_fading_variance_is_bounded_whatever_its_degree():
    cell = diagram.Cell(Behavior((Term((-g, ONE), 0, 1, 2, -1),)), ("g",), 1, (THIRD,))
    assert cell.kind == "bounded"
