"""The true mean, bias and variance of anyone's estimator, with no sampling noise."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

from cisexact.algebra.numbers.exact import Exact, to_exact, to_python, total
from cisexact.algebra.printing.formatting import shorten
from cisexact.analysis.auditing.subject import TOLERANCE, Inputs, Subject, agrees, describe, reference_on
from cisexact.analysis.moments.solver import Solver
from cisexact.analysis.setting import coverage_cautions, positive_integer, warn
from cisexact.errors import InputError, LimitError
from cisexact.estimators.classical import IS
from cisexact.estimators.episode import Episode
from cisexact.estimators.registry import EstimatorLike, resolve
from cisexact.model.io.loading import ModelSource
from cisexact.progress import track
from cisexact.result import Result

MAX_SAMPLES = 200_000
FIELDS = ("mean", "bias", "variance", "mse")


class Difference(NamedTuple):
    """Episodes on which the estimator gives ``found`` and the reference ``expected``."""

    episodes: tuple[Episode, ...]
    found: Any
    expected: Any

    def __str__(self) -> str:
        found = repr(self.found) if isinstance(self.found, float) else shorten(to_exact(self.found))
        return f"on {describe(self.episodes)} it gives {found}, not {shorten(to_exact(self.expected))}"


def _field(name: str) -> property:
    def convert(self: "Audit") -> Any:
        from cisexact.algebra.expressions.symbolic import to_sympy

        value = self.moments[name]
        return value if isinstance(value, float) else to_sympy(value)

    return property(convert)


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """The moments are SymPy objects. If the estimator returned any float they are floats, ``tolerance`` is set, and
    ``unbiased`` and ``matches`` hold to within it. ``difference`` is the smallest sample on which a reference
    differs."""

    estimator: str
    model_name: str
    horizon: int
    episodes: int
    samples: int
    moments: dict[str, Exact | float]
    unbiased: bool
    tolerance: float | None
    reference: str | None
    difference: Difference | None

    value, mean, bias, variance, mse = (_field(name) for name in ("value", *FIELDS))

    @property
    def matches(self) -> bool | None:
        """Whether it equals the reference on every sample. None if there is no reference."""
        return None if self.reference is None else self.difference is None

    def to_dict(self) -> dict[str, Any]:
        fields = ("estimator", "horizon", "episodes", "samples", "unbiased", "tolerance", "reference", "matches")
        return (
            {"model": self.model_name, "exact": self.tolerance is None}
            | {name: str(value) for name, value in self.moments.items()}
            | {name: getattr(self, name) for name in fields}
            | {"difference": self.difference and str(self.difference)}
        )


def audit(
    estimator: Callable[[Any], Any],
    model: ModelSource,
    reference: EstimatorLike | None = None,
    *,
    horizon: int | None = None,
    episodes: int = 1,
    inputs: Inputs = "episode",
    floats: bool = False,
    tolerance: float = TOLERANCE,
) -> Audit:
    """Run ``estimator`` on every sample of ``episodes`` episodes, in every order, and weigh it by the exact
    probability.

    ``inputs`` says what it takes: one `Episode`, a list of them, or a dict of flat padded arrays. Episodes hold
    fractions unless ``floats``; arrays always hold floats.

    >>> audit(lambda episode: sum(episode.rewards), "theorem-6-bandit").bias
    -1/4
    """
    solver, count = Solver(model, horizon), positive_integer("episodes", episodes)
    if not 0 <= tolerance < 1:
        raise InputError(f"the tolerance is {tolerance!r}; expected at least 0 and less than 1")
    subject = Subject(estimator, solver.model, solver.horizon, inputs, floats)
    standard = None if reference is None else resolve(reference).on(solver.model, solver.horizon)
    policy = (standard or IS).policy
    paths = sorted((path for path in solver.paths if path.probability_under(policy)), key=lambda p: len(p.episode))
    if count * math.log(len(paths)) > math.log(MAX_SAMPLES) or count > 1_000:
        raise LimitError(
            f"{count:,} episodes from {len(paths):,} paths make over {MAX_SAMPLES:,} samples. "
            "Use fewer episodes or a shorter horizon"
        )
    warn(coverage_cautions(solver.model, solver.horizon, [standard or IS]))
    expected = standard and reference_on(standard, paths)
    drawn = sorted(product(range(len(paths)), repeat=count), key=lambda one: sum(len(paths[i].episode) for i in one))
    law, difference = [], None
    for numbers in track(drawn, f"Auditing {subject.name}", len(drawn)):
        sample = tuple(paths[i].episode for i in numbers)
        law.append((found := subject(sample), math.prod(paths[i].probability_under(policy) for i in numbers)))
        if expected and difference is None and not agrees(found, wanted := expected(numbers), tolerance):
            difference = Difference(sample, found, wanted)
    rounded, value = any(isinstance(found, float) for found, _ in law), to_python(solver.value)
    if rounded and solver.model.free_parameters:
        raise InputError(f"{subject.name} returns floats, which need a value for every parameter; use Model.at")
    moments = _moments(law, value, rounded)
    unbiased = agrees(moments["mean"], value, tolerance) if rounded else not moments["bias"]
    sizes = solver.model.name, solver.horizon, count, len(law)
    stated = tolerance if rounded else None
    return Audit(subject.name, *sizes, moments, unbiased, stated, standard.name if standard else None, difference)


def _moments(law: Sequence[tuple[Any, Any]], value: Any, rounded: bool) -> dict[str, Exact | float]:
    """Floats are summed as the fractions that they are, so the only rounding is the estimator's own and the last."""
    if rounded and not all(math.isfinite(found) and abs(found) < 1e150 for found, _ in law):
        return {"value": to_exact(value), **dict.fromkeys(FIELDS, math.nan)}
    exact = [(Fraction(found) if rounded else found, chance) for found, chance in law]
    mean = total(found * chance for found, chance in exact)
    variance = total(found**2 * chance for found, chance in exact) - mean**2
    found = zip(FIELDS, (mean, mean - value, variance, variance + (mean - value) ** 2), strict=True)
    return {"value": to_exact(value)} | {name: float(x) if rounded else to_exact(x) for name, x in found}
