"""This writer gives plain text for a terminal. It crops and wraps nothing, and ignores the size of the window."""

from collections.abc import Sequence

from rich.cells import cell_len

from cisexact.render.cells import as_text, is_long
from cisexact.render.document import Block, Document, Heading, Table

WIDTH = 120
GAP = "  "


def write(document: Document) -> str:
    text = ""
    for before, block in zip((None, *document.blocks), document.blocks, strict=False):
        if before is not None:
            apart = isinstance(before, Table) or isinstance(block, Table | Heading)
            text += "\n\n" if apart else "\n"
        text += _block(block)
    return text


def _block(block: Block) -> str:
    if isinstance(block, Table):
        return _table(block)
    return "".join(map(as_text, block.parts))


def _table(table: Table) -> str:
    header = [as_text(column) for column in table.columns]
    rows = [[as_text(cell) for cell in row] for row in table.rows]
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    too_wide = sum(widths) + len(GAP) * (len(widths) - 1) > WIDTH
    if too_wide and len(header) > 2 and any(is_long(text) for row in rows for text in row[1:]):
        return _records(header, rows)
    return "\n".join(_line(row, widths) for row in [header, ["-" * width for width in widths], *rows])


def _records(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """One value a line, so that the terminal's own wrapping cannot mix the digits of two columns."""
    widths = [0, max(map(cell_len, header[1:])), 0]
    return "\n\n".join(
        "\n".join(
            [
                f"{header[0]} = {row[0]}" if row[0].isdigit() else row[0],
                *(_line(["", *field], widths) for field in zip(header[1:], row[1:], strict=True)),
            ]
        )
        for row in rows
    )


def _line(texts: Sequence[str], widths: Sequence[int]) -> str:
    return GAP.join(text + " " * (width - cell_len(text)) for text, width in zip(texts, widths, strict=True)).rstrip()
