"""Reproduce the study of conditional importance sampling: python examples/study.py [FOLDER]

It prints the tables, and writes the pictures to FOLDER, which is "study" by default. It needs the plot extra.
"""

import sys
from pathlib import Path

import cisexact as cx

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "study")
folder.mkdir(parents=True, exist_ok=True)
counterexamples = [f"counterexample-{letter}" for letter in "abc"]


def heading(text):
    print(f"\n{text}\n{'=' * len(text)}")


def order(result):
    return " < ".join(" = ".join(tied) for tied in result.ranking)


heading("1. The three counterexamples")
print(f"{'model':18}{'v':6}{'Var IS':10}{'Var PDIS':10}{'Var SIS':10}ranking")
for name in counterexamples:
    result = cx.compare(name, "IS,PDIS,SIS")
    variances = "".join(f"{one.variance!s:10}" for one in result.estimators.values())
    print(f"{name:18}{result.value!s:6}{variances}{order(result)}")

heading("2. Theorems 1 and 2 on each")
for name in counterexamples:
    for judgment in cx.check(name, ["theorem-1", "theorem-2"]).claims.values():
        print(f"{name}: {judgment.summary}")

heading("3. Longer horizons, with the on-policy estimator beside them")
winners = set()
for name in (f"{name}-repeated" for name in counterexamples):
    for horizon in (3, 4, 10, 30):
        result = cx.compare(name, horizon=horizon)
        winners.add(result.ranking[0])
        print(f"{name}, T = {horizon:2}: {order(result)}")
    cx.plot(name, "horizon", horizon=30, out=folder / f"{name}.png")
for name in ("SIS", "ON"):
    assert not all(name in tied for tied in winners)
    print(f"{name} does not always win.")

heading("4. The circle: error against episodes, the behavior policy and the horizon")
circle = cx.load("circle")
print(cx.compare(circle))
cx.plot(circle, "episodes", out=folder / "circle-episodes.png")
cx.plot(circle.free("p"), "parameter", out=folder / "circle-behavior.png")
cx.plot(circle, "horizon", horizon=100, out=folder / "circle-horizon.png")

heading("5. Every bound against the truth")
print(cx.check(circle, horizons="1..100"))
print(f"\nThe pictures are in {folder}.")
