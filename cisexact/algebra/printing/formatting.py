"""Exact values are written for people, as text or as LaTeX math, whole or shortened. SymPy is not needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import TypeAlias

from flint import fmpq, fmpz, fmpz_mpoly

from cisexact.algebra.numbers.factoring import factor
from cisexact.algebra.numbers.rational_function import Exact, RationalFunction
from cisexact.algebra.printing.latex_names import latex_names

_Factors: TypeAlias = list[tuple[fmpz_mpoly, int]]
_MAX_TERMS_TRIED_WHOLE = 2_000


@dataclass(frozen=True)
class _Notation:
    """Templates for the pieces of a formula."""

    times: str
    power: str
    group: str
    ellipsis: str
    note: str
    spell: Callable[[Sequence[str]], list[str]]
    stacked: bool

    def fraction(self, above: str, below: str, *, group_above: bool = False, group_below: bool = False) -> str:
        if below == "1":
            return above
        if self.stacked:
            return f"\\frac{{{above}}}{{{below}}}"
        return f"{f'({above})' if group_above else above}/{f'({below})' if group_below else below}"


_TEXT = _Notation("*", "{}**{}", "({})", "…", "{} ({})", list, stacked=False)
_LATEX = _Notation(
    " ",
    "{}^{{{}}}",
    "\\left({}\\right)",
    "\\ldots ",
    "{}\\;\\text{{({})}}",
    lambda names: list(latex_names(names).values()),
    stacked=True,
)


def readable(value: Exact) -> str:
    """The whole value in SymPy's notation, factored where that is shorter and quick."""
    return _whole(value, _TEXT)


def latex(value: Exact) -> str:
    """`readable` for math mode. It needs only amsmath."""
    return _whole(value, _LATEX)


def shorten(value: Exact, width: int = 60) -> str:
    """`readable` if it fits in ``width``; otherwise a part of it, with the number of digits or terms.

    The counts and a digit or term of each part are always shown, so a narrow width may be passed.
    """
    return _shortened(value, width, _TEXT)


def shorten_latex(value: Exact, width: int = 60) -> str:
    """What `shorten` shows, for math mode."""
    return _shortened(value, width, _LATEX)


def _whole(value: Exact, notation: _Notation) -> str:
    if not isinstance(value, RationalFunction):
        return "-" * bool(value < 0) + notation.fraction(str(abs(value.p)), str(value.q))
    negative, above, below = arranged(value)
    names = notation.spell(value.names)
    return "-" * negative + notation.fraction(
        _product(above, names, notation, bare=not negative or (notation.stacked and bool(below))),
        _product(below, names, notation, bare=True),
        group_above=not negative and _is_sum(above),
        group_below=_is_sum(below) or len(below) > 1 or any(_is_product(*pair) for pair in below),
    )


def arranged(value: RationalFunction) -> tuple[bool, _Factors, _Factors]:
    """Whether a minus sign leads, and the factors to show above and below the line."""
    content, factors = factor(value)
    ring = value.numerator.context()
    sides, negative = [], bool(content < 0)
    for number, side in ((abs(content.p), 1), (content.q, -1)):
        factored = [(ring.constant(number), 1)] * bool(number != 1)
        factored += [(polynomial, power * side) for polynomial, power in factors if power * side > 0]
        expanded = [(prod((polynomial**power for polynomial, power in factored), start=ring.constant(1)), 1)]
        shown = min(factored, expanded, key=lambda choice: _length(choice, value.names))
        for index, (polynomial, power) in enumerate(shown):
            if _reads_better_negated(polynomial):
                shown[index] = -polynomial, power
                negative ^= power % 2 == 1
        sides.append(shown)
    above, below = sides
    if negative and (signed := [i for i, (part, power) in enumerate(above) if power % 2 and min(part.coeffs()) < 0]):
        polynomial, power = above[signed[-1]]
        above[signed[-1]], negative = (-polynomial, power), False
    return negative, above, below


def _reads_better_negated(polynomial: fmpz_mpoly) -> bool:
    """Probabilities are below 1, so ``1 - q`` and ``p - p**2`` are the natural forms."""
    last = len(polynomial) - 1
    lowest = polynomial.monomial(last)
    return bool(polynomial.coefficient(last) < 0 and sum(lowest) < sum(polynomial.monomial(0)))


def _length(factors: _Factors, names: Sequence[str]) -> int:
    text = _product(factors, names, _TEXT, bare=True)
    return len(text) - 2 * text.count("(")


def _is_sum(factors: _Factors) -> bool:
    return len(factors) == 1 and factors[0][1] == 1 and len(factors[0][0]) > 1


def _is_product(polynomial: fmpz_mpoly, power: int) -> bool:
    """Whether it is one term that has several factors."""
    count = sum(degree > 0 for degree in polynomial.degrees()) + (polynomial.leading_coefficient() != 1)
    return bool(power == 1 and len(polynomial) == 1 and count > 1)


def _product(factors: _Factors, names: Sequence[str], notation: _Notation, *, bare: bool) -> str:
    """If ``bare``, a lone sum has no parentheses."""
    pieces = []
    for polynomial, power in factors:
        text = _polynomial(polynomial, names, notation)
        if len(polynomial) > 1 and not (bare and _is_sum(factors)):
            text = notation.group.format(text)
        pieces.append(text if power == 1 else notation.power.format(text, power))
    return notation.times.join(pieces) or "1"


def _polynomial(polynomial: fmpz_mpoly, names: Sequence[str], notation: _Notation) -> str:
    terms = list(polynomial.terms())
    if terms[0][1] < 0 < terms[-1][1]:
        terms = terms[-1:] + sorted(terms[:-1], key=lambda term: sum(term[0]))
    return _join([_term(exponents, str(coefficient), names, notation) for exponents, coefficient in terms])


def _term(exponents: Sequence[int | fmpz], coefficient: str, names: Sequence[str], notation: _Notation) -> str:
    pairs = zip(names, exponents, strict=True)
    powers = [name if exponent == 1 else notation.power.format(name, exponent) for name, exponent in pairs if exponent]
    if powers and coefficient in ("1", "-1"):
        return coefficient[:-1] + notation.times.join(powers)
    return notation.times.join([coefficient, *powers])


def _join(terms: list[str]) -> str:
    return " + ".join(terms).replace("+ -", "- ")


def _shortened(value: Exact, width: int, notation: _Notation) -> str:
    if not isinstance(value, RationalFunction):
        return _short_number(value, width, notation)
    if len(value.numerator) + len(value.denominator) <= _MAX_TERMS_TRIED_WHOLE:
        text = readable(value)
        if len(text) <= width or len(text) <= len(_short_formula(value, 1, _TEXT)):
            return text if notation is _TEXT else _whole(value, notation)
    count, most = 1, max(len(value.numerator), len(value.denominator))
    while count < most and len(_short_formula(value, count + 1, _TEXT)) <= width:
        count += 1
    return _short_formula(value, count, notation)


def _short_number(value: fmpq, width: int, notation: _Notation) -> str:
    sign, above, below = "-" * bool(value < 0), str(abs(value.p)), str(value.q)

    def cut(keep: int, style: _Notation) -> str:
        counts = f"{len(above):,}" if below == "1" else f"{len(above):,}/{len(below):,}"
        shown = style.fraction(_cut_digits(above, keep, style), _cut_digits(below, keep, style))
        return style.note.format(sign + shown, f"{counts} digits")

    if len(sign + _TEXT.fraction(above, below)) <= max(width, len(cut(1, _TEXT))):
        return sign + notation.fraction(above, below)
    return cut(next((keep for keep in range(width // 2, 0, -1) if len(cut(keep, _TEXT)) <= width), 1), notation)


def _cut_digits(digits: str, keep: int, notation: _Notation) -> str:
    return digits if len(digits) <= 2 * keep + 1 else digits[:keep] + notation.ellipsis + digits[-keep:]


def _short_formula(value: RationalFunction, count: int, notation: _Notation) -> str:
    """The first ``count`` terms above and below the line."""
    names, above, below = notation.spell(value.names), value.numerator, value.denominator

    def first_terms(polynomial: fmpz_mpoly) -> str:
        terms = [
            _term(polynomial.monomial(i), _cut_digits(str(polynomial.coefficient(i)), 4, notation), names, notation)
            for i in range(min(count, len(polynomial)))
        ]
        return _join(terms + [notation.ellipsis] * (count < len(polynomial)))

    shown = notation.fraction(
        first_terms(above), first_terms(below), group_above=len(above) > 1, group_below=not below.is_constant()
    )
    counts = f"{len(above):,}" if below.is_constant() else f"{len(above):,}/{len(below):,}"
    return notation.note.format(shown, "1 term" if counts == "1" else f"{counts} terms")
