"""The moments at all horizons of an estimator that reads w_t or the true Q, which change with the step.

Each is a closed form, or an expansion with a remainder. `cisexact.engines.varying` is imported only when it is needed.
"""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cisexact.algebra.numbers.exact import RationalFunction
from cisexact.engines.linear.tracing import Trace
from cisexact.engines.question import MomentSequences, Question, Route
from cisexact.engines.routes.systems import MATRIX, at_all_horizons, traced, unpredicted, validity
from cisexact.errors import NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Recurrence
from cisexact.estimators.value import RETURN
from cisexact.model.chains.values import longest_episode

if TYPE_CHECKING:
    from cisexact.algebra.sequences.sequence import Sequence


def _weights(question: Question) -> Recurrence | None:
    model, weights = question.exact_model, question.estimator.true_q_weights
    if weights is None or model.dynamics_depend_on_step or longest_episode(model, None) is not None:
        return None
    return weights(model)


def _with_true_q(question: Question) -> MomentSequences:
    from cisexact.engines.varying.solving import solved
    from cisexact.engines.varying.true_values import true_q_system

    model, name = question.exact_model, question.estimator.name
    weights = Trace(model, [Estimator(name, recurrence=question.once(_weights))], None)

    def variance() -> "Sequence":
        try:
            return solved(true_q_system(weights, centered=True), model)
        except NoAnswerError as error:
            raise NoAnswerError(f"{name} has neither a closed form nor an expansion: {error}") from None

    value, systems = MATRIX.run(replace(question, estimator=RETURN)), None
    if value.systems and weights.is_constant:
        systems = value.systems._replace(second=true_q_system(weights, centered=False).fixed)
    return replace(value, systems=systems, known_variance=variance)


def _varies(question: Question) -> bool:
    """Whether one trace with unknowns serves every step, and no reward in it divides by a parameter."""
    from cisexact.engines.linear.unrolling import sequence_of

    if at_all_horizons(question).recurrence is None or (trace := traced(question).trace).changing or trace.is_constant:
        return False
    return not any(isinstance(x, RationalFunction) for name in trace.rewards for x in sequence_of(trace, name)[1])


def _expanded(question: Question) -> MomentSequences:
    from cisexact.engines.varying.solving import traced_moment

    trace = traced(question).trace
    return MomentSequences(partial(traced_moment, trace), validity(question), trace=trace)


TRUE_Q = Route("the variances of the true Q's errors", lambda q: bool(q.once(_weights)), unpredicted, _with_true_q)
VARYING = Route("the recursion that changes with the step", _varies, unpredicted, _expanded)
