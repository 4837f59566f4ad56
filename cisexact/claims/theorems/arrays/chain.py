"""This module holds the part of an array model that the behavior can reach, as graphs and matrices of float balls.

K_k is the matrix with entries Σ_a μ ρ^k P(s' | s, a). So K_0 is the behavior's chain and, with coverage, K_1 is the
target's. Floats only propose a solution or an eigenvector. A residual in ball arithmetic then bounds its error.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from flint import arb
from scipy.sparse import csgraph, csr_array, eye_array, linalg

from cisexact import budget
from cisexact.algebra.balls.ball_array import BallArray
from cisexact.algebra.balls.scaled_balls import BallMatrix, ScaledBalls
from cisexact.algebra.numbers.array_types import Floats, Indices, Mask
from cisexact.algebra.numbers.exact import ONE, Exact, as_number, to_fraction
from cisexact.algebra.numbers.precision import working_precision
from cisexact.errors import NoAnswerError
from cisexact.model.arrays.array_model import ArrayModel
from cisexact.model.arrays.branches import product_matrix, start_law
from cisexact.model.parts.tables import Choice

_ITERATIONS = 1_000


class Radii(NamedTuple):
    """The least and the greatest spectral radius among the irreducible blocks of a matrix, or 0 if it has none."""

    least: arb
    greatest: arb


class Chain:
    """``rows`` has the exact choices in each reachable state. A terminal state gets one that stays and earns 0.

    ``state``, ``next``, ``pair``, ``probability`` and ``reward`` have an entry for each transition that the behavior
    takes. ``behavior``, ``ratio``, ``excess`` = ρ - 1 and ``log`` = log ρ have a rounded one for each pair (s, a).
    """

    def __init__(self, model: ArrayModel, rows: Mapping[int, Sequence[Choice]]) -> None:
        self.model, self.size, width = model, len(model.states), len(model.actions)
        columns, numbers = model.transitions, model.numbers
        table = np.zeros((4, self.size * width))
        for state, choices in rows.items():
            for choice in choices:
                table[:, state * width + choice.action] = _rounded(choice.target, choice.behavior)
        self.behavior, self.ratio, self.excess, self.log = table
        pair = columns.state.astype(np.intp) * width + columns.action
        taken = self.behavior[pair] > 0
        entered = np.bincount(columns.next[taken], minlength=self.size) + numbers.start > 0
        (ends,) = (model.terminal & entered).nonzero()
        self.behavior[ends * width] = self.ratio[ends * width] = 1
        self.pair = np.concatenate([pair[taken], ends * width])
        self.state, self.next = self.pair // width, np.concatenate([columns.next[taken], ends])
        self.probability = np.concatenate([numbers.probability[taken], np.ones(len(ends))])
        self.reward = np.concatenate([numbers.reward[taken], np.zeros(len(ends))])
        self.start, self.ones = start_law(model), vector(np.ones(self.size))

    def matrix(
        self, power: int, reward: int = 0, *, back: bool = False, times: Floats | Mask | None = None
    ) -> BallMatrix:
        """K_power, each transition weighted by r^reward and by ``times``. It moves a law forward, or values back."""
        factors = [self._weights(power), *([] if times is None else [times]), *[self.reward] * reward]
        places = (self.next, self.state) if back else (self.state, self.next)
        return product_matrix(factors, places, (self.size, self.size), hidden=power + 1, summed=self.model.parallel)

    def gains(self, power: int, reward: int) -> ScaledBalls:
        """E_μ[ρ^power r^reward] from each state."""
        return self.ones @ self.matrix(power, reward, back=True)

    def check_steps(self, steps: int, what: str) -> None:
        seconds = budget.capped(steps) * (2e-4 + 5e-9 * len(self.state) + 5e-8 * self.size)
        budget.Cost(seconds).check(what, budget.SHORTER_HORIZON)

    def depths(self, power: int, sources: Mask | None = None, *, back: bool = False) -> Floats:
        """The fewest steps from ``sources``, by default the start, to each state; or ``back``. It may be infinite."""
        (first,) = (self.start.support if sources is None else sources).nonzero()
        graph = self._floats(power)
        found: Floats = csgraph.dijkstra(graph.T if back else graph, indices=first, unweighted=True, min_only=True)
        return found

    def earning(self, power: int) -> Mask:
        """The states in which a reward can be earned."""
        return np.bincount(self.state[(self._weights(power) > 0) & (self.reward != 0)], minlength=self.size) > 0

    def classes(self, power: int) -> Indices:
        """For each state that is reached and recurrent, the first state of its class. For the others, -1."""
        labels = self._components(power)
        leaves = (labels[self.state] != labels[self.next]) & (self._weights(power) > 0)
        recurrent = np.isfinite(self.depths(power)) & ~np.isin(labels, labels[self.state[leaves]])
        return np.where(recurrent, np.unique(labels, return_index=True)[1][labels], -1)

    def radii(self, power: int, within: Mask) -> Radii:
        """Those of K_power on whole components. For any x > 0, a block's lies among the ratios (Kx)(s) / x(s)."""
        labels = self._components(power)
        inner = within[self.state] & (labels[self.state] == labels[self.next]) & (self._weights(power) > 0)
        if not (cyclic := np.bincount(self.state[inner], minlength=self.size) > 0).any():
            return Radii(arb(0), arb(0))
        blocks, guess, graph = (
            np.unique(labels[cyclic], return_inverse=True)[1],
            np.ones(self.size),
            self._floats(power, inner),
        )
        for _ in range(_ITERATIONS):
            ratios = (graph @ guess)[cyclic] / guess[cyclic]
            if (ratios >= _maxima(ratios, blocks)[blocks] * (1 - 1e-12)).all():
                break
            better = guess[cyclic] * np.sqrt(ratios)  # Half a step converges on a periodic block too.
            guess[cyclic] = np.maximum(better / _maxima(better, blocks)[blocks], 1e-100)
        proved = unscaled((vector(guess) @ self.matrix(power, back=True, times=inner)) / vector(guess))[cyclic]
        low, high = -_maxima(-lower(proved), blocks), _maxima(-lower(-proved), blocks)
        return Radii(arb(low.min()).union(arb(high.min())), arb(low.max()).union(arb(high.max())))

    def summed(self, power: int, within: Mask, terms: ScaledBalls, *, back: bool = False) -> ScaledBalls:
        """The sum of ``terms`` Q^n over n ≥ 0, where Q is K_power on a set of states that the chain surely leaves.

        If y > 0 and y - yQ ≥ θ > 0, then the sum is within e y / θ of any x whose residual is at most e.
        """
        given = unscaled(terms).where(within, 0)
        inner = within[self.state] & within[self.next]
        graph, matrix = self._floats(power, inner), self.matrix(power, back=back, times=inner)
        system = eye_array(self.size, format="csr") - (graph if back else graph.T)
        x, y = (_solved(system, side) * within for side in (given.middle, within.astype(float)))
        theta = lower(unscaled(vector(y) + (vector(y) @ matrix).times(-ONE)))[within].min(initial=1)
        residual = (given + unscaled(vector(x) @ matrix + vector(-x)))[within]
        error = (abs(residual.middle) + residual.radius).max(initial=0)
        if not (theta > 0 and (y[within] > 0).all() and np.isfinite(error)):
            raise NoAnswerError("the chain mixes too slowly for floats to enclose its long-run behavior")
        return ScaledBalls.of(BallArray(x, 2 * error * y / theta), within)

    def _weights(self, power: int) -> Floats:
        weights = self.behavior
        for _ in range(power):
            weights = weights * self.ratio
        found: Floats = weights[self.pair] * self.probability
        return found

    def _floats(self, power: int, kept: Mask | bool = True) -> csr_array:
        kept = kept & ((weights := self._weights(power)) > 0)
        return csr_array((weights[kept], (self.state[kept], self.next[kept])), shape=(self.size, self.size))

    def _components(self, power: int) -> Indices:
        labels: Indices = csgraph.connected_components(self._floats(power), connection="strong")[1]
        return labels


def vector(values: Floats, error: float = 0) -> ScaledBalls:
    """Floats as balls, with a relative error."""
    return ScaledBalls.of(BallArray(values, error * abs(values)), values != 0)


def unscaled(values: ScaledBalls) -> BallArray:
    """Without the shared exponent. Adding 0 widens each ball by more than an underflow takes from it."""
    return BallArray(*(np.ldexp(part, values.exponent) for part in (values.balls.middle, values.balls.radius))) + 0


def lower(values: BallArray) -> Floats:
    found: Floats = np.nextafter(values.middle - values.radius, -np.inf)
    return found


def entry(values: ScaledBalls, index: int) -> arb:
    return arb(float(values.balls.middle[index]), float(values.balls.radius[index])) * arb(2) ** values.exponent


def least_entry(values: ScaledBalls, within: Mask) -> arb:
    """A ball around the least of these entries."""
    balls = values.balls[within]
    return arb(lower(balls).min()).union(arb((-lower(-balls)).min())) * arb(2) ** values.exponent


@lru_cache(4096)
def _rounded(target: Exact, behavior: Exact) -> list[float]:
    """μ, ρ, ρ - 1 and log ρ, each within two roundoffs. The last is not used where π = 0."""
    ratio = as_number(target / behavior)
    if 0 < abs(ratio - 1) * 10**100 < 1:  # A product with it could underflow, and pass for an exact 0.
        raise NoAnswerError("in some state the two policies differ by less than floats can keep")
    with working_precision(512):
        log = float(arb(ratio - 1).log1p()) if ratio else 0.0
    return [*(float(to_fraction(value)) for value in (behavior, ratio, ratio - 1)), log]


def _maxima(values: Floats, groups: Indices) -> Floats:
    found = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(found, groups, values)
    return found


def _solved(system: csr_array, side: Floats) -> Floats:
    """Roughly. Iteration suits a chain that mixes quickly, and elimination one that does not."""
    found: Floats
    found, failed = linalg.gmres(system, side, rtol=1e-12, restart=50, maxiter=4)
    if failed and np.linalg.norm(system @ found - side) > 1e-9 * np.linalg.norm(side):
        order = csgraph.reverse_cuthill_mckee(abs(system).tocsr())
        banded = system.tocsr()[order][:, order].tocoo()
        band = float(abs(banded.row - banded.col).max())
        cost = budget.Cost(len(side) * band**2 / 1e9, memory=32 * len(side) * band)
        cost.check("the chain's long-run behavior", budget.SMALLER_MODEL)
        with suppress(RuntimeError):  # It is singular in floats.
            found[order] = linalg.splu(banded.tocsc(), permc_spec="NATURAL").solve(side[order])
    return found
