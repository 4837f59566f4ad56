"""An expression is arithmetic as users write it, with numbers, names, ``+ - * / ^`` and parentheses."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from flint import fmpq

from cisexact.algebra.expressions.evaluation import DivisorRecorder, Evaluator
from cisexact.algebra.expressions.parser import Parser
from cisexact.algebra.expressions.tokens import excerpt
from cisexact.algebra.expressions.tree import Node, Numeral, names_in
from cisexact.algebra.numbers.rational_function import Exact
from cisexact.errors import InputError, LimitError

_NO_NAMES = frozenset[str]()


@dataclass(frozen=True, slots=True)
class Expression:
    """Made by `parse_expression` or `constant`. Two expressions are equal when their texts are."""

    text: str
    tree: Node = field(compare=False, repr=False)
    names: frozenset[str] = field(compare=False, repr=False)

    def evaluate(self, values: Mapping[str, Exact]) -> Exact:
        """The value when each name has the given one. See `Evaluator` for values of other types."""
        if isinstance(self.tree, Numeral):
            return self.tree.value
        try:
            value: Exact = Evaluator(values).evaluate(self.tree)
        except (InputError, LimitError) as error:
            raise type(error)(f"cannot evaluate {excerpt(self.text)}: {error}") from None
        return value

    def divisors(self, values: Mapping[str, Exact]) -> list[Exact]:
        """Everything that evaluating it divides by, even what then cancels."""
        found: list[Exact] = []
        DivisorRecorder(found, values).evaluate(self.tree)
        return found

    def __str__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[object, ...]:
        return parse_expression, (self.text,)  # Pickle would recurse too deeply in the deepest trees.


def parse_expression(text: str) -> Expression:
    tree = Parser(text).whole()
    return Expression(text, tree, names_in(tree))


def constant(value: Exact) -> Expression:
    """The expression that spells ``value``. The parameters of a rational function are its names."""
    if isinstance(value, fmpq):
        return Expression(str(value), Numeral(value), _NO_NAMES)
    return parse_expression(str(value))
