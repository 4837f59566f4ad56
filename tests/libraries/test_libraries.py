"""What the battery finds in three published libraries. These tests are outside the default run:

pip install scope-rl==0.2.1 vw-estimators==0.2.2 && pip install --no-deps --ignore-requires-python obp==0.5.7
pytest tests/libraries
"""

from importlib.metadata import version

import numpy as np
import pytest
from estimators.bandits import ips, snips
from obp import ope as bandit
from scope_rl.ope import discrete

import cisexact as cx

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def scope_rl(estimator):
    def run(data):
        values = (data["evaluation_policy_action_dist"] * data["state_action_value_prediction"]).sum(axis=1)
        first = values[:: data["step_per_trajectory"]]
        return estimator.estimate_policy_value(**data, n_step_pdis=0, initial_state_value_prediction=first)

    return run


def obp(estimator):
    return lambda data: estimator.estimate_policy_value(
        reward=data["reward"],
        action=data["action"],
        pscore=data["pscore"],
        action_dist=data["evaluation_policy_action_dist"][:, :, None],
        estimated_rewards_by_reg_model=data["state_action_value_prediction"][:, :, None],
    )


def vw(kind):
    def run(data):
        estimator = kind()
        for row in zip(data["pscore"], data["reward"], data["evaluation_policy_pscore"], strict=True):
            estimator.add_example(*row)
        return estimator.get()

    return run


def test_the_versions():
    assert [version(name) for name in ("scope-rl", "obp", "vw-estimators")] == ["0.2.1", "0.5.7", "0.2.2"]


@pytest.mark.parametrize(
    ("function", "reference"),
    [
        (obp(bandit.InverseProbabilityWeighting()), "IS"),
        (obp(bandit.DoublyRobust()), "DR"),
        (obp(bandit.SelfNormalizedInverseProbabilityWeighting()), "WIS"),
        (obp(bandit.SelfNormalizedDoublyRobust()), "WDR"),
        (vw(ips.Estimator), "IS"),
        (vw(snips.Estimator), "WIS"),
    ],
)
def test_the_bandit_libraries_pass(function, reference):
    cx.assert_estimator(function, reference, inputs="arrays", horizon=1, undefined="any")


@pytest.mark.parametrize(
    ("kind", "reference"),
    [
        (discrete.TrajectoryWiseImportanceSampling, "IS"),
        (discrete.PerDecisionImportanceSampling, "PDIS"),
        (discrete.DoublyRobust, "DR"),
    ],
)
def test_scope_rl_is_right_but_for_underflow(kind, reference):
    cx.assert_estimator(scope_rl(kind()), reference, inputs="arrays", horizon=8)
    with pytest.raises(AssertionError, match="only on the long episode"):
        cx.assert_estimator(scope_rl(kind()), reference, inputs="arrays")


def test_scope_rl_marginal_is_passes():
    cx.assert_estimator(scope_rl(discrete.StateActionMarginalIS()), "SIS", inputs="arrays")


@pytest.mark.parametrize(
    ("kind", "reference"), [(discrete.SelfNormalizedTIS, "WIS"), (discrete.SelfNormalizedPDIS, "WPDIS")]
)
def test_scope_rl_adds_a_small_number_to_its_normaliser(kind, reference):
    def shifted(data):
        steps = data["step_per_trajectory"]
        weights = (data["evaluation_policy_pscore"] / data["pscore"]).reshape(-1, steps).cumprod(axis=1)
        weights = weights[:, -1:] if reference == "WIS" else weights
        rewards = data["reward"].reshape(-1, steps) * data["gamma"] ** np.arange(steps)
        return (weights / (weights.mean(axis=0) + 1e-10) * rewards).sum(axis=1).mean()

    with pytest.raises(AssertionError, match="random"):
        cx.assert_estimator(scope_rl(kind()), reference, inputs="arrays", horizon=8)
    cx.assert_estimator(scope_rl(kind()), shifted, inputs="arrays", horizon=8)


def test_scope_rl_drl_ignores_the_discount():
    with pytest.raises(AssertionError, match="the discount is ignored"):
        cx.assert_estimator(scope_rl(discrete.DoubleReinforcementLearning()), "DRL", inputs="arrays")


def test_scope_rl_marginal_dr_is_biased():
    function = scope_rl(discrete.StateActionMarginalDR())
    with pytest.raises(AssertionError, match="critic"):
        cx.assert_estimator(function, "DRL", inputs="arrays")
    moves = [{"state": "s", "action": action, "next": "s"} for action in "ab"]
    tables = {"target": "uniform", "behavior": "uniform", "q_estimate": {"*": 1}}
    model = {"horizon": 2, "discount": "1/2", "start": "s", "transitions": moves, **tables}
    found = cx.audit(function, model, inputs="arrays")
    assert (found.value, found.mean) == (0, -0.25)
