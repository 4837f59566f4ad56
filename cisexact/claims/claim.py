"""A claim has hypotheses that are tested on a model, and a conclusion that is judged on it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

from flint import fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.expressions.evaluation import CallHook, DivisorRecorder
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.sequences.recurrences.recurrent import ROOT_ZERO, Recurrent
from cisexact.algebra.sequences.sequence import INDEX, Sequence
from cisexact.claims.deferred import deferred
from cisexact.claims.facts import Facts, Quantity, When
from cisexact.claims.guarded import Guarded, unguarded
from cisexact.claims.outcome import (
    ClaimedRelation as ClaimedRelation,
    Outcome as Outcome,
    Sides as Sides,
    as_side,
    compare_sides,
    sides_of,
)
from cisexact.claims.statement import RELATIONS, Statement
from cisexact.errors import DivisionError, InputError, LimitError, NoAnswerError, suggestion
from cisexact.model.model import Model

Alternatives: TypeAlias = tuple[ClaimedRelation, ...]
"""It holds when one of its comparisons does."""


class Finding(NamedTuple):
    """Whether a hypothesis holds, or None if that is undecided; ``detail`` gives the numbers.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.Finding(False, "state 's' earns 2").holds
    False
    """

    holds: bool | None
    detail: str = ""


@dataclass(frozen=True)
class Hypothesis:
    """A condition on a model, under which a claim is made.

    Parameters
    ----------
    id, statement : str
        A short name, and the condition in words.
    test : callable
        ``test(facts)`` returns a `Finding`, or just True or False. It covers the horizons up to ``facts.last``. When
        every horizon is asked for there is no last one, so a test that reads it is undecided unless ``per_horizon``.
    nonnegative : callable, optional
        For proofs over parameters, ``nonnegative(facts)`` gives values that are all at least 0 exactly when it holds.
    per_horizon : bool
        True if the claim at T assumes it only up to T. Once it fails, it must fail at all later horizons.

    Examples
    --------
    >>> import cisexact as cx
    >>> discounted = cx.Hypothesis("discounted", "γ < 1", lambda facts: facts.model.discount < 1)
    >>> claim = cx.Claim("mine", "anything", lambda facts: cx.Outcome(True), (discounted,))
    >>> cx.check("ring-5", claim).claims["mine"].verdict
    'not-applicable'
    """

    id: str
    statement: str
    test: Callable[[Facts], Finding | bool]
    nonnegative: Callable[[Facts], Iterable[Exact]] | None = None
    per_horizon: bool = False

    def seen(self, facts: Facts) -> Facts:
        """The view that it is tested on. The first few horizons stand for all only if it is taken per horizon."""
        return facts.endless if facts.onward and not self.per_horizon else facts

    def finding(self, facts: Facts) -> Finding:
        """The test, run once on these facts. It is undecided if the test has no answer or passes a limit."""
        try:
            with facts.watching():
                found = self.seen(facts).once(self.test)
        except (LimitError, NoAnswerError) as error:
            return Finding(None, str(error))
        if not isinstance(found, Finding | bool):
            raise InputError(f"the hypothesis {self.id} returned {found!r:.60}; expected True, False or a Finding")
        return found if isinstance(found, Finding) else Finding(found)


@dataclass(frozen=True)
class Largest:
    """The largest of several formulas in the parameters. Which one that is depends on the parameters."""

    formulas: tuple[Quantity, ...]


Sufficient: TypeAlias = Iterator[tuple[int, ClaimedRelation]]
"""Horizons N with comparisons of sequences. Each comparison implies a bound at any T ≥ N where it is true."""


class SufficientConditions(NamedTuple):
    """Sufficient conditions, with the sides and the relation that they are about."""

    about: tuple[object, ...]
    conditions: Callable[[Facts], Sufficient]


@dataclass(frozen=True)
class Bound:
    """The conclusion ``truth(facts, T) relation bound(facts, T)``.

    Parameters
    ----------
    truth, bound : callable
        Each returns an exact value. If they do only arithmetic with T and with what ``facts`` gives them, the bound
        can also be judged for all horizons at once, and by enclosures.
    relation : str
        One of ``<``, ``<=``, ``==``, ``>=`` and ``>``.
    constants : callable, optional
        ``constants(facts)`` gives named values to show.
    last_only : bool
        Judge only the largest of finitely many horizons. The verdict then names that one alone.

    Examples
    --------
    >>> import cisexact as cx
    >>> bound = cx.Bound(lambda facts, T: facts.variance("ON", T), "<=", lambda facts, T: T)
    >>> cx.check("ring-5", cx.Claim("linear", "Var ON <= T", bound), "all").claims["linear"].all_horizons
    True
    """

    truth: Callable[[Facts, Any], Quantity]
    relation: Literal["<", "<=", "==", ">=", ">"]
    bound: Callable[[Facts, Any], Quantity | Largest]
    constants: Callable[[Facts], Mapping[str, object]] | None = None
    last_only: bool = False
    argument: SufficientConditions | None = None

    def __post_init__(self) -> None:
        if self.relation not in RELATIONS:
            raise InputError(f"the relation of a bound is {self.relation!r:.60}; expected one of {' '.join(RELATIONS)}")

    def argued(self, conditions: Callable[[Facts], Sufficient]) -> "Bound":
        """The bound with an argument for long horizons, which lapses if a side is ever replaced."""
        return replace(self, argument=SufficientConditions((self.truth, self.relation, self.bound), conditions))

    def sufficient(self, facts: Facts) -> Sufficient:
        """The conditions of its argument, unless a side has been replaced since."""
        if self.argument and self.argument.about == (self.truth, self.relation, self.bound):
            yield from self.argument.conditions(facts)

    def clauses(self, facts: Facts, horizon: When) -> list[Alternatives]:
        """The bound at a horizon, or for all of them, as clauses that must all hold."""
        exact = isinstance(horizon, int) and facts.digits is None
        view, time = (facts, horizon) if isinstance(horizon, int) else (facts.endless, Guarded(INDEX))
        try:
            with facts.watching():
                truth, bound = self.truth(view, time), self.bound(view, time)
        except ZeroDivisionError:
            raise DivisionError(f"the bound divides by zero{f' at T = {horizon}' if exact else ''}") from None
        except (TypeError, AttributeError) as error:
            if exact:
                raise
            raise NoAnswerError(f"the bound needs exact numbers at one horizon: {error}") from None
        try:
            bounds = bound.formulas if isinstance(bound, Largest) else (bound,)
            each = [ClaimedRelation(unguarded(truth), self.relation, unguarded(one)) for one in bounds]
        except TypeError as error:
            raise InputError(f"a side of a bound at T = {horizon if exact else facts.last}: {error}") from None
        # The truth is below the largest of the bounds if it is below any, and above it only if it is above all.
        if self.relation in ("<", "<=") or len(each) == 1:
            return [tuple(each)]
        if self.relation == "==":
            return [tuple(each), *((one._replace(relation=">="),) for one in each)]
        return [(one,) for one in each]

    def at(self, facts: Facts, horizon: int) -> tuple[Quantity, Quantity]:
        """The truth and the bound, on a model with no free parameter."""
        ((comparison,),) = self.clauses(facts, horizon)
        return comparison.left, comparison.right

    def __call__(self, facts: Facts) -> Outcome:
        view = facts.at([facts.last]) if self.last_only and not facts.onward else facts
        outcome = compare_sides(view, self._sides)
        if self.constants is None:
            return outcome
        enclosed = any(isinstance(side, Enclosure) for one in outcome.sides for side in (one.left, one.right))
        return replace(outcome, constants=_enclosed(self.constants, facts) if enclosed else self.constants(facts))

    def _sides(self, facts: Facts, horizon: int) -> Sides:
        return sides_of(self.clauses(facts, horizon)[0][0], horizon, facts.digits)


def _enclosed(constants: Callable[[Facts], Mapping[str, object]], facts: Facts) -> Mapping[str, object]:
    """The constants where exact values are slow. They are only shown, so one that is out of reach is left out."""

    def exact(name: str, _: object) -> object:
        return facts.once(constants)[name]

    with suppress(LimitError, NoAnswerError, TypeError, AttributeError), working_precision(128):
        found = constants(facts.enclosed())
        if all(isinstance(x, Guarded | fmpq | int | str) for x in found.values()):
            shown = {name: as_side(unguarded(x)) if isinstance(x, Guarded) else x for name, x in found.items()}
            return {name: deferred(x, partial(exact, name)) for name, x in shown.items()} if facts.defers else shown
    with suppress(LimitError):
        return constants(facts)
    return {}


@dataclass(frozen=True)
class Stated:
    """A conclusion in the statement language. Each horizon shows its first relation that fails, or else its first."""

    statement: Statement

    def clauses(self, facts: Facts, horizon: When) -> list[Alternatives]:
        """A statement is not true where it divides by zero, even if the divisor then cancels."""
        divisors: list[Quantity] = []
        sides = facts.sides(self.statement, horizon, partial(_FromFirst, facts.horizons[0], divisors))
        defined = [ClaimedRelation(one, "!=", ZERO, "a divisor") for one in divisors if not isinstance(one, fmpq)]
        pairs = zip(self.statement.relations, sides, strict=True)
        return [(one,) for one in (*defined, *(ClaimedRelation(a, one.relation, b, str(one)) for one, (a, b) in pairs))]

    def at(self, facts: Facts, horizon: int) -> list[Sides]:
        """Each relation, on a model with no free parameter."""
        pairs = zip(self.statement.relations, facts.sides(self.statement, horizon), strict=True)
        compared = (ClaimedRelation(unguarded(a), one.relation, unguarded(b), str(one)) for one, (a, b) in pairs)
        return [sides_of(one, horizon, facts.digits) for one in compared]

    def __call__(self, facts: Facts) -> Outcome:
        return compare_sides(facts, lambda view, horizon: min(self.at(view, horizon), key=_failures_first))


class _FromFirst(DivisorRecorder):
    """Its sequences need be right only from the horizon ``first`` on, so 0^(T - 1) is one of them."""

    def __init__(self, first: int, divisors: list[Quantity], values: Mapping[str, object], call: CallHook) -> None:
        super().__init__(divisors, values, call)
        self._first = first

    def power(self, base: object, exponent: object) -> object:
        if not (isinstance(exponent, Sequence) and isinstance(base, fmpq) and not base):
            return super().power(base, exponent)
        super().power(ONE, exponent)  # This refuses any exponent but aT + b, with small whole a and b.
        now, later = exponent.at(self._first), exponent.at(self._first + 1)
        if not 0 <= now <= later:
            raise NoAnswerError("at some horizons it raises 0 to a negative power")
        if now or not later:
            return Sequence.of(ZERO if now else ONE)
        return Sequence.of(Recurrent((ONE,), {ROOT_ZERO: self._first + 1}))  # It is 1 at T = first, and 0 elsewhere.


def _failures_first(sides: Sides) -> int:
    return (False, None, True).index(sides.holds)


@dataclass(frozen=True)
class Claim:
    """Where all the hypotheses hold, so does the conclusion.

    Parameters
    ----------
    id, statement : str
        A short name, and the conclusion in words.
    conclusion : Bound or callable
        A `Bound`, or any function from facts to an `Outcome`.
    hypotheses : tuple of Hypothesis
        The claim is not applicable to a model on which one of them fails.
    known_false : bool
        If so, it fails a check only when it is asked for by name.
    one_episode : bool
        If so, it is about one episode, whatever number of them is asked for.

    Examples
    --------
    >>> import cisexact as cx
    >>> stronger = cx.theorems()["theorem-1"].without("nonnegative-rewards")
    >>> cx.check("theorem-1-negative-reward", stronger).claims[stronger.id].verdict
    'violated'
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

    @property
    def gradient(self) -> str | None:
        """The parameter in which its estimators are differentiated. Only a statement can have one."""
        return self.conclusion.statement.gradient if isinstance(self.conclusion, Stated) else None

    def may_lapse(self, model: Model) -> bool:
        """Whether a hypothesis that holds at the first horizons could fail at a later one."""
        return any(one.per_horizon or model.dynamics_depend_on_step for one in self.hypotheses)

    def clauses(self, facts: Facts, horizon: When) -> list[Alternatives]:
        """The conclusion at one horizon, or as sequences in T if ``horizon`` is `EVERY`. Every clause must hold."""
        if not isinstance(self.conclusion, Bound | Stated):
            raise NoAnswerError(f"{self.id} is not a comparison at each horizon")
        return self.conclusion.clauses(facts.single if self.one_episode else facts, horizon)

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
