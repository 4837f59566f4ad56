"""A trial is a sample from a test case, with a reference's answer. It does not depend on the estimator under test."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache, partial
from typing import NamedTuple

from cisexact.algebra.numbers.exact import Number, to_fraction
from cisexact.analysis.auditing.audit import all_samples
from cisexact.analysis.auditing.cases import PROBE_STEPS, battery, long_case, random_cases
from cisexact.analysis.auditing.reference import Reference, ReferenceLike, policy_of, reference_on, traits_of
from cisexact.analysis.auditing.subject import Dataset, Inputs, Output
from cisexact.engines.paths.trajectories import Trajectory
from cisexact.engines.solver import Solver
from cisexact.errors import InputError, NoAnswerError
from cisexact.model.model import Model

_LISTED_STEPS = 2
"""A conditional reference needs every path, so the random models stop here for it."""


class Trial(NamedTuple):
    """``scale`` is about the size of the terms that add up to ``expected``, which is what floats err against."""

    sample: Dataset
    expected: Output
    scale: Number
    is_undefined: bool


class Round(NamedTuple):
    """The trials on one model."""

    case: str
    model: Model
    reference: Reference
    trials: tuple[Trial, ...]


def rounds(reference: ReferenceLike, inputs: Inputs, horizon: int | None) -> tuple[Round, ...]:
    """Every case of at most that horizon. A test suite asks for the same named reference again and again."""
    return (_remembered if isinstance(reference, str) else _rounds)(reference, inputs, horizon or PROBE_STEPS)


def _rounds(reference: ReferenceLike, inputs: Inputs, longest: int) -> tuple[Round, ...]:
    found = []
    for case, model, samples, paths in _cases(reference, longest, single=inputs == "episode"):
        if inputs != "arrays":  # An episode holds no Q.
            model = model.replace(q_estimate={"*": 0})
        try:
            standard = reference_on(reference, model, model.resolve_horizon(), inputs, paths)
        except NoAnswerError as error:
            name = traits_of(reference).name
            raise InputError(f"{name} cannot be the reference on the case {case!r}: {error}") from None
        size = _largest_reward(model) if case == "random" else None
        found.append(Round(case, model, standard, tuple(_trial(standard, sample, size) for sample in samples)))
    return tuple(found)


_remembered = lru_cache(maxsize=16)(_rounds)


class _Samples(NamedTuple):
    case: str
    model: Model
    samples: list[Dataset]
    paths: "partial[list[Trajectory]]"


def _cases(reference: ReferenceLike, longest: int, *, single: bool) -> Iterator[_Samples]:
    policy, listed = policy_of(reference), cache(lambda model: Solver(model, None).paths)
    for name, model, episodes, _ in battery():
        if model.resolve_horizon() <= longest:
            samples = [sample for sample, _ in all_samples(listed(model), policy, 1 if single else episodes)]
            yield _Samples(name, model, samples, partial(listed, model))
    steps = min(longest, _LISTED_STEPS) if traits_of(reference).conditioning else longest
    for model, samples in random_cases(steps, policy):
        samples = [(episode,) for sample in samples for episode in sample] if single else samples
        yield _Samples("random", model, samples, partial(listed, model))
    if longest >= PROBE_STEPS:
        model, episode = long_case()
        yield _Samples("long", model, [(episode,)], partial(list, [Trajectory(episode, Fraction(1), Fraction(1))]))


def _trial(reference: Reference, sample: Dataset, size: Fraction | None) -> Trial:
    expected = reference.on(sample)
    undefined = _is_nan(expected) or (reference.pools and not any(all(one.target_probabilities) for one in sample))
    if _is_nan(expected):
        expected = Output((Fraction(0),) * len(expected.numbers))
    if size is None:
        return Trial(sample, expected, 1, undefined)
    # With every reward at its largest, and then at its least, no two terms cancel.
    ends = [
        reference.on(tuple(replace(one, rewards=(reward,) * len(one)) for one in sample)) for reward in (size, -size)
    ]
    if any(map(_is_nan, ends)):
        return Trial(sample, expected, size * max(1, *(math.prod(one.ratios) for one in sample)), undefined)
    return Trial(sample, expected, max(abs(x) for end in ends for x in end.numbers), undefined)


def _largest_reward(model: Model) -> Fraction:
    return max(abs(to_fraction(move.reward)) for choices in model.table(1) for one in choices for move in one.outcomes)


def _is_nan(output: Output) -> bool:
    return any(isinstance(x, float) and math.isnan(x) for x in output.numbers)
