"""This module writes orders of growth for a table, with names for whatever is too long for a cell."""

from collections.abc import Iterable
from itertools import count

from cisexact.algebra.expressions.symbolic import parse, sympy_latex
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.render.document import Inline, Math, Remark

_LONGEST = 400
_SYMBOLS = {"Theta": r"\Theta", "Omega": r"\Omega", "O": "O"}


class Abbreviations:
    """Short names such as r1, each with a note that defines it."""

    def __init__(self, parameters: Iterable[str] = ()) -> None:
        self._taken = set(parameters)
        self._defined: dict[tuple[str, str], tuple[Math, Remark]] = {}

    def __call__(self, stem: str, text: str, words: str = "") -> Math:
        """The name of what the words say of an expression, which is in SymPy's notation."""
        if (words, text) not in self._defined:
            number = next(k for k in count(1) if not {f"{stem}{k}", f"{stem}_{k}"} & self._taken)
            self._taken.add(f"{stem}{number}")
            name = Math(f"{stem}{number}", f"{stem}_{{{number}}}")
            shown: Inline = (
                parsed_formula(text) if len(text) <= _LONGEST else "a long expression that JSON and CSV give exactly"
            )
            self._defined[words, text] = name, Remark(name, f" is {words}", shown, ".")
        return self._defined[words, text][0]

    def number(self, stem: str, value: Algebraic) -> Math:
        return self(stem, value.text(), f"about {value.decimal()}: ")

    def notes(self) -> list[Remark]:
        return [note for _, note in self._defined.values()]


def parsed_formula(text: str) -> Inline:
    """From SymPy's notation. A CRootOf stays text, because SymPy isolates the roots to read one."""
    return text if "CRootOf" in text else Math(text, sympy_latex(parse(text)))


def order_text(symbol: str, degree: int, rate: Math | str | None, log_power: int = 0) -> Math:
    """Such as Theta(T^2 (26/25)^T). The rate is a name, a text in SymPy's notation, or None for 1."""
    if isinstance(rate, str):
        latex = sympy_latex(parse(rate))
        rate = Math(rate, latex) if rate.isdigit() else Math(f"({rate})", rf"\left({latex}\right)")
    powers = [(Math("T", "T"), degree), (Math("log(T)", r"\log(T)"), log_power), (rate, "T")]
    parts = [(x.text, x.latex) if k == 1 else (f"{x.text}^{k}", f"{x.latex}^{{{k}}}") for x, k in powers if x and k]
    text, latex = (" ".join(side) for side in zip(*parts or [("1", "1")], strict=True))
    return Math(f"{symbol}({text})", rf"{_SYMBOLS[symbol]}\left({latex}\right)")
