import random
import sys

import gymnasium
import numpy as np
import pytest
from sympy import Rational

import cisexact as cx


def test_frozen_lake_at_an_infinite_horizon():
    model = cx.load("gym:FrozenLake-v1")
    assert (model.horizon, len(model.states), len(model.terminal)) == (100, 16, 5)
    assert cx.moments(model, "ON", "inf").value == Rational(483, 34649)


@pytest.mark.parametrize(
    ("name", "options", "horizon"),
    [
        ("FrozenLake-v1", {"is_slippery": False}, 8),
        ("CliffWalking-v1", {}, 15),
        ("CliffWalkingSlippery-v1", {}, 6),
        ("Taxi-v4", {"is_rainy": True}, 4),
    ],
)
def test_moments_agree_with_stepping_the_environment(name, options, horizon):
    """The environment's own step function is the other route: it never reads our tables."""
    env, episodes = gymnasium.make(name, **options), 200
    model = cx.from_gymnasium(env, horizon=horizon).replace(target="greedy:0.2")
    exact, rng, returns = cx.moments(model, "ON"), random.Random(0), []
    rows = {
        state: [float(choice.target) for choice in row] for state, row in zip(model.states, model.table(1), strict=True)
    }
    for episode in range(episodes):
        state, total = env.reset(seed=episode)[0], 0
        for _ in range(horizon):
            state, reward, terminated, *_ = env.step(rng.choices(range(len(rows[state])), rows[state])[0])
            total += reward
            if terminated:
                break
        returns.append(total)
    assert abs(np.mean(returns) - float(exact.mean)) <= 4 * float(exact.variance / episodes) ** 0.5


def test_the_flag_ends_an_episode_even_where_the_state_has_rows():
    assert cx.moments(cx.from_gymnasium("CliffWalking-v1", "greedy", horizon=50), "ON").mean == -13


def test_a_state_that_only_sometimes_ends_the_episode():
    class Own:
        initial_state_distrib = (1,)
        P = ([[(0.5, 0, 1, True), (0.5, 0, 1, False), (0.0, 7, 9, False)]],)

    assert cx.moments(cx.from_gymnasium(Own()), "ON", "inf").mean == 2


def test_a_policy_array_has_a_row_for_each_observation():
    down_then_right = np.array([1, 0, 0, 0, 1, 0, 0, 0, 2, 1, 0, 0, 0, 2, 2, 0])
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    for policy in (down_then_right, np.eye(4)[down_then_right], lambda state: down_then_right[state]):
        assert cx.moments(cx.from_gymnasium(env, policy), "ON").mean == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "gym:FrozenLak-v1", "FrozenLake"),
        (lambda: "gym:FrozenLake-v0", "deprecated"),
        (lambda: "gym:Blackjack-v1", "no transition table"),
        (lambda: "gym:os:Taxi-v4", "module to import"),
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle"),
        (lambda: gymnasium.wrappers.ClipReward(gymnasium.make("Taxi-v4"), 0, 1), "ClipReward"),
    ],
)
def test_what_cannot_be_read_is_named(make, message):
    with pytest.raises(cx.InputError, match=message):
        cx.load(make())


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(cx.InputError, match="pip install gymnasium"):
        cx.load("gym:FrozenLake-v1")


def test_a_policy_that_is_left_uniform_is_noted():
    model = cx.from_gymnasium("FrozenLake-v1", target="greedy", horizon=2)
    assert ["the behavior is uniform" in note for note in model.notes] == [True]
    assert model.replace(behavior="uniform").notes == ()


def test_a_later_start_never_meets_a_state_that_ends_only_other_episodes():
    class Own:
        initial_state_distrib = (1, 0, 0, 0)
        P = ([[(1, 1, 1, True)]], [[(1, 1, 5, False)]], [[(1, 1, 0, False)]], [[(1, 0, 2, False)]])

    model = cx.from_gymnasium(Own(), horizon=3)
    assert cx.moments(model.replace(start=3), "ON").mean == 3
    for start in (1, 2, "uniform"):
        with pytest.raises(cx.InputError, match="from_gymnasium"):
            model.replace(start=start)
    assert cx.moments(cx.from_gymnasium(Own(), horizon=3, start=2), "ON").mean == 10
