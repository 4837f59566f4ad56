"""Whatever names a model, be it a file, a catalog entry or an environment, is loaded here by `load`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union, cast

from cisexact.errors import InputError, suggestion
from cisexact.model.catalog import catalog, catalog_names
from cisexact.model.io.files import SUFFIXES, parse_document, read_document
from cisexact.model.io.reader import read_definition
from cisexact.model.model import Model
from cisexact.model.parts.messages import located, shown

if TYPE_CHECKING:
    from cisexact.model.arrays.array_model import ArrayModel

ModelSource: TypeAlias = Union[str, os.PathLike[str], Mapping[str, object], Model, "ArrayModel"]

_TABLES = (".csv", ".tsv")
_SEPSIS = ("icu-sepsis", "gym:sepsis/icu-sepsis-v1", "gym:sepsis/icu-sepsis-v2")


def exact_model(source: ModelSource) -> Model:
    """`load`, for the questions that need every number exactly."""
    if not isinstance(model := load(source), Model):
        raise model.too_large()
    return model


def load(source: ModelSource) -> "Model | ArrayModel":
    """The model that ``source`` names or holds.

    Parameters
    ----------
    source : str, path, dict, data frame, environment or model
        A ``.toml``, ``.json``, ``.csv``, ``.tsv`` or ``.npz`` file; a name in the catalog; a dict of a model file's
        shape; a data frame with one transition a row; or a Gymnasium environment, which ``"gym:ID"`` names.

    Returns
    -------
    Model or ArrayModel
        Only arrays and tables of over 50,000 transitions give an `ArrayModel`.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.load("coin")
    <Model 'coin': 1 states, 2 actions, horizon 3>
    """
    if isinstance(source, Model):
        return source
    if (found := _imported(source)) is not None:
        return found
    if isinstance(source, Mapping):
        return Model.from_dict(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{shown(source)} is not a model. Give a file's path, a catalog name or a dict.")
    name = os.fspath(source)
    if isinstance(source, str) and name.casefold() in catalog_names():
        return Model(read_definition(parse_document(catalog(name), ".toml")), name.casefold())
    if not os.path.exists(name):
        raise InputError(_not_found(name))
    with located(name):
        definition = read_definition(read_document(Path(name)))
    return Model(definition, name)


def _imported(source: object) -> "Model | ArrayModel | None":
    """The model if it comes from arrays, a table or an environment. Their libraries are imported only then."""
    if hasattr(source, "too_large"):
        return cast("ArrayModel", source)
    if isinstance(source, str) and source.casefold() in _SEPSIS:
        from cisexact.model.loading.sepsis import icu_sepsis

        return icu_sepsis()
    if hasattr(source, "unwrapped") or (isinstance(source, str) and source[:4].casefold() == "gym:"):
        from cisexact.model.loading.environments import from_gymnasium

        return from_gymnasium(source[4:].strip() if isinstance(source, str) else source)
    if hasattr(source, "columns"):
        from cisexact.model.loading.table import from_table

        return from_table(cast("Mapping[str, list[object]]", source))
    if not isinstance(source, str | os.PathLike) or not os.path.exists(source):
        return None
    if (suffix := Path(source).suffix.lower()) == ".npz":
        from cisexact.model.loading.arrays import from_npz

        return from_npz(source)
    if suffix in _TABLES:
        from cisexact.model.loading.table import from_table

        return from_table(source)
    if suffix not in SUFFIXES and not (isinstance(source, str) and source.casefold() in catalog_names()):
        raise InputError(
            f"{source}: the file's name does not tell its format. End it in .toml or .json, or in .csv, .tsv or .npz."
        )
    return None


def _not_found(name: str) -> str:
    path = Path(name)
    try:
        files = sorted(
            str(file) for file in path.parent.iterdir() if file.suffix.lower() in (*SUFFIXES, *_TABLES, ".npz")
        )
    except (OSError, ValueError):
        files = []
    if path.name != name:
        nearest = suggestion(path.name, [Path(file).name for file in files]) if files else "Check the path."
        return f"{name}: there is no such file. {nearest}"
    return (
        f"{shown(name)} is neither a file nor a model in the catalog. {suggestion(name, [*files, *catalog_names()])} "
        "`cisexact catalog` lists the catalog."
    )
