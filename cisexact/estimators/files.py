"""This module loads estimators from a user's own Python file, which are named as ``FILE.py:NAME``.

Loading a file runs it. So only the command line calls this module, with what its user typed. Names that come from a
model, a statement or a certificate go to `resolve`, which runs nothing.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from functools import cache
from os.path import expanduser
from pathlib import Path
from traceback import extract_tb
from types import ModuleType

from cisexact.errors import InputError, suggestion
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Recurrence, Scaled
from cisexact.estimators.registry import resolve


def names_a_file(text: str) -> bool:
    return text.strip().lower().endswith(".py") or text.rpartition(":")[0].strip().lower().endswith(".py")


def load_all(lists: Iterable[str]) -> list[Estimator]:
    """The estimators of options such as ``-e IS,mine.py:capped``."""
    names = (name for text in lists for name in text.split(",") if name.strip())
    return [load_estimator(name) if names_a_file(name) else resolve(name) for name in names]


def file_of(text: str) -> Path:
    """The file of ``FILE.py:NAME``."""
    file, _, name = (part.strip() for part in text.rpartition(":"))
    if not file.lower().endswith(".py") or not name:
        raise InputError(f"{text!r:.80} is not of the form FILE.py:NAME. Name the estimator too, as in mine.py:capped")
    return Path(expanduser(file))  # Unlike the method of Path, it leaves the home of an unknown user as it is.


def files_in(text: str) -> Iterator[Path]:
    """The files that `load_estimator` or `load_all` would run for this text, which may be any argument."""
    for name in (text, *text.split(",")):
        with suppress(InputError):
            yield file_of(name)


def load_estimator(text: str) -> Estimator:
    """The `Estimator`, `Recurrence`, `Scaled` or function of an episode at ``FILE.py:NAME``, under that name."""
    path, name = file_of(text), text.rpartition(":")[2].strip()
    if not path.is_file():
        raise InputError(f"there is no file {str(path)!r:.200}, from which to load the estimator {name}")
    return _estimator(path.resolve(), name)


@cache  # so that asking twice gives equal estimators
def _estimator(path: Path, name: str) -> Estimator:
    module = _module(path)
    if name not in vars(module):
        offered = [
            key
            for key, value in vars(module).items()
            if isinstance(value, Estimator | Recurrence | Scaled) or getattr(value, "__module__", "") == module.__name__
        ]
        raise InputError(f"{path.name} defines no {name!r:.60}. {suggestion(name, offered)}")
    found = vars(module)[name]
    if isinstance(found, Estimator):
        return replace(found, name=name)
    if isinstance(found, Recurrence):
        return Estimator(name, recurrence=found)
    if isinstance(found, Scaled):
        return Estimator(name, scaled=found)
    if not callable(found) or isinstance(found, type):
        raise InputError(
            f"{name} in {path.name} has type {type(found).__name__}; expected an Estimator or a function of an episode"
        )
    return Estimator(name, found)


@cache
def _module(path: Path) -> ModuleType:
    """The file, run once as ``python FILE`` would run it, but not as ``__main__``, and with no output on stdout."""
    from hashlib import sha256  # It loads OpenSSL, which most commands can do without.

    module = ModuleType(f"_estimators_{sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    sys.path.append(str(path.parent))
    try:
        with redirect_stdout(sys.stderr):
            exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f", line {lines[-1]}," if lines else ""
        raise InputError(f"{path.name}{place} failed while it was loaded: {type(error).__name__}: {error}") from error
    finally:
        del sys.modules[module.__name__]  # No other process could import it, so its functions are pickled by value.
    return module
