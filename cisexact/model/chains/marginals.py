"""The law of the state at each step, by the forward recursion."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from cisexact.algebra.numbers.exact import ZERO, Exact, to_exact
from cisexact.model.model import Model
from cisexact.model.tables import PolicyRole, StepTable

Law = dict[int, Exact]


def state_kernel(table: StepTable, policy: PolicyRole) -> tuple[Law, ...]:
    """For each state, the law of the next state."""
    rows: tuple[Law, ...] = tuple({} for _ in table)
    for row, choices in zip(rows, table, strict=True):
        for choice in choices:
            if chance := choice.probability(policy):
                for outcome in choice.outcomes:
                    row[outcome.next] = row.get(outcome.next, ZERO) + chance * outcome.probability
    return rows


def state_laws(model: Model, policy: PolicyRole, number: Callable[[Exact], Any] = to_exact) -> Iterator[dict[int, Any]]:
    """The laws of s_1, s_2, ..., without end, in the arithmetic of ``number``.

    Nothing is subtracted, so in balls even the smallest mass keeps its digits.
    """
    law = {state: number(mass) for state, mass in model.start}
    table: StepTable | None = None
    kernel: list[dict[int, Any]] = []
    for t in count(1):
        yield law
        if model.table(t) is not table:
            table = model.table(t)
            kernel = [{j: number(chance) for j, chance in row.items()} for row in state_kernel(table, policy)]
        previous, law = law, {}
        for state, mass in previous.items():
            for following, chance in kernel[state].items():
                law[following] = law[following] + mass * chance if following in law else mass * chance


class StateRatios:
    """d_t^π(s) / d_t^μ(s) on demand, for steps that are asked for in order. Only the present step is kept."""

    def __init__(self, model: Model) -> None:
        self._laws = zip(state_laws(model, "target"), state_laws(model, "behavior"), strict=True)
        self._t = 0
        self._ratios: Law = {}

    def __call__(self, t: int, state: int) -> Exact:
        assert t >= self._t, "steps are asked for in order"
        while self._t < t:
            self._target, self._behavior = next(self._laws)
            self._t, self._ratios = self._t + 1, {}
        if state not in self._ratios:
            self._ratios[state] = self._target.get(state, ZERO) / self._behavior.get(state, ZERO)
        return self._ratios[state]
