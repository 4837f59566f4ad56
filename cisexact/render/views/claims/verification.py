"""This view shows the outcome of checking a certificate."""

from cisexact.claims.certificates import Verification
from cisexact.render.document import Document, Paragraph
from cisexact.render.views.common import tidy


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
    return Document(*map(Paragraph, sentences), data=tidy(fields, [fields.values()]))
