"""A CSV or TSV file, a data frame or some dicts are read into columns of cells, found by their headings."""

import csv
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from operator import itemgetter, methodcaller
from typing import NamedTuple, Protocol, cast

import numpy as np

from cisexact import budget
from cisexact.errors import InputError
from cisexact.model.io.plain_rows import DEFAULTS
from cisexact.model.loading.cells import is_blank
from cisexact.model.parts.messages import clipped, shown
from cisexact.progress import track

_SPELLINGS = {
    "state": "state s from fromstate statefrom idstatefrom idstate stateid source src sourcestate currentstate st obs "
    "observation",
    "action": "action a act idaction actionid at",
    "next": "next nextstate statenext to tostate stateto idstateto nextstateid snext nexts sprime sp s' state' s2 st1 "
    "newstate successor destination dest dst targetstate nextobs nextobservation",
    "probability": "probability prob p pr proba probs probabilities transitionprobability transitionprob",
    "reward": "reward r rew rewards rt payoff",
    "done": "done terminal terminated isterminal",
}
_HEADINGS = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_REQUIRED = ("state", "action", "next")
_DELIMITERS = ",;\t|"
_LINES_SEARCHED = 50
_CHANCE = re.compile(r"[01]|[01]?[.,][0-9]+|[0-9]+/[0-9]+|[0-9.,]+(?: ?%|[eE]-[0-9]+)")


class Sheet(NamedTuple):
    """``columns`` has the cells under each known heading, and ``lines`` the number by which each row is named."""

    columns: dict[str, Sequence[object]]
    lines: Sequence[int]
    unit: str
    ignored: list[str]
    delimiter: str = ","

    def place(self, index: int) -> str:
        return f"{self.unit} {self.lines[index]}"


class _Columns(Protocol):
    """A data frame, or a dict of columns."""

    def __getitem__(self, heading: object, /) -> object: ...


def read_sheet(rows: object) -> Sheet:
    if isinstance(rows, str | os.PathLike):
        sheet = _from_file(rows)
    elif hasattr(rows, "columns"):
        indexed = any(getattr(getattr(rows, "index", None), "names", ()))
        frame = methodcaller("reset_index", allow_duplicates=True)(rows) if indexed else rows
        sheet = _from_columns(list(frame.columns), cast(_Columns, frame))
    elif isinstance(rows, Mapping):
        sheet = _from_columns(list(rows), rows)
    elif isinstance(rows, Iterable):
        sheet = _from_dicts(list(rows))
    else:
        raise InputError(f"{shown(rows)} is not a table. Give a file's path, a data frame, or a dict for each row.")
    if not sheet.lines:
        raise InputError("the table has no rows. Give one for each transition, below the header.")
    return sheet


def _key(heading: object) -> str | None:
    """Letter case, spaces, punctuation and a unit in brackets do not count."""
    text = re.sub(r"\s[(\[][^%()\[\]]*[)\]]\s*$", "", str(heading)[:100]).casefold()
    return _HEADINGS.get(re.sub(r"[^\w'%]|_", "", re.sub("[’′]", "'", text)))


def _find(headings: Sequence[object]) -> tuple[dict[str, int], list[str]]:
    """Where each known column stands, and the headings of the others."""
    keys = [_key(heading) for heading in headings]
    places: dict[str, int] = {}
    for place, key in enumerate(keys):
        if key is not None and places.setdefault(key, place) != place:
            raise InputError(
                f"{shown(headings[places[key]])} and {shown(headings[place])} both head the {key} column. Keep one."
            )
    others = [str(one).strip() for one, key in zip(headings, keys, strict=True) if key is None]
    others = [one for one in others if one and not one.startswith("Unnamed: ")]
    for key in (*_REQUIRED, *(("probability", "reward") if others else ())):
        if key not in places:  # A default must not stand in for a column whose heading is only misspelt.
            raise InputError(
                f"there is no {key} column among {clipped(', '.join(map(str, headings)))}. "
                "Head the columns state, action, next, probability and reward."
            )
    return places, others


def _from_file(path: str | os.PathLike[str]) -> Sheet:
    try:
        budget.at_most(os.path.getsize(path), budget.TABLE_BYTES, "bytes", "the table", budget.SMALLER_MODEL)
        with open(path, encoding="utf-8-sig", newline="") as file:
            return _from_lines(file)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}. Check its path and permissions.") from None
    except UnicodeDecodeError:
        raise InputError('the file is not UTF-8 text. Save it as "CSV UTF-8".') from None


def _from_lines(file: Iterator[str]) -> Sheet:
    top = list(islice(file, _LINES_SEARCHED))
    skipped, delimiter = _header(top)
    reader = csv.reader(chain(top[skipped:], file), delimiter=delimiter, skipinitialspace=True)
    lines, line = array("q"), skipped + 1
    try:
        headings = next(reader)
        places, ignored = _find(headings)
        _check_title(top[:skipped], delimiter, places, len(headings))
        cells: list[str] = []
        pick, first, width = itemgetter(*places.values()), places["state"], len(headings)
        least, line = max(places.values()) + 1, skipped + reader.line_num + 1
        for row in track(reader, "Reading the table"):
            usual = len(row) == width and row[first].strip() and (headings[-1] or not row[-1]) and row != headings
            if usual or _is_a_transition(row, headings, least, line, delimiter):
                cells += pick(row)
                lines.append(line)
                if len(lines) > budget.TABLE_ROWS:
                    raise budget.refusal(f"the table has over {budget.TABLE_ROWS:,} rows", "give arrays to from_arrays")
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}. Check that its quotes are closed.") from None
    return Sheet({key: cells[i :: len(places)] for i, key in enumerate(places)}, lines, "line", ignored, delimiter)


def _check_title(lines: Sequence[str], delimiter: str, places: Mapping[str, int], width: int) -> None:
    """Sorting a sheet may leave transitions above its header, where they would be passed over as a title."""
    for line, text in enumerate(lines if "probability" in places else (), 1):
        row = next(csv.reader([text[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
        is_full = len(row) == width and not text.startswith("#") and all(row[places[key]] for key in _REQUIRED)
        if is_full and _CHANCE.fullmatch(row[places["probability"]].strip()):
            raise InputError(f"line {line} is a transition above the header. Move the header above every row.")


def _is_a_transition(row: list[str], headings: list[str], least: int, line: int, delimiter: str) -> bool:
    """Empty rows, comments and repeats of the header are not. A row with too few or too many cells is an error."""
    if not "".join(row).strip() or row == headings or (len(row) < least and row[0].startswith(("#", "```"))):
        return False
    most = max(count for count, heading in enumerate(headings, 1) if heading.strip())
    if len(row) < least or "".join(row[most:]).strip():
        hint = " A number with a comma in it needs quotes." if len(row) > most and delimiter == "," else ""
        raise InputError(
            f"line {line}: {shown(delimiter.join(row))} has {len(row)} cell(s), and the header has {most}. "
            f"Correct the line, or remove it.{hint}"
        )
    return True


def _header(lines: Sequence[str]) -> tuple[int, str]:
    """The line and the delimiter that give the most known headings, so that a title above them is passed over."""
    if "\0" in "".join(lines):
        raise InputError('the file holds NUL bytes, so it is not UTF-8 text. Save it as "CSV UTF-8".')

    def known(index: int, delimiter: str) -> int:
        cells = next(csv.reader([lines[index][:10_000]], delimiter=delimiter, skipinitialspace=True), [])
        return len(set(map(_key, cells)) - {None})

    found = [(known(index, delimiter), index, delimiter) for index in range(len(lines)) for delimiter in _DELIMITERS]
    count, index, delimiter = max(found, key=itemgetter(0), default=(0, 0, ""))
    if count < 2:
        raise InputError(
            "the table has no header. Begin with the line state,action,next,probability,reward, in the order of its "
            "columns."
        )
    return index, delimiter


def _from_columns(headings: Sequence[object], table: _Columns) -> Sheet:
    places, ignored = _find(headings)
    columns = {key: _cells(table[headings[place]]) for key, place in places.items()}
    if len(lengths := set(map(len, columns.values()))) > 1:
        raise InputError(f"the columns have {min(lengths)} to {max(lengths)} cells. Give them one length.")
    empty = {i for i, cell in enumerate(columns["state"]) if type(cell) is not int and is_blank(cell)}
    empty = {i for i in empty if all(is_blank(column[i]) for column in columns.values())}
    kept = [i for i in range(max(lengths)) if i not in empty]
    return Sheet(
        {key: [cells[i] for i in kept] for key, cells in columns.items()}, [i + 1 for i in kept], "row", ignored
    )


def _cells(column: object) -> list[object]:
    if isinstance(column, str) or not isinstance(column, Iterable):
        raise InputError(f"{shown(column)} is not a column. Give a list of cells, or a list of dicts for the rows.")
    if str(getattr(column, "dtype", "")).casefold() == "float32":
        return list(np.asarray(column, np.float32))  # Its type sets how it is read.
    return list(column.tolist() if hasattr(column, "tolist") else column)


def _from_dicts(given: list[object]) -> Sheet:
    rows: list[Mapping[object, object]] = []
    for index, row in enumerate(given, 1):
        if not isinstance(row, Mapping):
            raise InputError(
                f"row {index}: {shown(row)} is not a dict. Give one with the keys state, action, next, ..."
            )
        rows.append(row)
    headings = list(dict.fromkeys(key for row in rows for key in row)) or list(_REQUIRED)
    defaults = {heading: DEFAULTS.get(_key(heading) or "") for heading in headings}
    return _from_columns(
        headings, {one: [row.get(one, defaults[one]) if row else None for row in rows] for one in headings}
    )
