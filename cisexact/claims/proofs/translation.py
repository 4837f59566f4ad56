"""This module turns a claim with free parameters into conditions on the signs of formulas, or of recurrences in T."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from flint import fmpq

from cisexact.algebra.expressions.evaluation import Evaluator
from cisexact.algebra.expressions.tree import Call, Node, Power, names_in, nodes_of
from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.regions.conditions import Clause, Condition
from cisexact.algebra.regions.region import divisor_of
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.claims.claim import Bound, Claim, Hypothesis, Stated
from cisexact.claims.facts import EVERY, Facts
from cisexact.claims.statement import HORIZON, VALUE
from cisexact.errors import DivisionError, NoAnswerError

TESTED_HORIZONS = 6
"""For all horizons, a hypothesis that is about one horizon is tested at this many."""

Assumed = tuple[Condition, ...]
"""All of them hold."""


class Translation(NamedTuple):
    """Where ``assumed`` holds, the claim says at each horizon T that ``given[T]`` implies each of ``claimed[T]``.

    A horizon at which the hypotheses hold nowhere is left out. ``failed`` then says which one does not.
    """

    assumed: Assumed
    given: Mapping[int, Assumed]
    claimed: Mapping[int, tuple[Clause, ...]]
    failed: str | None = None

    def clauses(self, horizons: Iterable[int] | None = None) -> tuple[Clause, ...]:
        """What must hold wherever ``assumed`` does."""
        found = (
            (*(one.opposite for one in self.given[horizon]), *clause)
            for horizon in (self.claimed if horizons is None else horizons)
            for clause in self.claimed[horizon]
        )
        return tuple(dict.fromkeys(found))


class _FailedError(Exception):
    """A hypothesis fails for all values of the parameters."""


def translate(claim: Claim, facts: Facts, on_a_face: bool = False) -> Translation:
    """A divisor that is 0 for all values of the parameters is an error. On a face it makes the statement false."""
    last_only = isinstance(claim.conclusion, Bound) and claim.conclusion.last_only
    try:
        assumed = _assumed([one for one in claim.hypotheses if not one.per_horizon], facts)
    except _FailedError as error:
        return Translation((), {}, {}, str(error))
    given, claimed, failed = {}, {}, None
    for horizon in facts.horizons[-1:] if last_only else facts.horizons:
        try:
            given[horizon] = _assumed([one for one in claim.hypotheses if one.per_horizon], facts.at([horizon]))
            clauses = claim.clauses(facts, horizon)
        except _FailedError as error:
            failed = str(error)
            continue
        except DivisionError:
            if not on_a_face:
                raise
            clauses = [()]
        claimed[horizon] = tuple(tuple(Condition(x.left - x.right, x.relation) for x in one) for one in clauses)
    return Translation(assumed, given, claimed, failed)


class Claimed(NamedTuple):
    """``sequence(T) relation 0``. ``number`` counts the statement's relations, and is negative for a divisor."""

    sequence: Recurrent
    relation: str
    number: int


class Sequences(NamedTuple):
    """Where ``assumed`` holds, at every horizon each clause has a comparison that is true. ``failed`` names a
    hypothesis that holds nowhere. ``inverted`` are formulas that the claim divides by at some horizons."""

    assumed: Assumed
    clauses: tuple[tuple[Claimed, ...], ...]
    failed: str | None = None
    inverted: tuple[Exact, ...] = ()

    def poles(self) -> list[Exact]:
        """The recurrences say nothing where one of these is 0."""
        parts = [one.sequence for clause in self.clauses for one in clause]
        values = (value for one in parts for row in (one.numerator, *one.powers) for value in row)
        return [*map(divisor_of, values), *self.inverted]


def sequences(claim: Claim, facts: Facts, on_a_face: bool) -> Sequences:
    """The claim as recurrences in the horizon, whose coefficients are formulas."""
    try:
        assumed = _assumed([one for one in claim.hypotheses if not one.per_horizon], facts)
        for horizon in facts.horizons[:TESTED_HORIZONS]:
            assumed += _assumed([one for one in claim.hypotheses if one.per_horizon], facts.at([horizon]))
        clauses = claim.clauses(facts, EVERY)
    except _FailedError as error:
        return Sequences((), (), str(error))
    except DivisionError:
        if not on_a_face:
            raise
        return Sequences(assumed, ((),))
    divisors = sum(clause[0].relation == "!=" for clause in clauses)
    found = (
        tuple(Claimed((Sequence.of(x.left) - x.right).recurrent(), x.relation, index) for x in clause)
        for index, clause in enumerate(clauses, -divisors)
    )
    return Sequences(assumed, tuple(found), inverted=tuple(_inverted(claim, facts)))


def _inverted(claim: Claim, facts: Facts) -> Iterator[Exact]:
    """Each base whose exponent aT + b may be negative. Its pole may cancel, as in ``p^(T - 2) * p^2``."""
    relations = claim.conclusion.statement.relations if isinstance(claim.conclusion, Stated) else ()
    first, second = (Evaluator(facts.parameters | {HORIZON: fmpq(facts.horizons[0] + k)}) for k in (0, 1))
    for node in (node for one in relations for side in (one.left, one.right) for node in nodes_of(side)):
        if not (isinstance(node, Power) and _mentions(node.exponent, HORIZON, VALUE)):
            continue
        if _mentions(node.exponent, VALUE) or not 0 <= first.evaluate(node.exponent) <= second.evaluate(node.exponent):
            yield first.evaluate(node.base)


def _mentions(tree: Node, *names: str) -> bool:
    """Whether it holds one of the names, or a moment."""
    return not names_in(tree).isdisjoint(names) or any(isinstance(node, Call) for node in nodes_of(tree))


def _assumed(hypotheses: Iterable[Hypothesis], facts: Facts) -> Assumed:
    """Conditions that hold exactly where the hypotheses do."""
    found: dict[Condition, None] = {}
    for hypothesis in hypotheses:
        if hypothesis.nonnegative is not None:
            try:
                values = dict.fromkeys(hypothesis.nonnegative(hypothesis.seen(facts)))
            except NoAnswerError as error:
                raise NoAnswerError(f"the hypothesis {hypothesis.id} is not shown to hold: {error}") from None
            if not all(isinstance(value, RationalFunction) or value >= 0 for value in values):
                raise _FailedError(f"the hypothesis {hypothesis.id} fails")
            found |= {Condition(value, ">="): None for value in values if isinstance(value, RationalFunction)}
            continue
        try:
            finding = hypothesis.finding(facts)
        except TypeError:  # It compared formulas.
            raise NoAnswerError(f"the hypothesis {hypothesis.id} needs values for the parameters") from None
        if finding.holds is None:
            raise NoAnswerError(f"the hypothesis {hypothesis.id} is not shown to hold: {finding.detail}")
        if not finding.holds:
            raise _FailedError(f"the hypothesis {hypothesis.id} fails: {finding.detail}".removesuffix(": "))
    return tuple(found)
