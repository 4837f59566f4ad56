"""A transition of the model, as the update of a recurrence or a statistic sees it."""

from collections.abc import Callable
from typing import Any

from cisexact.algebra.numbers.exact import Exact, to_python
from cisexact.model.model import Model
from cisexact.model.tables import ABSORB, Choice, Name, Outcome


class ReadsStepError(BaseException):
    """An update asked for the time where none was given. No ``except Exception`` in a user's function hides it."""


class ModelStep:
    """The `Step` that updates see. ``local`` records whether they looked at more than its numbers."""

    __slots__ = ("_choice", "_model", "_outcome", "_ratios", "_state", "_t", "local", "number")

    def __init__(
        self,
        model: Model,
        ratios: Callable[[int, int], Exact],
        t: int | None,
        state: int,
        choice: Choice,
        outcome: Outcome,
    ) -> None:
        """``ratios(t, state)`` is d_t^π(state) / d_t^μ(state). Numbers are handed out through ``number``."""
        self._model, self._ratios, self._t = model, ratios, t
        self._state, self._choice, self._outcome = state, choice, outcome
        self.number: Callable[[Exact], Any] = to_python
        self.local = False

    @property
    def t(self) -> int:
        if self._t is None:
            raise ReadsStepError
        self.local = True
        return self._t

    @property
    def state(self) -> Name:
        self.local = True
        return self._model.states[self._state]

    @property
    def action(self) -> Name | None:
        self.local = True
        return None if self._choice.action == ABSORB else self._model.actions[self._choice.action]

    @property
    def next_state(self) -> Name:
        self.local = True
        return self._model.states[self._outcome.next]

    @property
    def reward(self) -> Any:
        return self.number(self._outcome.reward)

    @property
    def discount(self) -> Any:
        return self.number(self._model.discount)

    @property
    def target_probability(self) -> Any:
        return self.number(self._choice.target)

    @property
    def behavior_probability(self) -> Any:
        return self.number(self._choice.behavior)

    @property
    def ratio(self) -> Any:
        return self.number(self._choice.target / self._choice.behavior)

    @property
    def marginal_ratio(self) -> Any:
        states = self._ratios(self.t, self._state)
        return self.number(states * (self._choice.target / self._choice.behavior))

    def describe(self) -> str:
        when = "" if self._t is None else f"at step {self._t}, "
        return f"{when}in state {self.state!r} with action {self.action!r}"
