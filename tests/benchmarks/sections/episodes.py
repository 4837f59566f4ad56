"""Enclosures of WIS at many episodes, and the exact moments of TIS at a long horizon."""

from harness import Check, duration, measure, memory

import cisexact as cx

LAKE = {"target": "greedy:0.1", "behavior": "greedy:0.3"}
WORK = [  # the model, its changes, the estimator, the episodes, and the seconds to stay under
    ("circle", {"horizon": 10}, "WIS", 100, 1),
    ("circle", {"horizon": 10}, "WIS", 10**9, 1),
    ("gym:FrozenLake-v1", {"horizon": 50, **LAKE}, "WIS", 100, 30),
    ("coin", {"horizon": 200}, "TIS:2", 1, 10),
]


def enclosing_call(source, changes, estimator, episodes):
    model = cx.load(source).replace(**changes)
    return lambda: cx.variance(model, estimator, episodes=episodes, arithmetic="interval").digits


def rows():
    for source, changes, estimator, episodes, target in WORK:
        found = measure(enclosing_call, source, changes, estimator, episodes)
        yield {
            "Work": f"Var {estimator}, {source}, T = {changes['horizon']}, n = {episodes:,}",
            "Time": Check(duration(found.seconds), found.seconds < target),
            "Digits": Check(str(found.answer), found.answer >= 12),
            "Memory": memory(found),
        }
