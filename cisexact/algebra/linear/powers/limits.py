"""The limits on exact powers. Every figure is a prediction from sizes, never a clock, so a refusal is repeatable."""

from dataclasses import dataclass
from math import log10

from cisexact.errors import LimitError

MAX_DIGITS = 10**7  # in one value, numerator and denominator together
MAX_MONOMIALS = 10**6  # in one polynomial
MAX_SECONDS = 300.0
MAX_BYTES = 2 * 10**9
PROBE_SECONDS = 1.0  # the work spent, before refusing, on finding that a result is smaller than predicted

INTERVAL_REMEDY = ", or get a certified enclosure of the mean and variance with --arithmetic interval"


@dataclass(frozen=True)
class Cost:
    """What a kernel is predicted to take, and the size of its largest result."""

    seconds: float = 0
    memory: float = 0
    bits: float = 0
    monomials: float = 1

    @property
    def excess(self) -> str | None:
        """The first limit passed, in words."""
        for amount, limit, unit in (
            (self.monomials, MAX_MONOMIALS, "terms in one polynomial"),
            (self.bits * log10(2), MAX_DIGITS, "digits"),
            (self.memory / 1e9, MAX_BYTES / 1e9, "GB of memory"),
            (self.seconds, MAX_SECONDS, "seconds of work"),
        ):
            if amount > limit:
                figure = f"about {amount:,.{int(amount < 100)}f}" if amount < 1e15 else "more than 10^15"
                return f"{figure} {unit}, and the limit is {limit:,.0f}"
        return None

    def check(self, parameters: tuple[str, ...]) -> None:
        if self.excess:
            raise self.refusal(parameters)

    def refusal(self, parameters: tuple[str, ...]) -> LimitError:
        names = ", ".join(parameters)
        remedy = f", or give values to the parameters with --set ({names})" if parameters else INTERVAL_REMEDY
        return LimitError(f"the exact result is predicted to need {self.excess}. Use a shorter horizon{remedy}.")
