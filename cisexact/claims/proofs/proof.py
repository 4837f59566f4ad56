"""A `Proof` holds the outcome of an attempt to prove a statement: the verdict, what it covers and what it rests on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.regions.intervals import Intervals
from cisexact.algebra.regions.region import SignProblem
from cisexact.claims.claim import Claim
from cisexact.claims.outcome import Sides
from cisexact.claims.proofs.argument import Argument
from cisexact.errors import InputError
from cisexact.model.model import Model
from cisexact.result import Result

if TYPE_CHECKING:
    import sympy


@dataclass(frozen=True, repr=False)
class Proof(Result):
    """The verdict of `prove`, with what it covers and what it rests on.

    Attributes
    ----------
    model : Model
    statement : str
        The text, or the ID of a claim.
    horizons : str
        Such as "2", "1..50", "all" or "5..".
    verdict : {"proved", "disproved", "undecided"}
    method : str
    point : mapping
        The exact parameters of a counterexample. `witness` gives them in SymPy.
    sides : tuple
        The comparison that fails at the counterexample. For a proof with no free parameter, every comparison.
    region : tuple of intervals, or None
        With one free parameter, the exact set on which the statement is true at every horizon asked for.
    valid_where : tuple of str
        The values of the parameters that were judged.
    notes : tuple of str
    reason : str or None
        Why it is undecided.
    problem : SignProblem or None
        The questions about signs that were decided, which `smtlib` writes out.
    episodes : int
        The number of episodes that each estimate reads.
    proved_region, refuted_region : tuple of intervals, or None
        With one free parameter, where it is known to be true, and known to be false. They serve when `region` is None.
    applies : tuple of intervals, or None
        With one free parameter, where there is a model and the claim's hypotheses hold.
    nowhere : bool
        Whether it is undecided because the hypotheses hold nowhere.
    faces : tuple of str
        The equations of the edges and the exceptional points that were judged apart.
    argument : tuple
        For all horizons, the thresholds and roots that the proof rests on.
    compared : int or None
        For all horizons, the last one that was compared directly.
    holds_from : int or None
        For all horizons and no free parameter, the horizon from which it is always true, even if it fails earlier.

    Examples
    --------
    >>> import cisexact as cx
    >>> proof = cx.prove(cx.load("coin").free("p"), "Var(PDIS) <= Var(IS)", 2)
    >>> proof.verdict, proof.witness, proof.horizon
    ('disproved', {'p': 1/3}, 2)
    >>> [str(part) for part in proof.region]
    ['(0, 1/4]', '[1/2, 1)']
    """

    model: Model
    statement: str
    horizons: str
    verdict: Literal["proved", "disproved", "undecided"]
    method: str = ""
    point: Mapping[str, Algebraic] = field(default_factory=dict)
    sides: tuple[Sides, ...] = ()
    region: Intervals | None = None
    valid_where: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    reason: str | None = None
    problem: SignProblem | None = None
    episodes: int = 1
    proved_region: Intervals | None = None
    refuted_region: Intervals | None = None
    applies: Intervals | None = None
    nowhere: bool = False
    faces: tuple[str, ...] = ()
    argument: tuple[Argument, ...] = ()
    compared: int | None = None
    holds_from: int | None = None
    fails_at: int | None = None
    """The horizon of a counterexample that has no ``sides``."""
    gradient: str | None = None
    claim: Claim | None = field(default=None, compare=False)
    """It may hold a user's functions, so it is not pickled."""

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the user assumed of the parameters, with the value of each fixed one that it names."""
        return self.model.premises

    @property
    def witness(self) -> "dict[str, sympy.Expr] | None":
        """The parameters of the counterexample, in SymPy."""
        return {name: value.to_sympy() for name, value in self.point.items()} if self.verdict == "disproved" else None

    @property
    def horizon(self) -> int | None:
        """The smallest horizon at which the counterexample fails."""
        if self.verdict != "disproved":
            return None
        return self.sides[0].horizon if self.sides else self.fails_at

    @property
    def counterexample(self) -> Model | None:
        """The model at the witness and its horizon, if all of those are rational."""
        values = {name: value.rational for name, value in self.point.items()}
        if self.horizon is None or None in values.values():
            return None
        return self.model.at({name: str(value) for name, value in values.items()}).replace(horizon=self.horizon)

    def smtlib(self) -> str:
        """The question in SMT-LIB 2, faces included, for any solver of real arithmetic: unsat means that it is true.

        For a proof over several parameters it is the text that the independent checker derives, if it can.
        """
        from cisexact.claims.certificates.cases import checked_smtlib

        if self.problem is None:
            raise InputError(
                "only a statement over free parameters and finitely many horizons, whose formulas were found, "
                "has SMT-LIB to export"
            )
        if checked := checked_smtlib(self.to_dict(), self.model, self.claim):
            return checked
        about = ["written by the prover, and not by the independent checker"]
        about += [f"statement: {self.statement}", f"horizons: {self.horizons}", f"episodes: {self.episodes}"]
        about += [f"estimators differentiated in: {self.gradient}"] if self.gradient else []
        return self.problem.smtlib(about + [f"assumed: {x}" for x in self.assumptions])

    def _failed_test(self) -> str | None:
        return None if self.verdict == "proved" else ".verdict"

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model.name,
            "statement": self.statement,
            "horizons": self.horizons,
            "episodes": self.episodes,
            "gradient": self.gradient,
            "assumptions": list(self.assumptions),
            "verdict": self.verdict,
            "method": self.method or None,
            "witness": {name: x.text() for name, x in self.point.items()} if self.verdict == "disproved" else None,
            "horizon": self.horizon,
            "sides": [one.to_dict() for one in self.sides],
            "region": _listed(self.region),
            "proved_region": _listed(self.proved_region),
            "refuted_region": _listed(self.refuted_region),
            "valid_where": list(self.valid_where),
            "faces": list(self.faces),
            "holds_from": self.holds_from,
            "compared": self.compared,
            "argument": [one.to_dict() for one in self.argument],
            "notes": list(self.notes),
            "reason": self.reason,
        }

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"claim": None}


def _listed(parts: Intervals | None) -> list[dict[str, object]] | None:
    return None if parts is None else [one.to_dict() for one in parts]
