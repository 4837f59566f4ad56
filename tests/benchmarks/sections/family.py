"""DR, DRL and RCIS, each beside PDIS on the same model. The two routes to DR with the true Q check each other."""

from harness import Check, duration, measure, measure_in_turns, memory
from rings import label, ring

import cisexact as cx
from cisexact.estimators.builtin.doubly_robust import dr

TARGET = 10
STATIONARY_Q = {"*": {"right": "1/2", "left": "1/3"}, "s0": {"right": 2, "left": "3/2"}}
LARGE, SMALL = (64, 200), (5, 50)


def call(name, engine, size, horizon):
    model, estimator = cx.load(ring(size)), dr(STATIONARY_Q) if name == "own Q" else name
    return lambda: cx.moments(model, estimator, horizon=horizon, engine=engine).to_dict()["variance"]


def row(title, work, ours, pdis, *, target=False, answers="-"):
    ratio = ours.seconds / pdis.seconds
    return {
        "Estimator": title,
        "Work": label(*work),
        "Time": duration(ours.seconds),
        "Ratio to PDIS": f"{ratio:,.1f}×",
        "Target": Check(f"{TARGET}×", ratio <= TARGET) if target else "-",
        "Peak memory": memory(ours),
        "Characters": f"{len(ours.answer):,}",
        "Answers": answers,
    }


def rows():
    pdis, direct, own = measure_in_turns(*((call, name, "auto", *LARGE) for name in ("PDIS", "DR", "own Q")))
    yield row("PDIS", LARGE, pdis, pdis)
    followed = measure(call, "DR", "recursion", *LARGE)
    same = Check("equal", direct.answer == followed.answer)
    yield row("DR, true Q", LARGE, direct, pdis, target=True, answers=same)
    yield row("DR, true Q, by the recurrence", LARGE, followed, pdis, answers=same)
    yield row("DR, stationary Q", LARGE, own, pdis, target=True)
    yield row("DRL, true Q", LARGE, measure(call, "DRL", "auto", *LARGE), pdis)
    pdis = measure(call, "PDIS", "auto", *SMALL)
    yield row("PDIS", SMALL, pdis, pdis)
    yield row("RCIS", SMALL, measure(call, "RCIS", "auto", *SMALL), pdis)
