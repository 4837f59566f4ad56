"""This module numbers the models that a search may visit, so that the smallest come first.

A model is a row of digits: for each state, a row of each policy, and for each action the law of its outcome.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, permutations, product
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from flint import fmpq

from cisexact import budget
from cisexact.algebra.numbers.array_types import Indices, Mask
from cisexact.algebra.numbers.exact import ONE, ZERO, to_fraction
from cisexact.analysis.setting import positive_integer
from cisexact.caching import cached_property
from cisexact.errors import InputError
from cisexact.model.io.entries import EntryReader
from cisexact.model.model import Model
from cisexact.model.parts.messages import located

OutcomeCode = tuple[int, int, int]
"""The next state, and the places of a reward and of a probability in their lists. State ``states`` is terminal."""


@dataclass(frozen=True)
class Space:
    """Up to ``states`` states and ``horizon`` steps, with ``actions`` actions in each state, starting in the first.

    With ``random``, an action may have two outcomes. With ``terminal``, it may end the episode.
    """

    states: int
    actions: int
    horizon: int
    rewards: tuple[fmpq, ...]
    probabilities: tuple[fmpq, ...]
    random: bool
    terminal: bool
    discount: fmpq

    def __post_init__(self) -> None:
        limits = (budget.SEARCHED_STATES, budget.SEARCHED_ACTIONS, budget.SEARCHED_STEPS)
        for name, limit, unit in zip(
            ("states", "actions", "horizon"), limits, ("states", "actions", "steps"), strict=True
        ):
            budget.at_most(positive_integer(name, getattr(self, name)), limit, unit, "the search", "ask for fewer")
        if not all(0 <= value <= 1 for value in (*self.probabilities, self.discount)):
            raise InputError("probabilities and the discount must lie in [0, 1]")
        digit = max(len(self.probabilities) ** (self.actions - 1), self._most_laws)
        budget.at_most(digit, budget.SEARCHED_LAWS, "rows or outcomes", "a state", "use fewer numbers")
        if not self.rows:
            raise InputError(f"no {self.actions} of the probabilities add up to 1. Add some, such as 1/{self.actions}")
        if any(block.size > 2**62 for block in self.blocks):
            raise budget.refusal("the space has over 2^62 models of one size", "use fewer states, actions or numbers")

    @property
    def _most_laws(self) -> int:
        outcomes = (self.states + self.terminal) * len(self.rewards)
        return outcomes + self.random * outcomes * (outcomes - 1) // 2 * len(self.probabilities)

    @cached_property
    def chances(self) -> tuple[fmpq, ...]:
        """Every probability that a model can hold, after 0 and 1."""
        return tuple(dict.fromkeys((ZERO, ONE, *self.probabilities, *(1 - value for value in self.probabilities))))

    @cached_property
    def rows(self) -> list[tuple[int, ...]]:
        """The rows of a policy, as places in `chances`, simplest first."""
        allowed = {ONE} if self.actions == 1 else set(self.probabilities)
        rows = ((*head, 1 - sum(head, ZERO)) for head in product(self.probabilities, repeat=self.actions - 1))
        found = [tuple(map(self.chances.index, row)) for row in rows if row[-1] in allowed]
        return sorted(found, key=self._row_level)

    def laws(self, states: int) -> list[tuple[OutcomeCode, ...]]:
        """The laws of one action's outcome, simplest first."""
        outcomes = list(product(range(states + self.terminal), range(len(self.rewards))))
        laws: list[tuple[OutcomeCode, ...]] = [((*outcome, 1),) for outcome in outcomes]
        splits = [(i, self.chances.index(1 - value)) for i, value in enumerate(self.chances) if 0 < value < 1]
        for (first, second), (one, other) in product(combinations(outcomes, 2), splits if self.random else ()):
            laws.append(((*first, one), (*second, other)))
        return sorted(laws, key=self._law_level)

    @cached_property
    def blocks(self) -> list["ModelBlock"]:
        """By states, then horizon, then the largest numerator or denominator in the model."""
        found = []
        for states in range(1, self.states + 1):
            rows, laws = list(map(self._row_level, self.rows)), list(map(self._law_level, self.laws(states)))
            counts = [(sum(r <= k for r in rows), sum(law <= k for law in laws)) for k in sorted({*rows, *laws})]
            # With one step, no second state is ever acted in.
            for horizon in range(1 if states == 1 else 2, self.horizon + 1):
                pairs = zip(counts, [(0, 0), *counts], strict=False)
                found += [ModelBlock(self, states, horizon, *now, *before) for now, before in pairs if all(now)]
        return found

    def _row_level(self, row: tuple[int, ...]) -> int:
        return max(_height(self.chances[i]) for i in row)

    def _law_level(self, law: tuple[OutcomeCode, ...]) -> int:
        return max(max(_height(self.rewards[reward]), _height(self.chances[chance])) for _, reward, chance in law)

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def to_dict(self) -> dict[str, object]:
        numbers = {name: list(map(str, getattr(self, name))) for name in ("rewards", "probabilities")}
        return self.__getstate__() | numbers | {"discount": str(self.discount)}

    def describe(self) -> str:
        outcomes = "one or two outcomes for each action" if self.random else "deterministic transitions"
        return (
            f"1 to {self.states} states, {self.actions} actions in each, one start state, "
            f"{'perhaps a' if self.terminal else 'no'} terminal state, T = 1..{self.horizon}, "
            f"every state within reach before T, discount {self.discount}, "
            f"{outcomes}, rewards in {{{', '.join(map(str, self.rewards))}}}, "
            f"and probabilities in {{{', '.join(map(str, self.probabilities))}}}"
        )


@dataclass(frozen=True, eq=False)
class Digits:
    """Many models. ``target`` and ``behavior`` are (model, state, action) places in `Space.chances`; so is ``law``, in
    the list of laws."""

    index: Indices
    target: Indices
    behavior: Indices
    law: Indices

    def select(self, kept: Mask | Indices) -> "Digits":
        return Digits(self.index[kept], self.target[kept], self.behavior[kept], self.law[kept])


class Laws(NamedTuple):
    """Arrays by (law, branch). A missing branch has probability 0. ``relabelled`` maps laws under each permutation."""

    next: Indices
    reward: Indices
    chance: Indices
    relabelled: list[tuple[tuple[int, ...], Indices]]


@dataclass(frozen=True)
class ModelBlock:
    """The models with these states and this horizon that use the first ``rows`` and ``laws``, and not only old ones."""

    space: Space
    states: int
    horizon: int
    rows: int
    laws: int
    old_rows: int
    old_laws: int

    @property
    def size(self) -> int:
        """The numbers that `decode` takes, duplicates included."""
        return int((self.rows**2 * self.laws**self.space.actions) ** self.states)

    @property
    def tables(self) -> Laws:
        return _law_tables(self.space, self.states)

    def decode(self, start: int, stop: int) -> Digits:
        """The models with these numbers, less those that repeat a smaller model or relabel another."""
        index = np.arange(start, stop, dtype=np.int64)
        shape = (self.laws,) * (self.states * self.space.actions) + (self.rows,) * (2 * self.states)
        digits = np.stack(np.unravel_index(index, shape[::-1])[::-1], axis=1)
        law, rows = np.split(digits, [self.states * self.space.actions], axis=1)
        new = (law >= self.old_laws).any(axis=1) | (rows >= self.old_rows).any(axis=1)
        policies = np.array(self.space.rows)[rows]
        found = Digits(index, policies[:, ::2], policies[:, 1::2], law.reshape(len(index), self.states, -1))
        found = found.select(np.asarray(new & (np.diff(self._keys(found, found.law), axis=2) >= 0).all(axis=(1, 2))))
        found = found.select(self._acts_everywhere(found))
        return found.select(self._is_least(found))

    def model(self, index: int) -> Model:
        digits, tables, space = self.decode(index, index + 1), self.tables, self.space
        names, actions = [f"s{i + 1}" for i in range(self.states)] + ["end"], ascii_lowercase[: space.actions]
        transitions = [
            {"state": names[state], "action": action, "next": names[following]}
            | {"probability": str(space.chances[chance]), "reward": str(space.rewards[reward])}
            for state in range(self.states)
            for action, law in zip(actions, digits.law[0, state], strict=True)
            for following, reward, chance in zip(tables.next[law], tables.reward[law], tables.chance[law], strict=True)
            if chance
        ]
        policies = {
            role: {
                name: {action: str(space.chances[chance]) for action, chance in zip(actions, row, strict=True)}
                for name, row in zip(names, getattr(digits, role)[0], strict=False)
            }
            for role in ("target", "behavior")
        }
        ends = ["end"] if any(row["next"] == "end" for row in transitions) else []
        fields = {"horizon": self.horizon, "discount": str(space.discount), "start": names[0], "terminal": ends}
        return Model.from_dict(fields | {"transitions": transitions} | policies, source="found")

    def _keys(self, digits: Digits, law: Indices) -> Indices:
        """One number for each action. Sorting a state's numbers undoes any relabelling of its actions."""
        chances = len(self.space.chances)
        return (law * chances + digits.target) * chances + digits.behavior

    def _acts_everywhere(self, digits: Digits) -> Mask:
        """Whether some path, by actions that either policy takes, acts in each state before the horizon."""
        taken = ((digits.target > 0) | (digits.behavior > 0))[..., None] & (self.tables.chance[digits.law] > 0)
        successors = np.bitwise_or.reduce(np.where(taken, 1 << self.tables.next[digits.law], 0), axis=(2, 3))
        reached = np.ones(len(digits.index), dtype=np.int64)
        for _ in range(min(self.horizon, self.states) - 1):
            inside = reached[:, None] >> np.arange(self.states) & 1
            reached = reached | np.bitwise_or.reduce(successors * inside, axis=1)
        everywhere: Mask = ~reached & ((1 << self.states) - 1) == 0
        return everywhere

    def _is_least(self, digits: Digits) -> Mask:
        """Whether no relabelling of the later states comes first."""
        count, width = len(digits.index), self.states * self.space.actions
        own, least = self._keys(digits, digits.law).reshape(count, width), np.ones(count, dtype=bool)
        for order, laws in self.tables.relabelled:
            other = np.sort(self._keys(digits, laws[digits.law])[:, order], axis=2).reshape(count, width)
            first = (own != other).argmax(axis=1)
            least &= (own <= other)[np.arange(count), first]
        return least


@lru_cache(8)
def _law_tables(space: Space, states: int) -> Laws:
    laws = space.laws(states)
    places = {law: i for i, law in enumerate(laws)}
    padded = np.array([(*law, (0, 0, 0))[: 1 + space.random] for law in laws])
    relabelled = []
    for later in list(permutations(range(1, states)))[1:]:
        order = (0, *later)  # The state that takes each new label.
        label = [*(order.index(state) for state in range(states)), states]
        images = [places[tuple(sorted((label[state], r, p) for state, r, p in law))] for law in laws]
        relabelled.append((order, np.array(images)))
    return Laws(padded[..., 0], padded[..., 1], padded[..., 2], relabelled)


def read_numbers(name: str, numbers: object) -> tuple[fmpq, ...]:
    """``"0,1,1/2"``, one number or several, simplest first."""
    listed = numbers.split(",") if isinstance(numbers, str) else numbers if isinstance(numbers, Iterable) else [numbers]
    with located(name):
        found = {to_fraction(EntryReader(()).expression(number).evaluate({})) for number in listed}
    if not found:
        raise InputError(f"{name} is empty. Give at least one number")
    exact = (fmpq(value.numerator, value.denominator) for value in found)
    return tuple(sorted(exact, key=lambda value: (_height(value), abs(value), value < 0)))


def _height(value: fmpq) -> int:
    return int(max(abs(value.p), value.q))
