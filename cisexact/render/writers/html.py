"""An HTML fragment for notebooks and reports. It needs no script, style sheet or network."""

from collections.abc import Iterable
from html import escape

from cisexact.render.cells import as_text
from cisexact.render.document import Block, Cell, Document, Heading, Note, Table

# These classes tell MathJax to leave the dollar signs in users' names alone.
_CLASSES = "cisexact tex2jax_ignore mathjax_ignore"


def write(document: Document) -> str:
    return "\n".join([f'<div class="{_CLASSES}">', *map(_block, document.blocks), "</div>"])


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"<h3>{_cell(block.text)}</h3>"
    if isinstance(block, Table):
        body = (_row("td", row) for row in block.rows)
        return "\n".join(
            ["<table>", f"<thead>{_row('th', block.columns)}</thead>", "<tbody>", *body, "</tbody></table>"]
        )
    text = "".join(map(_cell, block.parts))
    return f'<p class="note"><small>{text}</small></p>' if isinstance(block, Note) else f"<p>{text}</p>"


def _row(tag: str, cells: Iterable[Cell]) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{_cell(cell)}</{tag}>' for cell in cells) + "</tr>"


def _cell(cell: Cell) -> str:
    return escape(as_text(cell, about="≈"))
