"""The mean and the variance of an estimator as sequences in the horizon. Every question about all T starts here.

Where the moments are powers of one matrix, the sequences are closed forms. An estimator that reads w_t or the true Q
has a recursion that changes with the step, and `varying` gives it a closed form or an expansion with a remainder.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from cisexact.algebra.numbers.exact import ONE, Exact, RationalFunction
from cisexact.algebra.regions.branches import Assumptions, recording
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.caching import cached_property
from cisexact.engines.linear.lifting import lift
from cisexact.engines.linear.tracing import Trace
from cisexact.engines.linear.unrolling import sequence_of
from cisexact.engines.plan import moment_systems
from cisexact.engines.question import Memory, MomentSystems
from cisexact.engines.varying.marginals import Marginals
from cisexact.engines.varying.solving import Solution
from cisexact.engines.varying.system import VaryingSystem, builder_of
from cisexact.engines.varying.true_values import true_q_system
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.builtin.classical import ON
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Recurrence, Registers, Step
from cisexact.model.chains.values import longest_episode
from cisexact.model.model import Model

_shared: ContextVar[Memory | None] = ContextVar("shared", default=None)


class MomentSequences:
    """The moments of one estimator on one episode, for every horizon T ≥ 0.

    Each is found on first use, and may raise `NoAnswerError` or `LimitError`. With parameters they hold where
    ``valid_where`` says, and ``conditions`` is what that adds to the model's own region. ``systems`` gives the two
    moments as powers of matrices, where they are. ``trace`` is that of a recurrence which changes with the step.
    """

    systems: MomentSystems | None = None
    trace: Trace | None = None
    valid_where: tuple[str, ...] = ()
    conditions: tuple[Condition, ...] = ()

    @cached_property
    def mean(self) -> Sequence:
        return self._moment(1)

    @cached_property
    def second(self) -> Sequence:
        return self._moment(2)

    @cached_property
    def variance(self) -> Sequence:
        return self.second - self.mean**2

    def _moment(self, power: int) -> Sequence:
        raise NotImplementedError


class _Constant(MomentSequences):
    systems: MomentSystems

    def __init__(self, systems: MomentSystems) -> None:
        self.systems, self.valid_where, self.conditions = systems, systems.valid_where, systems.conditions

    def _moment(self, power: int) -> Sequence:
        return Sequence.of_system(self.systems.mean if power == 1 else self.systems.second)


class _Varying(MomentSequences):
    trace: Trace

    def __init__(self, trace: Trace, prepared: Estimator, assumed: Assumptions, no_closed_form: str) -> None:
        self.trace, self._no_closed_form = trace, no_closed_form
        self.valid_where = (*trace.model.validity(1, strict_target=prepared.needs_positive_target), *assumed.describe())
        self.conditions = tuple(Condition(formula, "!=") for formula in assumed.nonzero)

    def _moment(self, power: int) -> Sequence:
        try:
            return traced_moment(self.trace, power)
        except NoAnswerError as error:
            raise NoAnswerError(f"{self._no_closed_form}. Nor is an expansion: {error}") from None


class _TrueQ(MomentSequences):
    def __init__(self, model: Model, name: str, weights: Recurrence) -> None:
        self._name, self._weights = name, Trace(model, [Estimator(name, recurrence=weights)], None)
        value = moment_systems(model, ON)
        self._value, self.valid_where = value.mean, value.valid_where
        if self._weights.is_constant:
            self.systems = value._replace(second=true_q_system(self._weights, centered=False).fixed)

    @cached_property
    def variance(self) -> Sequence:
        try:
            return _solved(true_q_system(self._weights, centered=True), self._weights.model)
        except NoAnswerError as error:
            raise NoAnswerError(f"{self._name} has neither a closed form nor an expansion: {error}") from None

    def _moment(self, power: int) -> Sequence:
        return Sequence.of_system(self._value) if power == 1 else self.variance + self.mean**2


@contextmanager
def sharing(memory: Memory) -> Iterator[None]:
    """Within this, questions about one model with no free parameter find each estimator's sequences only once."""
    token = _shared.set(memory)
    try:
        yield
    finally:
        _shared.reset(token)


def moment_sequences(model: Model, estimator: Estimator) -> MomentSequences:
    """Raises `NoAnswerError`, with the reason, if the estimator is not of a form that can have such sequences."""
    if (memory := _shared.get()) is None or model.free_parameters:  # With parameters, each run records its branches.
        return _sequences(model, estimator)
    return memory.once((memory.identity(model), memory.identity(estimator)), lambda: _sequences(model, estimator))


def _sequences(model: Model, estimator: Estimator) -> MomentSequences:
    endless = not model.dynamics_depend_on_step and longest_episode(model, None) is None
    if endless and estimator.true_q_weights and (weights := estimator.true_q_weights(model)):
        return _TrueQ(model, estimator.name, weights)
    try:
        return _Constant(moment_systems(model, estimator))
    except (LimitError, NoAnswerError) as error:
        if model.probabilities_depend_on_step or (prepared := estimator.on(model, None)).recurrence is None:
            raise
        with recording() as asked:
            trace = Trace(model, [prepared], None)
        divisors = (value for name in trace.rewards for value in sequence_of(trace, name)[1])
        if trace.changing or trace.is_constant or any(isinstance(value, RationalFunction) for value in divisors):
            raise
        return _Varying(trace, prepared, asked.assumptions, str(error).rstrip("."))


def traced_moment(trace: Trace, power: int, *, at_limits: bool = False) -> Sequence:
    """E[X^power]. With ``at_limits``, X reads the periodic limits of the ratios in place of the ratios."""
    wanted = (trace.outputs[0],) * power
    builder = builder_of(trace, lift(trace, wanted, pool=True), absorb=not at_limits)
    system = builder.built(((wanted, state) for state in range(len(trace.model.states))), trace.name)
    return _solved(system, trace.model, at_limits=at_limits)


def expected_sum(model: Model, term: Callable[[Step], Exact], discount: Exact = ONE) -> Sequence:
    """T ↦ Σ discount^(t-1) E_μ[term(step t)] over t ≤ T. The numbers are FLINT's, and terminal states step too."""

    def update(x: Registers, step: Step) -> Registers:
        return {"scale": x["scale"] * discount, "total": x["total"] + x["scale"] * term(step)}

    recurrence = Recurrence({"scale": 1, "total": 0}, update, "total", flint=True)
    return moment_sequences(model, Estimator("the sum over steps", recurrence=recurrence)).mean


def _solved(system: VaryingSystem, model: Model, *, at_limits: bool = False) -> Sequence:
    marginals = Marginals(model, (flow.scale.state for flow in system.flows if flow.scale.power))
    return Solution(system, marginals, at_limits=at_limits).sequence()
