"""A model's transitions and policies."""

from cisexact.model.model import Model
from cisexact.render.document import Block, Cell, Inline, Note, Paragraph, Table, Value

_ROWS_SHOWN = 60


def model_table(model: Model) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            *(
                str(model.states[state]),
                str(model.actions[choice.action]),
                Value(choice.target),
                Value(choice.behavior),
            ),
            *(str(model.states[one.next]), Value(one.probability), Value(one.reward)),
        ]
        for state, choices in enumerate(model.table(1))
        if state not in model.terminal
        for choice in choices
        for one in choice.outcomes
    ]
    starts: list[Inline] = []
    for state, chance in model.start[:_ROWS_SHOWN]:
        starts += ", ", str(model.states[state])
        starts += () if chance == 1 else (" (", Value(chance), ")")
    more = " and more" if len(model.start) > _ROWS_SHOWN else ""
    return [
        Table(["state", "action", "target", "behavior", "next", "probability", "reward"], rows[:_ROWS_SHOWN]),
        Paragraph("Episodes start in ", *starts[1:], f"{more}. The discount is ", Value(model.discount), "."),
        *(
            [Note(f"These are the first {_ROWS_SHOWN} of {len(rows):,} transitions.")]
            if len(rows) > _ROWS_SHOWN
            else []
        ),
        *(
            [Note("These are the numbers at step 1; they change with the step.")]
            if model.dynamics_depend_on_step
            else []
        ),
    ]
