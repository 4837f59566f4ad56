from pathlib import Path

import cisexact as cx

CORRIDOR = Path(__file__).parent / "models" / "corridor.cisexact.toml"


def test_per_decision_weights_can_hurt():
    cx.assert_holds("counterexample-a", "Var(IS) < Var(PDIS)")


def test_self_normalising_pays_on_ten_episodes():
    cx.assert_holds("coin", "MSE(WIS) < MSE(IS)", "2..4", episodes=10)


def test_our_estimator_is_unbiased():
    def ours(episode):
        weight, estimate = 1, 0
        for ratio, reward in zip(episode.ratios, episode.discounted_rewards, strict=True):
            weight *= ratio
            estimate += weight * reward
        return estimate

    cx.assert_holds(CORRIDOR, "Bias(ours) == 0", "1..6", estimators=[ours])
