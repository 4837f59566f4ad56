"""Results go to standard output or a file; everything else goes to standard error."""

import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from cisexact.cli.progress import clear_progress
from cisexact.errors import CoverageWarning, IgnoredOptionWarning, InputError
from cisexact.model.io.files import write_whole
from cisexact.render import render
from cisexact.render.text import visible
from cisexact.result import Result
from cisexact.worker import in_caller


def show(result: Result, format: str) -> None:
    show_text(render(result, format), format)


def show_text(rendered: str, format: str) -> None:
    write(rendered + "\n", data=format != "table")


def write(text: str, *, data: bool) -> None:
    """``data`` is for programs, and so is UTF-8 whatever the terminal's encoding."""
    in_caller(partial(_echo, text.encode("utf-8", "backslashreplace") if data else text, err=False))


def save(path: Path, text: str, *, overwrite: bool = True) -> None:
    """Writes a UTF-8 file. The path ``-`` is standard output."""
    if str(path) == "-":
        write(text, data=True)
        return
    if not overwrite and path.exists():
        raise InputError(f"{path} exists already. Choose another name, or add --force to replace it.")
    write_whole(path, text.encode("utf-8", "backslashreplace"))


def tell(label: str, message: str) -> None:
    """A message on standard error. It may quote users' names, so control characters are spelled out."""
    in_caller(partial(_echo, "\n".join(map(visible, f"{label}: {message}".split("\n"))) + "\n", err=True))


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
