"""Advice and the report on a dense model, the best behavior at a long horizon, and phase diagrams."""

from harness import Check, duration, measure, memory
from peers.dense import dense

import cisexact as cx


def advising():
    model = cx.from_arrays(**dense(20, 4, 2), layout="SAS")
    return lambda: all(one["kurtosis"] for one in cx.advise(model, horizon=10).to_dict()["estimators"].values())


def reporting():
    report, model = cx.report, cx.from_arrays(**dense(20, 4, 2), layout="SAS", horizon=10)
    return lambda: "</html>" in report(model)


def behaving():
    def call():
        found = cx.best_behavior("ring-5", 1000)
        return "best, rounded" in str(found) and found.exact.variance < found.exact.present

    return call


def cutting(name):
    if name == "coin":
        model = cx.load("coin").free("p").declare("g", "(0, 1]").replace(discount="g")
    else:
        model = cx.load("ring-5").declare("p", "(0, 1)").replace(target="p, 1 - p", discount="9/10")
    return lambda: not cx.growth(model, "PDIS").unanswered


WORK = [  # with the seconds to stay under
    ("`advise`, dense(20,4,2), T = 10, with exact kurtoses", (advising,), 10),
    ("`report`, dense(20,4,2), T = 10", (reporting,), 20),
    ("`best-behavior`, ring-5, T = 1,000", (behaving,), 3),
    ("The phases of PDIS on coin, in p and the discount", (cutting, "coin"), 10),
    ("The phases of PDIS on ring-5, in p", (cutting, "ring-5"), 10),
]


def rows():
    for work, call, target in WORK:
        found = measure(*call)
        yield {
            "Work": work,
            "Time": Check(duration(found.seconds), found.seconds < target),
            "Answer": Check("given", found.answer),
            "Memory": memory(found),
        }
