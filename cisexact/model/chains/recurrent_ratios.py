"""This module tries to prove that a state's ratio w_t = d_t^π / d_t^μ obeys a linear recurrence in t.

A recurrence is fitted to the first terms, which gives a candidate f. The two laws have known orders, so f d^μ - d^π has
order at most order(f) · order(d^μ) + order(d^π), and it vanishes for ever if that many terms do.
"""

from collections.abc import Mapping

from flint import fmpq, nmod

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.powers import annihilator, terms
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, as_number
from cisexact.algebra.sequences.recurrences.recurrent import UNITY, Recurrent, shortest_annihilator
from cisexact.caching import cached_property
from cisexact.model.chains.marginals import state_kernel
from cisexact.model.chains.reachability import coverage_gaps
from cisexact.model.model import Model

_SPARE_TERMS = 8
_PRIME = 2**62 - 57


class RecurrentRatios:
    """For a model whose probabilities do not depend on the step."""

    def __init__(self, model: Model) -> None:
        self._model = model
        kernels = state_kernel(model.table(1), "target"), state_kernel(model.table(1), "behavior")
        self._rows = [tuple(tuple(law.items()) for law in kernel) for kernel in kernels]
        self._covered = not coverage_gaps(model, None)

    def of(self, state: int) -> Recurrent | None:
        """f with f(t - 1) = w_t wherever the behavior can be in the state. None if none is proved."""
        laws = [LinearSystem(self._model.start, rows, ((state, ONE),)) for rows in self._rows]
        order = self._likely_order(laws)
        if order is None or (supports := ([frozenset()], 0) if self._covered else self._supports) is None:
            return None
        candidate = Recurrent.fitted(_ratios(laws, 2 * order))
        above, below = (len(annihilator(law)) - 1 for law in laws)
        # Without coverage the identity fails where d^μ is 0, so it is proved on each residue class of the other steps.
        delay, period = supports[1], len(supports[0]) - supports[1]
        count = delay + period * (candidate.order * below + above)
        rows = zip(candidate.terms(count + 1), *(terms(law, count) for law in laws), strict=True)
        return candidate if all(ratio * behavior == target for ratio, target, behavior in rows if behavior) else None

    def reached(self, state: int) -> Recurrent | None:
        """f with f(t - 1) · d_t^π equal to d_t^π where the behavior can be in the state, and to 0 elsewhere."""
        if self._covered:
            return UNITY
        if self._supports is None:
            return None
        supports, delay = self._supports
        return Recurrent.periodic([ONE if state in support else ZERO for support in supports], delay)

    def _likely_order(self, laws: list[LinearSystem]) -> int | None:
        """The order at one value of the parameters, modulo a prime. It only chooses what to try to prove."""
        point = {name: fmpq(1009 + 101 * i**2, 2741 + 2 * i) for i, name in enumerate(self._model.free_parameters)}
        try:
            ratios = _ratios([_at(law, point) for law in laws], 2 * budget.UNKNOWN_ORDER + _SPARE_TERMS)
            residues = [nmod(ratio.p, _PRIME) / nmod(ratio.q, _PRIME) for ratio in map(as_number, ratios)]
        except ZeroDivisionError:
            return None
        order = len(shortest_annihilator(residues, nmod(1, _PRIME))) - 1
        return order if order <= budget.UNKNOWN_ORDER else None

    @cached_property
    def _supports(self) -> tuple[list[frozenset[int]], int] | None:
        """The states that the behavior can be in at each step until that repeats, and the step that comes again."""
        support = frozenset(state for state, _ in self._model.start)
        seen: dict[frozenset[int], int] = {}
        while support not in seen:
            if len(seen) > budget.SUPPORTS:
                return None
            seen[support] = len(seen)
            support = frozenset(following for state in support for following, _ in self._rows[1][state])
        return list(seen), seen[support]


def _ratios(laws: list[LinearSystem], count: int) -> list[Exact]:
    pairs = zip(*(terms(law, count)[:count] for law in laws), strict=True)
    return [target / behavior if behavior else ZERO for target, behavior in pairs]


def _at(law: LinearSystem, point: Mapping[str, Exact]) -> LinearSystem:
    start, *rows = (
        tuple((i, value.at(point) if isinstance(value, RationalFunction) else value) for i, value in vector)
        for vector in (law.start, *law.rows)
    )
    return LinearSystem(start, tuple(rows), law.output)
