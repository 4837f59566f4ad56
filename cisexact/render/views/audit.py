"""An audit of a user's estimator."""

from cisexact.analysis.auditing.audit import FIELDS, Audit
from cisexact.render.document import Block, Cell, Document, Note, Paragraph, Table, Value
from cisexact.render.views.common import title


def audit(result: Audit) -> Document:
    numbers = (result.moments[field] for field in FIELDS)
    cells: list[Cell] = [f"~{x:.10g}" if isinstance(x, float) else Value(x, decimal=True) for x in numbers]
    within = "" if result.tolerance is None else f", to within {result.tolerance:g}"
    value = result.moments["value"]
    assert not isinstance(value, float)
    blocks: list[Block] = [
        title(result.model_name, result.horizon, result.episodes),
        Paragraph("Value of the target policy: ", Value(value, decimal=True)),
        Table(["estimator", *FIELDS], [[result.estimator, *cells]]),
        Paragraph(f"It is unbiased here{within}." if result.unbiased else "It is biased."),
    ]
    if result.difference:
        blocks.append(Paragraph(f"It differs from {result.reference}: {result.difference}."))
    elif result.reference:
        blocks.append(Paragraph(f"It equals {result.reference} on all {result.samples:,} samples{within}."))
    if result.tolerance is not None:
        blocks.append(
            Note("The estimator returned floats, so these figures carry its rounding. They have no sampling noise.")
        )
    return Document(*blocks)
