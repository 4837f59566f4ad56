"""From whatever names a model to the model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from cisexact.errors import InputError, suggestion
from cisexact.model.catalog import catalog, catalog_names
from cisexact.model.files import SUFFIXES, parse_document, read_document
from cisexact.model.messages import located, shown
from cisexact.model.model import Model

ModelSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Model


def load(source: ModelSource) -> Model:
    """The model in a ``.toml`` or ``.json`` file, in the catalog, or in a dict of the same shape as a file."""
    if isinstance(source, Model):
        return source
    if isinstance(source, Mapping):
        return Model.from_dict(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{shown(source)} is not a model. Give a file's path, a catalog name or a dict.")
    name = os.fspath(source)
    if isinstance(source, str) and name.casefold() in catalog_names():
        return Model.from_dict(parse_document(catalog(name), ".toml"), source=name.casefold())
    if not os.path.exists(name):
        raise InputError(_not_found(name))
    with located(name):
        document = read_document(Path(name))
    return Model.from_dict(document, source=name)


def _not_found(name: str) -> str:
    path = Path(name)
    try:
        files = sorted(str(file) for file in path.parent.iterdir() if file.suffix.lower() in SUFFIXES)
    except (OSError, ValueError):
        files = []
    if path.name != name:
        nearest = suggestion(path.name, [Path(file).name for file in files]) if files else "Check the path."
        return f"{name}: there is no such file. {nearest}"
    return (
        f"{shown(name)} is neither a file nor a model in the catalog. {suggestion(name, [*files, *catalog_names()])} "
        "`cisexact catalog` lists the catalog."
    )
