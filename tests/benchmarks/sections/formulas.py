"""Closed forms in T with all their JSON fields, and enclosures at T = 10^9. Each formula is checked at T = 60."""

from harness import Check, duration, equal, measure, memory
from rings import ring

import cisexact as cx

# States, whether p is a symbol, and the most seconds that pass.
WORK = [(20, False, 10), (50, False, 60), (5, True, 60)]


def load(size, symbolic):
    model = cx.load(ring(size, symbolic))
    return model.at(q="1/2") if symbolic else model


def formula_call(name, size, symbolic):
    model = load(size, symbolic)

    def work():
        found = cx.formula(model, name)
        return len(found.to_dict()["variance"]), found.spread

    return work


def interval_call():
    model = load(8, False)
    return lambda: cx.compare(model, "IS,PDIS,ON", 10**9, arithmetic="interval")


def rows():
    for size, symbolic, limit in WORK:
        for name in ("IS", "PDIS"):
            ours = measure(formula_call, name, size, symbolic)
            length, variance = ours.answer
            yield {
                "Work": f"{name}, ring({size}){' in p' if symbolic else ''}",
                "Time": duration(ours.seconds),
                "Target": Check(f"{limit} s", ours.seconds < limit),
                "Peak memory": memory(ours, 1000),
                "Characters": f"{length:,}",
                "Answers": equal(variance.at(60), cx.moments(load(size, symbolic), name, 60).exact.variance),
            }
    ours = measure(interval_call)
    digits = min(one.variance.digits for one in ours.answer.estimators.values())
    yield {
        "Work": "IS, PDIS and ON enclosed, ring(8), T = 10⁹",
        "Time": duration(ours.seconds),
        "Target": "-",
        "Peak memory": memory(ours, 1000),
        "Characters": "-",
        "Answers": Check(f"{digits} digits", digits >= 15),
    }
