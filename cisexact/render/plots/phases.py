"""This plot shows the phase diagram. Each line of the picture is cut into its cells exactly, and only then drawn."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from math import nan
from operator import methodcaller

import numpy as np
from flint import fmpq
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import as_number
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.regions.intervals import Interval, Intervals
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.region import Region
from cisexact.algebra.sequences.recurrences.recurrent import ROOT_ZERO
from cisexact.analysis.explaining.explain import SHORT_TRIAL, equal_to
from cisexact.analysis.horizon.phases.cells import Cell
from cisexact.analysis.horizon.phases.diagram import Phases, phases as find_phases
from cisexact.claims.facts import Facts
from cisexact.claims.hypotheses import ASYMPTOTIC
from cisexact.claims.theorems.ergodic import constants
from cisexact.claims.theorems.quantities import largest_ratio, numeric_value, reward_sequence
from cisexact.engines.solver import Solver, moment_sequences
from cisexact.errors import CisexactError, InputError, NoAnswerError
from cisexact.estimators.builtin.classical import PDIS
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model
from cisexact.progress import track
from cisexact.render.plots.style import (
    Drawing,
    PlotSubject,
    Size,
    finish,
    heading,
    label,
    legend_entry,
    span,
    steps_across,
)

_LINES, _BOUND_POINTS = 240, 120
_FILLS = {"bounded": "#CFE5F3", "polynomial": "#BFE6D6", "exponential": "#F8D5BC", "undecided": "#E6E6E6"}
_INKS = {"bounded": "#0072B2", "polynomial": "#000000", "exponential": "#D55E00", "undecided": "#888888"}
_HATCHES = {"bounded": "", "polynomial": "..", "exponential": "//", "undecided": "xx"}
_OTHER_HATCHES, _OTHER_MARKERS = ("--", "||", "oo", "++", "\\\\", "**", "OO"), "s^DvPX*"


def phases(subject: PlotSubject) -> Drawing:
    """With one parameter, a band for each estimator. With two, the map of PDIS if it is there, or else of the first."""
    model, estimators = subject.model, subject.estimators
    if len(model.free_parameters) != 2:
        return _bands(model, find_phases(model, estimators))
    pdis = _pdis_among(model, estimators)
    estimator = pdis or estimators[0]
    found = find_phases(model, [estimator])
    if all(cell.kind == "undecided" for cell in found.estimators[estimator.name]):
        raise found.unanswered[0].error
    x, y = sorted(found.parameters, key=lambda name: model.discount == variable(name))  # The discount goes up.
    box, cells = found.region.ranges, sorted(found.estimators[estimator.name], key=lambda one: -one.dimension)
    strokes = [one for cell in track(cells, "Drawing the cells") for one in _strokes(cell, (x, box[x]), (y, box[y]))]
    if pdis and _is_only_the_discount(model, y):
        strokes += _corollaries(model.at({y: 1}), x, box[x])
    strokes.append(methodcaller("set", xlim=tuple(map(float, span(box[x]))), ylim=tuple(map(float, span(box[y])))))
    upward = "discount" + f" {label(y)}" * (y != "discount") if model.discount == variable(y) else label(y)
    title = f"Growth of Var {legend_entry(estimator.name)} in the horizon: {heading(model)}"
    return partial(_draw, strokes, (title, label(x), upward), 3.9)


def _pdis_among(model: Model, estimators: Sequence[Estimator]) -> Estimator | None:
    """The first that equals PDIS on a short horizon, and has its variance at all horizons and all parameters."""
    with suppress(CisexactError):
        for one in equal_to(Solver(model, SHORT_TRIAL), PDIS, estimators):
            if one == PDIS:
                return one
            ours, theirs = moment_sequences(model, one), moment_sequences(model, PDIS)
            if ours.valid_where == theirs.valid_where and (ours.variance - theirs.variance).is_zero:
                return one
    return None


def _bands(model: Model, found: Phases) -> Drawing:
    (name,), strokes = found.parameters, []
    low, high = map(float, span(found.region.ranges[name]))
    if ends := [_float(x) for cells in found.estimators.values() for c in cells for x in (c.interval or ())[:2] if x]:
        margin = (high - low) / 4  # An unbounded range is shown past its last boundary.
        low, high = min(low, min(ends) - margin * (min(ends) < low)), max(high, max(ends) + margin * (max(ends) > high))
    for row, cells in enumerate(found.estimators.values()):
        for cell in cells:
            assert cell.interval is not None
            left, right = _ends(cell.interval, low, high)
            if cell.interval.is_point:
                strokes.append(_line(cell, [left] * 2, [-row - 0.36, -row + 0.36], marker="_"))
            else:
                strokes.append(_fill(cell, [left, right], -row - 0.3, -row + 0.3))
    names = list(map(legend_entry, found.estimators))
    strokes.append(methodcaller("set", xlim=(low, high), yticks=-np.arange(len(names)), yticklabels=names))
    title = f"Growth of the variance in the horizon: {heading(model)}"
    return partial(_draw, strokes, (title, label(name), ""), 1.4 + 0.5 * len(names))


def _draw(strokes: Sequence[methodcaller], titles: tuple[str, str, str], height: float, ax: Axes) -> Size:
    for stroke in strokes:
        stroke(ax)
    finish(ax, *titles)
    return 7.6, height


def _strokes(cell: Cell, across: tuple[str, Range], upward: tuple[str, Range]) -> Iterator[methodcaller]:
    """The calls on the Axes that draw one cell of a map."""
    if not cell.dimension:
        if cell.kind != "undecided":  # Such a cell may be empty.
            place = dict(zip(cell.names, map(float, cell.sample), strict=True))
            yield _line(cell, [place[across[0]]], [place[upward[0]]], marker="o", markersize=4, linestyle="")
        return
    low, high = map(float, span(upward[1]))
    half_step = 0.6 * float(span(across[1])[1] - span(across[1])[0]) / _LINES
    for xs, strip in _runs(cell, across, upward):
        below, above = np.array([_ends(part, low, high) for part in strip]).T
        if strip[0].is_point:
            yield _line(cell, xs, below)
        else:
            wider = [xs[0] - half_step, *xs, xs[-1] + half_step]  # So that neighbouring strips meet.
            yield _fill(cell, wider, np.pad(below, 1, "edge"), np.pad(above, 1, "edge"))
    if cell.dimension == 1 and any(getattr(one.value, "parameters", ()) == across[:1] for one in cell.own):
        for ys, strip in _runs(cell, upward, across):  # Upright lines lie between the lines above.
            if strip[0].is_point and len(set(strip)) == 1:
                yield _line(cell, [_float(strip[0].sample)] * len(ys), ys)


def _runs(cell: Cell, across: tuple[str, Range], upward: tuple[str, Range]) -> Iterator[tuple[list[float], Intervals]]:
    """The cell's part of each line, in strips along which the number and the kinds of the parts stay the same."""
    (name, allowed), line = across, dict([upward])
    conditions, places = (*cell.own, *cell.inherited), _near_ends(allowed, _LINES)
    columns = [(x, Region(line, tuple(one.at({name: x}) for one in conditions)).intervals) for x in places]
    for shape, group in groupby(columns, key=lambda column: [part.is_point for part in column[1]]):
        run = list(group)
        yield from (([float(x) for x, _ in run], tuple(parts[k] for _, parts in run)) for k in range(len(shape)))


def _near_ends(allowed: Range, count: int) -> list[fmpq]:
    low, high = span(allowed)
    return [low + (high - low) / 10**4, *steps_across(allowed, count), high - (high - low) / 10**4]


def _is_only_the_discount(model: Model, name: str) -> bool:
    if model.discount != variable(name) or model.depends_on_step:
        return False
    with suppress(InputError):
        return (model.table(1), model.start) == ((fixed := model.at({name: 1})).table(1), fixed.start)
    return False


def _corollaries(model: Model, name: str, allowed: Range) -> Iterator[methodcaller]:
    """With β the rate of E_π r_t, Corollary 2 applies for γβ > e^(-κ/2), and Corollary 3 for Uγβ < 1."""
    xs, above, below = _near_ends(allowed, _BOUND_POINTS), [], []
    for x in track(xs, "Applying the corollaries"):
        second = third = nan
        with suppress(InputError, NoAnswerError), working_precision(64):
            facts = Facts(model.at({name: x}), [1])
            if all(hypothesis.finding(facts).holds for hypothesis in ASYMPTOTIC):
                rates = [_float(order.rate) for order in facts.per_model(reward_sequence, 1).order()]
                third = (
                    1 / (float(as_number(numeric_value(facts.once(largest_ratio)))) * max(rates)) if max(rates) else nan
                )
                second = float((-facts.per_model(constants, None).kappa / 2).exp()) / min(rates) if min(rates) else nan
        above.append(second)
        below.append(third)
    for heights, text, color, dashes in (
        (above, "Corollary 2: exponential above", _INKS["exponential"], "--"),
        (below, r"Corollary 3: $O(T^2)$ below", _INKS["bounded"], "-."),
    ):
        if any(height <= 1 for height in heights):
            yield methodcaller("plot", list(map(float, xs)), heights, dashes, color=color, label=text, zorder=2.5)


def _name(cell: Cell) -> tuple[str, int]:
    """With a number that tells it from the other names of its kind, so that each has a look of its own."""
    terms = cell.behavior.residues
    if cell.kind == "polynomial":
        degree = max(term.degree for term in terms if not term.side)
        order = "T" if degree == 1 else f"T^{{{degree}}}"
        symbol = r"\Theta" if cell.behavior.always and len(terms) == 1 else "O"
        return f"polynomial, ${symbol}({order})$", 2 * (degree - 1) + (symbol == "O")
    if terms and all(term.side < 0 for term in terms):
        return ("0 in the end", 2) if all(term.factor == ROOT_ZERO for term in terms) else ("tends to 0", 1)
    return cell.kind, 0


def _fill(cell: Cell, *outline: ArrayLike) -> methodcaller:
    name, variant = _name(cell)
    hatch = _OTHER_HATCHES[(variant - 1) % len(_OTHER_HATCHES)] if variant else _HATCHES[cell.kind]
    style = {"facecolor": _FILLS[cell.kind], "hatch": hatch, "edgecolor": "white", "linewidth": 0}
    return methodcaller("fill_between", *outline, label=name, **style)


def _line(cell: Cell, xs: ArrayLike, ys: ArrayLike, **markers: object) -> methodcaller:
    style = {"color": _INKS[cell.kind], "linewidth": 2, "clip_on": False, "zorder": 3}
    if cell.kind == "bounded" and all(term.side < 0 for term in cell.behavior.residues):
        style = {"color": "#A3CBE5", "linewidth": 4.5, "zorder": 1.5}
    name, variant = _name(cell)
    if variant and name != "tends to 0":
        marker = _OTHER_MARKERS[(variant - 1) % len(_OTHER_MARKERS)]
        markers |= {"marker": marker, "markersize": 6, "markevery": max(np.size(xs) // 8, 1)}
    return methodcaller("plot", xs, ys, label=name, **style, **markers)


def _ends(interval: Interval, low: float, high: float) -> Sequence[float]:
    lower, upper = interval[:2]
    return low if lower is None else _float(lower), high if upper is None else _float(upper)


def _float(value: Algebraic) -> float:
    return float(value.bounds()[0])
