"""A numeric sequence is expanded into the terms that do not fade, a constant, and a geometrically small rest."""

from __future__ import annotations

from dataclasses import dataclass
from math import lcm
from typing import TYPE_CHECKING, NamedTuple, cast

from flint import arb_poly, fmpq, fmpq_mat

from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ZERO, Exact, as_number, to_python
from cisexact.algebra.numbers.polynomials import Coefficients, Irreducible, stripped
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.sequences.bounds import BITS, Majorant, majorant, periodic_part, summed, unit_order
from cisexact.algebra.sequences.dominance import (
    checked_period,
    is_explicit,
    on_residue_class,
    shortest_period,
    term_radius,
)
from cisexact.algebra.sequences.limits import summed_constants
from cisexact.algebra.sequences.parts import MAIN, Parts, SymbolProduct, multiplied_out, sources_of
from cisexact.algebra.sequences.recurrences.modes import Mode, Share, mode, shares
from cisexact.algebra.sequences.recurrences.recurrent import NOTHING, Recurrent
from cisexact.algebra.sequences.remainder import Tail
from cisexact.algebra.sequences.signs import exceptional_terms
from cisexact.caching import cached_property
from cisexact.errors import NoAnswerError

if TYPE_CHECKING:
    from fractions import Fraction

    import sympy

_MOST_LISTED = 12
"""Roots of one factor that are all written out. More are a RootSum, which is far shorter."""
_NEGLIGIBLE = fmpq(1, 10**60)


class Exponential(NamedTuple):
    """The terms of a mode at some of its real roots, by their places, or at all of its roots if that is None."""

    mode: Mode
    places: tuple[int, ...] | None


@dataclass(frozen=True)
class Expansion:
    """A variance on one residue class of the horizon, up to a rest that is proved to be geometrically small.

    For every T ≥ ``valid_from`` with T ≡ ``residue`` modulo ``modulus``, the variance is within
    ``coefficient · rate**T`` of ``exact + c``. One number c, which lies in ``constant``, serves every T.

    Attributes
    ----------
    exact : SymPy expression in `cisexact.T`
        Every term that does not fade, other than the constant.
    constant : Enclosure
    coefficient, rate : fractions.Fraction
        The rate is below 1.

    Examples
    --------
    >>> import cisexact as cx
    >>> (found,) = cx.formula("ring-5", "SIS").expansions
    >>> found.exact, found.constant
    (229*T/1125, enclosure [-0.37940322448498624, -0.37940322448498623])
    """

    residue: int
    modulus: int
    polynomial: Coefficients
    exponentials: tuple[Exponential, ...]
    constant: Enclosure
    coefficient: Fraction
    rate: Fraction
    valid_from: int

    @cached_property
    def exact(self) -> sympy.Expr:
        from cisexact.algebra.expressions.symbolic import parse

        return cast("sympy.Expr", parse(self.text))

    @cached_property
    def text(self) -> str:
        """`exact` in SymPy's notation. It is written directly, because SymPy evaluates a CRootOf to print it."""
        from cisexact.algebra.expressions.symbolic import sympy_text
        from cisexact.algebra.sequences.closed_form_sympy import T, fresh_symbol, mode_terms, sympy_polynomial

        whole, texts = sympy_polynomial(T, self.polynomial), []
        for one, places in self.exponentials:
            if one.degree == 1 or (places is None and not 2 < one.degree <= _MOST_LISTED):
                whole += sum(mode_terms(one, fresh_symbol([])))
            else:  # SymPy numbers the real roots as we do, and the order does not matter in a sum over all.
                texts += [_at_root(one, Algebraic(one.factor, i).text()) for i in places or range(one.degree)]
        return " + ".join(texts + [sympy_text(whole)] * (whole != 0 or not texts)).replace("+ -", "- ")

    def to_dict(self) -> dict[str, object]:
        return {
            "residue": self.residue,
            "modulus": self.modulus,
            "exact": self.text,
            "constant": self.constant.to_dict(),
            "remainder": {"coefficient": _fraction_text(self.coefficient), "rate": _fraction_text(self.rate)},
            "valid_from": self.valid_from,
        }


class _Class(NamedTuple):
    """What differs between residue classes: the growing powers of n, and the multiples of enclosed constants."""

    polynomial: Coefficients
    constants: dict[SymbolProduct, Exact]


def expansions(parts: Parts) -> tuple[Expansion, ...]:
    """One for each residue class of the smallest period. Raises `NoAnswerError` if a growing term is only enclosed."""
    period = checked_period(lcm(*(source.period for source in sources_of(parts))))
    variants = [_without_rivals(on_residue_class(parts, residue)) for residue in range(period)]
    periodic = [{key: periodic_part(value) for key, value in one.items() if is_explicit(key)} for one in variants]
    longer = checked_period(lcm(period, *(steps for one in periodic for _, steps in one.values())))
    classes = shortest_period([_on_class(periodic[n % period], longer, n) for n in range(longer)])
    # The main part is the same in each variant, since it holds no enclosed constant and no tail.
    exponentials, fading = _exponentials(variants[0].get(MAIN, NOTHING))
    for one, kept in zip(variants, periodic, strict=True):
        rest = {key: value - kept[key][0] if key in kept else value for key, value in one.items() if key != MAIN}
        fading += majorant({key: value for key, value in rest.items() if value})
    tail, first = fading.tail(), max(exceptional_terms(parts), 1)
    bound = to_python(tail.coefficient), to_python(tail.rate)
    return tuple(
        Expansion(residue, len(classes), one.polynomial, exponentials, _enclosure(one.constants), *bound, first)
        for residue, one in enumerate(classes)
    )


def _without_rivals(parts: Parts) -> Parts:
    """With every product multiplied out that is not proved to fade."""
    for key, value in parts.items():
        if not is_explicit(key) and not term_radius(key, value, BITS) < 1:
            if any(isinstance(symbol, Tail) for symbol, _ in key):
                raise NoAnswerError("what has no closed form is not proved to be geometrically small")
            return _without_rivals(multiplied_out(parts, key))
    return parts


def _on_class(periodic: dict[SymbolProduct, tuple[Recurrent, int]], period: int, residue: int) -> _Class:
    found = {key: _polynomial(value, period, residue) for key, (value, _) in periodic.items()}
    if any(len(polynomial) > 1 for key, polynomial in found.items() if key != MAIN):
        raise NoAnswerError("the coefficient of a growing term is an infinite series, which is only enclosed")
    growing = found.get(MAIN, ())[1:]
    return _Class((ZERO, *growing), {key: values[0] for key, values in found.items() if values and values[0]})


def _polynomial(sequence: Recurrent, period: int, residue: int) -> Coefficients:
    """The polynomial in n that a sequence whose roots are roots of unity equals on one class."""
    count = max((power for _, power in sequence.factors), default=1)
    points = [residue + k * period for k in range(count)]
    powers = fmpq_mat([[n**j for j in range(count)] for n in points])
    return tuple(stripped(list(powers.solve(fmpq_mat([[as_number(sequence.at(n))] for n in points])).entries())))


def _exponentials(main: Recurrent) -> tuple[tuple[Exponential, ...], Majorant]:
    """The terms of the other roots that are not proved to fade, and a bound on those that are."""
    by_factor: dict[Irreducible, list[Share]] = {}
    for share in shares(main, BITS):
        by_factor.setdefault(share.factor, []).append(share)
    kept, fading = [], []
    with working_precision(BITS):
        for factor, found in by_factor.items():
            if unit_order(factor):
                continue
            large = [one for one in found if not one.root.abs_upper() < 1]
            if not all(one.root.imag.is_zero() for one in large):
                kept.append(Exponential(mode(main, factor), None))
                continue
            places = tuple(one.place for one in large)
            kept += [Exponential(mode(main, factor), places)] if places else []
            small = (one for one in found if one.place not in places)
            fading += [Majorant(arb_poly([w.abs_upper() for w in one.weights]), one.root.abs_upper()) for one in small]
    return tuple(kept), summed(fading)


def _enclosure(constants: dict[SymbolProduct, Exact]) -> Enclosure:
    found = summed_constants(constants)
    if found.enclosure is None:
        return Enclosure.exact(as_number(found.value))
    # A constant that is exactly 0 never gains a digit, but its enclosure does become narrow.
    if found.enclosure.digits < budget.EXPANSION_DIGITS and not found.enclosure.ball().rad() < _NEGLIGIBLE:
        reason = "the constant in the expansion of a chain that mixes so slowly cannot be enclosed closely"
        raise budget.refusal(reason, "give a horizon")
    return found.enclosure


def _at_root(one: Mode, root: str) -> str:
    def power(base: str, exponent: int) -> str:
        return "" if not exponent else f"*{base}" if exponent == 1 else f"*{base}**{exponent}"

    base = root if root.startswith("CRootOf") else f"({root})"
    terms = (
        f"{value}{power(base, i)}{power('T', j)}"
        for j, coefficient in enumerate(one.coefficients)
        for i, value in enumerate(coefficient)
        if value
    )
    return f"({' + '.join(terms)})*{base}**T"


def _fraction_text(value: Fraction) -> str:
    return str(fmpq(value.numerator, value.denominator))  # Python refuses to print very long integers.
