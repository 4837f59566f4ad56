"""One model's policies are run in a second model of the world, from which ASIS can take its weights."""

from functools import lru_cache

from cisexact.errors import InputError, suggestion
from cisexact.model.model import Model
from cisexact.model.parts.tables import Choice, StepTable


class World:
    """The start and dynamics of ``world`` under the policies of ``model``, matched by the names of states and actions.

    It has the parts of `Model` that the laws of the state need, in the world's own numbering. The two models are joined
    by their numbers and not by their text, so a parameter may have a different value in each.
    """

    def __init__(self, model: Model, world: Model, horizon: int | None) -> None:
        self._model = model
        self._world = world = world.replace(target="uniform", behavior="uniform")
        self.source = f"the world {world.source}"
        self.start, self.terminal, self.last_step = world.start, world.terminal, model.last_step
        self.probabilities_depend_on_step = world.probabilities_depend_on_step or model.definition.varies(
            "target", "behavior"
        )
        known = {str(name): state for state, name in enumerate(model.states) if state not in model.terminal}
        self.model_states: dict[int, int] = {}
        for state, name in enumerate(world.states):
            if state in world.terminal:
                continue
            if str(name) not in known:
                raise InputError(
                    f"{self.source} acts in state {name!r}, where {model.source} has no policy. "
                    f"States are matched by name. {suggestion(name, known)}"
                )
            self.model_states[state] = known[str(name)]
        self._check_parameters(horizon)
        self._joined = lru_cache(2)(self._join)
        self.table(1)

    def table(self, t: int) -> StepTable:
        return self._joined(t if self.probabilities_depend_on_step else 1)

    def _join(self, t: int) -> StepTable:
        return tuple(
            choices if state in self.terminal else self._choices(t, self.model_states[state], choices)
            for state, choices in enumerate(self._world.table(t))
        )

    def _choices(self, t: int, state: int, offered: tuple[Choice, ...]) -> tuple[Choice, ...]:
        model = self._model
        by_name = {str(self._world.actions[choice.action]): choice for choice in offered}
        choices = []
        for choice in model.table(t)[state]:
            if choice.target or choice.behavior:
                if (there := by_name.get(str(model.actions[choice.action]))) is None:
                    raise InputError(
                        f"{self.source} has no transition for {model.definition.layout.place(state, choice.action)}, "
                        f"which a policy of {model.source} takes. Add one; actions are matched by name."
                    )
                choices.append(Choice(there.action, choice.target, choice.behavior, there.outcomes))
        return tuple(choices)

    def _check_parameters(self, horizon: int | None) -> None:
        """A result states the model's conditions only, so the world's symbols must need no others."""
        model, world = self._model, self._world
        entries = [entry for _, entry in world.definition.start]
        entries += [row.probability for row in world.definition.transitions]
        free = sorted({name for entry in entries for name in entry.names}.intersection(world.free_parameters))
        if free and not set(world.validity(horizon)) <= set(model.validity(horizon)):
            needs = ", ".join(world.validity(horizon))
            raise InputError(
                f"{self.source} needs {needs}, which {model.source} does not state. "
                f"Give {', '.join(free)} a value in the world, or the same range in both."
            )
        if unknown := [name for name in free if name not in model.free_parameters]:
            raise InputError(
                f"{self.source} leaves {', '.join(unknown)} free, and {model.source} does not. Give the world values."
            )
