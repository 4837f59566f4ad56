"""Assumptions narrow a model's parameters with inequalities, such as ``3/5 <= p <= 9/10`` or ``p > q``.

They are kept as they were written. With the parameters' present values put in, they become sign conditions on the
parameters that are still free.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from flint import fmpq

from cisexact import budget
from cisexact.algebra.expressions.expression import Expression, parse_expression
from cisexact.algebra.expressions.parser import Parser
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.regions.conditions import Condition
from cisexact.errors import DivisionError, InputError, suggestion
from cisexact.model.parts.messages import clipped, located, shown

_RELATIONS = ("<", "<=", ">", ">=", "==", "!=")


class Assumption(NamedTuple):
    """A chain of comparisons, with one relation between each two neighboring sides."""

    sides: tuple[Expression, ...]
    relations: tuple[str, ...]

    def __str__(self) -> str:
        rest = (f" {relation} {side}" for relation, side in zip(self.relations, self.sides[1:], strict=True))
        return f"{self.sides[0]}{''.join(rest)}"

    @property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(side.names for side in self.sides))

    def conditions(self, values: Mapping[str, Exact]) -> tuple[Condition, ...]:
        """What it asks of the free parameters. It is an error if the values of the others already break it."""
        with located(f"the assumption {shown(str(self))}"):
            try:
                found = list(self._conditions(values))
            except DivisionError:
                found = [Condition(fmpq(0), "!=")]
        if not all(one.holds_at({}) for one in found if isinstance(one.value, fmpq)):
            fixed = [name for name in sorted(self.names) if isinstance(values[name], fmpq)]
            if not fixed:
                raise InputError(f"no values meet the assumption {shown(str(self))}. Correct it, or drop it.")
            setting = ", ".join(f"{name} = {clipped(values[name])}" for name in fixed)
            raise InputError(
                f"{setting} is outside the assumption {shown(str(self))}. "
                f"Choose a value inside it, or make {fixed[0]} free first."
            )
        return tuple(condition for condition in found if not isinstance(condition.value, fmpq))

    def _conditions(self, values: Mapping[str, Exact]) -> Iterator[Condition]:
        sides = [side.evaluate(values) for side in self.sides]
        yield from (Condition(divisor, "!=") for side in self.sides for divisor in side.divisors(values))
        for (left, right), relation in zip(pairwise(sides), self.relations, strict=True):
            if relation == "!=":
                yield Condition(left - right, "!=")
            if relation in (">", ">=", "=="):
                yield Condition(left - right, ">" if relation == ">" else ">=")
            if relation in ("<", "<=", "=="):
                yield Condition(right - left, ">" if relation == "<" else ">=")


def read_assumptions(text: object, parameters: Collection[str]) -> list[Assumption]:
    """The chains of comparisons in ``text``, which ``and`` joins."""
    if not isinstance(text, str):
        raise InputError(f'{shown(text)} is not an assumption. Write one as text, such as "1/2 <= p < 1".')
    budget.at_most(len(text), budget.STATEMENT_CHARACTERS, "characters", "the assumption", "split it")
    found = [
        Assumption(tuple(parse_expression(side.text) for side in sides), relations)
        for sides, relations in Parser(text).chains(_RELATIONS)
    ]
    for assumption in found:
        for name in sorted(assumption.names - set(parameters)):
            remedy = suggestion(name, parameters) if parameters else "The model has none."
            raise InputError(f"the assumption {shown(text)} names {shown(name)}, which is not a parameter. {remedy}")
        if not assumption.names:
            raise InputError(f'the assumption {shown(text)} names no parameter. Write one such as "1/2 <= p < 1".')
    return found
