"""This module finds a numeric sequence's order of growth and leading term on each residue class of its index."""

from dataclasses import dataclass
from typing import NamedTuple

from flint import fmpq, fmpq_poly

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.polynomials import (
    Coefficients,
    inverse_modulo,
    polynomial,
    rational_polynomial,
    unknown_power,
)
from cisexact.algebra.sequences.dominance import Subsequence, branches, by_residue
from cisexact.algebra.sequences.parts import MAIN, Parts
from cisexact.algebra.sequences.recurrences.modes import mode
from cisexact.caching import cached_property
from cisexact.errors import NoAnswerError

UNIT = Algebraic.of(1)


class Order(NamedTuple):
    """rate^T · T^degree · (log T)^log_power. As tuples, orders compare as these functions do for large T."""

    rate: Algebraic
    degree: int = 0
    log_power: int = 0

    def describe(self, step: str = "T") -> str:
        """Such as ``T**2*(26/25)**T``, in SymPy's notation."""
        if not self.rate.sign:
            return "0"
        powers = ((step, self.degree), (f"log({step})", self.log_power))
        parts = [base if power == 1 else f"{base}**{power}" for base, power in powers if power]
        return "*".join(parts + [f"({self.rate.text()})**{step}"] * (self.rate != UNIT)) or "1"

    def to_dict(self) -> dict[str, object]:
        return {"rate": self.rate.to_dict(), "degree": self.degree, "log_power": self.log_power}


VANISHED = Order(Algebraic.of(0))
"""The order of a sequence that is 0 from some point on."""
CONSTANT = Order(UNIT)


@dataclass(frozen=True)
class Leading:
    """u(T) ~ constant · T^degree · rate^T, with rate > 0.

    ``weight`` is the constant as a polynomial in the rate, of least degree. So equal terms have equal fields.
    """

    rate: Algebraic
    degree: int
    weight: Coefficients

    @cached_property
    def constant(self) -> Algebraic:
        """Raises `LimitError` if its minimal polynomial is huge."""
        return self.rate.image(rational_polynomial(self.weight))


def orders(parts: Parts) -> tuple[Order, ...]:
    """The order on each residue class, with the least period. Raises `NoAnswerError` if no term is proved to lead."""
    found = branches(parts)
    return by_residue(found, [_order(branch) for branch in found])


def upper_order(parts: Parts) -> Order:
    """An order of at least a constant that the sequence does not exceed. It needs no coefficient to be clear of 0."""
    return max(Order(branch.rate, max(branch.degree, 0)) for branch in branches(parts, at_least_one=True))


def leading_terms(parts: Parts) -> tuple[Leading | None, ...]:
    """The same with their exact constants. None stands for a class on which the sequence ends at 0."""
    found = branches(parts)
    return by_residue(found, [_leading(branch) for branch in found])


def _order(branch: Subsequence) -> Order:
    if branch.dominant is None:
        return VANISHED
    if branch.leaders.keys() != {MAIN}:
        _ = branch.sign_bits  # An enclosed coefficient must be proved not to be 0.
    return Order(branch.rate, branch.degree)


def _leading(branch: Subsequence) -> Leading | None:
    """c(β) k^d β^k with T = step · k + offset and β = rate^step."""
    if branch.dominant is None:
        return None
    if branch.leaders.keys() != {MAIN}:
        raise NoAnswerError("its constant has no closed form, and is only enclosed")
    top = rational_polynomial(mode(branch.parts[MAIN], branch.dominant.factor).coefficients[-1])
    modulus = polynomial(branch.rate.minimal)
    shift = inverse_modulo(unknown_power(branch.offset, modulus), modulus)
    weight = polynomial(top(fmpq_poly([0, 1]) ** branch.step).coeffs()) * shift % modulus
    return Leading(branch.rate, branch.degree, tuple((weight * fmpq(1, branch.step**branch.degree)).coeffs()))
