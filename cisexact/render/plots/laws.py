"""These plots show the exact distribution of each estimator, and the covariances of its terms."""

from math import floor

import numpy as np
from flint import fmpq
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from cisexact.algebra.numbers.exact import Number, as_number, to_exact
from cisexact.analysis.explaining.paths import paths
from cisexact.analysis.setting import require_numbers
from cisexact.engines.solver import Solver
from cisexact.render.plots.style import Drawing, PlotSubject, Size, answers, color, finish, legend_entry, logarithm

_LABELLED_STEPS = 3


def distribution(subject: PlotSubject) -> Drawing:
    """One row for each estimator, all on one scale of probability."""
    model, estimators, *_ = subject
    found = paths(require_numbers(model, "a distribution"), estimators)
    exact = {name: [(_exact(x), _exact(p)) for x, p in found.distribution(name).items()] for name in found.policies}
    solver, title = Solver(model, None), subject.title
    truth = as_number(solver.exact(solver.truth(estimators[0])).mean)
    unit, scale = _unit(max(abs(truth), *(abs(x) for law in exact.values() for x, _ in law)), 100)
    laws = {name: [(float(x / unit), float(p)) for x, p in law] for name, law in exact.items()}
    tallest, value = max(chance for law in laws.values() for _, chance in law), float(truth / unit)

    def draw(ax: Axes) -> Size:
        for row, (name, law) in enumerate(laws.items()):
            values, ink = [value for value, _ in law], color(row)
            tops = [-row + 0.75 * chance / tallest for _, chance in law]
            ax.axhline(-row, color="0.6", linewidth=0.6)
            ax.vlines(values, -row, tops, color=ink, linewidth=1.3)
            ax.plot(values, tops, "o", color=ink, markersize=3.5 if len(law) < 50 else 1.5)
            ax.annotate(legend_entry(name), (1.01, -row + 0.3), xycoords=ax.get_yaxis_transform(), fontsize=10)
        ax.axvline(value, color="0.3", linestyle="--", linewidth=0.8, zorder=0)
        ticks = [
            (-row + height, text) for row in range(len(laws)) for height, text in ((0, "0"), (0.75, f"{tallest:.2g}"))
        ]
        ax.set_yticks(*zip(*ticks, strict=True), fontsize=8)
        ax.set_ylim(1 - len(laws) - 0.05, 0.9)
        finish(ax, title, f"estimate{scale} (dashed: the true value)", "probability")
        return 7.0, 1.2 + 0.9 * len(laws)

    return draw


def covariance(subject: PlotSubject) -> Drawing:
    """The matrices side by side, on one scale. Negative entries are marked too, since grey hides a colour's sign."""
    model, estimators, *_ = subject
    solver = Solver(require_numbers(model, "a heat map"), None)
    found, missing = answers(estimators, lambda one: solver.terms(one).covariance)
    exact = np.array([[list(map(as_number, row)) for row in matrix] for matrix in found.values()], dtype=object)
    largest, steps = abs(exact).max() or fmpq(1), solver.horizon
    (unit, scale), pitch = _unit(largest, 3), steps * 1.15
    matrices, negative, limit = (exact / unit).astype(float), exact < 0, float(largest / unit)
    title, names = subject.title, list(map(legend_entry, found))

    def draw(ax: Axes) -> Size:
        lefts, marks = pitch * np.arange(len(names)), sorted({1, steps})
        for left, values, signs in zip(lefts, matrices, negative, strict=True):
            box = (left + 0.5, left + steps + 0.5, steps + 0.5, 0.5)
            image = ax.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit, extent=box, interpolation="none")
            ax.add_patch(Rectangle((left + 0.5, 0.5), steps, steps, fill=False, color="0.4", lw=0.6, clip_on=False))
            _mark(ax, values, signs, left, limit)
        ax.set_xticks([left + k for left in lefts for k in marks], list(map(str, marks)) * len(names), fontsize=8)
        ax.set_yticks(marks, list(map(str, marks)), fontsize=8)
        ax.set(xlim=(0.5, lefts[-1] + steps + 0.5), ylim=(steps + 0.5, 0.5))
        for left, name in zip(lefts, names, strict=True):
            ax.annotate(name, (left + (steps + 1) / 2, 0.5), (0, 4), textcoords="offset points", ha="center")
        ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.06 / len(names), 1)), label=f"covariance{scale}")
        dotted = " (dots mark negative entries)" * bool(steps > _LABELLED_STEPS and negative.any())
        finish(ax, title, f"step $k${dotted}", "step $t$", missing)
        ax.set_title(ax.get_title(), fontsize=11, pad=22)
        ax.spines[:].set_visible(False)
        return 1.6 + 1.7 * len(names), 2.9

    return draw


def _exact(value: Number) -> fmpq:
    return as_number(to_exact(value))


def _unit(largest: fmpq, plain: int) -> tuple[fmpq, str]:
    """The power of ten to divide by if the exponent is beyond ``plain``, and its words for a label."""
    exponent = floor(size) if abs(size := logarithm(largest)) > plain else 0
    return fmpq(10) ** exponent, f" / $10^{{{exponent}}}$" if exponent else ""


def _mark(ax: Axes, values: NDArray[np.float64], negative: NDArray[np.bool_], left: float, limit: float) -> None:
    if len(values) <= _LABELLED_STEPS:
        for (t, k), value in np.ndenumerate(values):
            text, ink = f"{value:.2g}".replace("-", "−"), "white" if abs(value) > 0.6 * limit else "black"
            ax.text(left + k + 1, t + 1, text, ha="center", va="center", fontsize=8, color=ink)
    else:
        gap = -(-len(values) // 20)
        rows, columns = negative[::gap, ::gap].nonzero()
        ax.scatter(left + gap * columns + 1, gap * rows + 1, s=1.5, color="black", linewidths=0)
