"""This module turns what users write, an ID or a statement, into a claim."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

from cisexact.claims.claim import Claim, Stated
from cisexact.claims.statement import parse_statement
from cisexact.claims.theorems import approximate_weights, corollaries, lower_bounds, orderings, upper_bounds
from cisexact.errors import InputError, suggestion
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve_all

ClaimLike: TypeAlias = str | Claim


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


def own_estimators(estimators: Iterable[EstimatorLike]) -> dict[str, Estimator]:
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
