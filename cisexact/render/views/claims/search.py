"""This view shows the model that a search found, or the space that it exhausted."""

from cisexact.claims.searching.search import Search
from cisexact.render.document import Document, Paragraph, Remark
from cisexact.render.views.claims.proof import comparisons
from cisexact.render.views.common import tidy
from cisexact.render.views.model import model_table


def search(result: Search) -> Document:
    fields = {"found": result.found, "states": result.states, "horizon": result.horizon}
    fields |= {"examined": result.examined, "undecided": result.undecided}
    data = tidy(fields, [fields.values()])
    count, goal = f"{result.examined:,} model{'s' * (result.examined != 1)}", result.goal.describe()
    skipped = [Remark(f"{result.undecided:,} of them were undecided, and are not ruled out.")] * bool(result.undecided)
    if result.model is None:
        assert result.space is not None
        return Document(
            Paragraph(f"There is no model in which {goal} among the {count} examined."),
            Paragraph(f"Up to relabelling, they are all those with {result.space.describe()}."),
            *skipped,
            data=data,
        )
    size = f"{result.states} state{'s' * (result.states != 1)} and T = {result.horizon}"
    return Document(
        Paragraph(f"Found a model with {size} in which {goal}, after examining {count}."),
        *skipped,
        *model_table(result.model),
        *comparisons(result.sides),
        data=data,
    )
