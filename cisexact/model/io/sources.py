"""Every kind of model that a user can name, the large ones included."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cisexact.model.array_model import ArrayModel
    from cisexact.model.model import Model

_SEPSIS = ("icu-sepsis", "gym:sepsis/icu-sepsis-v1", "gym:sepsis/icu-sepsis-v2")


def imported(source: Any) -> Model | ArrayModel | None:
    """The model if ``source`` is, or names, one from arrays or an environment. Their libraries are imported only
    then."""
    if hasattr(source, "too_large"):
        large: ArrayModel = source
        return large
    if isinstance(source, str) and source.casefold() in _SEPSIS:
        from cisexact.model.io.sepsis import icu_sepsis

        return icu_sepsis()
    if hasattr(source, "unwrapped") or (isinstance(source, str) and source[:4].casefold() == "gym:"):
        from cisexact.model.io.environments import from_gymnasium

        return from_gymnasium(source[4:].strip() if isinstance(source, str) else source)
    if isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".npz") and os.path.exists(source):
        from cisexact.model.io.arrays import from_npz

        return from_npz(source)
    return None
