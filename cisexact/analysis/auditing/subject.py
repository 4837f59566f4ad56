"""A user's estimator: how it is called, and how its answers are compared with a reference's."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from numbers import Rational, Real
from typing import Any, Literal, TypeAlias, get_args

from cisexact.algebra.numbers.exact import RationalFunction, to_exact, to_python
from cisexact.engines.paths.enumeration import estimates
from cisexact.engines.paths.replay import statistic_of
from cisexact.engines.paths.trajectories import Trajectory
from cisexact.errors import InputError, suggestion
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Estimator, blaming
from cisexact.model.model import Model

Inputs: TypeAlias = Literal["episode", "episodes", "arrays"]

TOLERANCE = 1e-9
_NUMBERS = ("rewards", "target_probabilities", "behavior_probabilities")


@dataclass(frozen=True)
class Subject:
    """``function`` on samples from one model. A function of one episode is averaged over the sample."""

    function: Callable[[Any], Any]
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

    def __call__(self, sample: Sequence[Episode]) -> Any:
        """A ``Fraction``, a rational function, or a ``float``."""
        with blaming(self.name, lambda: f"on {describe(sample)}"):
            if self.inputs == "arrays":
                return _number(self.function(self._padder.arrays(self._padder.log(sample))))
            given = [_in_floats(episode) if self.floats else episode for episode in sample]
            if self.inputs == "episodes":
                return _number(self.function(given))
            return sum(_number(self.function(episode)) for episode in given) / len(given)

    @cached_property
    def _padder(self) -> Any:
        from cisexact.analysis.auditing.padded import Padder

        return Padder(self.model, self.horizon)


def reference_on(reference: Estimator, paths: Sequence[Trajectory]) -> Callable[[Sequence[int]], Any]:
    """The exact estimate from the paths with these numbers."""
    if (batch := reference.batch) is not None:
        outcomes = [statistic_of(batch.statistic, path.episode) for path in paths]
        return lambda drawn: to_python(to_exact(batch.combine(list(Counter(outcomes[i] for i in drawn).items()))))
    values = estimates(reference, paths)
    return lambda drawn: sum(values[i] for i in drawn) / len(drawn)


def agrees(found: Any, expected: Any, tolerance: float) -> bool:
    """Exactly; or for a float, to within ``tolerance`` times the larger of 1 and what is expected."""
    if not isinstance(found, float):
        return bool(found == expected)
    if isinstance(expected, RationalFunction) or not math.isfinite(found):
        return False
    return bool(abs(Fraction(found) - expected) <= Fraction(tolerance) * max(1, abs(expected)))


def describe(sample: Sequence[Episode]) -> str:
    texts = [text if len(text := one.describe()) < 200 else f"{text[:60]} ... ({len(one)} steps)" for one in sample]
    return f"the episode{'s' * (len(sample) > 1)} {' and '.join(texts)}"


def _number(value: Any) -> Any:
    if getattr(value, "shape", None) in ((), (1,)):  # NumPy's and PyTorch's scalars.
        value = value.item()
    if isinstance(value, Real) and not isinstance(value, Rational):
        return float(value)
    return to_python(to_exact(value))


def _in_floats(episode: Episode) -> Episode:
    exact = episode.marginal_ratio
    columns: dict[str, Any] = {name: tuple(map(float, getattr(episode, name))) for name in _NUMBERS}
    ratio = exact and (lambda *visit: float(exact(*visit)))
    return replace(episode, **columns, discount=float(episode.discount), marginal_ratio=ratio)
