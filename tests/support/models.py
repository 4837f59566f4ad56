"""Model documents for tests: the ring family, and seeded random models."""

import random
from fractions import Fraction

from hypothesis import strategies as st


def ring(n, p="3/5", q="1/2", **extra):
    """n states; a move succeeds with probability 9/10, and acting in the first state earns 1."""
    transitions = [
        {"state": f"s{i}", "action": action, "next": f"s{j % n}", "probability": chance, "reward": int(i == 0)}
        for i in range(n)
        for action, move in (("right", 1), ("left", -1))
        for j, chance in ((i + move, "9/10"), (i, "1/10"))
    ]
    return {
        "start": "s0",
        "transitions": transitions,
        "target": {"*": {"right": p, "left": f"1 - ({p})"}},
        "behavior": {"*": {"right": q, "left": f"1 - ({q})"}},
        **extra,
    }


def random_law(rng, size, *, zeros=False):
    weights = [rng.randint(0 if zeros else 1, 3) for _ in range(size)]
    if not any(weights):
        weights[rng.randrange(size)] = 1
    return [Fraction(weight, sum(weights)) for weight in weights]


def random_model(
    seed, *, states=3, rewards=(-1, 0, 0, 1, "1/2", 3), coverage=True, terminal=True, discounts=(1, 1, "1/2", "9/10", 0)
):
    """Up to ``states`` states with their own actions, rewards tied to the next state, and perhaps a terminal state."""
    rng = random.Random(seed)
    names = [f"s{i}" for i in range(rng.randint(1, states))]
    ends = ["end"] if terminal and rng.random() < 0.4 else []
    transitions, target, behavior = [], {}, {}
    for state in names:
        actions = "abc"[: rng.choice((1, 2, 2, 2, 3))]
        target[state] = dict(zip(actions, random_law(rng, len(actions), zeros=rng.random() < 0.3), strict=True))
        behavior[state] = dict(zip(actions, random_law(rng, len(actions), zeros=not coverage), strict=True))
        for action in actions:
            for chance in random_law(rng, rng.randint(1, 2)):
                row = {"state": state, "action": action, "next": rng.choice(names + ends)}
                transitions.append(row | {"probability": chance, "reward": rng.choice(rewards)})
    return {
        "discount": rng.choice(discounts),
        "start": dict(zip(names, random_law(rng, len(names), zeros=True), strict=True)),
        "terminal": ends if any(row["next"] == "end" for row in transitions) else [],
        "transitions": transitions,
        "target": target,
        "behavior": behavior,
    }


def with_step(document):
    """The same model with rewards and policies that depend on t."""
    return document | {
        "transitions": [row | {"reward": f"({row['reward']}) * (1/2)^t + t - 1"} for row in document["transitions"]],
        "target": {state: _mixed(row, "1/t") for state, row in document["target"].items()},
    }


def with_parameters(document):
    """The same model with p in the target and the rewards, and q in the behavior."""
    return document | {
        "parameters": {"p": "(0, 1)", "q": "(0, 1)"},
        "transitions": [row | {"reward": f"({row['reward']}) * p"} for row in document["transitions"]],
        "target": {state: _mixed(row, "p") for state, row in document["target"].items()},
        "behavior": {state: _mixed(row, "q") for state, row in document["behavior"].items()},
    }


def _mixed(row, share):
    return {action: f"({share}) * {chance} + (1 - {share}) / {len(row)}" for action, chance in row.items()}


seeds = st.integers(0, 10**6)
documents = st.builds(random_model, seeds)
