"""The other layers call this module to convert values to and from SymPy, print them and read them back.

SymPy takes long to import, so that happens only when one of these functions is called.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from cisexact.algebra.expressions.conversion import from_sympy, to_sympy
from cisexact.errors import InputError

if TYPE_CHECKING:
    import sympy

__all__ = ["from_sympy", "parse", "parse_inequalities", "sympy_latex", "sympy_text", "to_sympy"]


def sympy_text(expr: "sympy.Basic") -> str:
    """SymPy's notation at any length, as `parse` reads it: the imaginary unit is ``sqrt(-1)`` and e is ``exp(1)``."""
    from cisexact.algebra.printing.sympy_printers import TextPrinter

    return str(TextPrinter(expr).doprint(expr))  # type: ignore[no-untyped-call]


def sympy_latex(expr: "sympy.Basic") -> str:
    """LaTeX for math mode, at any length and with any names. It needs only amsmath."""
    from cisexact.algebra.printing.sympy_printers import MathPrinter

    return str(MathPrinter(expr).doprint(expr))


def parse(text: str) -> "sympy.Basic":
    """The SymPy expression for an exact value in JSON output, such as ``"5*p**2 - 6*p + 2"``.

    The text is never run as code, and may be of any length. Decimals are read exactly. Every name is a plain symbol,
    ``E``, ``I`` and ``pi`` included, but ``oo`` is infinity as the whole text or within a ``Piecewise``.

    Parameters
    ----------
    text : str
        A value in SymPy's notation, which may hold ``Piecewise``, ``CRootOf`` and ``RootSum``, or a condition such as
        ``"0 < p < 1/2"``.

    Returns
    -------
    sympy.Basic

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.parse("153/625")
    153/625
    >>> cx.parse("Piecewise((p/2, p < 1/2), (oo, True))").subs("p", 1)
    oo
    """
    if not isinstance(text, str):
        raise InputError(f'parse takes a string such as "153/625", not a value of type {type(text).__name__}.')
    from cisexact.algebra.expressions.sympy_reader import read

    return read(text)


def parse_inequalities(texts: Iterable[str]) -> "sympy.Basic":
    """The conjunction of conditions as we write them, such as ``0 < q < 1`` and ``2*p != 1``."""
    import sympy

    return sympy.And(*map(parse, texts))  # type: ignore[arg-type]
