"""Exact moments of an estimator that depends on a running statistic, over the histories that it keeps apart."""

from collections.abc import Iterable

from cisexact.algebra.numbers.exact import RationalFunction
from cisexact.algebra.regions.branches import DISTINCT
from cisexact.engines.histories.conditioning import MergedHistories
from cisexact.engines.question import Question, RawMoments, Route
from cisexact.estimators.estimator import Estimator, Statistic


def running_statistic(estimator: Estimator) -> Statistic | None:
    """The statistic that the estimate depends on, if it is given as a running summary."""
    kind = estimator.conditioning or estimator.batch
    return kind.statistic if kind is not None and isinstance(kind.statistic, Statistic) else None


def merges(question: Question) -> bool:
    return question.engine != "paths" and running_statistic(question.estimator) is not None


def merged(question: Question) -> MergedHistories:
    return question.once(_merged)


def distinctness(keys: Iterable[object]) -> tuple[str, ...]:
    """Classes that differ as formulas merge where the formulas meet, and the conditional weights then change."""
    return (DISTINCT,) if any(map(_is_symbolic, keys)) else ()


def _merged(question: Question) -> MergedHistories:
    statistic = running_statistic(question.estimator)
    assert statistic is not None
    return MergedHistories(question.exact_model, question.estimator, statistic, question.steps)


def _conditional_moments(question: Question) -> RawMoments:
    histories = merged(question)
    symbolic = bool(question.model.free_parameters)
    keys = (key for layer in histories.layers for key in layer.statistics) if symbolic else ()
    return RawMoments(histories.moment, distinctness(keys))


def _is_symbolic(key: object) -> bool:
    if isinstance(key, tuple | frozenset):
        return any(map(_is_symbolic, key))
    return isinstance(key, RationalFunction) or any(map(_is_symbolic, getattr(key, "__dict__", {}).values()))


CONDITIONAL = Route(
    "conditional weights over merged histories",
    lambda q: q.estimator.conditioning is not None and merges(q),
    lambda q: merged(q).cost,
    _conditional_moments,
)
