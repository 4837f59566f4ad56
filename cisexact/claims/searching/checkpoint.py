"""A checkpoint is a file that records how far a search has come, so that it can resume."""

import json
import os
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import partial
from hashlib import sha256
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType
from typing import NamedTuple

from cisexact.algebra.numbers.watching import is_users
from cisexact.claims.searching.scanning import Scan
from cisexact.errors import InputError
from cisexact.model.io.files import write_whole

KIND, FORMAT = "cisexact checkpoint", 1


class Progress(NamedTuple):
    """The first ``chunks_done`` chunks are examined. ``hit`` is the chunk and the number of the model found."""

    chunks_done: int = 0
    examined: int = 0
    undecided: int = 0
    hit: tuple[int, int] | None = None


def save_checkpoint(path: str | os.PathLike[str], scan: Scan, progress: Progress) -> None:
    search = _identity(scan) | {"code": _digest(scan)}
    document = {"kind": KIND, "format": FORMAT, "search": search, "progress": progress._asdict()}
    write_whole(path, json.dumps(document, indent=2) + "\n")


def load_checkpoint(path: str | os.PathLike[str], scan: Scan) -> Progress:
    """The recorded progress, or none if there is no such file."""
    if not os.path.exists(path):
        return Progress()
    try:
        document = json.loads(Path(path).read_text(encoding="utf-8-sig"))
        kind, version = document["kind"], document["format"]
        if (kind, version) == (KIND, FORMAT):
            search, progress = dict(document["search"]), Progress(**document["progress"])
            hit = None if progress.hit is None else (progress.hit[0], progress.hit[1])
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{path} is not a checkpoint, or is damaged. Name another file, or delete it") from None
    if (kind, version) != (KIND, FORMAT):
        raise InputError(f"{path} is not a checkpoint of format {FORMAT}. Name another file, or upgrade cisexact")
    for part, value in _identity(scan).items():
        if search.get(part) != value:
            raise InputError(f"{path} belongs to a search with another {part}: {search.get(part)}. Name another file")
    if search.get("code") not in (None, _digest(scan)):
        raise InputError(f"{path} belongs to a search with other code in your own functions. Name another file")
    counts = (*progress[:3], *(hit or ()))
    if (
        not all(type(n) is int and n >= 0 for n in counts)
        or max(progress.chunks_done, hit[0] + 1 if hit else 0) > scan.chunks
    ):
        raise InputError(f"{path} is damaged: its counts are impossible. Delete it to start again")
    return progress._replace(hit=hit)


def _identity(scan: Scan) -> dict[str, object]:
    return {"goal": scan.goal.describe(), "space": scan.space.to_dict(), "chunk": scan.chunk}


def _digest(scan: Scan) -> str | None:
    """Of the user's functions, whose names stay when they are edited. None if there are none."""
    given = [one for one in (scan.goal.wanted, *scan.goal.estimators) if not isinstance(one, str)]
    return sha256(repr(list(_contents(given))).encode()).hexdigest() if given else None


def _contents(part: object) -> Iterator[object]:
    """The instructions and constants inside it. What a function reads from outside itself is out of sight."""
    if isinstance(part, FunctionType) and is_users(part):
        fixed = [one for one in part.__defaults__ or () if not isinstance(one, list | dict)]  # Those may be caches.
        yield from _contents((part.__code__, fixed))
    elif isinstance(part, CodeType):
        yield from (part.co_code, part.co_names, *_contents(part.co_consts))
    elif isinstance(part, partial):
        yield from _contents((part.func, part.args, part.keywords))
    elif is_dataclass(part):
        yield from _contents([getattr(part, one.name, None) for one in fields(part)])
    elif isinstance(part, tuple | list | dict):
        for one in part.values() if isinstance(part, dict) else part:
            yield from _contents(one)
    elif isinstance(part, str | Number):
        yield part
