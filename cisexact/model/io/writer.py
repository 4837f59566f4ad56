"""A definition is written back as a document, and a document as the text of a file."""

import json
from collections import Counter
from collections.abc import Mapping

from cisexact.algebra.expressions.expression import Expression
from cisexact.model.io.reader import FORMAT
from cisexact.model.parts.definition import (
    EVERY_STATE,
    POLICIES,
    VALUE_TABLES,
    Definition,
    Layout,
    Parameter,
    Row,
    Schedule,
    ScheduleTable,
)


def to_document(definition: Definition) -> dict[str, object]:
    """Plain dicts, lists, strings and integers that read back as an equal definition."""
    layout = definition.layout
    states = layout.states
    document: dict[str, object] = {
        "format": FORMAT,
        "name": definition.name,
        "description": definition.description or None,
        "horizon": definition.horizon,
        "discount": _entry(definition.discount),
        "start": {str(states[state]): _entry(entry) for state, entry in definition.start},
        "terminal": [states[state] for state in sorted(layout.terminal)] or None,
        "claims": list(definition.claims) or None,
        "assume": [str(assumption) for assumption in definition.assumptions] or None,
        "transitions": [
            {
                "state": states[row.state],
                "action": layout.actions[row.action],
                "next": states[row.next],
                "probability": _entry(row.probability),
                "reward": _entry(row.reward),
            }
            for row in definition.transitions
        ],
        "parameters": {parameter.name: _parameter(parameter) for parameter in definition.parameters} or None,
        "check": {key: value for key, value in definition.check._asdict().items() if value is not None} or None,
        **{role: table_document(getattr(definition, role), layout) for role in (*POLICIES, *VALUE_TABLES)},
    }
    return {key: value for key, value in document.items() if value is not None}


def document_text(document: Mapping[str, object], kind: str) -> str:
    if kind == ".json":
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    import tomli_w

    return tomli_w.dumps(document)


def _entry(entry: Expression) -> int | str:
    """Small integers stand bare. Other programs would round long ones."""
    text = entry.text
    return int(text) if len(text) < 16 and text.removeprefix("-").isdecimal() else text


def _parameter(parameter: Parameter) -> str | dict[str, str]:
    allowed = str(parameter.range)
    return allowed if parameter.value is None else {"range": allowed, "default": str(parameter.value)}


def table_document(table: ScheduleTable | None, layout: Layout) -> dict[str, object] | None:
    if table is None:
        return None
    live = {str(name): table[state] for state, name in enumerate(layout.states) if state not in layout.terminal}
    counts = Counter(live.values())
    common = None if None in counts else next((item for item, count in counts.most_common(1) if count > 1), None)
    rows = {name: schedule for name, schedule in live.items() if schedule != common} | {EVERY_STATE: common}
    return {name: _schedule(schedule, layout) for name, schedule in rows.items() if schedule is not None}


def _schedule(schedule: Schedule, layout: Layout) -> object:
    rows = [_row(row, layout) for row in schedule.rows]
    return rows if schedule.per_step else rows[0]


def _row(row: Row, layout: Layout) -> dict[str, int | str]:
    return {str(layout.actions[action]): _entry(entry) for action, entry in row}
