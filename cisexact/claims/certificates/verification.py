"""A certificate is checked by the independent checker, or else by running again the code that made it."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from cisexact import budget, checker
from cisexact.algebra.expressions.expression import parse_expression
from cisexact.algebra.numbers.exact import Exact
from cisexact.claims.certificates.arguments import closed_forms
from cisexact.claims.certificates.cases import cases, check_smtlib
from cisexact.claims.certificates.document import DIGESTS, digest, estimators_of, values
from cisexact.claims.certificates.question import FORMAT, KIND, Certificate, question
from cisexact.claims.claim import Claim
from cisexact.claims.facts import Facts
from cisexact.claims.horizons import Onward, finite_horizons, read_horizons
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.proofs.prove import DEFAULT_TIMEOUT, prove
from cisexact.claims.registry import resolve_claim
from cisexact.deadline import checked_seconds, with_timeout
from cisexact.errors import DivisionError, InputError, LimitError, NoAnswerError, TimeLimitError
from cisexact.model.model import Model
from cisexact.model.parts.messages import located, shown
from cisexact.result import Result

_INPUTS = {"model": dict, "statement": str, "horizons": str}
FIELDS = {1: {"kind", "format", *_INPUTS, "digest", "verdict", "witness", "horizon", "region", "values"}}
FIELDS[2] = FIELDS[1] | {*DIGESTS["argument_digest"], *checker.REGIONS, "argument_digest"}
_READERS = {"weights": {"ASIS"}, "q_estimate": {"DR", "DRL", "WDR"}}


@dataclass(frozen=True, repr=False)
class Verification(Result):
    """What `verify` found.

    Attributes
    ----------
    verdict : {"verified", "refuted", "undecided"}
    statement, claimed : str
        The certificate's statement, and its own verdict.
    method : str or None
        How it was verified.
    reason : str or None
        What is wrong, why there is no answer, or why a verified certificate is not ``independent``.
    independent : bool
        Whether the checker, which shares no code with the prover, accepted the whole argument.
    scope : str or None
        What a verified verdict covers: the horizons, the episodes, the parameters, the assumptions, and where a
        disproved statement fails.

    Examples
    --------
    >>> import cisexact as cx
    >>> found = cx.verify(cx.certificate(cx.prove("coin", "Var(SIS) < Var(IS)")))
    >>> found.verdict, found.independent
    ('verified', True)
    """

    verdict: Literal["verified", "refuted", "undecided"]
    statement: str
    claimed: str
    method: str | None = None
    reason: str | None = None
    independent: bool = False
    scope: str | None = None

    def _failed_test(self) -> str | None:
        return None if self.verdict == "verified" else ".verdict"

    def to_dict(self) -> dict[str, checker.Json]:
        return self.__getstate__()


def verify(
    source: str | os.PathLike[str] | Mapping[str, object], *, timeout: float | None = DEFAULT_TIMEOUT
) -> Verification:
    """Check a certificate with the independent checker. If its argument is past the checker, prove it again.

    Parameters
    ----------
    source : path or dict
        A certificate of format 1 or 2.
    timeout : float or None
        Seconds, half for the checker and half for proving it again. Past them the verdict is undecided.

    Returns
    -------
    Verification

    Examples
    --------
    >>> import cisexact as cx
    >>> document = cx.certificate(cx.prove("counterexample-a", "Var(IS) < Var(PDIS)"))
    >>> cx.verify(document).independent
    True
    >>> cx.verify(document | {"verdict": "disproved", "witness": {}, "horizon": 2}).reason
    'the statement is not false at the witness'
    """
    seconds = None if checked_seconds(timeout) is None or timeout is None else timeout / 2
    with located("certificate" if isinstance(source, Mapping) else os.fspath(source)):
        given = _read(source)
    result = Verification("refuted", given["statement"], str(given.get("verdict")))
    if given.get("digest") != digest(given, "digest"):
        return replace(result, reason="the model, the statement or the horizons are not those that were certified")
    if given["format"] > 1 and given.get("argument_digest") != digest(given, "argument_digest"):
        return replace(result, reason="the episodes, the assumptions or the argument are not those that were certified")
    for key in sorted(FIELDS[given["format"]] ^ given.keys()):
        return replace(result, reason=f"{key} {'should not be there' if key in given else 'is missing'}")
    model = Model.from_dict(given["model"], source="certificate")
    try:
        try:
            method, why = with_timeout(seconds, partial(_checked, given, model))
        except (checker.Beyond, TimeLimitError) as past:
            why = "it ran out of time" if isinstance(past, TimeLimitError) else str(past)
            method = with_timeout(seconds, partial(_recomputed, given, model))
    except checker.Rejected as error:
        return replace(result, reason=str(error))
    except (NoAnswerError, LimitError) as error:
        return replace(result, verdict="undecided", reason=str(error))
    return replace(
        result, verdict="verified", method=method, reason=why, independent=not why, scope=_scope(given, model)
    )


def _checked(given: Certificate, model: Model) -> tuple[str, str | None]:
    """The method by which the checker accepts the certificate, and what it had to leave to z3."""
    document = given | {"model": model.to_dict()}  # The checker reads only this spelling.
    if given["format"] == 1:
        claim = resolve_claim(given["statement"])
        # Format 1 asked for a table to be defined only if an estimator read it, and it holds no hints.
        unread = {table for table, readers in _READERS.items() if readers.isdisjoint(estimators_of(claim))}
        document["model"] = {key: part for key, part in document["model"].items() if key not in unread}
        if given["horizons"] == "all" and given["horizon"] is None and not model.free_parameters:
            document["argument"] = {"tails": list(closed_forms(model, claim, Onward(1), 1))}
        elif len(model.free_parameters) > 1:
            with _intact():
                document["argument"] = cases(document)
    try:
        method, left = checker.check(document), None
    except checker.Unsolved as unsolved:
        check_smtlib(document["argument"]["smtlib"])
        method, left = "z3, on the SMT-LIB that the checker derived", str(unsolved)
    _check_values(given, model)
    return method, left


def _recomputed(given: Certificate, model: Model) -> str:
    """Raises `checker.Rejected` or `NoAnswerError` unless this package bears out the whole certificate."""
    if own := given.get("estimators"):
        raise NoAnswerError(f"the checker cannot settle it, and nothing else reads the table of {next(iter(own))}")
    with _intact():
        claim = resolve_claim(given["statement"], gradient=given.get("gradient"))
        # Under another spelling, a named bound would pass with no hypotheses and for any n.
        checker.need(claim.id == given["statement"], f"its statement should be spelled {shown(claim.id)}")
        method = _reproved(given, model, claim)
    _check_values(given, model)
    return method


@contextmanager
def _intact() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise checker.Rejected(f"it is damaged: {error}") from None


def _reproved(given: Certificate, model: Model, claim: Claim) -> str:
    episodes, has_regions = given.get("episodes", 1), any(given.get(key) is not None for key in checker.REGIONS)
    if given["verdict"] == "disproved" and (at_witness := _at_witness(given, model)) is not None:
        horizons = given["horizons"] if given["horizon"] is None else checker.whole(given["horizon"])
        asked = read_horizons(given["horizons"])
        is_asked = given["horizon"] is None or (
            horizons >= asked.first if isinstance(asked, Onward) else horizons in asked
        )
        checker.need(is_asked, "the counterexample's horizon is not one that was asked for")
        try:
            is_false = _proof(at_witness, claim, horizons, episodes).verdict == "disproved"
        except DivisionError as error:
            raise NoAnswerError(f"at the witness: {error}") from None
        checker.need(is_false, "the statement is not false at the witness")
        if not has_regions:
            return "recomputing the counterexample with the code that made it"
        given = given | {"witness": None}
    found = question(_proof(model, claim, given["horizons"], episodes).to_dict(), model, claim)
    checker.need(found["verdict"] == given["verdict"], f"proving it again gives the verdict {found['verdict']}")
    if given["witness"] is not None and (
        given["witness"] != found["witness"] or given["horizon"] not in (None, found["horizon"])
    ):
        raise NoAnswerError("its witness is irrational, and proving it again finds another")
    for key in checker.REGIONS:
        if given.get(key) is not None and given[key] != found[key]:
            checker.need(
                key != "region" or found[key] is None, f"proving it again gives the region {shown(found[key])}"
            )
            raise NoAnswerError(f"proving it again does not find the same {key.replace('_', ' ')}")
    return "proving it again with the code that made it"


def _proof(model: Model, claim: Claim, horizons: str | int, episodes: int) -> Proof:
    if (proof := prove(model, claim, horizons, episodes=episodes, timeout=None)).verdict == "undecided":
        raise NoAnswerError(str(proof.reason))
    # `prove` declares a threshold such as the c of TIS:c, which neither the witness nor the scope would then name.
    checker.need(proof.model.free_parameters == model.free_parameters, "it names a parameter that its model lacks")
    return proof


def _at_witness(given: Certificate, model: Model) -> Model | None:
    """The model at a witness in fractions, which is checked as it stands."""
    checker.need(sorted(given["witness"]) == list(model.free_parameters), "the witness is not of the free parameters")
    if any("(" in text for text in given["witness"].values()):
        return None
    try:
        return model.at(given["witness"])
    except InputError as error:
        raise checker.Rejected(f"the witness is not a valid model: {error}") from None


def _check_values(given: Certificate, model: Model) -> None:
    """The recorded values are for the reader. No verdict rests on them, so the package recomputes them."""
    if given["values"] == []:
        return
    checker.need(not given.get("estimators"), "values should not be there")
    with _intact():
        claim = resolve_claim(given["statement"], gradient=given.get("gradient"))
        if given["horizon"] is not None:
            model = _at_witness(given, model) or model
        horizons = finite_horizons([checker.whole(one["horizon"]) for one in given["values"]])
        expected = values(model, claim, horizons, given.get("episodes", 1))
        for problem in _differences("values", given["values"], expected, Facts(model, horizons).parameters):
            raise checker.Rejected(problem)


def _differences(place: str, given: object, expected: object, names: Mapping[str, Exact]) -> Iterator[str]:
    if isinstance(given, dict) and isinstance(expected, dict):
        for key in expected | given:
            if key in given and key in expected:
                yield from _differences(f"{place}.{key}", given[key], expected[key], names)
            else:
                yield f"{place}.{key} {'should not be there' if key in given else 'is missing'}"
    elif isinstance(given, list) and isinstance(expected, list) and len(given) == len(expected):
        for index, pair in enumerate(zip(given, expected, strict=True)):
            yield from _differences(f"{place}[{index}]", *pair, names)
    elif given != expected and not (
        isinstance(given, str)
        and isinstance(expected, str)
        and parse_expression(given).evaluate(names) == parse_expression(expected).evaluate(names)
    ):
        yield f"{place} is {shown(given)}, and recomputing it gives {shown(expected)}"


def _scope(given: Certificate, model: Model) -> str:
    horizons = read_horizons(given["horizons"])
    parts = [f"all T >= {horizons.first}" if isinstance(horizons, Onward) else f"T = {given['horizons']}"]
    parts.append(f"n = {given.get('episodes', 1)}")
    parts += [f"{x.name} in {x.range}" if x.value is None else f"{x.name} = {x.value}" for x in model.parameters]
    parts += [*model.assumptions, *(["wherever the model is valid"] if model.free_parameters else [])]
    if given["statement"].split()[0] in checker.BOUNDS and (hypotheses := resolve_claim(given["statement"]).hypotheses):
        parts.append(f"under the hypotheses {' and '.join(one.id for one in hypotheses)}")
        if not isinstance(horizons, Onward) and horizons[1:]:
            early = [one.id for one in hypotheses if one.per_horizon and given["format"] > 1]
            parts.append("which must hold up to the last horizon" + "".join(f" except for {x}" for x in early))
    parts += [f"for gradients in {given['gradient']}"] if given.get("gradient") else []
    parts += [f"with {name} as the certificate's table defines it" for name in given.get("estimators", ())]
    if given["verdict"] == "disproved":
        point = [f"{name} = {value}" for name, value in given["witness"].items()]
        point.append(f"T = {given['horizon']}" if given["horizon"] else "one of these horizons")
        parts.append(f"with a counterexample at {' and '.join(point)}")
    return ", ".join(parts)


def _read(source: str | os.PathLike[str] | Mapping[str, object]) -> Certificate:
    try:
        if not isinstance(source, Mapping):
            budget.at_most(os.path.getsize(source), budget.CERTIFICATE_BYTES, "bytes", "reading it")
        text = json.dumps(source) if isinstance(source, Mapping) else Path(source).read_text("utf-8-sig")
        given = json.loads(text, object_pairs_hook=checker.unambiguous)
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"it cannot be read as JSON: {error}.") from None
    if not isinstance(given, dict) or given.get("kind") != KIND:
        raise InputError("it is not a certificate. Make one with `cisexact prove --certificate FILE`.")
    if type(given.get("format")) is not int or given["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"its format is {shown(given.get('format'))}, and this release reads 1 and {FORMAT}. Upgrade cisexact."
        )
    if missing := [key for key, kind in _INPUTS.items() if not isinstance(given.get(key), kind)]:
        raise InputError(f"its {missing[0]} is missing or damaged. Make the certificate again.")
    return given
