"""From whatever names a model to the model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from cisexact.errors import InputError, suggestion
from cisexact.model.catalog import catalog, catalog_names
from cisexact.model.io.files import SUFFIXES, parse_document, read_document
from cisexact.model.io.sources import imported
from cisexact.model.messages import located, shown
from cisexact.model.model import Model

if TYPE_CHECKING:
    from cisexact.model.array_model import ArrayModel

ModelSource: TypeAlias = Union[str, os.PathLike[str], Mapping[str, Any], Model, "ArrayModel"]


def exact_model(source: ModelSource) -> Model:
    """`load`, for the questions that need every number exactly."""
    if not isinstance(model := load(source), Model):
        raise model.too_large()
    return model


def load(source: ModelSource) -> "Model | ArrayModel":
    """The model in a ``.toml``, ``.json`` or ``.npz`` file, in the catalog, in a dict of a file's shape, or in a
    Gymnasium environment, which ``"gym:ID"`` names. Only large arrays give an `ArrayModel`."""
    if isinstance(source, Model):
        return source
    if (found := imported(source)) is not None:
        return found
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
