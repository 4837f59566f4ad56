"""This route gives the exact moments of any estimator, from its value on every path.

The paths engine needs NetworkX, so it is imported only when this route is taken.
"""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, TypeVar

from cisexact import budget
from cisexact.algebra.numbers.exact import Exact, Number, to_exact, total
from cisexact.engines.question import Question, RawMoments, Route
from cisexact.engines.routes.histories import kept_apart
from cisexact.model.chains.values import longest_episode

if TYPE_CHECKING:
    from cisexact.engines.histories.conditioning import Classes
    from cisexact.engines.linear.terms import TermMoments
    from cisexact.engines.paths.trajectories import Trajectory

Value = TypeVar("Value", Exact, Number)

_STEP_SECONDS = 2e-5


def all_paths(question: Question) -> "list[Trajectory]":
    """Every path that either policy can take, listed once for all estimators."""
    from cisexact.engines.paths.trajectories import count_paths, trajectories, trajectory_graph

    model, horizon = question.exact_model, question.steps

    def listed() -> "list[Trajectory]":
        count_paths(model, horizon)  # Its refusal leaves the remedy to the plan, which knows the estimator.
        return trajectories(model, horizon, trajectory_graph(model, horizon))

    return question.memory.once(("paths", horizon), listed)


def listing_cost(question: Question) -> budget.Cost:
    from cisexact.engines.paths.trajectories import count_paths

    model, horizon = question.exact_model, question.steps
    steps = count_paths(model, horizon) * (longest_episode(model, horizon) or 1)
    return budget.Cost(steps * _STEP_SECONDS)


def listed_classes(question: Question) -> "list[Classes]":
    from cisexact.engines.paths.enumeration import conditional_classes

    return conditional_classes(question.estimator, all_paths(question))


def listed_statistic(question: Question) -> dict[Hashable, Exact]:
    """The law of a batch estimator's statistic."""
    from cisexact.engines.paths.enumeration import statistic_law

    assert question.estimator.batch is not None
    law = statistic_law(question.estimator, question.estimator.batch.statistic, all_paths(question))
    return {outcome: to_exact(chance) for outcome, chance in law.items()}


def listed_product(first: Question, second: Question) -> Exact:
    from cisexact.engines.paths.enumeration import estimates

    paths, policy = all_paths(first), first.estimator.policy
    rows = zip(paths, estimates(first.estimator, paths), estimates(second.estimator, paths), strict=True)
    return to_exact(
        total(path.probability_under(policy) * x * y for path, x, y in rows if x is not None and y is not None)
    )


def listed_terms(question: Question) -> "TermMoments":
    from cisexact.engines.linear.terms import listed_term_moments
    from cisexact.engines.paths.enumeration import conditional_terms

    paths = all_paths(question)
    rows = zip(paths, conditional_terms(question.estimator, paths), strict=True)
    return listed_term_moments([(path.probability, terms) for path, terms in rows if terms is not None], question.steps)


def moments_of(law: Mapping[Value, Value], conditions: tuple[str, ...] = ()) -> RawMoments:
    return RawMoments(lambda k: to_exact(total(chance * value**k for value, chance in law.items())), conditions)


def _listed_moments(question: Question) -> RawMoments:
    from cisexact.engines.paths.enumeration import estimate_distribution

    symbolic = question.estimator.conditioning and question.model.free_parameters
    conditions = kept_apart(question, listed_classes(question)) if symbolic else ()
    return moments_of(estimate_distribution(question.estimator, all_paths(question)), conditions)


PATHS = Route(
    "the sum over every path",
    lambda q: q.engine != "recursion" and q.estimator.batch is None,
    listing_cost,
    _listed_moments,
    engine="paths",
)
