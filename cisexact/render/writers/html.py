"""An HTML fragment for notebooks and reports. It needs no script, style sheet or network."""

from collections.abc import Callable, Iterable
from html import escape

from cisexact.algebra.numbers.exact import RationalFunction
from cisexact.algebra.printing.formatting import latex
from cisexact.render.cells import FORMULA_WIDTH, as_text
from cisexact.render.document import Block, Cell, Document, Heading, Math, Note, Table, Value

# These classes tell MathJax to leave the dollar signs in users' names alone.
_CLASSES = "cisexact tex2jax_ignore mathjax_ignore"


def write(document: Document, *, typeset: bool = False) -> str:
    """With ``typeset``, formulas are MathML, which browsers draw by themselves."""
    cell = _typeset if typeset else _text
    return "\n".join([f'<div class="{_CLASSES}">', *(_block(block, cell) for block in document.blocks), "</div>"])


def _block(block: Block, cell: Callable[[Cell], str]) -> str:
    if isinstance(block, Heading):
        return f"<h3>{_text(block.text)}</h3>"
    if isinstance(block, Table):
        head, body = _row("th", map(cell, block.columns)), (_row("td", map(cell, row)) for row in block.rows)
        return "\n".join(["<table>", f"<thead>{head}</thead>", "<tbody>", *body, "</tbody></table>"])
    text = "".join(map(cell, block.parts))
    return f'<p class="note"><small>{text}</small></p>' if isinstance(block, Note) else f"<p>{text}</p>"


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{cell}</{tag}>' for cell in cells) + "</tr>"


def _text(cell: Cell) -> str:
    return escape(as_text(cell, about="≈"))


def _typeset(cell: Cell) -> str:
    from latex2mathml.converter import convert

    if isinstance(cell, Math):
        return str(convert(cell.latex))
    if isinstance(cell, Value) and isinstance(cell.exact, RationalFunction) and len(as_text(cell)) < FORMULA_WIDTH // 2:
        return str(convert(latex(cell.exact)))
    return _text(cell)
