"""The growth of Var SIS where it has no closed form.

SIS is a sum of terms γ^(t-1) w_t r_t, one for each step and state. A term's mean is at most the largest reward, and its
second moment e_t is a multiple of γ^(2t) d_t^π(s)² / d_t^μ(s), whose order along each residue of t is exact. Standard
deviations obey the triangle inequality, so the terms with Σ √e_t < ∞ change sd(SIS) by O(1) and can be left out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import lcm
from typing import NamedTuple, TypeAlias, cast

from flint import fmpq, fmpq_poly

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, total
from cisexact.algebra.sequences.closed_form import ClosedForm, closed_form
from cisexact.algebra.sequences.dominance import shortest_period
from cisexact.algebra.sequences.spread import Spread
from cisexact.analysis.horizon.orders import CONSTANT, UNIT, VANISHED, Bounds, Order, orders
from cisexact.errors import LimitError
from cisexact.model.chains.marginals import state_kernel
from cisexact.model.chains.reachability import reachable_states
from cisexact.model.model import Model
from cisexact.model.tables import PolicyRole
from cisexact.progress import track

MAX_PERIOD = 1_000

Ratios: TypeAlias = Sequence[Mapping[int, Exact]]
"""For each residue of t - 1, a stand-in for each state's d_t^π / d_t^μ. A state that is left out has 0."""


class Move(NamedTuple):
    """An outcome of a step under the behavior policy. ``gain`` is its reward times π/μ."""

    next: int
    chance: Exact
    gain: Exact


@dataclass(frozen=True)
class Site:
    """A state that can add to SIS, with its probability under each policy as a sequence in t - 1."""

    state: int
    moves: tuple[Move, ...]
    target: ClosedForm
    behavior: ClosedForm

    @cached_property
    def target_orders(self) -> tuple[Order, ...]:
        return orders(self.target)

    @cached_property
    def behavior_orders(self) -> tuple[Order, ...]:
        return orders(self.behavior)

    @property
    def square(self) -> Exact:
        return cast(Exact, total(move.chance * move.gain**2 for move in self.moves))


class Term(NamedTuple):
    """A site along one residue of t - 1, on which both policies keep reaching it. ``size`` is the order of e_t."""

    site: Site
    residue: int
    target: Order
    behavior: Order
    size: Order


class MarginalTerms:
    """The terms of SIS on a numeric model that does not depend on the step."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.moves = _moves(model)
        rewarded = [state for state, moves in self.moves.items() if any(move.gain for move in moves)]
        self.sites = [
            Site(state, self.moves[state], occupancy(model, "target", state), occupancy(model, "behavior", state))
            for state in track(rewarded, "Solving the marginals", len(rewarded))
        ]
        self.period = lcm(*(len(one) for site in self.sites for one in (site.target_orders, site.behavior_orders)))
        if self.period > MAX_PERIOD:
            raise LimitError(f"the marginals have period {self.period:,}, and the limit is {MAX_PERIOD:,}")
        self._discount = Algebraic.of(cast(fmpq, model.discount))
        found = (self._term(site, residue) for site in self.sites for residue in range(self.period))
        self.terms = [term for term in found if term is not None]
        self._lasting = [term for term in self.terms if term.size >= Order(UNIT, -2)]

    @cached_property
    def limit_ratios(self) -> Ratios | None:
        """The limits of the ratios in the terms that last, if they all converge geometrically."""
        if any(self._discount != UNIT or term.behavior != CONSTANT for term in self._lasting):
            return None
        ratios: list[dict[int, Exact]] = [{} for _ in range(self.period)]
        for site, residue, *_ in self._lasting:
            above, below = (periodic_part(form).at(residue) for form in (site.target, site.behavior))
            ratios[residue][site.state] = above / below
        return shortest_period(ratios)

    @cached_property
    def surrogate(self) -> Spread | None:
        """The variance with `limit_ratios` in place of the true ones. Its square root is sd(SIS) + O(1)."""
        if self.limit_ratios is None:
            return None
        return Spread.of(*map(closed_form, self._systems(self.limit_ratios)))

    @cached_property
    def bounds(self) -> Bounds:
        if self.surrogate is not None:
            found = orders(self.surrogate)
            if max(found) <= CONSTANT:
                return Bounds(None, CONSTANT)
            return Bounds(max(found), max(found), always=min(found) == max(found))
        top = max(term.size for term in self._lasting)
        return self._exponential(top) if top.rate > UNIT else self._critical(top.degree)

    def _exponential(self, top: Order) -> Bounds:
        """The last step alone has a variance of this order infinitely often, so the sums before and after it cannot
        both be smaller. It holds at every T if the largest terms cannot cancel, or if each has noise of its own."""
        largest = [term for term in self._lasting if term.size == top]
        noisy = {term.residue for term in largest if len({move.gain for move in term.site.moves}) > 1}
        return Bounds(top, top, always=_one_sign(largest) or len(noisy) == self.period)

    def _critical(self, degree: int) -> Bounds:
        """e_t = O(t^degree), sharply. Then E[SIS²] ≤ (Σ √e_t)², and E[SIS²] ≥ Σ e_t if the terms have one sign."""
        upper = Order(UNIT, 0, 2) if degree == -2 else Order(UNIT, degree + 2)
        if degree >= -1 and _one_sign(self._lasting):
            second = Order(UNIT, 0, 1) if degree == -1 else Order(UNIT, degree + 1)
            mean_is_bounded = all(self._discount * term.target.rate < UNIT for term in self._lasting)
            if mean_is_bounded or second > Order(UNIT, 2):  # The mean is always O(T).
                return Bounds(second, upper)
        return Bounds(Order(UNIT, degree) if degree > 0 else None, upper, always=False)

    def _term(self, site: Site, residue: int) -> Term | None:
        target, behavior = (one[residue % len(one)] for one in (site.target_orders, site.behavior_orders))
        if VANISHED in (target, behavior):
            return None
        rate = (self._discount * target.rate) ** 2 / behavior.rate
        return Term(site, residue, target, behavior, Order(rate, 2 * target.degree - behavior.degree))

    def _systems(self, ratios: Ratios) -> tuple[LinearSystem, LinearSystem]:
        """The two moments of the undiscounted sum X. Nodes 0 and 1 hold them; then come P and E[X; ·] of each place."""
        places = [(0, state) for state, _ in self.model.start]
        nodes = {place: 2 + 2 * i for i, place in enumerate(places)}
        start = tuple((nodes[0, state], chance) for state, chance in self.model.start)
        rows: list[dict[int, Exact]] = [{0: ONE}, {1: ONE}]
        for phase, state in places:
            mass: dict[int, Exact] = {}
            partial: dict[int, Exact] = {}
            for following, chance, gain in self.moves[state]:
                if (place := ((phase + 1) % len(ratios), following)) not in nodes:
                    nodes[place] = 2 + 2 * len(places)
                    places.append(place)
                node, added = nodes[place], ratios[phase].get(state, ZERO) * gain
                for column, value in ((0, added), (1, added**2), (node, ONE), (node + 1, added)):
                    mass[column] = mass.get(column, ZERO) + chance * value
                for column, value in ((1, 2 * added), (node + 1, ONE)):
                    partial[column] = partial.get(column, ZERO) + chance * value
            rows += mass, partial
        matrix = tuple(tuple(entry for entry in row.items() if entry[1]) for row in rows)
        return LinearSystem(start, matrix, ((0, ONE),)), LinearSystem(start, matrix, ((1, ONE),))


def periodic_part(form: ClosedForm) -> ClosedForm:
    """The modes of a state's probability that do not decay. A stochastic matrix has them at roots of unity only."""
    factors = ((mode, fmpq_poly(list(mode.factor))) for mode in form.modes)
    return ClosedForm(tuple(mode for mode, factor in factors if factor.denom() == 1 and factor.numer().is_cyclotomic()))


def _moves(model: Model) -> dict[int, tuple[Move, ...]]:
    return {
        state: tuple(
            Move(outcome.next, choice.behavior * outcome.probability, choice.target / choice.behavior * outcome.reward)
            for choice in model.table(1)[state]
            if choice.behavior
            for outcome in choice.outcomes
        )
        for state in sorted(reachable_states(model, "behavior", None))
    }


def occupancy(model: Model, policy: PolicyRole, state: int) -> ClosedForm:
    rows = tuple(tuple(row.items()) for row in state_kernel(model.table(1), policy))
    return closed_form(LinearSystem(model.start, rows, ((state, ONE),)))


def _one_sign(terms: Sequence[Term]) -> bool:
    return len({cast(fmpq, move.gain) > 0 for term in terms for move in term.site.moves if move.gain}) == 1
