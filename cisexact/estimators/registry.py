"""The registry turns the names and functions that users give into estimators."""

import re
from collections.abc import Callable, Iterable
from typing import TypeAlias

from cisexact.algebra.numbers.exact import Number
from cisexact.errors import InputError, suggestion
from cisexact.estimators.builtin.approximate import ASIS
from cisexact.estimators.builtin.classical import IS, ON, PDIS, SIS
from cisexact.estimators.builtin.clipped import clip, tis
from cisexact.estimators.builtin.conditional import RCIS
from cisexact.estimators.builtin.doubly_robust import DR, DRL
from cisexact.estimators.builtin.normalized import WDR, WIS, WPDIS
from cisexact.estimators.builtin.sope import sope
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Estimator

EstimatorLike: TypeAlias = str | Estimator | Callable[[Episode], Number]

DEFAULT_ESTIMATORS = ("IS", "PDIS", "SIS", "ON")
_BUILT_IN = {estimator.name: estimator for estimator in (IS, PDIS, SIS, ON, RCIS, ASIS, DR, DRL, WIS, WPDIS, WDR)}
NAMES = (*_BUILT_IN, "SOPE:n", "TIS:c", "CLIP:c")

_OTHER_NAMES = {
    "IS": "OIS IPS IPW TRAJECTORYIS TRAJECTORYWISEIS TRAJIS ORDINARYIS LR",
    "PDIS": "STEPIS STEPWISEIS PERDECISIONIS PERSTEPIS PDIPS",
    "SIS": "MIS MARGINALIS MARGINALIZEDIS MARGINALISEDIS SAMIS STATEACTIONMARGINALIS",
    "ON": "MC MONTECARLO ONPOLICY",
    "ASIS": "DICE DUALDICE GENDICE MWL",
    "DR": "AIPW DOUBLYROBUST",
    "DRL": "MDR MARGINALDR SAMDR STATEACTIONMARGINALDR",
    "WIS": "SNIS SNIPS SNIPW SNTIS HAJEK WEIGHTEDIS SELFNORMALIZEDIS SELFNORMALISEDIS",
    "WPDIS": "SNPDIS PDWIS CWPDIS STEPWIS STEPWISEWIS",
    "WDR": "SNDR WEIGHTEDDR",
    "TIS:c": "TRUNCATED TRUNCATEDIS CAPPED CAPPEDIS CIPS CLIPPEDIS CLIPPEDIPS",
    "CLIP:c": "CLIPPED CLIPPEDPDIS",
}
_MEANT = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
"""Papers differ on some of these, so they are suggested and not accepted."""
_GRADIENTS = {"REINFORCE": "IS", "GPOMDP": "PDIS"}


def resolve(estimator: EstimatorLike) -> Estimator:
    """An estimator from its name, in any letter case, or from a function of an episode."""
    if isinstance(estimator, Estimator):
        return estimator
    if callable(estimator):
        return Estimator(getattr(estimator, "__name__", "estimator"), estimator)
    if not isinstance(estimator, str):
        raise InputError(f"the estimator {estimator!r:.60} is not a name, an Estimator or a function of an episode")
    family, colon, argument = (part.strip() for part in estimator.partition(":"))
    family = family.upper()
    if family.startswith("SOPE") and not family.endswith(".PY"):
        if family != "SOPE" or not re.fullmatch("[0-9]{1,18}", argument):
            raise InputError(f"the estimator {estimator!r:.60} needs a whole number of steps, as in SOPE:2")
        return sope(int(argument))
    if family in ("TIS", "CLIP"):
        if not argument:
            raise InputError(
                f"the estimator {family} needs a threshold, as in {family}:2, or {family}:c for a parameter"
            )
        return tis(argument) if family == "TIS" else clip(argument)
    if family not in _BUILT_IN or colon:
        raise InputError(_unknown(estimator, family))
    return _BUILT_IN[family]


def _unknown(text: str, family: str) -> str:
    letters = re.sub("[^A-Z]", "", family)
    if family in ("CIS", "ECIS"):
        return f"{family} needs a statistic: in Python, use conditional_is or extended_conditional_is"
    if re.search(r"\.py\s*(:|$)", text, re.IGNORECASE):
        return (
            f"{text!r:.60} names a Python file, which only the command line can load, as -e FILE.py:NAME or "
            "--load FILE.py:NAME. A statement then says NAME alone. In Python, pass the estimator itself"
        )
    if family.startswith("AVAR("):
        return f"{text!r:.60} is a quantity, and not an estimator. Name the estimator alone, and add --episodes inf"
    if letters in _GRADIENTS:
        return f"unknown estimator {text!r:.60}. It is the gradient of {_GRADIENTS[letters]}: add --gradient PARAMETER."
    advice = f"Did you mean {_MEANT[letters]!r}?" if letters in _MEANT else suggestion(family, NAMES)
    return f"unknown estimator {text!r:.60}. {advice}"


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
