"""Exact terms of a linear system."""

from cisexact.algebra.exact import ZERO, Exact, total
from cisexact.algebra.linear_system import LinearSystem, trim
from cisexact.progress import track

__all__ = ["term", "terms"]


def term(system: LinearSystem, n: int) -> Exact:
    """``start · M^n · output``."""
    return terms(system, n)[n]


def terms(system: LinearSystem, n: int) -> list[Exact]:
    """The terms 0 to ``n``, in one pass."""
    system = trim(system)
    column = dict(system.output)
    values = []
    for _ in track(range(n + 1), "Steps", n + 1):
        values.append(total(value * column.get(i, ZERO) for i, value in system.start))
        column = {i: total(value * column.get(j, ZERO) for j, value in row) for i, row in enumerate(system.rows)}
    return values
