"""This module gives a model's numbers at each step. It checks the first steps at once, and caches the latest."""

from functools import lru_cache
from operator import attrgetter

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact
from cisexact.errors import InputError
from cisexact.model.parts.definition import POLICIES, STEP, Definition, TableName, entry_at
from cisexact.model.parts.evaluation import ModelNumbers
from cisexact.model.parts.messages import located
from cisexact.model.parts.tables import ABSORB, StepTable
from cisexact.model.parts.validity import validity

_STEPS_CHECKED = 4
_STEPS_CACHED, _TRANSITIONS_CACHED = 16, 20_000  # One answer passes over the steps several times.


class Steps:
    """Making one checks the definition. ``source`` is what messages call the model."""

    def __init__(self, definition: Definition, source: str) -> None:
        self._definition, self._source = definition, source
        self.numbers = numbers = ModelNumbers(definition)
        self.probabilities_vary = definition.varies(*POLICIES) or _uses_step(definition, "probability")
        self.dynamics_vary = self.probabilities_vary or _uses_step(definition, "reward")
        self.last = min((len(one.rows) for one in definition.schedules(*POLICIES) if one.per_step), default=None)
        kept = max(_STEPS_CACHED, _TRANSITIONS_CACHED // (len(definition.transitions) + 1))
        # These do not refer to this object, so a model is freed without waiting for the collector.
        self._step = step = lru_cache(_STEPS_CACHED)(lambda t: numbers.at(t, identically=t <= _STEPS_CHECKED))
        self._table = lru_cache(kept)(lambda t: step(t).table())
        checked = min(definition.horizon or 1, self.last or _STEPS_CHECKED, _STEPS_CHECKED)
        with located(source):
            self.discount, self.start, self.assumed = step(1).discount(), step(1).start(), numbers.assumed()
            for t in range(1, checked + 1 if self.dynamics_vary else 2):
                self._table(t)
            if any(parameter.value is None for parameter in definition.parameters):
                validity(numbers, checked)

    def table(self, t: int) -> StepTable:
        if not self.dynamics_vary:
            return self._table(1)
        if t < 1:
            raise InputError(f"there is no step {t}. Steps count from 1.")
        with located(self._source):
            return self._table(t)

    def lookup(self, table: TableName, t: int, state: int, action: int) -> Exact:
        if (entries := getattr(self._definition, table)) is None:
            raise InputError(f"{self._source}: there is no [{table}] table. Add one, shaped like a policy.")
        if action == ABSORB:
            return ONE if table == "weights" else ZERO
        with located(f"{self._source}: {table}, {self._definition.layout.place(state, action)}"):
            return self._step(t).value(entry_at(entries, t, state, action))


def _uses_step(definition: Definition, column: str) -> bool:
    return any(STEP in names for names in filter(None, map(attrgetter(f"{column}.names"), definition.transitions)))
