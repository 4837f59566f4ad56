"""SymPy's printers are freed of Python's digit limit and made safe for any name. Importing this imports SymPy."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sympy
from flint import fmpz
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from cisexact.algebra.printing.latex_names import latex_name, latex_names

_MOST_SORTED = 100
"""Terms of an expression that SymPy still sorts, which takes it milliseconds for each."""


class TextPrinter(StrPrinter):
    """Every bare name is a parameter, so constants are written as calls."""

    def __init__(self, expr: sympy.Basic) -> None:
        super().__init__({"order": _order(expr)})
        self._taken = {symbol.name for symbol in _symbols(expr) if not symbol.is_Dummy}

    def _print_int(self, expr: int) -> str:
        return str(fmpz(expr))

    def _print_Rational(self, expr: sympy.Rational) -> str:
        return f"{fmpz(expr.p)}" if expr.q == 1 else f"{fmpz(expr.p)}/{fmpz(expr.q)}"

    _print_Integer = _print_Rational

    def _print_Add(self, expr: sympy.Add, order: str | None = None) -> str:
        return _polynomial(expr, self._print, "{}**{}", "*", "{}/{}", "-") or super()._print_Add(expr, order)

    def _print_ImaginaryUnit(self, expr: sympy.Basic) -> str:
        return "sqrt(-1)"

    def _print_Exp1(self, expr: sympy.Basic) -> str:
        return "exp(1)"

    def _print_Pi(self, expr: sympy.Basic) -> str:
        return "Abs(log(-1))"

    def _print_Dummy(self, expr: sympy.Dummy) -> str:
        name = f"_{expr.name}"
        while name in self._taken:
            name += "_"
        return name

    def _print_RootSum(self, expr: sympy.RootSum) -> str:
        # The function's variable tells the polynomial's own variable from its parameters.
        polynomial = expr.poly.as_expr(*expr.fun.variables)
        return f"RootSum({self._print(polynomial)}, {self._print(expr.fun)})"


class MathPrinter(LatexPrinter):
    def __init__(self, expr: sympy.Basic) -> None:
        super().__init__({"order": _order(expr)})
        self._names = latex_names(symbol.name for symbol in _symbols(expr))

    def _print_int(self, expr: int) -> str:
        return str(fmpz(expr))

    def _print_Rational(self, expr: sympy.Rational) -> str:
        if expr.q == 1:
            return str(fmpz(expr.p))
        return f"{'- ' if expr.p < 0 else ''}\\frac{{{fmpz(abs(expr.p))}}}{{{fmpz(expr.q)}}}"

    def _print_Symbol(self, expr: sympy.Symbol, style: str = "plain") -> str:
        return self._names.get(expr.name) or latex_name(expr.name)

    _print_Dummy = _print_Symbol

    def _print_Add(self, expr: sympy.Add, order: str | None = None) -> str:
        found = _polynomial(expr, self._print, "{}^{{{}}}", " ", r"\frac{{{}}}{{{}}}", "- ")
        return found or super()._print_Add(expr, order)


def _polynomial(
    expr: sympy.Add, name: Callable[[sympy.Symbol], str], power: str, times: str, over: str, minus: str
) -> str | None:
    """What SymPy prints for an expanded polynomial of three terms or more, far sooner. None for any other sum."""
    terms: list[tuple[dict[Any, Any], Any]] = []
    for term in expr.args:
        scale, parts = term.as_coeff_mul()
        powers = dict(factor.as_base_exp() for factor in parts)
        if len(expr.args) < 3 or not all(
            type(x) is sympy.Symbol and k.is_Integer and k.p > 0 for x, k in powers.items()
        ):
            return None
        terms.append((powers, scale))
    symbols, whole = sorted({x for powers, _ in terms for x in powers}, key=lambda x: x.name), ""
    for powers, scale in sorted(terms, key=lambda term: [int(term[0].get(x, 0)) for x in symbols], reverse=True):
        factors = [name(x) if powers[x] == 1 else power.format(name(x), powers[x].p) for x in symbols if x in powers]
        above = times.join([str(fmpz(abs(scale.p)))] * (abs(scale.p) != 1 or not factors) + factors)
        whole += (" - " if scale.p < 0 else " + ") + (above if scale.q == 1 else over.format(above, fmpz(scale.q)))
    return minus * whole.startswith(" -") + whole[3:]


def _order(expr: sympy.Basic) -> str | None:
    """A long expression stays as it is stored. So does a power of a long number, which SymPy would sort by ``str``."""
    parts = _parts(expr) if isinstance(expr, sympy.Basic) else ()
    bases = (part.base for part in parts if part.is_Pow and part.base.is_Rational)
    is_long = sum(len(part.args) for part in parts if part.is_Add) > _MOST_SORTED
    return "none" if is_long or any(max(abs(base.p), base.q).bit_length() > 2_000 for base in bases) else None


def _symbols(expr: sympy.Basic) -> set[sympy.Symbol]:
    return {part for part in _parts(expr) if isinstance(part, sympy.Symbol)} if isinstance(expr, sympy.Basic) else set()


@lru_cache(maxsize=2)
def _parts(expr: sympy.Basic) -> frozenset[sympy.Basic]:
    """Each is opened once for the text and the LaTeX, since a RootSum builds its polynomial again at each visit."""
    found, pending = {expr}, [expr]
    while pending:
        pending += (new := set(pending.pop().args) - found)
        found |= new
    return frozenset(found)
