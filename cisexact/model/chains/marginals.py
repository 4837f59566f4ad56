"""The law of the state at each step, by the forward recursion."""

from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import Any

from cisexact.algebra.linear.sparse import BALLS, EXACT, Arithmetic, Vector
from cisexact.algebra.numbers.exact import Exact
from cisexact.model.model import Model
from cisexact.model.tables import PolicyRole, StepTable, Successor

Law = dict[int, Exact]


def next_state_law(outcomes: Collection[Successor]) -> Law:
    """The probability of each next state among these outcomes."""
    law = {following: probability for following, probability, _ in outcomes}
    if len(law) < len(outcomes):
        law = {}
        for following, probability, _ in outcomes:
            law[following] = law[following] + probability if following in law else probability
    return law


def state_kernel(table: StepTable, policy: PolicyRole) -> tuple[Law, ...]:
    """For each state, the law of the next state."""
    rows = kernel_matrix(table, policy, range(len(table))).values()
    return tuple(rows[state] for state in range(len(table)))


def kernel_matrix(table: StepTable, policy: PolicyRole, states: Iterable[int], arithmetic: Arithmetic = EXACT) -> Any:
    """The rows of `state_kernel` for these states: the policy, from states to their actions, times the dynamics."""
    chances: dict[int, Law] = {}
    moves: dict[int, Law] = {}
    for state in states:
        for choice in table[state]:
            if chance := choice.probability(policy):
                chances.setdefault(state, {})[len(moves)] = chance
                moves[len(moves)] = next_state_law(choice.outcomes)
    return arithmetic.matrix(chances, width=len(moves)) @ arithmetic.matrix(moves, height=len(moves))


def law_vectors(
    model: Model, policy: PolicyRole, arithmetic: Arithmetic = EXACT, leaving: Collection[int] = ()
) -> Iterator[Any]:
    """The laws of s_1, s_2, ..., without end. Mass that has reached one of the states ``leaving`` is then dropped.

    Nothing is subtracted, so in balls even the smallest mass keeps its digits.
    """
    law, kernel = arithmetic.vector(dict(model.start)), None
    for t in count(1):
        yield law
        if kernel is None or model.probabilities_depend_on_step:
            table = model.table(t)
            kernel = kernel_matrix(table, policy, (s for s in range(len(table)) if s not in leaving), arithmetic)
        law = law @ kernel


def state_laws(model: Model, policy: PolicyRole, number: object = None) -> Iterator[Law]:
    """The exact laws of s_1, s_2, ..., without end. States that have no mass are left out."""
    return (law.values() for law in law_vectors(model, policy, BALLS if number else EXACT))


class StateRatios:
    """d_t^π(s) / d_t^μ(s) on demand, for steps that are asked for in order. Only the present step is kept."""

    def __init__(self, model: Model) -> None:
        self._laws: Iterator[tuple[Vector[Exact], Vector[Exact]]] = zip(
            law_vectors(model, "target"), law_vectors(model, "behavior"), strict=True
        )
        self._t = 0
        self._ratios: Law = {}

    def __call__(self, t: int, state: int) -> Exact:
        assert t >= self._t, "steps are asked for in order"
        while self._t < t:
            self._target, self._behavior = next(self._laws)
            self._t, self._ratios = self._t + 1, {}
        if state not in self._ratios:
            self._ratios[state] = self._target[state] / self._behavior[state]
        return self._ratios[state]
