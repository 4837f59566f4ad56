"""An HTML fragment for notebooks and reports. It needs no script, style sheet or network.

Mathematics is MathML, which browsers draw by themselves but do not break. So a long formula is a run of short ones.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from html import escape

from flint import fmpq, fmpz

from cisexact.algebra.printing.breaking import LINE, pieces, width
from cisexact.render.cells import as_parts, as_text
from cisexact.render.document import Block, Cell, Document, Equation, Heading, Math, Note, Rounded, Table, Value
from cisexact.render.text import visible

# These classes tell MathJax to leave the dollar signs in users' names alone.
_CLASSES = "cisexact tex2jax_ignore mathjax_ignore"
_NARROW = 30  # Digits that fit a phone's screen. A wider fraction stays whole, and its line scrolls.
_FOLDED, _MOST_DIGITS = 24, 4_000  # Characters of a fraction that folds, and of one that is shortened even there.
_SHORT_TEXT = 12
_FRACTION = re.compile(r"(?<![\w./'])(-?[0-9]+/[1-9][0-9]*)(?![\w/']|\.[0-9])")
_WHOLE = 'style="white-space: nowrap"'


def write(document: Document) -> str:
    return "\n".join([f'<div class="{_CLASSES}">', *map(_block, document.blocks), "</div>"])


def _block(block: Block) -> str:
    if isinstance(block, Table):
        head, body = _row("th", map(_field, block.columns)), (_row("td", map(_field, row)) for row in block.rows)
        return "\n".join(["<table>", f"<thead>{head}</thead>", "<tbody>", *body, "</tbody></table>"])
    if isinstance(block, Heading):
        return f"<h3>{''.join(map(_cell, block.parts))}</h3>"
    text = "".join(_cell(part, display=isinstance(block, Equation), prose=True) for part in block.parts)
    tag = "div" if "<details" in text else "p"  # A paragraph may not hold a fold.
    if isinstance(block, Equation):
        return f'<{tag} class="line equation" style="padding-left: 3em; text-indent: -2em">{text}</{tag}>'
    return (
        f'<{tag} class="line note" style="font-size: smaller">{text}</{tag}>'
        if isinstance(block, Note)
        else f'<{tag} class="line">{text}</{tag}>'
    )


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{cell}</{tag}>' for cell in cells) + "</tr>"


def _field(cell: Cell) -> str:
    """A few short words stay on one line, so that a narrow table scrolls and does not stack them."""
    is_phrase = isinstance(cell, str) and len(cell) <= _SHORT_TEXT and " " in cell
    return f"<span {_WHOLE}>{_cell(cell)}</span>" if is_phrase else _cell(cell)


def _cell(cell: Cell, *, display: bool = False, prose: bool = False) -> str:
    if isinstance(cell, Value | Rounded) and isinstance(cell.exact, fmpq):
        is_long = isinstance(cell, Value) and len(str(cell.exact)) > _FOLDED
        return _folded(cell.exact) if is_long else f"<span {_WHOLE}>{escape(as_text(cell, about='≈'))}</span>"
    if isinstance(cell, Math) and cell.summary and width(cell.latex) > _NARROW:
        return _fold(_math(cell.summary, display), _mathml(cell.latex, display, is_continued=False))
    parts = as_parts(cell)
    return "".join(
        _math(x.latex, display) if isinstance(x, Math) else _prose(x) if prose else escape(visible(x)) for x in parts
    )


def _prose(text: str) -> str:
    """Each fraction in a sentence stays on one line, or folds."""

    def fraction(written: str) -> str:
        is_long = len(written) > _FOLDED
        return _folded(fmpq(*map(fmpz, written.split("/")))) if is_long else f"<span {_WHOLE}>{written}</span>"

    return "".join(fraction(part) if i % 2 else escape(part) for i, part in enumerate(_FRACTION.split(visible(text))))


def _folded(value: fmpq) -> str:
    """The decimal, which opens to the exact value."""
    whole = str(value) if len(str(value)) <= _MOST_DIGITS else as_text(Value(value), about="≈")
    return _fold(as_text(Rounded(value), about="≈"), whole)


def _fold(summary: str, whole: str) -> str:
    head = f'<summary style="white-space: nowrap; cursor: pointer">{summary}</summary>'
    body = f'<div style="white-space: nowrap; overflow-x: auto; max-width: min(30em, 70vw)">{whole}</div>'
    return f'<details style="display: inline-block; vertical-align: top; text-indent: 0">{head}{body}</details>'


@lru_cache(maxsize=1024)
def _math(latex: str, display: bool) -> str:
    parts = [latex] if width(latex) <= _NARROW else pieces(latex, LINE)
    return "<wbr>".join(_mathml(part, display, is_continued=i < len(parts) - 1) for i, part in enumerate(parts))


def _mathml(latex: str, display: bool, *, is_continued: bool) -> str:
    from latex2mathml.converter import convert

    # A sign at the end of a piece needs something after it, to be spaced as one between two terms.
    plain = re.sub(r"\\allowbreak ?|\\[bB]ig[lr]?(?![a-z])", "", latex) + "{}" * is_continued
    inner = str(convert(plain or "{}")).partition(">")[2]
    return f"""<math{' displaystyle="true"' * display}>{inner}"""
