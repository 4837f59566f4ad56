"""This module proves a statement, or finds a counterexample."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf
from time import monotonic

from cisexact.analysis.setting import positive_integer
from cisexact.claims.claim import Bound, Claim, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.horizons import Horizons, HorizonsLike, Onward, describe_horizons, read_horizons
from cisexact.claims.proofs.all_horizons import (
    first_horizons,
    prove_for_all_horizons,
    searched,
    tested_up_to,
    unsettled,
)
from cisexact.claims.proofs.all_parameters import judged_onward
from cisexact.claims.proofs.parameters import prove_over_parameters
from cisexact.claims.proofs.parts import judged
from cisexact.claims.proofs.points import prove_at_model
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.proofs.strata import StratumQuestion, valid_for_steps
from cisexact.claims.proofs.translation import TESTED_HORIZONS, Sequences, sequences, translate
from cisexact.claims.registry import ClaimLike, estimators_by_name, resolve_claim, warn_of_unused
from cisexact.deadline import with_timeout
from cisexact.errors import InputError, LimitError, NoAnswerError, TimeLimitError
from cisexact.estimators.estimator import declared
from cisexact.estimators.registry import EstimatorLike
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model

DEFAULT_TIMEOUT = 120.0


def prove(
    model: ModelSource,
    statement: ClaimLike,
    horizons: HorizonsLike | None = None,
    *,
    timeout: float | None = DEFAULT_TIMEOUT,
    estimators: Iterable[EstimatorLike] = (),
    episodes: int = 1,
    gradient: str | None = None,
) -> Proof:
    """Decide a statement for every value of the model's free parameters, at the horizons asked for.

    Every value at which there is a model counts, the ends of ranges and the edges where a probability is 0 included.
    ``model.assume`` narrows them.

    Parameters
    ----------
    model : Model, path, catalog name or dict
    statement : str or Claim
        A comparison such as ``"Var(PDIS) <= Var(IS)"``, or the ID of a bound such as ``"theorem-4-upper"``.
    horizons : int, iterable of int or str, optional
        Such as ``10``, ``"1..50"``, ``"all"`` or ``"5.."``. By default a statement is judged at the model's horizon,
        and a named bound at every horizon up to it.
    timeout : float or None
        After this many seconds the verdict is undecided.
    estimators : iterable
        Your own estimators, which the statement may then name.
    episodes : int
        The number of episodes that each estimate reads. The built-in claims are always about one.
    gradient : str, optional
        A parameter of the target. Each estimator in the statement is differentiated in it, and ``value`` is dv/dp.

    Returns
    -------
    Proof
        Its verdict is "proved", "disproved" with a counterexample, or "undecided" with the reason.

    Examples
    --------
    >>> import cisexact as cx
    >>> model = cx.load("counterexample-a").free("p")
    >>> [str(part) for part in cx.prove(model, "Var(IS) < Var(PDIS)").region]
    ['(1/2, 3/4)']
    >>> [str(part) for part in cx.prove(cx.load("coin").free("p"), "Var(PDIS) <= Var(IS)", "all").region]
    ['(0, 1/4]', '[1/2, 1)']
    """
    model, claim = exact_model(model), resolve_claim(statement, own=estimators_by_name(estimators), gradient=gradient)
    conclusion = claim.conclusion
    if isinstance(conclusion, Stated):
        model = declared(model, conclusion.statement.estimators.values())
    if not isinstance(conclusion, Stated | Bound):
        raise InputError(f"{claim.id} is not a bound at each horizon, so it cannot be named here. Use check")
    if horizons is None:
        last = model.resolve_horizon()
        horizons = last if isinstance(conclusion, Stated) or conclusion.last_only else range(1, last + 1)
    if isinstance(conclusion, Bound):  # A verdict covers every horizon that it names.
        claim = replace(claim, conclusion=replace(conclusion, last_only=False))
    steps, episodes = read_horizons(horizons), positive_integer("episodes", episodes)
    warn_of_unused([claim], {}, episodes, gradient, depth=3)
    try:
        found = with_timeout(timeout, partial(decide, model, claim, steps, episodes, timeout))
    except TimeLimitError as error:
        found = replace(_undecided(model, claim, steps, episodes), reason=str(error))
    return replace(found, claim=claim)


def decide(model: Model, claim: Claim, horizons: Horizons, episodes: int = 1, seconds: float | None = None) -> Proof:
    """`prove`, in this process and with no hard limit. After half of ``seconds`` it starts no further peeling."""
    start = _undecided(model, claim, horizons, episodes)
    try:
        if not isinstance(horizons, Onward):
            return _at_horizons(start, claim, horizons)
        if model.free_parameters:
            return _for_all(start, claim, horizons, monotonic() + (seconds or inf) / 2)
        return prove_for_all_horizons(start, claim, horizons)
    except NoAnswerError as error:
        return replace(start, reason=str(error))


def _at_horizons(start: Proof, claim: Claim, horizons: tuple[int, ...]) -> Proof:
    if not start.model.free_parameters:
        return prove_at_model(start, claim, horizons)
    with_numbers = partial(prove_at_model, claim=claim, horizons=horizons, by_horizon=True)
    facts = partial(Facts, horizons=horizons, episodes=start.episodes)
    # A hypothesis such as coverage is the same everywhere only while the target's probabilities stay positive.
    question = StratumQuestion(facts, partial(translate, claim), horizons[-1], bool(claim.hypotheses))
    return prove_over_parameters(start, claim, question, lambda region, x, _: judged(region, x), with_numbers)


def _for_all(start: Proof, claim: Claim, horizons: Onward, deadline: float) -> Proof:
    """Every horizon and every value of the parameters."""
    first, attempt = horizons.first, partial(_at_horizons, start, claim)
    early = first_horizons(start, first, TESTED_HORIZONS)
    if by_horizon := claim.may_lapse(start.model):
        if (found := attempt(tuple(early))).verdict == "disproved":
            return _in_part(found)
        start = replace(start, notes=(tested_up_to(early[-1]),))
    facts = partial(Facts, horizons=horizons, episodes=start.episodes)
    steps = first_horizons(start, 1).stop - 1
    question = StratumQuestion(facts, partial(sequences, claim), steps, positive_target=True, edges=Sequences.poles)
    with_numbers = partial(prove_for_all_horizons, claim=claim, horizons=horizons)
    judge = partial(judged_onward, first=first, deadline=deadline)
    try:
        found = prove_over_parameters(start, claim, question, judge, with_numbers)
        if by_horizon and any(value.rational is None for value in found.point.values()):  # Numbers cannot confirm it.
            raise NoAnswerError("the conclusion fails at an irrational point, later than the hypotheses were tested")
    except (NoAnswerError, LimitError) as error:
        search = searched(attempt, first_horizons(start, first))
        if search.found:
            return _in_part(search.found)
        return _at_a_point(start, steps, with_numbers) or unsettled(start, first, search, error)
    # Where the conclusion fails late, a hypothesis about that horizon may fail too.
    return replace(found, region=None, refuted_region=None) if by_horizon and found.verdict != "proved" else found


def _in_part(found: Proof) -> Proof:
    """A disproof at a few horizons, as one for all. It no longer shows where the claim is true."""
    return replace(found, region=None, proved_region=None if found.region is None else (), problem=None)


def _at_a_point(start: Proof, steps: int, with_numbers: Callable[[Proof], Proof]) -> Proof | None:
    """A disproof at the simplest valid point, where numbers may reach every horizon though formulas do not."""
    region = valid_for_steps(start.model, steps).region
    point = region.point() or {}
    with suppress(NoAnswerError, LimitError, InputError):
        found = with_numbers(replace(start, model=start.model.at({name: x.text() for name, x in point.items()})))
        if found.verdict == "disproved":
            return replace(found, model=start.model, point=point, valid_where=region.describe(), holds_from=None)
    return None


def _undecided(model: Model, claim: Claim, horizons: Horizons, episodes: int) -> Proof:
    start = Proof(model, claim.id, describe_horizons(horizons), "undecided")
    return replace(start, episodes=claim.episodes(episodes), gradient=claim.gradient)
