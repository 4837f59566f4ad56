"""ring(n): start in state 0; each action moves its way with probability 9/10 or else stays; acting in 0 pays 1."""

import cisexact as cx

MOVES = {"right": 1, "left": -1}


def ring(size, symbolic=False):
    """The target goes right with probability 3/5 and the behavior with 1/2, or with p and q if ``symbolic``."""
    transitions = [
        {"state": f"s{s}", "action": action, "next": f"s{to % size}", "probability": chance, "reward": int(s == 0)}
        for s in range(size)
        for action, move in MOVES.items()
        for to, chance in ((s + move, "9/10"), (s, "1/10"))
    ]
    target, behavior = ("p", "q") if symbolic else ("3/5", "1/2")
    return {
        "start": "s0",
        "transitions": transitions,
        "parameters": {"p": "(0, 1)", "q": "(0, 1)"} if symbolic else {},
        "target": {"*": {"right": target, "left": f"1 - {target}"}},
        "behavior": {"*": {"right": behavior, "left": f"1 - {behavior}"}},
    }


def label(size, horizon, symbolic=False):
    return f"ring({size}){' in p and q' if symbolic else ''}, T = {horizon}"


def variance_call(estimator, size, horizon, symbolic=False):
    """The timed call, on a freshly loaded model."""
    moments, model = cx.moments, cx.load(ring(size, symbolic))
    return lambda: moments(model, estimator, horizon=horizon).to_dict()["variance"]
