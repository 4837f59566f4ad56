"""Trace a recurrence with a symbol, a clock, in place of each reward and marginal ratio that changes with the step."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil, floor
from operator import eq, ge, gt, le, lt, ne
from typing import Any, NoReturn, cast

from cisexact.algebra.expressions.expression import Expression, constant
from cisexact.algebra.expressions.tree import Name
from cisexact.algebra.numbers.exact import ZERO, Exact, RationalFunction, to_exact, to_python
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.sequences.recurrent import Recurrent
from cisexact.engines.linear.tracing import Edge, Tracer
from cisexact.errors import NoAnswerError
from cisexact.estimators.estimator import Estimator, Registers, Step
from cisexact.model.chains.reachability import reachable_states
from cisexact.model.chains.recurrent_ratios import MAX_ORDER, RecurrentRatios
from cisexact.model.chains.recurrent_rewards import recurrent_reward
from cisexact.model.definition import STEP, Parameter
from cisexact.model.evaluation import Evaluator
from cisexact.model.model import Model


class _DeclinedError(BaseException):
    """Carries a reason past any ``except Exception`` in a user's function."""


class ClockTracer:
    """The edges out of each state, the same at every step once ``clocks`` stand for their sequences.

    An update that inspects a clock is declined. ``skips_zeros`` promises that it tests for zero only to save work.
    ``divisors`` must not vanish, or some reward is undefined.
    """

    def __init__(self, model: Model, estimator: Estimator, *, skips_zeros: bool = False) -> None:
        assert estimator.recurrence is not None
        self.clocks: dict[str, Recurrent] = {}
        self.divisors: list[Exact] = []
        self.skips_zeros = skips_zeros
        self._model, self._name, self._recurrence = model, estimator.name, estimator.recurrence
        self._states = {name: index for index, name in enumerate(model.states)}
        self._finder = RecurrentRatios(model)
        self._ratios: dict[int, Exact] = {}
        guarded = replace(estimator, recurrence=replace(self._recurrence, update=self._update))
        tracer = Tracer(self._with_clocked_rewards(), [guarded])
        self.start, self.output = tracer.start, tracer.outputs[0]
        states = sorted(reachable_states(model, estimator.policy, None))
        self.edges = {state: self._edges(tracer, state) for state in states}

    def hand_out(self, value: Exact) -> Any:
        if isinstance(value, RationalFunction):
            return _Guarded(value, self)
        return value if self._recurrence.flint else to_python(value)

    def marginal_ratio(self, step: Step) -> Exact:
        if not (ratio := to_exact(step.ratio)):
            return ZERO
        if (state := self._states[step.state]) not in self._ratios:
            if (sequence := self._finder.of(state)) is None:
                raise _DeclinedError(
                    f"{self._name} reads the marginal ratio w_t in state {step.state!r}, and no linear recurrence in t "
                    f"of order up to {MAX_ORDER} was found for it (it would have one if it were eventually periodic "
                    "or geometric), so no closed form is proved"
                )
            self._ratios[state] = self._clock(sequence)
        return self._ratios[state] * ratio

    def refuse_inspection(self) -> NoReturn:
        raise _DeclinedError(
            f"{self._name} tests or converts a reward or marginal ratio that changes with the step, "
            "so no one linear recurrence is proved to serve every step"
        )

    def _clock(self, sequence: Recurrent) -> Exact:
        first, *later = sequence.terms(sequence.order + 1)
        return first if all(value == first for value in later) else variable(self._clock_name(sequence))

    def _clock_name(self, sequence: Recurrent) -> str:
        name = next((name for name, known in self.clocks.items() if known == sequence), f"~{len(self.clocks)}")
        self.clocks[name] = sequence  # No parameter can have such a name.
        return name

    def _with_clocked_rewards(self) -> Model:
        definition = self._model.definition
        values, stand_ins = Evaluator(definition).values, {}
        for reward in dict.fromkeys(row.reward for row in definition.transitions if STEP in row.reward.names):
            sequence, divisors = recurrent_reward(reward, values)
            self.divisors += divisors
            name = self._clock_name(sequence)
            stand_ins[reward] = Expression(name, Name(name), frozenset({name})) if sequence.order else constant(ZERO)
        rows = tuple(row._replace(reward=stand_ins.get(row.reward, row.reward)) for row in definition.transitions)
        added = (Parameter(name, Range(), None, None) for name in self.clocks)
        parameters = tuple(sorted((*definition.parameters, *added), key=lambda parameter: parameter.name))
        return Model(replace(definition, transitions=rows, parameters=parameters), self._model.source)

    def _update(self, x: Registers, step: Step) -> Registers:
        return self._recurrence.update(x, cast(Step, _ClockedStep(step, self)))

    def _edges(self, tracer: Tracer, state: int) -> list[Edge]:
        try:
            edges = tracer.constant_edges(state)
        except _DeclinedError as error:
            raise NoAnswerError(str(error)) from None
        if edges is None:
            raise NoAnswerError(
                f"{self._name} reads the step t in state {self._model.states[state]!r}, "
                "so no one linear recurrence is proved to serve every step"
            )
        return edges


class _ClockedStep:
    def __init__(self, step: Step, tracer: ClockTracer) -> None:
        self._step, self._tracer = step, tracer

    def __getattr__(self, name: str) -> Any:
        if name == "marginal_ratio":
            return self._tracer.hand_out(self._tracer.marginal_ratio(self._step))
        value = getattr(self._step, name)
        return self._tracer.hand_out(to_exact(value)) if isinstance(value, RationalFunction) else value


class _Guarded(RationalFunction):
    """A value that allows only arithmetic while it holds a clock: any test of it could differ from step to step."""

    __slots__ = ("tracer",)

    def __init__(self, value: RationalFunction, tracer: ClockTracer) -> None:
        super().__init__(value.names, value.numerator, value.denominator)
        self.tracer = tracer

    def __bool__(self) -> bool:
        return self.tracer.skips_zeros or bool(_inspected(self))


def _inspected(value: Any) -> Any:
    if not isinstance(value, _Guarded):
        return value
    if value.tracer.clocks.keys() & set(value.parameters):
        value.tracer.refuse_inspection()
    return to_exact(value)


def _arithmetic(name: str) -> Callable[..., Any]:
    def method(self: _Guarded, *others: object) -> Any:
        plain = (to_exact(value) if isinstance(value, RationalFunction) else value for value in others)
        result = getattr(to_exact(self), name)(*plain)
        return result if result is NotImplemented else self.tracer.hand_out(result)

    return method


def _inspection(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: function(*map(_inspected, values))


for _name in ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "rtruediv", "pow", "neg"):
    setattr(_Guarded, f"__{_name}__", _arithmetic(f"__{_name}__"))
for _function in (eq, ne, lt, le, gt, ge, hash, str, repr, abs, int, float, round, floor, ceil):
    setattr(_Guarded, f"__{_function.__name__}__", _inspection(_function))
