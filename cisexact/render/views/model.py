"""This view shows a model's transitions and policies."""

from cisexact.model.model import Model
from cisexact.render.document import Block, Inline, Paragraph, Remark, Table, TableCell, Value
from cisexact.render.views.common import abridged

_ROWS_SHOWN = 60


def model_table(model: Model) -> list[Block]:
    """The transitions at step 1, and then the start, the discount and the terminal states."""
    rows: list[list[TableCell]] = []
    for state, choices in enumerate(model.table(1)):
        for one in choices if state not in model.terminal else ():
            pair = str(model.states[state]), str(model.actions[one.action]), Value(one.target), Value(one.behavior)
            rows += ([*pair, str(model.states[x.next]), Value(x.probability), Value(x.reward)] for x in one.outcomes)
    starts: list[Inline] = []
    for state, chance in model.start[:_ROWS_SHOWN]:
        starts += ", ", str(model.states[state])
        starts += () if chance == 1 else (" (", Value(chance), ")")
    ends = ", ".join(str(model.states[state]) for state in sorted(model.terminal))
    more = " and more" * (len(model.start) > _ROWS_SHOWN) + f", and end in {ends}" * bool(ends)
    return [
        Table(["state", "action", "target", "behavior", "next", "probability", "reward"], rows[:_ROWS_SHOWN]),
        *abridged(_ROWS_SHOWN, len(rows), "transitions", ""),
        *[Remark("These are the numbers at step 1; they change with the step.")] * model.dynamics_depend_on_step,
        Paragraph("Episodes start in ", *starts[1:], f"{more}. The discount is ", Value(model.discount), "."),
    ]
