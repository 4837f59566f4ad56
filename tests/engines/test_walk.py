"""The one trace and the one walk: users' recurrences in every arithmetic, against sums over paths."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb, fmpq

import cisexact as cx
from cisexact import budget
from cisexact.algebra.balls.scaled_balls import float_arithmetic
from cisexact.algebra.linear.powers import terms
from cisexact.algebra.numbers.precision import working_precision
from cisexact.engines.linear import arrays, walk
from cisexact.engines.linear.recursion import Recursion
from cisexact.engines.plan import exact_moments
from cisexact.engines.question import Question
from cisexact.engines.solver import Solver
from cisexact.engines.steps import STATE_RATIO, STEP
from cisexact.estimators.builtin.array_efficiency import enclosed_bound
from cisexact.estimators.builtin.classical import IS, ON, PDIS, SIS
from cisexact.estimators.registry import resolve
from cisexact.model.arrays import branches
from support.models import random_model, ring, with_step

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")
POWERS = [(1,), (2,), (4,)]


def summing(term, name="own", **keywords):
    """Σ γ^(t-1) term(step), in Fractions."""

    def update(x, step):
        return {"g": x["g"] * step.discount, "total": x["total"] + x["g"] * term(step)}

    return cx.Estimator(name, recurrence=cx.Recurrence({"g": 1, "total": 0}, update, "total"), **keywords)


def weighing(ratio, baseline=lambda step: 0):
    """PDIS with another ratio, and a control variate."""

    def update(x, step):
        weight = x["w"] * ratio(step)
        gain = weight * (step.reward - baseline(step)) + x["w"] * Fraction(1, 3)
        return {"w": weight * step.discount, "total": x["total"] + gain}

    return cx.Estimator("own", recurrence=cx.Recurrence({"w": 1, "total": Fraction(1, 7)}, update, "total"))


REWRITES = {
    "plain": summing(lambda step: step.marginal_ratio * step.reward),
    "guarded": summing(lambda step: step.marginal_ratio * step.reward if step.reward else 0),
    "compared": summing(
        lambda step: 0 if step.reward == 0 or not step.marginal_ratio else step.reward * step.marginal_ratio
    ),
}
OWN = {
    **REWRITES,
    "IS": IS,
    "PDIS": PDIS,
    "ON": ON,
    "clipped": weighing(lambda step: min(step.ratio, Fraction(5, 4))),
    "quotient": weighing(lambda step: step.target_probability / step.behavior_probability),
    "table": weighing(
        lambda step: step.ratio, lambda step: len(f"{step.state}{step.action}") + (step.state in (1, "s1"))
    ),
    "next": weighing(lambda step: step.ratio, lambda step: int(step.next_state in (0, "s0"))),
    "positive": summing(lambda step: max(step.reward, 0) * step.marginal_ratio),
    "paid": summing(lambda step: 1 if step.reward else 0),
    "polynomial": summing(lambda step: step.t**2 * step.marginal_ratio**2 - step.reward * step.target_probability),
    "odd steps": summing(lambda step: step.t % 2 * step.reward * step.marginal_ratio),
    "product": weighing(lambda step: step.marginal_ratio),
    "typed": summing(lambda step: step.reward if isinstance(step.reward, Fraction) else 0),
}


def by_paths(model, estimator, horizon):
    raw = exact_moments(Question(model, estimator.on(model, horizon), horizon, engine="paths"))
    return [raw.power(k) for (k,) in POWERS]


def assert_holds(balls, values, bits):
    with working_precision(1000):
        for ball, value in zip(balls, values, strict=True):
            assert (ball - value).contains(0)
            assert ball.rad() <= (1 + abs(arb(value))) / 2**bits


def in_arrays(monkeypatch, **fields):
    with monkeypatch.context() as patch:
        patch.setattr(budget, "EXACT_TRANSITIONS", 0)
        return cx.from_arrays(**fields, layout="SAS")


def small_arrays(seed):
    rng = np.random.default_rng(seed)
    transitions = rng.dirichlet(np.ones(3), (3, 2)) * (np.arange(3) != rng.integers(0, 3, (3, 2, 1)))
    return {
        "transitions": transitions / transitions.sum(axis=2, keepdims=True),
        "rewards": rng.integers(-2, 3, (3, 2, 3)) / 10,
        "start": [0.3, 0.6, 0.1],
        "target": [[0.9, 0.1], [0, 1], [0.5, 0.5]],
        "behavior": rng.dirichlet(np.ones(2), 3),
        "terminal": [2] * (seed % 2),
        "discount": "9/10",
    }


@pytest.mark.parametrize(("seed", "name"), list(enumerate(OWN)))
def test_every_arithmetic_gives_every_horizon(seed, name):
    document = random_model(seed + 100, coverage=seed % 3 > 0, discounts=(1, "9/10"))
    changing = document | {"transitions": with_step(document)["transitions"]}
    model = cx.load((document, changing, with_step(document))[(seed + 1) % 3])
    expected = list(zip(*(by_paths(model, OWN[name], horizon) for horizon in (1, 2, 3)), strict=True))
    recursion = Recursion(model, [OWN[name]], 3)
    assert [tuple(values[1:]) for values in recursion.series(POWERS)] == expected
    for arithmetic, bits in (("arb", 80), ("float", 25)):
        with working_precision(120):
            series, last = recursion.series(POWERS, arithmetic), recursion.moments(POWERS, arithmetic)
        for balls, ball, values in zip(series, last, expected, strict=True):
            assert_holds([*balls[1:], ball], [*values, values[-1]], bits)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(OWN)))
def test_any_recurrence_runs_on_an_array_model(monkeypatch, seed, name):
    fields = small_arrays(seed)
    with working_precision(80):
        found = Recursion(in_arrays(monkeypatch, **fields), [OWN[name]], 2).moments(POWERS, "float")
    assert_holds(found, by_paths(cx.from_arrays(**fields, layout="SAS"), OWN[name], 2), 30)


def test_an_update_that_needs_the_marginal_ratio_itself(monkeypatch):
    capped, model = summing(lambda step: min(step.marginal_ratio, 1) * step.reward), cx.load(ring(3))
    recursion = Recursion(model, [capped], 3)
    assert recursion.moments(POWERS) == by_paths(model, capped, 3)
    with pytest.raises(cx.NoAnswerError, match="tests or converts"):
        recursion.system(1)
    with pytest.raises(cx.LimitError, match="needs the exact value of the marginal ratio"):
        Recursion(in_arrays(monkeypatch, **small_arrays(0)), [capped], 2).moments(POWERS, "float")


def test_an_update_is_not_asked_about_a_state_that_is_never_reached(monkeypatch):
    fields = {"transitions": [[[0, 1]], [[0, 1]]], "rewards": [[0], [0]], "start": 1}
    model = in_arrays(monkeypatch, **fields, target=[[1], [1]], behavior=[[1], [1]])
    assert one_step(model, summing(lambda step: {1: 7}[step.state]), 2).contains(49)


def test_a_ratio_that_is_undefined_under_the_target_is_an_error(monkeypatch):
    estimator = summing(lambda step: step.ratio * step.reward, policy="target")
    model = in_arrays(monkeypatch, **small_arrays(0) | {"behavior": [[1, 0]] * 3})
    with pytest.raises(cx.InputError, match="ZeroDivisionError"):
        Recursion(model, [estimator], 2).moments(POWERS, "float")


@pytest.mark.parametrize("name", [*REWRITES, "SOPE:0"])
@pytest.mark.parametrize("model", ["infinite-variance", "periodic", "changing rewards", "no future"])
def test_a_rewrite_of_sis_has_its_systems(name, model):
    if model == "changing rewards":
        document = cx.load("two-classes").to_dict()
        model = document | {"transitions": [row | {"reward": "t - 2"} for row in document["transitions"]]}
    model = cx.load(ring(3, discount=0) if model == "no future" else model)
    estimator = REWRITES.get(name) or resolve(name).on(model, None)
    assert terms(Recursion(model, [estimator], None).system(2), 7) == Recursion(model, [SIS], 7).expectations(2)


def test_the_trace_says_what_a_recurrence_reads():
    def trace(term):
        return Recursion(cx.load(ring(3)), [summing(term)], None).trace

    assert trace(lambda step: 0 * step.marginal_ratio + step.t - step.t).is_constant
    assert trace(lambda step: step.t * step.marginal_ratio).unknowns == {STEP, STATE_RATIO}
    assert set(trace(lambda step: step.reward and [1, 2][step.t % 2]).changing) == {0}
    right = trace(lambda step: step.marginal_ratio**2 * step.reward).branches[0][0]
    assert right.update[2] == {(2, ()): 1, (1, (STATE_RATIO, STATE_RATIO)): fmpq(36, 25)}


def test_a_polynomial_in_the_step_has_a_system():
    system = Recursion(cx.load(ring(1)), [summing(lambda step: step.t**2)], None).system(1)
    assert terms(system, 6) == [n * (n + 1) * (2 * n + 1) // 6 for n in range(7)]


def test_a_float_made_from_the_step_is_refused():
    with pytest.raises(cx.InputError, match=r"at step 1.*float"):
        cx.moments("ring-5", summing(lambda step: step.t / 2), 3)


def test_traces_that_are_too_long_to_keep_are_made_again(monkeypatch):
    monkeypatch.setattr(walk, "_MAX_KEPT_BITS", 20_000)
    model = cx.load(ring(3))
    assert Recursion(model, [OWN["odd steps"]], 3).moments(POWERS) == by_paths(model, OWN["odd steps"], 3)


@pytest.mark.parametrize("estimator", [IS, PDIS, SIS], ids=lambda estimator: estimator.name)
def test_a_dense_model(estimator):
    rng = np.random.default_rng(1)
    transitions, target, behavior = (
        (1 + rng.multinomial(100 - n[-1], np.ones(n[-1]) / n[-1], n[:-1])) / 100
        for n in ((16, 2, 16), (16, 2), (16, 2))
    )
    model = cx.from_arrays(transitions, rng.integers(-9, 9, (16, 2)), 0, target, behavior, layout="SAS", discount="1/2")
    short, long = Recursion(model, [estimator], 2), Recursion(model, [estimator], 17).expectations(2)
    assert short.moments(POWERS) == by_paths(model, estimator, 2)
    assert Recursion(model, [estimator], 16).expectations(2) == long[:-1]
    with working_precision(120):
        assert_holds(Recursion(model, [estimator], 17).series([(2,)], "arb")[0], long, 80)


def test_a_walk_that_was_refused_is_refused_again():
    recursion = Recursion(cx.load(ring(8)), [SIS], 10**5)
    for _ in range(2):
        with pytest.raises(cx.LimitError, match="shorter horizon"):
            recursion.expectation(2)


def test_floats_follow_the_episodes_that_go_on_when_nearly_all_have_ended(monkeypatch):
    fields = {"transitions": [[[1e-9, 1 - 1e-9]] * 2] * 2, "rewards": [[1, 2], [0, 0]], "start": 0, "terminal": [1]}
    fields |= {"target": [[0.6, 0.4]] * 2, "behavior": [[0.5, 0.5]] * 2}
    with working_precision(80):
        found = Recursion(in_arrays(monkeypatch, **fields), [SIS], 40).moments([(2,)], "float")
    assert_holds(found, Recursion(cx.from_arrays(**fields, layout="SAS"), [SIS], 40).moments([(2,)]), 35)


def test_an_update_on_arrays_is_asked_only_about_steps_at_which_its_state_can_be(monkeypatch):
    """The episode goes round two states, and ends from the second with probability 1/2."""
    fields = {"transitions": [[[0, 1, 0]], [[0.5, 0, 0.5]], [[0, 0, 1]]], "rewards": [0, 0, 0], "start": 0}
    model = in_arrays(monkeypatch, **fields, target="uniform", behavior="uniform", terminal=[2])
    table = {(1, 0): 1, (2, 1): 2, (3, 0): 4, (3, 2): 8, (4, 1): 16, (4, 2): 32}
    found = cx.moments(model, summing(lambda step: table[step.t, step.state]), 4, arithmetic="interval")
    assert (33 in found.mean, 100 in found.variance) == (True, True)  # The sum is 23 or 43.


def one_step(model, estimator, power):
    with working_precision(300):
        return Recursion(model, [estimator], 1).moments([(power,)], "float")[0]


@pytest.mark.parametrize(
    ("term", "power", "shifted"),
    [
        (lambda step: 1, 1, {"start": 1, "behavior": 1, "probability": 1}),
        (lambda step: step.reward, 8, {"start": 1, "behavior": 1, "probability": 1, "reward": 1}),
        (lambda step: step.ratio, 8, {"start": 1, "target": 1, "behavior": -1, "probability": 1}),
    ],
    ids=["probabilities", "rewards", "ratios"],
)
def test_an_array_model_may_be_off_by_its_stated_error(monkeypatch, term, power, shifted):
    """Every number is 1, and is read as far from that as is allowed."""
    error = 2.0**-12
    monkeypatch.setattr(branches, "RELATIVE_ERROR", error)
    model = in_arrays(monkeypatch, transitions=[[[1]]], rewards=[[1]], start=0, target=[[1]], behavior=[[1]])
    read = {name: getattr(model.numbers, name) / (1 + sign * error) for name, sign in shifted.items()}
    vars(model)["numbers"] = model.numbers._replace(**read)
    assert one_step(model, summing(term), power).contains(1)
    steps = arrays.ArraySteps(model, [summing(term)], 1)
    (flows,) = steps._parts[0].flows([(2,) * power], [])
    flow = next(flow for flow in flows if flow.key[0] == (1,) * power)
    assert all(
        holds(matrix, 1) for matrix in (flow.weights, flow.moves, branches.ArrayBranches(model).weights(["behavior"]))
    )
    with working_precision(300):
        assert steps.ends(float_arithmetic(1))[0].total().contains(1)


def holds(matrix, true):
    middle, size = (Fraction(part[0, 0]) * Fraction(2) ** matrix.exponent for part in (matrix.middle, matrix.size))
    return abs(middle - true) <= Fraction(matrix.error) * size


@pytest.mark.parametrize(("rewards", "power"), [([1] + [1e-16] * 127, 1), ([1.1], 60), ([1.3], 60)])
def test_sums_and_powers_of_rewards_are_taken_with_their_rounding(monkeypatch, rewards, power):
    monkeypatch.setattr(branches, "RELATIVE_ERROR", 0)
    size = len(rewards)
    fields = {"transitions": np.full((size, 1, size), 1 / size), "start": 0, "target": np.ones((size, 1))}
    model = in_arrays(monkeypatch, **fields, rewards=np.tile(rewards, (size, 1, 1)), behavior=fields["target"])
    moves = branches.ArrayBranches(model).moves(power, stays=True)
    assert holds(moves, sum(Fraction(reward) ** power for reward in rewards) / size)


def test_numbers_past_the_range_of_floats_are_refused(monkeypatch):
    fields = {"transitions": [[[1], [1]]], "start": 0, "target": [[0.5, 0.5]], "behavior": [[0.5, 0.5]]}
    with pytest.raises(cx.LimitError, match="span more than float64"):
        one_step(in_arrays(monkeypatch, **fields, rewards=[[1e-39, 1]]), ON, 10)
    tiny = summing(lambda step: Fraction(1, 10**400) ** step.action)
    with pytest.raises(cx.LimitError, match="span more than float64"):
        one_step(in_arrays(monkeypatch, **fields, rewards=[[1, 1]]), tiny, 1)


@pytest.mark.parametrize(("seed", "discount"), [(0, "9/10"), (1, 1), (2, 0), (3, "1/2")])
@pytest.mark.parametrize("name", ["DR", "DRL"])
def test_the_efficiency_bounds_of_an_array_model(monkeypatch, name, seed, discount):
    fields = small_arrays(seed) | {"discount": discount}
    with working_precision(80):
        found = enclosed_bound(in_arrays(monkeypatch, **fields), 3, markov=name == "DRL")
    assert_holds(
        [found], [Solver(cx.from_arrays(**fields, layout="SAS"), 3, "paths").exact(resolve(name)).variance], 35
    )


def test_the_true_q_on_an_array_model_needs_coverage(monkeypatch):
    fields = small_arrays(0) | {"horizon": 3}
    found = cx.variance(in_arrays(monkeypatch, **fields), "DR", episodes=2, arithmetic="interval")
    assert Fraction(str(cx.variance(cx.from_arrays(**fields, layout="SAS"), "DR", engine="paths"))) / 2 in found
    with pytest.raises(cx.LimitError, match="covers the target"):
        cx.variance(in_arrays(monkeypatch, **fields | {"behavior": [[1, 0]] * 3}), "DR", arithmetic="interval")
