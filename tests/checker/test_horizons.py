"""The checker on every horizon: closed forms, discs and peelings, and forgeries of each."""

from fractions import Fraction
from types import SimpleNamespace

import pytest

import cisexact as cx
from cisexact import checker
from support.forging import forged, outcome, region
from support.models import random_model

COIN = cx.load("coin")


def rational(root, *coefficients, disc=None):
    """The terms (c_0 + c_1 k + ...) root^k."""
    return {
        "polynomial": [f"-({root})", 1],
        "coefficients": [[c] for c in coefficients],
        "discs": [disc or [root, 0, 0, str(root).lstrip("-")]],
    }


def by_closed_form(statement, *form, start=1, step=1):
    hint = {"relation": 0, "at": None, "first": 1, "step": step, "start": start, "closed_form": list(form)}
    return outcome(forged(COIN, statement, "all", argument={"tails": [hint]}))


def by_peeling(statement, *factors, first=1, model=COIN):
    hint = {"relation": 0, "at": None, "first": first, "step": 1, "factors": [[x, 0] for x in factors]}
    hint |= {"radicand": 0}
    return outcome(forged(model, statement, "all", argument={"tails": [hint]}))


def test_a_closed_form_must_fit_as_many_terms_as_the_orders_add_up_to():
    assert by_closed_form("2^T > 1", rational(2, 2), rational(1, -1)) == "accepted"
    # This agrees with the form 1 at the first four horizons, and is negative from the fifth on.
    assert by_closed_form("1 > (T - 1)*(T - 2)*(T - 3)*(T - 4)", rational(1, 1)) == "Rejected"
    assert by_closed_form("1 > (T - 1)^4 - 6*(T - 1)^3 + 11*(T - 1)^2 - 6*(T - 1)", rational(1, 1)) == "Rejected"


def test_the_horizons_before_the_dominant_term_wins_are_computed():
    form = rational(1, 24, -10, 1)  # (k - 5)² - 1, which is negative only at T = 6
    assert by_closed_form("(T - 6)^2 - 1 > 0", form, start=20) == "Rejected"
    assert by_closed_form("(T - 6)^2 - 1 > 0", form, start=1) == "Rejected"
    assert by_closed_form("(T - 6)^2 + 1 > 0", rational(1, 26, -10, 1), start=20) == "accepted"


def test_a_term_that_is_small_at_first_must_not_grow():
    assert by_closed_form("100 > 2^(T - 1)", rational(1, 100), rational(2, -1)) == "Rejected"
    assert by_closed_form("3 > (T - 1) * (9/10)^(T - 1)", rational(1, 3), rational("9/10", 0, -1)) == "Rejected"
    assert (
        by_closed_form("4 > (T - 1) * (9/10)^(T - 1)", rational(1, 4), rational("9/10", 0, -1), start=10) == "accepted"
    )


def test_a_negative_root_cannot_dominate_and_every_residue_needs_a_hint():
    assert by_closed_form("(-2)^(T - 1) > 0", rational(-2, 1)) == "Rejected"
    assert by_closed_form("(-2)^(T - 1) > 0", rational(4, 1), step=2) == "Beyond"


@pytest.mark.parametrize(
    "form",
    [
        [rational(1, 100), rational(2, -1, disc=["1/2", 0, 0, "1/2"])],  # The disc misses its root.
        [rational(1, 100), rational(2, -1, disc=[2, 0, 0, "1/2"])],  # The modulus is understated.
        [rational(1, 100), rational(2, -1, disc=[2, 0, 0, -2])],
        [rational(1, 100), rational(2, -1, disc=["1/2", 0, "3/2", "1/2"])],  # The radius adds to the modulus.
        [rational(1, 100), rational(2, -1, disc=["1/2", 0, "-3/2", "1/2"])],
        [rational(1, 100, disc=[3, 0, 2, 3]), rational(2, -1)],  # The radius lowers the dominant root.
        [rational(1, 100), rational(2, -1) | {"discs": []}],
        # Both discs hold the root 1/2, and none the root 2.
        [
            rational(1, 100),
            {"polynomial": [1, "-5/2", 1], "coefficients": [["1/3", "-2/3"]], "discs": [["1/2", 0, 0, "1/2"]] * 2},
        ],
    ],
)
def test_discs_cannot_hide_a_root(form):
    assert by_closed_form("100 > 2^(T - 1)", *form) == "Rejected"


def test_a_coefficient_is_bounded_over_its_whole_disc():
    # At the centre 3/2 the coefficient 2 - z is positive, and at the root 2 it would be 0; here it is 19/10 - z.
    wrong = {"polynomial": [-2, 1], "coefficients": [["19/10", -1]], "discs": [["3/2", 0, "1/2", "3/2"]]}
    with pytest.raises(checker.Rejected, match="outweigh"):
        checker.dominance([wrong], 1)
    # The same for a lesser root, whose coefficient 100 z is 0 at the centre.
    lesser = {"polynomial": ["-1/2", 1], "coefficients": [[0, -100]], "discs": [[0, 0, "1/2", 0]]}
    with pytest.raises(checker.Rejected, match="outweigh"):
        checker.dominance([rational(1, 1), lesser], 1)


def test_complex_roots_count_with_their_imaginary_parts_and_never_dominate():
    pair = {
        "polynomial": ["1/4", 0, 1],
        "coefficients": [[0, 100]],
        "discs": [[0, y, 0, "1/2"] for y in ("1/2", "-1/2")],
    }
    with pytest.raises(checker.Rejected, match="outweigh"):
        checker.dominance([rational(1, 1), pair], 2)
    assert checker.dominance([rational(1, 1), pair], 7)[::3] == (1, [(0, 50, Fraction(1, 2))] * 2)
    turning = {"polynomial": [2, -2, 1], "coefficients": [[1]], "discs": [[1, y, 0, "3/2"] for y in (1, -1)]}
    with pytest.raises(checker.Rejected, match="positive"):
        checker.dominance([turning], 1)


def test_the_dominant_roots_lower_terms_count_unless_they_have_its_sign():
    assert checker.dominance([rational(1, 10, 1)], 1)[0] == 1
    # The constant term of the second is 40 at the centre, and -10 at the root.
    wide = {"polynomial": [-2, 1], "coefficients": [[190, -100], [1]], "discs": [["3/2", 0, "1/2", "3/2"]]}
    for form in (rational(1, -10, 1), wide):
        with pytest.raises(checker.Rejected, match="outweigh"):
            checker.dominance([form], 1)


@pytest.mark.parametrize(
    "case",
    [
        ([-1, 0, 1], [[2, 0, "3/4", 2], [-1, 0, 0, 1]], "miss"),  # |S/S'| is 3/4, and the root is 1 away.
        ([4, 0, 1], [[0, 2, 0, 0], [0, -2, 0, 0]], "modulus"),
        ([100, -101, 1], [[1, 0, 0, 1], ["11/10", 0, "1/4", "11/10"]], "meet"),
    ],
)
def test_each_condition_on_the_discs_is_needed(case):
    polynomial, discs, problem = case
    with pytest.raises(checker.Rejected, match=problem):
        checker.check_discs([*map(Fraction, polynomial)], [[*map(Fraction, disc)] for disc in discs])


def test_the_order_of_the_hint_counts_too():
    with pytest.raises(checker.Rejected, match="agree"):
        checker.check_closed_form([rational(2, 1)], lambda k: Fraction(1), 1)


def test_a_complex_root_cannot_be_peeled():
    terms = [1, 2, 3, 2, -7, -38]  # The real parts of (2 + i)^k.
    model = SimpleNamespace(values={}, comparisons=lambda horizon: [(terms[horizon - 1], ">=", 0)])
    hint = {"relation": 0, "first": 1, "step": 1, "factors": [[2, 1], [2, -1]], "radicand": -1}
    assert not checker.peels(model, hint, 2, ">=")


def test_a_peeling_needs_an_annihilator_and_no_negative_number():
    assert by_peeling("3^T >= 2^T", 2, 3) == by_peeling("3^T > 2^T", 2, 3) == "accepted"
    assert by_peeling("4^T == (2^T)^2") == "accepted"
    assert by_peeling("100 >= 2^T", 1, 2) == "Beyond"  # The second first term is negative.
    assert by_peeling("100 >= 2^T", 0) == "Beyond"  # It does not annihilate.
    assert by_peeling("(T - 1)*(T - 2)*(T - 3) <= 0", 1) == "Beyond"  # It annihilates only the first terms.
    assert by_peeling("(-2)^(T - 1) >= 0", -2) == "Beyond"
    assert by_peeling("(T - 1)*(T - 2) == 0", 1, 1, 1) == "Beyond"
    assert by_peeling("(T - 3)^2 > 0", 1, 1, 1, first=3) == "Beyond"
    assert by_peeling("(T - 3)^2 > 0", 1, 1, 1, first=4) == "Rejected"
    # Nothing is earned after the second step, so this is positive at T = 1 and then 0.
    ends = cx.load("counterexample-a")
    assert by_peeling("7/5 >= value", 0, model=ends) == "accepted"
    assert by_peeling("7/5 > value", 0, model=ends) == "Beyond"


def test_a_peeling_may_use_square_roots():
    """The chance that the episode goes on has the roots (1 ± sqrt(5))/4, whose squares are (3 ± sqrt(5))/8."""
    rows = [("a", "a", "1/2", 0), ("a", "b", "1/2", 0), ("b", "a", "1/2", 0), ("b", "end", "1/2", 1)]
    keys = ("state", "next", "probability", "reward")
    transitions = [dict(zip(keys, row, strict=True)) | {"action": "go"} for row in rows]
    model = cx.load(
        {"start": "a", "terminal": "end", "transitions": transitions, "target": "uniform", "behavior": "uniform"}
    )

    def claimed(statement, radicand=5, roots=(("3/8", "-1/8"), ("3/8", "1/8"))):
        hint = {"relation": 0, "at": None, "step": 2, "factors": roots, "radicand": radicand}
        return outcome(forged(model, statement, "all", argument={"tails": [hint | {"first": 1}, hint | {"first": 2}]}))

    assert claimed("value < 1") == "accepted"
    assert claimed("value < 1", radicand=6) == "Beyond"
    assert claimed("value < 99/100", roots=(("3/8", "-1/8"), ("3/8", "1/8"), (1, 0))) == "Beyond"
    signs = [checker.Surd(*map(Fraction, (x, y, 2))).signed() for x, y in ((3, -2), (-3, 2), (-2, 2), (2, -2))]
    assert [sign > 0 for sign in signs] == [True, False, True, False]


@pytest.mark.parametrize(
    ("name", "statement", "parts"),
    [
        ("coin", "theorem-4-upper", ["(0; 1)"]),
        ("coin", "Var(PDIS) <= Var(IS)", ["(0; 1/4]", "[1/2; 1)"]),
        ("coin", "Var(SIS) <= Var(PDIS)", ["[1/2; 1)"]),
    ],
)
def test_regions_for_all_horizons(name, statement, parts):
    document = cx.certificate(cx.prove(cx.load(name).free("p"), statement, "all", timeout=None))
    assert (document["region"], outcome(document)) == (region(*parts), "accepted")
    assert outcome(document | {"region": region("(0; 3/4]")}) == "Rejected"


def test_proofs_on_random_models_are_accepted():
    statements = ["Var(PDIS) <= Var(IS) + 9 * T", "Var(ON) <= Var(IS) + T^2", "MSE(PDIS) >= Var(ON) / 9"]
    proofs = (
        cx.prove(random_model(seed, states=4), statements[seed % 3], "all", timeout=None) for seed in (2, 3, 4, 6)
    )
    outcomes = [outcome(cx.certificate(proof)) for proof in proofs if proof.verdict == "proved"]
    assert outcomes == ["accepted"] * len(outcomes) and len(outcomes) > 2
