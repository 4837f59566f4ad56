"""Pictures, drawn with matplotlib. Every number in them is computed exactly or enclosed, and only then made a float."""

import io
import os
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from cisexact.errors import InputError, suggestion
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve_all
from cisexact.model.io.files import write_whole
from cisexact.model.io.loading import ModelSource, exact_model
from cisexact.model.model import Model

KINDS = {
    "mdp": "The MDP",
    "paths": "The trajectory graph",
    "horizon": "Variance against the horizon",
    "parameter": "Variance against a parameter",
    "winner": "The estimator with the least MSE",
    "episodes": "MSE against the number of episodes",
    "distribution": "The exact distribution of each estimator",
    "covariance": "The covariances of the per-step terms",
}
FORMATS = ("png", "svg", "pdf")

# Each module has a function named for each of its kinds.
_MODULES = {"mdp": "graphs", "paths": "graphs", "horizon": "horizon", "distribution": "laws", "covariance": "laws"}
_SIZE = (7.0, 4.2)


def plot(
    model: ModelSource,
    kind: str | None = None,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    *,
    horizon: int | None = None,
    ax: Any = None,
    out: str | os.PathLike[str] | None = None,
) -> Any:
    """Draw one of `KINDS` on ``ax``, or on new Axes, and return them. ``out`` is a ``.png``, ``.svg`` or ``.pdf`` file.

    By default the kind is "horizon", or "parameter" with one free parameter, or "winner" with two.
    """
    model = exact_model(model).replace(horizon=horizon)
    if out is not None and (format := Path(out).suffix.lower()[1:]) not in FORMATS:
        raise InputError(f"{out}: a picture's name must end in .png, .svg or .pdf")
    drawn = _drawn(model, kind or default_kind(model), resolve_all(estimators), ax, shown=out is None)
    if out is not None:
        write_whole(out, _encoded(drawn, format))
    return drawn


def picture(model: Model, kind: str, estimators: Sequence[Estimator], format: str) -> bytes:
    return _encoded(_drawn(model, kind, estimators, None, shown=False), format)


def default_kind(model: Model) -> str:
    return {0: "horizon", 1: "parameter"}.get(len(model.free_parameters), "winner")


def _drawn(model: Model, kind: str, estimators: Sequence[Estimator], ax: Any, *, shown: bool) -> Any:
    if kind not in KINDS:
        raise InputError(f"unknown kind of picture {kind!r}. {suggestion(kind, KINDS)}")
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise InputError('pictures need matplotlib. Install it with: pip install ".[plot]"') from None
    if own := ax is None:
        make = import_module("matplotlib.pyplot").figure if shown else Figure  # Only pyplot's figures show themselves.
        ax = make(figsize=_SIZE, layout="constrained").add_subplot()
    size = getattr(import_module(f"{__name__}.{_MODULES.get(kind, 'curves')}"), kind)(ax, model, estimators)
    if own and size:
        ax.figure.set_size_inches(size)
    return ax


def _encoded(ax: Any, format: str) -> bytes:
    import matplotlib

    buffer = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "cisexact"}):  # Journals refuse Type 3 fonts.
        metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        ax.get_figure(root=True).savefig(buffer, format=format, dpi=200, bbox_inches="tight", metadata=metadata)
    return buffer.getvalue()
