"""A cell of a phase diagram is a set of parameter values, with the order of growth there as a function of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from flint import fmpq

from cisexact.algebra.expressions.symbolic import sympy_text, to_sympy
from cisexact.algebra.numbers.algebraic import Algebraic, real_roots
from cisexact.algebra.numbers.exact import Exact, parameters_of
from cisexact.algebra.numbers.polynomials import Coefficients, is_numeric, rational_polynomial
from cisexact.algebra.regions.conditions import Condition, value_at
from cisexact.algebra.regions.intervals import Interval
from cisexact.algebra.sequences.orders import Order
from cisexact.analysis.horizon.orders import GrowthClass

if TYPE_CHECKING:
    import sympy


class Term(NamedTuple):
    """T^degree rate^T, where rate^step is the real root of ``factor`` that has ``rank`` other real roots above it.

    The factor is monic, with coefficients from the constant up. ``side`` is the sign of rate - 1.
    """

    factor: Coefficients
    rank: int
    step: int
    degree: int
    side: int

    @property
    def parameters(self) -> set[str]:
        return set(parameters_of(self.factor))

    @property
    def rate(self) -> sympy.Expr | None:
        """In the parameters, or None if it needs more than square roots of them."""
        import sympy

        from cisexact.algebra.sequences.closed_form_sympy import factored

        if is_numeric(self.factor):
            return self.at({}).rate.to_sympy()
        if len(self.factor) > 3:
            return None
        root = factored(-self.factor[0])
        if len(self.factor) == 3:
            middle = -self.factor[1] / 2
            root = factored(middle) + (-1) ** self.rank * sympy.sqrt(factored(middle**2 - self.factor[0]))
        return cast("sympy.Expr", root ** sympy.Rational(1, self.step))

    @property
    def rate_text(self) -> str | None:
        if is_numeric(self.factor):
            return self.at({}).rate.text()
        return None if (exact := self.rate) is None else sympy_text(exact)

    @property
    def polynomial(self) -> sympy.Expr:
        """The rate solves it. Its unknown is x, unless a parameter has that name."""
        import sympy

        from cisexact.algebra.sequences.closed_form_sympy import fresh_symbol

        unknown = fresh_symbol(sorted(self.parameters), "x") ** self.step
        return sympy.Add(*(to_sympy(value) * unknown**k for k, value in enumerate(self.factor)))

    def at(self, point: Mapping[str, fmpq]) -> Order:
        """The order at a point of the cell."""
        roots = real_roots(rational_polynomial([value_at(value, point) for value in self.factor]))
        return Order(roots[-1 - self.rank].root(self.step), self.degree)

    def fixed(self, point: Mapping[str, fmpq]) -> Term:
        """The same term for a cell that is just this point."""
        rate = self.at(point).rate
        above = len(real_roots(rational_polynomial(rate.minimal))) - 1 - rate.index
        return self._replace(factor=rate.minimal, rank=above, step=1)

    def to_dict(self) -> dict[str, object]:
        rate = self.at({}).rate.to_dict() if is_numeric(self.factor) else {"exact": self.rate_text, "decimal": None}
        solved = {"polynomial": sympy_text(self.polynomial), "roots_above": self.rank}
        return {"rate": {**rate, **solved}, "degree": self.degree}


class Behavior(NamedTuple):
    """Along T ≡ r, the variance is O(``residues[r]``). It is Θ of that if ``always``, and otherwise infinitely often.

    With no residues nothing is proved, for the ``reason``, which ``limit`` says is one of size.
    """

    residues: tuple[Term, ...] = ()
    always: bool = True
    reason: str | None = None
    limit: bool = False
    unless: tuple[Exact, ...] = ()
    """Nothing is proved where one of these is 0. A finished cell has none."""


@dataclass(frozen=True)
class Cell:
    """A set of values of the parameters on which a variance has one order of growth. `Phases` holds them.

    Attributes
    ----------
    conditions : tuple of str
        The cell is where they all hold.
    interval : Interval or None
        With one parameter, the cell itself.
    kind : str
        ``class`` in JSON: exponential, polynomial, bounded or undecided.
    rate, degree
        The variance is Θ(T^degree rate^T), with the rate in SymPy. Both are None if that depends on the residue of T,
        and the rate also if it has no expression.
    behavior : Behavior
        The order on each residue, how far it is proved, or the reason that it is not.

    Examples
    --------
    >>> import cisexact as cx
    >>> cell = cx.growth(cx.load("coin").free("p"), "PDIS").estimators["PDIS"][1]
    >>> cell.conditions, cell.kind, cell.rate, cell.degree
    (('p = 1/2',), 'polynomial', 1, 1)
    """

    behavior: Behavior
    names: tuple[str, ...]
    dimension: int
    sample: tuple[fmpq, ...]
    """A point of the cell, or near it if the cell is a point or a curve. It is for drawing."""
    interval: Interval | None = None
    own: tuple[Condition, ...] = ()
    inherited: tuple[Condition, ...] = ()
    """With two parameters, the conditions that single out the cell, and those of the whole region."""

    @property
    def conditions(self) -> tuple[str, ...]:
        if self.interval is None:
            return tuple(map(str, (*self.own, *self.inherited)))
        (name,), (lower, upper), interval = self.names, self.interval.ends, self.interval
        if interval.is_point:
            return (f"{name} = {lower}",)
        above = [f"{name} >{'=' * interval.lower_closed} {lower}"] * (interval.lower is not None)
        return (*above, *[f"{name} <{'=' * interval.upper_closed} {upper}"] * (interval.upper is not None))

    @property
    def kind(self) -> GrowthClass:
        if not (terms := self.behavior.residues):
            return "undecided"
        side, degree = max((term.side, term.degree) for term in terms)
        return "exponential" if side > 0 else "polynomial" if side == 0 and degree else "bounded"

    @property
    def rate(self) -> sympy.Expr | None:
        return self.behavior.residues[0].rate if len(self.behavior.residues) == 1 else None

    @property
    def degree(self) -> int | None:
        return self.behavior.residues[0].degree if len(self.behavior.residues) == 1 else None

    def contains(self, point: Mapping[str, fmpq]) -> bool:
        if self.interval is not None:
            return self.interval.includes(Algebraic.of(point[self.names[0]]))
        return all(one.holds_at(point) for one in (*self.own, *self.inherited))

    def to_dict(self) -> dict[str, Any]:
        terms, always, reason, *_ = self.behavior
        residues = [{"residue": k, "modulus": len(terms), **term.to_dict()} for k, term in enumerate(terms)]
        return {
            "class": self.kind,
            **(terms[0].to_dict() if len(terms) == 1 else {"rate": None, "degree": None}),
            "conditions": list(self.conditions),
            **({} if self.interval is None else self.interval.to_dict()),
            "dimension": self.dimension,
            "residues": residues if len(terms) > 1 else None,
            "holds": None if not terms else "eventually" if always else "infinitely-often",
            "reason": reason,
        }
