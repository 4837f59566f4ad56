"""This module shrinks a model that meets a goal, one change at a time, until no single change keeps the goal."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from cisexact.algebra.numbers.exact import Key, to_fraction
from cisexact.claims.searching.goal import Goal
from cisexact.errors import CoverageWarning, InputError, LimitError, NoAnswerError
from cisexact.model.model import Model
from cisexact.model.parts.tables import Name
from cisexact.progress import track

_DENOMINATORS = (1, 2, 3, 4, 5, 6, 8, 10, 100)


class Action(NamedTuple):
    """``outcomes`` gives the probability of each (next state, reward)."""

    target: Fraction
    behavior: Fraction
    outcomes: Mapping[tuple[Name, Fraction], Fraction]


class Sketch(NamedTuple):
    """A model in a form that is easy to change. A state that is not among ``states`` is terminal."""

    horizon: int
    discount: Fraction
    start: Mapping[Name, Fraction]
    states: Mapping[Name, Mapping[Name, Action]]

    @property
    def size(self) -> tuple[int, int, int, int]:
        """States, horizon, transitions, and the length of the numbers."""
        actions = [action for choices in self.states.values() for action in choices.values()]
        numbers = [self.discount, *self.start.values(), *(x for action in actions for x in action[:2])]
        numbers += [
            x for action in actions for (_, reward), chance in action.outcomes.items() for x in (reward, chance)
        ]
        height = sum(abs(x.numerator) + x.denominator + (x < 0) for x in numbers)
        return len(self.states), self.horizon, sum(len(action.outcomes) for action in actions), height

    def model(self) -> Model:
        rows = [
            {"state": state, "action": name, "next": following, "probability": chance, "reward": reward}
            for state, choices in self.states.items()
            for name, action in choices.items()
            for (following, reward), chance in action.outcomes.items()
        ]
        ends = [
            state for state in dict.fromkeys([*self.start, *(row["next"] for row in rows)]) if state not in self.states
        ]
        policies = {
            role: {s: {name: getattr(one, role) for name, one in choices.items()} for s, choices in self.states.items()}
            for role in ("target", "behavior")
        }
        fields = {"horizon": self.horizon, "discount": self.discount, "start": self.start, "terminal": ends}
        return Model.from_dict(fields | {"transitions": rows} | policies, source="found")


def shrink(model: Model, goal: Goal) -> tuple[Model, int]:
    """The smaller model, and how many were examined."""
    best, examined = _sketch(model), 1
    with warnings.catch_warnings(action="ignore", category=CoverageWarning):
        if not goal.holds(best.model()):
            raise InputError(f"{model.source} is not a model in which {goal.describe()}, so there is nothing to shrink")
        for _ in track(count(), "Shrinking"):
            size = best.size
            for change in map(_reachable_part, _changes(best)):
                if change.states and change.size < size:
                    examined += 1
                    if _meets(change, goal):
                        best = change
                        break
            else:
                break
    return best.model(), examined


def _meets(sketch: Sketch, goal: Goal) -> bool:
    try:
        return goal.holds(sketch.model())
    except (NoAnswerError, LimitError):
        return False


def _sketch(model: Model) -> Sketch:
    if (
        model.free_parameters
        or model.dynamics_depend_on_step
        or model.has_table("weights")
        or model.has_table("q_estimate")
    ):
        raise InputError(f"{model.source}: shrinking needs numbers that do not depend on the step, and no extra tables")
    states = {
        model.states[state]: {
            model.actions[choice.action]: Action(
                to_fraction(choice.target),
                to_fraction(choice.behavior),
                {
                    (model.states[one.next], to_fraction(one.reward)): to_fraction(one.probability)
                    for one in choice.outcomes
                },
            )
            for choice in choices
        }
        for state, choices in enumerate(model.table(1))
        if state not in model.terminal
    }
    start = {model.states[state]: to_fraction(chance) for state, chance in model.start}
    return Sketch(model.resolve_horizon(), to_fraction(model.discount), start, states)


def _changes(sketch: Sketch) -> Iterator[Sketch]:
    """The boldest first."""
    yield sketch
    shorter = {*range(1, min(sketch.horizon, 9)), sketch.horizon // 2, sketch.horizon - 1} - {0}
    yield from (sketch._replace(horizon=horizon) for horizon in sorted(shorter))
    names = list(sketch.states)
    for width in sorted({len(names) >> k for k in range(1, len(names).bit_length())}, reverse=True):
        for first in range(0, len(names), width):
            gone = set(names[first : first + width])
            for kept in [name for name in names if name not in gone][:4]:
                yield _merged(sketch, gone, kept)
            yield sketch._replace(states={name: one for name, one in sketch.states.items() if name not in gone})
    yield from (sketch._replace(start={state: Fraction(1)}) for state in names)
    yield from (sketch._replace(start=start) for start in _simpler_laws(sketch.start))
    yield from (sketch._replace(discount=x) for x in (Fraction(1), *_simpler(sketch.discount)) if 0 <= x <= 1)
    for state, choices in sketch.states.items():
        yield from (sketch._replace(states={**sketch.states, state: other}) for other in _simpler_choices(choices))


def _simpler_choices(choices: Mapping[Name, Action]) -> Iterator[Mapping[Name, Action]]:
    def with_rows(kept: Mapping[Name, Action], rows: Sequence[Mapping[Name, Fraction]]) -> Mapping[Name, Action]:
        return {
            name: Action(rows[0].get(name, Fraction()), rows[1].get(name, Fraction()), one.outcomes)
            for name, one in kept.items()
        }

    target, behavior = ({name: getattr(one, role) for name, one in choices.items()} for role in ("target", "behavior"))
    for gone in choices:
        rows = [_normalized({name: x for name, x in row.items() if name != gone}) for row in (target, behavior)]
        if all(rows):
            yield with_rows({name: one for name, one in choices.items() if name != gone}, rows)
    yield from (with_rows(choices, (row, behavior)) for row in _simpler_laws(target))
    # A behavior that loses an action would lose coverage, and make a different kind of example.
    support = sum(map(bool, behavior.values()))
    yield from (with_rows(choices, (target, row)) for row in _simpler_laws(behavior) if len(row) >= support)
    for name, action in choices.items():
        laws = [{outcome: Fraction(1)} for outcome in action.outcomes] + list(_simpler_laws(action.outcomes))
        for following, reward in action.outcomes:
            moves = (
                {(following, reward): (following, other)} for other in (Fraction(), Fraction(1), *_simpler(reward))
            )
            laws += [_relabelled(action.outcomes, move) for move in moves]
        yield from ({**choices, name: action._replace(outcomes=law)} for law in laws)


def _simpler(value: Fraction) -> list[Fraction]:
    return [Fraction(int(value / 2)), *(value.limit_denominator(limit) for limit in _DENOMINATORS)]


def _simpler_laws(law: Mapping[Key, Fraction]) -> Iterator[Mapping[Key, Fraction]]:
    yield _normalized({key: Fraction(1) for key, chance in law.items() if chance})
    rounded = (_normalized({key: Fraction(round(x * limit)) for key, x in law.items()}) for limit in _DENOMINATORS)
    yield from filter(None, rounded)


def _normalized(weights: Mapping[Key, Fraction]) -> dict[Key, Fraction]:
    whole = sum(weights.values())
    return {key: weight / whole for key, weight in weights.items() if weight}


def _relabelled(law: Mapping[Key, Fraction], labels: Mapping[Key, Key]) -> dict[Key, Fraction]:
    found: dict[Key, Fraction] = {}
    for key, chance in law.items():
        found[labels.get(key, key)] = found.get(labels.get(key, key), Fraction()) + chance
    return found


def _merged(sketch: Sketch, gone: set[Name], kept: Name) -> Sketch:
    def redirected(action: Action) -> Action:
        labels = {(following, reward): (kept, reward) for following, reward in action.outcomes if following in gone}
        return action._replace(outcomes=_relabelled(action.outcomes, labels))

    states = {
        s: {a: redirected(one) for a, one in choices.items()} for s, choices in sketch.states.items() if s not in gone
    }
    return sketch._replace(start=_relabelled(sketch.start, dict.fromkeys(gone, kept)), states=states)


def _reachable_part(sketch: Sketch) -> Sketch:
    seen = list(sketch.start)
    for state in seen:
        following = (name for action in sketch.states.get(state, {}).values() for name, _ in action.outcomes)
        seen += [name for name in dict.fromkeys(following) if name not in seen]
    return sketch._replace(states={state: choices for state, choices in sketch.states.items() if state in seen})
