"""This module reaches a claim's verdict on one model: it tests the hypotheses, and judges the conclusion."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from flint import arb, fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.exact import bit_size
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.printing.formatting import shorten
from cisexact.algebra.regions.intervals import Intervals
from cisexact.claims.claim import Claim, Finding, Hypothesis
from cisexact.claims.deferred import DeferredFraction, resolved
from cisexact.claims.facts import Facts
from cisexact.claims.horizons import Horizons, describe_horizons
from cisexact.claims.outcome import Outcome, Side, Sides, json_value
from cisexact.errors import InputError, LimitError, NoAnswerError

Verdict: TypeAlias = Literal["holds", "violated", "not-applicable", "undecided"]

_LONGEST_BITS = 400  # Longer values stand as enclosures in the list of horizons. An exact witness is whole.


class _Tested(NamedTuple):
    id: str
    statement: str
    holds: bool | None
    detail: str


class Tested(_Tested):
    """``up_to`` is the last horizon at which a hypothesis was shown to hold, if later ones could differ."""

    up_to: int | None = None

    @classmethod
    def of(cls, hypothesis: Hypothesis, finding: Finding, up_to: int | None = None) -> "Tested":
        tested = cls(hypothesis.id, hypothesis.statement, *finding)
        tested.up_to = up_to
        return tested


@dataclass(frozen=True)
class Over:
    """What a verdict says of the free parameters ``names`` at these ``horizons``. The sets are for one parameter.

    ``applies`` is where the model is valid and the hypotheses hold, and ``region`` is the part of it where the
    conclusion does. Where that is not known exactly, ``proved`` and ``refuted`` have what is. ``point`` is the witness.
    """

    names: tuple[str, ...]
    horizons: Horizons = ()
    valid_where: tuple[str, ...] = ()
    applies: Intervals | None = None
    region: Intervals | None = None
    proved: Intervals | None = None
    refuted: Intervals | None = None
    point: Mapping[str, Algebraic] = field(default_factory=dict)

    def describe(self, intervals: Intervals) -> str:
        return f"{self.names[0]} in {' or '.join(map(str, intervals))}" if intervals else f"no {self.names[0]}"

    @property
    def judged(self) -> str:
        """The values that a verdict of "holds" covers."""
        if self.applies:
            return self.describe(self.applies)
        where = f" with {', '.join(self.valid_where)}" if self.valid_where else ""
        return f"all {' and '.join(self.names)}{where}"


@dataclass(frozen=True)
class Judgment:
    """``named`` is true if the user asked for this claim, and ``limit`` if a size limit left it undecided.

    ``over`` is None unless parameters are free, and ``assumptions`` are those that narrow them. ``gradient`` is the
    parameter in which the estimators are differentiated.
    """

    id: str
    statement: str
    hypotheses: tuple[Tested, ...]
    outcome: Outcome
    named: bool
    known_false: bool
    limit: bool = False
    episodes: int = 1
    over: Over | None = None
    assumptions: tuple[str, ...] = ()
    gradient: str | None = None

    @property
    def failed_hypothesis(self) -> str | None:
        return next((one.id for one in self.hypotheses if one.holds is False), None)

    @property
    def verdict(self) -> Verdict:
        if self.failed_hypothesis or (self.over and self.over.applies == ()):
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
    def holds_from(self) -> int | None:
        """For a claim that is violated only early, the horizon from which it is proved to hold."""
        return self.outcome.holds_from if self.verdict == "violated" else None

    @property
    def horizons(self) -> str:
        """Those at which both sides were compared."""
        if self.over:
            return describe_horizons(self.over.horizons)
        return describe_horizons(sorted({one.horizon for one in self.outcome.quick.sides if one.horizon is not None}))

    @property
    def reason(self) -> str | None:
        """Why it does not apply, or is undecided."""
        for wanted, word in ((False, "fails"), (None, "is undecided"))[: 1 if self.over else 2]:
            for one in self.hypotheses:
                if one.holds is wanted:
                    return f"{one.id} {word}" + (f": {one.detail}" if one.detail else "")
        return self.outcome.reason

    @property
    def summary(self) -> str:
        """The verdict in one sentence, with the witness or the reason, and with all that it rests on."""
        if self.verdict == "holds":
            sentence = f"{self.id} holds for {self.scope}"
        elif self.verdict == "violated":
            sentence = f"{self.id} is violated{self._violation}"
        else:
            sentence = f"{self.id} is {self.verdict.replace('-', ' ')}: {(self.reason or '').rstrip('.')}"
        return f"{sentence} ({describe_setting(self.episodes, self.assumptions, self.gradient)})"

    @property
    def scope(self) -> str:
        """What the conclusion covers, if it holds."""
        horizons = f"T = {self.horizons}" if self.horizons else "this model"
        if self.outcome.all_horizons:
            horizons = f"all T > {start}" if (start := self.outcome.quick.constants.get("T0")) else "all T"
        if self.over is None:
            return horizons
        unlisted = self.hypotheses and not self.over.applies
        return f"{horizons} and {self.over.judged}{', wherever its hypotheses hold' if unlisted else ''}"

    @property
    def place(self) -> str:
        """The parameters and the horizon of the witness."""
        parts = [f"{name} = {value.text()}" for name, value in self.over.point.items()] if self.over else []
        witness = self.outcome.quick.witness
        return ", ".join([*parts, *([f"T = {witness.horizon}"] if witness and witness.horizon else [])])

    @property
    def _violation(self) -> str:
        text = f" at {self.place}" if self.place else ""
        if (witness := self.outcome.quick.witness) and witness.left is not None:
            sides = f"the left side is {_spoken(witness.left)} and the right side is {_spoken(witness.right)}"
            text += f": in {witness.text or self.statement}, {sides}"
        if self.holds_from:
            text += f"; it holds for all T >= {self.holds_from}"
        if self.over and self.over.region is not None:
            text += f"; it holds for {'exactly ' * bool(self.over.region)}{self.over.describe(self.over.region)}"
        return text

    @property
    def gate(self) -> Literal["pass", "fail", "undecided", "limit"]:
        """What it means for CI."""
        if self.verdict == "holds" or (not self.named and (self.known_false or self.verdict == "not-applicable")):
            return "pass"
        if self.verdict == "violated":
            return "fail"
        return "limit" if self.limit and self.named and self.verdict == "undecided" else "undecided"

    def to_dict(self) -> dict[str, Any]:
        outcome, over = self.outcome.quick, self.over or Over(())
        witness: dict[str, object] | None = None
        if self.verdict == "violated" and (self.witness or over.point):
            witness = dict.fromkeys(("horizon", "left", "relation", "right"))
            witness |= {"horizon": self.witness.horizon, **_pair(self.witness, whole=True)} if self.witness else {}
            witness |= {"parameters": {name: x.text() for name, x in over.point.items()}} if over.names else {}
        sets = {"applies": over.applies, "region": over.region}
        sets |= {"proved_region": over.proved, "refuted_region": over.refuted}
        return {
            "verdict": self.verdict,
            "statement": self.statement,
            "all_horizons": self.all_horizons,
            "horizons": self.horizons,
            "covers": self.scope if self.verdict == "holds" else None,
            "episodes": self.episodes,
            "gradient": self.gradient,
            "witness": witness,
            "holds_from": self.holds_from,
            **{name: None if parts is None else [one.to_dict() for one in parts] for name, parts in sets.items()},
            "valid_where": list(over.valid_where),
            "failed_hypothesis": self.failed_hypothesis,
            "hypotheses": [one._asdict() | {"up_to": one.up_to} for one in self.hypotheses],
            "conclusion": {
                "holds": outcome.holds,
                "all_horizons": bool(outcome.holds and outcome.all_horizons),
                "fails_at": outcome.witness and outcome.witness.horizon,
                "holds_from": outcome.holds_from,
            },
            "constants": {name: json_value(resolved(value)) for name, value in outcome.constants.items()},
            "sides": [
                {"horizon": one.horizon, **_pair(one, whole=False), "holds": one.holds}
                | {"ratio": json_value(tightness(one)), "vacuous": one.vacuous}
                for one in outcome.sides
            ],
            "notes": list(outcome.notes),
            "reason": self.reason,
            "known_false": self.known_false,
        }


def describe_setting(episodes: int, assumptions: Sequence[str] = (), gradient: str | None = None) -> str:
    """Such as "n = 2 episodes, assuming p > q"."""
    parts = [f"n = {episodes} episode{'s' * (episodes > 1)}"]
    parts += [f"gradients in {gradient}"] if gradient else []
    return ", ".join(parts + ([f"assuming {' and '.join(assumptions)}"] if assumptions else []))


def judge(claim: Claim, facts: Facts, *, named: bool = False) -> Judgment:
    """Test each hypothesis, and judge the conclusion even if one fails, so that both sides can be shown."""
    facts = facts.single if claim.one_episode else facts
    tested = tuple(_tested(one, facts) for one in claim.hypotheses)
    applies, limit = all(one.holds is not False for one in tested), False
    try:
        outcome = claim.conclusion(facts)
    except (LimitError, NoAnswerError, InputError) as error:
        if applies and isinstance(error, InputError):
            raise
        outcome, limit = Outcome(None, reason=str(error)), isinstance(error, LimitError)
    if outcome.witness and (failure := outcome.witness.horizon):
        tested = _at_failure(claim, facts, tested, failure)
    return Judgment(claim.id, claim.statement, tested, outcome, named, claim.known_false, limit, facts.episodes)


def _tested(hypothesis: Hypothesis, facts: Facts) -> Tested:
    """One that is taken per horizon is tried at short horizons first, where a failure is cheap to find."""
    if not hypothesis.per_horizon:
        found = hypothesis.finding(facts)
        partly = found.holds and facts.onward and facts.any_model.dynamics_depend_on_step
        return Tested.of(hypothesis, found, facts.last if partly else None)
    horizons, findings = facts.horizons, dict[int, Finding]()

    def lapses(index: int) -> bool:
        findings[index] = hypothesis.finding(facts.at([horizons[index]]))
        return not findings[index].holds

    low = high = 0
    while not lapses(high) and high < len(horizons) - 1:
        low, high = high + 1, min(2 * high + 1, len(horizons) - 1)
    if findings[high].holds is False:
        high = bisect_left(range(high), True, low, key=lambda index: lapses(index) and findings[index].holds is False)
    held = max((horizons[index] for index, one in findings.items() if one.holds), default=None)
    return Tested.of(hypothesis, findings[high], held)


def _at_failure(claim: Claim, facts: Facts, tested: tuple[Tested, ...], horizon: int) -> tuple[Tested, ...]:
    """The hypotheses as they bear on a failure of the conclusion: it counts only if they hold at its own horizon."""
    if horizon > facts.last and all(one.holds is not False for one in tested):
        later = facts.at(sorted({min(facts.last << k, horizon) for k in range(horizon.bit_length() + 1)}))
        again = tuple(_tested(one, later) for one in claim.hypotheses)
        return again if all(one.holds for one in tested) or all(one.holds for one in again) else tested
    early = [
        _tested(hypothesis, facts.at([horizon])) if not one.holds and (hypothesis.per_horizon or facts.onward) else one
        for hypothesis, one in zip(claim.hypotheses, tested, strict=True)
        if one.holds or one.holds is None or horizon <= (one.up_to or 0)
    ]
    return tuple(early) if len(early) == len(tested) and all(one.holds for one in early) else tested


def tightness(sides: Sides) -> Enclosure | None:
    """The bound over the truth, where both are numbers and the truth is not 0."""
    with working_precision(80):
        numbers = [side for side in (sides.left, sides.right) if isinstance(side, fmpq | Enclosure)]
        balls = [arb(side) if isinstance(side, fmpq) else side.ball() for side in numbers]
        return None if len(balls) < 2 or balls[0].contains(0) else Enclosure.from_ball(balls[1] / balls[0])


def _spoken(side: Side) -> str:
    if not isinstance(side, fmpq):
        return str(side)
    return shorten(side) + ("" if side.q == 1 else f" (about {decimal_text(side)})")


def _pair(sides: Sides, *, whole: bool) -> dict[str, object]:
    left, right = (side if whole else _brief(side) for side in (sides.left, sides.right))
    return {"left": json_value(left), "relation": sides.relation, "right": json_value(right)}


def _brief(side: Side) -> Side:
    if isinstance(side, DeferredFraction) and side.may_be_short(_LONGEST_BITS):
        side = resolved(side)
    return Enclosure.exact(side) if isinstance(side, fmpq) and bit_size(side) > _LONGEST_BITS else side
