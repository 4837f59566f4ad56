"""Output files are checked before a command starts its work, so that no model and no input is lost."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from os.path import isfile
from pathlib import Path

import click

from cisexact.errors import InputError
from cisexact.estimators.files import files_in

OUTPUT = click.Path(dir_okay=False, allow_dash=True, readable=False, path_type=Path)
MODEL_OUTPUT = click.Path(dir_okay=False, allow_dash=True, readable=False, path_type=Path)
"""For an option that writes a model, and so may replace one."""


def outputs_of(command: click.Command) -> list[click.Parameter]:
    return [one for one in command.params if one.type is OUTPUT or one.type is MODEL_OUTPUT]


def check_outputs(command: click.Command, given: Mapping[str, object], *, force: bool) -> None:
    outputs = outputs_of(command)
    names = {one.name for one in outputs}
    inputs = list(_files(value for name, value in given.items() if name not in names))
    taken: dict[Path, str] = {}
    for option in outputs:
        if not isinstance(path := given[str(option.name)], Path) or str(path) == "-":
            continue
        flag, real = option.opts[0], path.resolve()
        if not real.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {str(path.parent)!r}. Make it first.")
        if force or (real.exists() and not real.is_file()):
            continue
        if (other := taken.setdefault(real, flag)) != flag:
            raise InputError(f"{other} and {flag} both name {path}. Give each a file of its own.")
        if not real.exists():
            continue
        is_model = _is_model(real, path.suffix) or _is_model(real, real.suffix)
        if option.type is not MODEL_OUTPUT if is_model else any(map(real.samefile, inputs)):
            raise InputError(
                f"{flag} would replace {path}, which is {'a model' if is_model else 'an input of this command'}, "
                f"with a file of another kind. Give {flag} another name, or add --force."
            )


def _files(values: Iterable[object]) -> Iterator[str | Path]:
    """The files that these arguments name, ``FILE.py:NAME`` in a list of estimators included."""
    for value in values:
        if isinstance(value, tuple):
            yield from _files(value)
        elif isinstance(value, str | Path):
            yield from filter(isfile, (value, *files_in(str(value))))


def _is_model(path: Path, suffix: str) -> bool:
    """A model with a mistake in it counts too, since it is as much work to write again. Keys ignore letter case."""
    match suffix.lower():
        case ".csv" | ".tsv":
            return path.stat().st_size > 0
        case ".npz":
            from zipfile import BadZipFile, ZipFile

            with suppress(BadZipFile), ZipFile(path) as archive:
                return "transitions.npy" in archive.namelist()
        case ".toml":
            return bool(re.search(rb"(?im)^\W*(transitions|start)\W*[=\]]", path.read_bytes().replace(b"\0", b"")))
        case ".json":
            try:
                return "transitions" in map(str.casefold, dict(json.loads(path.read_bytes(), parse_int=str)))
            except (ValueError, TypeError, RecursionError):
                return re.match(rb'(?is)\W*\{(?!\s*"kind").*"transitions"', path.read_bytes()) is not None
    return False
