"""A syntax tree is evaluated here, in exact values or in any other type that has the arithmetic operators."""

from collections.abc import Callable, Mapping
from operator import add, mul
from typing import Any, TypeAlias, TypeVar

from flint import fmpq

from cisexact import budget
from cisexact.algebra.expressions.sizes import PowerBudget, check_product, check_sum
from cisexact.algebra.expressions.tokens import excerpt
from cisexact.algebra.expressions.tree import Call, Identifier, Node, Numeral, Power, Product, Sum
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.rational_function import RationalFunction
from cisexact.errors import DivisionError, InputError, suggestion

T = TypeVar("T")
CallHook: TypeAlias = Callable[[Call, list[Any]], Any]


class Evaluator:
    """Evaluates trees at ``values``. ``call`` is given each `Call` node with the values of its arguments.

    Numbers in the tree are ``fmpq``, so other types of value need the reflected operators too.
    A subclass may replace any of the operations.
    """

    def __init__(self, values: Mapping[str, Any], call: CallHook | None = None, bits: int = budget.POWER_BITS) -> None:
        self.values = values
        self.budget = PowerBudget(bits)
        self._call = call

    def evaluate(self, node: Node) -> Any:
        match node:
            case Numeral(value):
                return self.number(value)
            case Identifier(name):
                return self.name(name)
            case Sum(added, subtracted):
                return self.sum([self.evaluate(term) for term in added] + [-self.evaluate(t) for t in subtracted])
            case Product(factors, divisors):
                above = [self.evaluate(factor) for factor in factors]
                return self.product(above + [self.reciprocal(self.evaluate(divisor)) for divisor in divisors])
            case Power(base, exponent):
                return self.power(self.evaluate(base), self.evaluate(exponent))
            case Call(_, arguments):
                return self.call(node, [self.evaluate(argument) for argument in arguments])

    def number(self, value: fmpq) -> Any:
        return value

    def name(self, name: str) -> Any:
        if name not in self.values:
            raise InputError(f"{excerpt(name)} is not a known parameter. {suggestion(name, self.values)}")
        value = self.values[name]
        return fmpq(value) if isinstance(value, int) else value

    def sum(self, terms: list[Any]) -> Any:
        return _pairwise(terms, add, check_sum)

    def product(self, factors: list[Any]) -> Any:
        return _pairwise(factors, mul, check_product)

    def reciprocal(self, value: Any) -> Any:
        try:
            return 1 / value
        except ZeroDivisionError:
            raise DivisionError("it divides by zero.") from None

    def power(self, base: Any, exponent: Any) -> Any:
        exact_base = isinstance(base, fmpq | RationalFunction)
        if isinstance(exponent, fmpq) and exponent.q == 1:
            whole = int(exponent.p)
            if isinstance(base, fmpq) and base in (-1, 0, 1) and whole:
                whole = (2 - whole % 2) * (1 if whole > 0 else -1)  # Only the sign and the parity matter.
            if exact_base:
                self.budget.charge_power(base, whole)
            return base**whole if whole >= 0 else self.reciprocal(base) ** -whole
        if exact_base and isinstance(exponent, fmpq):
            raise InputError(
                f"an exponent must be an integer, so that values stay exact; found {decimal_text(exponent)}."
            )
        if isinstance(exponent, RationalFunction):
            names = ", ".join(exponent.parameters)
            raise InputError(f"an exponent must be an integer, but depends on {names}. Give it a value.")
        return base**exponent

    def call(self, node: Call, arguments: list[Any]) -> Any:
        if self._call is None:
            raise InputError(f"the function {node.name!r} has no value here.")
        return self._call(node, arguments)


class DivisorRecorder(Evaluator):
    """Adds everything that it divides by to ``divisors``."""

    def __init__(self, divisors: list[Any], values: Mapping[str, object], call: CallHook | None = None) -> None:
        super().__init__(values, call)
        self._divisors = divisors

    def reciprocal(self, value: Any) -> Any:
        self._divisors.append(value)
        return super().reciprocal(value)


def _pairwise(level: list[T], combine: Callable[[T, T], T], check: Callable[[T, T], None]) -> T:
    """Combine neighbours round by round, which keeps long sums and products near linear time."""
    while len(level) > 1:
        combined = []
        for first, second in zip(level[::2], level[1::2], strict=False):
            check(first, second)
            combined.append(combine(first, second))
        level = combined + level[2 * len(combined) :]
    return level[0]
