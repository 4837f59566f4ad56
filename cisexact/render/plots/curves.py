"""Variance and MSE against parameters and the number of episodes."""

from collections.abc import Sequence
from math import log10, nan
from typing import Any

import numpy as np
from flint import fmpq
from matplotlib.ticker import FuncFormatter, MaxNLocator

from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.regions.conditions import value_at
from cisexact.algebra.regions.region import Region
from cisexact.analysis.moments.exact import moments
from cisexact.analysis.setting import require_numbers
from cisexact.errors import InputError, LimitError
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model
from cisexact.progress import track
from cisexact.render.plots.style import COLORS, answers, finish, heading, label, line_style, log_axis, logarithm

_POINTS, _GRID = 200, 90
_EPISODES = tuple(sorted({round(10 ** (k / 8)) for k in range(33)}))
_HATCHES = ("///", "...", "\\\\\\", "", "xx", "++", "oo")
_UNBOUNDED_SPAN = 4


def parameter(ax: Any, model: Model, estimators: Sequence[Estimator]) -> None:
    (name,), region = _free(model, 1), model.region(strict_target=True)
    found, missing = answers(estimators, lambda one: moments(model, one).exact.variance)
    xs, heights = _axis(model, region, name, _POINTS), []
    for index, (estimator, variance) in enumerate(found.items()):
        ys = [logarithm(x) if (x := _value(variance, region, {name: at})) is not None else nan for at in xs]
        heights += ys[_POINTS // 20 : -_POINTS // 20]  # A pole at an end would flatten all the rest.
        ax.plot(
            list(map(float, xs)),
            ys,
            label=label(estimator) + ("" if variance else " (always 0)"),
            **line_style(index, _POINTS),
        )
    if finite := [y for y in heights if y == y]:
        ax.set_ylim(min(finite) - 0.2, max(finite) + 0.2)
    log_axis(ax.yaxis, heights)
    finish(ax, f"{heading(model)}, $T$ = {model.horizon}", label(name), "variance", missing)


def winner(ax: Any, model: Model, estimators: Sequence[Estimator]) -> tuple[float, float]:
    """Each point of the grid is decided exactly. A tie goes to the first estimator named."""
    names, region = _free(model, 2), model.region(strict_target=True)
    found, missing = answers(estimators, lambda one: moments(model, one).exact.mse)
    # The two axes have different steps, so that no point lies on the diagonal, where the policies often tie.
    xs, ys = (_axis(model, region, name, _GRID + 2 * k) for k, name in enumerate(names))
    best = np.full((len(ys), len(xs)), -1)
    for row, y in enumerate(track(ys, "Comparing on a grid", len(ys))):
        for column, x in enumerate(xs):
            errors = [_value(mse, region, dict(zip(names, (x, y), strict=True))) for mse in found.values()]
            best[row, column] = -1 if any(error is None for error in errors) else errors.index(min(errors))  # type: ignore[type-var]
    axes = [list(map(float, axis)) for axis in (xs, ys)]
    for index, name in enumerate(found):
        color, hatch = (COLORS[index % len(COLORS)], 0.3), _HATCHES[index % len(_HATCHES)]
        if (wins := best == index).any():
            ax.contourf(*axes, wins.astype(float), levels=[0.5, 1.5], colors=[color], hatches=[hatch])
            ax.contour(
                *axes, np.pad(wins[1:-1, 1:-1], 1, "edge").astype(float), levels=[0.5], colors="black", linewidths=0.6
            )
        ax.fill(
            [],
            [],
            facecolor=color,
            hatch=hatch,
            edgecolor="black",
            label=label(name) + ("" if wins.any() else " (nowhere)"),
        )
    finish(ax, f"Least MSE: {heading(model)}, $T$ = {model.horizon}", *map(label, names), missing)  # type: ignore[call-arg]
    return 5.6, 4.4


def episodes(ax: Any, model: Model, estimators: Sequence[Estimator]) -> None:
    require_numbers(model, "a plot against the episodes")
    found, missing = answers(estimators, lambda one: _errors(model, one))
    heights = []
    for index, (name, errors) in enumerate(found.items()):
        heights += (ys := list(map(logarithm, errors)))
        text = label(name) + ("" if any(errors) else " (always 0)")
        ax.plot([log10(n) for n in _EPISODES[: len(ys)]], ys, label=text, **line_style(index, len(ys)))
    log_axis(ax.yaxis, heights)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{10**x:,.0f}"))
    finish(ax, f"{heading(model)}, $T$ = {model.horizon}", "episodes", "mean squared error", missing)


def _errors(model: Model, estimator: Estimator) -> list[Exact]:
    one = moments(model, estimator).exact
    if not estimator.on(model, model.horizon).batch:
        return [one.variance / n + one.bias**2 for n in _EPISODES]
    errors = [one.mse]
    try:
        for n in _EPISODES[1:12]:
            errors.append(moments(model, estimator, episodes=n).exact.mse)
    except LimitError:  # The curve stops where there are too many samples to count.
        pass
    return errors


def _free(model: Model, count: int) -> tuple[str, ...]:
    if len(names := model.free_parameters) != count:
        raise InputError(
            f"this picture needs {count} free parameter{'s' * (count > 1)}, not {len(names)}. Use --free and --set"
        )
    return names


def _axis(model: Model, region: Region, name: str, points: int) -> list[fmpq]:
    """The middles of equal steps across the range."""
    allowed = region.ranges.get(name) or next(one.range for one in model.parameters if one.name == name)
    low = allowed.lower if allowed.lower is not None else (allowed.upper or 0) - fmpq(_UNBOUNDED_SPAN)
    high = allowed.upper if allowed.upper is not None else max(low, 0) + fmpq(_UNBOUNDED_SPAN)
    return [low + (high - low) * fmpq(2 * k + 1, 2 * points) for k in range(points)]


def _value(function: Exact, region: Region, point: dict[str, fmpq]) -> fmpq | None:
    valid = all(one.holds_at(point) for one in region.conditions)
    return value_at(function, point) if valid else None
