"""The text of an expression is split into tokens, which are numbers, names and symbols."""

import re
from typing import Literal, NamedTuple

_SPELLINGS = {"**": "^", "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/"}
_SPELLINGS |= {"≤": "<=", "≥": ">=", "≠": "!="}
_TOKEN = re.compile(
    r"""\s*(?:
        (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
      | (?P<symbol>\*\*|[<>=!]=|[!-/:-@\[-^`{-~−–×·⋅∗÷≤≥≠])
      | (?P<name>[^\s!-/:-@\[-^`{-~−–×·⋅∗÷≤≥≠]+)
      | \Z)""",
    re.VERBOSE,
)


class Token(NamedTuple):
    """``text`` is the plain spelling (``^`` for ``**``); ``start`` and ``end`` index the source."""

    kind: Literal["number", "name", "symbol", "end"]
    text: str
    start: int
    end: int


def read_token(source: str, position: int) -> Token:
    """The first token from ``position`` on. A character that starts no number or name is a symbol."""
    match = _TOKEN.match(source, position)
    if match is None or (kind := match.lastgroup) is None:
        return Token("end", "", len(source), len(source))
    text, (start, end) = match[kind], match.span(kind)
    if kind == "number":
        return Token("number", text.replace("−", "-"), start, end)
    if kind == "symbol":
        return Token("symbol", _SPELLINGS.get(text, text), start, end)
    if text.isidentifier():
        return Token("name", text, start, end)
    if not text[0].isidentifier():
        return Token("symbol", text[0], start, start + 1)
    length = next(index for index, character in enumerate(text) if not f"_{character}".isidentifier())
    return Token("name", text[:length], start, start + length)


def excerpt(source: str, position: int = 0) -> str:
    """The source around a position, quoted for a message."""
    start = max(0, min(position - 30, len(source) - 60))
    return repr(("…" if start else "") + source[start : start + 60] + ("…" if start + 60 < len(source) else ""))
