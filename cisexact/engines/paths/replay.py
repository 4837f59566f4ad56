"""This module runs a recurrence or a running statistic along one recorded episode."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial

from cisexact.algebra.numbers.exact import Exact, Number, to_exact, to_python
from cisexact.engines.steps import StepView
from cisexact.estimators.episode import Episode
from cisexact.estimators.forms import Recurrence, Statistic, StatisticLike
from cisexact.estimators.keys import ComparedStep, InternedConstants, exact_key
from cisexact.estimators.updates import last_summary


class _Recorded(StepView, ComparedStep):
    """A step of an episode."""

    __slots__ = ()


def run_recurrence(recurrence: Recurrence, episode: Episode) -> Number | Exact:
    """The output at the horizon."""
    number = to_exact if recurrence.flint else _python
    registers = {name: number(value) for name, value in recurrence.start.items()}
    for step in _steps(episode.prefix(episode.horizon), number):
        registers |= {name: number(value) for name, value in recurrence.update(dict(registers), step).items()}
    return registers[recurrence.output]


def statistic_reader(statistic: StatisticLike) -> Callable[[Episode], Hashable]:
    """The statistic as a function of an episode. Values that will be compared must come from one such function."""
    constants: InternedConstants = {}

    def read(episode: Episode) -> Hashable:
        if isinstance(statistic, Statistic):
            return exact_key(statistic.of(last_summary(statistic, _steps(episode, _python))), constants)
        return exact_key(statistic(episode), constants)

    return read


def _steps(episode: Episode, number: Callable[[object], Number]) -> Iterator[StepView]:
    places = zip(episode.states, episode.actions, episode.next_states, strict=True)
    numbers = zip(episode.target_probabilities, episode.behavior_probabilities, episode.rewards, strict=True)
    for t, (place, row) in enumerate(zip(places, numbers, strict=True), 1):
        step = _Recorded(t, place, (*row, episode.discount), partial(_marginal_ratio, episode, t))
        step.number = number
        yield step


def _marginal_ratio(episode: Episode, t: int) -> Number:
    assert episode.marginal_ratio is not None, "the trajectory graph gives every episode its ratios"
    return episode.marginal_ratio(t, episode.states[t - 1], episode.actions[t - 1])


def _python(value: object) -> Number:
    return to_python(to_exact(value))
