"""Small models for the tests of claims."""

import cisexact as cx


def judged(model, claim, horizons=None, **options):
    (judgment,) = cx.check(model, claim, horizons, **options).claims.values()
    return judgment


def _two_actions(chance):
    return {"a": chance, "b": f"1 - {chance}"}


def bandit(rewards, target, **extra):
    rows = [{"state": "s", "action": a, "next": "s", "reward": r} for a, r in zip("ab", rewards, strict=True)]
    policies = {"target": {"s": _two_actions(target)}, "behavior": "uniform"}
    return {"horizon": 3, "start": "s", "transitions": rows, **policies, **extra}


def leaky(target, behavior, reward=1, recurrent_reward=1, **extra):
    """Action a stays in the first state and earns ``reward``. Action b leads to a bandit, which it never leaves."""
    moves = [("s", "a", "s", reward), ("s", "b", "u", 0), ("u", "a", "u", recurrent_reward), ("u", "b", "u", 0)]
    return {
        "horizon": 3,
        "start": "s",
        "transitions": [dict(zip(("state", "action", "next", "reward"), move, strict=True)) for move in moves],
        "target": {"s": _two_actions(target), "u": _two_actions("3/4")},
        "behavior": {"s": _two_actions(behavior), "u": _two_actions("1/2")},
        **extra,
    }
