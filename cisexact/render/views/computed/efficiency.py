"""This view shows the two efficiency bounds."""

from cisexact.analysis.explaining.efficiency import EfficiencyBounds
from cisexact.render.document import Document, Remark, Table, TableCell, Value
from cisexact.render.views.common import rounding, title, validity_remarks


def bounds(result: EfficiencyBounds) -> Document:
    rows: list[list[TableCell]] = [
        ["MDP", Value(result.exact.mdp, decimal=True), "DRL"],
        ["history-dependent", Value(result.exact.history, decimal=True), "DR"],
    ]
    return Document(
        title(f"Efficiency bounds of {result.model}", result.horizon),
        Table(["dynamics", "bound", "reached with the true Q by"], rows),
        Remark(
            "The bounds apply to estimators that do not know the dynamics. "
            "SIS uses the true marginals, and can fall below them."
        ),
        *validity_remarks(result.valid_where),
        *rounding(result.rounding),
    )
