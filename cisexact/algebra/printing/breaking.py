r"""This module rewrites LaTeX mathematics, whoever wrote it, so that it can break across lines.

TeX breaks inline mathematics after a relation or a sign, but never within ``\frac``, ``\left ... \right``, braces or a
number. `pieces` opens those that are too wide for a line, and says where a break may come. Widths are in digits of
the 10 pt font, so that a line of the standard article holds 69.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

LINE = 69
UNBROKEN = 52
"""What is no wider stays in one piece."""

_TOKEN = re.compile(r"\\(?:begin|end)\{[a-z*]+\}|\\[A-Za-z]+|\\.|[0-9]+(?:\.[0-9]+)?|\s+|.", re.DOTALL)
_ARGUMENTS = {r"\frac": 2, r"\binom": 2, "^": 1, "_": 1} | dict.fromkeys(
    (
        rf"\{name}"
        for name in ["sqrt", "text", "textrm", "texttt", "mathrm", "mathit", "mathtt", "operatorname", "underline"]
    ),
    1,
)
_SIGNS = {
    "+",
    "-",
    "=",
    "<",
    ">",
    *(rf"\{name}" for name in ["le", "ge", "leq", "geq", "ne", "neq", "approx", "times", "cdot", "in", "to"]),
}
_SIGNS |= {r"\wedge", r"\vee"}
_WIDTHS = {r"\quad": 2.0, r"\sum": 3.3, r"\sqrt": 2.0, r"\ldots": 2.7, r"\infty": 2.0, r"\log": 3.0, r"\exp": 3.4}
_WIDTHS |= {r"\max": 4.1, r"\min": 3.7, r"\limsup": 6.5, r"\,": 0.4, r"\;": 0.6, "(": 0.8, ")": 0.8, ",": 0.9, ".": 0.6}
_WIDTHS |= dict.fromkeys((r"\allowbreak", r"\displaystyle", r"\bigl", r"\bigr", r"\big", r"\small"), 0.0)
_DIGITS = 10


class _Item(NamedTuple):
    r"""A token with its arguments. A group in braces has the token "{", and one after ``\left`` has its two ends."""

    token: str
    arguments: tuple[tuple[_Item, ...], ...] = ()
    ends: tuple[str, str] = ("", "")


def width(math: str) -> float:
    """An estimate that errs on the wide side."""
    return _width(_parsed(math))


def breakable(math: str, unbroken: float = UNBROKEN) -> str:
    r"""The same mathematics for ``$...$`` in a paragraph that is set ``\raggedright``. What is narrow is unchanged."""
    return math if width(math) <= unbroken else r"\allowbreak ".join(pieces(math, unbroken))


def pieces(math: str, unbroken: float = UNBROKEN) -> list[str]:
    """Formulas that give the whole when set side by side, and that are each narrow unless they cannot be divided."""
    found = [""]
    for part in _opened(_parsed(math), unbroken):
        found += [""] if part is None and found[-1].strip() else []
        found[-1] += part or ""
    return [piece.strip() for piece in found if piece.strip()]


def _parsed(math: str) -> tuple[_Item, ...]:
    return _row(iter(_TOKEN.findall(math)))[0]


def _row(tokens: Iterator[str]) -> tuple[tuple[_Item, ...], str]:
    """The items up to the end of the present group, and the token that ended it."""
    items: list[_Item] = []
    for token in tokens:
        if token in ("}", r"\right") or token.startswith(r"\end{"):
            return tuple(items), token
        items.append(_item(token, tokens))
    return tuple(items), ""


def _item(token: str, tokens: Iterator[str]) -> _Item:
    def following() -> str:
        return next((one for one in tokens if not one.isspace()), "")

    if token == "{" or token.startswith(r"\begin{"):
        inner, end = _row(tokens)
        return _Item(token, (inner,), (token, end))
    if token == r"\left":
        opening, (inner, _) = following(), _row(tokens)
        return _Item(token, (inner,), (opening, following()))
    arguments = (_item(following(), tokens) for _ in range(_ARGUMENTS.get(token, 0) if token != r"\sqrt" else 0))
    return _Item(token, tuple(one.arguments[0] if one.token == "{" else (one,) for one in arguments))


def _text(items: tuple[_Item, ...]) -> str:
    def one(token: str, arguments: tuple[tuple[_Item, ...], ...], ends: tuple[str, str]) -> str:
        if token == r"\left":
            return (
                rf"\left{ends[0]}{' ' * ends[0][-1:].isalpha()}{_text(arguments[0])}\right{ends[1]}"
                + " " * ends[1][-1:].isalpha()
            )
        return (
            ends[0] + _text(arguments[0]) + ends[1]
            if ends[0]
            else token + "".join(f"{{{_text(x)}}}" for x in arguments)
        )

    return "".join(one(*item) for item in items)


def _width(items: tuple[_Item, ...]) -> float:
    return sum(map(_item_width, items))


def _item_width(item: _Item) -> float:
    token, widths = item.token, [_width(argument) for argument in item.arguments]
    if token.startswith(r"\begin"):
        return 6 + max(map(_width, _split(item.arguments[0], r"\\")))
    if token in (r"\frac", r"\binom", r"\left"):
        return max(widths) + (0.6 if token == r"\frac" else 3.2)
    if token in ("^", "_"):
        signs = sum(one.token in _SIGNS for one in item.arguments[0])  # They have no space around them here.
        return 0.82 * (widths[0] - signs) + 0.2
    if widths:
        return sum(widths) + 0.7 * sum(one.token.isspace() for one in item.arguments[0]) * token.startswith(r"\text")
    if token in _WIDTHS or token in _SIGNS or token.isspace():
        return _WIDTHS.get(token, 0 if token.isspace() else 2.7)
    return len(token) if token[0].isdigit() else 2.15 if token in "MWm" else 1.7 if not token.islower() else 1.3


def _split(items: tuple[_Item, ...], mark: str) -> list[tuple[_Item, ...]]:
    places = [-1, *(i for i, one in enumerate(items) if one.token == mark), len(items)]
    return [items[start + 1 : end] for start, end in pairwise(places)]


def _opened(items: tuple[_Item, ...], unbroken: float) -> Iterator[str | None]:
    """The text, with None wherever a line may break."""
    run = 0.0  # The width since the last such place.
    shown = [item for item in items if not item.token.isspace()]
    for before, item, after in zip([None, *shown], shown, [*shown[1:], None], strict=False):
        wide, is_script = _item_width(item), item.token in ("^", "_")
        is_unary = before is None or before.token in _SIGNS or before.token in "([,"
        is_bound = (
            is_script
            or item.token in ")],.'"
            or (before is not None and before.token in (r"\sqrt", r"\bigl", r"\bigr", r"\big"))
        )
        if run and not is_bound and (run + wide > unbroken or item.token == r"\allowbreak"):
            run = 0
            yield None
        if item.token == r"\allowbreak":
            continue
        if before is not None and before.token == r"\sqrt" and item.token == "{" and wide > unbroken:
            yield from _opened((_round(item.arguments[0]), _Item("^", ((_Item("1/2"),),))), unbroken)
        elif item.token == r"\sqrt" and after is not None and after.token == "{" and _item_width(after) > unbroken:
            continue
        elif item.token == r"\frac" and wide > unbroken and after and not _ends_a_term(after):
            yield from _too_wide(_Item(r"\left", ((item,),), ("(", ")")), unbroken)  # Or it would read as a/(b c).
        elif wide > unbroken and not is_script:
            yield from _too_wide(item, unbroken)
        else:
            yield _text((item,)) + " " * (item.token[-1].isalpha() and item.token[0] == "\\" and not item.arguments)
        run += wide
        if (item.token in _SIGNS and not is_unary) or item.token == r"\quad":
            run = 0
            yield None


def _ends_a_term(item: _Item) -> bool:
    return item.token in _SIGNS - {r"\cdot", r"\times"} or item.token in (",", r"\quad", r"\;", r"\allowbreak")


def _too_wide(item: _Item, unbroken: float) -> Iterator[str | None]:
    token, arguments = item.token, item.arguments
    if token == r"\frac":
        yield from _opened((_round(arguments[0]), _Item("/"), _Item(r"\allowbreak"), _round(arguments[1])), unbroken)
    elif token == r"\left":
        big = r"\Big" if r"\frac" in _text(arguments[0]) else r"\big"
        yield f"{big}l{item.ends[0]} "
        yield from _opened(arguments[0], unbroken)
        yield f"{big}r{item.ends[1]} "
    elif token.startswith(r"\begin"):  # Cases, which go one after the other.
        for index, row in enumerate(_split(arguments[0], r"\\")):
            yield from (r";\quad", None) if index else ()
            yield from _opened(tuple(_Item(r"\quad") if one.token == "&" else one for one in row), unbroken)
    elif token == "{":
        yield from _opened(arguments[0], unbroken)
    elif arguments and token != r"\binom":
        for start in range(0, len(arguments[0]), _DIGITS):
            yield from (_text((_Item(token, (arguments[0][start : start + _DIGITS],)),)), None)
    else:
        text = _text((item,))
        for start in range(0, len(text), step := _DIGITS if token[0].isdigit() else len(text)):
            yield from (None,) * (start > 0) + (text[start : start + step],)


def _round(items: tuple[_Item, ...]) -> _Item:
    shown = [item for item in items if not item.token.isspace()]
    return shown[0] if len(shown) == 1 and shown[0].token != r"\frac" else _Item(r"\left", (items,), ("(", ")"))
