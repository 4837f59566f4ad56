"""For callers that have not moved to `Recursion.system` yet."""

from cisexact.engines.linear.recursion import Recursion
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model


def ClockTracer(model: Model, estimator: Estimator, *, skips_zeros: bool = False) -> Recursion:
    return Recursion(model, [estimator], None)
