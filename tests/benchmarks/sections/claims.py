"""All twelve claims: at many horizons, on a dense model, and for every horizon on random ergodic models."""

import os
import random
from fractions import Fraction
from time import process_time

from harness import Check, duration, measure, memory
from peers.dense import dense
from rings import ring

import cisexact as cx

MODELS = int(os.environ.get("CISEXACT_MODELS", "40"))


def ring_call(size):
    model = cx.load(ring(size))
    return lambda: cx.check(model, horizons="1..200").to_dict()["passed"]


def dense_call(*shape):
    model = cx.from_arrays(**dense(*shape), layout="SAS", horizon=10)
    return lambda: cx.check(model).to_dict()["passed"]


def random_law(rng, size):
    weights = [rng.randint(1, rng.choice((3, 9))) for _ in range(size)]
    return [Fraction(weight, sum(weights)) for weight in weights]


def random_document(rng):
    """Up to 5 states. Sparse rows make many of them periodic, or give them transient states."""
    states, fan = [f"s{i}" for i in range(rng.randint(1, 5))], rng.choice((1, 2, 5))
    transitions, target, behavior = [], {}, {}
    for state in states:
        actions = "abc"[: rng.choice((2, 2, 3))]
        target[state], behavior[state] = (dict(zip(actions, random_law(rng, len(actions)), strict=True)) for _ in "πμ")
        for action in actions:
            successors = rng.sample(states, min(fan, len(states)))
            for successor, chance in zip(successors, random_law(rng, len(successors)), strict=True):
                row = {"state": state, "action": action, "next": successor, "probability": chance}
                transitions.append(row | {"reward": rng.choice((0, 0, 1, 1, "1/2", "1/10"))})
    discount = rng.choice((1, 1, 1, "9/10", "1/2"))
    return {"discount": discount, "start": "s0", "transitions": transitions, "target": target, "behavior": behavior}


def ergodic_models(count, seed=0):
    rng, ergodic = random.Random(seed), cx.theorems()["theorem-5"].hypotheses
    test = cx.Claim("ergodic", "", lambda facts: cx.Outcome(True), ergodic)
    while count:
        if cx.check(model := cx.load(random_document(rng)), test, 1).passed:
            count -= 1
            yield model


def rows():
    for work, limit, *call in (
        ("ring(5), T = 1..200", 10, ring_call, 5),
        ("ring(50), T = 1..200", 60, ring_call, 50),
        ("dense(20,4,2), T = 1..10", 10, dense_call, 20, 4, 2),
        ("dense(200,4) in arrays, T = 1..10", 10, dense_call, 200, 4),
    ):
        ours = measure(*call)
        yield {
            "Work": work,
            "Time": duration(ours.seconds),
            "Target": Check(f"{limit} s", ours.seconds < limit),
            "Peak memory": memory(ours, 500),
            "Verdicts": Check("all decided", ours.answer),
        }
    start = process_time()
    found = [one for model in ergodic_models(MODELS) for one in cx.check(model, horizons="all").claims.values()]
    undecided = sum(one.verdict == "undecided" for one in found)
    false = sum(one.verdict == "violated" and not one.known_false for one in found)
    yield {
        "Work": f"{MODELS} random ergodic models, all T",
        "Time": duration(process_time() - start),
        "Target": Check("no true claim violated", not false),
        "Peak memory": "",
        "Verdicts": Check(f"{undecided} of {len(found):,} undecided", not undecided),
    }
