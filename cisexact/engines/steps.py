"""Every engine shows a transition to the update of a recurrence or a statistic through this one view."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from cisexact.algebra.linear.linear_form import unknown_form
from cisexact.algebra.numbers.exact import Exact, Number, to_fraction, to_python
from cisexact.model.model import Model
from cisexact.model.parts.tables import ABSORB, Choice, Name, Successor

STEP = "t"
STATE_RATIO = "w"
"""The name of d_t^π(s) / d_t^μ(s) in the state that the step leaves. Times the ratio of the action, it is w_t."""

Places: TypeAlias = tuple[Name, Name | None, Name]
"""The state, the action and the next state."""
Quantities: TypeAlias = tuple[Number | str, Number | str, Number | str, Number]
"""π, μ, the reward and the discount. A text is the name of an unknown."""


class StepView:
    """The `Step` that users' functions get. ``read`` collects the names of the places and unknowns that they look at.

    Any of its numbers may be the name of an unknown, which is handed out as a symbol unless it is among the ``given``.
    The others are handed out through ``number``. The ratios are functions, since they may be costly or undefined.
    """

    __slots__ = ("_marginal_ratio", "_numbers", "_places", "_ratio", "_t", "given", "number", "read")

    def __init__(
        self,
        t: int | None,
        places: Places,
        numbers: Quantities,
        marginal_ratio: Callable[[], Number] | None = None,
        ratio: str = "ratio",
    ) -> None:
        """Without ``t`` the step is unknown, and without ``marginal_ratio`` the ratio of the state is.

        If π and μ are unknown, so is their ratio, under the name ``ratio``.
        """
        self._t, self._places, self._numbers = t, places, numbers
        self._marginal_ratio, self._ratio = marginal_ratio, ratio
        self.number: Callable[[Any], Number] = to_python
        self.given: Mapping[str, Exact] = {}
        self.read: set[str] = set()

    @property
    def t(self) -> Any:
        if self._t is not None:
            return self._t
        self.read.add(STEP)
        return int(to_fraction(self.given[STEP])) if STEP in self.given else unknown_form(STEP)

    @property
    def state(self) -> Name:
        self.read.add("state")
        return self._places[0]

    @property
    def action(self) -> Name | None:
        self.read.add("action")
        return self._places[1]

    @property
    def next_state(self) -> Name:
        self.read.add("next_state")
        return self._places[2]

    @property
    def target_probability(self) -> Number:
        return self._handed(self._numbers[0])

    @property
    def behavior_probability(self) -> Number:
        return self._handed(self._numbers[1])

    @property
    def reward(self) -> Number:
        return self._handed(self._numbers[2])

    @property
    def discount(self) -> Number:
        return self._handed(self._numbers[3])

    @property
    def ratio(self) -> Number:
        target, behavior = self._numbers[:2]
        if isinstance(target, str) or isinstance(behavior, str):
            return self._handed(self._ratio)
        return self._handed(target / behavior)

    @property
    def marginal_ratio(self) -> Number:
        if self._marginal_ratio is None:
            return self._handed(STATE_RATIO) * self.ratio if self._numbers[0] else self.ratio
        self.read.add("state")
        return self.number(self._marginal_ratio())

    def describe(self) -> str:
        when = "" if self._t is None else f"at step {self._t}, "
        return f"{when}in state {self._places[0]!r} with action {self._places[1]!r}"

    def _handed(self, value: Number | str) -> Number:
        if not isinstance(value, str):
            return self.number(value)
        self.read.add(value)
        return self.number(self.given[value]) if value in self.given else unknown_form(value)


def model_step(
    model: Model,
    ratios: Callable[[int, int], Exact] | None,
    t: int | None,
    state: int,
    choice: Choice,
    outcome: Successor,
) -> StepView:
    """A transition of the model. ``ratios(t, state)`` is d_t^π(state) / d_t^μ(state); None leaves it unknown."""
    action = None if choice.action == ABSORB else model.actions[choice.action]
    return StepView(
        t,
        (model.states[state], action, model.states[outcome.next]),
        (choice.target, choice.behavior, outcome.reward, model.discount),
        None if ratios is None or t is None else lambda: ratios(t, state) * (choice.target / choice.behavior),
    )
