"""A model is an MDP with a target and a behavior policy. This is the exact kind, which may have parameters."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flint import fmpq

from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.regions.conditions import Condition
from cisexact.caching import cached_property
from cisexact.model.changes import with_assumptions, with_declared, with_parts, with_values
from cisexact.model.io.entries import chosen_horizon
from cisexact.model.io.files import SUFFIXES, file_kind, write_whole
from cisexact.model.io.reader import read_definition
from cisexact.model.io.writer import document_text, to_document
from cisexact.model.parts.definition import VALUE_TABLES, CheckOptions, Definition, Layout, Parameter, TableName
from cisexact.model.parts.messages import located
from cisexact.model.parts.steps import Steps
from cisexact.model.parts.tables import Name, StepTable
from cisexact.model.parts.validity import valid_region
from cisexact.model.policies.optimal import best_actions

if TYPE_CHECKING:
    from cisexact.algebra.regions.region import Region
    from cisexact.model.arrays.array_model import ArrayModel
    from cisexact.model.arrays.deferred import DeferredDefinition


@dataclass(frozen=True, repr=False)
class Model:
    """An MDP and two policies, checked when built. Get one from `load` or `Model.from_dict`.

    Models are immutable, and equal when their contents are, wherever they came from.

    Attributes
    ----------
    definition : Definition
        The parsed entries.
    source : str
        What messages call the model: its file or catalog entry.

    Examples
    --------
    >>> import cisexact as cx
    >>> model = cx.load("coin")
    >>> model.actions, model.horizon
    (('a', 'b'), 3)
    >>> model.free("q").replace(horizon=10)
    <Model 'coin': 1 states, 2 actions, horizon 10, free q>
    """

    definition: Definition
    source: str = field(default="model", compare=False)

    def __post_init__(self) -> None:
        _ = self._steps  # They are checked as they are made.

    @classmethod
    def from_dict(cls, document: Mapping[str, object], *, source: str = "model") -> Model:
        """The model that a file of this shape holds. Entries may also be fractions, floats or SymPy expressions.

        Examples
        --------
        >>> import cisexact as cx
        >>> rows = [{"state": "s", "action": "a", "next": "s", "reward": "1/3"}]
        >>> cx.Model.from_dict({"start": "s", "transitions": rows, "target": "uniform", "behavior": "uniform"})
        <Model 'model': 1 states, 1 actions, horizon None>
        """
        with located(source):
            definition = read_definition(document)
        return cls(definition, source)

    @property
    def name(self) -> str:
        """The name that the model gives itself, or else that of its file."""
        is_file = self.source.lower().endswith(SUFFIXES)
        return (self._arrays or self.definition).name or (Path(self.source).stem if is_file else self.source)

    @property
    def description(self) -> str:
        return self.definition.description

    @property
    def horizon(self) -> int | None:
        return (self._arrays or self.definition).horizon

    @property
    def notes(self) -> tuple[str, ...]:
        """What was supplied or left out when the model was read, such as the start of a table."""
        return tuple(note.text for note in (self._arrays or self.definition).remarks)

    @property
    def layout(self) -> Layout:
        return self.definition.layout

    @property
    def states(self) -> tuple[Name, ...]:
        """Those with transitions, in the order of their first row, and then the other terminal states."""
        return self.definition.layout.states

    @property
    def actions(self) -> tuple[Name, ...]:
        """In the order in which the transitions first name them."""
        return self.definition.layout.actions

    @property
    def terminal(self) -> frozenset[int]:
        return self.definition.layout.terminal

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (self._arrays or self.definition).parameters

    @property
    def free_parameters(self) -> tuple[str, ...]:
        """The sorted names of the parameters that are symbols."""
        return tuple(parameter.name for parameter in self.parameters if parameter.value is None)

    @property
    def rounding(self) -> fmpq:
        """The largest change made to any float when it was read."""
        return (self._deferred or self.definition).rounding

    @property
    def claims(self) -> tuple[str, ...]:
        return self.definition.claims

    @property
    def check_options(self) -> CheckOptions:
        """The horizons and episodes at which the file asks for its claims to be checked."""
        return self.definition.check

    @property
    def assumptions(self) -> tuple[str, ...]:
        """The inequalities given to `assume`, as text."""
        return tuple(map(str, self.definition.assumptions))

    @property
    def premises(self) -> tuple[str, ...]:
        """The `assumptions`, and the value of each fixed parameter in them, lest they be read as a range."""
        named = {name for one in self.definition.assumptions for name in one.names}
        fixed = (one for one in self.parameters if one.name in named and one.value is not None)
        return *self.assumptions, *(f"{one.name} = {one.value}" for one in fixed)

    @property
    def assumed(self) -> tuple[Condition, ...]:
        """The assumptions as sign conditions on the free parameters."""
        return self._steps.assumed

    @property
    def discount(self) -> Exact:
        return self._steps.discount

    @property
    def start(self) -> tuple[tuple[int, Exact], ...]:
        """The states that an episode can start in, with their probabilities."""
        return self._steps.start

    @cached_property
    def depends_on_step(self) -> bool:
        """Whether anything changes with the step, the optional tables included."""
        return self.dynamics_depend_on_step or self.definition.varies(*VALUE_TABLES)

    @property
    def dynamics_depend_on_step(self) -> bool:
        """Whether `table` changes with the step."""
        return self._steps.dynamics_vary

    @property
    def probabilities_depend_on_step(self) -> bool:
        return self._steps.probabilities_vary

    @property
    def last_step(self) -> int | None:
        """The length of the shortest list of rows in a policy, if there is one."""
        return None if self._deferred else self._steps.last

    def table(self, t: int) -> StepTable:
        """The numbers at step ``t``, counted from 1. One object serves all steps unless they depend on the step."""
        return self._steps.table(t)

    def has_table(self, name: TableName) -> bool:
        """Whether it has this optional table, ``"weights"`` or ``"q_estimate"``."""
        return not self._deferred and getattr(self.definition, name) is not None

    def lookup(self, table: TableName, t: int, state: int, action: int) -> Exact:
        """An entry of ``[weights]`` or ``[q_estimate]``. A terminal state has weight 1 and Q = 0."""
        return self._steps.lookup(table, t, state, action)

    def free(self, *names: str) -> Model:
        """The model with these parameters as symbols, so that results are formulas in them.

        Examples
        --------
        >>> import cisexact as cx
        >>> cx.variance(cx.load("coin").free("p"), "SIS")
        3*p**2
        """
        return self.at(dict.fromkeys(names))

    def at(self, values: Mapping[str, object] | None = None, /, **named: object) -> Model:
        """The model with values for parameters: ``at(p="3/4")``, or ``at({"lambda": 0.9})``.

        Examples
        --------
        >>> import cisexact as cx
        >>> cx.moments(cx.load("coin").at(p="1/3"), "ON").mean
        1
        """
        given = {**(values or {}), **named}
        return self._changed(partial(with_values, values=given)) if given else self

    def assume(self, *inequalities: str) -> Model:
        """The model with its parameters narrowed by inequalities, which hold wherever the parameters are free.

        Parameters
        ----------
        *inequalities : str
            Chains of comparisons between expressions in the parameters, such as ``"3/5 <= p <= 9/10"`` or ``"p > q"``.

        Returns
        -------
        Model
            It keeps the assumptions through `at`, `free`, `replace` and `save`.

        Raises
        ------
        InputError
            If no values meet the assumptions, or a parameter has a value that breaks one.

        Examples
        --------
        >>> import cisexact as cx
        >>> cx.load("coin").free("p").assume("3/5 <= p <= 9/10").assumptions
        ('3/5 <= p <= 9/10',)
        """
        return self._changed(partial(with_assumptions, texts=inequalities))

    def declare(self, name: str, allowed: str = "(-inf, inf)") -> Model:
        """The model with a new free parameter in the range ``allowed``. One that it has already is left as it is.

        Examples
        --------
        >>> import cisexact as cx
        >>> cx.load("coin").at(p="3/5").declare("c", "(0, inf)").free_parameters
        ('c',)
        """
        return self._changed(partial(with_declared, ranges={name: allowed}))

    def replace(
        self,
        *,
        horizon: int | str | None = None,
        discount: object = None,
        target: object = None,
        behavior: object = None,
        weights: object = None,
        q_estimate: object = None,
        name: str | None = None,
        start: object = None,
    ) -> Model:
        """The model with other parts. None leaves a part as it is.

        Parameters
        ----------
        horizon, discount, name
            As in a model file.
        target, behavior
            A table as in a file, ``"uniform"``, one row such as ``"1/4,3/4"`` in the order of `actions`, or the path
            of a TOML or JSON file that holds the table. It may also be an array, a ``.npy`` file, one action for each
            state, a function of the state, or ``"greedy:0.1"``.
        weights, q_estimate
            A table, a file that holds one, or one row for every state.
        start
            A state, a dict of probabilities, or ``"uniform"`` over the states that are not terminal.

        Returns
        -------
        Model

        Examples
        --------
        >>> import cisexact as cx
        >>> cx.moments(cx.load("coin").replace(horizon=10, target="greedy:0.2"), "ON").mean
        9
        """
        given = {"target": target, "behavior": behavior, "weights": weights, "q_estimate": q_estimate}
        given |= {"name": name, "start": start}
        if all(part is None for part in given.values()):
            if horizon is None and discount is None:
                return self
            if self._deferred:
                return deferred_model(self._deferred.changed(horizon, discount))

        @cache
        def best() -> list[int]:
            model = self.replace(horizon=horizon, discount=discount)
            return best_actions(model.table, model.discount, model.horizon, model.dynamics_depend_on_step, model.layout)

        given |= {"horizon": horizon, "discount": discount}
        return self._changed(partial(with_parts, given=given, best_actions=best))

    def resolve_horizon(self, horizon: int | None = None) -> int:
        """The horizon asked for, or else the model's own."""
        with located(self.source):
            steps = chosen_horizon(horizon, self.horizon)
        if self.last_step is not None and steps > self.last_step:
            self.table(self.last_step + 1)  # refuses, naming the list that is too short
        return steps

    def region(self, horizon: int | None = None, *, strict_target: bool = False) -> Region:
        """The values of the free parameters at which a symbolic result for this horizon holds."""
        steps = self.resolve_horizon(horizon) if self.depends_on_step and self.free_parameters else 1
        with located(self.source):
            return valid_region(self._steps.numbers, steps, strict_target=strict_target)

    def validity(self, horizon: int | None = None, *, strict_target: bool = False) -> tuple[str, ...]:
        """`region` as text, such as ``("0 < q < 1",)``."""
        return self.region(horizon, strict_target=strict_target).describe() if self.free_parameters else ()

    def to_dict(self) -> dict[str, Any]:
        """The model in the shape of its file. Parameters' present values become their defaults."""
        return to_document(self.definition)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a ``.toml`` or ``.json`` file that loads as an equal model.

        Examples
        --------
        >>> import cisexact as cx
        >>> model = cx.load("coin").replace(horizon=10)
        >>> model.save("longer.toml")
        >>> cx.load("longer.toml") == model
        True
        """
        with located(str(path)):
            kind = file_kind(Path(path))
        write_whole(path, document_text(self.to_dict(), kind))

    def __repr__(self) -> str:
        free = f", free {', '.join(self.free_parameters)}" if self.free_parameters else ""
        size = f"{len(self.states)} states, {len(self.actions)} actions"
        return f"<Model {self.name!r}: {size}, horizon {self.horizon}{free}>"

    def __reduce__(self) -> tuple[object, ...]:
        return (deferred_model, (self._deferred,)) if self._deferred else (type(self), (self.definition, self.source))

    @cached_property
    def _deferred(self) -> DeferredDefinition | None:
        return None  # unless `deferred_model` has set it

    @property
    def _arrays(self) -> ArrayModel | None:
        return self._deferred.arrays if self._deferred else None

    @cached_property
    def _steps(self) -> Steps:
        return Steps(self.definition, self.source)

    def _changed(self, change: Callable[[Definition], Definition]) -> Model:
        with located(self.source):
            definition = change(self.definition)
        return self if definition is self.definition else Model(definition, self.source)


def deferred_model(deferred: DeferredDefinition) -> Model:
    """A model whose definition is read on first use. Its arrays must have been checked as a `Model` is when built."""
    model = object.__new__(Model)
    vars(model).update(source=deferred.arrays.source, _deferred=deferred)
    return model


def arrays_of(model: Model) -> ArrayModel | None:
    """The same model in arrays, if it came from many floats."""
    return model._arrays


# The dataclass would take this for a default if it stood in the class. A definition that was given hides it.
_on_first_use = cached_property(lambda model: model._deferred.definition())
_on_first_use.__set_name__(Model, "definition")
setattr(Model, "definition", _on_first_use)  # noqa: B010
