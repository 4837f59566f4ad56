"""This module calls the estimator under audit, and decides how closely its answers should agree with exact ones."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Rational, Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, get_args

from cisexact.algebra.numbers.exact import Number, RationalFunction, to_exact, to_fraction, to_python
from cisexact.algebra.printing.formatting import shorten
from cisexact.caching import cached_property
from cisexact.errors import InputError, suggestion
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import blaming
from cisexact.model.model import Model

if TYPE_CHECKING:
    from cisexact.analysis.auditing.padded import Padder

Inputs: TypeAlias = Literal["episode", "episodes", "arrays"]
Dataset: TypeAlias = tuple[Episode, ...]

_NUMBERS = ("rewards", "target_probabilities", "behavior_probabilities")
_WIDTHS = {"float32": 32, "float16": 16, "bfloat16": 16}
_TOLERANCES = {64: 1e-9, 32: 1e-4, 16: 5e-2}


class Output(NamedTuple):
    """What a function returned: one number, or a vector. ``width`` is the size of its floats, by their type."""

    numbers: tuple[Number, ...]
    width: int = 64

    @property
    def is_rounded(self) -> bool:
        return any(isinstance(number, float) for number in self.numbers)

    @property
    def value(self) -> Number | tuple[Number, ...]:
        return self.numbers[0] if len(self.numbers) == 1 else self.numbers


class Difference(NamedTuple):
    """Episodes on which the estimator gives ``found`` and the reference ``expected``."""

    episodes: Dataset
    found: Number | tuple[Number, ...]
    expected: Number | tuple[Number, ...]

    def __str__(self) -> str:
        return f"on {describe(self.episodes)} it gives {_shown(self.found)}, not {_shown(self.expected)}"


@dataclass(frozen=True)
class AuditSubject:
    """``function`` on samples from one model. A function of one episode is averaged over the sample."""

    function: Callable[[Any], object]
    model: Model
    horizon: int
    inputs: Inputs
    floats: bool

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"the estimator is {self.function!r:.60}; expected a function, before the model")
        if self.inputs not in get_args(Inputs):
            raise InputError(f"unknown inputs {self.inputs!r}. {suggestion(self.inputs, get_args(Inputs))}")
        if self.floats and self.model.free_parameters:
            raise InputError("floats need a value for every parameter; use Model.at")

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", "estimator"))

    def __call__(self, sample: Dataset) -> Output:
        with blaming(self.name, lambda: f"on {describe(sample)}"):
            if self.inputs == "arrays":
                return read_output(self.function(self._padder.arrays(self._padder.log(sample))))
            given = [_in_floats(episode) if self.floats else episode for episode in sample]
            if self.inputs == "episodes":
                return read_output(self.function(given))
            return mean_output([read_output(self.function(episode)) for episode in given])

    @cached_property
    def _padder(self) -> "Padder":
        from cisexact.analysis.auditing.padded import Padder

        return Padder(self.model, self.horizon)


def read_output(value: object) -> Output:
    """A number or a vector, of Python, NumPy or PyTorch. None stands for no answer, as NaN does."""
    width = _WIDTHS.get(str(getattr(value, "dtype", "")).rpartition(".")[2], 64)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple) and value:
        parts = [read_output(part) for part in value]
        return Output(tuple(x for part in parts for x in part.numbers), min(width, *(part.width for part in parts)))
    if value is None or (isinstance(value, Real) and not isinstance(value, Rational)):
        return Output((math.nan if value is None else float(value),), width)
    return Output((to_python(to_exact(value)),))


def as_fraction(number: Number) -> Fraction:
    """A finite number that holds no parameter. A float is the fraction that it stores."""
    return Fraction(number) if isinstance(number, int | float | Fraction) else to_fraction(to_exact(number))


def mean_output(outputs: Sequence[Output]) -> Output:
    columns = zip(*(one.numbers for one in outputs), strict=True)
    return Output(tuple(sum(column) / len(outputs) for column in columns), min(one.width for one in outputs))


def tolerance_for(outputs: Iterable[Output], given: float | None) -> float:
    """The given tolerance, or the one that suits the precision of these outputs."""
    if given is not None:
        if not 0 <= given < 1:
            raise InputError(f"the tolerance is {given!r}; expected at least 0 and less than 1")
        return given
    width, bits = 64, 0
    for output in outputs:
        width = min(width, output.width)
        for number in output.numbers:
            if isinstance(number, float) and math.isfinite(number):
                bits = max(bits, math.frexp(number)[0].as_integer_ratio()[0].bit_length())
    # float(x) hides that x was a float32, but its digits then stop at 24 bits. Far fewer are just a simple fraction.
    return _TOLERANCES[min(width, 32 if 20 < bits <= 24 else 64)]


def agrees(found: Output, expected: Output, tolerance: float, scale: Number = 1) -> bool:
    """Exactly; or for floats, to within ``tolerance`` times the larger of ``scale`` and what is expected."""

    def close(x: Number, y: Number) -> bool:
        if not isinstance(x, float) and not isinstance(y, float):
            return bool(x == y)
        if any(isinstance(z, RationalFunction) or (isinstance(z, float) and not math.isfinite(z)) for z in (x, y)):
            return False
        return abs(as_fraction(x) - as_fraction(y)) <= Fraction(tolerance) * as_fraction(max(scale, abs(y)))

    return len(found.numbers) == len(expected.numbers) and all(map(close, found.numbers, expected.numbers))


def describe(sample: Dataset) -> str:
    texts = [text if len(text := one.describe()) < 200 else f"{text[:60]} ... ({len(one)} steps)" for one in sample]
    marked = (f"{text} (cut off)" if one.truncated else text for text, one in zip(texts, sample, strict=True))
    return f"the episode{'s' * (len(sample) > 1)} {' and '.join(marked)}"


def _shown(value: Number | tuple[Number, ...]) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_shown, value))})"
    if isinstance(value, float):
        return repr(value)
    text = shorten(to_exact(value))
    return f"{text} ~ {float(value):.10g}" if isinstance(value, Fraction) and value.denominator > 1_000 else text


def _in_floats(episode: Episode) -> Episode:
    exact = episode.marginal_ratio
    columns: dict[str, Any] = {name: tuple(map(float, getattr(episode, name))) for name in _NUMBERS}
    ratio = exact and (lambda *visit: float(as_fraction(exact(*visit))))
    return replace(episode, **columns, discount=float(as_fraction(episode.discount)), marginal_ratio=ratio)
