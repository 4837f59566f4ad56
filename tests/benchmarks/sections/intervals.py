"""Estimators enclosed at T = 100 on dense models of full floats, on both sides of 50,000 transitions.

Loading is timed too, as a model in arrays reads its numbers only when they are needed.
"""

import numpy as np
from harness import Check, duration, measure_in_turns, memory
from peers import float_recursion
from peers.dense import dense

import cisexact as cx

ACTIONS, HORIZON, NAMES = 4, 100, ("IS", "PDIS", "SIS", "ON")
PREPARED = ("DR", "DRL", "SOPE:1", "CLIP:2")
IN_ARRAYS, SMALLER = 120, (50, 110)


def our_call(states, names):
    compare, load, arrays = cx.compare, cx.from_arrays, dense(states, ACTIONS)

    def call():
        found = compare(load(**arrays, layout="SAS"), names, HORIZON, arithmetic="interval")
        return {name: one.variance for name, one in found.estimators.items()}

    return call


def in_floats(states):
    arrays = dense(states, ACTIONS)
    places = np.nonzero(arrays["transitions"])
    columns = *places, arrays["transitions"][places], arrays["rewards"][places[:2]]
    return float_recursion.variances(columns, arrays["start"], arrays["target"], arrays["behavior"], HORIZON, NAMES)


def rows():
    yield from rows_for(NAMES)
    yield from rows_for(PREPARED)


def rows_for(names):
    sizes = *SMALLER, IN_ARRAYS
    *_, large = measured = measure_in_turns(*((our_call, states, names) for states in sizes))
    for states, ours in zip(sizes, measured, strict=True):
        floats = {name: x for name, x in in_floats(states).items() if name in names and np.isfinite(x)}
        close = all(abs(float(ours.answer[name].to_dict()["lower"]) / x - 1) < 1e-7 for name, x in floats.items())
        yield {
            "Estimators": ", ".join(names),
            "States": states,
            "Transitions": f"{states * states * ACTIONS:,}",
            "Time": duration(ours.seconds),
            f"Ratio to {IN_ARRAYS} states": Check(
                f"{ours.seconds / large.seconds:.2f}×", ours.seconds <= large.seconds
            ),
            "Digits": min(enclosure.digits for enclosure in ours.answer.values()),
            "Peak memory": memory(ours),
            "float64 agrees on": Check(", ".join(floats), close) if floats else "-",
        }
