"""What a claim is: hypotheses that are tested on a model, and a conclusion that is judged on it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple

from flint import fmpq

from cisexact.algebra.expressions.evaluation import DivisorRecorder
from cisexact.algebra.numbers.exact import ZERO, Exact, to_exact
from cisexact.claims.facts import EVERY, Facts, When
from cisexact.claims.statement import RELATIONS, Statement
from cisexact.errors import InputError, LimitError, NoAnswerError, suggestion


class Finding(NamedTuple):
    """Whether a hypothesis holds, or None if that is undecided; ``detail`` gives the numbers."""

    holds: bool | None
    detail: str = ""


@dataclass(frozen=True)
class Hypothesis:
    """``test(facts)`` returns a `Finding`, or just True or False.

    For proofs over parameters, ``nonnegative(facts)`` may give values that are all at least 0 exactly when it holds.
    """

    id: str
    statement: str
    test: Callable[[Facts], Finding | bool]
    nonnegative: Callable[[Facts], Iterable[Exact]] | None = None
    per_horizon: bool = False

    def finding(self, facts: Facts) -> Finding:
        """The test, run once on these facts. It is undecided if the test has no answer or passes a limit."""
        try:
            found = facts.once(self.test)
        except (LimitError, NoAnswerError) as error:
            return Finding(None, str(error))
        if not isinstance(found, Finding | bool):
            raise InputError(f"the hypothesis {self.id} returned {found!r:.60}; expected True, False or a Finding")
        return found if isinstance(found, Finding) else Finding(found)


class Sides(NamedTuple):
    """Both sides at one horizon: exact values or enclosures. For growth rates they are text, and there is no horizon.

    ``left`` is the truth and ``right`` the bound. ``vacuous`` marks a lower bound that is not positive.
    """

    horizon: int | None
    left: Any
    relation: str
    right: Any
    holds: bool | None
    vacuous: bool = False
    text: str = ""

    def to_dict(self) -> dict[str, Any]:
        fields = {"horizon": self.horizon, "comparison": self.text, "holds": self.holds}
        return fields | {"left": plain(self.left), "relation": self.relation, "right": plain(self.right)}


def plain(value: Any) -> Any:
    """A side or a constant as JSON."""
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, Mapping):
        return {key: plain(part) for key, part in value.items()}
    return value.to_dict() if hasattr(value, "to_dict") else str(value)


@dataclass(frozen=True)
class Outcome:
    """A conclusion on one model, whatever the hypotheses. ``holds`` is None, with a ``reason``, if it is undecided.

    ``all_horizons`` is true only if an argument covers every horizon past the constant T0. ``constants`` has exact
    values, enclosures, algebraic numbers, integers or text.
    """

    holds: bool | None
    sides: tuple[Sides, ...] = ()
    all_horizons: bool = False
    constants: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    reason: str | None = None

    @classmethod
    def of(cls, sides: list[Sides], **more: Any) -> "Outcome":
        found = {one.holds for one in sides}
        return cls(False if False in found else None if None in found else True, tuple(sides), **more)

    @property
    def witness(self) -> Sides | None:
        """The first sides that fail."""
        return next((one for one in self.sides if one.holds is False), None)


class Comparison(NamedTuple):
    """Two exact values or two sequences in T, and the relation that is claimed between them."""

    left: Any
    relation: str
    right: Any
    text: str = ""


Clause = tuple[Comparison, ...]
"""It holds when one of its comparisons does."""


@dataclass(frozen=True)
class Largest:
    """The largest of several formulas in the parameters. Which one that is depends on the parameters."""

    formulas: tuple[Any, ...]


@dataclass(frozen=True)
class Bound:
    """A conclusion ``truth(facts, T) relation bound(facts, T)``, at each horizon or with ``last_only`` the largest."""

    truth: Callable[[Facts, int], Any]
    relation: Literal["<", "<=", "==", ">=", ">"]
    bound: Callable[[Facts, int], Any]
    constants: Callable[[Facts], Mapping[str, Any]] | None = None
    last_only: bool = False
    sequences: Callable[[Facts], tuple[Any, Any]] | None = None
    sufficient: Callable[[Facts], Iterator[Comparison]] | None = None

    def clauses(self, facts: Facts, horizon: When) -> list[Clause]:
        if horizon is not EVERY:
            truth, bound = self.truth(facts, horizon), self.bound(facts, horizon)
        elif self.sequences is None:
            raise NoAnswerError("the bound is given one horizon at a time")
        else:
            truth, bound = self.sequences(facts)
        bounds = bound.formulas if isinstance(bound, Largest) else (bound,)
        if horizon is not EVERY:
            truth, bounds = to_exact(truth), tuple(map(to_exact, bounds))
        return [tuple(Comparison(truth, self.relation, one) for one in bounds)]

    def at(self, facts: Facts, horizon: int) -> tuple[Exact, Exact]:
        truth, bound = self.truth(facts, horizon), self.bound(facts, horizon)
        if isinstance(bound, Largest):
            bound = facts.choose_largest("U", bound.formulas)
        try:
            return to_exact(truth), to_exact(bound)
        except TypeError as error:
            raise InputError(f"a side of a bound at T = {horizon}: {error}") from None

    def __call__(self, facts: Facts) -> Outcome:
        sides = []
        for horizon in facts.horizons[-1:] if self.last_only else facts.horizons:
            left, right = self.at(facts, horizon)
            holds, vacuous = RELATIONS[self.relation](left, right), self.relation == ">=" and right <= 0
            sides.append(Sides(horizon, left, self.relation, right, holds, vacuous))
        return Outcome.of(sides, constants=self.constants(facts) if self.constants else {})


@dataclass(frozen=True)
class Stated:
    """A conclusion in the statement language. Each horizon shows its first relation that fails, or else its first."""

    statement: Statement

    def clauses(self, facts: Facts, horizon: When) -> list[Clause]:
        """A statement is not true where it divides by zero, even if the divisor then cancels."""
        divisors: list[Any] = []
        sides = facts.sides(self.statement, horizon, partial(DivisorRecorder, divisors))
        defined = [Comparison(one, "!=", ZERO, "a divisor") for one in divisors if not isinstance(one, fmpq)]
        pairs = zip(self.statement.relations, sides, strict=True)
        return [(one,) for one in (*defined, *(Comparison(a, one.relation, b, str(one)) for one, (a, b) in pairs))]

    def at(self, facts: Facts, horizon: int) -> list[Sides]:
        pairs = zip(self.statement.relations, facts.sides(self.statement, horizon), strict=True)
        return [Sides(horizon, a, one.relation, b, one.holds(a, b), text=str(one)) for one, (a, b) in pairs]

    def __call__(self, facts: Facts) -> Outcome:
        found = (self.at(facts, horizon) for horizon in facts.horizons)
        return Outcome.of([next((one for one in sides if not one.holds), sides[0]) for sides in found])


@dataclass(frozen=True)
class Claim:
    """Where all ``hypotheses`` hold, so does ``conclusion``: a `Bound`, or any function from facts to an outcome.

    A claim that is ``known_false`` fails a check only when it is asked for by name.
    """

    id: str
    statement: str
    conclusion: Callable[[Facts], Outcome]
    hypotheses: tuple[Hypothesis, ...] = ()
    known_false: bool = False
    one_episode: bool = False

    def episodes(self, asked: int) -> int:
        """The number of episodes that the claim is about, when ``asked`` were asked for."""
        return 1 if self.one_episode else asked

    def clauses(self, facts: Facts, horizon: When) -> list[Clause]:
        """The conclusion at one horizon, or as sequences in T if ``horizon`` is `EVERY`. Every clause must hold."""
        if not isinstance(self.conclusion, Bound | Stated):
            raise NoAnswerError(f"{self.id} is not a comparison at each horizon")
        return self.conclusion.clauses(facts.single if self.one_episode else facts, horizon)

    def sufficient(self, facts: Facts) -> Iterator[Comparison]:
        """Comparisons of sequences, each of which implies the conclusion at any horizon where it is true."""
        if isinstance(self.conclusion, Bound) and self.conclusion.sufficient and not facts.model.free_parameters:
            yield from self.conclusion.sufficient(facts.single if self.one_episode else facts)

    def without(self, *dropped: str) -> "Claim":
        """The stronger claim that lacks the hypotheses with these IDs."""
        ids = [hypothesis.id for hypothesis in self.hypotheses]
        for name in dropped:
            if name not in ids:
                raise InputError(f"{self.id} has no hypothesis {name!r}. {suggestion(name, ids)}")
        if not dropped:
            return self
        kept = tuple(one for one in self.hypotheses if one.id not in dropped)
        joint = "and" if " without " in self.id else "without"
        return replace(self, id=f"{self.id} {joint} {' and '.join(dict.fromkeys(dropped))}", hypotheses=kept)
