"""Refuse a step-by-step computation early, from how its numbers have grown so far.

Floats here decide only whether work is attempted.
"""

from collections.abc import Callable, Iterable
from math import log2

from cisexact.algebra.linear.powers.limits import INTERVAL_REMEDY
from cisexact.algebra.numbers.exact import Exact, bit_size
from cisexact.errors import LimitError

MAX_STEP_OPERATIONS = 30_000_000
"""Transitions times steps."""
MAX_SECONDS = 300
"""Predicted from a fixed model of the cost, so that the same input is refused on every machine."""
MAX_STORED_BITS = 70_000_000

_SECONDS_BEFORE_JUDGING = 0.3


class Forecast:
    """Watches one pass over the steps 1..horizon."""

    def __init__(self, horizon: int, parameters: int, *, stores_values: bool) -> None:
        self._horizon, self._parameters, self._stores_values = horizon, parameters, stores_values
        self._bits = 0

    def observe(self, t: int, operations: int, values: Callable[[], Iterable[Exact]]) -> None:
        """Note that step ``t`` took about ``operations`` sums and products of numbers like ``values()``."""
        if t & (t - 1) or t == self._horizon:
            return
        sizes = [bit_size(value) for value in values()] or [1]
        earlier, self._bits = self._bits, max(sizes)
        if t < 8 or (t * self._cost(operations, self._bits) < _SECONDS_BEFORE_JUDGING and t < 1024):
            return
        power = min(max(log2(self._bits / max(earlier, 1)), 0), 2 + 2 * self._parameters)
        scale = min(self._horizon // t + self._horizon % t / t, 1e12) ** power
        steps = min(self._horizon, 10**15)
        seconds = steps * self._cost(operations, self._bits * scale) / (1 + 1.5 * power)
        stored = steps * sum(sizes) * scale / (1 + power) if self._stores_values else 0
        if self._parameters:  # A common denominator of polynomials grows faster than its parts add up.
            stored *= 10
        if operations * steps > MAX_STEP_OPERATIONS or seconds > MAX_SECONDS or stored > MAX_STORED_BITS:
            remedy = "give the parameters values with --set, or use" if self._parameters else "use"
            raise LimitError(
                f"this recursion changes with the step, and its exact numbers would grow too large by "
                f"T = {self._horizon}; {remedy} a shorter horizon{'' if self._parameters else INTERVAL_REMEDY}"
            )

    def _cost(self, operations: int, bits: float) -> float:
        """Seconds for one step. The gcd of each sum dominates."""
        each = 10 + bits / 100 if self._parameters else 1 + (bits / 1000) ** 1.5
        return float(operations * each * 1e-6)
