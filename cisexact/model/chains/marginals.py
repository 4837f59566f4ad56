"""The law of the state at each step is computed by the forward recursion."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import count
from operator import add, attrgetter, matmul
from typing import Any, TypeVar

from flint import ctx

from cisexact.algebra.linear.sparse import BALLS, EXACT, Arithmetic, Masses, Operator, Vector
from cisexact.algebra.numbers.exact import Exact
from cisexact.model.model import Model
from cisexact.model.parts.tables import Choice, PolicyRole, StepTable, Successor

Law = dict[int, Exact]
Weight = PolicyRole | Callable[[Choice], Exact]
"""What an action counts for: its probability under a policy, or any function of it."""

Stepped = TypeVar("Stepped", bound=Masses)


def orbit(vector: Stepped, *matrices: Operator) -> Iterator[Stepped]:
    """x, xM, xM², ... in any arithmetic and without end, where M is the sum of the matrices."""
    while True:
        yield vector
        vector = reduce(add, [vector @ matrix for matrix in matrices])


def next_state_law(outcomes: Collection[Successor]) -> Law:
    """The probability of each next state among these outcomes."""
    law = {outcome.next: outcome.probability for outcome in outcomes}
    if len(law) < len(outcomes):
        law = {}
        for following, probability, _ in outcomes:
            law[following] = law[following] + probability if following in law else probability
    return law


def moves_matrix(outcomes: Sequence[Collection[Successor]], arithmetic: Arithmetic = EXACT) -> Any:
    """The matrix whose rows are the `next_state_law` of each of these. The last two are remembered.

    The value, the laws and each moment all need the same one, and on a dense model it costs more than they do.
    """
    return _moves_matrix(_Same(outcomes), arithmetic, ctx.prec if arithmetic is BALLS else 0)


class _Same:
    """A key for objects by their identity. Holding them keeps that unique."""

    def __init__(self, objects: Sequence[Collection[Successor]]) -> None:
        self.objects, self._identities = objects, tuple(map(id, objects))

    def __hash__(self) -> int:
        return hash(self._identities)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and self._identities == other._identities


@lru_cache(2)
def _moves_matrix(outcomes: _Same, arithmetic: Arithmetic, _precision: int) -> Any:
    return arithmetic.matrix(dict(enumerate(map(next_state_law, outcomes.objects))), height=len(outcomes.objects))


def state_kernel(table: StepTable, policy: PolicyRole) -> tuple[Law, ...]:
    """For each state, the law of the next state."""
    rows = kernel_matrix(table, policy, range(len(table))).rows
    return tuple(dict(rows[state]) for state in range(len(table)))


def kernel_matrix(table: StepTable, policy: PolicyRole, states: Iterable[int]) -> Any:
    """The rows of `state_kernel` for these states, as a matrix."""
    return reduce(matmul, _kernel_factors(table, policy, states, EXACT))


def _kernel_factors(table: StepTable, weight: Weight, states: Iterable[int], arithmetic: Arithmetic) -> list[Any]:
    """The weights, from states to their actions, and the dynamics, from those to the next states."""
    weigh = attrgetter(weight) if isinstance(weight, str) else weight
    weights: dict[int, Law] = {}
    outcomes: list[Collection[Successor]] = []
    for state in states:
        for choice in table[state]:
            if value := weigh(choice):
                weights.setdefault(state, {})[len(outcomes)] = value
                outcomes.append(choice.outcomes)
    return [arithmetic.matrix(weights, width=len(outcomes)), moves_matrix(outcomes, arithmetic)]


def law_vectors(
    model: Model, weight: Weight, arithmetic: Arithmetic = EXACT, leaving: Collection[int] = ()
) -> Iterator[Any]:
    """The laws of s_1, s_2, ..., without end. Mass that has reached one of the states ``leaving`` is then dropped.

    Nothing is subtracted, so in balls even the smallest mass keeps its digits.
    """
    law, factors = arithmetic.vector(dict(model.start)), []
    for t in count(1):
        yield law
        if t == 1 or model.probabilities_depend_on_step:
            table = model.table(t)
            states = (state for state in range(len(table)) if state not in leaving)
            factors = _kernel_factors(table, weight, states, arithmetic)
            if not model.probabilities_depend_on_step:
                factors = [reduce(matmul, factors)]
        law = reduce(matmul, factors, law)


def state_laws(model: Model, policy: PolicyRole) -> Iterator[Law]:
    """The exact laws of s_1, s_2, ..., without end. States that have no mass are left out."""
    return (law.values() for law in law_vectors(model, policy))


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
