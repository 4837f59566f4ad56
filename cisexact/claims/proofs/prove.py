"""Prove a statement, or find a counterexample."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from cisexact.analysis.setting import positive_integer
from cisexact.claims.claim import Bound, Claim, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.horizons import Horizons, HorizonsLike, Onward, describe_horizons, read_horizons
from cisexact.claims.proofs.all_horizons import prove_for_all_horizons
from cisexact.claims.proofs.parameters import prove_over_parameters
from cisexact.claims.proofs.parts import judged
from cisexact.claims.proofs.points import prove_at_model
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.proofs.strata import Question
from cisexact.claims.proofs.translation import translate
from cisexact.claims.registry import ClaimLike, own_estimators, resolve_claim
from cisexact.deadline import within
from cisexact.errors import InputError, NoAnswerError, TimeLimitError
from cisexact.estimators.estimator import declared
from cisexact.estimators.registry import EstimatorLike
from cisexact.model.io.loading import ModelSource, exact_model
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
    """
    model, claim = exact_model(model), resolve_claim(statement, own=own_estimators(estimators))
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
    try:
        found = within(timeout, partial(decide, model, claim, steps, episodes, timeout))
    except TimeLimitError as error:
        found = replace(_undecided(model, claim, steps, episodes), reason=str(error))
    return replace(found, claim=claim)


def decide(model: Model, claim: Claim, horizons: Horizons, episodes: int = 1, seconds: float | None = None) -> Proof:
    """`prove`, in this process and with no hard limit on time. A search that could go on stops within ``seconds``."""
    start = _undecided(model, claim, horizons, episodes)
    try:
        if isinstance(horizons, Onward):
            if model.free_parameters or horizons.first > 1 or not isinstance(claim.conclusion, Stated):
                raise NoAnswerError("all horizons need a statement and no free parameter")
            return prove_for_all_horizons(start, claim, claim.conclusion.statement)
        with_numbers = partial(prove_at_model, claim=claim, horizons=horizons)
        if not model.free_parameters:
            return with_numbers(start)
        facts = partial(Facts, horizons=horizons, episodes=start.episodes)
        # A hypothesis such as coverage is the same everywhere only while the target's probabilities stay positive.
        question = Question(facts, partial(translate, claim), horizons[-1], bool(claim.hypotheses))
        return prove_over_parameters(start, claim, question, lambda place, x: judged(place.region, x), with_numbers)
    except NoAnswerError as error:
        return replace(start, reason=str(error))


def _undecided(model: Model, claim: Claim, horizons: Horizons, episodes: int) -> Proof:
    return Proof(model, claim.id, describe_horizons(horizons), "undecided", episodes=claim.episodes(episodes))
