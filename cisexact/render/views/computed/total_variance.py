"""This view shows the law of total variance for the statistic that an estimator conditions on."""

from cisexact.algebra.numbers.exact import total
from cisexact.analysis.explaining.total_variance import TotalVariance
from cisexact.render.document import Block, Document, Heading, Paragraph, Table, TableCell, Value
from cisexact.render.views.common import abridged, validity_remarks

_ROWS_SHOWN = 20


def total_variance(result: TotalVariance) -> Document:
    whole = all(part.step is None for part in result.parts)
    columns = ["step", "Var Y", "Var E[Y|φ]", "E Var(Y|φ)", f"Var in {result.estimator}", "bias"]
    rows: list[list[TableCell]] = [
        [
            str(part.step or "all"),
            *(Value(x) for x in (part.total, part.between, part.within, part.conditioned, part.bias)),
        ]
        for part in result.parts
    ]
    blocks: list[Block] = [
        Heading(f"The law of total variance for {result.estimator}"),
        Paragraph(f"Y is {'IS' if whole else 'one term of PDIS'}, and Var Y = Var E[Y|φ] + E Var(Y|φ)."),
        _finding(result, whole),
        Table(columns, rows[:_ROWS_SHOWN]),
        *abridged(_ROWS_SHOWN, len(rows), "steps"),
    ]
    if whole and result.parts:
        classes = result.parts[0].classes
        cells: list[list[TableCell]] = [[one.statistic, *map(Value, one[1:])] for one in classes[:_ROWS_SHOWN]]
        blocks += [
            Table(["φ", "probability", "E[ρ|φ]", "E[Y|φ]", "Var(Y|φ)"], cells),
            *abridged(_ROWS_SHOWN, len(classes), "classes"),
        ]
    return Document(*blocks, *validity_remarks(result.valid_where), data=Table(columns, rows))


def _finding(result: TotalVariance, whole: bool) -> Paragraph:
    reward = "return" if whole else "reward"
    if all(part.determines_reward for part in result.parts):
        scope = "" if whole else " from each term. Covariances between the terms may still rise"
        return Paragraph(
            f"The {reward} is a function of φ, so conditioning adds no bias and removes E Var(Y|φ){scope}."
        )
    if bias := total(part.bias for part in result.parts):
        return Paragraph(f"The {reward} is not a function of φ, and conditioning moves the mean by ", Value(bias), ".")
    return Paragraph(f"The {reward} is not a function of φ, though on this model conditioning adds no bias.")
