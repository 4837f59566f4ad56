"""The battery, measured by mutation: it catches every planted fault, and passes right code."""

import math

import numpy as np
import pytest

import cisexact as cx
from support.array_estimators import FAULTS, NAMES, build


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "options", [{}, {"logs": True}, {"real": np.float32}, {"real": np.float32, "logs": True}], ids=str
)
def test_right_code_passes(name, options):
    cx.assert_estimator(build(name, **options), name, inputs="arrays")


def test_float32_is_seen_through_a_conversion():
    single = build("DR", real=np.float32)
    cx.assert_estimator(lambda data: float(single(data)), "DR", inputs="arrays")
    with pytest.raises(AssertionError):
        cx.assert_estimator(single, "DR", inputs="arrays", tolerance=1e-9)


CAUSES = {
    "discount from gamma": "the discount starts at γ",
    "no discount": "the discount is ignored",
    "terminating reward lost": "the reward on the terminating step is lost",
    "batch summed": "the batch is summed",
    "batch averaged twice": "the batch is averaged twice",
    "normalised by the sum": "the batch is averaged twice",
    "Q ignored": "it computes PDIS",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_caught_and_never_misnamed(fault):
    with pytest.raises(AssertionError) as failure:
        cx.assert_estimator(build(*FAULTS[fault]), FAULTS[fault][0], inputs="arrays")
    guess = str(failure.value).partition("Perhaps ")[2]
    assert guess.startswith(CAUSES[fault]) if fault in CAUSES else not guess
    assert ("too small for a float" in str(failure.value)) == (fault == "underflow")


def snips(episodes):
    weights = [episode.ratios[0] for episode in episodes]
    (rewards,) = zip(*(episode.rewards for episode in episodes), strict=True)
    return sum(w * r for w, r in zip(weights, rewards, strict=True)) / sum(weights) if any(weights) else None


def test_bandit_code_and_any_answer_to_zero_over_zero():
    cx.assert_estimator(snips, "WIS", inputs="episodes", horizon=1, undefined="any")
    with pytest.raises(AssertionError, match='undefined="any"'):
        cx.assert_estimator(snips, "WIS", inputs="episodes", horizon=1)
    with pytest.raises(AssertionError, match="horizon=1"):
        cx.assert_estimator(snips, "WIS", inputs="episodes", undefined="any")


def test_the_reference_may_be_a_function_of_a_batch():
    def wis(episodes):
        weights = [math.prod(episode.ratios) for episode in episodes]
        return sum(w * e.discounted_return for w, e in zip(weights, episodes, strict=True)) / sum(weights)

    for reference in (wis, build("WIS", logs=True)):
        cx.assert_estimator(build("WIS"), reference, inputs="arrays", horizon=3)
        with pytest.raises(AssertionError):
            cx.assert_estimator(build("IS"), reference, inputs="arrays", horizon=1)


def test_other_kinds_of_reference():
    cx.assert_estimator(lambda episode: episode.discounted_return, "ON", floats=True)
    each = cx.conditional_is(lambda episode: episode)
    cx.assert_estimator(lambda e: math.prod(e.ratios) * e.discounted_return, each, floats=True)


@pytest.mark.parametrize("options", [{"horizon": 0}, {"undefined": "nan"}, {"tolerance": 2}, {"inputs": "array"}])
def test_bad_options(options):
    with pytest.raises(cx.InputError):
        cx.assert_estimator(snips, "WIS", **options)
