"""This module writes a proof as a certificate: plain JSON with the question, verdict, exact values and argument."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence

from cisexact import checker
from cisexact.claims.certificates.arguments import argument
from cisexact.claims.certificates.question import Certificate, is_named_by, with_tables
from cisexact.claims.certificates.tables import custom_estimators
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
        A result of `prove` that is not undecided. An estimator of your own is recorded as a table: of its
        recurrence on each transition, or of its value on each path.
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
    document = with_tables(proof.to_dict(), proof.model, claim)
    document["argument"] = argument(proof, claim, document)
    # Only the package tests the recorded values, and it cannot run a table.
    document = sealed(_borne_out(document) if document["estimators"] else document | {"values": recorded(proof, claim)})
    if path is not None:
        write_whole(path, certificate_text(document))
    return document


def certificate_text(document: Certificate) -> str:
    return json.dumps(document, indent=2) + "\n"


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
    if proof.claim is not None and not proof.gradient and is_named_by(proof.claim, proof.statement):
        return proof.claim
    problem = "only built-in claims, and gradients of built-in estimators, can be written to a file"
    try:
        claim = resolve_claim(proof.statement, gradient=proof.gradient)
    except InputError as error:
        raise InputError(f"{problem}: {error}") from None
    is_unknown = proof.claim is None or proof.gradient  # A pickle drops the claim, and no two gradients compare equal.
    if not is_unknown or decide(proof.model, claim, read_horizons(proof.horizons), proof.episodes) != proof:
        raise InputError(f"{problem}, and {shown(proof.statement)} gives a built-in name to one of your own")
    return claim


def estimators_of(claim: Claim) -> dict[str, Estimator]:
    """The estimators whose moments the claim compares, by the names that the checker reads."""
    if isinstance(claim.conclusion, Stated):
        own = custom_estimators(claim)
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


def recorded(proof: Proof, claim: Claim) -> list[dict[str, object]]:
    """The values at the counterexample, or else at the horizons that were asked for."""
    horizons, model = read_horizons(proof.horizons), proof.model
    if isinstance(horizons, Onward):
        horizons = tuple(range(horizons.first, horizons.first + _RECORDED_ONWARD))
    if proof.verdict == "disproved" and (model.free_parameters or proof.horizon):
        if proof.counterexample is None or not proof.sides:
            return []
        model, horizons = proof.counterexample, (proof.counterexample.resolve_horizon(),)
    try:
        return values(model, claim, horizons, proof.episodes)
    except (NoAnswerError, LimitError):  # The sides branch, or only their enclosures could be found.
        return []


def _borne_out(document: Certificate) -> Certificate:
    """Tables may miss what a function does where it branches, so a certificate says only what they bear out."""
    attempts = [document] + [document | dict.fromkeys(checker.REGIONS)] * (document["verdict"] == "disproved")
    for attempt in attempts:
        try:
            checker.check(attempt)
        except checker.Unsolved:
            return attempt
        except (checker.Rejected, checker.Beyond) as error:
            problem = error
        else:
            return attempt
    raise NoAnswerError(f"the table of your estimator does not make an argument: {problem}")
