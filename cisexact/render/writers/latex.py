"""This writer's LaTeX fragment compiles in pdflatex with only amsmath and booktabs, and fits a standard article's line.

Paragraphs are ragged, so that TeX may break their mathematics anywhere that `breakable` allows. A table that would be
too wide is written one value a line.
"""

import re
from collections.abc import Iterator, Sequence

from cisexact.algebra.printing.breaking import LINE, breakable, width
from cisexact.render.cells import as_parts
from cisexact.render.document import Block, Document, Equation, Heading, Math, Remark, Table, TableCell
from cisexact.render.text import latex_text, latex_words, visible

HEADER = r"% Needs \usepackage{amsmath,booktabs}"
ROWS_A_PAGE = 36  # a tabular cannot break across pages

# For a table: the font, its size, and the width between columns.
_FONTS = ((r"\small", 0.93, 2.4), (r"\footnotesize\setlength{\tabcolsep}{3pt}", 0.86, 1.2))
_LEAST_WRAPPED, _MOST_WRAPPED = 22, 400  # The width of a column that wraps, and that of all its text.
_DISPLAY = r"{\smallskip\raggedright\noindent\hangindent=3em\lineskiplimit=3pt\lineskip=4pt"


def write(document: Document) -> str:
    return HEADER + "\n" + "\n\n".join(map(_block, document.blocks))


def _block(block: Block) -> str:
    if isinstance(block, Table):
        layout = _layout(block)
        return "\n\n".join(_records(block) if layout is None else _tabulars(block, *layout))
    text = "".join(_cell(part, display=isinstance(block, Equation)) for part in block.parts)
    if isinstance(block, Heading):
        return rf"\par\medskip{{\raggedright\noindent\bfseries\boldmath {text}\par}}\nopagebreak"
    if isinstance(block, Equation):
        return "\n".join([_DISPLAY, rf"\quad {text.strip()}", r"\par\smallskip}"])
    size = r"\small" * isinstance(block, Remark)
    return rf"{{\raggedright\noindent{size} {text}\par}}"


def _cell(cell: TableCell, *, display: bool = False) -> str:
    style = r"\displaystyle " * display
    parts = as_parts(cell)
    return "".join(f"${style}{breakable(x.latex) or '{}'}$" if isinstance(x, Math) else latex_words(x) for x in parts)


def _width(cell: TableCell) -> float:
    parts = as_parts(cell)
    return sum(width(x.latex) if isinstance(x, Math) else sum(map(_letter_width, visible(x))) for x in parts)


def _letter_width(char: str) -> float:
    if not char.isascii() and "U+" in latex_text(char):
        return 10
    if char.isupper() or char in "mw<>=+%&#@":
        return 2.1 if char in "MW" else 1.7
    return 0.8 if char in " .,:;()[]'!ijlt-fr" else 1.12


def _layout(table: Table) -> tuple[str, str] | None:
    """The font and the columns of a tabular that fits the line, if need be by wrapping a column of text."""
    columns = list(zip(table.columns, *table.rows, strict=True))
    widths = [max(map(_width, column)) for column in columns]
    widest, kinds = widths.index(max(widths)), ["l"] * len(widths)
    for font, scale, gap in _FONTS:
        if (excess := scale * sum(widths) + gap * len(widths) - LINE) <= 0:
            return font, "".join(kinds)
    is_text = all(cell is None or isinstance(cell, str) for cell in columns[widest])
    room = scale * widths[widest] - excess
    if not is_text or room < _LEAST_WRAPPED or sum(map(_width, columns[widest])) > _MOST_WRAPPED:
        return None
    kinds[widest] = rf"p{{{room / LINE - 0.005:.2f}\linewidth}}"
    return font, "".join(kinds)


def _tabulars(table: Table, font: str, columns: str) -> Iterator[str]:
    for first in range(0, max(len(table.rows), 1), ROWS_A_PAGE):
        rows = (_row(row, columns) for row in table.rows[first : first + ROWS_A_PAGE])
        begin = rf"\begin{{tabular}}{{{columns}}}"
        lines = [begin, r"\toprule", _row(table.columns, columns), r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        yield "\n".join([rf"\begin{{center}}{font}\renewcommand{{\arraystretch}}{{1.2}}", *lines, r"\end{center}"])


def _records(table: Table) -> Iterator[str]:
    """One value a paragraph, where lines can break."""
    for name, *cells in table.rows or [table.columns]:
        title = f"{_cell(table.columns[0])} = " if isinstance(name, str) and name.isdigit() else ""
        lines = [rf"\textbf{{{title}{_cell(name)}}}\par\nopagebreak"]
        for column, cell in zip(table.columns[1:], cells, strict=True):
            lines.append(rf"\hangindent=2em\quad {_cell(column)}{': ' * (column != '')}{_cell(cell)}\par")
        yield "\n".join([r"\begin{flushleft}", *lines, r"\end{flushleft}"])


def _row(cells: Sequence[TableCell], columns: str) -> str:
    kinds = re.findall(r"l|p\{.*?\}", columns)
    texts = (
        _cell(cell) if kind == "l" else rf"\raggedright {_cell(cell)}" for cell, kind in zip(cells, kinds, strict=True)
    )
    return " & ".join(texts) + (r" \tabularnewline" if "p" in columns else r" \\")
