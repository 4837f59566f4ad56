"""This module writes numbers, expressions and tables as LaTeX that fits the page.

Mathematics is set inline in ragged paragraphs, where TeX may break it. What is too wide for a stacked fraction is
written with a slash, and a table that is too wide becomes one paragraph a row.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import chain, groupby
from typing import Literal, TypeAlias

from flint import fmpq

from cisexact import checker
from cisexact.algebra.expressions.parser import Parser
from cisexact.algebra.expressions.tree import Call, Identifier, Node, Numeral, Power, Product, Sum
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.exact import Exact, RationalFunction, bit_size, to_exact
from cisexact.algebra.numbers.factoring import irreducible_factors
from cisexact.algebra.numbers.rational_function import polynomial_ring, quotient
from cisexact.algebra.printing.breaking import breakable, width
from cisexact.algebra.printing.formatting import latex, readable
from cisexact.algebra.printing.latex_names import latex_names
from cisexact.algebra.printing.trees import decimal_latex
from cisexact.render.text import latex_pieces

Printable: TypeAlias = "checker.Number | Exact"
Lemma: TypeAlias = tuple[str, str]
"""A general fact, and its proof."""

RELATIONS = {"<": "<", "<=": r"\le", "==": "=", ">=": r"\ge", ">": ">", "!=": r"\ne"}

FUNCTIONS = {"var": r"\mathrm{Var}", "mean": r"\mathrm{E}", "bias": r"\mathrm{Bias}", "mse": r"\mathrm{MSE}"}
FUNCTIONS |= {"avar": r"\mathrm{AVar}"}
_LINE = 90  # In digits, between margins of 2 cm.
_ROWS = 24
_SHORT_BITS, _NAMED_WIDTH = 26, 26
_GREEK = ("Delta", "lambda", "mu", "pi", "rho", "varepsilon", "xi", "phi", "theta")


class Notation:
    """Writes the mathematics of one model, and numbers the lemmas that are cited.

    With ``gradient``, each estimator is a derivative in that parameter, and the checker's ON is written as Z.
    """

    def __init__(self, parameters: Iterable[str], question: checker.Question, gradient: str | None) -> None:
        # These letters mean something else in a proof.
        names = latex_names([*parameters, "t", "T"])
        taken = {*"nvrsawfghjkzABCEGKPQVWXUMS", *(f"\\{name}" for name in _GREEK)}
        taken |= {*"bcdmN" * question.onward, *"Z" * bool(gradient)}
        taken |= set() if names.get(str(question.model["discount"])) == r"\gamma" else {r"\gamma"}
        self.names = {key: rf"\underline{{{x}}}" if x.partition("_")[0] in taken else x for key, x in names.items()}
        self.free, self.lemmas = tuple(question.free), list[Lemma]()
        self.derivative = rf"\partial_{{{self.names[gradient]}}}\," if gradient else ""
        self.value = "v'" if gradient else "v"

    def lemma(self, lemma: Lemma) -> str:
        self.lemmas += [lemma] * (lemma not in self.lemmas)
        return f"Lemma~{self.lemmas.index(lemma) + 1}"

    def exact(self, value: Printable) -> Exact:
        if not isinstance(value, checker.Formula):
            return to_exact(value)
        ring, parts = polynomial_ring(len(self.free)), (value.value.numer, value.value.denom)
        above, below = (ring.from_dict({powers: int(c) for powers, c in part.terms()}) for part in parts)
        return quotient(self.free, above, below)

    def number(self, value: Printable) -> str:
        exact = self.exact(value)
        is_plain = all(self.names[name] == text for name, text in latex_names(self.free).items())
        return breakable(latex(exact)) if is_plain or isinstance(exact, fmpq) else self.expression(readable(exact))

    def short(self, value: Printable, bits: int = _SHORT_BITS) -> str:
        """A fraction of more bits is given by its decimal, marked as such."""
        is_long = isinstance(exact := self.exact(value), fmpq) and bit_size(exact) > bits
        return rf"\approx {decimal(value)}" if is_long else self.number(value)

    def equation(self, left: str, value: Printable, bits: int = _SHORT_BITS) -> str:
        if (text := self.short(value, bits)).startswith(r"\approx"):
            return f"{left} {text}"
        is_hard = isinstance(value, Fraction) and value.denominator > 100
        return f"{left} = {text}" + (rf" \approx {decimal(value)}" if is_hard else "")

    def estimator(self, text: str) -> str:
        """An estimator's name, for math mode."""
        return "Z" if self.derivative and text == "ON" else self.derivative + word("".join(text.split()))

    def quantity(self, function: str, estimator: str) -> str:
        return f"{FUNCTIONS[function.lower()]}({self.estimator(estimator)})"

    def expression(self, text: str | int) -> str:
        return breakable(self.tree(Parser(str(text), text_calls=["w"]).whole()))

    def comparisons(self, text: str) -> list[tuple[str, str, str]]:
        """The sides and the relation of each comparison in a statement, whose parts may be chained or joined."""
        parser = Parser(text, text_calls=[x for x in checker.tokens(text) if x.lower() in FUNCTIONS])
        links = (link for one in parser.chains(RELATIONS) for link in one.links)
        return [(breakable(self.tree(a.tree)), relation, breakable(self.tree(b.tree))) for a, relation, b in links]

    def statement(self, text: str) -> str:
        return r"\text{ and }\allowbreak ".join(f"{a} {RELATIONS[r]} {b}" for a, r, b in self.comparisons(text))

    def tree(self, node: Node) -> str:
        match _lifted(node):
            case Numeral(value):
                return latex(value)
            case Identifier(name):
                return self.names.get(name, self.value)
            case Call(name, _, text):
                return "w_t" if name == "w" else self.quantity(name, text)
            case Sum(added, subtracted):
                minus = "".join(f" - {self._grouped(part, Sum)}" for part in subtracted)
                return (" + ".join(map(self.tree, added)) + minus).replace("+ -", "-").strip()
            case Power(base, Numeral(value)) if value == 1:
                return self._grouped(base, Sum, Product)
            case Power(base, exponent):
                is_bare = isinstance(base, Identifier | Call) or (isinstance(base, Numeral) and base.value.q == 1)
                return f"{self.tree(base) if is_bare else _round(self.tree(base))}^{{{self.tree(exponent)}}}"
            case Product(factors, divisors):
                parts = (self.tree(one[0]) if len(one) == 1 else self._product(one) for one in (factors, divisors))
                return r"\frac{{{}}}{{{}}}".format(*parts) if divisors else self._product(factors)

    def _grouped(self, node: Node, *kinds: type) -> str:
        return _round(self.tree(node)) if isinstance(_lifted(node), kinds) else self.tree(node)

    def _product(self, factors: Sequence[Node]) -> str:
        texts = [text for part in factors if (text := self._grouped(part, Sum, Product)) != "1"] or ["1"]
        joints = (r" \cdot " if re.match(r"[0-9]|\\frac", text) else " " for text in texts[1:])
        return "".join(joint + text for joint, text in zip(("", *joints), texts, strict=False))


class Factors:
    """Writes formulas as products of irreducible polynomials, and keeps those. A long one gets a label.

    Of a polynomial and its negative, ``is_natural`` chooses the one that is shown.
    """

    def __init__(self, notation: Notation, is_natural: Callable[[RationalFunction], bool]) -> None:
        self._notation, self._is_natural = notation, is_natural
        self.labels: dict[RationalFunction, str | None] = {}

    def split(self, value: Exact) -> tuple[Exact, dict[RationalFunction, int]]:
        """A number, and the factors with their powers."""
        if not isinstance(value, RationalFunction):
            return value, {}
        powers, rest, free = {}, to_exact(value), self._notation.free
        for part, side in zip(value.over(free), (1, -1), strict=True):
            for polynomial, power in irreducible_factors(part):
                factor = RationalFunction(free, polynomial, part.context().constant(1))
                factor = factor if self._is_natural(factor) else -factor
                powers[factor], rest = side * power, rest / factor ** (side * power)
        return rest, powers

    def product(self, value: Exact) -> str:
        constant, powers = self.split(value)
        if not powers:
            return self._notation.number(constant)
        assert isinstance(constant, fmpq)
        sides, is_fraction = [], constant.q > 1 or min(powers.values()) < 0
        for number, side in ((abs(constant.p), 1), (constant.q, -1)):
            parts = [(factor, side * power) for factor, power in powers.items() if side * power > 0]
            is_alone = number == 1 and len(parts) == 1 and parts[0][1] == 1 and (constant > 0 or is_fraction)
            texts = [self._factor(factor, is_alone) + f"^{{{power}}}" * (power > 1) for factor, power in parts]
            sides.append(r"\,".join([str(number)] * (number != 1) + texts) or "1")
        return breakable("-" * bool(constant < 0) + (r"\frac{{{}}}{{{}}}".format(*sides) if is_fraction else sides[0]))

    def _factor(self, factor: RationalFunction, is_alone: bool) -> str:
        text, count = self._notation.number(factor), sum(map(bool, self.labels.values()))
        label = self.labels.setdefault(factor, rf"\phi_{{{count + 1}}}" if width(text) > _NAMED_WIDTH else None)
        return label or (text if is_alone or text in self._notation.names.values() else f"({text})")


def _lifted(node: Node) -> Node:
    """The parser reads -2*p as (-2)*p, and people as -(2*p)."""
    match node:
        case Product((Sum((), (first,)), *rest), divisors):
            return Sum((), (Product((first, *rest), divisors),))
    return node


def is_identically_zero(value: checker.Number) -> bool:
    """Everywhere. Comparing a formula would answer for one point alone."""
    return isinstance(value, Fraction) and value == 0


def decimal(value: Printable, digits: int = 6, rounding: Literal["nearest", "down", "up"] = "nearest") -> str:
    exact = to_exact(value)
    assert isinstance(exact, fmpq)
    return decimal_latex(decimal_text(exact, digits, rounding))


def parenthesized(text: str) -> str:
    return breakable(_round(text))


def _round(text: str) -> str:
    return rf"\left({text}\right)"


def word(text: str) -> str:
    """A user's word, for math mode."""
    if text.isascii() and text.isalpha() and len(text) < 20:
        return rf"\mathrm{{{text}}}"
    return r"\allowbreak".join(rf"\text{{\normalfont {piece}}}" for piece in latex_pieces(text))


def math(text: str) -> str:
    return rf"$\displaystyle {text}$"


def display(text: str, *, is_math: bool = True) -> str:
    """Mathematics, or a sentence that starts with some, on lines of its own."""
    return rf"{{\leftskip=2em \hangindent=2em {math(text) if is_math else text}\par}}"


def horizon_ranges(horizons: Sequence[int]) -> str:
    """Such as "$T = 1, ..., 5, 8$"."""
    runs = [[one for _, one in run] for _, run in groupby(enumerate(horizons), key=lambda pair: pair[1] - pair[0])]
    parts = (x for run in runs for x in (run if len(run) < 4 else (run[0], r"\dots", run[-1])))
    return "$T = " + r",\allowbreak ".join(map(str, parts)) + "$"


def _cell_width(cell: str) -> float:
    return width(cell.replace("$", "")) + 0.4 * cell.count(" ")


def _field(title: str, cell: str) -> str:
    """Something stands between the two, or they would read as a product."""
    if title.endswith(r"\in$") or (title.endswith("$") and cell.startswith(r"$\approx")):
        return f"{title} {cell}"
    return f"{title} $=$ {cell}" if title.startswith("$") else f"{title}: {cell}"


def table(columns: Sequence[str], rows: Iterable[Sequence[str]], *, side_by_side: bool = False) -> str:
    """With ``side_by_side``, a line holds as many rows as fit."""
    listed = [list(row) for row in rows]
    wide = sum(2.5 + max(map(_cell_width, column)) for column in zip(columns, *listed, strict=True))
    if side_by_side and (count := int(_LINE // wide)) > 1:
        listed += [[""] * len(columns)] * (-len(listed) % count)
        columns, listed = (
            [*columns] * count,
            [list(chain(*listed[i : i + count])) for i in range(0, len(listed), count)],
        )
    if wide > _LINE:
        records = (", ".join(map(_field, columns, row)) for row in listed)
        return "\n\n".join(display(f"{{}}{record}.", is_math=False) for record in records)
    head = [rf"\begin{{tabular}}{{{'l' * len(columns)}}}", r"\toprule", rf"{' & '.join(columns)} \\", r"\midrule"]
    lines = [rf"{{}}{' & '.join(row)} \\" for row in listed]
    return "\n\n".join(  # A tabular cannot break across pages.
        "\n".join(
            [r"\nopagebreak\begin{center}", *head, *lines[i : i + _ROWS], r"\bottomrule", r"\end{tabular}\end{center}"]
        )
        for i in range(0, len(lines), _ROWS)
    )


def prose_list(items: Iterable[str], joint: str = "and") -> str:
    *first, last = list(dict.fromkeys(items)) or ["none"]
    return f"{', '.join(first)} {joint} {last}" if first else last
