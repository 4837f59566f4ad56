"""Claims as assertions in tests."""

from collections.abc import Iterable

from cisexact.claims.check import Check, check
from cisexact.claims.horizons import HorizonsLike
from cisexact.claims.registry import ClaimLike
from cisexact.estimators.registry import EstimatorLike
from cisexact.model.io.loading import ModelSource


def assert_holds(
    model: ModelSource,
    claim: ClaimLike,
    horizons: HorizonsLike | None = None,
    *,
    estimators: Iterable[EstimatorLike] = (),
) -> Check:
    """Raise ``AssertionError``, with the witness, unless a statement, a claim ID or a `Claim` holds.

    A claim that is undecided, or whose hypotheses fail, does not hold.
    """
    __tracebackhide__ = True
    result = check(model, claim, horizons, estimators=estimators)
    for judgment in result.claims.values():
        if judgment.verdict != "holds":
            raise AssertionError(f"{result.source}: {judgment.summary}")
    return result
