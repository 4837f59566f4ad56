"""Closed forms, variances and their differences in one shape, with squares multiplied out only on demand."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

from flint import fmpq_poly

from cisexact.algebra.numbers.exact import Exact, total
from cisexact.algebra.numbers.polynomials import is_numeric, lowest_terms, power_modulo
from cisexact.algebra.numbers.roots import Monic, images, pair_products, products
from cisexact.algebra.sequences.closed_form import ClosedForm, Mode, from_generating_function
from cisexact.algebra.sequences.spread import Spread
from cisexact.errors import NoAnswerError


class Product(NamedTuple):
    """``times · left(n) · right(n)``."""

    times: int
    left: Mode
    right: Mode


@dataclass(frozen=True)
class Expansion:
    """``main`` plus the ``products``, for n from ``main.valid_from``."""

    main: ClosedForm
    products: tuple[Product, ...] = ()

    @classmethod
    def of(cls, left: ClosedForm | Spread, right: ClosedForm | Spread | None = None) -> Expansion:
        """``left - right``. Products that the two share cancel."""
        (main, rest), (other, other_rest) = _parts(left), _parts(ClosedForm(()) if right is None else right)
        counts: Counter[tuple[Mode, Mode]] = Counter()
        for sign, form in ((-1, rest), (1, other_rest)):
            for a, b in combinations_with_replacement(sorted(form.modes, key=lambda mode: mode.factor), 2):
                counts[a, b] += sign if a is b else 2 * sign
        main += ClosedForm((), max(rest.valid_from, other_rest.valid_from))
        return cls(main - other, tuple(Product(times, *pair) for pair, times in counts.items() if times))

    def at(self, n: int) -> Exact:
        values = {mode: mode.at(n) for mode in self.multiplied_modes()}
        return self.main.at(n) + total(times * values[a] * values[b] for times, a, b in self.products)

    def multiplied_modes(self) -> list[Mode]:
        return list(dict.fromkeys(mode for _, *pair in self.products for mode in pair))

    def multiplied_out(self, product: Product) -> Expansion:
        """The same sequence, with one product moved into ``main``."""
        times, a, b = product
        roots = pair_products(a.factor) if a.factor == b.factor else products(a.factor, b.factor)
        multiplicity = len(a.coefficients) + len(b.coefficients) - 1
        form = _fitted(_squarefree(roots) ** multiplicity, lambda n: times * a.at(n) * b.at(n))
        return Expansion(self.main + form, tuple(other for other in self.products if other is not product))

    def along(self, step: int, offset: int) -> Expansion:
        """The sequence k ↦ u(step · k + offset). Roots with equal powers merge, and may cancel."""
        main = sum((_along(mode, step, offset) for mode in self.main.modes), ClosedForm(()))
        moved = {mode: _along(mode, step, offset).modes for mode in self.multiplied_modes()}
        pairs = (Product(times, x, y) for times, a, b in self.products for x in moved[a] for y in moved[b])
        return Expansion(main, tuple(pairs))


def _parts(sequence: ClosedForm | Spread) -> tuple[ClosedForm, ClosedForm]:
    parts = (sequence.main, sequence.rest) if isinstance(sequence, Spread) else (sequence, ClosedForm(()))
    if not all(is_numeric(mode.values()) for part in parts for mode in part.modes):
        raise NoAnswerError("the sequence has free parameters; its size and sign are decided only for numbers")
    return parts


def _along(mode: Mode, step: int, offset: int) -> ClosedForm:
    return _fitted(_powers(mode.factor, step) ** len(mode.coefficients), lambda k: mode.at(step * k + offset))


@lru_cache(maxsize=128)
def _powers(factor: Monic, exponent: int) -> fmpq_poly:
    return _squarefree(images(factor, power_modulo(fmpq_poly([0, 1]), exponent, fmpq_poly(list(factor)))))


def _squarefree(roots: Monic) -> fmpq_poly:
    whole = fmpq_poly(list(roots))
    return whole // whole.gcd(whole.derivative())


def _fitted(annihilator: fmpq_poly, term: Callable[[int], Exact]) -> ClosedForm:
    """The closed form of a sequence that is known to obey this recurrence from n = 0."""
    order, below = annihilator.degree(), annihilator.coeffs()[::-1]
    above = (fmpq_poly([term(n) for n in range(order)]) * fmpq_poly(below)).truncate(order)
    return from_generating_function(*lowest_terms(above.coeffs(), below)) if above else ClosedForm(())
