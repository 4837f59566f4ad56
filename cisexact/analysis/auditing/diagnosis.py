"""This module names the fault behind a failed test, but only one that gives the estimator's very outputs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

from cisexact.algebra.numbers.exact import Number
from cisexact.analysis.auditing.reference import reference_on
from cisexact.analysis.auditing.subject import Dataset, Inputs, Output, agrees
from cisexact.analysis.auditing.trials import Round
from cisexact.errors import CisexactError
from cisexact.estimators.episode import Episode

Fault: TypeAlias = Callable[[Round], Callable[[Dataset], Output]]
"""What a faulty version of the reference gives on the samples of a round."""

_MISTAKEN_FOR = ("IS", "PDIS", "SIS", "DR", "DRL", "WIS", "WPDIS", "WDR", "ON")


def diagnose(results: Sequence[tuple[Round, Sequence[Output | None]]], inputs: Inputs, tolerance: float) -> str | None:
    """``results`` has the outputs on the trials of each round, with None where any answer passes."""

    def explains(fault: Fault) -> bool:
        for one, outputs in sorted(results, key=lambda pair: pair[0].case != "random"):  # These refute soonest.
            faulty = fault(one)
            for trial, found in zip(one.trials, outputs, strict=True):
                if found is not None and not agrees(found, faulty(trial.sample), tolerance, trial.scale):
                    return False
        return True

    for cause, fault in _faults(inputs):
        try:
            if explains(fault):
                return cause
        except (CisexactError, ArithmeticError):  # The fault makes no sense for this reference.
            continue
    return None


def _faults(inputs: Inputs) -> Iterator[tuple[str, Fault]]:
    yield "the reward of each episode's last step is lost", _reading(lambda one: _without_last(one, True))
    yield "the reward on the terminating step is lost", _reading(lambda one: _without_last(one, not one.truncated))
    yield "the reward at the horizon is lost", _reading(lambda one: _without_last(one, len(one) == one.horizon))
    yield "the discount is ignored", _reading(lambda one: replace(one, discount=Fraction(1)))
    yield "the ratios are upside down", _reading(_inverted)
    yield "the discount starts at γ, not at 1", _times(lambda sample: sample[0].discount)
    yield "the batch is averaged twice", _times(lambda sample: Fraction(1, len(sample)))
    yield "the batch is summed, not averaged", _times(len)
    yield "the steps are averaged, not summed", _times(lambda sample: Fraction(1, sample[0].horizon))
    yield "only the first episode is read", lambda one: lambda sample: one.reference.on(sample[:1])
    yield "only the last episode is read", lambda one: lambda sample: one.reference.on(sample[-1:])
    for name in _MISTAKEN_FOR:
        yield f"it computes {'the plain return' if name == 'ON' else name}", _another(name, inputs)


def _reading(changed: Callable[[Episode], Episode]) -> Fault:
    return lambda one: lambda sample: one.reference.on(tuple(map(changed, sample)))


def _times(factor: Callable[[Dataset], Number]) -> Fault:
    return lambda one: lambda sample: Output(tuple(x * factor(sample) for x in one.reference.on(sample).numbers))


def _another(name: str, inputs: Inputs) -> Fault:
    return lambda one: reference_on(name, one.model, one.model.resolve_horizon(), inputs, list).on


def _without_last(episode: Episode, lost: bool) -> Episode:
    return replace(episode, rewards=(*episode.rewards[:-1], Fraction(0))) if lost else episode


def _inverted(episode: Episode) -> Episode:
    target, behavior = episode.target_probabilities, episode.behavior_probabilities
    return replace(episode, target_probabilities=behavior, behavior_probabilities=target)
