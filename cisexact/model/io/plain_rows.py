"""Nearly all of a large model file is rows of transitions in one plain shape, and this module reads them quickly.

One regular expression cuts those rows into columns of tokens, and the real parser reads the rest of the file. A token
is a string with no escape or a number, which TOML and JSON spell alike. Any other file is left to the parser whole.
"""

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from cisexact.model.io.entries import bare_decimal

ROW_KEYS = ("state", "action", "next", "probability", "reward")
DEFAULTS = {"probability": 1, "reward": 0}

_TOKEN = r"""("[^"\\\x00-\x1f\x7f]*+"|-?+(?:0|[1-9][0-9]{0,99}+)(?:\.[0-9]++)?+(?:[eE][-+]?[0-9]++)?+)"""
_SYNTAX = {".toml": ("{} =", r"[ \t]*+"), ".json": ('"{}":', r"[ \t\r\n]*+")}
"""How a key is written, and the space that may stand inside a row."""
_BETWEEN = re.compile(r"(?:[ \t\n]|\r\n)*+,(?:[ \t\n]|\r\n)*+")
_DECODER = json.JSONDecoder(parse_float=bare_decimal)
_LEAST_CHARACTERS = 5_000  # A shorter file is parsed before the expression is compiled.


@dataclass(frozen=True)
class PlainRows:
    """For each key that the file uses, its token in each row, or None where the row leaves it out."""

    tokens: Mapping[str, list[str | None]]

    def value(self, key: str, token: object) -> object:
        return _DECODER.raw_decode(token)[0] if isinstance(token, str) else DEFAULTS[key]

    def column(self, key: str) -> list[str | None]:
        return self.tokens.get(key) or [None] * len(self.tokens["state"])

    def row(self, index: int) -> dict[str, object]:
        return {key: self.value(key, self.column(key)[index]) for key in ROW_KEYS}


def with_plain_rows(text: str, kind: str, parse: Callable[[str], object]) -> dict[str, object] | None:
    """The document with `PlainRows` for its transitions, or None if they are not all plain."""
    spelled, space = _SYNTAX[kind]
    start = text.find(spelled.format("transitions"))
    places = {key: place for key in ROW_KEYS if (place := text.find(spelled.format(key), start)) >= 0}
    keys = sorted(places, key=places.__getitem__)
    if len(text) < _LEAST_CHARACTERS or set(ROW_KEYS) - {*keys, *DEFAULTS}:
        return None
    first, *others = (f"{spelled.format(key)}{space}{_TOKEN}" for key in keys)
    rest = (f"(?:,{space}{pair}){'?+' * (key in DEFAULTS)}" for key, pair in zip(keys[1:], others, strict=True))
    parts, width = re.split(rf"\{{{space}{first}{''.join(rest)}{space}\}}", text), len(keys) + 1
    if len(parts) == 1 or not all(map(_BETWEEN.fullmatch, set(parts[width:-1:width]))):
        return None
    marker = os.urandom(16).hex()
    with suppress(ValueError):  # The parser then words the error, with its line.
        document = parse(f'{parts[0]} "{marker}" {parts[-1]}')
        if isinstance(document, dict) and document.get("transitions") == [marker]:  # So the rows stood nowhere else.
            return document | {"transitions": PlainRows({key: parts[i::width] for i, key in enumerate(keys, 1)})}
    return None
