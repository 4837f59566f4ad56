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
from cisexact.engines.question import MomentSequences, MomentSystems, Question, RawMoments, Route
from cisexact.engines.routes.recursion import recursion
from cisexact.estimators.estimator import Estimator
from cisexact.progress import track


def at_all_horizons(question: Question) -> Estimator:
    return question.once(_prepared)


def traced(question: Question) -> Recursion:
    return recursion(replace(question, estimator=at_all_horizons(question)))


def validity(question: Question) -> tuple[str, ...]:
    return question.exact_model.validity(1, strict_target=at_all_horizons(question).needs_positive_target)


def unpredicted(_: Question) -> budget.Cost:
    """The cost of a sequence shows only as it is solved, and each kernel checks its own."""
    return budget.Cost()


def settling(exact: Callable[[Question], RawMoments]) -> Route[MomentSequences]:
    """Where every episode ends: the ``exact`` moments at each horizon up to the longest, and then the last for ever."""

    def run(question: Question) -> MomentSequences:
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
        region = model.validity(longest, strict_target=prepared.needs_positive_target)
        systems = MomentSystems(_settling(means), _settling(seconds))
        return MomentSequences(systems.sequence, (*region, *conditions), systems=systems)

    return Route("each horizon up to the longest episode", lambda q: q.once(_settles), unpredicted, run)


def _prepared(question: Question) -> Estimator:
    return question.estimator.on(question.exact_model, None)


def _longest(question: Question) -> int | None:
    from cisexact.estimators.gradients.gradient import longest_that_counts

    return longest_that_counts(question.estimator, question.exact_model, None)


def _settles(question: Question) -> bool:
    """An estimator that does not say so may go on counting steps after the episode has ended."""
    estimator = question.estimator
    if _longest(question) is None:
        return False
    return estimator.settles or (estimator.recurrence is not None and traced(question).trace.settles)


def _settling(values: Sequence[Exact]) -> LinearSystem:
    rows = tuple(((min(n + 1, len(values) - 1), ONE),) for n in range(len(values)))
    return LinearSystem(((0, ONE),), rows, tuple((n, value) for n, value in enumerate(values) if value))


def _from_recurrence(question: Question) -> MomentSequences:
    found = traced(question)
    systems = MomentSystems(found.system(1), found.system(2))
    defined = tuple(Condition(value, "!=") for value in found.divisors if isinstance(value, RationalFunction))
    return MomentSequences(systems.sequence, validity(question), defined, systems)


MATRIX = Route(
    "the matrix of the moment recursion",
    lambda q: not q.once(_settles) and at_all_horizons(q).recurrence is not None,
    unpredicted,
    _from_recurrence,
)
"""It is no fallback where every episode ends, since it would take more work than the horizons that were refused."""
