"""TOML and JSON files are read with their decimals as typed, and files are written whole or not at all."""

import json
import os
import re
import shutil
import tomllib
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cisexact import budget
from cisexact.errors import InputError
from cisexact.model.io.entries import bare_decimal
from cisexact.model.io.plain_rows import with_plain_rows
from cisexact.model.parts.messages import shown

SUFFIXES = (".toml", ".json")

_BARE_FRACTION = re.compile(r"""[=:]\s*(-?\d[\d.]*\s*/\s*\d+)""")
_DECIMAL_COMMA = re.compile(r"""[=:]\s*(-?\d+,\d+)\s*(?:[,}]|$)""")
_BARE_WORD = re.compile(r"""=\s*((?!true\b|false\b)[^\s"'\[{\d+-][^,}#"']*|\d+\s*[-+*^]\s*[^\s,}#"'][^,}#"']*)""")


def file_kind(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError("the file's name does not tell its format. End it in .toml or .json.")
    return suffix


def read_document(path: Path) -> object:
    """The contents of a TOML or JSON file, with decimals kept as they were typed."""
    kind = file_kind(path)
    try:
        with path.open("rb") as file:
            data = file.read(budget.MODEL_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}. Check its path and permissions.") from None
    if len(data) > budget.MODEL_BYTES:
        reason = f"the file is larger than the limit of {budget.MODEL_BYTES // 2**20} MiB"
        raise budget.refusal(reason, "build a model of this size in Python, with Model.from_dict")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text. Save the file with the UTF-8 encoding.") from None
    if "\0" in text:
        raise InputError("the file holds NUL bytes, so it is not UTF-8 text. Save it with the UTF-8 encoding.")
    return parse_document(text, kind)


def parse_document(text: str, kind: str) -> object:
    if not text or text.isspace():
        raise InputError("the file is empty. `cisexact init` writes a model to start from.")
    parse: Callable[[str], object] = partial(tomllib.loads, parse_float=bare_decimal)
    if kind == ".json":
        parse = partial(json.loads, parse_float=bare_decimal, parse_constant=bare_decimal, object_pairs_hook=_unique)
    try:
        return with_plain_rows(text, kind, parse) or parse(text)
    except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
        raise InputError(f"not valid {kind[1:].upper()}: {error}.{_syntax_hint(text, str(error))}") from None
    except RecursionError:
        raise budget.refusal("the file's brackets nest too deeply. A model needs five levels at most.") from None
    except InputError:
        raise
    except ValueError:
        raise budget.refusal("an integer in the file has too many digits to stand bare. Put it in quotes.") from None


def write_whole(path: str | os.PathLike[str], data: str | bytes) -> None:
    """Write a file whole or not at all: after a failure or Ctrl-C, any earlier file is as it was."""
    content = data.encode() if isinstance(data, str) else data
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must not be replaced
            Path(path).write_bytes(content)
        else:
            _replace_file(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}. Choose a file in a folder you can write to."
        ) from None


def _replace_file(path: Path, content: bytes) -> None:
    draft = path.with_name(f".cisexact-{os.urandom(8).hex()}.tmp")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    table = dict(pairs)
    if len(table) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {shown(key)} appears twice in one object. Keep one.")
    return table


def _syntax_hint(text: str, message: str) -> str:
    """The remedy for the slips that people make when they type numbers and names."""
    position = re.search(r"line (\d+)", message)
    if position is None:
        return " Check that every bracket and quote is closed."
    line = text.split("\n")[int(position[1]) - 1][:1000].strip()
    unquoted = re.sub(r'"[^"]*"', '""', line)
    if found := _BARE_FRACTION.search(unquoted):
        return f' Put the fraction in quotes: "{found[1]}".'
    if found := _DECIMAL_COMMA.search(unquoted):
        return f" Write decimals with a point: {found[1].replace(',', '.')}."
    if re.search("[“”‘’]", unquoted):
        return ' Use straight quotes (") in place of curly ones.'
    if "\r" in line:
        return " Save the file with LF or CRLF line endings."
    if "\xa0" in unquoted:
        return " Replace the no-break spaces in that line with plain ones."
    if line.startswith("*"):
        return ' Put the star in quotes: "*".'
    if not unquoted.partition("=")[0].isascii():
        return f" Put a key with accents or Greek letters in quotes, in {shown(line)}."
    if found := _BARE_WORD.search(unquoted):
        return f' Put names and expressions in quotes: "{found[1].strip()[:60]}".'
    return f" The line reads {shown(line)}." if line else ""
