"""Run a recurrence or a running statistic along one recorded episode."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from cisexact.algebra.numbers.exact import to_exact, to_python
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Recurrence, Statistic, StatisticLike, exact_key
from cisexact.model.tables import Name


@dataclass(frozen=True)
class RecordedStep:
    """The `Step` number ``t`` of an episode."""

    episode: Episode
    t: int
    number: Callable[[Any], Any]

    @property
    def state(self) -> Name:
        return self.episode.states[self.t - 1]

    @property
    def action(self) -> Name | None:
        return self.episode.actions[self.t - 1]

    @property
    def next_state(self) -> Name:
        return self.episode.next_states[self.t - 1]

    @property
    def reward(self) -> Any:
        return self.number(self.episode.rewards[self.t - 1])

    @property
    def discount(self) -> Any:
        return self.number(self.episode.discount)

    @property
    def target_probability(self) -> Any:
        return self.number(self.episode.target_probabilities[self.t - 1])

    @property
    def behavior_probability(self) -> Any:
        return self.number(self.episode.behavior_probabilities[self.t - 1])

    @property
    def ratio(self) -> Any:
        return self.target_probability / self.behavior_probability

    @property
    def marginal_ratio(self) -> Any:
        assert self.episode.marginal_ratio is not None, "the trajectory graph gives every episode its ratios"
        return self.number(self.episode.marginal_ratio(self.t, self.state, self.episode.actions[self.t - 1]))


def run_recurrence(recurrence: Recurrence, episode: Episode) -> Any:
    """The output at the horizon."""
    number = to_exact if recurrence.flint else _python
    registers = {name: number(value) for name, value in recurrence.start.items()}
    for step in _steps(episode.prefix(episode.horizon), number):
        registers |= {name: number(value) for name, value in recurrence.update(dict(registers), step).items()}
    return registers[recurrence.output]


def statistic_of(statistic: StatisticLike, episode: Episode) -> Any:
    if not isinstance(statistic, Statistic):
        return exact_key(statistic(episode))
    summary = statistic.start
    for step in _steps(episode, _python):
        summary = statistic.update(summary, step)
    return exact_key(summary if statistic.value is None else statistic.value(summary))


def _steps(episode: Episode, number: Callable[[Any], Any]) -> Iterator[RecordedStep]:
    return (RecordedStep(episode, t, number) for t in range(1, len(episode) + 1))


def _python(value: Any) -> Any:
    return to_python(to_exact(value))
