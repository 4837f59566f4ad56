"""Expressions are parsed by recursive descent, with this grammar. Text is only ever read, never run.

chains  = chain {"and" chain}
chain   = sum relation sum {relation sum}
sum     = product {("+" | "-") product}
product = signed {("*" | "/") signed}
signed  = {"+" | "-"} atom ["^" signed]
atom    = number | name | name "(" sum {"," sum} ")" | "(" sum ")"
"""

from collections.abc import Collection
from typing import NamedTuple, NoReturn

from flint import fmpq

from cisexact import budget
from cisexact.algebra.expressions.tokens import Token, excerpt, read_token
from cisexact.algebra.expressions.tree import Call, Identifier, Node, Numeral, Power, Product, Sum
from cisexact.algebra.numbers.decimals import split_decimal
from cisexact.errors import InputError, suggestion

_SMALL_EXPONENT = 400


class ComparedSide(NamedTuple):
    """One side of a comparison, with its text as it was written."""

    tree: Node
    text: str


class ComparisonChain(NamedTuple):
    """Comparisons such as ``0 < p <= q``, with one relation between each two neighboring sides."""

    sides: tuple[ComparedSide, ...]
    relations: tuple[str, ...]

    @property
    def links(self) -> list[tuple[ComparedSide, str, ComparedSide]]:
        """Each comparison on its own."""
        return list(zip(self.sides, self.relations, self.sides[1:], strict=False))


class Parser:
    """Reads expressions from ``source`` one at a time, and leaves what follows in `token`.

    ``calls`` names the functions whose arguments are expressions, ``text_calls`` those that take text.
    """

    def __init__(self, source: str, *, calls: Collection[str] = (), text_calls: Collection[str] = ()) -> None:
        self.source = source
        self.token = read_token(source, 0)
        self._previous = self.token
        self._calls = calls
        self._text_calls = text_calls
        self._depth = 0

    def expression(self) -> Node:
        """The longest expression that starts at the current token."""
        added = [self._product()]
        subtracted: list[Node] = []
        while self.token.text in ("+", "-"):
            (added if self.advance().text == "+" else subtracted).append(self._product())
        return Sum(tuple(added), tuple(subtracted)) if subtracted or len(added) > 1 else added[0]

    def whole(self) -> Node:
        """An expression that must reach the end of the source."""
        tree = self.expression()
        if self.token.kind != "end":
            self.fail("an operator or the end")
        return tree

    def chains(self, relations: Collection[str], stop: str = "") -> list[ComparisonChain]:
        """The chains of comparisons that ``and`` joins. They must reach the end of the source, or the word ``stop``."""
        found: list[ComparisonChain] = []
        while not found or self.accept("and"):
            sides, between = [self._side()], []
            while self.token.text in relations:
                between.append(self.advance().text)
                sides.append(self._side())
            if not between:
                self.fail(f"a comparison ({' '.join(relations)})")
            found.append(ComparisonChain(tuple(sides), tuple(between)))
        if self.token.kind != "end" and self.token.text != stop:
            self.fail("an operator, a comparison, 'and' or the end")
        return found

    def advance(self) -> Token:
        """Return the current token and move past it."""
        self._previous, self.token = self.token, read_token(self.source, self.token.end)
        return self._previous

    def accept(self, text: str) -> bool:
        """Move past the current token if it is ``text``."""
        if found := self.token.text == text:
            self.advance()
        return found

    def fail(self, expected: str) -> NoReturn:
        """Report that the current token is not what was ``expected``."""
        token = self.token
        found = "the end" if token.kind == "end" else excerpt(self.source[token.start : token.end])
        raise InputError(f"{self._place(token)}: expected {expected}, found {found}.{_hint(self._previous, token)}")

    def _place(self, token: Token) -> str:
        return f"cannot read {excerpt(self.source, token.start)} at position {token.start + 1}"

    def _side(self) -> ComparedSide:
        start = self.token.start
        return ComparedSide(self.expression(), self.source[start : self.token.start].strip())

    def _product(self) -> Node:
        factors = [self._signed()]
        divisors: list[Node] = []
        while self.token.text in ("*", "/"):
            (factors if self.advance().text == "*" else divisors).append(self._signed())
        return Product(tuple(factors), tuple(divisors)) if divisors or len(factors) > 1 else factors[0]

    def _signed(self) -> Node:
        if self._depth > budget.NESTING:
            raise budget.refusal(
                f"{self._place(self.token)}: it is nested past the limit of {budget.NESTING} levels. "
                "Write it with fewer parentheses and powers."
            )
        negative = False
        while self.token.text in ("+", "-"):
            negative ^= self.advance().text == "-"
        self._depth += 1
        node = self._atom()
        if self.accept("^"):
            node = Power(node, self._signed())
        self._depth -= 1
        return Sum((), (node,)) if negative else node

    def _atom(self) -> Node:
        if self.token.kind == "number":
            return _number(self.advance().text)
        if self.token.kind == "name":
            name = self.advance()
            return self._call(name) if self.token.text == "(" else Identifier(name.text)
        if not self.accept("("):
            self.fail("a number, a name or '('")
        node = self.expression()
        self._close()
        return node

    def _call(self, name: Token) -> Call:
        if name.text in self._text_calls:
            return Call(name.text, text=self._enclosed_text())
        if name.text not in self._calls:
            known = [*self._calls, *self._text_calls]
            remedy = suggestion(name.text, known) if known else "Only + - * / ^ are allowed; write * to multiply."
            raise InputError(f"{self._place(name)}: {excerpt(name.text)} is not a function here. {remedy}")
        self.advance()
        arguments = [self.expression()]
        while self.accept(","):
            arguments.append(self.expression())
        self._close()
        return Call(name.text, tuple(arguments))

    def _enclosed_text(self) -> str:
        start, depth = self.advance().end, 0
        if self.token.text == ")":
            self.fail("a name")
        while self.token.kind != "end" and (depth or self.token.text != ")"):
            depth += {"(": 1, ")": -1}.get(self.advance().text, 0)
        text = self.source[start : self.token.start].strip()
        self._close()
        return text

    def _close(self) -> None:
        if not self.accept(")"):
            self.fail("an operator or ')'")


def _number(text: str) -> Node:
    digits, exponent = split_decimal(text)
    if abs(exponent) <= _SMALL_EXPONENT:
        return Numeral(digits * fmpq(10) ** exponent)
    # Left as a power, so that evaluation counts it against the limit on size.
    return Product((Numeral(fmpq(digits)), Power(Numeral(fmpq(10)), Numeral(fmpq(exponent)))))


def _hint(previous: Token, token: Token) -> str:
    if token.text == "%":
        return " Write a percentage as a decimal or a fraction, such as 0.5 or 50/100."
    if token.text == "," and previous.kind == "number":
        return " Write decimals with a point, such as 0.5, and no separator between thousands."
    if token.kind == "symbol" and token.text in "⁰¹²³⁴⁵⁶⁷⁸⁹⁻":
        return " Write a power with ^, such as p^2."
    if token.kind == "symbol" and token.text in "[]{}":
        return " Group with round parentheses."
    follows_value = previous is not token and (previous.kind in ("number", "name") or previous.text == ")")
    if follows_value and (token.kind == "name" or token.text == "("):
        return " Write * to multiply, such as 2*p."
    return ""
