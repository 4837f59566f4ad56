"""For callers that have not moved to `Recursion.moments` yet."""

from typing import Any

from cisexact.engines.linear.recursion import Recursion


def ball_moments(model: Any, estimator: Any, horizon: int, work: Any) -> Any:
    recursion = Recursion(model, [estimator], horizon)
    work.seconds += recursion.cost([(1,), (2,)], "arb").seconds
    return recursion.moments([(1,), (2,)], "arb")
