"""Seeded questions aimed at the edges of what a proof reasons about, and a plain judge of them.

The judge reads a model's document with Python's own arithmetic on fractions, and lists the paths.
"""

import operator
import random
import re
from collections import defaultdict
from fractions import Fraction
from itertools import product
from typing import NamedTuple

RELATIONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, ">=": operator.ge, ">": operator.gt}

# Each vanishes or passes 1 somewhere: at ends, inside, on slanted lines, on curves, at corners and at poles.
_OF_ONE = ("x", "1 - x", "(2*x - 1)^2", "x*(2*x - 1)", "2*x", "1/2", "1/3", "x^2", "1/(4*x)", "4*x*(1 - x)")
_OF_TWO = ("x + y", "x - y", "(x - y)^2", "x*y", "x^2 + y^2", "x/(x + y)", "y", "1 - y", "4*x*y")
_AT_ONE_HORIZON = (
    "Bias(IS) == 0",
    "Bias(PDIS) <= 0",
    "Bias(SIS) >= -1/2",
    "Var(IS) >= 0",
    "Var(IS) > 0",
    "Var(SIS) <= Var(PDIS) + 1",
    "MSE(PDIS) >= Var(PDIS)",
    "Mean(IS) <= 2*T",
)
_AT_ALL_HORIZONS = (
    "Var(PDIS) <= Var(IS)",
    "Var(ON) <= Var(PDIS)",
    "Var(ON) <= T",
    "Var(PDIS) < 50",
    "value <= T/2",
    "Bias(PDIS) == 0",
    "Var(IS) < 3*T^2*2^T",
    "value > 1/5",
)


class Case(NamedTuple):
    document: dict
    statement: str
    horizons: str


def edge_case(seed):
    """One or two parameters with closed ranges, in probabilities that vanish and rewards that have poles."""
    rng = random.Random(seed)
    names = "xy"[: rng.choice((1, 2, 2))]
    pool = _OF_ONE + (2 * _OF_TWO if len(names) == 2 else ())
    document = _document(rng, rng.choice((1, 1, 2)), pool, ("0", "1", "1", "x", "1/(2*x - 1)^2"))
    document["parameters"] = {name: rng.choice(("[0, 1]", "[0, 1]", "(0, 1]", "[-1, 1]")) for name in names}
    return Case(document, rng.choice(_AT_ONE_HORIZON), rng.choice(("1", "1..2")))


def horizon_case(seed):
    """One parameter, on chains that may be periodic or reducible, with roots that meet, vanish or change sign."""
    rng = random.Random(seed)
    document = _document(rng, rng.choice((1, 2, 2)), ("x", "1 - x", "1/2", "1/3", "x^2"), ("0", "1", "1", "1/2", "-1"))
    document |= {"parameters": {"x": rng.choice(("[0, 1]", "(0, 1)"))}, "discount": rng.choice(("1", "1", "1/2"))}
    return Case(document, rng.choice(_AT_ALL_HORIZONS), rng.choice(("all", "all", "3..")))


def grid(document):
    """Fractions that lie on every kind of face that the cases have, and between them."""
    values = [Fraction(text) for text in ("-1/2", "0", "1/4", "1/3", "1/2", "3/5", "3/4", "4/5", "1")]
    names = list(document["parameters"])
    return [dict(zip(names, point, strict=True)) for point in product(values, repeat=len(names))]


def truth(document, point, statement, horizon):
    """Whether the statement is true at the point and horizon, or None if there is no model there."""
    if (tables := _tables(document, point)) is None:
        return None
    moments = {name: _moments(tables, name, horizon) for name in {"ON", *re.findall(r"\((\w+)\)", statement)}}
    value = moments["ON"][0]
    names = {name: name for name in moments} | {"T": Fraction(horizon), "value": value, **point}
    names |= {"Mean": lambda x: moments[x][0], "Var": lambda x: moments[x][1], "Bias": lambda x: moments[x][0] - value}
    return _evaluate(statement, names | {"MSE": lambda x: moments[x][1] + (moments[x][0] - value) ** 2})


def _document(rng, size, chances, rewards):
    def row():
        chance = rng.choice(chances)
        return {"a": chance, "b": f"1 - ({chance})"}

    states = [f"s{i}" for i in range(size)]
    transitions = [
        {
            "state": state,
            "action": action,
            "next": rng.choice(states),
            "probability": "1",
            "reward": rng.choice(rewards),
        }
        for state in states
        for action in "ab"
    ]
    policies = {role: {state: row() for state in states} for role in ("target", "behavior")}
    return {"start": "s0", "discount": "1", "transitions": transitions, **policies}


def _evaluate(text, names):
    """Only this file's own texts come here."""
    return eval(re.sub(r"\b\d+\b", r"Fraction(\g<0>)", text).replace("^", "**"), {"Fraction": Fraction, **names})


def _tables(document, point):
    for name, allowed in document["parameters"].items():
        low, high = map(Fraction, allowed[1:-1].split(","))
        ends = [end for end, bracket in ((low, allowed[0]), (high, allowed[-1])) if bracket in "[]"]
        if not (low < point[name] < high or point[name] in ends):
            return None
    steps = defaultdict(list)
    try:
        for row in document["transitions"]:
            state, action = row["state"], row["action"]
            target, behavior = (_evaluate(document[role][state][action], point) for role in ("target", "behavior"))
            if min(target, behavior) < 0:
                return None
            steps[state].append((target, behavior, row["next"], _evaluate(row["reward"], point)))
    except ZeroDivisionError:
        return None
    return steps, Fraction(document["discount"])


def _moments(tables, name, horizon):
    """The mean and the variance. Each path is (state, chance under the target, chance under the behavior, sums)."""
    steps, discount = tables
    paths = [("s0", Fraction(1), Fraction(1), 0, 0)]
    for t in range(horizon):
        longer = [(s, i, a * x[0], b * x[1], *rest) for s, a, b, *rest in paths for i, x in enumerate(steps[s])]
        laws = defaultdict(lambda: [0, 0])
        for s, i, a, b, *_ in longer:
            laws[s, i][0] += a
            laws[s, i][1] += b
        paths = []
        for s, i, a, b, plain, weighted in longer:
            above, below = laws[s, i] if name == "SIS" else (a, b)
            gain = discount**t * steps[s][i][3]
            paths.append((steps[s][i][2], a, b, plain + gain, weighted + (gain * above / below if below else 0)))
    if name == "ON":
        law = [(a, plain) for _, a, _, plain, _ in paths]
    else:
        law = [(b, a / b * plain if name == "IS" else weighted) for _, a, b, plain, weighted in paths if b]
    mean = sum(chance * x for chance, x in law)
    return mean, sum(chance * x * x for chance, x in law) - mean**2
