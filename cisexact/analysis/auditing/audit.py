"""An audit finds the true mean, bias and variance of anyone's estimator, with no sampling noise."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import Any, TypeAlias

from cisexact import budget
from cisexact.algebra.expressions.symbolic import to_sympy
from cisexact.algebra.numbers.exact import Exact, Number, to_exact, to_python, total
from cisexact.analysis.auditing.reference import ReferenceLike, policy_of, reference_on
from cisexact.analysis.auditing.subject import (
    AuditSubject,
    Dataset,
    Difference,
    Inputs,
    Output,
    agrees,
    as_fraction,
    read_output,
    tolerance_for,
)
from cisexact.analysis.setting import coverage_cautions, positive_integer, warn
from cisexact.deadline import timed
from cisexact.engines.paths.trajectories import Trajectory
from cisexact.engines.plan import step_by_step
from cisexact.engines.solver import Solver
from cisexact.errors import InputError, LimitError
from cisexact.estimators.builtin.classical import IS
from cisexact.estimators.settings import setting
from cisexact.model.io.entries import is_sympy
from cisexact.model.loading import ModelSource
from cisexact.model.model import Model
from cisexact.model.parts.tables import PolicyRole
from cisexact.progress import track
from cisexact.result import Result

_STEPS_SIZED = 100
FIELDS = ("mean", "bias", "variance", "mse")

MomentValue: TypeAlias = Exact | float


def _field(name: str) -> property:
    def convert(self: "Audit") -> object:
        found = tuple(x if isinstance(x := part[name], float) else to_sympy(x) for part in self.components)
        return found if isinstance(self.moments[name], tuple) else found[0]

    return property(convert)


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """What `audit` found.

    Attributes
    ----------
    value, mean, bias, variance, mse
        SymPy objects, or floats if the estimator returned any. For a vector each is a tuple, by component.
    unbiased, matches : bool
        Whether the mean is the value, and whether the estimator equals the reference on every sample.
    tolerance : float or None
        Within what those two hold. None if all is exact.
    difference
        The smallest sample on which the reference differs, if there is one.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.audit(lambda episode: episode.discounted_return, "coin", "IS").matches
    False
    """

    estimator: str
    model_name: str
    horizon: int
    episodes: int
    samples: int
    moments: dict[str, MomentValue | tuple[MomentValue, ...]]
    unbiased: bool
    tolerance: float | None
    reference: str | None
    difference: Difference | None
    has_own_truth: bool = False

    value, mean, bias, variance, mse = (_field(name) for name in ("value", *FIELDS))

    @property
    def components(self) -> list[dict[str, MomentValue]]:
        """The moments of each component of a vector, or of the one number."""
        columns = (one if isinstance(one, tuple) else (one,) for one in self.moments.values())
        return [dict(zip(self.moments, row, strict=True)) for row in zip(*columns, strict=True)]

    @property
    def matches(self) -> bool | None:
        """Whether it equals the reference on every sample. None if there is no reference."""
        return None if self.reference is None else self.difference is None

    def _failed_test(self) -> str | None:
        return ".matches" if self.matches is False else None if self.unbiased else ".unbiased"

    def to_dict(self) -> dict[str, Any]:
        fields = ("estimator", "horizon", "episodes", "samples", "unbiased", "tolerance", "reference", "matches")
        return (
            {"model": self.model_name, "exact": self.tolerance is None}
            | {name: list(map(str, x)) if isinstance(x, tuple) else str(x) for name, x in self.moments.items()}
            | {name: getattr(self, name) for name in fields}
            | {"difference": self.difference and str(self.difference)}
        )


@timed
def audit(
    estimator: Callable[[Any], object],
    model: ModelSource,
    reference: ReferenceLike | None = None,
    *,
    horizon: int | None = None,
    episodes: int = 1,
    inputs: Inputs = "episode",
    floats: bool = False,
    tolerance: float | None = None,
    truth: object = None,
    ordered: bool = True,
    timeout: float | None = None,
) -> Audit:
    """The true mean, bias and variance of a function, from its value on every sample and the exact probability.

    Parameters
    ----------
    estimator : callable
        It returns a number or a vector.
    model : Model, or anything that `load` takes
    reference : str, Estimator or callable, optional
        What it should equal on each sample. A function may take one episode, a list of them, or the arrays.
    horizon, episodes : int
        The steps in an episode, and the episodes in a sample.
    inputs : {"episode", "episodes", "arrays"}
        What it takes: one `Episode`, a list of them, or a dict of flat padded arrays.
    floats : bool
        Whether episodes hold floats in place of fractions. Arrays always do.
    tolerance : float, optional
        Floats agree within this times the larger of 1 and the reference. By default it suits their precision, and
        the 1 shrinks to the largest reward, Q or output if all are smaller.
    truth : number or vector, optional
        What the bias is measured against, in place of the target policy's value.
    ordered : bool
        False says that the order of the episodes does not matter, so that each multiset is tried once.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

    Returns
    -------
    Audit
        It takes one call for each sample, of which there may be 200,000.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.audit(lambda episode: sum(episode.rewards), "theorem-6-bandit").bias
    -1/4
    >>> cx.audit(lambda episode: [episode.ratios[0], 2], "coin", truth=[1, 0]).bias
    (0, 2)
    """
    solver, count = Solver(model, horizon), positive_integer("episodes", episodes)
    tolerance_for((), tolerance)
    subject, policy = AuditSubject(estimator, solver.model, solver.horizon, inputs, floats), policy_of(reference)
    target = read_output(to_python(solver.value)) if truth is None else _read_truth(truth, solver.model)
    try:
        paths = solver.paths
    except LimitError as error:
        raise budget.refusal(f"{error} {step_by_step(subject.name)} cisexact.moments then gives its bias") from None
    drawn = all_samples(paths, policy, count, ordered=ordered, symmetric=inputs == "episode")
    warn(coverage_cautions(solver.model, solver.horizon, [IS] if policy == "behavior" else []))
    found = [subject(sample) for sample, _ in track(drawn, f"Auditing {subject.name}")]
    within, name, difference = tolerance_for(found, tolerance), None, None
    unit = _unit(solver.model, solver.horizon, found) if tolerance is None else 1
    if reference is not None:
        name, expected, _ = reference_on(reference, solver.model, solver.horizon, inputs, lambda: paths)
        pairs = ((sample, one, expected(sample)) for (sample, _), one in zip(drawn, found, strict=True))
        differences = (Difference(s, a.value, b.value) for s, a, b in pairs if not agrees(a, b, within, unit))
        difference = next(differences, None)
    rounded = any(one.is_rounded for one in (target, *found))
    if rounded and solver.model.free_parameters:
        raise InputError(f"{subject.name} returns floats, which need a value for every parameter; use Model.at")
    values, chances = _for_each_component(target, found, subject.name), [chance for _, chance in drawn]
    parts = [_moments([one.numbers[i] for one in found], chances, x, rounded) for i, x in enumerate(values)]
    means = Output(tuple(x if isinstance(x := part["mean"], float) else to_python(x) for part in parts))
    moments: dict[str, MomentValue | tuple[MomentValue, ...]]
    moments = {**parts[0]} if len(parts) == 1 else {key: tuple(part[key] for part in parts) for key in parts[0]}
    sizes = solver.model.name, solver.horizon, count, len(drawn)
    unbiased, stated = agrees(means, Output(values), within, unit), within if rounded else None
    return Audit(subject.name, *sizes, moments, unbiased, stated, name, difference, truth is not None)


def all_samples(
    paths: Sequence[Trajectory], policy: PolicyRole, count: int, *, ordered: bool = True, symmetric: bool = False
) -> list[tuple[Dataset, Number]]:
    """Each sample with its probability, the shortest first. A ``symmetric`` estimator gets multisets if need be."""
    taken = sorted((path for path in paths if path.probability_under(policy)), key=lambda path: len(path.episode))
    budget.at_most(count, budget.AUDIT_EPISODES, "episodes", "a sample of an audit", "use fewer episodes")
    tuples, multisets = len(taken) ** count, math.comb(len(taken) + count - 1, count)
    ordered = ordered and not (symmetric and tuples > budget.AUDIT_SAMPLES)
    remedies = ["pass ordered=False if the order of the episodes does not matter"] * (multisets <= budget.AUDIT_SAMPLES)
    amount = tuples if ordered else multisets
    budget.at_most(
        amount, budget.AUDIT_SAMPLES, "samples", "the audit", *remedies, "use fewer episodes or a shorter horizon"
    )
    numbers, found = range(len(taken)), []
    for drawn in product(numbers, repeat=count) if ordered else combinations_with_replacement(numbers, count):
        repeats = Counter(drawn)
        orders = 1 if ordered else math.factorial(count) // math.prod(map(math.factorial, repeats.values()))
        chance = orders * math.prod(taken[i].probability_under(policy) ** k for i, k in repeats.items())
        found.append((tuple(taken[i].episode for i in drawn), chance))
    return sorted(found, key=lambda pair: sum(map(len, pair[0])))


def _unit(model: Model, horizon: int, found: Sequence[Output]) -> Number:
    """What floats err against, at most 1. Against 1 itself, any answer would pass on a model of tiny rewards."""
    if model.free_parameters or not any(one.is_rounded for one in found):
        return 1
    sizes = [abs(x) for one in found for x in one.numbers if not isinstance(x, float) or math.isfinite(x)]
    rewards = []
    for t in range(1, horizon + 1 if model.depends_on_step else 2):
        if max(sizes, default=0) >= 1 or t > _STEPS_SIZED:
            return 1
        for state, choices in enumerate(model.table(t)):
            rewards += [abs(to_python(move.reward)) for one in choices for move in one.outcomes]
            for one in choices if model.has_table("q_estimate") else ():
                with suppress(InputError):  # A table may have gaps.
                    sizes.append(abs(to_python(model.lookup("q_estimate", t, state, one.action))))
    return min(1, max(*rewards, *sizes, 0)) if any(rewards) else 1


def _read_truth(truth: object, model: Model) -> Output:
    def entry(x: object) -> object:
        if isinstance(x, str) or (is_sympy(x) and not hasattr(x, "tolist")):
            return setting(x, model)
        x = x.tolist() if hasattr(x, "tolist") else x
        return list(map(entry, x)) if isinstance(x, list | tuple) else x

    try:
        found = read_output(entry(truth))
    except TypeError:
        found = read_output(None)
    if not all(math.isfinite(x) for x in found.numbers if isinstance(x, float)):
        raise InputError(f"truth is {truth!r:.60}; expected a finite number or a vector of them")
    return found


def _for_each_component(truth: Output, found: Sequence[Output], name: str) -> tuple[Number, ...]:
    """The truth for each component of the outputs."""
    sizes = sorted({len(one.numbers) for one in found})
    if len(sizes) > 1:
        raise InputError(f"{name} returns {sizes[0]} numbers on some samples, and {sizes[-1]} on others")
    if len(truth.numbers) not in (1, sizes[0]):
        raise InputError(f"truth has {len(truth.numbers)} numbers, and {name} returns {sizes[0]}")
    return truth.numbers * (sizes[0] // len(truth.numbers))


def _moments(
    found: Sequence[Number], chances: Sequence[Number], value: Number, rounded: bool
) -> dict[str, MomentValue]:
    """Floats are summed as the fractions that they are, so the only rounding is the estimator's own and the last."""
    shown = {"value": value if isinstance(value, float) else to_exact(value)}
    if rounded:
        if not all(abs(x) < 1e150 for x in found):  # NaN fails this too.
            return shown | dict.fromkeys(FIELDS, math.nan)
        found, value = list(map(as_fraction, found)), as_fraction(value)
    mean = total(x * chance for x, chance in zip(found, chances, strict=True))
    variance = total(x**2 * chance for x, chance in zip(found, chances, strict=True)) - mean**2
    moments = zip(FIELDS, (mean, mean - value, variance, variance + (mean - value) ** 2), strict=True)
    return shown | {name: float(as_fraction(x)) if rounded else to_exact(x) for name, x in moments}
