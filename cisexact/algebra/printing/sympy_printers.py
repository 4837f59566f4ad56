"""SymPy's printers, freed from Python's limit on digits and safe for any name. Importing this imports SymPy."""

import sympy
from flint import fmpz
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from cisexact.algebra.printing.latex_names import latex_name, latex_names


class TextPrinter(StrPrinter):  # type: ignore[misc]
    """Every bare name is a parameter, so constants are written as calls."""

    def __init__(self, expr: sympy.Basic) -> None:
        super().__init__({"order": _order(expr)})
        self._taken = {symbol.name for symbol in _symbols(expr) if not symbol.is_Dummy}

    def _print_int(self, expr: int) -> str:
        return str(fmpz(expr))

    def _print_Rational(self, expr: sympy.Rational) -> str:
        return f"{fmpz(expr.p)}" if expr.q == 1 else f"{fmpz(expr.p)}/{fmpz(expr.q)}"

    _print_Integer = _print_Rational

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


class MathPrinter(LatexPrinter):  # type: ignore[misc]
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


def _order(expr: sympy.Basic) -> str | None:
    """SymPy sorts powers by the ``str`` of their bases, which fails for a long number; those stay as stored."""
    bases = [power.base for power in expr.atoms(sympy.Pow)] if isinstance(expr, sympy.Basic) else []
    return "none" if any(base.is_Rational and max(abs(base.p), base.q).bit_length() > 2_000 for base in bases) else None


def _symbols(expr: sympy.Basic) -> set[sympy.Symbol]:
    return set(expr.atoms(sympy.Symbol)) if isinstance(expr, sympy.Basic) else set()
