"""Statements for every horizon and every parameter at once, with the region on which they are true."""

from harness import Check, duration, measure
from rings import ring

import cisexact as cx

BY_STEP, BY_STATE, ON_POLICY = "Var(PDIS) <= Var(IS)", "Var(SIS) <= Var(PDIS)", "Var(ON) <= Var(PDIS)"
ALL_THREE = f"{BY_STEP} and {BY_STATE} and {ON_POLICY}"


def call(name, free, assumed, statement):
    model = cx.load(ring(5, symbolic=True)).at(q="1/2") if name == "ring(5)" else cx.load(name)
    model = model.free(*free).assume(*assumed)

    def answer():
        proof = cx.prove(model, statement, "all", timeout=None)
        return proof.verdict if proof.region is None else " or ".join(map(str, proof.region))

    return answer


def rows():
    for name, free, assumed, statement, expected, limit in (
        ("circle", "p", (), ALL_THREE, "(0, 1/2]", 10),
        ("circle", "p", (), "theorem-4-upper", "(0, 1)", 10),
        ("coin", "p", (), BY_STEP, "(0, 1/4] or [1/2, 1)", 10),
        ("coin", "p", (), BY_STATE, "[1/2, 1)", 10),
        ("coin", "pq", ("p > q",), ALL_THREE, "proved", 10),
        ("model-win", "p", ("p >= 73/100",), BY_STATE, "[73/100, 1)", 10),
        ("ring(5)", "p", ("3/5 <= p <= 9/10",), BY_STEP, "[3/5, 9/10]", 120),
        ("ring(5)", "p", (), BY_STEP, "(0, 1)", 120),
    ):
        ours = measure(call, name, free, assumed, statement)
        yield {
            "Model": ", ".join([name, *assumed]),
            "Statement": statement,
            "Time": duration(ours.seconds),
            "Target": Check(f"{limit} s", ours.seconds < limit),
            "True on": Check(ours.answer, ours.answer == expected),
        }
