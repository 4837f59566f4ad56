"""Taxi exactly, and ICU-Sepsis enclosed, beside a plain float64 recursion. Loading is timed for cisexact alone."""

import numpy as np
from harness import Check, duration, measure, memory
from peers import float_recursion

import cisexact as cx

TAXI, SEPSIS = ("IS", "PDIS", "ON"), ("IS", "PDIS", "SIS", "ON")


def taxi():
    return cx.from_gymnasium("Taxi-v4", "greedy:0.1", "greedy:0.3")


def taxi_call():
    return lambda: {name: float(one.variance) for name, one in cx.compare(taxi(), TAXI).estimators.items()}


def taxi_floats():
    model = taxi()
    live = [(s, choice) for s, row in enumerate(model.table(1)) if s not in model.terminal for choice in row]
    rows = [(s, c.action, one.next, float(one.probability), float(one.reward)) for s, c in live for one in c.outcomes]
    start, (target, behavior) = np.zeros(len(model.states)), np.zeros((2, len(model.states), len(model.actions)))
    for s, choice in live:
        target[s, choice.action], behavior[s, choice.action] = float(choice.target), float(choice.behavior)
    for s, chance in model.start:
        start[s] = float(chance)
    columns = [np.array(column) for column in zip(*rows, strict=True)]
    return lambda: float_recursion.variances(columns, start, target, behavior, 200, TAXI)


def sepsis_call():
    return lambda: {
        name: one.variance for name, one in cx.compare("icu-sepsis", arithmetic="interval").estimators.items()
    }


def sepsis_floats():
    model = cx.load("icu-sepsis")
    return lambda: float_recursion.variances(model.transitions, model.start, model.target, model.behavior, 500, SEPSIS)


def row(work, ours, floats, values, digits):
    finite = [name for name, value in floats.answer.items() if np.isfinite(value)]
    close = all(abs(floats.answer[name] / values[name] - 1) < 1e-7 for name in finite)
    return {
        "Work": work,
        "cisexact": Check(duration(ours.seconds), ours.seconds < 120),
        "Peak memory": memory(ours, 2000),
        "Digits": digits,
        "float64": duration(floats.seconds),
        "float64 agrees on": Check(", ".join(finite), close),
        "float64 overflows on": ", ".join(name for name in values if name not in finite) or "-",
    }


def rows():
    ours = measure(taxi_call)
    yield row("Taxi, T = 200", ours, measure(taxi_floats), ours.answer, "exact")
    ours = measure(sepsis_call)
    digits = min(enclosure.digits for enclosure in ours.answer.values())
    values = {name: float(enclosure.to_dict()["lower"]) for name, enclosure in ours.answer.items()}
    yield row("ICU-Sepsis, T = 500", ours, measure(sepsis_floats), values, Check(str(digits), digits >= 9))
