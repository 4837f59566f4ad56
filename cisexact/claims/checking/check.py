"""This module judges a list of claims on one model, and gathers the verdicts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Any

from cisexact import budget
from cisexact.algebra.numbers.exact import Exact
from cisexact.claims.checking.settling import settle
from cisexact.claims.claim import Claim, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.horizons import HorizonsLike, describe_horizons, read_horizons
from cisexact.claims.judgment import Judgment
from cisexact.claims.registry import ClaimLike, estimators_by_name, resolve_claim, theorems, warn_of_unused
from cisexact.deadline import timed
from cisexact.errors import InputError
from cisexact.estimators.estimator import Estimator, declared
from cisexact.estimators.registry import EstimatorLike
from cisexact.model.loading import ModelSource, load
from cisexact.model.model import Model
from cisexact.progress import track
from cisexact.result import Result


@dataclass(frozen=True, repr=False)
class Check(Result):
    """The verdicts on one model.

    Attributes
    ----------
    model_name, source : str
        The model's name, and where it came from.
    horizons : str
        Those that were asked for, such as "1..20" or "all".
    claims : mapping
        The judgment of each claim under its ID. A statement's ID is its text. If claims share an ID the last has it,
        and earlier ones with another statement or verdict are under "ID (1)", "ID (2)" and so on.
    rounding : exact value
        The largest change that was made in reading the model's floats.
    episodes : int
        The number of episodes in statements. The twelve built-in claims are always about one.
    assumptions : tuple of str
        What narrows the parameters.

    Examples
    --------
    >>> import cisexact as cx
    >>> result = cx.check("counterexample-a", ["theorem-2", "Var(IS) < Var(SIS)"])
    >>> result.passed, result.claims["theorem-2"].summary
    (True, 'theorem-2 holds for T = 1..2 (n = 1 episode)')
    """

    model_name: str
    source: str
    horizons: str
    claims: Mapping[str, Judgment]
    rounding: Exact
    episodes: int = 1
    assumptions: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether the command would exit with status 0."""
        return all(one.gate == "pass" for one in self.claims.values())

    def _failed_test(self) -> str | None:
        return None if self.passed else ".passed"

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "source": self.source,
            "horizons": self.horizons,
            "episodes": self.episodes,
            "assumptions": list(self.assumptions),
            "claims": {name: one.to_dict() for name, one in self.claims.items()},
            "passed": self.passed,
            "rounding": str(self.rounding),
        }


@timed
def check(
    model: ModelSource,
    claims: ClaimLike | Iterable[ClaimLike] | None = None,
    horizons: HorizonsLike | None = None,
    *,
    estimators: Iterable[EstimatorLike] = (),
    K: object = None,
    episodes: int | None = None,
    gradient: str | None = None,
    timeout: float | None = None,
) -> Check:
    """Judge claims on a model: test the hypotheses of each, and compare the two sides of its conclusion.

    Where exact values would be slow, proved enclosures decide, and the exact sides are computed when you read them. If
    parameters are free, a verdict covers every value of them at which there is a model.

    Parameters
    ----------
    model : Model, ArrayModel, path, catalog name or dict
    claims : str, Claim or iterable of them, optional
        IDs, statements such as ``"Var(SIS) <= 2*T"``, or `Claim` objects. By default the twelve `theorems` and the
        model's own ``claims``.
    horizons : int, iterable of int or str, optional
        Such as ``10``, ``"1..50"``, ``"all"`` or ``"5.."``. By default those that the model's file asks for; or else a
        statement is judged at the model's horizon, and a bound at each horizon up to it.
    estimators : iterable
        Your own estimators, which statements may then name.
    K : number or str, optional
        Replaces the sharpest constant of Theorems 4 and 5 by a larger one.
    episodes : int, optional
        The number of episodes that each estimate in a statement reads. By default the file's, or 1.
    gradient : str, optional
        A parameter of the target. Statements are then about the derivatives in it of the estimators and of ``value``.
    timeout : float, optional
        Raise `TimeLimitError` after this many seconds.

    Returns
    -------
    Check
        Each verdict is "holds", "violated", "not-applicable" or "undecided".

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.check("theorem-6-bandit").claims["theorem-6"].verdict
    'violated'
    >>> cx.check("theorem-6-bandit", "theorem-6", "all").claims["theorem-6"].holds_from
    3
    """
    loaded, own = load(model), estimators_by_name(estimators)
    chosen = _chosen(loaded.claims, claims, own, K, gradient)
    warn_of_unused([claim for claim, _ in chosen], own, episodes, gradient, K)
    assumptions = loaded.premises
    if isinstance(loaded, Model):
        horizons = loaded.check_options.horizons if horizons is None else horizons
        episodes = loaded.check_options.episodes if episodes is None else episodes
    if horizons is not None:
        stated = bounded = read_horizons(horizons)
    else:
        stated = bounded = (last := loaded.resolve_horizon(),)
        if not all(isinstance(claim.conclusion, Stated) for claim, _ in chosen):
            bounded = read_horizons(range(1, last + 1))
    count = 1 if episodes is None else episodes
    shared = Facts(loaded, bounded, episodes=count, patience=budget.PATIENCE)
    for_statements, judged = shared if stated == bounded else shared.at(stated), []
    for claim, named in track(chosen, "Checking claims", len(chosen)):
        facts, statement = shared, claim.conclusion.statement if isinstance(claim.conclusion, Stated) else None
        if statement:
            wider = declared(loaded, statement.estimators.values()) if isinstance(loaded, Model) else loaded
            facts = for_statements if wider is loaded else Facts(wider, stated, episodes=count)
        found = settle(claim, facts, named=named)
        outcome = found.outcome.exact_when_read()
        judged.append(replace(found, outcome=outcome, assumptions=assumptions, gradient=claim.gradient))
    rounding = loaded.rounding
    return Check(loaded.name, loaded.source, describe_horizons(bounded), _by_id(judged), rounding, count, assumptions)


def _chosen(
    listed: Iterable[str],
    claims: ClaimLike | Iterable[ClaimLike] | None,
    own: Mapping[str, Estimator],
    K: object,
    gradient: str | None,
) -> list[tuple[Claim, bool]]:
    """Each claim, and whether the user named it."""
    known = theorems(K)
    named = listed if claims is None else [claims] if isinstance(claims, str | Claim) else list(claims)
    if claims is not None and not named:
        raise InputError("no claim is named. Name one, or leave the claims out to check all twelve")
    asked = [resolve_claim(one, known, own, gradient) for one in named]
    usual = list(known.values()) if claims is None else []
    # Equal statements are all judged, since they may give one name to different estimators.
    return [(claim, claim in asked) for claim in usual] + [(claim, True) for claim in asked if claim not in usual]


def _by_id(judgments: Iterable[Judgment]) -> dict[str, Judgment]:
    """Of claims that share an ID the last has it. An earlier one that reads or ends differently gets a number."""
    found: dict[str, Judgment] = {}
    for one in judgments:
        earlier = found.get(one.id, one)
        if (earlier.statement, earlier.verdict, earlier.gate) != (one.statement, one.verdict, one.gate):
            name = next(filterfalse(found.__contains__, (f"{one.id} ({k})" for k in range(1, len(found) + 1))))
            found[name] = replace(earlier, id=name)
        found[one.id] = one
    return found
