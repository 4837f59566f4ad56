"""A claim's verdict on one model."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from flint import arb, fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.exact import bit_size
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.printing.formatting import shorten
from cisexact.claims.claim import Claim, Outcome, Sides, plain
from cisexact.claims.facts import Facts
from cisexact.claims.horizons import describe_horizons
from cisexact.errors import InputError, LimitError, NoAnswerError

Verdict: TypeAlias = Literal["holds", "violated", "not-applicable", "undecided"]

_LONGEST_BITS = 400  # Longer values stand as enclosures in the list of horizons. A witness is always whole.


class Tested(NamedTuple):
    id: str
    statement: str
    holds: bool | None
    detail: str


@dataclass(frozen=True)
class Judgment:
    """``named`` is true if the user asked for this claim, and ``limit`` if a size limit left it undecided."""

    id: str
    statement: str
    hypotheses: tuple[Tested, ...]
    outcome: Outcome
    named: bool
    known_false: bool
    limit: bool = False

    @property
    def failed_hypothesis(self) -> str | None:
        return next((one.id for one in self.hypotheses if one.holds is False), None)

    @property
    def verdict(self) -> Verdict:
        if self.failed_hypothesis:
            return "not-applicable"
        if self.outcome.holds is None or any(one.holds is None for one in self.hypotheses):
            return "undecided"
        return "holds" if self.outcome.holds else "violated"

    @property
    def all_horizons(self) -> bool:
        return self.verdict == "holds" and self.outcome.all_horizons

    @property
    def witness(self) -> Sides | None:
        return self.outcome.witness if self.verdict == "violated" else None

    @property
    def horizons(self) -> str:
        """Those at which both sides were compared."""
        return describe_horizons(sorted({one.horizon for one in self.outcome.sides if one.horizon is not None}))

    @property
    def reason(self) -> str | None:
        """Why it does not apply, or is undecided."""
        for wanted, word in ((False, "fails"), (None, "is undecided")):
            for one in self.hypotheses:
                if one.holds is wanted:
                    return f"{one.id} {word}" + (f": {one.detail}" if one.detail else "")
        return self.outcome.reason

    @property
    def summary(self) -> str:
        """The verdict in one sentence, with the witness or the reason."""
        if witness := self.witness:
            when = "" if witness.horizon is None else f" at T = {witness.horizon}"
            sides = f"the left side is {_spoken(witness.left)} and the right side is {_spoken(witness.right)}"
            return f"{self.id} is violated{when}: in {witness.text or self.statement}, {sides}"
        if self.verdict == "holds":
            return f"{self.id} holds for {self.scope}"
        return f"{self.id} is {self.verdict.replace('-', ' ')}: {self.reason}"

    @property
    def scope(self) -> str:
        """What a verdict of "holds" covers."""
        if not self.all_horizons:
            return f"T = {self.horizons}"
        return f"all T > {start}" if (start := self.outcome.constants.get("T0")) else "all T"

    @property
    def gate(self) -> Literal["pass", "fail", "undecided", "limit"]:
        """What it means for CI."""
        if self.verdict == "holds" or (not self.named and (self.known_false or self.verdict == "not-applicable")):
            return "pass"
        if self.verdict == "violated":
            return "fail"
        return "limit" if self.limit and self.named and self.verdict == "undecided" else "undecided"

    def to_dict(self) -> dict[str, Any]:
        witness = self.witness
        return {
            "verdict": self.verdict,
            "statement": self.statement,
            "all_horizons": self.all_horizons,
            "horizons": self.horizons,
            "witness": witness and {"horizon": witness.horizon, **_pair(witness, whole=True)},
            "failed_hypothesis": self.failed_hypothesis,
            "hypotheses": [one._asdict() for one in self.hypotheses],
            "constants": {name: plain(value) for name, value in self.outcome.constants.items()},
            "sides": [
                {"horizon": one.horizon, **_pair(one, whole=False), "holds": one.holds}
                | {"ratio": plain(tightness(one)), "vacuous": one.vacuous}
                for one in self.outcome.sides
            ],
            "notes": list(self.outcome.notes),
            "reason": self.reason,
            "known_false": self.known_false,
        }


def judge(claim: Claim, facts: Facts, *, named: bool = False) -> Judgment:
    """Test each hypothesis, and judge the conclusion even if one fails, so that both sides can be shown."""
    facts = facts.single if claim.one_episode else facts
    tested = tuple(Tested(one.id, one.statement, *one.finding(facts)) for one in claim.hypotheses)
    applies, limit = all(one.holds is not False for one in tested), False
    try:
        outcome = claim.conclusion(facts)
    except (LimitError, NoAnswerError, InputError) as error:
        if applies and isinstance(error, InputError):
            raise
        outcome, limit = Outcome(None, reason=str(error)), isinstance(error, LimitError)
    return Judgment(claim.id, claim.statement, tested, outcome, named, claim.known_false, limit)


def tightness(sides: Sides) -> Enclosure | None:
    """The bound over the truth, where both are numbers and the truth is not 0."""
    if not all(isinstance(side, fmpq | Enclosure) for side in (sides.left, sides.right)):
        return None
    with working_precision(80):
        left, right = (arb(side) if isinstance(side, fmpq) else side.ball() for side in (sides.left, sides.right))
        return None if left.contains(0) else Enclosure.from_ball(right / left)


def _spoken(side: Any) -> str:
    if not isinstance(side, fmpq):
        return str(side)
    return shorten(side) + ("" if side.q == 1 else f" (about {decimal_text(side)})")


def _pair(sides: Sides, *, whole: bool) -> dict[str, Any]:
    left, right = (
        Enclosure.exact(side) if not whole and isinstance(side, fmpq) and bit_size(side) > _LONGEST_BITS else side
        for side in (sides.left, sides.right)
    )
    return {"left": plain(left), "relation": sides.relation, "right": plain(right)}
