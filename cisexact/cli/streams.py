"""Results go to standard output or a file; everything else goes to standard error.

The process that watches the worker imports this module, so what only the worker needs is imported on use.
"""

import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import click

from cisexact.cli.progress import clear_progress
from cisexact.errors import CoverageWarning, IgnoredOptionWarning, InputError
from cisexact.worker import in_caller

if TYPE_CHECKING:
    from pathlib import Path

    from cisexact.result import Result


def show(result: "Result", format: str) -> None:
    show_text(result.render(format), format)


def show_text(rendered: str, format: str) -> None:
    write(rendered + "\n", data=format != "table")


def write(text: str, *, data: bool) -> None:
    """``data`` is for programs, and so is UTF-8 whatever the terminal's encoding."""
    in_caller(partial(_echo, text.encode("utf-8", "backslashreplace") if data else text, err=False))


def save(path: "Path", text: str, *, overwrite: bool = True) -> None:
    """Writes a UTF-8 file. The path ``-`` is standard output."""
    from cisexact.model.io.files import write_whole

    if str(path) == "-":
        write(text, data=True)
        return
    if not overwrite and path.exists():
        raise InputError(f"{path} exists already. Choose another name, or add --force to replace it.")
    write_whole(path, text.encode("utf-8", "backslashreplace"))


def tell(label: str, message: str) -> None:
    """A message on standard error. It may quote users' names, so control characters are spelled out."""
    from cisexact.render.text import visible

    say("\n".join(map(visible, f"{label}: {message}".split("\n"))) + "\n")


def warn_ignored(message: str) -> None:
    warnings.warn(message, IgnoredOptionWarning, stacklevel=1)


def say(text: str) -> None:
    in_caller(partial(_echo, text, err=True))


def _echo(text: str | bytes, *, err: bool) -> None:
    clear_progress()
    click.echo(text, nl=False, err=err)


def tolerate_any_encoding() -> None:
    """A character that the terminal lacks is printed as an escape."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    """Each distinct warning once, without Python's file and line."""
    told: set[str] = set()

    def tell_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in told:
            told.add(str(message))
            tell("Warning", str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", CoverageWarning)
        warnings.simplefilter("always", IgnoredOptionWarning)
        warnings.showwarning = tell_once
        yield
