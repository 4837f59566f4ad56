import json
import random
from fractions import Fraction
from itertools import permutations, product

import numpy as np
import pytest
from click.testing import CliRunner
from flint import fmpq

import cisexact as cx
from cisexact.algebra.balls.ball_array import BallArray
from cisexact.claims.searching.goal import Goal
from cisexact.claims.searching.screening import candidates
from cisexact.claims.searching.space import Space, read_numbers
from cisexact.cli import main
from support.rewrites import REWRITES

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def space(states, horizon, rewards="0,1", probabilities="1/3,2/3", random=False, terminal=False, discount=1):
    numbers = read_numbers("rewards", rewards), read_numbers("probabilities", probabilities)
    return Space(states, 2, horizon, *numbers, random, terminal, fmpq(discount))


@pytest.mark.parametrize("order", list(permutations(["IS", "PDIS", "SIS"])))
def test_all_six_orderings(order):
    found = cx.search(" < ".join(f"Var({name})" for name in order), horizon=2)
    first, second, third = (cx.variance(found.model, name, engine="paths") for name in order)
    assert first < second < third
    assert (found.states <= 2, found.horizon) == (True, 2)


def test_refutations():
    found = cx.search(refute="theorem-6")
    assert (found.states, found.horizon) == (1, 1)
    assert cx.check(found.model, "theorem-6").claims["theorem-6"].verdict == "violated"
    needed = cx.search(refute="theorem-1", drop="nonnegative-rewards")
    judgment = cx.check(needed.model, "theorem-1").claims["theorem-1"]
    assert [one.id for one in judgment.hypotheses if not one.holds] == ["nonnegative-rewards"]
    assert cx.variance(needed.model, "PDIS") > cx.variance(needed.model, "IS")
    assert not cx.search(refute="theorem-6-repaired", horizon=2).found


def test_each_model_appears_once_up_to_relabelling():
    """Against a plain enumeration that takes the least relabelling of each model."""

    def least(model):
        def relabelled(order):
            return tuple(tuple(sorted((order.index(n), p) for n, p in model[s])) for s in order)

        return min(relabelled((0, *later)) for later in permutations((1, 2)))

    def connected(model):
        second = {n for n, _ in model[0]}
        return {0} | second | {n for s in second for n, _ in model[s]} == {0, 1, 2}

    rows = [(p, q) for p in (1, 2) for q in (1, 2)]
    states = [((a, (p, q)), (b, (3 - p, 3 - q))) for a in range(3) for b in range(3) for p, q in rows]
    expected = {least(model) for model in product(states, repeat=3) if connected(model)}
    blocks = [block for block in space(3, 3, rewards="1").blocks if (block.states, block.horizon) == (3, 3)]
    assert sum(len(block.decode(0, block.size).index) for block in blocks) == len(expected)


@pytest.mark.parametrize(
    "where",
    [
        space(2, 3, "0,1,-1/2", discount="1/2"),
        space(2, 2, probabilities="0,1,1/3,2/3", terminal=True),
        space(2, 2, random=True, terminal=True),
        space(3, 3),
    ],
)
@pytest.mark.parametrize(
    "goal",
    [
        Goal("MSE(IS) < AVar(PDIS) / 2", episodes=3),
        Goal("Var(IS) <= Var(PDIS)"),
        Goal("Var(SIS) == Var(PDIS) and Bias(SIS) == 0"),
        Goal("MSE(SIS) / Var(ON) > 1 - value^2 / T^2"),
        Goal("Var(marginal) < Var(plain)", refute=True, estimators=(REWRITES["SIS"], REWRITES["ON"])),
        *(Goal(claim, refute=True, drop=("coverage", "bounded-rewards")) for claim in ("theorem-6", "theorem-4-upper")),
    ],
)
def test_screening_keeps_exactly_the_models_that_the_engines_accept(where, goal):
    block, rng = where.blocks[-1], random.Random(1)
    start = rng.randrange(max(block.size - 20_000, 1))
    digits = block.decode(start, min(start + 20_000, block.size))
    digits = digits.select(np.array(rng.sample(range(len(digits.index)), 25)))
    kept = candidates(goal, block, digits)
    truth = [goal.holds(block.model(int(index))) for index in digits.index]
    if isinstance(goal.claim.conclusion, cx.Bound):  # Hypotheses are left to the engines.
        assert all(keep for keep, true in zip(kept, truth, strict=True) if true)
    else:
        assert list(kept) == truth


def test_a_difference_far_below_rounding_is_still_decided():
    assert cx.search("Var(IS) + 1/10^40 > Var(IS) and Var(IS) > 0", states=1).found
    assert not cx.search("Var(IS) + 1/10^40 <= Var(IS)", states=1).found


def test_balls_hold_the_exact_values():
    rng = random.Random(2)
    xs, ys = ([Fraction(rng.randint(-99, 99), rng.randint(1, 99)) for _ in range(300)] for _ in range(2))

    def f(x, y):
        return ((x + y) ** 3 - x**3 - y**3 - 3 * x * y * (x + y) + Fraction(1, 10**9)) / (x * x + Fraction(1, 7))

    found = f(BallArray.of(xs), BallArray.of(ys))
    for x, y, middle, radius in zip(xs, ys, found.middle, found.radius, strict=True):
        assert abs(f(x, y) - Fraction(middle)) <= Fraction(radius) < Fraction(1, 1000)


def test_any_predicate_and_any_estimator():
    def doubled(episode):
        return 2 * episode.discounted_return

    assert cx.variance(cx.search("Var(doubled) == 1", estimators=[doubled]).model, doubled) == 1
    found = cx.search(lambda model: cx.variance(model, "RCIS") < cx.variance(model, "IS"))
    assert cx.variance(found.model, "RCIS") < cx.variance(found.model, "IS")


def test_episodes_and_gradients():
    found = cx.search("MSE(WIS) > MSE(IS)", episodes=2, states=1, horizon=1)
    assert cx.moments(found.model, "WIS", episodes=2).mse > cx.moments(found.model, "IS", episodes=2).mse
    assert (found.to_dict()["episodes"], found.proof().verdict) == (2, "proved")
    model = cx.search("Var(IS) > Var(PDIS)", gradient="p", states=1, probabilities="1/3,2/3").model
    assert cx.variance(model, cx.gradient("IS", "p")) > cx.variance(model, cx.gradient("PDIS", "p"))


def test_shrinking():
    statement = "Var(IS) < Var(PDIS)"
    large = cx.load("counterexample-c-repeated").replace(horizon=8).at(p="601/1000")
    small = cx.search(statement, shrink=large).model
    assert (len(small.states) - len(small.terminal), small.horizon) == (1, 2)
    assert cx.variance(small, "IS") < cx.variance(small, "PDIS")
    assert cx.search(refute="Var(SIS) < Var(PDIS)", shrink="theorem-6-bandit").found
    with pytest.raises(cx.InputError, match="nothing to shrink"):
        cx.search(statement, shrink="counterexample-b")


def test_the_command_writes_the_model_or_says_what_it_exhausted(tmp_path):
    out, certificate = tmp_path / "found.toml", tmp_path / "found.json"
    arguments = ["search", "Var(SIS) > Var(PDIS)", "--out", out, "--certificate", certificate, "--format", "json"]
    done = CliRunner().invoke(main, list(map(str, arguments)))
    assert (done.exit_code, json.loads(done.stdout)["found"]) == (0, True)
    assert cx.variance(out, "SIS") > cx.variance(out, "PDIS")
    assert cx.verify(certificate).verdict == "verified"
    done = CliRunner().invoke(main, ["search", "Var(IS) < 0", "--states", "1", "--out", str(tmp_path / "none.toml")])
    assert done.exit_code == 1
    assert "rewards in {0, 1}" in done.stdout
    assert not (tmp_path / "none.toml").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"statement": "Var(IS) < p"}, "not a known parameter"),
        ({"statement": "Var(IS) < 1", "refute": "theorem-6"}, "either"),
        ({"refute": "theorem-1", "drop": "positive-rewards"}, "Did you mean 'nonnegative-rewards'"),
        ({"statement": "Var(IS) < 1", "probabilities": "1/3"}, "add up to 1"),
        ({"statement": "Var(IS) < 1", "states": 50}, "50 states, and the limit is 5"),
    ],
)
def test_bad_searches_are_named(options, message):
    with pytest.raises(cx.CisexactError, match=message):
        cx.search(**options)


def test_a_checkpoint_does_not_outlive_an_edit_to_a_function(tmp_path):
    """The first search of each pair exhausts the space, and the second has an example in it."""
    options = {"states": 1, "horizon": 1, "probabilities": "1/2"}
    zero, one = ({"estimators": [cx.Estimator("X", f)]} for f in (lambda _: 0, lambda _: 1))
    pairs = [((lambda _: False, {}), (lambda _: True, {})), (("Mean(X) > 0", zero), ("Mean(X) > 0", one))]
    for index, ((first, before), (second, after)) in enumerate(pairs):
        path = tmp_path / f"{index}.json"
        assert not any(cx.search(first, checkpoint=path, **before, **options).found for _ in range(2))
        with pytest.raises(cx.InputError, match="other code"):
            cx.search(second, checkpoint=path, **after, **options)
