"""For callers that have not moved to `Recursion.moments` yet."""

from typing import Any

from cisexact.engines.linear.recursion import Recursion


class LargeModel:
    def __init__(self, model: Any, horizon: int) -> None:
        self._model, self._horizon = model, horizon

    def moment(self, estimator: Any, power: int) -> Any:
        return Recursion(self._model, [estimator], self._horizon).moments([(power,)], "float")[0]
