"""Audit a NumPy estimator whose discount starts one step late, and then its repair."""

from functools import partial

import numpy as np

import cisexact as cx


def pdis(data, first_power=0):
    horizon = data["step_per_trajectory"]
    weights = (data["evaluation_policy_pscore"] / data["pscore"]).reshape(-1, horizon).cumprod(axis=1)
    discounts = data["gamma"] ** (first_power + np.arange(horizon))
    return (weights * discounts * data["reward"].reshape(-1, horizon)).sum(axis=1).mean()


faulty = partial(pdis, first_power=1)
print(cx.audit(faulty, "vanishing-variance", "PDIS", inputs="arrays"), end="\n\n")

try:
    cx.assert_estimator(faulty, "PDIS", inputs="arrays")
except AssertionError as failure:
    print(failure)

cx.assert_estimator(pdis, "PDIS", inputs="arrays")
