"""What a proof for all horizons rests on, as plain values that a certificate can hold and a checker can test.

Each argument is about one relation of the statement, numbered from 0, and the sequence f(T) = left - right. E is the
shift: (E g)(k) = g(k + 1). docs/methods/proofs.md proves that each kind of argument is enough.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from cisexact.algebra.numbers.exact import Exact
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


class Tail(NamedTuple):
    """Why a sequence u that the monic ``annihilator`` annihilates is never negative, though its roots are not known.

    Let s be x^lag (x - root) modulo the annihilator, whose degree is d. Then 0 < rate <= root, and
    ((root - rate) rate^lag)² >= d Σ s_j² rate^(2j). Also u(0) >= 0, and u(k + 1) >= rate · u(k) for each k below
    ``lag``. By induction that holds for every k.
    """

    annihilator: tuple[Exact, ...]
    rate: Exact
    root: Exact
    lag: int

    def to_dict(self) -> dict[str, object]:
        numbers = {"rate": str(self.rate), "root": str(self.root), "lag": self.lag}
        return {"annihilator": [str(value) for value in self.annihilator], **numbers}


class Peeling(NamedTuple):
    """With parameters: g(k) = sign · f(start + period · k) is never negative on one cell.

    The cell is ``interval`` in one parameter and ``conditions`` in several, on the face where the parameters of ``at``
    have those values. There each root is at least 0, and so is (E - roots[0])...(E - roots[j - 1]) g at k = 0, for
    each j below the number of roots. What is left after all the roots is 0, or else ``tail`` is about it. ``case``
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
    tail: Tail | None = None

    def to_dict(self) -> dict[str, object]:
        return {
            "kind": "peeling",
            **self._asdict(),
            "roots": [str(root) for root in self.roots],
            "interval": self.interval and self.interval.to_dict(),
            "conditions": list(self.conditions),
            "at": dict(self.at),
            "tail": self.tail and self.tail.to_dict(),
        }


Argument: TypeAlias = Dominance | Peeling
