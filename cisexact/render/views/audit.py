"""This view shows an audit of a user's estimator."""

from cisexact.analysis.auditing.audit import FIELDS, Audit, MomentValue
from cisexact.render.document import Block, Document, Inline, Paragraph, Remark, Table, TableCell, Value
from cisexact.render.views.common import separated, title


def audit(result: Audit) -> Document:
    def cell(number: MomentValue) -> Inline:
        return f"~{number:.10g}" if isinstance(number, float) else Value(number, decimal=True)

    parts, within = result.components, "" if result.tolerance is None else f", to within {result.tolerance:g}"
    names = [result.estimator] if len(parts) == 1 else [f"{result.estimator}[{i}]" for i in range(len(parts))]
    rows: list[list[TableCell]] = [
        [name, *(cell(part[key]) for key in FIELDS)] for name, part in zip(names, parts, strict=True)
    ]
    values = separated(", ", ([cell(part["value"])] for part in parts))
    blocks: list[Block] = [
        title(result.model_name, result.horizon, result.episodes),
        Paragraph("Truth: " if result.has_own_truth else "Value of the target policy: ", *values),
        Table(["estimator", *FIELDS], rows),
        Paragraph(f"It is unbiased here{within}." if result.unbiased else "It is biased."),
    ]
    if result.difference:
        blocks.append(Paragraph(f"It differs from {result.reference}: {result.difference}."))
    elif result.reference:
        blocks.append(Paragraph(f"It equals {result.reference} on all {result.samples:,} samples{within}."))
    if result.tolerance is not None:
        blocks.append(
            Remark("The estimator returned floats, so these figures carry its rounding. They have no sampling noise.")
        )
    return Document(*blocks)
