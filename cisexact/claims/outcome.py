"""This module compares the two sides of a claim's conclusion at finitely many horizons, and holds the outcome.

Exact values come first. Where they are too large or too slow, enclosures decide the horizons at which the two sides
are apart, and only the ties go back to exact arithmetic. The other exact values are computed when they are read.
"""

import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

from flint import arb, fmpq

from cisexact import budget
from cisexact.algebra.balls.enclosure import DIGITS, Enclosure
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.claims.deferred import DeferredFraction, deferred, resolved
from cisexact.claims.facts import Facts
from cisexact.claims.statement import RELATIONS
from cisexact.errors import LimitError, NoAnswerError
from cisexact.model.model import Model
from cisexact.progress import track

Side: TypeAlias = Exact | Enclosure | str | None

_DIGITS = (DIGITS, 60)
"""Those of the enclosures that are tried before exact arithmetic."""
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


class ClaimedRelation(NamedTuple):
    """Two exact values, balls or sequences in T, and the relation that is claimed between them."""

    left: Any
    relation: str
    right: Any
    text: str = ""


class Sides(NamedTuple):
    """Both sides at one horizon: exact values or enclosures. For growth rates they are text, and there is no horizon.

    ``left`` is the truth and ``right`` the bound. ``vacuous`` marks a lower bound that is not positive.
    """

    horizon: int | None
    left: Side
    relation: str
    right: Side
    holds: bool | None
    vacuous: bool = False
    text: str = ""

    def to_dict(self) -> dict[str, object]:
        fields = {"horizon": self.horizon, "comparison": self.text, "holds": self.holds}
        return fields | {"left": json_value(self.left), "relation": self.relation, "right": json_value(self.right)}


At: TypeAlias = Callable[[Facts, int], Sides]


@runtime_checkable
class _HasFields(Protocol):
    def to_dict(self) -> Mapping[str, object]: ...


def json_value(value: object) -> object:
    """A side or a constant as JSON."""
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, Mapping):
        return {key: json_value(part) for key, part in value.items()}
    return value.to_dict() if isinstance(value, _HasFields) else str(value)


@dataclass(frozen=True)
class Outcome:
    """A conclusion on one model, whatever the hypotheses.

    Attributes
    ----------
    holds : bool or None
        None if it is undecided, and then ``reason`` says why.
    sides : tuple of Sides
        The comparisons that were made.
    all_horizons : bool
        True only if an argument covers every horizon past the constant ``T0``, or every horizon if there is none.
    constants : mapping
        Exact values, enclosures, algebraic numbers, integers or text.
    notes : tuple of str
        Sentences for the reader.
    holds_from : int or None
        For a conclusion that fails only early, the horizon from which it is proved to hold.

    Examples
    --------
    >>> import cisexact as cx
    >>> small = cx.Claim("small", "at most 9 states", lambda facts: cx.Outcome(len(facts.model.states) <= 9))
    >>> cx.check("ring-5", small).passed
    True
    """

    holds: bool | None
    sides: tuple[Sides, ...] = ()
    all_horizons: bool = False
    constants: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    reason: str | None = None
    holds_from: int | None = None

    @classmethod
    def of(cls, sides: list[Sides], **more: Any) -> "Outcome":
        """The outcome in which all of these must hold."""
        found = {one.holds for one in sides}
        return cls(False if False in found else None if None in found else True, tuple(sides), **more)

    @property
    def witness(self) -> Sides | None:
        """The first sides that fail."""
        return next((one for one in self.sides if one.holds is False), None)

    @property
    def quick(self) -> "Outcome":
        """The outcome as it was decided: an exact value that has not been computed is an enclosure in it."""
        return Outcome(**vars(self))

    def exact_when_read(self) -> "Outcome":
        """The same outcome, whose deferred exact values are computed when they are read."""
        values = (*self.constants.values(), *(side for one in self.sides for side in (one.left, one.right)))
        return _ExactWhenRead(**vars(self)) if any(isinstance(value, DeferredFraction) for value in values) else self


class _ExactWhenRead(Outcome):
    """Reading its sides, its witness or its constants computes the exact values that were deferred."""

    def __getattribute__(self, name: str) -> object:
        if name == "sides":
            return tuple(map(_whole, self.quick.sides))
        if name == "witness":
            return (witness := self.quick.witness) and _whole(witness)
        if name == "constants":
            return {key: resolved(value) for key, value in self.quick.constants.items()}
        return super().__getattribute__(name)

    def __reduce__(self) -> tuple[Callable[[bytes], Outcome], tuple[bytes]]:
        import cloudpickle  # What is deferred may hold a user's functions.

        return _unpickled, (cloudpickle.dumps(self.quick),)


def _unpickled(pickled: bytes) -> Outcome:
    return _ExactWhenRead(**vars(pickle.loads(pickled)))


def _whole(sides: Sides) -> Sides:
    return sides._replace(left=resolved(sides.left), right=resolved(sides.right))


def sides_of(comparison: ClaimedRelation, horizon: int, digits: int | None = None) -> Sides:
    """The comparison decided. Balls that overlap leave it undecided, unless they are one and the same."""
    left, relation, right, text = comparison
    if isinstance(left, arb) or isinstance(right, arb):
        holds = _by_balls(left, relation, right)
    else:
        with working_precision(64):  # To compare two long fractions, FLINT reduces their difference, which is slow.
            holds = _by_balls(left, relation, right) if isinstance(left, fmpq) and isinstance(right, fmpq) else None
        holds = bool(RELATIONS[relation](left, right)) if holds is None else holds
    vacuous = relation == ">=" and not text and bool(right <= 0)
    return Sides(horizon, as_side(left, digits), relation, as_side(right, digits), holds, vacuous, text)


def _by_balls(left: arb | fmpq, relation: str, right: arb | fmpq) -> bool | None:
    gap = arb(0) if left is right else arb(left) - arb(right)
    fails = gap < 0 or gap > 0 if relation == "==" else RELATIONS[_OPPOSITES[relation]](gap, 0)
    return True if RELATIONS[relation](gap, 0) else False if fails else None


def as_side(value: Exact | arb, digits: int | None = None) -> Exact | Enclosure:
    return Enclosure.from_ball(value, digits or DIGITS) if isinstance(value, arb) else value


def compare_sides(facts: Facts, at: At, truth: At | None = None) -> Outcome:
    """``at(view, T)`` at each horizon of the facts. It raises `LimitError` if a horizon that matters stays open.

    If the right side has no exact value, ``truth`` gives the left alone, for when it is read.
    """
    found: dict[int, Sides] = {}
    try:
        with budget.allowing(facts.patience or budget.SECONDS):
            for horizon in facts.horizons:
                found[horizon] = at(facts, horizon)
    except LimitError:
        if facts.any_model.free_parameters:
            raise
    exact, doubts = set(found), list[LimitError | NoAnswerError]()
    for digits in _DIGITS:
        if pending := _open(facts, found):
            found |= _enclosed(facts.once(Facts.only, pending).enclosed(digits), at, doubts)
    if pending := _open(facts, found):
        _settle(facts.only(pending), at, found, doubts)
    if (failure := _first_failure(found)) and any(isinstance(side, Enclosure) for side in found[failure]):
        with suppress(LimitError), budget.allowing(budget.ATTEMPT):
            found[failure] = at(facts.only((failure,)), failure)
    for index, horizon in enumerate(facts.horizons if facts.defers else ()):
        if (one := found.get(horizon)) and horizon not in exact:
            find = partial(_side, facts, truth or at, index, one.text)
            right = one.right if truth else deferred(one.right, partial(find, "right"))
            found[horizon] = one._replace(left=deferred(one.left, partial(find, "left")), right=right)
    return Outcome.of([found[horizon] for horizon in facts.horizons if horizon in found])


def _side(facts: Facts, at: At, index: int, text: str, name: str, digits: int | None) -> object:
    """One side at the horizon with this index. Exact ones share a pass in runs that double, so early ones are quick."""
    horizon, first = facts.horizons[index], 1 << (index + 1).bit_length() - 1
    if digits:
        with working_precision(4 * digits + 64):
            sides = facts.enclosed(digits).once(at, horizon)
    else:
        sides = facts.once(Facts.only, facts.horizons[first - 1 : 2 * first - 1]).once(_exactly, at, horizon)
    return getattr(sides, name) if sides.text == text else None


def _first_failure(found: Mapping[int, Sides]) -> int | None:
    return min((horizon for horizon, sides in found.items() if sides.holds is False), default=None)


def _open(facts: Facts, found: Mapping[int, Sides]) -> tuple[int, ...]:
    return tuple(horizon for horizon in facts.horizons if horizon not in found or found[horizon].holds is None)


def _enclosed(view: Facts, at: At, doubts: list[LimitError | NoAnswerError]) -> dict[int, Sides]:
    """A horizon that has no enclosures is left out, and the reason is added to ``doubts``."""
    found = {}
    for horizon in track(view.needed, "Comparing enclosures", len(view.needed)):
        try:
            with working_precision(4 * (view.digits or DIGITS) + 64):
                found[horizon] = at(view, horizon)
        except (LimitError, NoAnswerError) as error:
            doubts.append(error)
            if isinstance(error, LimitError):
                break
    return found


def _settle(view: Facts, at: At, found: dict[int, Sides], doubts: list[LimitError | NoAnswerError]) -> None:
    """Exact values for the horizons that enclosures left open. Past a failure, none is needed."""
    failure = _first_failure(found)
    for horizon in view.needed:
        if failure and failure < horizon:
            return
        try:
            found[horizon] = _exactly(view, at, horizon)
        except LimitError as error:
            if failure:
                return
            if horizon not in found and not isinstance(view.any_model, Model):
                raise doubts[0] from None
            overlap = f"at T = {horizon} the enclosures of the two sides overlap, and " if horizon in found else ""
            raise budget.refusal(f"{overlap}{error}") from None
        failure = horizon if found[horizon].holds is False else failure


def _exactly(view: Facts, at: At, horizon: int) -> Sides:
    try:
        return at(view, horizon)
    except LimitError:  # The last horizon may be out of reach while this one is not.
        return at(view.only((horizon,)), horizon)
