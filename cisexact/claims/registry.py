"""This module turns what users write, an ID or a statement, into a claim."""

import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

from cisexact.claims.claim import Claim, Stated
from cisexact.claims.statement import parse_statement
from cisexact.claims.theorems import approximate_weights, corollaries, lower_bounds, orderings, upper_bounds
from cisexact.errors import IgnoredOptionWarning, InputError, suggestion
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve_all

ClaimLike: TypeAlias = str | Claim

_WITH_K = ("theorem-4-lower", "theorem-5", "corollary-2")


def theorems(K: object = None) -> dict[str, Claim]:
    """The twelve built-in claims about the curse of horizon. Each is about one episode.

    Parameters
    ----------
    K : number or str, optional
        Replaces the sharpest constant of Theorems 4 and 5 by a larger one.

    Returns
    -------
    dict
        Each `Claim` under its ID.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.theorems()["theorem-2"].statement
    'Var SIS <= Var PDIS'
    """
    claims = (
        orderings.THEOREM_1,
        orderings.THEOREM_2,
        lower_bounds.theorem_4_lower(K),
        upper_bounds.THEOREM_4_UPPER,
        lower_bounds.theorem_5(K),
        upper_bounds.PDIS_UPPER,
        upper_bounds.THEOREM_6,
        upper_bounds.THEOREM_6_REPAIRED,
        corollaries.corollary_2(K),
        corollaries.corollary_3(),
        corollaries.corollary_4(),
        approximate_weights.COROLLARY_5,
    )
    return {claim.id: replace(claim, one_episode=True) for claim in claims}


def estimators_by_name(estimators: Iterable[EstimatorLike]) -> dict[str, Estimator]:
    """Users' estimators, by the names that statements use."""
    return {one.name: one for one in resolve_all(listed)} if (listed := list(estimators)) else {}


def resolve_claim(
    claim: ClaimLike,
    known: Mapping[str, Claim] | None = None,
    own: Mapping[str, Estimator] | None = None,
    gradient: str | None = None,
) -> Claim:
    """A claim from its ID, perhaps "ID without HYPOTHESIS", or from a statement that may name the estimators in
    ``own``. With a ``gradient``, a statement is about derivatives in that parameter."""
    if isinstance(claim, Claim):
        return claim
    if not isinstance(claim, str):
        raise InputError(f"the claim {claim!r:.60} is not an ID, a statement or a Claim")
    if re.fullmatch(r"[\w\s-]*", claim):
        known = known or theorems()
        first, _, dropped = " ".join(claim.lower().split()).partition(" without ")
        if (name := re.sub(r"[\s_]+", "-", first)) not in known:
            raise InputError(f"{claim!r:.60} is neither a claim's ID nor a comparison. {suggestion(name, known)}")
        return known[name].without(*dropped.split(" and ")) if dropped else known[name]
    statement = parse_statement(claim, own, gradient)
    return Claim(statement.text, statement.text, Stated(statement))


def warn_of_unused(
    claims: list[Claim],
    own: Mapping[str, Estimator],
    episodes: int | None,
    gradient: str | None,
    K: object = None,
    depth: int = 4,
) -> None:
    """Warn of each option that none of the claims reads. The user's call is ``depth`` frames up."""
    statements = [claim.conclusion.statement for claim in claims if isinstance(claim.conclusion, Stated)]
    named = {name for statement in statements for name in statement.estimators}
    unused = [f"the estimator {name} has no effect, since no statement names it" for name in own if name not in named]
    if K is not None and not any(claim.id.startswith(_WITH_K) for claim in claims):
        unused.append(f"K has no effect, since only {', '.join(_WITH_K)} read it")
    if episodes not in (None, 1) and all(claim.one_episode for claim in claims):
        unused.append(f"{episodes} episodes have no effect, since the built-in claims are about one episode")
    if gradient is not None and not any(claim.gradient for claim in claims):
        unused.append(f"the gradient in {gradient} has no effect, since only statements read it")
    for message in unused:
        warnings.warn(f"{message[0].upper()}{message[1:]}.", IgnoredOptionWarning, stacklevel=depth)
