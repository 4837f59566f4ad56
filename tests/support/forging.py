"""Certificates made by hand, so that they can say what is not true."""

from cisexact import checker
from cisexact.claims.certificates.verification import FIELDS


def forged(model, statement, horizons, verdict="proved", **fields):
    """A certificate of format 2 with no values and no hints. It has no digests, which the checker does not read."""
    bound = checker.BOUNDS.get(statement.split()[0], ("", ()))
    document = dict.fromkeys(FIELDS[2]) | {
        "kind": "cisexact certificate",
        "format": 2,
        "model": model.to_dict(),
        "statement": statement,
        "horizons": str(horizons),
        "episodes": 1,
        "assumptions": list(model.assumptions),
        "hypotheses": [one for one in bound[1] if one not in statement.split()],
        "estimators": {},
        "verdict": verdict,
        "values": [],
        "argument": {},
    }
    return document | fields


def region(*parts):
    """From texts such as "(0; 1/2]"."""
    return [
        dict(zip(("lower", "upper"), part[1:-1].split("; "), strict=True))
        | {"lower_closed": part[0] == "[", "upper_closed": part[-1] == "]"}
        for part in parts
    ]


def outcome(document):
    """ "accepted", or the name of the checker's exception."""
    try:
        checker.check(document)
    except (checker.Rejected, checker.Beyond) as error:
        return type(error).__name__
    return "accepted"


def leaves(node, path=()):
    """The path to each value in a document."""
    if isinstance(node, dict | list) and node:
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from leaves(child, (*path, key))
    else:
        yield path
