"""These routes give an estimator's first two moments at every horizon n, from the n-th terms of linear systems.

Where the estimator reads w_t or the true Q, the system changes with the step, and `cisexact.engines.varying` gives a
closed form or an expansion. Each route prepares the estimator in its own way, and none predicts a cost.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction
from cisexact.algebra.regions.conditions import Condition
from cisexact.engines.linear.recursion import Recursion
from cisexact.engines.linear.tracing import Trace
from cisexact.engines.question import MomentSequences, MomentSystems, Question, RawMoments, Route, prefaced
from cisexact.engines.routes.recursion import recursion
from cisexact.estimators.estimator import RETURN, Estimator
from cisexact.estimators.forms import Recurrence
from cisexact.model.chains.values import longest_episode
from cisexact.progress import track


def at_all_horizons(question: Question) -> Estimator:
    return question.once(_prepared)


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

    return Route("each horizon up to the longest episode", lambda q: q.once(_settles), lambda _: budget.Cost(), run)


def _prepared(question: Question) -> Estimator:
    return question.estimator.on(question.exact_model, None)


def _traced(question: Question) -> Recursion:
    return recursion(replace(question, estimator=at_all_horizons(question)))


def _validity(question: Question) -> tuple[str, ...]:
    return question.exact_model.validity(1, strict_target=at_all_horizons(question).needs_positive_target)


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


def _from_recurrence(question: Question) -> MomentSequences:
    found = _traced(question)
    systems = MomentSystems(found.system(1), found.system(2))
    defined = tuple(Condition(value, "!=") for value in found.divisors if isinstance(value, RationalFunction))
    return MomentSequences(systems.sequence, _validity(question), defined, systems)


def _weights(question: Question) -> Recurrence | None:
    model, weights = question.exact_model, question.estimator.true_q_weights
    if weights is None or model.dynamics_depend_on_step or longest_episode(model, None) is not None:
        return None
    return weights(model)


def _with_true_q(question: Question) -> MomentSequences:
    from cisexact.engines.varying.solving import Solution
    from cisexact.engines.varying.true_values import true_q_system

    model, name = question.exact_model, question.estimator.name
    weights = Trace(model, [Estimator(name, recurrence=question.once(_weights))], None)
    words = f"{name} has neither a closed form nor an expansion"
    variance = partial(prefaced, words, lambda: Solution(true_q_system(weights, centered=True), model).sequence())
    value, systems = _from_recurrence(replace(question, estimator=RETURN)), None
    if value.systems and weights.is_constant:
        systems = value.systems._replace(second=true_q_system(weights, centered=False).fixed)
    return replace(value, systems=systems, known_variance=variance)


def _varies(question: Question) -> bool:
    """Whether one trace with unknowns serves every step, and no reward in it divides by a parameter."""
    from cisexact.engines.linear.unrolling import sequence_of

    if at_all_horizons(question).recurrence is None or (trace := _traced(question).trace).changing or trace.is_constant:
        return False
    return not any(isinstance(x, RationalFunction) for name in trace.rewards for x in sequence_of(trace, name)[1])


def _expanded(question: Question) -> MomentSequences:
    from cisexact.engines.varying.solving import traced_moment

    trace = _traced(question).trace
    return MomentSequences(partial(traced_moment, trace), _validity(question), trace=trace)


MATRIX = Route(
    "the matrix of the moment recursion",
    lambda q: not q.once(_settles) and at_all_horizons(q).recurrence is not None,
    lambda _: budget.Cost(),
    _from_recurrence,
)
"""It is no fallback where every episode ends, since it would take more work than the horizons that were refused."""
TRUE_Q = Route("the system of the true Q", lambda q: bool(q.once(_weights)), lambda _: budget.Cost(), _with_true_q)
VARYING = Route("the recursion that changes with the step", _varies, lambda _: budget.Cost(), _expanded)
