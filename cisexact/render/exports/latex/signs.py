"""This module gives the reason for each sign in a written proof with one free parameter.

A formula is shown as a product of irreducible polynomials, so that its sign is that of its factors. The signs of the
factors are proved once, at the end, by counting their zeros with Descartes' rule.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count, pairwise
from typing import NamedTuple

from flint import fmpq, fmpq_poly

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.exact import Exact, RationalFunction, to_exact
from cisexact.algebra.numbers.polynomials import rational_polynomial
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.printing.breaking import breakable, width
from cisexact.algebra.printing.trees import decimal_latex
from cisexact.algebra.regions.conditions import Condition, univariate
from cisexact.algebra.regions.intervals import Interval, simplest_between
from cisexact.algebra.regions.line import satisfying
from cisexact.render.exports.latex.notation import Factors, Notation, display, math, prose_list

_LISTED_WIDTH = 160  # Of the coefficients after a substitution. Of wider ones only the changes of sign are given.
_WORDS = {">": "positive", "==": "zero", "<": "negative"}
_NUMBERS = {0: "no zero", 1: "one zero"}

DESCARTES = (
    r"Let $\phi$ be a polynomial of degree $d$. The \emph{coefficients of $\phi$ on $(a, b)$} are those of "
    r"$(1 + x)^d\, \phi\bigl((a + b x)/(1 + x)\bigr)$, from the constant up and up to a positive factor. On "
    r"$(a, \infty)$ they are those of $\phi(a + x)$, and on $(-\infty, b)$ those of $\phi(b - x)$. If their signs "
    r"never change, $\phi$ has that sign on the interval. If they change once, $\phi$ has one zero there, where its "
    "sign changes.",
    r"Each substitution maps $x > 0$ onto the interval, so this is Descartes' rule of signs.",
)


class PolynomialPiece(NamedTuple):
    """An open interval, whose ends may be infinite, and the coefficients of a polynomial on it."""

    lower: fmpq | None
    upper: fmpq | None
    coefficients: Sequence[int]

    @property
    def changes(self) -> int:
        return sum(a != b for a, b in pairwise(c > 0 for c in self.coefficients if c))


def isolating(polynomial: fmpq_poly, lower: fmpq | None, upper: fmpq | None) -> Iterator[PolynomialPiece]:
    """Cuts an interval into pieces with at most one change of sign. The polynomial is irreducible, and not linear."""
    pending = [(lower, upper)] if lower is not None or upper is not None else [(fmpq(0), None), (None, fmpq(0))]
    while pending:
        a, b = pending.pop()
        if a is not None and b is not None:
            # Reversing the coefficients puts 1/y for y, and y = 1 + x then runs from b to a.
            image = fmpq_poly(polynomial(fmpq_poly([b, a - b])).coeffs()[::-1])(fmpq_poly([1, 1]))
            middle = simplest_between(Algebraic.of((2 * a + b) / 3), Algebraic.of((a + 2 * b) / 3))
        else:
            end, side = (a, 1) if a is not None else (b, -1)
            assert end is not None
            image, middle = polynomial(fmpq_poly([end, side])), end + side * max(abs(end), fmpq(1))
        integers = image.numer()
        if (piece := PolynomialPiece(a, b, [int(c // integers.content()) for c in integers.coeffs()])).changes < 2:
            yield piece
        else:
            pending += (middle, b), (a, middle)


class Signs:
    """Writes sets of values of the parameter, and the signs of formulas on them, and remembers what that used."""

    def __init__(self, notation: Notation, whole: Interval) -> None:
        (self.name,) = notation.free
        self.notation, self.whole, self.symbol = notation, whole, notation.names[self.name]
        self.factors = Factors(notation, self._is_positive_at_first)
        self._irrational: dict[Algebraic, str] = {}
        self._named: set[Algebraic] = set()

    def of(self, value: Exact, within: Sequence[Interval]) -> str:
        """Such as "positive on (0, 1/2) and zero at 1/2"."""
        found = {word: satisfying(within, [(Condition(value, relation),)]) for relation, word in _WORDS.items()}
        return prose_list(f"{word} {self._on(parts)}" for word, parts in found.items() if parts)

    def set_of(self, parts: Sequence[Interval]) -> str:
        def end(value: Algebraic | None, infinity: str) -> str:
            return infinity if value is None else self.point(value)

        def interval(one: Interval) -> str:
            left, right = end(one.lower, r"-\infty"), end(one.upper, r"\infty")
            opening, closing = "(["[one.lower_closed], ")]"[one.upper_closed]
            return rf"\{{{left}\}}" if one.is_point else f"{opening}{left}, {right}{closing}"

        return r" \cup ".join(map(interval, parts)) or r"\emptyset"

    def point(self, value: Algebraic) -> str:
        self._named.add(value)
        if value.rational is not None:
            return self.notation.number(value.rational)
        self.factors.product(self._minimal(value))
        return self._irrational.setdefault(value, rf"\xi_{{{len(self._irrational) + 1}}}")

    def definitions(self) -> Iterator[str]:
        """Of the irrational numbers that have been named so far."""
        for number, label in self._irrational.items():
            pieces = isolating(rational_polynomial(number.minimal), *self._ends)
            place = next(one for one in map(_interval, pieces) if one.includes(number))
            yield (
                rf"Here ${label} \approx {number.decimal(12)}$ is the only zero in ${self.set_of([place])}$ of "
                f"{math(self.notation.number(self._minimal(number)))}."
            )

    def blocks(self) -> Iterator[str]:
        """The sign of each factor that was used, with its reason."""
        if not (factors := dict(self.factors.labels)):
            return
        yield r"\emph{The signs of the factors.} Each formula above has the sign of the product of its factors."
        for factor, label in factors.items():
            polynomial, text = univariate(factor.numerator), self.notation.number(factor)
            named = text if label is None else f"{label} = {text}"
            sentence = f"{math(named)} is {self.of(factor, [self.whole])}"
            yield display(f"{sentence}{self._reason(polynomial)}.", is_math=False)
        if self._irrational:
            known = prose_list(rf"${label} \in {self._around(number)}$" for number, label in self._irrational.items())
            yield f"The signs of the factors at the ends of these intervals place their irrational zeros: {known}."

    def _around(self, number: Algebraic) -> str:
        """An interval with decimal ends that holds no other number that was named, nor meets the interval of one."""
        others = self._named - {number}
        for digits in count(6, 3):
            below, above = number.bounds(4 * digits + 8)
            low, high = decimal_text(below, digits, "down"), decimal_text(above, digits, "up")
            lower, upper = (to_exact(Fraction(end)) for end in (low, high))
            if not any(2 * lower - upper <= one <= 2 * upper - lower for one in others):
                break
        return breakable(f"({decimal_latex(low)}, {decimal_latex(high)})")

    @property
    def _ends(self) -> tuple[fmpq | None, fmpq | None]:
        lower, upper = (None if end is None else end.rational for end in (self.whole.lower, self.whole.upper))
        return lower, upper

    def _reason(self, polynomial: fmpq_poly) -> str:
        if polynomial.degree() == 1 or self.whole.is_point:
            return ""
        if polynomial.degree() == 2 and (gap := polynomial[1] ** 2 - 4 * polynomial[0] * polynomial[2]) < 0:
            return f", since its discriminant is ${self.notation.number(gap)}$"
        clauses = "; ".join(map(self._coefficients, isolating(polynomial, *self._ends)))
        return f", since by {self.notation.lemma(DESCARTES)} it has {clauses}"

    def _coefficients(self, piece: PolynomialPiece) -> str:
        listed = r",\allowbreak\ ".join(self.notation.number(fmpq(c)) for c in piece.coefficients)
        first = "positive" if piece.coefficients[0] > 0 else "negative"
        changes = f"start {first} and change sign once" if piece.changes else f"are all {first} or $0$"
        which = f"are ${listed}$" if width(listed) <= _LISTED_WIDTH else changes
        return f"{_NUMBERS[piece.changes]} in ${self.set_of([_interval(piece)])}$, where its coefficients {which}"

    def _on(self, parts: Sequence[Interval]) -> str:
        if all(one.is_point for one in parts):
            return f"at {prose_list(f'${self.point(one.sample)}$' for one in parts)}"
        return f"on ${self.set_of(parts)}$"

    def _minimal(self, value: Algebraic) -> Exact:
        integers = rational_polynomial(value.minimal).numer().coeffs()
        return sum((fmpq(c) * variable(self.name) ** k for k, c in enumerate(integers)), fmpq(0))

    def _is_positive_at_first(self, factor: RationalFunction) -> bool:
        """Just above 0, or above a range's positive start, so that p and 1 - 2p keep their usual forms."""
        shifted = univariate(factor.numerator)(fmpq_poly([max(self._ends[0] or fmpq(0), fmpq(0)), 1]))
        return next(bool(c > 0) for c in shifted.coeffs() if c)


def _interval(piece: PolynomialPiece) -> Interval:
    lower, upper = (None if end is None else Algebraic.of(end) for end in piece[:2])
    return Interval(lower, upper, False, False)
