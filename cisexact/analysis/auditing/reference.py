"""An audit compares an estimator with a reference, which is evaluated on the same samples and the same Q."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias, cast

from cisexact.analysis.auditing.subject import AuditSubject, Dataset, Inputs, Output, mean_output, read_output
from cisexact.engines.paths.enumeration import estimates
from cisexact.engines.paths.replay import statistic_reader
from cisexact.engines.paths.trajectories import Trajectory
from cisexact.errors import InputError
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve
from cisexact.model.model import Model
from cisexact.model.parts.tables import PolicyRole

ReferenceLike: TypeAlias = str | Estimator | Callable[[Any], object]


class Reference(NamedTuple):
    """``pools`` is true if it may divide by a sum over the episodes, which can be 0."""

    name: str
    on: Callable[[Dataset], Output]
    pools: bool


def traits_of(reference: ReferenceLike) -> Estimator:
    """For its name and traits alone, since a function here need not be one of an episode."""
    return resolve(cast(EstimatorLike, reference))


def policy_of(reference: ReferenceLike | None) -> PolicyRole:
    return "behavior" if reference is None else traits_of(reference).policy


def reference_on(
    reference: ReferenceLike, model: Model, horizon: int, inputs: Inputs, paths: Callable[[], list[Trajectory]]
) -> Reference:
    """``paths()`` lists every path, which only a conditional estimator needs."""
    if callable(reference):
        return _function(AuditSubject(reference, model, horizon, inputs, floats=False))
    if inputs == "arrays" and not model.has_table("q_estimate"):
        model = model.replace(q_estimate={"*": 0})  # That is the Q in the arrays.
    estimator = resolve(reference).on(model, horizon)
    known: dict[Episode, Hashable] = {}
    if estimator.conditioning:
        known = {path.episode: value for path, value in zip(paths(), estimates(estimator, paths()), strict=True)}
    statistic = statistic_reader(estimator.batch.statistic) if estimator.batch else None
    by_identity: dict[int, tuple[Episode, Hashable]] = {}

    def summary(episode: Episode) -> Hashable:
        if id(episode) not in by_identity:  # Hashing an episode would cost more than the rest of the audit.
            if statistic:
                value = statistic(episode)
            elif estimator.conditioning:
                value = known.get(episode)
            else:
                (value,) = estimates(estimator, [Trajectory(episode, Fraction(1), Fraction(1))])
            by_identity[id(episode)] = episode, value
        return by_identity[id(episode)][1]

    def on(sample: Dataset) -> Output:
        if estimator.batch:
            return read_output(estimator.batch.combine(list(Counter(map(summary, sample)).items())))
        return mean_output([read_output(summary(episode)) for episode in sample])

    return Reference(estimator.name, on, estimator.batch is not None)


def _function(widest: AuditSubject) -> Reference:
    """A function may take one episode, a list of them, or arrays. It is given the first form that it accepts."""
    forms = [replace(widest, inputs=inputs) for inputs in dict.fromkeys(("episode", "episodes", widest.inputs))]

    def on(sample: Dataset) -> Output:
        try:
            return forms[0](sample)
        except InputError as error:
            if isinstance(error.__cause__, ZeroDivisionError):
                return read_output(None)
            if len(forms) == 1 or not isinstance(error.__cause__, TypeError | AttributeError):
                raise
        del forms[0]
        return on(sample)

    return Reference(widest.name, on, pools=False)
