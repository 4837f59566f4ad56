"""Var(PDIS) at ten times the states and at ten times the horizon. Answers are checked modulo a prime."""

from harness import duration, equal, measure_in_turns, memory
from peers import modular_ring
from rings import label, variance_call

# The first of each group is the base of its ratios.
GROUPS = [[(64, 400), (640, 400), (64, 4000)], [(8, 5000), (80, 5000), (8, 50_000)]]


def rows():
    for group in GROUPS:
        measured = measure_in_turns(*((variance_call, "PDIS", *work) for work in group))
        for work, ours in zip(group, measured, strict=True):
            yield {
                "Work": label(*work),
                "Time": duration(ours.seconds),
                "Time ratio": f"{ours.seconds / measured[0].seconds:.1f}×",
                "Peak memory": memory(ours),
                "Memory ratio": f"{ours.megabytes / measured[0].megabytes:.1f}×",
                "Characters": f"{len(ours.answer):,}",
                "Answers": equal(modular_ring.residue(ours.answer), modular_ring.variance("PDIS", *work)),
            }
