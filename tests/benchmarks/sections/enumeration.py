"""Var(PDIS) beside plain enumeration of the 4^T paths in SymPy."""

from harness import duration, equal, measure
from rings import label, variance_call

import cisexact as cx

WORK = [(5, 5, False), (5, 7, False), (5, 3, True), (5, 4, True)]


def sympy_call(size, horizon, symbolic):
    from peers import sympy_ring

    return lambda: sympy_ring.variance(size, horizon, symbolic)


def rows():
    for work in WORK:
        plain, ours = measure(sympy_call, *work), measure(variance_call, "PDIS", *work)
        yield {
            "Work": label(*work),
            "cisexact": duration(ours.seconds),
            "SymPy": duration(plain.seconds),
            "Speed-up": f"{plain.seconds / ours.seconds:,.0f}×",
            "Answers": equal((cx.parse(ours.answer) - plain.answer).cancel(), 0),
        }
