"""Numbers, expressions and tables as LaTeX that fits the page and leaves out no digit.

Mathematics is set inline in ragged paragraphs, where TeX may break it. What is too wide for a stacked fraction is
written with a slash, and a table that is too wide becomes one paragraph a row.
"""

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce
from itertools import count

from flint import fmpq, fmpq_poly

from cisexact import checker
from cisexact.algebra.expressions.expression import parse_expression
from cisexact.algebra.expressions.parser import Parser
from cisexact.algebra.expressions.tree import Call, Name, Node, Number, Power, Product, Sum
from cisexact.algebra.numbers.algebraic import Algebraic, real_roots
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.exact import ZERO, Exact, to_exact
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.printing.breaking import breakable, width
from cisexact.algebra.printing.formatting import latex, readable
from cisexact.algebra.printing.latex_names import latex_names
from cisexact.algebra.printing.trees import decimal_latex
from cisexact.render.text import latex_text

RELATIONS = {"<": "<", "<=": r"\le", "==": "=", ">=": r"\ge", ">": ">", "!=": r"\ne"}

_FUNCTIONS = {"var": r"\mathrm{Var}", "mean": r"\mathrm{E}", "bias": r"\mathrm{Bias}", "mse": r"\mathrm{MSE}"}
_FUNCTIONS |= {"avar": r"\mathrm{AVar}"}
_LINE = 90  # In digits, between margins of 2 cm.
_ROWS = 20
_GREEK = ("alpha", "beta", "delta", "Delta", "lambda", "mu", "pi", "rho", "varepsilon", "xi")


class Notation:
    """Writes the mathematics of one model. ``free`` names its free parameters, in the checker's order."""

    def __init__(self, parameters: Iterable[str], free: Sequence[str], discount: object) -> None:
        # These letters mean something else in a proof.
        names = latex_names([*parameters, "t", "T"])
        taken = {*"nvrsawfghjkzCEGQVWXUMS", *(f"\\{name}" for name in _GREEK)}
        taken |= set() if names.get(str(discount)) == r"\gamma" else {r"\gamma"}
        self.names = {name: rf"\underline{{{text}}}" if text in taken else text for name, text in names.items()}
        self.free = tuple(free)

    def exact(self, value: "checker.Number | Exact") -> Exact:
        if not isinstance(value, checker.Formula):
            return to_exact(value)
        (name,) = self.free
        parts = (map(int, part.to_dense()) for part in (value.value.numer, value.value.denom))
        top, bottom = (reduce(lambda x, c: x * variable(name) + c, part, ZERO) for part in parts)
        return to_exact(top / bottom)

    def number(self, value: "checker.Number | Exact") -> str:
        exact = self.exact(value)
        is_plain = all(self.names[name] == text for name, text in latex_names(self.free).items())
        return breakable(latex(exact)) if is_plain else self.expression(readable(exact))

    def with_decimal(self, value: "checker.Number") -> str:
        is_long = isinstance(value, Fraction) and value.denominator > 100
        return self.number(value) + (rf" \approx {decimal(value)}" if is_long and isinstance(value, Fraction) else "")

    def expression(self, text: str | int) -> str:
        return breakable(self.tree(Parser(str(text)).whole()))

    def formula(self, text: str) -> str:
        """The value of an expression in the free parameters."""
        return self.number(parse_expression(text).evaluate({one: variable(one, self.free) for one in self.free}))

    def statement(self, text: str) -> str:
        """Comparisons, which may be chained or joined by "and"."""
        calls = [word for word in checker.tokens(text) if word.lower() in _FUNCTIONS]
        parser, found = Parser(text, text_calls=calls), []
        while parser.token.kind != "end":
            found.append(breakable(self.tree(parser.expression())))
            if parser.token.text:
                found.append(RELATIONS.get(parser.advance().text, r"\text{ and }\allowbreak"))
        return " ".join(found)

    def tree(self, node: Node) -> str:
        match node:
            case Number(value):
                return latex(value)
            case Name(name):
                return self.names.get(name, "v")
            case Call(name, _, text):
                return f"{_FUNCTIONS[name.lower()]}({estimator(text)})"
            case Sum(added, subtracted):
                minus = "".join(f" - {self._grouped(part, Sum)}" for part in subtracted)
                return (" + ".join(map(self.tree, added)) + minus).strip()
            case Power(base, exponent):
                is_bare = isinstance(base, Name | Call) or (isinstance(base, Number) and base.value.q == 1)
                return f"{self.tree(base) if is_bare else _round(self.tree(base))}^{{{self.tree(exponent)}}}"
            case Product(factors, divisors):
                parts = (self.tree(one[0]) if len(one) == 1 else self._product(one) for one in (factors, divisors))
                return r"\frac{{{}}}{{{}}}".format(*parts) if divisors else self._product(factors)

    def _grouped(self, node: Node, *kinds: type) -> str:
        return _round(self.tree(node)) if isinstance(node, kinds) else self.tree(node)

    def _product(self, factors: Sequence[Node]) -> str:
        texts = [self._grouped(part, Sum, Product) for part in factors]
        joints = (r" \cdot " if re.match(r"[0-9]|\\frac", text) else " " for text in texts[1:])
        return "".join(joint + text for joint, text in zip(("", *joints), texts, strict=False))


def algebraic(root: checker.Root) -> Algebraic:
    return real_roots(fmpq_poly([*map(int, root[0].to_dense()[::-1])]))[root[1]]


def decimal(value: Fraction) -> str:
    text = decimal_text(fmpq(value.numerator, value.denominator), 6)
    return decimal_latex(text)


def terminating(value: Fraction) -> str:
    """A fraction whose denominator divides a power of 10, in full."""
    places = next(k for k in count() if 10**k % value.denominator == 0)
    digits = str(abs(value.numerator) * 10**places // value.denominator).zfill(places + 1)
    whole, part = digits[: len(digits) - places], digits[len(digits) - places :]
    return "-" * (value < 0) + breakable(whole + f".{part}" * bool(part))


def parenthesized(text: str) -> str:
    return breakable(_round(text))


def _round(text: str) -> str:
    return rf"\left({text}\right)"


def name(text: object) -> str:
    """A user's word, for text mode. A long one may break."""
    word = str(text)
    return r"\allowbreak{}".join(latex_text(word[i : i + 12]) for i in range(0, len(word), 12))


def estimator(text: str) -> str:
    """An estimator's name, for math mode."""
    text = "".join(text.split())
    if text.isascii() and text.isalpha() and len(text) < 20:
        return rf"\mathrm{{{text}}}"
    return r"\allowbreak".join(rf"\text{{\normalfont {latex_text(text[i : i + 12])}}}" for i in range(0, len(text), 12))


def math(text: str) -> str:
    return rf"$\displaystyle {text}$"


def display(text: str) -> str:
    """Mathematics on lines of its own."""
    return rf"{{\leftskip=2em {math(text)}\par}}"


def _cell_width(cell: str) -> float:
    return width(cell.replace("$", "")) + 0.4 * cell.count(" ")


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    listed = [list(row) for row in rows]
    if sum(2.5 + max(map(_cell_width, column)) for column in zip(columns, *listed, strict=True)) > _LINE:
        records = ("; ".join(f"{title}: {cell}" for title, cell in zip(columns, row, strict=True)) for row in listed)
        return "\n\n".join(rf"\hangindent=2em {{}}{record}." for record in records)
    head = [rf"\begin{{tabular}}{{{'l' * len(columns)}}}", r"\toprule", rf"{' & '.join(columns)} \\", r"\midrule"]
    lines = [rf"{{}}{' & '.join(row)} \\" for row in listed]
    return "\n\n".join(  # A tabular cannot break across pages.
        "\n".join(
            [r"\nopagebreak\begin{center}", *head, *lines[i : i + _ROWS], r"\bottomrule", r"\end{tabular}\end{center}"]
        )
        for i in range(0, len(lines), _ROWS)
    )


def listing(items: Iterable[str]) -> str:
    *first, last = list(dict.fromkeys(items)) or ["none"]
    return f"{', '.join(first)} and {last}" if first else last
