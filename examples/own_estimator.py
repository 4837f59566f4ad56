"""Define a new estimator, and get its exact bias and variance before trying to prove anything.

It is PDIS with each ratio clipped, written once as a plain definition and once as a linear recurrence.
"""

from fractions import Fraction
from math import prod

import cisexact as cx

CAP = Fraction(11, 10)


def definition(episode):
    clipped = [min(ratio, CAP) for ratio in episode.ratios]
    return sum(prod(clipped[:t]) * reward for t, reward in enumerate(episode.discounted_rewards, 1))


def update(x, step):
    weight = x["weight"] * min(step.ratio, CAP)
    return {"weight": weight * step.discount, "total": x["total"] + weight * step.reward}


clipped = cx.Estimator("clipped", definition, cx.Recurrence({"weight": 1, "total": 0}, update, output="total"))

# The two forms check each other where the paths can be listed.
assert cx.variance("ring-5", clipped, 5, engine="paths") == cx.variance("ring-5", clipped, 5, engine="recursion")

for horizon in (5, 50, 500):
    ranking = cx.compare("ring-5", ["PDIS", clipped], horizon).ranking
    print(f"T = {horizon}, by MSE:", " < ".join(" = ".join(tied) for tied in ranking))
print()
print(cx.moments("ring-5", clipped, 5, order=4))
