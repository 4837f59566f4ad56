"""Prove a statement, or find a counterexample."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from cisexact.claims.claim import Bound, Stated
from cisexact.claims.horizons import HorizonsLike, describe_horizons, read_horizons
from cisexact.claims.proofs.all_horizons import prove_for_all_horizons
from cisexact.claims.proofs.parameters import prove_over_parameters
from cisexact.claims.proofs.points import prove_at_model
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.registry import ClaimLike, own_estimators, resolve_claim
from cisexact.deadline import within
from cisexact.errors import InputError, NoAnswerError, TimeLimitError
from cisexact.estimators.registry import EstimatorLike
from cisexact.model.io.loading import ModelSource, exact_model

DEFAULT_TIMEOUT = 120.0


def prove(
    model: ModelSource,
    statement: ClaimLike,
    horizons: HorizonsLike | None = None,
    *,
    timeout: float | None = DEFAULT_TIMEOUT,
    estimators: Iterable[EstimatorLike] = (),
) -> Proof:
    """Decide a statement, or a finite bound named by its ID, for every value of the model's free parameters.

    ``horizons`` is as for `check`, or ``"all"``. After ``timeout`` seconds the verdict is undecided.

    >>> [str(part) for part in prove(exact_model("counterexample-a").free("p"), "Var(IS) < Var(PDIS)").region]
    ['(1/2, 3/4)']
    """
    model, claim = exact_model(model), resolve_claim(statement, own=own_estimators(estimators))
    conclusion = claim.conclusion
    if not isinstance(conclusion, Stated | Bound):
        raise InputError(f"{claim.id} is not a bound at each horizon, so it cannot be named here. Use check")
    if isinstance(horizons, str) and horizons.strip().lower() == "all":
        if model.free_parameters:
            raise InputError("all horizons need a model with no free parameter. Use --set, or a range such as 1..10")
        if not isinstance(conclusion, Stated):
            raise InputError(f"all horizons need a statement, not a named bound. Use a range, or write {claim.id} out")
        start = Proof(model, claim.id, "all", "undecided")
        work = partial(prove_for_all_horizons, start, claim, conclusion.statement)
    else:
        if horizons is None:
            last = model.resolve_horizon()
            horizons = last if isinstance(conclusion, Stated) else range(1, last + 1)
        steps = read_horizons(horizons)
        start = Proof(model, claim.id, describe_horizons(steps), "undecided")
        work = partial(prove_over_parameters if model.free_parameters else prove_at_model, start, claim, steps)
    try:
        return within(timeout, work)
    except (NoAnswerError, TimeLimitError) as error:
        return replace(start, reason=str(error))
