"""Conditional importance sampling replaces the weight by its expectation given a statistic."""

from cisexact.algebra.numbers.exact import Number
from cisexact.errors import InputError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Conditioning, Statistic, StatisticLike, Step


def conditional_is(statistic: StatisticLike, name: str = "CIS") -> Estimator:
    """G · E[ρ_{1:T} | φ], for a statistic φ of the episode. It is unbiased when G is a function of φ.

    Parameters
    ----------
    statistic : Statistic or callable
        φ. A function of an `Episode` is enumerated, and a `Statistic` lets histories merge.
    name : str
        Its name in results.

    Returns
    -------
    Estimator

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.moments("theorem-6-bandit", cx.conditional_is(lambda episode: 0)).bias
    -1/4
    """
    return Estimator(name, conditioning=Conditioning(_checked(statistic)), settles=isinstance(statistic, Statistic))


def extended_conditional_is(statistic: StatisticLike, name: str = "ECIS") -> Estimator:
    """Σ γ^(t-1) r_t E[ρ_{1:t} | φ_t], where φ_t is the statistic of the first t steps.

    An episode that has ended counts too: its terminal state repeats, with action None, ratio 1 and reward 0.

    Parameters
    ----------
    statistic : Statistic or callable
        φ_t. A function is given the first t steps as an `Episode`.
    name : str
        Its name in results.

    Returns
    -------
    Estimator

    Examples
    --------
    >>> import cisexact as cx
    >>> last = cx.extended_conditional_is(lambda episode: (episode.states[-1], episode.actions[-1]))
    >>> cx.variance("counterexample-c", last) == cx.variance("counterexample-c", "SIS")
    True
    """
    return Estimator(
        name, conditioning=Conditioning(_checked(statistic), per_step=True), settles=isinstance(statistic, Statistic)
    )


def _checked(statistic: StatisticLike) -> StatisticLike:
    if not isinstance(statistic, Statistic) and not callable(statistic):
        raise InputError(f"the statistic is {statistic!r:.60}; expected a function of an episode, or a Statistic")
    return statistic


def add_reward(total: Number, step: Step) -> Number:
    """The return so far, after one more step."""
    return total + step.discount ** (step.t - 1) * step.reward if step.reward else total


RCIS = conditional_is(Statistic(0, add_reward), "RCIS")
