"""A LaTeX fragment that pdflatex compiles with only amsmath and booktabs."""

from collections.abc import Iterator, Sequence

from cisexact.render.cells import as_latex, as_text, is_long
from cisexact.render.document import Block, Cell, Document, Heading, Note, Table
from cisexact.render.text import latex_text

HEADER = r"% Needs \usepackage{amsmath,booktabs}"
ROWS_A_PAGE = 36  # a tabular cannot break across pages


def write(document: Document) -> str:
    return HEADER + "\n" + "\n\n".join(map(_block, document.blocks))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return rf"\par\medskip\noindent\textbf{{{latex_text(block.text)}}}"
    if isinstance(block, Table):
        long = any(is_long(as_text(cell)) for row in block.rows for cell in row[1:])
        return "\n\n".join(_records(block) if long else _tabulars(block))
    text = "".join(map(as_latex, block.parts))
    return rf"\noindent{{\small {text}\par}}" if isinstance(block, Note) else rf"\noindent {text}"


def _tabulars(table: Table) -> Iterator[str]:
    for first in range(0, max(len(table.rows), 1), ROWS_A_PAGE):
        rows = map(_row, table.rows[first : first + ROWS_A_PAGE])
        begin = rf"\begin{{tabular}}{{{'l' * len(table.columns)}}}"
        lines = [begin, r"\toprule", _row(table.columns), r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        yield "\n".join([r"\begin{center}\small\renewcommand{\arraystretch}{1.2}", *lines, r"\end{center}"])


def _records(table: Table) -> Iterator[str]:
    """One value a paragraph, where lines can break."""
    for name, *cells in table.rows:
        lines = [rf"\textbf{{{as_latex(name)}}}\par"]
        lines += [rf"\quad {as_latex(a)}: {as_latex(b)}\par" for a, b in zip(table.columns[1:], cells, strict=True)]
        yield "\n".join([r"\begin{flushleft}", *lines, r"\end{flushleft}"])


def _row(cells: Sequence[Cell]) -> str:
    return " & ".join(map(as_latex, cells)) + r" \\"
