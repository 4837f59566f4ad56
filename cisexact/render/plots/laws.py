"""The exact distribution of each estimator, and the covariances of its terms."""

from collections.abc import Sequence
from math import floor, isfinite

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import NDArray

from cisexact.algebra.balls.enclosure import as_number
from cisexact.algebra.numbers.exact import ZERO, Exact, Number, to_exact
from cisexact.analysis.explaining.explain import variance_split
from cisexact.analysis.explaining.paths import paths
from cisexact.analysis.setting import require_numbers
from cisexact.engines.solver import Solver
from cisexact.render.plots.style import COLORS, Size, Subject, answers, finish, heading, label, logarithm

_LABELLED_STEPS = 3


def distribution(ax: Axes, subject: Subject) -> Size:
    """One row for each estimator, all on one scale of probability."""
    model, estimators, *_ = subject
    found = paths(require_numbers(model, "a distribution"), estimators)
    laws = {name: [(_float(x), _float(p)) for x, p in found.distribution(name).items()] for name in found.policies}
    tallest = max(chance for law in laws.values() for _, chance in law)
    for row, (name, law) in enumerate(laws.items()):
        values, color = [value for value, _ in law], COLORS[row % len(COLORS)]
        tops = [-row + 0.75 * chance / tallest for _, chance in law]
        ax.axhline(-row, color="0.6", linewidth=0.6)
        ax.vlines(values, -row, tops, color=color, linewidth=1.3)
        ax.plot(values, tops, "o", color=color, markersize=3.5 if len(law) < 50 else 1.5)
        ax.annotate(label(name), (1.01, -row + 0.3), xycoords=ax.get_yaxis_transform(), fontsize=10)
    solver = Solver(model, None)
    value = float(as_number(solver.exact(solver.truth(estimators[0])).mean))
    ax.axvline(value, color="0.3", linestyle="--", linewidth=0.8, zorder=0)
    ticks = [(-row + height, text) for row in range(len(laws)) for height, text in ((0, "0"), (0.75, f"{tallest:.2g}"))]
    ax.set_yticks(*zip(*ticks, strict=True), fontsize=8)
    ax.set_ylim(1 - len(laws) - 0.05, 0.9)
    finish(
        ax,
        subject.title,
        "estimate (dashed: the true value)",
        "probability",
    )
    return 7.0, 1.2 + 0.9 * len(laws)


def covariance(ax: Axes, subject: Subject) -> Size:
    """The matrices side by side, on one scale. Negative entries are marked too, since grey hides a colour's sign."""
    model, estimators, *_ = subject
    solver = Solver(require_numbers(model, "a heat map"), None)
    found, missing = answers(estimators, lambda one: variance_split(solver, one.on(model, solver.horizon)).covariance)
    steps = solver.horizon
    largest = (
        max((abs(as_number(x)) for matrix in found.values() for row in matrix for x in row), default=ZERO) or ZERO + 1
    )
    exponent = floor(size) if isfinite(size := logarithm(largest)) and abs(size) > 3 else 0
    unit, pitch = (ZERO + 10) ** exponent, steps * 1.15
    limit = float(largest / unit)
    for index, matrix in enumerate(found.values()):
        values, left = np.array([[float(as_number(x) / unit) for x in row] for row in matrix]), index * pitch
        box = (left + 0.5, left + steps + 0.5, steps + 0.5, 0.5)
        image = ax.imshow(
            values, cmap=colormaps["RdBu_r"], vmin=-limit, vmax=limit, extent=box, interpolation="nearest"
        )
        ax.plot(np.take(box, [0, 1, 1, 0, 0]), np.take(box, [2, 2, 3, 3, 2]), color="0.4", linewidth=0.6, clip_on=False)
        _mark(ax, matrix, values / limit, left, limit)
    marks = sorted({1, steps})
    ax.set_xticks([i * pitch + k for i in range(len(found)) for k in marks], marks * len(found), fontsize=8)
    ax.set_yticks(marks, marks, fontsize=8)
    ax.set(xlim=(0.5, (len(found) - 1) * pitch + steps + 0.5), ylim=(steps + 0.5, 0.5))
    names = ax.secondary_xaxis("top")
    names.set_xticks([i * pitch + (steps + 1) / 2 for i in range(len(found))], list(map(label, found)))
    names.tick_params(length=0)
    names.spines[:].set_visible(False)
    scale = f" / $10^{{{exponent}}}$" if exponent else ""
    ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.06 / len(found), 1)), label=f"covariance{scale}")
    dotted = steps > _LABELLED_STEPS and any(
        as_number(x) < 0 for matrix in found.values() for row in matrix for x in row
    )
    finish(ax, heading(model), "step $k$" + " (dots mark negative entries)" * dotted, "step $t$", missing)
    ax.spines[:].set_visible(False)
    return 1.6 + 1.7 * len(found), 2.9


def _float(value: Number) -> float:
    return float(as_number(to_exact(value)))


def _mark(ax: Axes, matrix: Sequence[Sequence[Exact]], shares: NDArray[np.float64], left: float, limit: float) -> None:
    steps = len(matrix)
    if steps <= _LABELLED_STEPS:
        for (t, k), share in np.ndenumerate(shares):
            color = "white" if abs(share) > 0.6 else "black"
            ax.text(
                left + k + 1,
                t + 1,
                f"{share * limit:.2g}".replace("-", "−"),
                ha="center",
                va="center",
                fontsize=8,
                color=color,
            )
        return
    gap = -(-steps // 20)
    places = [
        (left + k + 1, t + 1) for t in range(0, steps, gap) for k in range(0, steps, gap) if as_number(matrix[t][k]) < 0
    ]
    if places:
        ax.scatter(*zip(*places, strict=True), s=1.5, color="black", linewidths=0)
