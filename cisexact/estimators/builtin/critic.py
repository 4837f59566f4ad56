"""The critic is the Q that a doubly robust estimator uses as its control variate, with V = E_π Q.

It is the user's argument, or the model's ``[q_estimate]`` table, or else the target policy's true Q.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from numbers import Rational, Real
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from cisexact.algebra.numbers.exact import ZERO, Exact, total
from cisexact.errors import InputError
from cisexact.estimators.estimator import blaming
from cisexact.estimators.forms import Step
from cisexact.estimators.settings import GivenTable, exact_setting
from cisexact.model.chains.values import TargetValues
from cisexact.model.io.entries import is_sympy
from cisexact.model.io.files import SUFFIXES
from cisexact.model.model import Model
from cisexact.model.parts.definition import EVERY_STATE
from cisexact.model.parts.tables import Choice, Name

if TYPE_CHECKING:
    from cisexact.model.arrays.array_model import ArrayModel

QFunction: TypeAlias = Callable[[int, Name, Name], object]
QLike: TypeAlias = QFunction | Mapping[Name, object] | Sequence[object] | str | os.PathLike[str] | int | Rational
Q = TypeVar("Q")

_ROWS_CACHED = 4096


class Critic:
    """Q and V by the names of states and actions. Q is asked only about actions that the target policy takes."""

    def __init__(self, model: Model, q: Callable[[int, int, Choice], Exact], *, varies: bool) -> None:
        self._model, self._q = model, q
        self._varies = varies or model.dynamics_depend_on_step
        self._states = {name: index for index, name in enumerate(model.states)}
        self._row = lru_cache(_ROWS_CACHED)(self._find_row)

    def at(self, t: int, state: Name, action: Name) -> tuple[Exact, Exact]:
        """Q_t(state, action) and V_t(state). Where the target never acts so, Q has weight 0 and is given as 0."""
        entries, value = self._row(t if self._varies else 1, state)
        return entries.get(action, ZERO), value

    def on(self, step: Step) -> tuple[Exact, Exact]:
        """The same, leaving the time unread if it does not matter."""
        assert step.action is not None
        return self.at(step.t if self._varies else 1, step.state, step.action)

    def _find_row(self, t: int, name: Name) -> tuple[dict[Name, Exact], Exact]:
        state = self._states[name]
        taken = [(choice, self._q(t, state, choice)) for choice in _choices(self._model, t, state) if choice.target]
        entries = {self._model.actions[choice.action]: value for choice, value in taken}
        return entries, total(choice.target * value for choice, value in taken)


def _choices(model: "Model | ArrayModel", t: int, state: int) -> Sequence[Choice]:
    """On an array model they have only the target's probabilities, which are all that a given Q needs."""
    if isinstance(model, Model):
        return model.table(t)[state]
    return [Choice(action, chance, ZERO, ()) for action, chance in enumerate(model.exact_row("target", state))]


def uses_true_q(q: QLike | None, model: Model) -> bool:
    return q is None and not model.has_table("q_estimate")


def true_critic(values: TargetValues) -> Critic:
    return Critic(values.model, lambda t, _, choice: values.q(t, choice), varies=True)


def given_critic(q: QLike | None, name: str, model: Model) -> Critic:
    """From the argument ``q`` of the estimator ``name``, or else from the model's table."""
    if callable(q) and not is_sympy(q):
        return Critic(model, partial(_call, q, name, model), varies=True)
    if q is not None:
        table = GivenTable("q_estimate", _as_table(q), model)
        return Critic(model, lambda t, state, choice: table(t, state, choice.action), varies=table.varies)
    varies = model.definition.varies("q_estimate")
    return Critic(model, lambda t, state, choice: model.lookup("q_estimate", t, state, choice.action), varies=varies)


def _call(q: QFunction, name: str, model: Model, t: int, state: int, choice: Choice) -> Exact:
    arguments = t, model.states[state], model.actions[choice.action]
    with blaming(name, lambda: f"in q{arguments!r}"):
        return exact_setting(q(*arguments), model, t)


def _as_table(q: object) -> object:
    """One number becomes a table. Everything else is a table, a row or a file already."""
    if isinstance(q, str):
        return q if "," in q or q.lower().endswith(SUFFIXES) else {EVERY_STATE: q}
    return q if isinstance(q, Mapping | Sequence | os.PathLike) else {EVERY_STATE: q}


def exact_q(q: Q, name: str) -> Q:
    """``q``, if it holds no float. A result reports only the rounding of the model's own entries."""
    if isinstance(q, Real) and not isinstance(q, Rational):
        raise InputError(
            f"the q of {name} holds the float {q!r}, which is not exact; use int, fractions.Fraction or text like '1/3'"
        )
    for part in q.values() if isinstance(q, Mapping) else q if isinstance(q, list | tuple) else ():
        exact_q(part, name)
    return q
