"""The return of the target policy. Its mean is the model's value, against which every bias is measured."""

from cisexact.algebra.numbers.exact import Number
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Recurrence, Registers, Step


def _update(x: Registers, step: Step) -> Registers:
    return {"weight": x["weight"] * step.discount, "total": x["total"] + x["weight"] * step.reward}


def _return(episode: Episode) -> Number:
    return episode.discounted_return


_RECURRENCE = Recurrence({"weight": 1, "total": 0}, _update, "total", flint=True)
RETURN = Estimator("ON", _return, _RECURRENCE, policy="target", unbiased=True, settles=True)
