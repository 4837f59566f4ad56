"""Judge claims on a model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from cisexact.algebra.numbers.exact import Exact
from cisexact.claims.claim import Claim, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.horizons import HorizonsLike, describe_horizons, read_horizons
from cisexact.claims.judgment import Judgment, judge
from cisexact.claims.registry import ClaimLike, own_estimators, resolve_claim, theorems
from cisexact.errors import InputError
from cisexact.estimators.registry import EstimatorLike
from cisexact.model.io.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.progress import track
from cisexact.result import Result


@dataclass(frozen=True, repr=False)
class Check(Result):
    """The verdicts on one model, by claim ID. A statement's ID is its text."""

    model_name: str
    source: str
    horizons: str
    claims: Mapping[str, Judgment]
    rounding: Exact

    @property
    def passed(self) -> bool:
        """Whether the command would exit with status 0."""
        return all(one.gate == "pass" for one in self.claims.values())

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "source": self.source,
            "horizons": self.horizons,
            "claims": {name: one.to_dict() for name, one in self.claims.items()},
            "passed": self.passed,
            "rounding": str(self.rounding),
        }


def check(
    model: ModelSource,
    claims: ClaimLike | Iterable[ClaimLike] | None = None,
    horizons: HorizonsLike | None = None,
    *,
    estimators: Iterable[EstimatorLike] = (),
    K: object = None,
) -> Check:
    """Judge claim IDs, statements or `Claim` objects; by default the twelve theorems and the model's own ``claims``.

    Without ``horizons``, a statement is judged at the model's horizon, and a bound at each horizon up to it.
    Statements may name any of ``estimators``. ``K`` replaces the sharpest constant of Theorems 4 and 5.

    >>> check("theorem-6-bandit").claims["theorem-6"].verdict
    'violated'
    """
    model = exact_model(model)
    if free := model.free_parameters:
        raise InputError(
            f"{model.source}: {', '.join(free)} {'is' if len(free) == 1 else 'are'} free. Give a value with "
            f"--set {free[0]}=VALUE (model.at in Python), or use prove to cover every value."
        )
    chosen = _chosen(model, claims, estimators, K)
    if horizons is None:
        last = model.resolve_horizon()
        stated = Facts(model, (last,))
        only_stated = all(isinstance(claim.conclusion, Stated) for claim, _ in chosen.values())
        bounded = stated if only_stated else Facts(model, read_horizons(range(1, last + 1)))
    else:
        stated = bounded = Facts(model, read_horizons(horizons))
    judged = {
        name: judge(claim, stated if isinstance(claim.conclusion, Stated) else bounded, named=named)
        for name, (claim, named) in track(chosen.items(), "Checking claims", len(chosen))
    }
    return Check(model.name, model.source, describe_horizons(bounded.horizons), judged, model.rounding)


def _chosen(
    model: Model, claims: ClaimLike | Iterable[ClaimLike] | None, estimators: Iterable[EstimatorLike], K: object
) -> dict[str, tuple[Claim, bool]]:
    """Each claim, and whether the user named it."""
    own = own_estimators(estimators)
    known = theorems(K)
    named = model.claims if claims is None else [claims] if isinstance(claims, str | Claim) else list(claims)
    if claims is not None and not named:
        raise InputError("no claim is named. Name one, or leave the claims out to check all twelve")
    found = {name: (claim, False) for name, claim in known.items()} if claims is None else {}
    for claim in (resolve_claim(one, known, own) for one in named):
        found[claim.id] = claim, True
    return found
