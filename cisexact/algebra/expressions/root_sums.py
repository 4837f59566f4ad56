"""A sum over a polynomial's roots can be substituted into and differentiated here. Importing this imports SymPy.

Once a summand is rational, SymPy adds its values over one denominator and symmetrizes the result. For a quotient that
takes minutes at degree 3, and for a polynomial at degree 8, while arithmetic modulo the polynomial gives the same value
at once. SymPy's derivative also forgets that the roots move with a parameter of the polynomial.
"""

from collections.abc import Iterable, Mapping
from functools import reduce

import sympy
from flint import fmpq

from cisexact.algebra.expressions.conversion import to_sympy
from cisexact.algebra.numbers.exact import Exact, total
from cisexact.algebra.numbers.polynomials import Polynomial, inverse_modulo, polynomial, power_sums, unknown_power
from cisexact.algebra.numbers.rational_function import variable


def root_sum(roots: sympy.Basic, function: sympy.Lambda, unknown: sympy.Symbol) -> sympy.Expr:
    """The sum of ``function`` over the roots, unevaluated."""
    return RootSum(roots, function, unknown, auto=False)


class RootSum(sympy.RootSum):
    """A sum of quotients becomes a number when its last symbol is substituted. ``doit`` works with parameters too."""

    def __new__(  # type: ignore[misc]
        cls, expr: sympy.Basic, func: sympy.Lambda, x: sympy.Symbol | None = None, auto: bool = True
    ) -> sympy.Expr:
        if isinstance(expr, sympy.Expr) and (len(expr.free_symbols) > 1 or _divides(func)):
            expr = _without_floats(expr)  # SymPy cannot factor them beside a parameter.
        found = super().__new__(cls, expr, func, x, auto=False)
        return found.xreplace({one: one._evaluated() for one in found.atoms(cls)}) if auto else found

    def __eq__(self, other: object) -> bool:
        return isinstance(other, sympy.RootSum) and (self.poly, self.fun) == (other.poly, other.fun)

    def __hash__(self) -> int:
        return hash(sympy.RootSum._new(self.poly, self.fun))

    def _hashable_content(self) -> tuple[sympy.Basic, ...]:
        """SymPy sorts terms by this, and cannot order two polynomials that hold a number such as √2."""
        return self.poly if self.poly.domain.is_Numerical else self.poly.as_expr(*self.fun.variables), self.fun

    def doit(self, **hints: object) -> sympy.Expr:
        if not self._is_rational:
            return super().doit(**hints)
        try:
            found = _trace(self.poly, _without_floats(self.fun))
        except ZeroDivisionError:
            return sympy.nan
        return found.evalf() if self.fun.has(sympy.Float) else found

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        (x,), summand = self.fun.variables, self.fun.expr
        roots = self.poly.as_expr(x)
        moved = summand.diff(symbol) - summand.diff(x) * roots.diff(symbol) / roots.diff(x)
        return RootSum(roots, sympy.Lambda(x, moved), x)

    def _eval_subs(self, old: sympy.Basic, new: sympy.Basic) -> sympy.Expr | None:
        """SymPy treats the root's letter as a free symbol, so x in place of a parameter would become the root."""
        if self.poly.gen in old.free_symbols:
            return self
        return None if (apart := self._apart_from([new])) is self else apart._subs(old, new)

    def _xreplace(self, rule: Mapping[sympy.Basic, object]) -> object:
        values = (rule[one] for one in sympy.preorder_traversal(self) if one in rule and one != self.poly.gen)
        return sympy.RootSum._xreplace(self if self in rule else self._apart_from(values), rule)

    def _apart_from(self, values: Iterable[object]) -> "RootSum | sympy.Expr":
        """The same sum, with another letter for the root if one of the values holds its own."""
        if not any(self.poly.gen in getattr(one, "free_symbols", ()) for one in values):
            return self
        x = sympy.Dummy("x")
        return self._new(sympy.PurePoly(self.poly.as_expr(x), x), sympy.Lambda(x, self.fun(x)), self.auto)

    def _evaluated(self) -> sympy.Expr:
        if _divides(self.fun):
            return self.doit() if not self.free_symbols and self._is_rational else self
        return self.doit() if self._is_rational else self.new(self.poly, self.fun)

    @property
    def _is_rational(self) -> bool:
        """In the root and the parameters, with rational coefficients."""
        parts = (one for side in (self.expr, self.fun.expr) for one in sympy.preorder_traversal(side))
        return not self.expr.has(sympy.Float) and all(
            one.exp.is_Integer if one.is_Pow else one.is_Add or one.is_Mul or one.is_Symbol or _is_number(one)
            for one in parts
        )


def _trace(roots: sympy.PurePoly, function: sympy.Lambda) -> sympy.Expr:
    """The sum over the roots of an irreducible polynomial. Raises `ZeroDivisionError` if they are poles."""
    (x,) = function.variables
    names = {one: f"p{i}" for i, one in enumerate(roots.free_symbols | function.free_symbols)}

    def scalar(expr: sympy.Expr) -> Exact:
        if isinstance(expr, sympy.Pow):
            return scalar(expr.base) ** int(expr.exp)
        if expr.args:
            return reduce((lambda a, b: a + b) if expr.is_Add else (lambda a, b: a * b), map(scalar, expr.args))
        return variable(names[expr]) if expr.is_Symbol else fmpq(expr.p, expr.q)

    def reduced(expr: sympy.Expr) -> Polynomial:
        base, exponent = expr.as_base_exp()
        if not expr.has(x):
            return polynomial([scalar(expr)], numeric=not names)
        if base == x and exponent > 0:
            return unknown_power(int(exponent), modulus)
        if expr.is_Pow:
            if not (value := reduced(base)).coeffs() and exponent < 0:
                raise ZeroDivisionError
            parts = [value if exponent > 0 else inverse_modulo(value, modulus)] * abs(int(exponent))
        else:
            parts = list(map(reduced, expr.args))
        return reduce(lambda a, b: a + b if expr.is_Add else a * b % modulus, parts)

    monic = [scalar(one) / scalar(roots.LC()) for one in roots.all_coeffs()[::-1]]
    modulus = polynomial(monic, numeric=not names)
    weights = zip(reduced(function.expr).coeffs(), power_sums(monic, len(monic) - 1), strict=False)
    found = to_sympy(total(a * b for a, b in weights))
    return found.xreplace({sympy.Symbol(name): one for one, name in names.items()})


def _divides(function: sympy.Lambda) -> bool:
    return any(one.exp.is_negative and one.base.has(*function.variables) for one in function.expr.atoms(sympy.Pow))


def _is_number(expr: sympy.Basic) -> bool:
    return bool(expr.is_Rational or expr.is_Float)


def _without_floats(expr: sympy.Expr) -> sympy.Expr:
    return expr.xreplace({one: sympy.Rational(one) for one in expr.atoms(sympy.Float)})
