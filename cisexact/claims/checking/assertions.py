"""A claim can stand as an assertion in a test."""

from collections.abc import Iterable

from cisexact.claims.checking.check import Check, check
from cisexact.claims.horizons import HorizonsLike
from cisexact.claims.registry import ClaimLike
from cisexact.estimators.registry import EstimatorLike
from cisexact.model.loading import ModelSource


def assert_holds(
    model: ModelSource,
    claim: ClaimLike,
    horizons: HorizonsLike | None = None,
    *,
    estimators: Iterable[EstimatorLike] = (),
    episodes: int | None = None,
    gradient: str | None = None,
    timeout: float | None = None,
) -> Check:
    """Raise ``AssertionError``, with the witness, unless a claim holds.

    A claim that is undecided, or whose hypotheses fail, does not hold.

    Parameters
    ----------
    model : Model, ArrayModel, path, catalog name or dict
    claim : str or Claim
        A statement, a claim's ID, or a `Claim`.
    horizons, estimators, episodes, gradient, timeout
        As for `check`. ``horizons="all"`` asks for every horizon.

    Returns
    -------
    Check

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.assert_holds("ring-5", "pdis-upper", "all").passed
    True
    """
    __tracebackhide__ = True
    result = check(model, claim, horizons, estimators=estimators, episodes=episodes, gradient=gradient, timeout=timeout)
    for judgment in result.claims.values():
        if judgment.verdict != "holds":
            raise AssertionError(f"{result.source}: {judgment.summary}")
    return result
