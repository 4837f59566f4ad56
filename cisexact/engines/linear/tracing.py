"""Turn recurrences into matrices, by calling each update with unknowns in place of the registers.

The registers of all the estimators are numbered together, from 1; register 0 is the constant 1.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from cisexact.algebra.linear.linear_form import CONSTANT, LinearForm, as_form
from cisexact.algebra.numbers.exact import ONE, Exact, to_exact, to_python
from cisexact.engines.steps import ModelStep, ReadsStepError
from cisexact.errors import InputError, suggestion
from cisexact.estimators.estimator import Estimator, Recurrence, blaming
from cisexact.model.chains.marginals import StateRatios
from cisexact.model.model import Model
from cisexact.model.tables import StepTable

Update: TypeAlias = tuple[dict[int, Exact], ...]
"""For each register, its new value as a combination of the old ones."""


class Edge(NamedTuple):
    """A transition out of a state. It has probability ``chance · probability``: the action's, and the outcome's."""

    next: int
    chance: Exact
    probability: Exact
    update: Update


class Tracer:
    """The edges out of each state, for estimators that share a sampling policy."""

    step_type = ModelStep

    def __init__(self, model: Model, estimators: Sequence[Estimator]) -> None:
        self.model = model
        self.policy = estimators[0].policy
        self.state_ratios: Callable[[int, int], Exact] = StateRatios(model)
        self.start: list[Exact] = [ONE]
        self.outputs: list[int] = []
        self._parts: list[tuple[str, Recurrence, dict[str, LinearForm]]] = []
        for estimator in estimators:
            self._add(estimator)
        self._table: StepTable | None = None
        self._by_numbers: dict[tuple[int, int, int], Update] = {}

    def edges(self, state: int, t: int) -> list[Edge]:
        """The edges at step ``t``. Steps are asked for in order."""
        return self._edges(self.model.table(t), state, t)

    def constant_edges(self, state: int) -> list[Edge] | None:
        """The edges, if they are the same at every step."""
        if self.model.dynamics_depend_on_step and state not in self.model.terminal:
            return None
        try:
            return self._edges(self._table or self.model.table(1), state, None)
        except ReadsStepError:
            return None

    def _add(self, estimator: Estimator) -> None:
        if (recurrence := estimator.recurrence) is None:
            raise InputError(f"{estimator.name} has no linear recurrence, so this needs the paths engine")
        if estimator.policy != self.policy:
            raise InputError("estimators whose episodes are drawn under different policies have no joint moments")
        numbers = {name: len(self.start) + offset for offset, name in enumerate(recurrence.start)}
        with blaming(estimator.name, lambda: "in its start values"):
            self.start += map(to_exact, recurrence.start.values())
        self.outputs.append(numbers[recurrence.output])
        self._parts.append((estimator.name, recurrence, {name: LinearForm({i: ONE}) for name, i in numbers.items()}))

    def _edges(self, table: StepTable, state: int, t: int | None) -> list[Edge]:
        if table is not self._table:  # The keys are identities, which hold only while their table lives.
            self._table, self._by_numbers = table, {}
        edges = []
        for choice in table[state]:
            if not (chance := choice.probability(self.policy)):
                continue
            for outcome in choice.outcomes:
                key = id(choice.target), id(choice.behavior), id(outcome.reward)
                if (update := self._by_numbers.get(key)) is None:
                    step = self.step_type(self.model, self.state_ratios, t, state, choice, outcome)
                    update = self._trace(step)
                    if not step.local:
                        self._by_numbers[key] = update
                edges.append(Edge(outcome.next, chance, outcome.probability, update))
        return edges

    def _trace(self, step: ModelStep) -> Update:
        rows = [{CONSTANT: ONE}]
        for name, recurrence, unknowns in self._parts:
            step.number = to_exact if recurrence.flint else to_python
            with blaming(name, step.describe):
                changed = recurrence.update(dict(unknowns), step)
                if not hasattr(changed, "keys"):
                    raise TypeError(f"update returned {type(changed).__name__}, not a dict of the new registers")
                for register in changed.keys() - unknowns.keys():
                    raise KeyError(f"{register!r} is not a register in start. {suggestion(register, unknowns)}")
                rows += (as_form(changed.get(register, old)).terms for register, old in unknowns.items())
        return tuple(rows)
