"""The text of a spreadsheet's cells is read as names and numbers, whichever decimal mark the spreadsheet used."""

import re
from collections.abc import Sequence
from decimal import Decimal

from cisexact.caching import cached_property
from cisexact.errors import InputError
from cisexact.model.io.entries import bare_decimal, read_name
from cisexact.model.parts.messages import shown
from cisexact.model.parts.tables import Name
from cisexact.progress import track

_PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,98})(?:[.,](?:00?|0{4,}))?")
_PAIR = re.compile(r"-?[0-9]+[.,][0-9]+")
_FRACTION = re.compile(r"[-+]?[0-9]+ */ *[0-9]+")
_EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,'’\s])[0-9]{3}(?:\1[0-9]{3})*((?!\1)[.,][0-9]*)?")
_FLOAT_DIGITS = 17
_USUAL = re.compile(  # A decimal that has one reading, no more digits than a float, and a modest exponent.
    r"-?(?:0[.,]0{0,15}+[0-9]{0,17}+"
    r"|(?![0-9]{1,3}[.,][0-9]{3}$)(?=[0-9.,]{1,18}+(?:[eE]|$))[0-9]{1,17}+(?:[.,][0-9]*+)?(?:[eE][-+]?[0-2]?[0-9])?)"
)


def cell_name(cell: object, kind: str) -> Name:
    """A whole number is the same name however it is formatted, but ``007`` stays text."""
    if is_blank(cell):
        raise InputError(f"the cell is empty. Name {kind}.")
    if isinstance(cell, str):
        return int(whole[1]) if (whole := _WHOLE.fullmatch(cell := cell.strip())) else read_name(cell, kind)
    return read_name(cell, kind)


def as_spelled(names: Sequence[Name], *columns: Sequence[object]) -> tuple[Name, ...]:
    """Beside a name such as ``0,1``, the cell ``1,0`` is no formatted 1, unless it is also spelled another way."""
    if not any(isinstance(name, str) and _PAIR.fullmatch(name) for name in names):
        return tuple(names)
    spellings: dict[Name, list[str]] = {}
    for text in {x.strip() if isinstance(x, str) else str(cell_name(x, "it")) for part in columns for x in set(part)}:
        spellings.setdefault(cell_name(text, "it"), []).append(text)
    only = {name: texts[0] for name, texts in spellings.items() if len(texts) == 1 and _PAIR.fullmatch(texts[0])}
    return tuple(only.get(name, name) for name in names)


def is_blank(cell: object) -> bool:
    """Empty text, None, or what data frames hold for a missing value."""
    return not cell.strip() if isinstance(cell, str) else str(cell) in ("None", "nan", "<NA>")


class NumberReader:
    """Reads the cells of one table's ``columns`` of numbers. ``delimiter`` is that of its file."""

    def __init__(self, columns: Sequence[Sequence[object]], delimiter: str) -> None:
        self._columns = columns
        self._delimiter = delimiter

    def entry(self, cell: object) -> object:
        """The cell as an entry of a model. Text is only ever a number, so a date cannot pass for a difference."""
        if is_blank(cell):
            raise InputError("the cell is empty. Give a number.")
        if not isinstance(cell, str):
            return cell
        text, percent = _bare(cell)
        if _FRACTION.fullmatch(text) and not percent:
            return text
        if not _PLAIN.fullmatch(plain := self._with_point(text)):
            raise InputError(f"{shown(cell)} is not a number. Write a decimal such as 0.25, or a fraction such as 1/3.")
        if percent:
            digits, _, exponent = plain.lower().partition("e")
            plain = f"{digits}e{Decimal(exponent or 0) - 2:f}"
        return bare_decimal(plain) if _may_be_a_float(plain) else plain

    def floats(self, cells: Sequence[object]) -> list[float | None]:
        """The nearest float to each cell's `entry`, before that is read as a fraction. None where only that tells."""
        usual = _USUAL.fullmatch
        return [
            float(cell.replace(",", ".")) if isinstance(cell, str) and usual(cell) else self._float(cell)
            for cell in track(cells, "Reading numbers", len(cells))
        ]

    def _float(self, cell: object) -> float | None:
        if isinstance(cell, float):
            return cell if cell - cell == 0 else None
        if not isinstance(cell, str):
            return float(cell) if type(cell) is int and abs(cell) < 2**52 else None
        text = cell.replace(",", ".")
        if _EITHER.fullmatch(cell) and self._marks != {cell[-4]}:
            return None
        if not _PLAIN.fullmatch(text) or not _may_be_a_float(text):
            return None
        return value if 1e-39 < abs(value := float(text)) < 1e39 or not text.strip("-0.") else None

    def _with_point(self, text: str) -> str:
        if _EITHER.fullmatch(text):
            mark = text[-4]
            return text.replace(mark, "." if self._is_decimal_mark(mark, text) else "")
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        return text.replace(",", ".")

    def _is_decimal_mark(self, mark: str, text: str) -> bool:
        """Whether ``1.234`` or ``1,234`` is a little over 1. The other cells tell, or else the delimiter does."""
        if len(self._marks) == 1:
            return mark in self._marks
        if not self._marks and mark == ("," if self._delimiter == ";" else "."):
            return True
        raise InputError(
            f"{shown(text)} may mean {text.replace(mark, '')} or {text.replace(mark, '.')}0, and the other numbers do "
            "not tell which. Write one of these two."
        )

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks of the cells that can be read in only one way."""
        marks: set[str] = set()
        for cell in {cell for column in self._columns for cell in column if isinstance(cell, str)}:
            text = cell if _PLAIN.fullmatch(cell) else _bare(cell)[0]
            if grouped := _GROUPED.fullmatch(text):
                text = "" if _EITHER.fullmatch(text) else grouped[2] or {".": ",", ",": "."}.get(grouped[1], "")
            marks.update(mark for mark in ".," if mark in text)
        return marks


def _bare(cell: str) -> tuple[str, bool]:
    """Without a currency or an accountant's way with signs, and whether the cell is a percentage."""
    text = re.sub(r"\s*[$€£¥]\s*", "", cell.replace("−", "-")).strip()
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1].strip()
    elif text.endswith("-"):
        text = "-" + text[:-1].strip()
    return text.removesuffix("%").rstrip(), text.endswith("%")


def _may_be_a_float(text: str) -> bool:
    """A decimal with more digits than a float has is exact, unless they are the very digits of one."""
    if len(text) <= _FLOAT_DIGITS + 1:
        return True
    digits = text.lower().partition("e")[0].replace(".", "").lstrip("+-").strip("0")
    if len(digits) <= _FLOAT_DIGITS:
        return True
    return f"{abs(float(text)):.{len(digits) - 1}e}".partition("e")[0].replace(".", "") == digits
