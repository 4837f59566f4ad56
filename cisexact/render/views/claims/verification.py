"""The outcome of checking a certificate."""

from cisexact.claims.certificates import Verification
from cisexact.render.document import Document, Paragraph, Table


def verification(result: Verification) -> Document:
    fields, reason = result.to_dict(), (result.reason or "").rstrip(".")
    sentences = [f"{result.verdict.capitalize()}: {reason}."]
    if result.verdict == "verified":
        sentences = [
            f"Verified, by {result.method}: {result.statement} is {result.claimed}.",
            f"This is for {result.scope}.",
            "Independent: yes. A checker that shares no code with the prover accepted the argument."
            if result.independent
            else f"Independent: no. The checker could not accept the whole argument: {reason}.",
        ]
    row = [str(value).lower() if isinstance(value, bool) else value for value in fields.values()]
    return Document(*map(Paragraph, sentences), data=Table(fields, [row]))
