"""A step-by-step computation is refused early if the growth of its numbers so far predicts too much work.

Floats here decide only whether work is attempted.
"""

from collections.abc import Callable, Iterable
from math import log2

from cisexact import budget
from cisexact.algebra.numbers.exact import Exact, bit_size

_SECONDS_BEFORE_JUDGING = 0.05
_STEPS_BEFORE_JUDGING = 1024
_TREND = 8  # steps


class Forecast:
    """Watches one pass over the steps 1..horizon. ``cost`` is that of the whole pass, once enough has been seen.

    With ``stores_values`` the values of all the steps are kept. With ``adds_values`` the result is their sum, in which
    all their denominators meet.
    """

    def __init__(self, horizon: int, parameters: int, *, stores_values: bool, adds_values: bool = False) -> None:
        self._horizon, self._parameters, self._adds_values = horizon, parameters, adds_values
        # A common denominator of polynomials grows faster than its parts add up.
        self._kept = 5 if parameters and stores_values else 1 if adds_values else 0.5 * stores_values
        self._bits = 0
        self.cost: budget.Cost | None = None

    def observe(self, t: int, operations: int, values: Callable[[], Iterable[Exact]], products: int = 0) -> None:
        """Note that step ``t`` took about ``operations`` sums and products of numbers like ``values()``.

        ``products`` counts those on integers, which need no gcd.
        """
        if t & (t - 1) or t == self._horizon:
            return
        sizes = [bit_size(value) for value in values()] or [1]
        earlier, self._bits = self._bits, max(sizes)
        spent = t * self._seconds(operations, products, self._bits)
        if spent < _SECONDS_BEFORE_JUDGING and t < _STEPS_BEFORE_JUDGING:
            return
        # The first steps show no trend, but later ones will cost no less.
        power = min(max(log2(self._bits / max(earlier, 1)), 0), 2 + 2 * self._parameters) if t >= _TREND else 0
        steps = budget.capped(self._horizon)
        scale = min(steps / t, 1e12) ** power
        seconds = steps * self._seconds(operations, products, self._bits * scale) / (1 + 1.5 * power)
        bits = self._kept * steps * sum(sizes) * scale / (1 + power)
        seconds += 0.2 * (bits / 1e6) ** 1.3 * self._adds_values
        cost = budget.Cost(seconds, bits=bits, operations=steps * (operations + products))
        self.cost = cost if t >= _TREND else None
        cost.check(
            f"this recursion changes with the step, and by T = {self._horizon} its exact numbers",
            "give the parameters values with --set" if self._parameters else "",
            budget.SHORTER_HORIZON,
        )

    def _seconds(self, operations: int, products: int, bits: float) -> float:
        """For one step. Python takes some time for any step, and on long numbers the gcd of each sum dominates."""
        if self._parameters:
            return (100 + (operations + products) * (10 + bits / 100)) * 1e-6
        return float(100 + operations * (1 + (bits / 1000) ** 1.5) + products * (0.5 + bits / 20_000)) * 1e-6
