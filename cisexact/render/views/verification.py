"""The outcome of recomputing a certificate."""

from cisexact.claims.certificates import Verification
from cisexact.render.document import Document, Paragraph, Table


def verification(result: Verification) -> Document:
    fields = result.to_dict()
    sentence = (
        f"Verified, by {result.method}: {result.statement} is {result.claimed}."
        if result.verdict == "verified"
        else f"{result.verdict.capitalize()}: {result.reason}."
    )
    return Document(Paragraph(sentence), data=Table(fields, [fields.values()]))
