"""These plots show the variance and the MSE against parameters and the number of episodes."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from math import isfinite, log10, nan

import numpy as np
from flint import fmpq
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator

from cisexact import budget
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.regions.conditions import value_at
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.region import Region
from cisexact.analysis.moments.exact import moments_exactly
from cisexact.analysis.moments.figures import ExactFigure, Piecewise
from cisexact.analysis.planning.needs import average_mse, quick_moment
from cisexact.analysis.setting import require_numbers
from cisexact.engines.solver import Amount, Solver
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model
from cisexact.progress import track
from cisexact.render.plots.style import (
    MEANINGS,
    Drawing,
    PlotSubject,
    Size,
    answers,
    color,
    draw_curves,
    finish,
    heading,
    label,
    legend_entry,
    logarithm,
    steps_across,
)

_POINTS, _FEW_POINTS, _GRID = 200, 24, 90
_LAST_EPISODES, _EPISODE_POINTS = 10_000, 32
_HATCHES = ("///", "...", "\\\\\\", "", "xx", "++", "oo", "||", "--")


def parameter(subject: PlotSubject) -> Drawing:
    """A threshold trades variance for bias, so against an estimator's own parameter the default is the MSE."""
    (name,), region = _free(subject.model, 1), subject.model.region(strict_target=True)
    quantity = subject.quantity or ("mse" if any(name in one.parameters for one in subject.estimators) else "variance")
    found, missing = answers(subject.estimators, partial(_along, subject._replace(quantity=quantity), region, name))
    title, curves, heights = subject.title, [], list[float]()
    for estimator, values in found.items():
        curve = {float(x): nan if value is None else logarithm(value) for x, value in values.items()}
        known = [value for value in values.values() if value is not None]
        zeros = "" if all(known) else " (0 not drawn)" if any(known) else " (always 0)"
        curves.append((legend_entry(estimator) + (zeros if known else " (no model at the points tried)"), curve))
        heights += filter(isfinite, list(curve.values())[len(curve) // 20 : -len(curve) // 20])

    def draw(ax: Axes) -> None:
        draw_curves(ax, curves)
        if heights:  # A pole at an end would flatten all the rest.
            ax.set_ylim(min(heights) - 0.2, max(heights) + 0.2)
        finish(ax, title, label(name), MEANINGS[quantity], missing)

    return draw


def winner(subject: PlotSubject) -> Drawing:
    """Each point of the grid is decided exactly. Estimators that tie have a region of their own."""
    model, quantity = subject.model, subject.quantity or "mse"
    names, region = _free(model, 2), model.region(strict_target=True)
    found, missing = answers(subject.estimators, partial(_formula, subject._replace(quantity=quantity)))
    # The two axes have different steps, so that no point lies on the diagonal, where the policies often tie.
    xs, ys = (steps_across(_range(model, region, name), _GRID + 2 * k) for k, name in enumerate(names))
    best = np.full((len(ys), len(xs)), -1)
    groups: dict[tuple[str, ...], int] = {(name,): index for index, name in enumerate(found)}
    for row, y in enumerate(track(ys, "Comparing on a grid", len(ys))):
        for column, x in enumerate(xs):
            errors = [_value(mse, region, dict(zip(names, (x, y), strict=True))) for mse in found.values()]
            known = [error for error in errors if error is not None]
            if len(known) == len(errors):
                least = min(known)
                tied = tuple(name for name, error in zip(found, known, strict=True) if error == least)
                best[row, column] = groups.setdefault(tied, len(groups))
    axes = [list(map(float, axis)) for axis in (xs, ys)]
    winning = {group: index for group, index in groups.items() if index in best}
    losing = {group: index for group, index in groups.items() if not any(group[0] in other for other in winning)}
    labels = {index: " = ".join(map(legend_entry, group)) for group, index in winning.items()}
    labels |= {index: f"{legend_entry(name)} (nowhere on the grid)" for (name,), index in losing.items()}
    title = f"Least {'MSE' if quantity == 'mse' else quantity}: {subject.title}"

    def draw(ax: Axes) -> Size:
        for index, text in labels.items():
            tint, hatch, wins = (color(index), 0.3), _HATCHES[index % len(_HATCHES)], (best == index).astype(float)
            if wins.any():
                ax.contourf(*axes, wins, levels=[0.5, 1.5], colors=[tint], hatches=[hatch])
                ax.contour(*axes, np.pad(wins[1:-1, 1:-1], 1, "edge"), levels=[0.5], colors="black", linewidths=0.6)
            ax.fill([], [], facecolor=tint, hatch=hatch, edgecolor="black", label=text)
        finish(ax, title, label(names[0]), label(names[1]), missing)
        return 5.6, 4.4

    return draw


def episodes(subject: PlotSubject) -> Drawing:
    """Up to the subject's number of episodes, if that is more than one."""
    solver = Solver(require_numbers(subject.model, "a plot against the episodes"), None)
    last, quantity = subject.episodes if subject.episodes > 1 else _LAST_EPISODES, subject.quantity or "mse"
    counts = sorted({round(10 ** (log10(last) * k / _EPISODE_POINTS)) for k in range(_EPISODE_POINTS)} | {last})
    found, missing = answers(subject.estimators, partial(_by_episodes, solver, counts, quantity == "mse"))
    title, curves = f"{heading(solver.model)}, $T$ = {solver.horizon}", []
    for name, errors in found.items():
        short = f" (up to n = {counts[len(errors) - 1]:,})" * (len(errors) < len(counts))
        text = legend_entry(name) + (short if any(errors) else " (always 0)")
        curves.append((text, dict(zip(map(log10, counts), map(logarithm, errors), strict=False))))

    def draw(ax: Axes) -> None:
        draw_curves(ax, curves)
        few = FixedLocator([log10(n) for n in counts])  # Between powers of ten, a tick must be at a whole number.
        ax.xaxis.set_major_locator(few if last < 10 else MaxNLocator(integer=True, min_n_ticks=1))
        ax.xaxis.set_major_formatter(lambda x, _: f"{10**x:,.0f}" if x < 6 else f"$10^{{{x:.0f}}}$")
        finish(ax, title, "episodes", MEANINGS[quantity], missing)

    return draw


def _by_episodes(solver: Solver, counts: list[int], with_bias: bool, estimator: Estimator) -> list[Amount]:
    variance, bias = solver.exact_if_quick(estimator, budget.PATIENCE)
    average: Callable[[int], Amount] = partial(average_mse, variance, bias if with_bias else fmpq(0))
    if not solver.prepared(estimator).batch:
        return list(map(average, counts))
    errors = [average(1)]
    with suppress(LimitError, NoAnswerError):  # The curve stops where there are too many samples to count.
        for n in track(counts[1:], f"The curve of {estimator.name}"):
            errors.append(quick_moment(solver, estimator, n, "mse" if with_bias else "variance", 4))
    return errors


def _along(subject: PlotSubject, region: Region, name: str, estimator: Estimator) -> dict[fmpq, Amount | None]:
    """From one formula. For a pooled estimator whose formula is too large, each of a few points is enclosed."""
    model, allowed = subject.model, _range(subject.model, region, name)
    pools = subject.episodes > 1 and Solver(model, None).prepared(estimator).batch
    try:
        with budget.allowing(budget.PATIENCE / 10 if pools else budget.SECONDS):
            formula = _formula(subject, estimator)
    except LimitError:
        if not pools:
            raise
        points = [x for x in steps_across(allowed, _FEW_POINTS) if region.contains({name: x})]
        ask = partial(quick_moment, estimator=estimator, episodes=subject.episodes, digits=4)
        solvers = ((x, Solver(model.at({name: x}), None)) for x in track(points, f"The curve of {estimator.name}"))
        return {x: ask(solver, quantity=subject.quantity or "variance") for x, solver in solvers}
    return {x: _value(formula, region, {name: x}) for x in steps_across(allowed, _POINTS)}


def _formula(subject: PlotSubject, estimator: Estimator) -> ExactFigure:
    exact = moments_exactly(subject.model, estimator, episodes=subject.episodes).exact
    return exact.mse if subject.quantity == "mse" else exact.variance


def _free(model: Model, count: int) -> tuple[str, ...]:
    if len(names := model.free_parameters) != count:
        raise InputError(
            f"this picture needs {count} free parameter{'s' * (count > 1)}, not {len(names)}. Use --free and --set"
        )
    return names


def _range(model: Model, region: Region, name: str) -> Range:
    return region.ranges.get(name) or next(one.range for one in model.parameters if one.name == name)


def _value(figure: ExactFigure, region: Region, point: Mapping[str, fmpq]) -> fmpq | None:
    """None where there is no model, or a pole."""
    if not all(one.holds_at(point) for one in region.conditions):
        return None
    if isinstance(figure, Piecewise):
        place = Algebraic.of(point[figure.name])
        return next((_value(part, region, point) for interval, part in figure.parts if interval.includes(place)), None)
    with suppress(ZeroDivisionError):
        return value_at(figure, point)
    return None
