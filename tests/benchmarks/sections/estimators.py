"""The other estimators. Each answer is checked modulo a prime by a recursion that shares no code with the engine."""

from harness import duration, equal, measure, memory
from peers import modular_ring
from rings import label, variance_call

WORK = [(name, *work) for name in ("IS", "ON") for work in ((500, 400), (64, 1000), (8, 5000))] + [("SIS", 64, 200)]


def rows():
    for estimator, size, horizon in WORK:
        ours = measure(variance_call, estimator, size, horizon)
        yield {
            "Estimator": estimator,
            "Work": label(size, horizon),
            "Time": duration(ours.seconds),
            "Peak memory": memory(ours),
            "Answers": equal(modular_ring.residue(ours.answer), modular_ring.variance(estimator, size, horizon)),
        }
