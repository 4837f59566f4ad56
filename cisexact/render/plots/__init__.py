"""This package draws with matplotlib. A number is exact or enclosed before it becomes a float. Start at `plot`."""

import io
import os
from collections.abc import Iterable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from cisexact.analysis.setting import positive_integer
from cisexact.deadline import with_timeout
from cisexact.errors import InputError, suggestion, warn_unused
from cisexact.estimators.estimator import Estimator, declared
from cisexact.estimators.registry import EstimatorLike, resolve_all
from cisexact.model.io.files import write_whole
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.render.views.common import gradients_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KINDS = {
    "mdp": "The MDP",
    "paths": "The trajectory graph",
    "horizon": "Variance against the horizon",
    "parameter": "Variance against a parameter",
    "winner": "The estimator with the least MSE",
    "phases": "The phase diagram",
    "episodes": "MSE against the number of episodes",
    "distribution": "The exact distribution of each estimator",
    "covariance": "The covariances of the per-step terms",
}
FORMATS = ("png", "svg", "pdf")

# Each module has a function named for each of its kinds, which computes the numbers and returns a `Drawing`.
_MODULES = {
    **dict.fromkeys(("mdp", "paths"), "graphs"),
    **dict.fromkeys(("parameter", "winner", "episodes"), "curves"),
    **dict.fromkeys(("distribution", "covariance"), "laws"),
    "horizon": "horizon",
    "phases": "phases",
}
_OF_ERRORS = ("horizon", "parameter", "winner", "episodes")
"""The kinds that depend on the number of episodes, and can show the variance or the MSE."""
_SIZE = (7.0, 4.2)

PlottedQuantity: TypeAlias = Literal["variance", "mse"]


def plot(
    model: ModelSource,
    kind: str | None = None,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    *,
    horizon: int | None = None,
    episodes: int = 1,
    quantity: PlottedQuantity | None = None,
    ax: "Axes | None" = None,
    out: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
) -> "Axes":
    """Draw a model, or the variances on it. This needs matplotlib.

    Parameters
    ----------
    model : Model, path, catalog name or dict
    kind : str, optional
        "horizon", "parameter", "winner", "phases", "episodes", "distribution", "covariance", "mdp" or "paths". The
        first three are the defaults with no free parameter, one and two.
    estimators : str, Estimator or iterable of them, optional
        By default IS, PDIS, SIS and ON.
    horizon : int, optional
        By default the model's.
    episodes : int
        The number that each estimate uses. For the kind "episodes", the last number drawn.
    quantity : {"variance", "mse"}, optional
        By default the MSE for "winner", "episodes" and a threshold, and otherwise the variance.
    ax : matplotlib Axes, optional
        Where to draw. By default there is a new figure.
    out : path, optional
        A ``.png``, ``.svg`` or ``.pdf`` file to write.
    timeout : float, optional
        Seconds for the numbers, after which `TimeLimitError` is raised and nothing is drawn.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import cisexact as cx
    >>> from matplotlib.figure import Figure
    >>> cx.plot("coin", estimators="TIS:c", episodes=10, ax=Figure().add_subplot()).get_ylabel()
    'mean squared error'
    """
    chosen, episodes = resolve_all(estimators), positive_integer("the number of episodes", episodes)
    model = declared(exact_model(model), chosen).replace(horizon=horizon)
    if (kind := kind or default_kind(model)) not in KINDS:
        raise InputError(f"unknown kind of picture {kind!r}. {suggestion(kind, KINDS)}")
    if quantity not in (None, *get_args(PlottedQuantity)):
        raise InputError(f"unknown quantity {quantity!r}. {suggestion(quantity, get_args(PlottedQuantity))}")
    if out is not None and (format := Path(out).suffix.lower()[1:]) not in FORMATS:
        raise InputError(f"{out}: a picture's name must end in .png, .svg or .pdf")
    for flag, is_given in (("--episodes", episodes > 1), ("--quantity", quantity)):
        if is_given and kind not in _OF_ERRORS:
            warn_unused(flag, f"--kind {kind}")
    drawn = _drawn(model, kind, chosen, episodes, quantity, ax, shown=out is None, timeout=timeout)
    if out is not None:
        write_whole(out, _encoded(drawn, format))
    return drawn


def picture(model: Model, kind: str, estimators: Sequence[Estimator], format: str, episodes: int = 1) -> bytes:
    """The contents of a file. The curves against the episodes keep their whole range."""
    return _encoded(_drawn(model, kind, estimators, 1 if kind == "episodes" else episodes, shown=False), format)


def default_kind(model: Model) -> str:
    return {0: "horizon", 1: "parameter"}.get(len(model.free_parameters), "winner")


def kinds_for(model: Model) -> list[str]:
    """Those that suit its number of free parameters."""
    suited = {
        0: ["horizon", "episodes", "distribution", "covariance"],
        1: ["parameter", "phases"],
        2: ["winner", "phases"],
    }
    return ["mdp", "paths", *suited.get(len(model.free_parameters), [])]


def _drawn(
    model: Model,
    kind: str,
    estimators: Sequence[Estimator],
    episodes: int,
    quantity: PlottedQuantity | None = None,
    ax: "Axes | None" = None,
    *,
    shown: bool,
    timeout: float | None = None,
) -> "Axes":
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise InputError("pictures need matplotlib. Install it with: pip install matplotlib") from None
    from cisexact.render.plots.style import PlotSubject, label

    subject = PlotSubject(model, estimators, episodes if kind in _OF_ERRORS else 1, quantity)
    draw, figure = (
        with_timeout(timeout, partial(getattr(import_module(f"{__name__}.{_MODULES[kind]}"), kind), subject)),
        None,
    )
    if ax is None:
        make = import_module("matplotlib.pyplot").figure if shown else Figure  # Only pyplot's figures show themselves.
        ax = (figure := make(figsize=_SIZE, layout="constrained")).add_subplot()
    if (size := draw(ax)) and figure:
        figure.set_size_inches(size)
    words = [f"gradients in {name}" for name in gradients_of(estimators) if _MODULES[kind] != "graphs"]
    if words := words + [f"assuming {premise}" for premise in model.premises]:
        ax.title.set_text(f"{ax.get_title()}\n{label(', '.join(words), 90)}")
    return ax


def _encoded(ax: "Axes", format: str) -> bytes:
    import matplotlib

    buffer = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "cisexact"}):  # Journals refuse Type 3 fonts.
        metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        figure = ax.get_figure(root=True)
        assert figure is not None
        figure.savefig(buffer, format=format, dpi=200, bbox_inches="tight", metadata=metadata)
    return buffer.getvalue()
