"""These results hold what is proved about one variance's order of growth in the horizon."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.sequences.orders import CONSTANT, UNIT, Order
from cisexact.analysis.setting import notes_field
from cisexact.result import Result

GrowthClass: TypeAlias = Literal["exponential", "polynomial", "bounded", "undecided"]


class Bounds(NamedTuple):
    """Var = O(upper), and Var ≥ c · lower for some c > 0: at every large T if ``always``, else at infinitely many."""

    lower: Order | None
    upper: Order
    always: bool = True

    def to_dict(self) -> dict[str, object]:
        scope = "eventually" if self.always else "infinitely-often"
        lower = None if self.lower is None else {**self.lower.to_dict(), "holds": scope}
        return {"lower": lower, "upper": self.upper.to_dict()}


@dataclass(frozen=True, repr=False)
class EstimatorGrowth(Result):
    """How one variance grows with the horizon. `growth` returns one for each estimator.

    Attributes
    ----------
    residues : tuple of Order
        The variance is Θ(``residues[T % len(residues)]``). It is empty if no Θ is proved.
    bounds : Bounds or None
        What is proved instead.
    reason : str or None
        Why no Θ is proved. ``limit`` is true if that is a limit on size.
    notes : tuple of str
        They say so if the variance is that of a gradient.

    Examples
    --------
    >>> import cisexact as cx
    >>> found = cx.growth("ring-5", "IS").estimators["IS"]
    >>> found.kind, found.describe()
    ('exponential', 'Theta(T**2*(26/25)**T)')
    """

    estimator: str
    residues: tuple[Order, ...] = ()
    bounds: Bounds | None = None
    reason: str | None = None
    limit: bool = False
    notes: tuple[str, ...] = ()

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
            **notes_field(self.notes),
        }
