"""Exact values become SymPy expressions, and SymPy expressions become entries of a model.

SymPy is imported only when one of these functions is called.
"""

from typing import TYPE_CHECKING

from flint import fmpq, fmpz, fmpz_mpoly

from cisexact import budget
from cisexact.algebra.expressions.expression import Expression, parse_expression
from cisexact.algebra.expressions.tokens import excerpt, read_token
from cisexact.algebra.numbers.decimals import read_decimal
from cisexact.algebra.numbers.rational_function import Exact, RationalFunction
from cisexact.errors import InputError

if TYPE_CHECKING:
    import sympy

_SUM, _PRODUCT, _POWER, _ATOM = range(4)


def to_sympy(value: Exact) -> "sympy.Expr":
    """The value with plain symbols: an expanded polynomial, or a quotient of two."""
    import sympy

    if not isinstance(value, RationalFunction):
        return sympy.Rational.from_coprime_ints(int(value.p), int(value.q))
    symbols = [sympy.Symbol(name) for name in value.names]
    if value.denominator.is_constant():
        return _polynomial(value.numerator, symbols, value.denominator.leading_coefficient())
    above, below = (_polynomial(part, symbols, fmpz(1)) for part in (value.numerator, value.denominator))
    return sympy.Mul(above, sympy.Pow(below, -1))


def _polynomial(polynomial: fmpz_mpoly, symbols: "list[sympy.Symbol]", divisor: fmpz) -> "sympy.Expr":
    import sympy

    terms = []
    for exponents, coefficient in polynomial.terms():
        powers = (symbol ** int(exponent) for symbol, exponent in zip(symbols, exponents, strict=True) if exponent)
        terms.append(sympy.Mul(to_sympy(fmpq(coefficient, divisor)), *powers))
    return sympy.Add(*terms)


def from_sympy(expr: "sympy.Expr") -> Expression:
    """A SymPy expression of numbers, symbols, sums, products and powers. Floats are read like bare decimals."""
    return parse_expression(_spell(expr, _SUM, 0))


def _spell(expr: "sympy.Expr", context: int, depth: int) -> str:
    """The text of ``expr``, in parentheses if it binds less tightly than its ``context``."""
    import sympy

    if depth > 3 * budget.NESTING:
        raise budget.refusal(
            f"a SymPy expression is nested past the limit of {budget.NESTING} levels. Expand it first."
        )
    if isinstance(expr, sympy.Rational | sympy.Float):
        text = str(fmpq(expr.p, expr.q) if expr.is_Rational else _read_float(expr))
        binding = _ATOM if text.isdigit() else _PRODUCT
    elif isinstance(expr, sympy.Symbol):
        text, binding = expr.name, _ATOM
        if read_token(text, 0)[:2] != ("name", text):
            raise InputError(f"the symbol {excerpt(text)} cannot name a parameter. Use letters, digits and _.")
    elif isinstance(expr, sympy.Add):
        text, binding = " + ".join(_spell(term, _SUM, depth + 1) for term in expr.args).replace("+ -", "- "), _SUM
    elif isinstance(expr, sympy.Mul):
        text = "*".join(_spell(part, _PRODUCT, depth + 1) for part in expr.args)
        text, binding = "-" + text[3:] if text.startswith("-1*") else text, _PRODUCT
    elif isinstance(expr, sympy.Pow):
        if expr.exp.is_Rational and not expr.exp.is_Integer:
            raise InputError("a SymPy expression has a root; exponents must be integers. Use a fraction near it.")
        text, binding = "^".join(_spell(part, _ATOM, depth + 1) for part in expr.args), _POWER
    else:
        raise InputError(
            f"SymPy's {type(expr).__name__} is not supported. Use rational numbers, symbols, + - * / and powers."
        )
    return text if binding >= context else f"({text})"


def _read_float(number: "sympy.Float") -> fmpq:

    # A Float that was made from a Python float is read like that float, by its shortest text.
    if number._prec <= 53 and 1e-300 < abs(float(number)) < 1e300:
        return read_decimal(repr(float(number)))[0]
    return read_decimal(str(number))[0]
