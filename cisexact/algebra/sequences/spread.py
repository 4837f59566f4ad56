"""A variance in closed form: a second moment less a squared mean.

Squaring a sum over d roots would give d²/2 new ones. So only the mean's rational modes are multiplied out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cisexact.algebra.numbers.exact import ONE, Exact, total
from cisexact.algebra.numbers.polynomials import (
    Coefficients,
    is_numeric,
    lowest_terms,
    polynomial,
)
from cisexact.algebra.numbers.roots import pair_products
from cisexact.algebra.sequences.closed_form import ClosedForm
from cisexact.errors import LimitError

MAX_ORDER = 300
MAX_SYMBOLIC_ORDER = 16
"""Of the recurrence of a variance, before cancellation."""


@dataclass(frozen=True)
class Spread:
    """``main(n) - rest(n)²``, where every mode of ``rest`` has irrational roots."""

    main: ClosedForm
    rest: ClosedForm

    @classmethod
    def of(cls, mean: ClosedForm, second: ClosedForm) -> "Spread":
        rest = ClosedForm(tuple(mode for mode in mean.modes if mode.degree > 1), mean.valid_from)
        main = second + ClosedForm((), mean.valid_from)
        for mode in mean.modes:
            if mode.degree == 1:  # (D + R)² = D (D + 2R) + R²
                main -= (mean + rest).times(mode)
        return cls(main, rest)

    @property
    def valid_from(self) -> int:
        return self.main.valid_from

    def at(self, n: int) -> Exact:
        return self.main.at(n) - self.rest.at(n) ** 2

    @property
    def order(self) -> int:
        """A bound on the order of its recurrence."""
        main, rest = (sum(mode.degree * len(mode.coefficients) for mode in f.modes) for f in (self.main, self.rest))
        return self.valid_from + main + rest * (rest + 1) // 2

    def check_order(self) -> None:
        limit = MAX_ORDER if self.is_numeric else MAX_SYMBOLIC_ORDER
        if self.order > limit:
            raise LimitError(f"the recurrence of the variance has order up to {self.order:,}, and the limit is {limit}")

    @property
    def is_numeric(self) -> bool:
        return all(is_numeric(mode.values()) for mode in (*self.main.modes, *self.rest.modes))

    def generating_function(self, first: Sequence[Exact]) -> tuple[Coefficients, Coefficients]:
        """Coprime P and Q, with Q(0) = 1, for the sequence whose `order` first terms are given."""
        numeric = self.is_numeric and is_numeric(first)
        square = pair_products(tuple(annihilator(self.rest, numeric)))
        whole = polynomial(annihilator(self.main, numeric), numeric=numeric) * polynomial(square, numeric=numeric)
        below = whole.coeffs()[::-1]
        above = [total(b * u for b, u in zip(below, first[n::-1], strict=False)) for n in range(self.order)]
        return lowest_terms(above, below)


def annihilator(form: ClosedForm, numeric: bool = True) -> list[Exact]:
    product = polynomial((ONE,), numeric=numeric)
    for mode in form.modes:
        for _ in mode.coefficients:
            product = product * polynomial(mode.factor, numeric=numeric)
    return list(product.coeffs())
