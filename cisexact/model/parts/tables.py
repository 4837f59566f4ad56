"""A step table holds a model's numbers at one step, and is all that the engines read.

States and actions are indices into ``Model.states`` and ``Model.actions``.
"""

from typing import Literal, NamedTuple, TypeAlias

from cisexact.algebra.numbers.exact import Exact

Name: TypeAlias = str | int
PolicyRole: TypeAlias = Literal["target", "behavior"]

ABSORB = -1
"""The one action of a terminal state: both policies take it, it earns 0, and it leads back to that state."""


class Successor(NamedTuple):
    """One value of (next state, reward). Its probability is not zero."""

    next: int
    probability: Exact
    reward: Exact


class Choice(NamedTuple):
    """An action in a state, with its probability under each policy. Either or both may be zero."""

    action: int
    target: Exact
    behavior: Exact
    outcomes: tuple[Successor, ...]

    def probability(self, policy: PolicyRole) -> Exact:
        return self.target if policy == "target" else self.behavior


StepTable: TypeAlias = tuple[tuple[Choice, ...], ...]
"""The choices of each state."""
