"""A model is an MDP with a target and a behavior policy. This is the exact kind, which may have parameters."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flint import fmpq

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.region import Region
from cisexact.caching import cached_property
from cisexact.errors import InputError, LimitError
from cisexact.model.io.entries import EntryReader, read_horizon, read_text
from cisexact.model.io.files import SUFFIXES, file_kind, write_whole
from cisexact.model.io.parameters import assign, read_parameters
from cisexact.model.io.policies import TableReader
from cisexact.model.io.reader import other_start, read_definition
from cisexact.model.io.writer import document_text, to_document
from cisexact.model.parts.assumptions import read_assumptions
from cisexact.model.parts.definition import (
    POLICIES,
    STEP,
    VALUE_TABLES,
    CheckOptions,
    Definition,
    Layout,
    Parameter,
    TableName,
)
from cisexact.model.parts.evaluation import ModelNumbers, StepNumbers
from cisexact.model.parts.messages import located
from cisexact.model.parts.tables import ABSORB, Name, StepTable
from cisexact.model.parts.validity import valid_region, validity
from cisexact.model.policies.forms import as_table, exploration, greedy_table
from cisexact.model.policies.optimal import best_actions

if TYPE_CHECKING:
    from cisexact.model.arrays.array_model import ArrayModel
    from cisexact.model.arrays.deferred import Deferred

STEPS_CHECKED_WHEN_BUILT = 4
_STEPS_CACHED = 16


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
        steps = min(self.horizon or 1, self.last_step or STEPS_CHECKED_WHEN_BUILT, STEPS_CHECKED_WHEN_BUILT)
        with located(self.source):
            first = self._step(1)
            first.discount()
            first.start()
            self._evaluator.assumed()
        for t in range(1, steps + 1):
            self.table(t)
        if self.free_parameters:
            with located(self.source):
                validity(self._evaluator, steps)

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], *, source: str = "model") -> Model:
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

    @cached_property
    def assumed(self) -> tuple[Condition, ...]:
        """The assumptions as sign conditions on the free parameters."""
        return self._evaluator.assumed()

    @cached_property
    def discount(self) -> Exact:
        return self._step(1).discount()

    @cached_property
    def start(self) -> tuple[tuple[int, Exact], ...]:
        """The states that an episode can start in, with their probabilities."""
        return self._step(1).start()

    @cached_property
    def depends_on_step(self) -> bool:
        """Whether anything changes with the step, the optional tables included."""
        return self.dynamics_depend_on_step or self.definition.varies(*VALUE_TABLES)

    @cached_property
    def dynamics_depend_on_step(self) -> bool:
        """Whether `table` changes with the step."""
        return self.probabilities_depend_on_step or any(STEP in row.reward.names for row in self.definition.transitions)

    @cached_property
    def probabilities_depend_on_step(self) -> bool:
        definition = self.definition
        return definition.varies(*POLICIES) or any(STEP in row.probability.names for row in definition.transitions)

    @cached_property
    def last_step(self) -> int | None:
        """The length of the shortest list of rows in a policy, if there is one."""
        if self._deferred:
            return None
        return min((len(item.rows) for item in self.definition.schedules(*POLICIES) if item.per_step), default=None)

    def table(self, t: int) -> StepTable:
        """The numbers at step ``t``, counted from 1. One object serves all steps unless they depend on the step."""
        return self._table(t if self.dynamics_depend_on_step else 1)

    def has_table(self, name: TableName) -> bool:
        return getattr(self.definition, name) is not None

    def lookup(self, table: TableName, t: int, state: int, action: int) -> Exact:
        """An entry of ``[weights]`` or ``[q_estimate]``. A terminal state has weight 1 and Q = 0."""
        if not self.has_table(table):
            raise InputError(f"{self.source}: there is no [{table}] table. Add one, shaped like a policy.")
        if action == ABSORB:
            return ONE if table == "weights" else ZERO
        with located(self.source):
            value = self._step(t).lookup(table, state, action)
            if value is None:
                place = self.definition.layout.place(state, action)
                raise InputError(f'{table}, {place}: there is no entry for step {t}. Add it, or a row "*".')
        return value

    def free(self, *names: str) -> Model:
        """The model with these parameters as symbols."""
        return self._assigned(dict.fromkeys(names))

    def at(self, values: Mapping[str, object] | None = None, /, **named: object) -> Model:
        """The model with values for parameters: ``at(p="3/4")``, or ``at({"lambda": 0.9})``."""
        return self._assigned({**(values or {}), **named})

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
        names = [parameter.name for parameter in self.parameters]
        with located(self.source):
            new = [one for text in inequalities for one in read_assumptions(read_text(text), names)]
        return self._changed(assumptions=tuple(dict.fromkeys((*self.definition.assumptions, *new)))) if new else self

    def declare(self, name: str, allowed: str = "(-inf, inf)") -> Model:
        """The model with a new free parameter in the range ``allowed``. One that it has already is left as it is.

        Examples
        --------
        >>> import cisexact as cx
        >>> cx.load("coin").at(p="3/5").declare("c", "(0, inf)").free_parameters
        ('c',)
        """
        with located(self.source):
            (new,) = read_parameters({name: allowed}, EntryReader(()))
        if any(parameter.name == new.name for parameter in self.parameters):
            return self
        return self._changed(parameters=tuple(sorted((*self.parameters, new), key=lambda one: one.name)))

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
        if (target is not None or behavior is not None) and (horizon is not None or discount is not None):
            rest = self.replace(horizon=horizon, discount=discount)  # A greedy policy depends on these.
            return rest.replace(
                target=target, behavior=behavior, weights=weights, q_estimate=q_estimate, name=name, start=start
            )
        if self._deferred and all(part is None for part in (target, behavior, weights, q_estimate, name, start)):
            if horizon is None and discount is None:
                return self
            with suppress(InputError, LimitError):  # The exact model takes or refuses what the arrays cannot hold.
                return deferred_model(self._deferred.changed(horizon, discount))
        with located(self.source):
            parameters = self._with_exploration(target, behavior)
            with located("target"):
                target = self._as_table(target)
            with located("behavior"):
                behavior = self._as_table(behavior)
        entries = EntryReader((parameter.name for parameter in parameters), self.rounding)
        tables = {"target": target, "behavior": behavior, "weights": weights, "q_estimate": q_estimate}
        changes: dict[str, Any] = {} if parameters == self.parameters else {"parameters": parameters}
        with located(self.source):
            if horizon is not None:
                changes["horizon"] = read_horizon(horizon)
            if discount is not None:
                with located("discount"):
                    changes["discount"] = entries.expression(discount)
            if start is not None:
                with located("start"):
                    changes["start"] = other_start(start, self.definition, entries)
                changes["remarks"] = tuple(note for note in self.definition.remarks if note.about != "start")
            if name is not None:
                with located("name"):
                    changes["name"] = read_text(name)
            for role, table in tables.items():
                if table is not None:
                    changes[role] = TableReader(role, self.definition.layout, entries).option(table)
        return self._changed(rounding=entries.rounding, **changes) if changes else self

    def resolve_horizon(self, horizon: int | None = None) -> int:
        """The horizon asked for, or else the model's own."""
        with located(self.source):
            if horizon is None and self.horizon is None:
                raise InputError("there is no horizon. Give one with -T (horizon= in Python), or add it to the model.")
            steps = read_horizon(self.horizon if horizon is None else horizon)
            if self.last_step is not None and steps > self.last_step:
                self._step(self.last_step + 1).table()  # refuses, naming the list that is too short
        return steps

    def region(self, horizon: int | None = None, *, strict_target: bool = False) -> Region:
        """The values of the free parameters at which a symbolic result for this horizon holds."""
        steps = self.resolve_horizon(horizon) if self.depends_on_step and self.free_parameters else 1
        with located(self.source):
            return valid_region(self._evaluator, steps, strict_target=strict_target)

    def validity(self, horizon: int | None = None, *, strict_target: bool = False) -> tuple[str, ...]:
        """`region` as text, such as ``("0 < q < 1",)``."""
        return self.region(horizon, strict_target=strict_target).describe() if self.free_parameters else ()

    def to_dict(self) -> dict[str, Any]:
        """The model in the shape of its file. Parameters' present values become their defaults."""
        return to_document(self.definition)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a ``.toml`` or ``.json`` file that loads as an equal model."""
        with located(str(path)):
            kind = file_kind(Path(path))
        write_whole(path, document_text(self.to_dict(), kind))

    def __repr__(self) -> str:
        free = f", free {', '.join(self.free_parameters)}" if self.free_parameters else ""
        size = f"{len(self.states)} states, {len(self.actions)} actions"
        return f"<Model {self.name!r}: {size}, horizon {self.horizon}{free}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return (deferred_model, (self._deferred,)) if self._deferred else (type(self), (self.definition, self.source))

    @cached_property
    def _deferred(self) -> Deferred | None:
        return None  # unless `deferred_model` has set it

    @property
    def _arrays(self) -> ArrayModel | None:
        return self._deferred.arrays if self._deferred else None

    @cached_property
    def _evaluator(self) -> ModelNumbers:
        return ModelNumbers(self.definition)

    @cached_property
    def _step(self) -> Callable[[int], StepNumbers]:
        evaluator = self._evaluator
        return lru_cache(_STEPS_CACHED)(lambda t: evaluator.at(t, identically=t <= STEPS_CHECKED_WHEN_BUILT))

    @cached_property
    def _table(self) -> Callable[[int], StepTable]:
        step, source = self._step, self.source

        def table(t: int) -> StepTable:
            if t < 1:
                raise InputError(f"there is no step {t}. Steps count from 1.")
            with located(source):
                return step(t).table()

        return lru_cache(_STEPS_CACHED)(table)

    def _as_table(self, policy: object) -> object:
        if (epsilon := exploration(policy, self.layout)) is None:
            return as_table(policy, self.layout)
        best = best_actions(self.table, self.discount, self.horizon, self.dynamics_depend_on_step)
        return greedy_table(self.layout, best, epsilon)

    def _with_exploration(self, *policies: object) -> tuple[Parameter, ...]:
        """The parameters, and any that only the ε of a greedy policy names."""
        epsilons = [exploration(policy, self.layout) for policy in policies]
        names = {name for epsilon in epsilons if epsilon for name in epsilon.names}
        new = dict.fromkeys(names - {STEP, *(parameter.name for parameter in self.parameters)}, "[0, 1]")
        return tuple(sorted((*self.parameters, *read_parameters(new, self._entry_reader())), key=lambda one: one.name))

    def _entry_reader(self) -> EntryReader:
        return EntryReader((parameter.name for parameter in self.parameters), self.rounding)

    def _assigned(self, values: Mapping[str, object]) -> Model:
        entries = self._entry_reader()
        with located(self.source):
            parameters = assign(self.parameters, values, entries)
        return self._changed(parameters=parameters, rounding=entries.rounding) if values else self

    def _changed(self, **changes: Any) -> Model:
        return Model(replace(self.definition, **changes), self.source)


def deferred_model(deferred: Deferred) -> Model:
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
