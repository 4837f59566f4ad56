"""This module writes one cell of a document as text or as LaTeX, for the formats that people read."""

from flint import fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.printing.formatting import shorten, shorten_latex
from cisexact.algebra.printing.prose import spans
from cisexact.algebra.printing.trees import decimal_latex
from cisexact.render.document import ClaimText, Math, Rounded, TableCell, Value
from cisexact.render.text import visible

NUMBER_WIDTH = 60
FORMULA_WIDTH = 2_000
DIGITS = 6
_COLUMN_WIDTH, _TYPESET_WIDTH = 40, 300


def is_long(text: str) -> bool:
    """Whether a cell's text is too wide to stand in a column beside others."""
    return len(text) > _COLUMN_WIDTH


def as_text(cell: TableCell, about: str = "~") -> str:
    """``about`` marks a decimal that is not equal to its value."""
    if cell is None:
        return "-"
    if isinstance(cell, Enclosure):
        return str(cell.lower) if cell.is_point else f"[{cell.lower}, {cell.upper}]"
    if isinstance(cell, str | Math | ClaimText):
        return visible(cell if isinstance(cell, str) else cell.text)
    if isinstance(cell, Rounded) and isinstance(cell.exact, fmpq):
        decimal, equal = _decimal(cell.exact, cell.digits)
        return decimal if equal else about + decimal
    # In ASCII, since the ellipsis's escape on a narrow terminal encoding would read as more digits.
    text = visible(shorten(cell.exact, _width(cell.exact))).replace("…", "...")
    if beside := _beside(cell):
        return f"{text} {'=' if beside[1] else about} {beside[0]}"
    return text


def as_parts(cell: TableCell) -> list[str | Math]:
    """The cell as plain text and mathematics, for the formats that typeset. Only its LaTeX is filled in."""
    if cell is None or isinstance(cell, str | Math):
        return ["–" if cell is None else cell]
    if isinstance(cell, ClaimText):
        parts: list[str | Math] = []
        for text, math in spans(cell.text):
            if math is None and parts and isinstance(parts[-1], str):
                parts[-1] += text
            else:
                parts.append(text if math is None else Math(text, math))
        return parts
    return [Math("", _math(cell))]


def _math(cell: Value | Rounded | Enclosure) -> str:
    if isinstance(cell, Enclosure):
        lower, upper = decimal_latex(str(cell.lower)), decimal_latex(str(cell.upper))
        return lower if cell.is_point else rf"[{lower},\allowbreak {upper}]"
    if isinstance(cell, Rounded) and isinstance(cell.exact, fmpq):
        decimal, equal = _decimal(cell.exact, cell.digits)
        return r"\approx " * (not equal) + decimal_latex(decimal)
    math = shorten_latex(cell.exact, max(_width(cell.exact), _TYPESET_WIDTH))
    if beside := _beside(cell):
        math += (" = " if beside[1] else r" \approx ") + decimal_latex(beside[0])
    return math


def _width(value: Exact) -> int:
    return FORMULA_WIDTH if isinstance(value, RationalFunction) else NUMBER_WIDTH


def _beside(cell: Value | Rounded) -> tuple[str, bool] | None:
    """The decimal to show beside the value, unless it only repeats an integer. A shortened number has one."""
    if not isinstance(cell, Value) or isinstance(cell.exact, RationalFunction):
        return None
    if not cell.decimal and "…" not in shorten(cell.exact, NUMBER_WIDTH):
        return None
    return None if cell.exact.q == 1 and abs(cell.exact) < 10**DIGITS else _decimal(cell.exact, DIGITS)


def _decimal(value: fmpq, digits: int) -> tuple[str, bool]:
    """The nearest decimal, and whether it equals the value."""
    return decimal_text(value, digits), decimal_text(value, digits, "down") == decimal_text(value, digits, "up")
