"""The outcome of an attempt at a proof."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.regions.line import Interval
from cisexact.algebra.regions.sign_problem import SignProblem
from cisexact.claims.claim import Sides
from cisexact.errors import InputError
from cisexact.model.model import Model
from cisexact.result import Result


@dataclass(frozen=True, repr=False)
class Proof(Result):
    """``statement`` is the text or the claim's ID, and ``horizons`` is such as "2", "1..50" or "all".

    ``point`` has the parameters of a counterexample, and ``sides`` the comparison that fails there. With no free
    parameter and a proof, ``sides`` has every comparison. With one, ``region`` is the exact set on which it is true.
    """

    model: Model
    statement: str
    horizons: str
    verdict: Literal["proved", "disproved", "undecided"]
    method: str = ""
    point: Mapping[str, Algebraic] = field(default_factory=dict)
    sides: tuple[Sides, ...] = ()
    region: tuple[Interval, ...] | None = None
    valid_where: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    reason: str | None = None
    problem: SignProblem | None = None

    @property
    def witness(self) -> dict[str, Any] | None:
        """The parameters of the counterexample, in SymPy."""
        return {name: value.to_sympy() for name, value in self.point.items()} if self.verdict == "disproved" else None

    @property
    def horizon(self) -> int | None:
        """The smallest horizon at which the counterexample fails."""
        return self.sides[0].horizon if self.verdict == "disproved" and self.sides else None

    @property
    def counterexample(self) -> Model | None:
        """The model at the witness and its horizon, if all of those are rational."""
        values = {name: value.rational for name, value in self.point.items()}
        if self.horizon is None or None in values.values():
            return None
        return self.model.at({name: str(value) for name, value in values.items()}).replace(horizon=self.horizon)

    def smtlib(self) -> str:
        """The question in SMT-LIB 2, for any solver of real arithmetic: unsat means that it is true."""
        if self.problem is None:
            raise InputError("only a statement over free parameters, whose formulas were found, has SMT-LIB to export")
        return self.problem.smtlib()

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model.name,
            "statement": self.statement,
            "horizons": self.horizons,
            "verdict": self.verdict,
            "method": self.method or None,
            "witness": {name: x.text() for name, x in self.point.items()} if self.verdict == "disproved" else None,
            "horizon": self.horizon,
            "sides": [one.to_dict() for one in self.sides],
            "region": None if self.region is None else [one.to_dict() for one in self.region],
            "valid_where": list(self.valid_where),
            "notes": list(self.notes),
            "reason": self.reason,
        }
