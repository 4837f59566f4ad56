"""A statement at every horizon, from the closed forms: a dominant root settles all but finitely many."""

from dataclasses import replace
from functools import cache
from math import lcm

from cisexact.algebra.numbers.exact import ONE
from cisexact.algebra.sequences.closed_form import closed_form
from cisexact.algebra.sequences.horizon_values import Sequence, Signs, geometric
from cisexact.algebra.sequences.spread import Spread
from cisexact.analysis.horizon.systems import moment_systems
from cisexact.claims.claim import Claim
from cisexact.claims.facts import Facts
from cisexact.claims.proofs.points import prove_at_model
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.statement import HORIZON, VALUE, Statement
from cisexact.errors import NoAnswerError
from cisexact.estimators.classical import ON
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model
from cisexact.progress import track

MAX_SCANNED = 20_000
FIRST_HORIZONS = 40
"""Compared directly, so that a counterexample is found even where there is no closed form."""


def prove_for_all_horizons(start: Proof, claim: Claim, statement: Statement) -> Proof:
    first = min(FIRST_HORIZONS, start.model.last_step or FIRST_HORIZONS)
    if (found := prove_at_model(start, claim, range(1, first + 1))).verdict != "proved":
        return found
    try:
        return _past(first, start, claim, statement)
    except NoAnswerError as error:
        return replace(start, reason=f"it is true for T = 1..{first}, but for larger T: {error}")


def _past(checked: int, start: Proof, claim: Claim, statement: Statement) -> Proof:
    signs = [Signs(difference) for difference in _differences(start.model, statement)]
    if (exceptional := max(one.valid_from for one in signs) - 1) > checked:
        if (found := prove_at_model(start, claim, range(1, exceptional + 1))).verdict != "proved":
            return found
        checked = exceptional
    undecided = None
    try:
        patterns = [one.pattern() for one in signs]
        settled = max(one.start for one in patterns)
        last = settled + lcm(*(one.period for one in patterns))
    except NoAnswerError as error:
        undecided, settled, last = error, 0, 1_000
    scanned = range(checked + 1, min(last, MAX_SCANNED) + 1)
    for horizon in track(scanned, "Scanning horizons", len(scanned)):
        if not all(r.holds(one.at(horizon), 0) for r, one in zip(statement.relations, signs, strict=True)):
            confirmed = prove_at_model(start, claim, [horizon])
            assert confirmed.verdict != "proved", "the closed forms agree with the recursion"
            return confirmed
    if undecided is not None:
        raise undecided
    if not all(r.holds(sign, 0) for r, one in zip(statement.relations, patterns, strict=True) for sign in one.signs):
        note = f"It is true up to T = {MAX_SCANNED:,}. The dominant root makes it fail by T = {last:,}."
        return replace(start, verdict="disproved", method="the dominant root", notes=(note,))
    if last > MAX_SCANNED:
        raise NoAnswerError(f"it is also true up to {MAX_SCANNED:,} and from {settled:,} on, and the gap is too long")
    note = (
        f"Horizons up to {max(last, checked)} were compared, and the dominant root fixes every sign from {settled} on."
    )
    return replace(start, verdict="proved", method="the closed forms", notes=(note,))


def _differences(model: Model, statement: Statement) -> list[Sequence]:
    estimators = {id(one): one for one in (ON, *statement.estimators.values())}

    @cache
    def moments(key: int) -> tuple[Sequence, Sequence]:
        systems = moment_systems(model, estimators[key])
        mean = closed_form(systems.mean)
        return Sequence.of(mean), Sequence.of(Spread.of(mean, closed_form(systems.second)))

    def quantity(kind: str, estimator: Estimator) -> Sequence:
        mean, variance = moments(id(estimator))
        if kind in ("mean", "variance"):
            return mean if kind == "mean" else variance
        bias = mean - moments(id(ON))[0]
        return bias if kind == "bias" else variance + bias**2

    names = Facts(model, [1]).parameters | {HORIZON: Sequence(geometric(ONE, degree=1))}
    if VALUE in statement.names or model.dynamics_depend_on_step:  # A closed form shows that every step is valid.
        names[VALUE] = moments(id(ON))[0]
    return [Sequence.of(left - right) for left, right in statement.sides(names, quantity)]
