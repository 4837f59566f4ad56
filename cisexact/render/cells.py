"""One cell as text or as LaTeX, for the formats that people read."""

import re

from flint import fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.printing.formatting import shorten, shorten_latex
from cisexact.render.document import Cell, Math, Rounded, Value
from cisexact.render.text import latex_text, visible

NUMBER_WIDTH = 60
FORMULA_WIDTH = 400
DIGITS = 6
_COLUMN_WIDTH = 40
_LINE_WIDTH = 80


def is_long(text: str) -> bool:
    """Whether a cell's text is too wide to stand in a column beside others."""
    return len(text) > _COLUMN_WIDTH


def as_text(cell: Cell, about: str = "~") -> str:
    """``about`` marks a decimal that is not equal to its value."""
    if cell is None:
        return "-"
    if isinstance(cell, Enclosure):
        return str(cell.lower) if cell.is_point else f"[{cell.lower}, {cell.upper}]"
    if isinstance(cell, str | Math):
        return visible(cell if isinstance(cell, str) else cell.text)
    if isinstance(cell, Rounded) and isinstance(cell.exact, fmpq):
        decimal, equal = _decimal(cell.exact, cell.digits)
        return decimal if equal else about + decimal
    # In ASCII, since the ellipsis's escape on a narrow terminal encoding would read as more digits.
    text = visible(shorten(cell.exact, _width(cell.exact))).replace("…", "...")
    if beside := _beside(cell):
        return f"{text} {'=' if beside[1] else about} {beside[0]}"
    return text


def as_latex(cell: Cell) -> str:
    """For text mode."""
    if cell is None:
        return "--"
    if isinstance(cell, Enclosure):
        lower, upper = _scientific(str(cell.lower)), _scientific(str(cell.upper))
        return f"${lower}$" if cell.is_point else rf"$[{lower},\allowbreak {upper}]$"
    if isinstance(cell, str):
        return latex_text(cell)
    if isinstance(cell, Math):
        return f"${cell.latex or '{}'}$"
    if isinstance(cell, Rounded) and isinstance(cell.exact, fmpq):
        decimal, equal = _decimal(cell.exact, cell.digits)
        return f"${_scientific(decimal)}$" if equal else rf"$\approx {_scientific(decimal)}$"
    math = shorten_latex(cell.exact, _width(cell.exact))
    if isinstance(cell.exact, RationalFunction) and len(math) > _LINE_WIDTH:
        math = _breakable(math)
    if beside := _beside(cell):
        math += (" = " if beside[1] else r" \approx ") + _scientific(beside[0])
    return f"${math}$"


def _width(value: Exact) -> int:
    return FORMULA_WIDTH if isinstance(value, RationalFunction) else NUMBER_WIDTH


def _beside(cell: Value | Rounded) -> tuple[str, bool] | None:
    """The decimal to show beside the value, unless it would only repeat an integer."""
    if not isinstance(cell, Value) or not cell.decimal or isinstance(cell.exact, RationalFunction):
        return None
    return None if cell.exact.q == 1 and abs(cell.exact) < 10**DIGITS else _decimal(cell.exact, DIGITS)


def _decimal(value: fmpq, digits: int) -> tuple[str, bool]:
    """The nearest decimal, and whether it equals the value."""
    return decimal_text(value, digits), decimal_text(value, digits, "down") == decimal_text(value, digits, "up")


def _scientific(decimal: str) -> str:
    mantissa, _, exponent = decimal.partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa


def _breakable(math: str) -> str:
    r"""The same formula without ``\frac`` and ``\left``, inside which TeX cannot break a line."""
    math = math.replace(r"\left(", "(").replace(r"\right)", ")")
    sign, fraction, rest = math.partition(r"\frac")
    if not fraction:
        return math
    above, rest = _group(rest)
    below, rest = _group(rest)
    return rf"{sign}\bigl({above}\bigr) \big/ \allowbreak \bigl({below}\bigr){rest}"


def _group(math: str) -> tuple[str, str]:
    """The contents of the braces that the text starts with, and what follows them."""
    depth = 0
    for token in re.finditer(r"\\.|[{}]", math):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return math[1 : token.start()], math[token.end() :]
    raise ValueError(f"unbalanced braces in {math}")
