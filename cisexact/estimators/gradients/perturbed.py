"""A perturbed model has p + ε for a parameter p in its target policy. This module builds it and gives its numbers.

An estimator that runs on its steps and episodes returns a formula in ε. Its value and its derivative at ε = 0
are the estimate and its gradient. Everything but the target keeps p, and so is held fixed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, islice
from numbers import Rational
from typing import cast

from flint import fmpq

from cisexact.algebra.numbers.exact import ZERO, Exact, Number, RationalFunction, grouped_totals, to_exact, to_python
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.numbers.watching import WATCHER, run_number
from cisexact.algebra.regions.branches import BranchRecord, active
from cisexact.algebra.regions.ranges import Range
from cisexact.caching import cached_property
from cisexact.errors import InputError, NoAnswerError, suggestion
from cisexact.estimators.episode import Episode
from cisexact.estimators.forms import Step
from cisexact.estimators.gradients.dual import Dual
from cisexact.estimators.keys import ComparedStep
from cisexact.model.chains.marginals import state_kernel, state_laws
from cisexact.model.chains.values import by_step
from cisexact.model.model import Model
from cisexact.model.parts.definition import Parameter
from cisexact.model.parts.tables import Choice, Name
from cisexact.model.substitution import rewritten


class PerturbedModel:
    """``model`` has p + ε in its target, and ``estimator`` is the name that messages use."""

    def __init__(self, model: Model, parameter: str, estimator: str) -> None:
        _check(model, parameter)
        self.parameter, self.estimator = parameter, estimator
        self.epsilon = f"d{parameter}"
        while any(one.name == self.epsilon for one in model.parameters):
            self.epsilon += "_"
        self.model = _moved(model, parameter, self.epsilon)
        self._states = {name: index for index, name in enumerate(model.states)}
        self._actions = {name: index for index, name in enumerate(model.actions)}
        self._parts: dict[Exact, tuple[Exact, Exact]] = {}
        self._later_laws = zip(self._target_laws(), state_laws(model, "behavior"), strict=True)
        self._laws: list[tuple[dict[int, Dual], dict[int, Exact]]] = []

    def parts(self, number: object) -> tuple[Exact, Exact]:
        """The value and the derivative at ε = 0."""
        value = to_exact(number)
        if not isinstance(value, RationalFunction):
            return value, ZERO
        if value not in self._parts:
            self._parts[value] = value.expanded_at_zero(self.epsilon)
        return self._parts[value]

    def score(self, probability: object) -> Exact:
        """∂ log π."""
        value, slope = self.parts(probability)
        return slope / value

    def step(self, step: Step, *, flint: bool = False) -> PerturbedStep:
        visit = step.state, step.action, step.next_state, step.reward
        return PerturbedStep(self, lambda: int(step.t), *visit, to_exact if flint else to_python)

    def steps(self, episode: Episode) -> Iterator[PerturbedStep]:
        visits = zip(episode.states, episode.actions, episode.next_states, episode.rewards, strict=True)
        return (PerturbedStep(self, t.__int__, *visit, to_python) for t, visit in enumerate(visits, 1))

    def marginal_ratio(self, t: int, state: Name, action: Name) -> Number:
        return PerturbedStep(self, t.__int__, state, action, state, ZERO, to_python).marginal_ratio

    def episode(self, episode: Episode) -> Episode:
        chances = tuple(step.target_probability for step in self.steps(episode))
        return replace(episode, target_probabilities=chances, marginal_ratio=self.marginal_ratio)

    def choice(self, time: Callable[[], int], state: Name, action: Name | None) -> Choice:
        choices = self.model.table(time() if self.model.probabilities_depend_on_step else 1)[self._states[state]]
        return choices[0] if action is None else next(one for one in choices if one.action == self._actions[action])

    def state_ratio(self, time: Callable[[], int], name: Name) -> Exact:
        """d_t^π(s) / d_t^μ(s), to first order in ε. The time is left unread if it makes no difference."""
        state = self._states[name]
        if (constant := self._constant_ratios.get(state)) is not None:
            return constant
        return self._ratio(*self._laws_at(time()), state)

    def vanishing_target(self, horizon: int | None) -> str | None:
        """A place where the target's probability is 0 and changes with p, if there is one."""
        model = self.model
        if (last := horizon if model.definition.varies("target") else 1) is None:
            raise NoAnswerError("the target depends on the step, so a gradient has no one form for all horizons")
        for t in range(1, last + 1):
            for state, choices in enumerate(model.table(t)):
                for choice in choices:
                    if choice.target and not self.parts(choice.target)[0]:
                        return model.definition.layout.place(state, choice.action)
        return None

    @contextmanager
    def smooth(self) -> Iterator[None]:
        """Refuse a kink in what runs inside, even if that code catches the refusal."""
        token = WATCHER.set(record := _Smooth(self))
        try:
            yield
        finally:
            WATCHER.reset(token)
            if record.kink:
                raise record.kink
        if record.unlisted and record.outer is None:  # No record is there to pass the assumption on to the result.
            raise NoAnswerError(
                f"{self.estimator} has a gradient only if {next(iter(record.unlisted))}, which could not be checked"
            )

    def _target_laws(self) -> Iterator[dict[int, Dual]]:
        """To first order in ε, since the exact laws are polynomials whose degree grows with the step."""
        law = {state: Dual(mass, ZERO, self.parts) for state, mass in self.model.start}
        kernel = by_step(self.model, lambda table: state_kernel(table, "target"))
        for t in count(1):
            yield law
            rows = kernel(t)
            flows = ((following, [mass * p]) for state, mass in law.items() for following, p in rows[state].items())
            law = {state: mass for state, (mass,) in grouped_totals(flows).items()}

    def _laws_at(self, t: int) -> tuple[dict[int, Dual], dict[int, Exact]]:
        self._laws += islice(self._later_laws, max(t - len(self._laws), 0))
        return self._laws[t - 1]

    def _ratio(self, target: dict[int, Dual], behavior: dict[int, Exact], state: int) -> Exact:
        if state not in target:
            return ZERO
        return to_exact(target[state].value + variable(self.epsilon) * target[state].slope) / behavior[state]

    @cached_property
    def _constant_ratios(self) -> dict[int, Exact]:
        """d^π - c · d^μ obeys a recurrence of order at most 3 for each state, so that many zeros make it 0 for ever."""
        if self.model.probabilities_depend_on_step:
            return {}
        found: dict[int, Exact] = {}
        varying: set[int] = set()
        for t in range(1, 3 * len(self._states) + 1):
            target, behavior = self._laws_at(t)
            varying |= target.keys() - behavior.keys()
            for state in behavior.keys() - varying:
                if found.setdefault(state, ratio := self._ratio(target, behavior, state)) != ratio:
                    varying.add(state)
            if len(varying) == len(self._states):
                break
        return {state: ratio for state, ratio in found.items() if state not in varying}


@dataclass(frozen=True, eq=False)
class PerturbedStep(ComparedStep):
    """A `Step` of the perturbed model. ``time()`` is called only if the time matters."""

    perturbed: PerturbedModel
    time: Callable[[], int]
    state: Name
    action: Name | None
    next_state: Name
    earned: object
    number: Callable[[Exact], Number]

    @property
    def t(self) -> int:
        return self.time()

    @property
    def reward(self) -> Number:
        if isinstance(self.earned, Rational | fmpq | RationalFunction):
            return self.number(to_exact(self.earned))
        # An engine's unknown for a reward that changes. Multiplying it by a formula would hide ε inside it.
        return cast(Number, Dual(self.earned, ZERO, self.perturbed.parts))

    @property
    def discount(self) -> Number:
        return self.number(self.perturbed.model.discount)

    @property
    def target_probability(self) -> Number:
        return self.number(self._choice.target)

    @property
    def behavior_probability(self) -> Number:
        return self.number(self._choice.behavior)

    @property
    def ratio(self) -> Number:
        return self.number(self._choice.target / self._choice.behavior)

    @property
    def marginal_ratio(self) -> Number:
        return self.number(self.perturbed.state_ratio(self.time, self.state) * to_exact(self.ratio))

    @cached_property
    def _choice(self) -> Choice:
        return self.perturbed.choice(self.time, self.state, self.action)


class _Smooth(BranchRecord):
    """Passes questions about formulas on to the active record, and refuses those whose answer can turn on ε."""

    def __init__(self, perturbed: PerturbedModel) -> None:
        outer = active()
        super().__init__(outer.position if outer else None, outer, run=run_number())
        self._perturbed = perturbed
        self.kink: InputError | None = None

    def is_zero(self, formula: RationalFunction) -> bool:
        value = self._perturbed.parts(formula)[0]
        zero = super().is_zero(value) if isinstance(value, RationalFunction) else not value
        if zero:
            self._check(formula)
        return zero

    def sign(self, formula: RationalFunction) -> int:
        self._check(formula)
        return super().sign(formula)

    def hashed(self, formula: RationalFunction) -> None:
        self._check(formula)
        super().hashed(formula)

    def _check(self, formula: RationalFunction) -> None:
        perturbed = self._perturbed
        if perturbed.epsilon in formula.parameters:
            self.kink = InputError(
                f"{perturbed.estimator} has a kink in {perturbed.parameter}: it compares a number that depends on the "
                "target, as min, max and abs do. So it has no gradient; use a smooth estimator, such as IS, PDIS or DR"
            )
            raise self.kink


def _check(model: Model, parameter: str) -> None:
    if not isinstance(model, Model):
        raise InputError(f"a gradient needs the parameter {parameter!r}, and a model of arrays has no parameters")
    definition, names = model.definition, [one.name for one in model.parameters]
    if parameter not in names:
        remedy = suggestion(parameter, names) if names else "Write the target in terms of one."
        raise InputError(f"{model.source}: the gradient is in {parameter!r}, which is not a parameter. {remedy}")
    places = {
        "the discount": [definition.discount],
        "the start": [entry for _, entry in definition.start],
        "the transition probabilities": [row.probability for row in definition.transitions],
        "the rewards": [row.reward for row in definition.transitions],
    }
    for place, entries in places.items():
        if any(parameter in entry.names for entry in entries):
            raise InputError(
                f"{model.source}: {parameter} stands in {place}, and a gradient is taken through the target policy "
                "alone. Give the target a parameter of its own"
            )
    if parameter not in (
        moving := sorted({n for entry in definition.entries("target") for n in entry.names} & {*names})
    ):
        remedy = f"Choose {' or '.join(moving)}" if moving else "Write the target in terms of it"
        raise InputError(f"{model.source}: the target policy does not depend on {parameter}. {remedy}")


def _moved(model: Model, parameter: str, epsilon: str) -> Model:
    target = rewritten(model.definition.target, parameter, f"{parameter} + {epsilon}")
    parameters = sorted((*model.parameters, Parameter(epsilon, Range(), None, None)), key=lambda one: one.name)
    return Model(replace(model.definition, target=target, parameters=tuple(parameters)), model.source)
