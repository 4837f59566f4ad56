"""A sequence given by the powers of one sparse matrix."""

from dataclasses import dataclass

from cisexact.algebra.exact import Exact

SparseVector = tuple[tuple[int, Exact], ...]


@dataclass(frozen=True)
class LinearSystem:
    """The sequence ``u(n) = start · M^n · output`` for n = 0, 1, 2, ...

    ``rows[i]`` lists the non-zero entries ``(j, M[i, j])``, each column once.
    """

    start: SparseVector
    rows: tuple[SparseVector, ...]
    output: SparseVector
