"""This package finds the exact terms ``start · M^n · output`` of a linear system, and the recurrence they satisfy.

`choice` picks a kernel from the predictions in `costs`, and refuses past the budget. The kernels are `stepping`,
`limbs` and `recurrence`, which work on a `cleared` system, and `reduced`, which keeps every value in lowest terms.
"""

from cisexact.algebra.linear.linear_system import LinearSystem, trim
from cisexact.algebra.linear.powers.choice import choose, shortest_recurrence
from cisexact.algebra.numbers.exact import ZERO, Exact
from cisexact.errors import InputError

__all__ = ["annihilator", "generating_function", "term", "terms"]


def term(system: LinearSystem, n: int) -> Exact:
    """``start · M^n · output``. Raises `LimitError` if the result or the work is predicted to be too large."""
    return choose(trim(system), _checked(n), every=False).kernel.term(n)


def terms(system: LinearSystem, n: int) -> list[Exact]:
    """The terms 0 to ``n``, in one pass. Raises `LimitError` as `term` does."""
    return choose(trim(system), _checked(n), every=True).kernel.terms(n)


def generating_function(system: LinearSystem) -> tuple[list[Exact], list[Exact]]:
    """The coprime P and Q with ``Σ u(n) x^n = P(x) / Q(x)`` and Q(0) = 1, as coefficients from the constant up."""
    return shortest_recurrence(trim(system)).generating_function()


def annihilator(system: LinearSystem) -> list[Exact]:
    """The monic ``c`` of least degree with ``Σ c[i] u(n + i) = 0`` for every n ≥ 0, from the constant up.

    A factor x^k says that the first k terms are exceptions to the closed form. The zero sequence gives ``[1]``.
    """
    numerator, denominator = generating_function(system)
    transient: list[Exact] = [ZERO] * (len(numerator) + 1 - len(denominator))
    return transient + denominator[::-1]


def _checked(n: int) -> int:
    if n < 0:
        raise InputError(f"the number of steps is {n}; it must be 0 or more")
    return n
