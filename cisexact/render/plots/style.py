"""The pictures share one style. Lines differ in dash and marker as well as colour, so they read in grey too."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import ceil, floor, isfinite, log10, nan
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from flint import arb, fmpq
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.regions.ranges import Range
from cisexact.analysis.setting import Unanswered
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model
from cisexact.render.text import visible

Answer = TypeVar("Answer")
Size: TypeAlias = tuple[float, float] | None
"""What a picture asks of its figure, in inches."""
Drawing: TypeAlias = Callable[[Axes], Size]
"""What is left to do once a picture's numbers are known. They may be computed in a process that a timeout can stop."""
Curve: TypeAlias = Mapping[float, float]
"""The `logarithm` of a value at each place on the horizontal axis."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLORS = ("#D55E00", "#0072B2", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
MEANINGS = {"variance": "variance", "mse": "mean squared error"}
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^DvPX"
_UNBOUNDED_SPAN, _MARKS = 4, 8


class PlotSubject(NamedTuple):
    """What a picture is of. ``quantity`` is None unless the user chose one."""

    model: Model
    estimators: Sequence[Estimator]
    episodes: int = 1
    quantity: Literal["variance", "mse"] | None = None

    @property
    def title(self) -> str:
        return f"{heading(self.model)}, $T$ = {self.model.resolve_horizon()}, {self.sample}"

    @property
    def sample(self) -> str:
        return f"{self.episodes:,} episode{'s' * (self.episodes > 1)}"


def span(allowed: Range) -> tuple[fmpq, fmpq]:
    """The part of a range that is drawn."""
    low = allowed.lower if allowed.lower is not None else (allowed.upper or 0) - fmpq(_UNBOUNDED_SPAN)
    return low, allowed.upper if allowed.upper is not None else max(low, fmpq(0)) + _UNBOUNDED_SPAN


def steps_across(allowed: Range, count: int) -> list[fmpq]:
    """The middles of equal steps."""
    low, high = span(allowed)
    return [low + (high - low) * fmpq(2 * k + 1, 2 * count) for k in range(count)]


def label(name: object, length: int = 24) -> str:
    """A user's name as text: never mathematics, and not so long that it covers the picture."""
    text = visible(str(name))
    return (text if len(text) <= length else f"{text[: length - 1]}…").replace("$", r"\$")


def legend_entry(name: str) -> str:
    """An estimator's name, whole so that no two are alike. A legend would drop one that starts with an underscore."""
    text = visible(name)
    return " " * text.startswith("_") + "\n".join(label(text[at : at + 24]) for at in range(0, len(text), 24))


def heading(model: Model) -> str:
    return label(model.name, 50)


def draw_curves(ax: Axes, curves: Sequence[tuple[str, Curve]], reach: Iterable[float] = ()) -> None:
    """Markers are staggered and shrink, so that curves that coincide all show. The axis also covers ``reach``."""
    for index, (text, curve) in enumerate(curves):
        style = f"{_DASHES[index % len(_DASHES)]}{_MARKERS[index % len(_MARKERS)]}"
        (line,) = ax.plot(list(curve), list(curve.values()), style, color=color(index), label=text)
        line.set(markevery=_marked(curve, index), markersize=max(7.5 - 1.2 * index, 3.5), markerfacecolor="white")
    _log_axis(ax.yaxis, [*reach, *(y for _, curve in curves for y in curve.values())])


def _marked(curve: Curve, index: int) -> list[int]:
    """The drawn points that are nearest to evenly spaced places."""
    if not (drawn := [(x, i) for i, (x, y) in enumerate(curve.items()) if isfinite(y)]):
        return []
    first, length = drawn[0][0], drawn[-1][0] - drawn[0][0]
    places = (first + length * (k + index % 4 / 4) / _MARKS for k in range(_MARKS + 1))
    return sorted({min((abs(x - place), i) for x, i in drawn)[1] for place in places})


def color(index: int) -> str:
    return _COLORS[index % len(_COLORS)]


def logarithm(value: fmpq | Enclosure) -> float:
    """log10, at any size. It is nan, which is not drawn, unless the value is positive."""
    with working_precision(64):
        ball = value.ball() if isinstance(value, Enclosure) else arb(value)
        return float(ball.log() / arb(10).log()) if ball > 0 else nan


def _log_axis(axis: Axis, logarithms: Sequence[float]) -> None:
    """Label an axis on which logarithms are drawn, so that it works past 10^308."""
    finite = [x for x in logarithms if isfinite(x)] or [0.0]
    low, high = min(finite), max(finite)
    if high - low > 2 or max(abs(low), abs(high)) > 6:
        axis.set_major_locator(MaxNLocator(7, integer=True))
        axis.set_major_formatter(FuncFormatter(lambda x, _: f"$10^{{{x + 0:.10g}}}$"))
    else:
        steps = (1, 2, 5) if high - low > 0.7 else (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8)
        ticks = [k + log10(step) for k in range(floor(low) - 1, ceil(high) + 1) for step in steps]
        axis.set_major_locator(FixedLocator(ticks))
        axis.set_major_formatter(FuncFormatter(lambda x, _: f"{10**x:.3g}"))
        axis.axes.set_ylim(low - 0.1, high + 0.1)


def answers(
    estimators: Sequence[Estimator], answer: Callable[[Estimator], Answer]
) -> tuple[dict[str, Answer], list[str]]:
    """Each estimator's answer, and the names of those that have none. If none has, that is the error."""
    found = {one.name: Unanswered.attempt(one.name, partial(answer, one)) for one in estimators}
    missing = [one for one in found.values() if isinstance(one, Unanswered)]
    if len(missing) == len(found):
        raise missing[0].error
    kept = {name: one for name, one in found.items() if not isinstance(one, Unanswered)}
    return kept, [one.estimator for one in missing]


def finish(ax: Axes, title: str, x: str, y: str, missing: Sequence[str] = ()) -> None:
    """Titles, and a legend outside the Axes, where it covers nothing."""
    ax.set_title(title + (f" (no answer for {', '.join(map(legend_entry, missing))})" if missing else ""), fontsize=11)
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    entries = defaultdict[str, dict[type, Artist]](dict)  # A region and a line that mean the same share one entry.
    for handle, text in zip(*ax.get_legend_handles_labels(), strict=True):
        entries[text][type(handle)] = handle
    if handles := [tuple(sorted(kinds.values(), key=Artist.get_zorder)) for kinds in entries.values()]:
        ax.legend(
            handles, entries, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9, handlelength=3
        )
