"""From what users write to estimators."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from cisexact.errors import InputError, suggestion
from cisexact.estimators.classical import IS, ON, PDIS, SIS
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Estimator

EstimatorLike: TypeAlias = str | Estimator | Callable[[Episode], Any]

DEFAULT_ESTIMATORS = ("IS", "PDIS", "SIS", "ON")
_BUILT_IN = {estimator.name: estimator for estimator in (IS, PDIS, SIS, ON)}


def resolve(estimator: EstimatorLike) -> Estimator:
    """An estimator from its name, in any letter case, or from a function of an episode."""
    if isinstance(estimator, Estimator):
        return estimator
    if callable(estimator):
        return Estimator(getattr(estimator, "__name__", "estimator"), estimator)
    if not isinstance(estimator, str):
        raise InputError(f"the estimator {estimator!r} is not a name, an Estimator or a function of an episode")
    if (name := estimator.strip().upper()) not in _BUILT_IN:
        raise InputError(f"unknown estimator {estimator!r}. {suggestion(name, _BUILT_IN)}")
    return _BUILT_IN[name]


def resolve_all(estimators: EstimatorLike | Iterable[EstimatorLike] | None) -> tuple[Estimator, ...]:
    """Several estimators, each once: the defaults for None, and ``"IS,PDIS"`` as on the command line."""
    if estimators is None:
        estimators = DEFAULT_ESTIMATORS
    elif isinstance(estimators, str):
        estimators = [name for name in estimators.split(",") if name.strip()]
    elif not isinstance(estimators, Iterable):
        estimators = [estimators]
    found: dict[str, Estimator] = {}
    for estimator in map(resolve, estimators):
        if found.setdefault(estimator.name, estimator) != estimator:
            raise InputError(f"two different estimators are named {estimator.name!r}; give each its own name")
    if not found:
        raise InputError(f"no estimator is named; choose from {', '.join(_BUILT_IN)}")
    return tuple(found.values())
