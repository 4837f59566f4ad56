"""An estimator's first two moments as linear systems, whose n-th terms serve every horizon n.

The questions here hold the estimator as the user gave it, since each route prepares it in its own way.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction
from cisexact.algebra.regions.conditions import Condition
from cisexact.engines.linear.recursion import Recursion
from cisexact.engines.question import MomentSystems, Question, RawMoments, Route
from cisexact.engines.routes.recursion import recursion
from cisexact.estimators.estimator import Estimator
from cisexact.progress import track


def at_all_horizons(question: Question) -> Estimator:
    return question.once(_prepared)


def settling(exact: Callable[[Question], RawMoments]) -> Route[MomentSystems]:
    """Where every episode ends: the ``exact`` moments at each horizon up to the longest, and then the last for ever."""

    def run(question: Question) -> MomentSystems:
        model, longest = question.exact_model, _longest(question) or 1
        means: list[Exact] = [ZERO]
        seconds: list[Exact] = [ZERO]
        conditions: dict[str, None] = {}
        for horizon in track(range(1, longest + 1), "Horizons up to the longest episode"):
            prepared = question.estimator.on(model, horizon)
            moments = exact(replace(question, estimator=prepared, horizon=horizon))
            seconds.append(moments.power(2))
            means.append(moments.power(1))
            conditions |= dict.fromkeys(moments.conditions)
        validity = model.validity(longest, strict_target=prepared.needs_positive_target)
        return MomentSystems(_settling(means), _settling(seconds), (*validity, *conditions))

    return Route("each horizon up to the longest episode", _settles, lambda _: budget.Cost(), run)


def _prepared(question: Question) -> Estimator:
    return question.estimator.on(question.exact_model, None)


def _traced(question: Question) -> Recursion:
    return recursion(replace(question, estimator=at_all_horizons(question)))


def _longest(question: Question) -> int | None:
    from cisexact.estimators.gradients.gradient import longest_that_counts

    return longest_that_counts(question.estimator, question.exact_model, None)


def _settles(question: Question) -> bool:
    """An estimator that does not say so may go on counting steps after the episode has ended."""
    estimator = question.estimator
    if _longest(question) is None:
        return False
    return estimator.settles or (estimator.recurrence is not None and _traced(question).trace.settles)


def _settling(values: Sequence[Exact]) -> LinearSystem:
    rows = tuple(((min(n + 1, len(values) - 1), ONE),) for n in range(len(values)))
    return LinearSystem(((0, ONE),), rows, tuple((n, value) for n, value in enumerate(values) if value))


def _from_recurrence(question: Question) -> MomentSystems:
    traced = _traced(question)
    mean, second = traced.system(1), traced.system(2)
    validity = question.exact_model.validity(1, strict_target=at_all_horizons(question).needs_positive_target)
    defined = tuple(Condition(value, "!=") for value in traced.divisors if isinstance(value, RationalFunction))
    return MomentSystems(mean, second, validity, defined)


MATRIX = Route(
    "the matrix of the moment recursion",
    lambda q: at_all_horizons(q).recurrence is not None,
    lambda _: budget.Cost(),
    _from_recurrence,
)
