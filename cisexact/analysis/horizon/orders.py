"""Orders of growth, and what is proved about the order of one variance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from flint import fmpq

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.sequences.asymptotics import asymptotics
from cisexact.algebra.sequences.closed_form import ClosedForm
from cisexact.algebra.sequences.spread import Spread
from cisexact.result import Result

GrowthClass: TypeAlias = Literal["exponential", "polynomial", "bounded", "undecided"]

UNIT = Algebraic.of(fmpq(1))


class Order(NamedTuple):
    """rate^T · T^degree · (log T)^log_power. As tuples, orders compare as these functions do for large T."""

    rate: Algebraic
    degree: int = 0
    log_power: int = 0

    def describe(self, step: str = "T") -> str:
        """Such as ``T**2*(26/25)**T``, in SymPy's notation."""
        if not self.rate.sign:
            return "0"
        powers = ((step, self.degree), (f"log({step})", self.log_power))
        parts = [base if power == 1 else f"{base}**{power}" for base, power in powers if power]
        return "*".join(parts + [f"({self.rate.text()})**{step}"] * (self.rate != UNIT)) or "1"

    def to_dict(self) -> dict[str, Any]:
        return {"rate": self.rate.to_dict(), "degree": self.degree, "log_power": self.log_power}


VANISHED = Order(Algebraic.of(fmpq(0)))
"""The order of a sequence that is 0 from some point on."""
CONSTANT = Order(UNIT)


class Bounds(NamedTuple):
    """Var = O(upper), and Var ≥ c · lower for some c > 0: at every large T if ``always``, else at infinitely many."""

    lower: Order | None
    upper: Order
    always: bool = True

    def to_dict(self) -> dict[str, Any]:
        scope = "eventually" if self.always else "infinitely-often"
        lower = None if self.lower is None else {**self.lower.to_dict(), "holds": scope}
        return {"lower": lower, "upper": self.upper.to_dict()}


@dataclass(frozen=True, repr=False)
class EstimatorGrowth(Result):
    """How one variance grows. It is Θ(``residues[T % len(residues)]``), or else within ``bounds``, or unknown.

    ``reason`` says why no Θ is proved, and ``limit`` is true if that is a size limit.
    """

    estimator: str
    residues: tuple[Order, ...] = ()
    bounds: Bounds | None = None
    reason: str | None = None
    limit: bool = False

    @property
    def envelope(self) -> Bounds | None:
        """The tightest bounds that follow, whichever way the growth is known."""
        if not self.residues:
            return self.bounds
        return Bounds(max(self.residues), max(self.residues), always=len(self.residues) == 1)

    @property
    def kind(self) -> GrowthClass:
        """``class`` in JSON. It is that of the fastest residue."""
        if (known := self.envelope) is None:
            return "undecided"
        if known.upper <= CONSTANT:
            return "bounded"
        if known.lower is None or known.lower <= CONSTANT:
            return "undecided"
        if known.lower.rate > UNIT:
            return "exponential"
        return "polynomial" if known.upper.rate == UNIT else "undecided"

    @property
    def rate(self) -> Algebraic | None:
        """λ in Θ(T^degree λ^T), where one Θ serves every T. It is 0 if the variance is 0 from some horizon on."""
        return self.residues[0].rate if len(self.residues) == 1 else None

    @property
    def degree(self) -> int | None:
        return self.residues[0].degree if len(self.residues) == 1 else None

    def describe(self) -> str:
        """What is proved of the fastest residue, in a few symbols."""
        if (known := self.envelope) is None:
            return "unknown"
        if self.residues:
            return f"Theta({known.upper.describe()})" + (" on some residues of T" if len(self.residues) > 1 else "")
        return (f"Omega({known.lower.describe()}) and " if known.lower else "") + f"O({known.upper.describe()})"

    def is_at_most(self, degree: int) -> bool | None:
        """Whether Var = O(T^degree), or None if neither that nor its negation is proved."""
        if (known := self.envelope) is None:
            return None
        if known.upper <= Order(UNIT, degree):
            return True
        return False if known.lower is not None and known.lower > Order(UNIT, degree) else None

    def to_dict(self) -> dict[str, Any]:
        period = len(self.residues)
        residues = [
            {"residue": residue, "modulus": period, "rate": order.rate.to_dict(), "degree": order.degree}
            for residue, order in enumerate(self.residues)
        ]
        return {
            "class": self.kind,
            "rate": None if self.rate is None else self.rate.to_dict(),
            "degree": self.degree,
            "residues": residues if period > 1 else None,
            "bounds": None if self.bounds is None else self.bounds.to_dict(),
            "reason": self.reason,
        }


def orders(sequence: ClosedForm | Spread) -> tuple[Order, ...]:
    """The order along each residue. The period is also one of the leading constants, so it may not be the shortest."""
    return tuple(VANISHED if one is None else Order(one.rate, one.degree) for one in asymptotics(sequence).residues)
