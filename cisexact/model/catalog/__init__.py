"""The catalog holds the models that ship with the package, and a starter for a model of one's own."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple, overload

from cisexact.errors import InputError, suggestion
from cisexact.model.parts.messages import shown

_FOLDER = Path(__file__).parent
_STARTER = "_starter"


class CatalogEntry(NamedTuple):
    name: str
    description: str


@cache
def catalog_names() -> tuple[str, ...]:
    return tuple(sorted(file.stem for file in _FOLDER.glob("*.toml") if file.stem != _STARTER))


@overload
def catalog(name: None = None) -> tuple[CatalogEntry, ...]: ...
@overload
def catalog(name: str) -> str: ...
def catalog(name: str | None = None) -> tuple[CatalogEntry, ...] | str:
    """The list of models, or one of them as the text of a file to edit.

    Parameters
    ----------
    name : str, optional
        A model in the catalog, in any letter case.

    Returns
    -------
    tuple of CatalogEntry, or str
        Each model's name and description, or the TOML text of the one named.

    Examples
    --------
    >>> import cisexact as cx
    >>> "coin" in [entry.name for entry in cx.catalog()]
    True
    >>> print(cx.catalog("coin").splitlines()[0])
    name = "coin"
    """
    if name is None:
        return tuple(CatalogEntry(each, tomllib.loads(_text(each))["description"]) for each in catalog_names())
    if (folded := str(name).casefold()) not in catalog_names():
        raise InputError(f"the catalog has no model {shown(name)}. {suggestion(name, catalog_names())}")
    return _text(folded)


def init() -> str:
    """The text of a commented model file to start from.

    Examples
    --------
    >>> import cisexact as cx
    >>> import tomllib
    >>> cx.load(tomllib.loads(cx.init())).free_parameters
    ()
    """
    return _text(_STARTER)


def _text(name: str) -> str:
    return (_FOLDER / f"{name}.toml").read_text(encoding="utf-8")
