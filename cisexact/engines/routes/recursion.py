"""These routes give a linear recurrence's exact moments, in a number of steps at most linear in the horizon."""

from cisexact import budget
from cisexact.algebra.numbers.exact import Exact, to_exact
from cisexact.engines.linear.recursion import Recursion
from cisexact.engines.linear.unbiased import is_unbiased
from cisexact.engines.question import Question, RawMoments, Route
from cisexact.estimators.estimator import blaming
from cisexact.model.chains.values import longest_episode


def recursion(question: Question) -> Recursion:
    """The traced estimator, which every arithmetic and precision shares."""
    # An exact walk that was refused stays refused, so one that is allowed longer starts afresh.
    return question.last.once(_traced, budget.allowance() if question.arithmetic == "exact" else budget.SECONDS)


def exact_value(question: Question) -> Exact:
    """The value of the target policy."""
    return _power(question.of_value, 1)


def joint_moment(first: Question, second: Question) -> Exact:
    return Recursion(first.model, [first.estimator, second.estimator], first.steps).expectation(1, 1)


def _traced(question: Question) -> Recursion:
    horizon = question.horizon
    return Recursion(question.model, [question.estimator], horizon, question.memory.once(("solved", horizon), list))


def _power(question: Question, k: int) -> Exact:
    key = "power", question.memory.identity(question.estimator), question.through or question.horizon, k
    if question.through:
        return question.memory.once(("each", key), lambda: recursion(question).expectations(k))[question.steps]
    return question.memory.once(key, lambda: recursion(question).expectation(k))


def _from_known_variance(question: Question) -> RawMoments:
    known = question.estimator.known_variance
    assert known is not None

    def power(k: int) -> Exact:
        if k != 2:
            return exact_value(question) if k == 1 else _power(question, k)
        with blaming(question.estimator.name, lambda: "in its known variance"):
            return to_exact(known()) + exact_value(question) ** 2

    return RawMoments(power)


def _known_variance_cost(question: Question) -> budget.Cost:
    """One pass over the transitions at each step, on numbers whose length grows with the step."""
    model = question.exact_model
    steps = budget.capped(longest_episode(model, question.steps) or 0)
    return budget.Cost(len(model.definition.transitions) * steps * (1e-6 + 1e-8 * steps))


KNOWN_VARIANCE = Route(
    "the estimator's own formula for its variance",
    lambda q: q.engine == "auto" and q.estimator.known_variance is not None and not q.through,
    _known_variance_cost,
    _from_known_variance,
)
RECURSION = Route(
    "the moment recursion",
    lambda q: q.engine != "paths" and q.estimator.recurrence is not None,
    lambda q: recursion(q).cost([(q.order,)], every=bool(q.through)),
    lambda q: RawMoments(
        lambda k: _power(q, k), (), lambda: not q.estimator.derivative and is_unbiased(recursion(q).trace)
    ),
)
