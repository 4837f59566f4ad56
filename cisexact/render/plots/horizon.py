"""This plot shows the variance against the horizon, with the bounds and the changes of ranking."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations, product, takewhile
from math import isfinite, log10
from typing import cast

from flint import fmpq
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.exact import Exact, as_number
from cisexact.analysis.explaining.explain import SHORT_TRIAL, equal_to
from cisexact.analysis.planning.needs import quick_moment
from cisexact.analysis.setting import require_numbers
from cisexact.claims.facts import Facts
from cisexact.claims.judgment import judge
from cisexact.claims.registry import theorems
from cisexact.engines.solver import Amount, Solver
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.builtin.classical import IS, PDIS, SIS
from cisexact.estimators.estimator import Estimator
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
    legend_entry,
    logarithm,
)

EXACT_HORIZONS = 200
"""Up to here every horizon is exact, and changes of ranking are found. Later ones are sampled and enclosed."""
_SAMPLES = 16
_BOUNDS = (  # The estimator of some theorems, the longest horizon at which they are quick, and the side of each.
    (IS, 5_000, {"theorem-4-upper": "upper", "theorem-4-lower": "lower"}),
    (PDIS, 5_000, {"pdis-upper": "upper", "theorem-5": "lower"}),
    (SIS, EXACT_HORIZONS, {"theorem-6-repaired": "upper"}),
)


def horizon(subject: PlotSubject) -> Drawing:
    model, estimators, episodes, quantity = subject
    last = require_numbers(model, "a plot against the horizon").resolve_horizon()
    facts = Facts(model, range(1, min(last, EXACT_HORIZONS) + 1))
    later = sorted({n for k in range(1, _SAMPLES + 1) if (n := last * k // _SAMPLES) > facts.last})
    found, missing = answers(estimators, partial(_curve, subject, facts, later))
    curves = []
    for name, values in found.items():
        curve = {float(n): logarithm(value) for n, value in values.items()}
        curves.append((legend_entry(name) + ("" if all(map(isfinite, curve.values())) else " (0 not drawn)"), curve))
    bounds = {}
    for known, longest, claims in _BOUNDS:
        one, beyond = _standing_for(known, [x for x in estimators if x.name in found], facts, later, longest)
        for claim, side in claims.items():
            if one and (bound := _bound(facts, beyond, claim)):
                key = claim, side, one.name, list(found).index(one.name)
                bounds[key] = {n: height - log10(episodes) for n, height in bound.items()}
    changes, changed = list(_changes(found, facts.horizons)), "ranking changes" + f" (T ≤ {facts.last})" * bool(later)
    if sampled := [name for name in found if not all(isinstance(found[name].get(n), fmpq) for n in facts.horizons)]:
        changed += f", not all of {', '.join(map(legend_entry, sampled))}"
    title = f"{heading(model)}, {subject.sample}"

    def draw(ax: Axes) -> Size:
        draw_curves(ax, curves, (height for bound in bounds.values() for height in bound.values()))
        for (claim, side, name, index), bound in bounds.items():
            dashes = (8 - 2 * (index % 3), 2, *(1, 2) * (index % 3)) if side == "upper" else (1, 2 + index)
            text = f"{name} {side} bound ({claim})"
            ax.plot(list(bound), list(bound.values()), label=text, color=color(index), linewidth=0.8, dashes=dashes)
        if changes:
            ax.scatter(*zip(*changes, strict=True), marker="x", color="black", s=40, zorder=5, label=changed)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        finish(ax, title, "horizon $T$", MEANINGS[quantity or "variance"], missing)
        return 8.4, 4.4

    return draw


def _curve(subject: PlotSubject, facts: Facts, later: Sequence[int], estimator: Estimator) -> dict[int, Amount]:
    """It stops where a limit is passed."""
    model, _, episodes, quantity = subject
    values: dict[int, Amount] = {}
    if episodes > 1 and Solver(model, 1).prepared(estimator).batch:  # Each horizon is then a question of its own.
        later = sorted({max(facts.last * k // _SAMPLES, 1) for k in range(_SAMPLES + 1)} | set(later))
        values[1] = quick_moment(Solver(model, later.pop(0)), estimator, episodes, quantity or "variance")
    for n in () if values else track(facts.horizons, f"The curve of {estimator.name}"):
        bias = facts.bias(estimator, n) if quantity == "mse" else fmpq(0)
        values[n] = as_number(cast(Exact, facts.variance(estimator, n) / episodes + bias**2))
    with suppress(LimitError, NoAnswerError), budget.allowing(budget.SECONDS / 10):
        for n in track(later, f"The curve of {estimator.name}"):
            found = Solver(model, n).enclosed(estimator, None, episodes, 6)
            values[n] = found.mse if quantity == "mse" else found.variance
    return values


def _standing_for(
    known: Estimator, estimators: Sequence[Estimator], facts: Facts, later: Sequence[int], longest: int
) -> tuple[Estimator | None, list[int]]:
    """The first that equals ``known``, and the later horizons at which it still does. SOPE:n is PDIS only up to n."""

    def equal(among: Sequence[Estimator], n: int) -> list[Estimator]:
        return equal_to(Solver(facts.model, n), known, among) if n <= longest else []

    with suppress(LimitError), budget.allowing(budget.SECONDS / 10):
        for one in equal(equal(estimators, min(facts.last, SHORT_TRIAL)), facts.last):
            figures = product((facts.variance, facts.bias), facts.horizons)
            if one == known or all(figure(one, n) == figure(known, n) for figure, n in figures):
                return one, list(takewhile(partial(equal, [one]), later))
    return None, []


def _bound(facts: Facts, beyond: Sequence[int], claim: str) -> dict[int, float]:
    """The logarithms of a bound that applies, where it is positive."""
    judgments = (judge(theorems()[claim], one) for one in (facts, *([Facts(facts.model, beyond)] if beyond else [])))
    sides = (one for judgment in judgments if judgment.verdict == "holds" for one in judgment.outcome.quick.sides)
    rights = {one.horizon: one.right for one in sides if one.horizon and one.holds}
    heights = {n: logarithm(right) for n, right in rights.items() if isinstance(right, fmpq | Enclosure)}
    return {n: height for n, height in heights.items() if isfinite(height)}


def _changes(found: Mapping[str, Mapping[int, Amount]], horizons: Sequence[int]) -> Iterator[tuple[int, float]]:
    """The horizons at which one estimator overtakes another, with the height of the new leader."""
    for first, second in combinations(found.values(), 2):
        ahead = None
        for n in horizons:
            if isinstance(a := first.get(n), fmpq) and isinstance(b := second.get(n), fmpq) and a != b:
                if ahead is not None and ahead != (a < b):
                    yield n, logarithm(min(a, b))
                ahead = a < b
