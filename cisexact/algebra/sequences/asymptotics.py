"""The leading term of a numeric sequence, on each residue class."""

from dataclasses import dataclass
from functools import cached_property

from flint import arb, fmpq, fmpq_poly

from cisexact.algebra.numbers.algebraic import Algebraic, rounded_text
from cisexact.algebra.numbers.polynomials import inverse_modulo, power_modulo
from cisexact.algebra.numbers.roots import ends, value_at_root
from cisexact.algebra.sequences.closed_form import ClosedForm
from cisexact.algebra.sequences.expansion import Expansion
from cisexact.algebra.sequences.old_dominance import Branch, branches, by_residue
from cisexact.algebra.sequences.spread import Spread


@dataclass(frozen=True)
class Leading:
    """u(T) ~ constant · T^degree · rate^T, with rate > 0.

    ``weight`` is the constant as a polynomial in the rate, of least degree. So equal terms have equal fields.
    """

    rate: Algebraic
    degree: int
    weight: tuple[fmpq, ...]

    @cached_property
    def constant(self) -> Algebraic:
        """Raises `LimitError` if its minimal polynomial is huge. The sign, the ball and the decimal never do."""
        return self.rate.image(fmpq_poly(list(self.weight)))

    def constant_ball(self, bits: int = 64) -> arb:
        return value_at_root(self.weight, self.rate.minimal, self.rate.index, bits).real

    def constant_decimal(self, digits: int = 15) -> str:
        """Correctly rounded."""
        if len(self.weight) == 1:
            return self.constant.decimal(digits)
        return rounded_text(lambda bits: ends(self.constant_ball(bits)), digits)

    @property
    def sign(self) -> int:
        return 1 if self.constant_ball() > 0 else -1


@dataclass(frozen=True)
class Asymptotics:
    """``residues[T % period]`` is the leading term, or None where the sequence is eventually 0."""

    period: int
    residues: tuple[Leading | None, ...]


def asymptotics(sequence: ClosedForm | Spread) -> Asymptotics:
    """With the smallest period. Raises `NoAnswerError` if no term is proved to lead."""
    found = branches(Expansion.of(sequence))
    residues = by_residue(found, [_leading(branch) for branch in found])
    return Asymptotics(len(residues), residues)


def _leading(branch: Branch) -> Leading | None:
    """c(β) k^d β^k with T = step · k + offset and β = rate^step."""
    if branch.dominant is None:
        return None
    *lower, top = branch.dominant.mode.coefficients
    rate = branch.dominant.real().root(branch.step)
    x, modulus = fmpq_poly([0, 1]), fmpq_poly(list(rate.minimal))
    shift = power_modulo(inverse_modulo(x, modulus), branch.offset, modulus)
    weight = fmpq_poly(list(top))(x**branch.step) * shift % modulus / branch.step ** len(lower)
    return Leading(rate, len(lower), tuple(weight.coeffs()))
