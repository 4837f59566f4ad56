"""A proof for all horizons rests on these plain values, which a certificate can hold and a checker can test.

Each argument is about one relation of the statement, numbered from 0, and the sequence f(T) = left - right. E is the
shift: (E g)(k) = g(k + 1). docs/methods/proofs.md proves that each kind of argument is enough.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from cisexact.algebra.numbers.exact import ZERO, Exact
from cisexact.algebra.regions.intervals import Interval


class Dominance(NamedTuple):
    """With numbers: from ``threshold`` on, f has one sign on each residue of T modulo ``period``.

    If ``expansion`` is true, f has no recurrence, and the bound on its remainder took part. ``at`` has the parameters'
    values, if this is about one point of their range.
    """

    relation: int
    threshold: int
    period: int
    expansion: bool = False
    at: Mapping[str, str] = {}

    def to_dict(self) -> dict[str, object]:
        return {"kind": "dominance", **self._asdict(), "at": dict(self.at)}


class Rest(NamedTuple):
    """The part B of a sequence g = A + B whose roots are small, and need not be real.

    B has these ``first`` terms and the monic ``annihilator``, of degree d. Let ρ be the first root that is peeled from
    A, and x^lag = Σ c_j x^j modulo the annihilator. Then d Σ c_j² ρ^(2j) <= ρ^(2 lag), and |B(k)| <= A(0) ρ^k for
    each k below ``lag``. By induction that holds for every k.
    """

    annihilator: tuple[Exact, ...]
    first: tuple[Exact, ...]
    lag: int

    def to_dict(self) -> dict[str, object]:
        return {"annihilator": [*map(str, self.annihilator)], "first": [*map(str, self.first)], "lag": self.lag}


class Lead(NamedTuple):
    """Why a sequence u, whose largest root is one of the polynomial φ = ``factor``, grows by ``rate`` > 0 at each step.

    Put u_j = φ(E)^j u for j below ``repeats``; ``core`` annihilates the last. Each starts at 0 or above, and grows so
    for ``lag`` steps. Divide x^lag (x - root) by ``core`` and, if φ repeats, by φ. Each remainder s, for a divisor of
    degree d, has d Σ s_j² rate^(2j) <= ((root - rate) rate^lag)², with root >= rate. The quotient by φ has no negative
    partial sum in Horner's rule at ``rate``.
    """

    factor: tuple[Exact, ...]
    repeats: int
    core: tuple[Exact, ...]
    rate: Exact
    root: Exact
    lag: int

    def to_dict(self) -> dict[str, object]:
        polynomials = {"factor": [*map(str, self.factor)], "core": [*map(str, self.core)]}
        return self._asdict() | polynomials | {"rate": str(self.rate), "root": str(self.root)}


class Peeling(NamedTuple):
    """With parameters: g(k) = sign · f(start + period · k) is never negative on one cell.

    The cell is ``interval`` in one parameter and ``conditions`` in several, on the face where the parameters of ``at``
    have those values. There each root is at least 0, and so is (E - roots[0])...(E - roots[j - 1]) g at k = 0, for
    each j below the number of roots. All the roots together annihilate g or, if there is a ``rest``, what is left of
    g without it. If there is a ``lead``, the roots leave a sequence that it is about.
    Where there are ``surds``, root i is ``roots[i] + surds[i] * sqrt(radicand)``. ``case``
    numbers the candidate for a maximum, such as U or M, that the bound was taken with.
    """

    relation: int
    sign: int
    start: int
    period: int
    roots: tuple[Exact, ...]
    interval: Interval | None = None
    conditions: tuple[str, ...] = ()
    at: Mapping[str, str] = {}
    case: int = 0
    rest: Rest | None = None
    surds: tuple[Exact, ...] = ()
    radicand: Exact = ZERO
    lead: Lead | None = None
    dip: int | None = None
    """The one j at which that value may be negative, because the values on both sides make up for it."""

    def to_dict(self) -> dict[str, object]:
        return {
            "kind": "peeling",
            **self._asdict(),
            "roots": [str(root) for root in self.roots],
            "interval": self.interval and self.interval.to_dict(),
            "conditions": list(self.conditions),
            "at": dict(self.at),
            "rest": self.rest and self.rest.to_dict(),
            "lead": self.lead and self.lead.to_dict(),
            "surds": [str(surd) for surd in self.surds],
            "radicand": str(self.radicand),
        }


Argument: TypeAlias = Dominance | Peeling
