"""Certificates: a model, a statement and the exact values behind its verdict, all of which can be recomputed."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from cisexact.algebra.expressions.expression import parse_expression
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.analysis.moments.solver import Engine
from cisexact.claims.claim import Bound, Claim, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.horizons import read_horizons
from cisexact.claims.proofs.all_horizons import FIRST_HORIZONS
from cisexact.claims.proofs.points import prove_at_model
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.proofs.prove import DEFAULT_TIMEOUT, prove
from cisexact.claims.proofs.translation import translate
from cisexact.claims.registry import resolve_claim
from cisexact.engines.paths.trajectories import count_paths
from cisexact.errors import DivisionError, InputError, LimitError, NoAnswerError
from cisexact.model.io.files import write_whole
from cisexact.model.messages import located, shown
from cisexact.model.model import Model
from cisexact.result import Result

KIND, FORMAT = "cisexact certificate", 1
MAX_BYTES = 2**28
MAX_ENUMERATED = 20_000
MAX_ENUMERATED_SYMBOLIC = 500

_INPUTS = {"model": dict, "statement": str, "horizons": str}
_IN_BOUNDS = ("IS", "PDIS", "SIS", "ASIS")


@dataclass(frozen=True, repr=False)
class Verification(Result):
    """``claimed`` is the certificate's own verdict. ``reason`` is the first difference, or why there is no answer."""

    verdict: Literal["verified", "refuted", "undecided"]
    statement: str
    claimed: str
    method: str | None = None
    reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return self.__getstate__()


def certificate(proof: Proof, path: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """The certificate of a proof or a counterexample, which is also written to ``path`` if one is given."""
    if proof.verdict == "undecided":
        raise NoAnswerError("the statement is undecided, so there is nothing to certify")
    document = _document(proof, claim_of(proof), "auto")
    if path is not None:
        write_whole(path, json.dumps(document, indent=2) + "\n")
    return document


def verify(
    source: str | os.PathLike[str] | Mapping[str, Any], *, timeout: float | None = DEFAULT_TIMEOUT
) -> Verification:
    """Recompute a certificate from its model and statement, by enumerating paths where there are few enough."""
    with located("certificate" if isinstance(source, Mapping) else os.fspath(source)):
        given = _read(source)
    result = Verification("refuted", given["statement"], str(given.get("verdict")))
    if given.get("digest") != _digest(given):
        return replace(result, reason="the model, the statement or the horizons are not those that were certified")
    model, claim = Model.from_dict(given["model"], source="certificate"), resolve_claim(given["statement"])
    try:
        proof = _reproved(model, claim, given, timeout)
        engine = _engine(proof)
        expected = _document(proof, claim, engine)
    except NoAnswerError as error:
        return replace(result, verdict="undecided", reason=str(error))
    except _WrongWitnessError as error:
        return replace(result, reason=str(error))
    # The model is what the rest was computed from, so how it is spelled does not matter.
    difference = next(_differences("", given, expected | {key: given[key] for key in ("model", "digest")}), None)
    method = "enumerating the paths" if engine == "paths" else "the recursion"
    return replace(result, verdict="refuted" if difference else "verified", method=method, reason=difference)


def claim_of(proof: Proof) -> Claim:
    """The built-in claim that the proof is about. A file holds only its text."""
    problem = "only built-in estimators and claims can be written to a file"
    try:
        claim = resolve_claim(proof.statement)
    except InputError as error:
        raise InputError(f"{problem}: {error}") from None
    if not _is_about(proof, claim):
        raise InputError(f"{problem}, and {shown(proof.statement)} gives a built-in name to one of your own")
    return claim


def estimators_of(claim: Claim) -> list[str]:
    """The names of the estimators whose moments the claim compares."""
    if isinstance(claim.conclusion, Stated):
        return list(dict.fromkeys(one.name for one in claim.conclusion.statement.estimators.values()))
    return [name for name in _IN_BOUNDS if f" {name} " in f"{claim.statement} "]


class _WrongWitnessError(Exception):
    pass


def _is_about(proof: Proof, claim: Claim) -> bool:
    """Whether this claim gives the proof's own numbers or formulas."""
    if not isinstance(claim.conclusion, Stated | Bound):
        return False
    if proof.problem is not None:
        return translate(proof.model, claim, read_horizons(proof.horizons))[0] == proof.problem
    if not (horizons := sorted({one.horizon for one in proof.sides if one.horizon})):
        return True
    facts = Facts(proof.model, horizons)
    return all((one.left, one.right) in _sides(claim, facts, one.horizon) for one in proof.sides if one.horizon)


def _document(proof: Proof, claim: Claim, engine: Engine) -> dict[str, Any]:
    found = proof.to_dict()
    inputs = {"model": proof.model.to_dict(), "statement": proof.statement, "horizons": proof.horizons}
    results = {key: found[key] for key in ("verdict", "witness", "horizon", "region")}
    values = _values(proof, claim, engine)
    return {"kind": KIND, "format": FORMAT, **inputs, "digest": _digest(inputs), **results, "values": values}


def _digest(document: Mapping[str, Any]) -> str:
    """It shows a change to an input even where no value depends on it. It is no signature."""
    return hashlib.sha256(json.dumps([document[key] for key in _INPUTS], sort_keys=True).encode()).hexdigest()


def _recorded(proof: Proof) -> tuple[Model, tuple[int, ...]]:
    """The model and the horizons whose values a certificate holds: the counterexample's, if there is one."""
    if (model := proof.counterexample) is not None:
        return model, (model.resolve_horizon(),)
    return proof.model, read_horizons(range(1, FIRST_HORIZONS // 8 + 1) if proof.horizons == "all" else proof.horizons)


def _engine(proof: Proof) -> Engine:
    model, horizons = _recorded(proof)
    try:
        paths = count_paths(model, horizons[-1]) * len(horizons)
    except LimitError:
        return "auto"
    return "paths" if paths <= (MAX_ENUMERATED_SYMBOLIC if model.free_parameters else MAX_ENUMERATED) else "auto"


def _values(proof: Proof, claim: Claim, engine: Engine) -> list[dict[str, Any]]:
    model, horizons = _recorded(proof)
    facts, found = Facts(model, horizons, engine), []
    for horizon in horizons:
        moments = {
            name: {"mean": str(facts.mean(name, horizon)), "variance": str(facts.variance(name, horizon))}
            for name in estimators_of(claim)
        }
        try:
            sides = _sides(claim, facts, horizon)
        except NoAnswerError:  # A bound that holds a maximum of formulas is no one formula.
            sides = []
        pairs = [{"left": str(left), "right": str(right)} for left, right in sides]
        found.append({"horizon": horizon, "value": str(facts.value(horizon)), "estimators": moments, "sides": pairs})
    return found


def _sides(claim: Claim, facts: Facts, horizon: int) -> list[tuple[Any, Any]]:
    if isinstance(claim.conclusion, Bound):
        return [claim.conclusion.at(facts, horizon)]
    assert isinstance(claim.conclusion, Stated), "only bounds and statements have proofs"
    return facts.sides(claim.conclusion.statement, horizon)


def _reproved(model: Model, claim: Claim, given: Mapping[str, Any], timeout: float | None) -> Proof:
    """A witness in fractions is checked as it stands, since a solver need not find the same one again."""
    point = _witness(model, given.get("witness"))
    if point and len(point) > 1:
        proof = Proof(model, claim.id, given["horizons"], "disproved")
    elif (proof := prove(model, claim, given["horizons"], timeout=timeout)).verdict == "undecided":
        raise NoAnswerError(str(proof.reason))
    if not point or proof.verdict == "proved" or (not proof.sides and proof.point):
        return proof
    try:
        start = replace(proof, model=model.at({name: str(value) for name, value in point.items()}))
        at_point = prove_at_model(start, claim, read_horizons(given["horizons"]))
    except DivisionError:
        at_point = replace(proof, sides=())
    except InputError as error:
        raise _WrongWitnessError(f"the witness is not a valid model: {error}") from None
    if at_point.verdict != "disproved" or at_point.reason:
        raise _WrongWitnessError("the statement is not false at the witness")
    return replace(proof, point={name: Algebraic.of(value) for name, value in point.items()}, sides=at_point.sides)


def _witness(model: Model, witness: Any) -> dict[str, Any] | None:
    if not isinstance(witness, dict) or sorted(witness) != list(model.free_parameters):
        return None
    try:
        return {name: parse_expression(str(text)).evaluate({}) for name, text in witness.items()}
    except InputError:
        return None


def _differences(place: str, given: Any, expected: Any) -> Iterator[str]:
    if isinstance(given, dict) and isinstance(expected, dict):
        for key in expected | given:
            if key in given and key in expected:
                yield from _differences(f"{place}.{key}".lstrip("."), given[key], expected[key])
            else:
                yield f"{f'{place}.{key}'.lstrip('.')} {'should not be there' if key in given else 'is missing'}"
    elif isinstance(given, list) and isinstance(expected, list) and len(given) == len(expected):
        for index, pair in enumerate(zip(given, expected, strict=True)):
            yield from _differences(f"{place}[{index}]", *pair)
    elif type(given) is not type(expected) or given != expected:
        yield f"{place} is {shown(given)}, and recomputing it gives {shown(expected)}"


def _read(source: str | os.PathLike[str] | Mapping[str, Any]) -> dict[str, Any]:
    try:
        if not isinstance(source, Mapping) and os.path.getsize(source) > MAX_BYTES:
            raise LimitError(f"it is over the limit of {MAX_BYTES >> 20} MiB.")
        given = json.loads(json.dumps(source) if isinstance(source, Mapping) else Path(source).read_text("utf-8-sig"))
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"it cannot be read as JSON: {error}.") from None
    if not isinstance(given, dict) or given.get("kind") != KIND:
        raise InputError("it is not a certificate. Make one with `cisexact prove --certificate FILE`.")
    if given.get("format") != FORMAT:
        raise InputError(
            f"its format is {shown(given.get('format'))}, and this release reads {FORMAT}. Upgrade cisexact."
        )
    if missing := [key for key, kind in _INPUTS.items() if not isinstance(given.get(key), kind)]:
        raise InputError(f"its {missing[0]} is missing or damaged. Make the certificate again.")
    return given
