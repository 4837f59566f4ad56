"""This module splits the horizons into residue classes, and finds which factors of a recurrence share a polynomial."""

from collections.abc import Iterable
from math import gcd, lcm
from typing import NamedTuple, TypeAlias

from cisexact.algebra.expressions.tree import Identifier, Node
from cisexact.algebra.numbers.exact import ONE, Exact, RationalFunction, bit_size
from cisexact.algebra.numbers.polynomials import Irreducible, is_numeric
from cisexact.algebra.printing.trees import added, multiplied, number
from cisexact.algebra.sequences.bounds import unit_order
from cisexact.algebra.sequences.parts import symbols_of
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent, scaled
from cisexact.algebra.sequences.sequence import Sequence

MAX_MODULUS = 12

Families: TypeAlias = dict[Irreducible, tuple[Irreducible, Exact]]


class Class(NamedTuple):
    """The horizons T = modulus · k + offset for k ≥ 1, with the offset at most 0.

    With T = 2k - 1, k counts the periods that have begun, and the classes often share one formula.
    """

    modulus: int
    offset: int

    @property
    def residue(self) -> int:
        return self.offset % self.modulus

    @property
    def k_in_horizon(self) -> Node:
        return multiplied([added([Identifier("T"), number(-self.offset)])], [number(self.modulus)])

    def node(self, index: Node) -> Node:
        return added([multiplied([number(self.modulus), index]), number(self.offset)])

    def of(self, sequence: Sequence) -> Sequence:
        return sequence.along(self.modulus, self.offset)


def residue_classes(*sequences: Sequence) -> list[Class]:
    """By residue. Roots that differ by a root of unity, as 1 and -1 or √M and -√M do, are one root on each class."""
    symbols = (one for u in sequences for key, value in u.parts.items() for one in (value, *symbols_of(key)))
    factors = {factor for one in symbols if isinstance(one, Recurrent) for factor, _ in one.factors}
    modulus = 1
    for period in sorted(_period(factor, factors) for factor in factors):
        modulus = longer if (longer := lcm(modulus, period)) <= MAX_MODULUS else modulus
    return [Class(modulus, residue and residue - modulus) for residue in range(modulus)]


def families(factors: Iterable[Irreducible]) -> Families:
    """For each factor of degree above 1, the simplest one whose roots are a multiple of its own, and the multiple."""
    found: Families = {}
    for factor in sorted((one for one in factors if len(one) > 2), key=lambda one: sum(map(bit_size, one))):
        kin = ((head, factor[-2] / head[-2]) for head, _ in found.values() if len(head) == len(factor) and head[-2])
        found[factor] = next(((head, x) for head, x in kin if scaled(head, x) == factor), (factor, ONE))
    return found


def _period(factor: Irreducible, others: set[Irreducible]) -> int:
    spacing = gcd(*(i for i, value in enumerate(factor) if value))
    if len(factor) == 2:
        root = -factor[0]
        is_monomial = isinstance(root, RationalFunction) and len(root.numerator) == 1
        turns = root == -1 or (is_monomial and str(root).startswith("-"))
        return 2 if turns or scaled(factor, -ONE) in others else 1
    if not factor[-2]:
        return (unit_order(factor) if is_numeric(factor) else 0) or spacing
    unit = scaled(factor, 1 / factor[-2])
    order = unit_order(unit) if is_numeric(unit) else 0
    is_reversed = not isinstance(factor[-2], RationalFunction) and factor[-2] < 0
    return (lcm(order, 1 + is_reversed) if order else 0) or 1 + (scaled(factor, -ONE) in others)
