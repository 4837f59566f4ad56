"""A proof as a certificate: plain JSON that holds the question, the verdict, the exact values and the argument."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from cisexact import checker
from cisexact.claims.certificates.arguments import argument
from cisexact.claims.certificates.tables import own_estimators, renamed, tables
from cisexact.claims.claim import Claim, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.horizons import Onward, read_horizons
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.proofs.prove import decide
from cisexact.claims.registry import resolve_claim
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.builtin.classical import ON
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.gradients.gradient import gradient
from cisexact.estimators.registry import resolve
from cisexact.model.io.files import write_whole
from cisexact.model.model import Model
from cisexact.model.parts.messages import shown

Certificate: TypeAlias = dict[str, Any]

KIND, FORMAT = "cisexact certificate", 2
REGIONS = ("region", "proved_region", "refuted_region")
DIGESTS = {
    "digest": ("model", "statement", "horizons"),
    "argument_digest": ("episodes", "assumptions", "hypotheses", "gradient", "estimators", "argument"),
}

_RECORDED_ONWARD = 5


def certificate(proof: Proof, path: str | os.PathLike[str] | None = None) -> Certificate:
    """The certificate of a proof or a counterexample, which `verify` or a referee can check.

    Parameters
    ----------
    proof : Proof
        A result of `prove` that is not undecided. An estimator of your own is recorded by its value on each path.
    path : str or path, optional
        A file to write the certificate to, as JSON.

    Returns
    -------
    dict
        The model, the statement, the number of episodes, the assumptions, the verdict, exact values and the argument.

    Examples
    --------
    >>> import cisexact as cx
    >>> document = cx.certificate(cx.prove("counterexample-a", "Var(PDIS) <= Var(IS)"))
    >>> document["verdict"], document["values"][0]["sides"]
    ('disproved', [{'left': '153/625', 'right': '3/25'}])
    """
    claim = claim_of(proof)
    document = unsealed(proof, claim)
    if proof.gradient:
        _check_built_in(proof)
    elif own := own_estimators(claim):
        document = renamed(document | {"estimators": tables(proof, own)}, own)
        if proof.verdict == "proved" and len(proof.model.free_parameters) > 1:
            document |= {"values": [], "argument": argument(proof, claim, document)}  # Nothing could test the values.
        document = _with_own(document)
    document = sealed(document if document["estimators"] else document | {"argument": argument(proof, claim, document)})
    if path is not None:
        write_whole(path, certificate_text(document))
    return document


def certificate_text(document: Certificate) -> str:
    return json.dumps(document, indent=2) + "\n"


def unsealed(proof: Proof, claim: Claim) -> Certificate:
    """The question and the answer, with no argument, no tables and no digests."""
    found = proof.to_dict()
    return {
        "kind": KIND,
        "format": FORMAT,
        "model": proof.model.to_dict(),
        "statement": proof.statement,
        "horizons": proof.horizons,
        "episodes": claim.episodes(proof.episodes),
        "assumptions": list(proof.model.assumptions),
        "hypotheses": [one.id for one in claim.hypotheses],
        "gradient": proof.gradient,
        "estimators": {},
        "digest": None,
        **{key: found[key] for key in ("verdict", "witness", "horizon", "region")},
        **{key: found[key] if proof.region is None else None for key in REGIONS[1:]},
        "values": _recorded(proof, claim),
        "argument": {},
        "argument_digest": None,
    }


def sealed(document: Certificate) -> Certificate:
    """With its digests, which show an edit even where no value depends on it. They are no signatures."""
    return document | {name: digest(document, name) for name in DIGESTS}


def digest(document: Mapping[str, object], name: str) -> str:
    parts = [document.get(key) for key in DIGESTS[name]]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def claim_of(proof: Proof) -> Claim:
    """The claim that the proof is about, if a file can state it: a statement or a built-in bound."""
    if proof.verdict == "undecided":
        raise NoAnswerError("the statement is undecided, so there is nothing to certify")
    claim = proof.claim
    if claim is None or claim.hypotheses or not isinstance(claim.conclusion, Stated):
        return _check_built_in(proof)
    return claim if claim.conclusion.statement.text == proof.statement else _check_built_in(proof)


def estimators_of(claim: Claim) -> dict[str, Estimator]:
    """The estimators whose moments the claim compares, by the names that the checker reads."""
    if isinstance(claim.conclusion, Stated):
        own = own_estimators(claim)
        return {name if name in own else one.name: one for name, one in claim.conclusion.statement.estimators.items()}
    words = checker.tokens(checker.BOUNDS[claim.id.split()[0]][0])
    return {word: resolve(word) for word in words if word in checker.BUILT_IN}


def values(model: Model, claim: Claim, horizons: Sequence[int], episodes: int) -> list[dict[str, object]]:
    """The value, the moments and both sides at each horizon. There are none if no one formula serves."""
    facts, found = Facts(model, horizons, episodes=claim.episodes(episodes)), []
    statement = claim.conclusion.statement if isinstance(claim.conclusion, Stated) else None
    truth = gradient(ON, statement.gradient) if statement and statement.gradient else ON
    for horizon in horizons:
        moments = {
            name: {"mean": str(facts.mean(one, horizon)), "variance": str(facts.variance(one, horizon))}
            for name, one in estimators_of(claim).items()
        }
        clauses = claim.clauses(facts, horizon)[-len(statement.relations) if statement else -1 :]
        # A bound that holds a maximum of formulas is no one formula.
        sides = [{"left": str(one.left), "right": str(one.right)} for one, *others in clauses if not others]
        found.append(
            {"horizon": horizon, "value": str(facts.mean(truth, horizon)), "estimators": moments, "sides": sides}
        )
    return [] if facts.conditions or facts.assumptions else found


def _check_built_in(proof: Proof) -> Claim:
    """The claim that the proof's text names, unless the proof is about something else of that name."""
    problem = "only built-in claims, and gradients of built-in estimators, can be written to a file"
    try:
        claim = resolve_claim(proof.statement, gradient=proof.gradient)
    except InputError as error:
        raise InputError(f"{problem}: {error}") from None
    if proof.claim is None or proof.gradient:  # A pickle drops the claim, and no two gradients compare equal.
        is_same = decide(proof.model, claim, read_horizons(proof.horizons), proof.episodes) == proof
    else:
        is_same = replace(proof.claim, one_episode=claim.one_episode) == claim
    if not is_same:
        raise InputError(f"{problem}, and {shown(proof.statement)} gives a built-in name to one of your own")
    return claim


def _recorded(proof: Proof, claim: Claim) -> list[dict[str, object]]:
    """The values at the counterexample, or else at the horizons that were asked for."""
    horizons, model = read_horizons(proof.horizons), proof.model
    if isinstance(horizons, Onward):
        horizons = tuple(range(horizons.first, horizons.first + _RECORDED_ONWARD))
    if proof.verdict == "disproved" and (model.free_parameters or proof.horizon):
        if proof.counterexample is None or not proof.sides:
            return []
        model, horizons = proof.counterexample, (proof.counterexample.resolve_horizon(),)
    elif proof.region and all(part.lower is not None and part.lower == part.upper for part in proof.region):
        return []  # Formulas are tested on intervals, and there is none.
    try:
        return values(model, claim, horizons, proof.episodes)
    except (NoAnswerError, LimitError):  # The sides branch, or only their enclosures could be found.
        return []


def _with_own(document: Certificate) -> Certificate:
    """Tables may miss what a function does where it branches, so a certificate says only what they bear out."""
    attempts = [document] + [document | dict.fromkeys(REGIONS)] * (document["verdict"] == "disproved")
    for attempt in attempts:
        try:
            checker.check(attempt)
        except checker.Unsolved:
            return attempt
        except (checker.Rejected, checker.Beyond) as error:
            problem = error
        else:
            return attempt
    raise NoAnswerError(f"the values of your estimator on each path do not make an argument: {problem}")
