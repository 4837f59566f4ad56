"""A document holds what a result shows, in no particular format.

A ``str`` is always plain text: writers escape it, so views pass users' names as they are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.exact import Exact


@dataclass(frozen=True)
class Value:
    """An exact value: whole in CSV, elsewhere factored or shortened, and with ``decimal`` beside its decimal."""

    exact: Exact
    decimal: bool = False


@dataclass(frozen=True)
class Rounded:
    """Only the decimal of an exact number, marked as approximate where it is."""

    exact: Exact
    digits: int = 6


@dataclass(frozen=True)
class Math:
    """Mathematics that the view has written itself. ``latex`` is trusted, and has no dollar signs.

    In HTML, a long one is folded behind its ``summary``, which is LaTeX too.
    """

    text: str
    latex: str
    summary: str = ""


@dataclass(frozen=True)
class ClaimText:
    """Any text, in which the notation of claims is set as mathematics where the format can do that."""

    text: str


Inline: TypeAlias = str | Value | Rounded | Math | ClaimText | Enclosure
TableCell: TypeAlias = Inline | None  # None: no answer


@dataclass(frozen=True, init=False)
class Paragraph:
    """Parts that are joined without spaces."""

    parts: tuple[Inline, ...]

    def __init__(self, *parts: Inline) -> None:
        object.__setattr__(self, "parts", parts)


class Heading(Paragraph):
    """The title of what follows."""


class Equation(Paragraph):
    """A formula that is displayed on lines of its own."""


class Remark(Paragraph):
    """A paragraph that qualifies the result, such as where it is valid."""


@dataclass(frozen=True, init=False)
class Table:
    """The first cell of a row names it."""

    columns: tuple[Inline, ...]
    rows: tuple[tuple[TableCell, ...], ...]

    def __init__(self, columns: Iterable[Inline], rows: Iterable[Iterable[TableCell]]) -> None:
        object.__setattr__(self, "columns", tuple(columns))
        object.__setattr__(self, "rows", tuple(map(tuple, rows)))
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(f"every row needs {len(self.columns)} cells")


Block: TypeAlias = Paragraph | Table


@dataclass(frozen=True, init=False)
class Document:
    """``blocks`` are for people. ``data`` is the one tidy table that CSV holds; by default, the first table.

    A table that is slow to make is given as a function, which only CSV calls.
    """

    blocks: tuple[Block, ...]
    data: Table | Callable[[], Table] | None

    def __init__(self, *blocks: Block, data: Table | Callable[[], Table] | None = None) -> None:
        object.__setattr__(self, "blocks", blocks)
        object.__setattr__(self, "data", data or next((block for block in blocks if isinstance(block, Table)), None))

    def __add__(self, other: Document) -> Document:
        return Document(*self.blocks, *other.blocks, data=self.data or other.data)
