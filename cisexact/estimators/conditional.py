"""Conditional importance sampling: the weight is replaced by its expectation given a statistic."""

from typing import Any

from cisexact.errors import InputError
from cisexact.estimators.estimator import Conditioning, Estimator, Statistic, StatisticLike, Step


def conditional_is(statistic: StatisticLike, name: str = "CIS") -> Estimator:
    """G · E[ρ_{1:T} | φ], for a statistic φ of the episode. It is unbiased when G is a function of φ.

    A function of an `Episode` is enumerated. A `Statistic` lets histories merge.
    """
    return Estimator(name, conditioning=Conditioning(_checked(statistic)))


def extended_conditional_is(statistic: StatisticLike, name: str = "ECIS") -> Estimator:
    """Σ γ^(t-1) r_t E[ρ_{1:t} | φ_t], where φ_t is the statistic of the first t steps.

    An episode that has ended counts too: its terminal state repeats, with action None, ratio 1 and reward 0.
    """
    return Estimator(name, conditioning=Conditioning(_checked(statistic), per_step=True))


def _checked(statistic: StatisticLike) -> StatisticLike:
    if not isinstance(statistic, Statistic) and not callable(statistic):
        raise InputError(f"the statistic is {statistic!r:.60}; expected a function of an episode, or a Statistic")
    return statistic


def add_reward(total: Any, step: Step) -> Any:
    """The return so far, after one more step."""
    return total + step.discount ** (step.t - 1) * step.reward if step.reward else total


RCIS = conditional_is(Statistic(0, add_reward), "RCIS")
