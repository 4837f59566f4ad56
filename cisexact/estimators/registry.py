"""From what users write to estimators."""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from cisexact.errors import InputError, suggestion
from cisexact.estimators.approximate import ASIS
from cisexact.estimators.classical import IS, ON, PDIS, SIS
from cisexact.estimators.conditional import RCIS
from cisexact.estimators.doubly_robust import DR, DRL
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.normalized import WIS, WPDIS
from cisexact.estimators.sope import sope

EstimatorLike: TypeAlias = str | Estimator | Callable[[Episode], Any]

DEFAULT_ESTIMATORS = ("IS", "PDIS", "SIS", "ON")
_BUILT_IN = {estimator.name: estimator for estimator in (IS, PDIS, SIS, ON, RCIS, ASIS, DR, DRL, WIS, WPDIS)}
NAMES = (*_BUILT_IN, "SOPE:n")


def resolve(estimator: EstimatorLike) -> Estimator:
    """An estimator from its name, in any letter case, or from a function of an episode."""
    if isinstance(estimator, Estimator):
        return estimator
    if callable(estimator):
        return Estimator(getattr(estimator, "__name__", "estimator"), estimator)
    if not isinstance(estimator, str):
        raise InputError(f"the estimator {estimator!r} is not a name, an Estimator or a function of an episode")
    name = estimator.strip().upper()
    if name.startswith("SOPE"):
        if not (steps := re.fullmatch(r"SOPE\s*:\s*([0-9]{1,18})", name)):
            raise InputError(f"the estimator {estimator!r:.60} needs a whole number of steps, as in SOPE:2")
        return sope(int(steps[1]))
    if name in ("CIS", "ECIS"):
        raise InputError(f"{name} needs a statistic: in Python, use conditional_is or extended_conditional_is")
    if name not in _BUILT_IN:
        raise InputError(f"unknown estimator {estimator!r:.60}. {suggestion(name, NAMES)}")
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
        raise InputError(f"no estimator is named; choose from {', '.join(NAMES)}")
    return tuple(found.values())
