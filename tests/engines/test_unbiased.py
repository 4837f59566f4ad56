"""A trace proves an estimator unbiased only if it is, as sums over paths find."""

from fractions import Fraction

import pytest

import cisexact as cx
from cisexact.engines.linear.tracing import Trace
from cisexact.engines.linear.unbiased import is_unbiased
from cisexact.engines.solver import Solver
from cisexact.estimators.builtin.classical import IS, ON, PDIS, SIS
from support.models import ring

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")
MODEL = ring(3, discount="9/10")


def own(gain, factor, start=(1, 0), keep=lambda step: 1, **keywords):
    def update(x, step):
        return {"g": x["g"] * factor(step), "total": keep(step) * x["total"] + x["g"] * gain(step)}

    recurrence = cx.Recurrence(dict(zip(("g", "total"), start, strict=True)), update, "total")
    return cx.Estimator("own", recurrence=recurrence, **keywords)


def per_decision(**changes):
    parts = {"gain": lambda step: step.ratio * step.reward, "factor": lambda step: step.ratio * step.discount}
    return own(**parts | changes)


def marginal(**changes):
    parts = {"gain": lambda step: step.marginal_ratio * step.reward, "factor": lambda step: step.discount}
    return own(**parts | changes)


def proved_and_true(model, estimator):
    model = cx.load(model)
    bias = Solver(model, 3, "paths").exact(estimator).bias
    assert Solver(model, 3).exact(estimator).bias == bias
    return is_unbiased(Trace(model, [estimator], 3)), bias == 0


@pytest.mark.parametrize(
    "estimator", [IS, PDIS, SIS, ON, per_decision(), marginal(), per_decision(keep=lambda step: step.ratio)]
)
def test_each_form_is_recognized(estimator):
    assert proved_and_true(MODEL, estimator) == (True, True)


@pytest.mark.parametrize(
    "estimator",
    [
        per_decision(start=(2, 0)),
        per_decision(start=(1, 1)),
        per_decision(keep=lambda step: Fraction(1, 2)),
        per_decision(keep=lambda step: step.ratio**2),
        per_decision(keep=lambda step: step.ratio if step.action == "right" else 1),
        per_decision(keep=lambda step: step.ratio, policy="target"),
        per_decision(gain=lambda step: step.ratio**2 * step.reward),
        per_decision(gain=lambda step: step.ratio * step.reward * (step.next_state != "s1")),
        per_decision(gain=lambda step: step.ratio * step.reward * (step.t != 2 or step.state != "s0")),
        per_decision(factor=lambda step: step.ratio),
        per_decision(policy="target"),
        marginal(factor=lambda step: step.ratio * step.discount),
        marginal(gain=lambda step: step.marginal_ratio / step.ratio * step.reward, policy="target"),
        marginal(gain=lambda step: step.ratio * step.reward, unbiased=True),
    ],
)
def test_a_near_miss_is_not(estimator):
    assert proved_and_true(MODEL, estimator) == (False, False)


@pytest.mark.parametrize("estimator", [IS, PDIS, SIS])
def test_nor_is_any_without_coverage(estimator):
    assert proved_and_true(MODEL | {"behavior": {"*": {"right": 1}}}, estimator) == (False, False)
