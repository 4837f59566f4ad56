"""These routes count the possible samples, for the exact moments of an estimate made from all episodes together."""

from collections.abc import Hashable

from cisexact import budget
from cisexact.algebra.numbers.exact import Exact, bit_size
from cisexact.engines.question import Question, RawMoments, Route
from cisexact.engines.routes.histories import histories_of, kept_apart, merges
from cisexact.engines.routes.paths import listed_statistic, listing_cost, moments_of

_SYMBOLIC_BITS = 50
"""A bit of a formula costs about as much to add up as this many bits of a number."""


def _outcomes(question: Question) -> dict[Hashable, Exact]:
    if merges(question):
        return histories_of(question).law()
    listing_cost(question).check(f"listing the paths for {question.estimator.name}", budget.SHORTER_HORIZON)
    return listed_statistic(question)


def _cost(question: Question) -> budget.Cost:
    from cisexact.engines.histories.multisets import counting_cost

    return counting_cost(question.once(_outcomes), question.episodes, question.estimator.name)


def _counted_moments(question: Question) -> RawMoments:
    from cisexact.engines.histories.multisets import batch_distribution

    name, batch = question.estimator.name, question.estimator.batch
    assert batch is not None
    law = batch_distribution(question.once(_outcomes), batch.combine, question.episodes, name)
    # The denominators of all the values meet in the variance.
    bits = sum(map(bit_size, law)) * (_SYMBOLIC_BITS if question.model.free_parameters else 1)
    budget.Cost(bits=bits).check(
        f"adding up the {len(law):,} values of {name}", budget.FEWER_EPISODES, budget.SHORTER_HORIZON
    )
    return moments_of(law, () if batch.additive else kept_apart(question, [question.once(_outcomes)]))


MERGED_SAMPLES = Route(
    "counting samples of merged histories",
    lambda q: q.estimator.batch is not None and merges(q),
    _cost,
    _counted_moments,
)
LISTED_SAMPLES = Route(
    "counting samples of paths",
    lambda q: q.estimator.batch is not None and not merges(q) and q.engine != "recursion",
    _cost,
    _counted_moments,
    engine="paths",
)
