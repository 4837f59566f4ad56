"""This module encloses a term of a linear system's sequence in Arb's ball arithmetic, at the working precision.

Floats here only predict the work, from a fixed model, so that the same input is refused on every machine.
"""

from flint import arb, arb_mat, ctx

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem, trim
from cisexact.algebra.linear.sparse import BALLS
from cisexact.algebra.numbers.exact import total
from cisexact.progress import track


def product_seconds(overhead: float = 4e-7) -> float:
    """One product and sum of balls. The default ``overhead`` is that of calling them from Python."""
    return float(overhead + 4e-9 * (ctx.prec / 64) ** 1.6)


def squaring_cost(size: int, n: int) -> budget.Cost:
    """Of `by_squaring`, for a system of this size."""
    return budget.Cost(n.bit_length() * size**2 * (size + 20) * product_seconds(1e-8), size**2 * (400 + ctx.prec))


def ball_cost(system: LinearSystem, n: int) -> budget.Cost:
    """Of `ball_term`, for a trimmed system."""
    stepping = budget.Cost(budget.capped(n) * (20 + len(system.rows) + sum(map(len, system.rows))) * product_seconds())
    return min(stepping, squaring_cost(len(system.rows), n), key=lambda cost: (bool(cost.excess), cost.seconds))


def ball_term(system: LinearSystem, n: int) -> arb:
    """A ball that holds ``start · M^n · output``, for a system without parameters."""
    system = trim(system)
    if not system.rows:
        return arb(0)
    cost = ball_cost(system, n)
    cost.check("the enclosure", budget.SHORTER_HORIZON)
    vector = by_squaring(system, n) if cost.memory else by_stepping(system, n)
    return arb(total([vector[node] * BALLS.number(weight) for node, weight in system.output]))


def by_stepping(system: LinearSystem, n: int) -> list[arb]:
    """``start · M^n``, by n sparse products."""
    vector, matrix = BALLS.vector(dict(system.start)), BALLS.matrix(dict(enumerate(map(dict, system.rows))))
    for _ in track(range(n), "Enclosing the moments", n):
        vector = vector @ matrix
    return [arb(vector[node]) for node in range(len(system.rows))]


def by_squaring(system: LinearSystem, n: int) -> list[arb]:
    """``start · M^n``, by log n dense products."""
    size = len(system.rows)
    vector, power = (
        arb_mat([[BALLS.number(row.get(j, 0)) for j in range(size)] for row in map(dict, rows)])
        for rows in ([system.start], system.rows)
    )
    squarings = max(n.bit_length() - size.bit_length(), 0)  # The last few would cost more than the steps they save.
    for bit in track(range(squarings), "Enclosing the moments"):
        vector, power = vector * power if n >> bit & 1 else vector, power * power
    for _ in range(n >> squarings):
        vector = vector * power
    return list(vector.entries())
