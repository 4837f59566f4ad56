"""Terms of a linear system in Arb's ball arithmetic, at the working precision.

Floats here only predict the work, from a fixed model, so that the same input is refused on every machine.
"""

from flint import arb, arb_mat, ctx

from cisexact.algebra.linear.linear_system import LinearSystem, trim
from cisexact.algebra.linear.powers.limits import Cost
from cisexact.errors import LimitError
from cisexact.progress import track

_MAX_STEPS = 10**18  # Stepping is refused long before, and predictions stay within a float.


class Work:
    """Adds up the predicted seconds of computations in balls, and refuses any one that is too long."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def spend(self, cost: Cost) -> None:
        self.check(cost)
        self.seconds += cost.seconds

    @staticmethod
    def check(cost: Cost, why: str = "") -> None:
        if cost.excess:
            raise LimitError(f"{why}the enclosure is predicted to need {cost.excess}. Use a shorter horizon.")


def product_seconds(overhead: float = 4e-7) -> float:
    """One product and sum of balls. The default ``overhead`` is that of calling them from Python."""
    return float(overhead + 4e-9 * (ctx.prec / 64) ** 1.6)


def ball_term(system: LinearSystem, n: int, work: Work) -> arb:
    """A ball that holds ``start · M^n · output``, for a system without parameters."""
    system = trim(system)
    if not (size := len(system.rows)):
        return arb(0)
    stepping = Cost(min(n, _MAX_STEPS) * (size + sum(map(len, system.rows))) * product_seconds())
    squaring = Cost(n.bit_length() * size**2 * (size + 20) * product_seconds(1e-8), size**2 * (400 + ctx.prec))
    cheaper = min(stepping, squaring, key=lambda cost: (bool(cost.excess), cost.seconds))
    work.spend(cheaper)
    vector = by_stepping(system, n) if cheaper is stepping else by_squaring(system, n)
    return sum((vector[node] * weight for node, weight in system.output), arb(0))


def by_stepping(system: LinearSystem, n: int) -> list[arb]:
    """``start · M^n``, by n sparse products."""
    rows = [[(j, arb(weight)) for j, weight in row] for row in system.rows]
    vector, zero = _start(system), arb(0)
    for _ in track(range(n), "Enclosing the moments", n):
        previous, vector = vector, [zero] * len(rows)
        for value, row in zip(previous, rows, strict=True):
            for j, weight in row:
                vector[j] += value * weight
    return vector


def by_squaring(system: LinearSystem, n: int) -> list[arb]:
    """``start · M^n``, by log n dense products."""
    power = arb_mat(len(system.rows), len(system.rows))
    for i, row in enumerate(system.rows):
        for j, weight in row:
            power[i, j] = arb(weight)
    vector = arb_mat([_start(system)])
    for bit in track(range(n.bit_length()), "Enclosing the moments", n.bit_length()):
        if bit:
            power = power * power
        if n >> bit & 1:
            vector = vector * power
    return list(vector.entries())


def _start(system: LinearSystem) -> list[arb]:
    vector = [arb(0)] * len(system.rows)
    for node, value in system.start:
        vector[node] += value
    return vector
