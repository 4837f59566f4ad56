"""All twelve claims over the horizons 1..200, with their JSON."""

from harness import Check, duration, measure, memory
from rings import ring

import cisexact as cx


def check_call(size):
    model = cx.load(ring(size))
    return lambda: cx.check(model, horizons="1..200").to_dict()["passed"]


def rows():
    for size, limit in ((5, 10), (50, 60)):
        ours = measure(check_call, size)
        yield {
            "Work": f"ring({size})",
            "Time": duration(ours.seconds),
            "Target": Check(f"{limit} s", ours.seconds < limit),
            "Peak memory": memory(ours, 1000),
            "Verdicts": Check("all decided", ours.answer),
        }
