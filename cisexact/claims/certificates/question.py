"""This module writes the part of a certificate that says what was asked and what was answered.

It is made from the JSON of a proof and not from a `Proof`, so that a proof can ask for its own checked SMT-LIB.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

from cisexact import checker
from cisexact.claims.certificates.tables import custom_estimators, renamed, tables
from cisexact.claims.claim import Claim, Stated
from cisexact.claims.horizons import Onward, read_horizons
from cisexact.claims.registry import resolve_claim
from cisexact.errors import InputError
from cisexact.model.model import Model

Certificate: TypeAlias = dict[str, checker.Json]

KIND, FORMAT = "cisexact certificate", 2


def question(found: Mapping[str, checker.Json], model: Model, claim: Claim) -> Certificate:
    """A certificate with no tables, values, argument or digests. ``found`` is the JSON of the proof."""
    # Where a hypothesis lapses at a later horizon, the statement may be true outside the region for all horizons too.
    lapses = isinstance(read_horizons(found["horizons"]), Onward) and any(one.per_horizon for one in claim.hypotheses)
    regions = checker.REGIONS[1:] if found["region"] is None or lapses else checker.REGIONS[:1]
    return {
        "kind": KIND,
        "format": FORMAT,
        "model": model.to_dict(),
        **{key: found[key] for key in ("statement", "horizons", "episodes", "gradient")},
        "assumptions": list(model.assumptions),  # The checker reads fixed values from the model.
        "hypotheses": [one.id for one in claim.hypotheses],
        "estimators": {},
        "digest": None,
        **{key: found[key] for key in ("verdict", "witness", "horizon")},
        **{key: found[key] if key in regions else None for key in checker.REGIONS},
        "values": [],
        "argument": {},
        "argument_digest": None,
    }


def with_tables(found: Mapping[str, checker.Json], model: Model, claim: Claim) -> Certificate:
    """The `question`, with the definition of each estimator that is the user's own."""
    own = {} if found["gradient"] else custom_estimators(claim)
    return renamed(question(found, model, claim) | {"estimators": tables(found, model, own)})


def is_named_by(claim: Claim, text: str) -> bool:
    """Whether the text means this claim, and not something else of the same name."""
    if isinstance(claim.conclusion, Stated) and not claim.hypotheses and claim.conclusion.statement.text == text:
        return True
    try:
        named = resolve_claim(text)
    except InputError:
        return False
    return replace(claim, one_episode=named.one_episode) == named
