"""This route gives an estimator's exact moments from the histories that its running statistic keeps apart."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cisexact.engines.question import Question, RawMoments, Route
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Statistic
from cisexact.estimators.keys import holds_formula, typed

if TYPE_CHECKING:
    from cisexact.engines.histories.conditioning import MergedHistories


def running_statistic(estimator: Estimator) -> Statistic | None:
    """The statistic that the estimate depends on, if it is given as a running summary."""
    kind = estimator.conditioning or estimator.batch or estimator.scaled
    return kind.statistic if kind is not None and isinstance(kind.statistic, Statistic) else None


def merges(question: Question) -> bool:
    return question.engine != "paths" and running_statistic(question.estimator) is not None


def histories_of(question: Question) -> "MergedHistories":
    return question.once(_merged)


def distinctness(keys: Iterable[object]) -> tuple[str, ...]:
    """Classes that differ as formulas merge where the formulas meet, and the conditional weights then change."""
    from cisexact.algebra.regions.branches import DISTINCT

    return (DISTINCT,) if holds_formula(tuple(keys)) else ()


def kept_apart(question: Question, classes: Iterable[Iterable[Hashable]]) -> tuple[str, ...]:
    """The condition that each set of classes stays apart. A record of branches is told where exactly they meet."""
    if not question.model.free_parameters:
        return ()
    from cisexact.algebra.regions.branches import active, assume_distinct

    if question.splits_classes and active():
        for keys in classes:
            assume_distinct(keys)
        return ()
    return distinctness(key for keys in classes for key in keys)


def _merged(question: Question) -> "MergedHistories":
    from cisexact.engines.histories.conditioning import MergedHistories

    statistic = running_statistic(question.estimator)
    assert statistic is not None
    if question.estimator.scaled:  # Its factor may tell apart values that are equal.
        statistic = replace(statistic, value=partial(_typed_value, statistic))
    return MergedHistories(question.exact_model, question.estimator, statistic, question.steps)


def _typed_value(statistic: Statistic, summary: Hashable) -> Hashable:
    return typed(statistic.of(summary))


def _conditional_moments(question: Question) -> RawMoments:
    histories = histories_of(question)
    return RawMoments(histories.moment, kept_apart(question, (layer.statistics for layer in histories.layers)))


CONDITIONAL = Route(
    "conditional weights over merged histories",
    lambda q: q.estimator.conditioning is not None and merges(q),
    lambda q: histories_of(q).cost,
    _conditional_moments,
)
