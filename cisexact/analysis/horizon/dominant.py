"""This module finds how a variance grows from the largest eigenvalues alone, for models too large to find them all.

A block of non-negative numbers that is irreducible and aperiodic has one positive root above the moduli of all its
others, by the theorem of Perron and Frobenius. If nothing in a system is negative, nothing cancels, and it grows as the
largest such root, with one power of T for each further block on a path that shares it. Where terms may cancel, only
those of that root are found, exactly.
"""

from typing import NamedTuple

from flint import fmpq

from cisexact.algebra.linear.linear_system import LinearSystem, components, most_on_a_path, restrict, trim
from cisexact.algebra.numbers.algebraic import Algebraic, real_roots
from cisexact.algebra.numbers.exact import as_number, total
from cisexact.algebra.numbers.polynomials import Irreducible, rational_polynomial
from cisexact.algebra.sequences.orders import VANISHED, Order
from cisexact.algebra.sequences.recurrences.systems import characteristic_factors, period_of, recurrent_of
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.engines.question import MomentSystems

_LARGE_BLOCK = 200
_LARGE_DENSE_BLOCK = 50
_MANY_ENTRIES = 30_000


class Dominant(NamedTuple):
    """The order of a variance, and if it was found, a sequence whose ratio to the variance tends to 1."""

    order: Order
    leading: Sequence | None = None


def dominant_term(systems: MomentSystems) -> Dominant | None:
    """For systems of numbers. None if the largest roots do not decide, or if it is quick enough to find all of them."""
    mean, second = trim(systems.mean), trim(systems.second)
    is_dense = sum(map(len, second.rows)) > _MANY_ENTRIES
    if max(map(len, components(second)), default=0) <= (_LARGE_DENSE_BLOCK if is_dense else _LARGE_BLOCK):
        return None
    if (of_mean := _upper_order(mean)) is None or (of_second := _upper_order(second)) is None or of_second == VANISHED:
        return None
    rate, squared = of_second.rate, Order(of_mean.rate**2, 2 * of_mean.degree)
    if squared < of_second and _is_nonnegative(second):
        return Dominant(of_second)
    if squared.rate < rate:
        power = recurrent_of(second).powers.get(Irreducible(rate.minimal))
        return Dominant(Order(rate, power - 1)) if power else None
    if squared.rate > rate or of_mean.rate.rational is None:
        return None
    leading = _terms_of(second, rate) - _terms_of(mean, of_mean.rate) ** 2
    return None if leading.is_zero else Dominant(leading.order()[0], leading)


def _upper_order(system: LinearSystem) -> Order | None:
    """The order if nothing cancels. None unless each block is known to have no other root as large as its own."""
    parts, roots = components(system), list[Algebraic]()
    for part in reversed(parts):
        if (root := _perron_root(restrict(system, part))) is None:
            return None
        roots.append(root)
    if (rate := max(roots, default=VANISHED.rate)) == 0:
        return VANISHED
    blocks = most_on_a_path(system, parts, [{"largest": root == rate} for root in reversed(roots)])
    return Order(rate, blocks["largest"] - 1)


def _perron_root(block: LinearSystem) -> Algebraic | None:
    if not _is_nonnegative(LinearSystem((), block.rows, ())) or (any(block.rows) and period_of(block) != 1):
        return None
    first, *others = (total(value for _, value in row) for row in block.rows)
    if all(other == first for other in others):
        return Algebraic.of(as_number(first))
    return max(
        root for factor in characteristic_factors(block.rows) for root in real_roots(rational_polynomial(factor))
    )


def _is_nonnegative(system: LinearSystem) -> bool:
    vectors = (system.start, *system.rows, system.output)
    return all(isinstance(value, fmpq) and value >= 0 for vector in vectors for _, value in vector)


def _terms_of(system: LinearSystem, root: Algebraic) -> Sequence:
    """Those that belong to a rational root."""
    whole = recurrent_of(system)
    return Sequence.of(whole.part(whole.powers.keys() & {Irreducible(root.minimal)}))
