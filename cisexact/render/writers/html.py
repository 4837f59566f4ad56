"""This writer gives an HTML fragment for notebooks and reports. It needs no script, style sheet or network.

Mathematics is MathML, which browsers draw by themselves but do not break. So a long formula is a run of short ones.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from html import escape

from flint import fmpq, fmpz

from cisexact.algebra.printing.breaking import LINE, pieces, width
from cisexact.render.cells import as_parts, as_text
from cisexact.render.document import (
    Block,
    ClaimText,
    Document,
    Equation,
    Heading,
    Math,
    Remark,
    Rounded,
    Table,
    TableCell,
    Value,
)
from cisexact.render.text import visible

# These classes tell MathJax to leave the dollar signs in users' names alone.
_CLASSES = "cisexact tex2jax_ignore mathjax_ignore"
_NARROW = 30  # Digits that fit a phone's screen. A wider fraction stays whole, and its line scrolls.
_FOLDED, _MOST_DIGITS = 24, 4_000  # Characters of a fraction that folds, and of one that is shortened even there.
_SHORT_TEXT = 12
_FRACTION = re.compile(r"(?<![\w./'])(-?[0-9]+/[1-9][0-9]*)(?![\w/']|\.[0-9])")
# Beside these, digits with a slash between them are not one number: 2**9/10, 1/2**9, 1e-3/4, T -1/2.
_BINDS_BEFORE = re.compile(r"(?:\*\*|\^|/|[0-9][eE])[ +-]*\Z")
_BINDS_AFTER, _OPERAND = re.compile(r" *(?:\*\*|\^)"), re.compile(r"(?:[0-9)]|\b\w|\bvalue) *\Z")
_NUMBER, _EXPONENT = re.compile(r"~?-?[0-9.]+(?:/[0-9]+|e[-+]?[0-9]+)?"), re.compile(r"(?<=[0-9])e([-+]?[0-9]+)")
# Browsers space these as they would a sum: a slash, a bar, and a minus sign that follows ≈, = or a parenthesis.
_TIGHT = re.compile(r"<mo(?=[^>]*>&#x000(?:2F|7C);)|(?:&#x0(?:2248|003D|0028);</mo>)<mo(?=>&#x02212;)")
_WHOLE = 'style="white-space: nowrap"'


def write(document: Document) -> str:
    return "\n".join([f'<div class="{_CLASSES}">', *map(_block, document.blocks), "</div>"])


def inline(*parts: TableCell) -> str:
    return "".join(map(_cell, parts))


def _block(block: Block) -> str:
    if isinstance(block, Table):
        head, body = _row("th", map(_field, block.columns)), (_row("td", map(_field, row)) for row in block.rows)
        return "\n".join(["<table>", f"<thead>{head}</thead>", "<tbody>", *body, "</tbody></table>"])
    if isinstance(block, Heading):
        return f"<h3>{inline(*block.parts)}</h3>"
    text = "".join(_cell(part, display=isinstance(block, Equation), prose=True) for part in block.parts)
    tag = "div" if "<details" in text else "p"  # A paragraph may not hold a fold.
    if isinstance(block, Equation):
        return f'<{tag} class="line equation" style="padding-left: 3em; text-indent: -2em">{text}</{tag}>'
    style = 'class="line note" style="font-size: smaller"' if isinstance(block, Remark) else 'class="line"'
    return f"<{tag} {style}>{text}</{tag}>"


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{cell}</{tag}>' for cell in cells) + "</tr>"


def _field(cell: TableCell) -> str:
    """A few short words stay on one line, so that a narrow table scrolls and does not stack them."""
    is_phrase = isinstance(cell, str) and len(cell) <= _SHORT_TEXT and " " in cell
    return f"<span {_WHOLE}>{_cell(cell)}</span>" if is_phrase else _cell(cell)


def _cell(cell: TableCell, *, display: bool = False, prose: bool = False) -> str:
    if isinstance(cell, Value | Rounded) and isinstance(cell.exact, fmpq):
        is_long = isinstance(cell, Value) and len(str(cell.exact)) > _FOLDED
        return _folded(cell.exact) if is_long else _number(as_text(cell))
    if isinstance(cell, Math) and cell.summary and width(cell.latex) > _NARROW:
        return _fold(_math(cell.summary, display), _mathml(cell.latex, display, is_continued=False))
    if isinstance(cell, Math):
        return _math(cell.latex, display)
    if isinstance(cell, ClaimText) and _NUMBER.fullmatch(cell.text):
        return _number(cell.text)
    return "".join(_part(part, display, prose) for part in as_parts(cell))


def _part(part: str | Math, display: bool, prose: bool) -> str:
    """A number in a sentence is set as text, like those in tables, and so is whatever holds a fraction that folds."""
    if isinstance(part, str):
        return _prose(part) if prose else escape(visible(part))
    is_text = _NUMBER.fullmatch(part.text) or any(len(one) > _FOLDED for one in _FRACTION.findall(part.text))
    return _prose(part.text) if is_text and not display else _math(part.latex, display)


def _number(text: str) -> str:
    marked = escape(text).replace("~-", "≈−").replace("~", "≈")
    return f"<span {_WHOLE}>{_EXPONENT.sub(lambda found: f'×10<sup>{int(found[1])}</sup>', marked)}</span>"


def _prose(text: str) -> str:
    """Each fraction in a sentence stays on one line, or folds."""

    def fraction(before: str, written: str, after: str) -> str:
        is_subtracted = written.startswith("-") and _OPERAND.search(before)
        if len(written) <= _FOLDED or is_subtracted or _BINDS_BEFORE.search(before) or _BINDS_AFTER.match(after):
            return _number(written)
        return _folded(fmpq(*map(fmpz, written.split("/"))))

    parts = _FRACTION.split(visible(text))
    return "".join(
        fraction("".join(parts[max(i - 2, 0) : i])[-80:], part, parts[i + 1]) if i % 2 else escape(part)
        for i, part in enumerate(parts)
    )


def _folded(value: fmpq) -> str:
    """The decimal, which opens to the exact value."""
    whole = str(value) if len(str(value)) <= _MOST_DIGITS else as_text(Value(value), about="≈")
    return _fold(_number(as_text(Rounded(value))), whole)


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
    if "\\frac" not in plain and "\\begin" not in plain:  # Parentheses that may stretch have wide margins.
        plain = re.sub(r"\\(?:left|right)(?=[()])", "", plain)
    inner = _TIGHT.sub(r'\g<0> lspace="0" rspace="0"', str(convert(plain or "{}")).partition(">")[2])
    inner = re.sub("<mi(?=>&#x003(?:98|A9);)", '<mi mathvariant="normal"', inner)  # Θ and Ω are upright.
    return f"""<math{' displaystyle="true"' * display}>{inner}"""
