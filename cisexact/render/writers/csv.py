"""This writer gives CSV: one tidy table with whole values, in the notation of JSON."""

import csv
import io

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.exact import RationalFunction
from cisexact.errors import InputError
from cisexact.render.document import ClaimText, Document, Math, Rounded, TableCell, Value
from cisexact.render.text import visible


def write(document: Document) -> str:
    if document.data is None:
        raise InputError("this result has no table to write as csv. Use the format json or table.")
    out = io.StringIO()
    table = document.data() if callable(document.data) else document.data
    rows = (table.columns, *table.rows)
    csv.writer(out, lineterminator="\n").writerows(map(_field, row) for row in rows)
    return out.getvalue().removesuffix("\n")


def _field(cell: TableCell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, Enclosure):
        return f"[{cell.lower}, {cell.upper}]"
    if isinstance(cell, Value):
        return str(cell.exact)
    if isinstance(cell, Rounded):
        return "" if isinstance(cell.exact, RationalFunction) else decimal_text(cell.exact, cell.digits)
    if isinstance(cell, Math):
        return cell.text
    text = visible(cell.text if isinstance(cell, ClaimText) else cell)
    # A spreadsheet would run these as formulas; the apostrophe marks them as text.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
