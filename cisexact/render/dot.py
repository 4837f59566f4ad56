"""This module writes the graph of a model's trajectories in Graphviz's language."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from cisexact.algebra.numbers.exact import to_exact
from cisexact.render.cells import as_text
from cisexact.render.document import Value
from cisexact.render.text import visible

if TYPE_CHECKING:
    import networkx as nx

_LINE = 200  # Graphviz refuses very long strings and very wide nodes
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_dot(graph: "nx.DiGraph") -> str:
    """Nodes are numbered, so that users' names appear only inside quoted labels."""
    number = {node: index for index, node in enumerate(graph)}
    lines = ["digraph trajectories {", "  rankdir=LR;", "  node [shape=box, style=rounded];"]
    for node, facts in graph.nodes(data=True):
        if facts["state"] is None:
            lines.append(f'  {number[node]} [shape=point, label=""];')
        else:
            totals = [] if graph[node] else _chances(facts)
            lines.append(f"  {number[node]} [label={_label(str(facts['state']), *totals)}];")
    for parent, child, facts in graph.edges(data=True):
        move = [f"{facts['action']}, reward {_number(facts['reward'])}"] if "action" in facts else []
        style = "" if facts["probability"] else ", style=dashed"
        lines.append(f"  {number[parent]} -> {number[child]} [label={_label(*move, *_chances(facts))}{style}];")
    return "\n".join([*lines, "}"])


def _chances(facts: Mapping[str, object]) -> list[str]:
    return [f"behavior {_number(facts['probability'])}", f"target {_number(facts['target_probability'])}"]


def _number(value: object) -> str:
    return as_text(Value(to_exact(value)))


def _label(*lines: str) -> str:
    pieces = [line[at : at + _LINE] for line in map(visible, lines) for at in range(0, len(line), _LINE)]
    joint = '\\n" + "' if len(pieces) > len(lines) else "\\n"
    return '"' + joint.join(piece.translate(_ESCAPES) for piece in pieces) + '"'
