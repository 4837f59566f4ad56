"""Audits, the battery against each known fault, and samples."""

import json
import math
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from sympy import Rational

import cisexact as cx
from cisexact.cli import main
from support.array_estimators import build
from support.models import documents, random_model, with_step


def pdis(episode, fault=None):
    target = behavior = 1
    estimate, steps = (
        0,
        list(zip(episode.target_probabilities, episode.behavior_probabilities, episode.rewards, strict=True)),
    )
    weight = 1
    for t, (p, q, reward) in enumerate(steps[:-1] if fault == "last step" else steps):
        target, behavior = target * p, behavior * q
        weight *= math.log(p) / q if fault == "logarithms" and p else p / q
        if fault == "underflow":
            weight = np.float64(target) / behavior
        if not (fault == "terminating" and episode.next_states[t] == "end"):
            estimate += episode.discount ** (t + (fault == "discount")) * weight * reward
    return estimate


def doubly_robust(episode, forward=False):
    """With Q = 0."""
    estimate, steps = 0, list(zip(episode.ratios, episode.rewards, strict=True))
    for ratio, reward in steps if forward else reversed(steps):
        estimate = ratio * (reward + episode.discount * estimate)
    return estimate


def on_arrays(data, name, fault=None):
    horizon = data["step_per_trajectory"]
    target = data["evaluation_policy_action_dist"][np.arange(len(data["action"])), data["action"]]
    ratios = np.where(data["padding"] & (fault == "padding"), 0.5, target / data["pscore"]).reshape(-1, horizon)
    rewards = data["reward"].reshape(-1, horizon) * data["gamma"] ** np.arange(horizon)
    states = data["state_marginal_importance_weight"].reshape(-1, horizon)
    weights = {"IS": ratios.prod(axis=1, keepdims=True), "SIS": states * (1 if fault == "no ratio" else ratios)}[name]
    values = (weights * rewards).sum(axis=1)
    if fault == "short":
        values[data["padding"].reshape(-1, horizon).any(axis=1)] = 0
    return values.mean() / (len(values) if fault == "twice" else 1)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("correct", "fault", "reference", "options", "finding"),
    [
        (pdis, {"fault": "last step"}, "PDIS", {}, "bandit: .* gives 0, not 3/2"),
        (pdis, {"fault": "terminating"}, "PDIS", {}, "terminating: .* gives 0, not 3/2"),
        (
            partial(on_arrays, name="SIS"),
            {"fault": "no ratio"},
            "SIS",
            {"inputs": "arrays"},
            "bandit: .* gives 1.0, not 3/2",
        ),
        (partial(on_arrays, name="IS"), {"fault": "twice"}, "IS", {"inputs": "arrays"}, "batch: .* gives 0.5, not 1"),
        (partial(on_arrays, name="IS"), {"fault": "padding"}, "IS", {"inputs": "arrays"}, "lengths: "),
        (partial(on_arrays, name="IS"), {"fault": "short"}, "IS", {"inputs": "arrays"}, "lengths: "),
        (pdis, {"fault": "logarithms"}, "PDIS", {"floats": True}, "bandit: .* gives -0.5"),
        (doubly_robust, {"forward": True}, "DR", {}, "order: .* gives 1, not 2"),
        (pdis, {"fault": "discount"}, "PDIS", {}, "discount: .* gives 3/4, not 3/2"),
        (pdis, {"fault": "underflow"}, "PDIS", {"floats": True}, r":\n- long: .* gives nan, not 120"),
    ],
)
def test_the_battery_catches_each_fault_and_passes_the_correct_version(correct, fault, reference, options, finding):
    cx.assert_estimator(correct, reference, **options)
    with pytest.raises(AssertionError, match=finding):
        cx.assert_estimator(partial(correct, **fault), reference, **options)


def test_the_small_cases():
    assert cx.audit(partial(pdis, fault="last step"), "theorem-6-bandit").mean == 0
    assert cx.audit(partial(on_arrays, name="SIS", fault="no ratio"), "theorem-6-bandit", inputs="arrays").mean == 0.5


@settings(max_examples=15)
@given(documents)
def test_an_audit_equals_the_engine(document):
    found, exact = cx.audit(pdis, document, "PDIS", horizon=3), cx.moments(document, "PDIS", 3)
    assert (found.mean, found.bias, found.variance) == (exact.mean, 0, exact.variance)
    assert (found.matches, found.unbiased, found.tolerance) == (True, True, None)
    floats = cx.audit(partial(on_arrays, name="SIS"), document, "SIS", horizon=2, inputs="arrays")
    assert floats.variance == pytest.approx(float(cx.variance(document, "SIS", 2)), abs=1e-9)
    assert (floats.matches, floats.unbiased, floats.tolerance) == (True, True, 1e-9)


def test_a_batch():
    def wis(episodes):
        weights = [math.prod(episode.ratios) for episode in episodes]
        return sum(w * e.discounted_return for w, e in zip(weights, episodes, strict=True)) / sum(weights)

    found = cx.audit(wis, "theorem-6-bandit", "WIS", episodes=2, inputs="episodes")
    assert (found.mean, found.matches, found.unbiased) == (Rational(5, 8), True, False)


def test_the_smallest_differing_episode_is_shown():
    found = cx.audit(pdis, "same-next-state", "IS")
    assert [len(episode) for episode in found.difference.episodes] == [2]
    assert "It differs from IS: on the episode s1 -a/" in str(found)
    assert json.loads(found.render("json"))["matches"] is False


def test_a_crash_is_a_failure_with_its_episode():
    with pytest.raises(AssertionError, match=r"bandit: .*on the episode s -a/1-> s \(cut off\): IndexError"):
        cx.assert_estimator(lambda episode: episode.rewards[1], "PDIS")
    with pytest.raises(cx.LimitError, match="fewer episodes"):
        cx.audit(pdis, "counterexample-a", episodes=300)


@pytest.mark.parametrize("document", [random_model(5), with_step(random_model(11)), "same-next-state"])
def test_samples_agree_with_their_exact_answers(document):
    drawn = cx.sample(document, 40_000, 3, seed=1)
    for name in ("IS", "SIS"):
        exact = drawn.exact.estimators[name]
        assert abs(on_arrays(drawn.arrays, name) - float(exact.mean)) <= 4 * float(exact.variance) ** 0.5 + 1e-12
    again, other = (cx.sample(document, 40_000, 3, seed=seed).arrays for seed in (1, 2))
    assert np.array_equal(again["reward"], drawn.arrays["reward"])
    assert not np.array_equal(other["reward"], drawn.arrays["reward"])


def test_the_sample_command_writes_plain_arrays(tmp_path):
    out = tmp_path / "episodes.npz"
    assert (
        CliRunner().invoke(main, ["sample", "counterexample-a", "--episodes", "10", "--out", str(out)]).exit_code == 0
    )
    with np.load(out) as data:
        assert data["reward"].shape == (20,)
        assert Fraction(json.loads(str(data["exact"]))["estimators"]["IS"]["variance"]) == Fraction(3, 250)


def test_the_reference_reads_the_q_of_the_arrays():
    for model in (cx.load("coin"), cx.load("coin").replace(q_estimate="2,3")):
        assert cx.audit(build("DR"), model, "DR", inputs="arrays").matches


def test_multisets():
    def wis(episodes):
        weights = [math.prod(episode.ratios) for episode in episodes]
        return sum(w * e.discounted_return for w, e in zip(weights, episodes, strict=True)) / sum(weights)

    with pytest.raises(cx.LimitError, match="ordered=False"):
        cx.audit(wis, "counterexample-a", episodes=10, inputs="episodes")
    found = cx.audit(wis, "counterexample-a", "WIS", episodes=10, inputs="episodes", ordered=False)
    assert (found.samples, found.matches) == (286, True)
    assert found.variance == cx.variance("counterexample-a", "WIS", episodes=10)
    assert cx.audit(pdis, "counterexample-a", episodes=10).variance == Rational(153, 6250)


def test_a_gradient_and_a_baseline_against_their_truths():
    def score(episode):
        pairs = zip(episode.actions, episode.target_probabilities, strict=True)
        return math.prod(episode.ratios) * sum(1 / p if action == "a" else -1 / p for action, p in pairs)

    found = cx.audit(lambda e: (score(e) * e.discounted_return, score(e)), "coin", horizon=4, truth=[4, 0])
    assert (found.unbiased, found.bias, found.variance[0]) == (True, (0, 0), Rational(1455, 2))
    assert json.loads(found.render("json"))["mean"] == ["4", "0"]
    assert "<lambda>[1]" in str(found)
    assert cx.audit(score, cx.load("coin").free("p"), truth="p").bias == -cx.parse("p")
    assert cx.audit(lambda e: 1, "coin", truth="1/4").bias == cx.parse("3/4")
    floats = cx.audit(lambda e: np.array([score(e), 0.1]), "coin", floats=True, truth=np.array([0, 0.1]))
    assert floats.unbiased
    for truth in ([1, 2], math.inf, object()):
        with pytest.raises(cx.InputError, match="truth"):
            cx.audit(score, "coin", truth=truth)


def test_too_many_paths_show_the_way_by_a_statistic():
    with pytest.raises(cx.LimitError, match="Statistic"):
        cx.audit(pdis, "coin", horizon=100)


def test_a_sample_holds_the_q_of_its_exact_answers():
    """On coin, each later step is worth 3/4 to the target."""
    drawn = cx.sample("coin", 2, estimators=iter(["DR"]))
    expected = [[1 + left * 0.75, left * 0.75] for left in (2, 1, 0)] * 2
    assert drawn.arrays["state_action_value_prediction"].tolist() == expected
    assert drawn.exact.estimators["DR"].variance == 0
    assert not cx.sample("coin", 2).arrays["state_action_value_prediction"].any()


@pytest.mark.parametrize(("kind", "reward"), [(float, "1/10^10"), (np.float32, "1/10^5")])
def test_tiny_rewards_do_not_hide_a_fault_in_floats(kind, reward):
    rows = [{"state": "s", "action": a, "next": "s", "reward": r} for a, r in (("a", reward), ("b", 0))]
    model = {"start": "s", "transitions": rows, "target": {"s": {"a": "2/3", "b": "1/3"}}, "behavior": "uniform"}
    for factor in (1, 2, 0):
        found = cx.audit(lambda episode, c=factor: kind(c * pdis(episode)), model, "PDIS", horizon=2)
        assert (found.unbiased, found.matches) == (factor == 1,) * 2
