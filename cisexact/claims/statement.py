"""This module parses statements, such as ``Var(IS) < Var(SIS) < Var(PDIS) and Bias(ASIS) == 0``.

An expression is made of numbers, parameters, ``T``, ``value`` and the moments in `QUANTITIES`. The grammar is:

statement = chain {"and" chain}
chain     = expression relation expression {relation expression}
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from cisexact import budget
from cisexact.algebra.expressions.evaluation import Evaluator
from cisexact.algebra.expressions.parser import Parser
from cisexact.algebra.expressions.tree import Call, Node, names_in, nodes_of
from cisexact.algebra.regions.conditions import COMPARISONS
from cisexact.errors import InputError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.gradients.gradient import gradient as differentiated
from cisexact.estimators.registry import resolve

Value = TypeVar("Value")

RELATIONS = {sign: compare for sign, compare in COMPARISONS.items() if sign != "!="}
QUANTITIES = {"Var": "variance", "Mean": "mean", "Bias": "bias", "MSE": "mse", "AVar": "asymptotic_variance"}
HORIZON, VALUE = "T", "value"

_SPELLINGS = {spelling: name for name in QUANTITIES for spelling in (name, name.lower(), name.upper())}


class StatedRelation(NamedTuple):
    """One comparison of a statement, with the text of each side."""

    left: Node
    relation: str
    right: Node
    left_text: str
    right_text: str

    def __str__(self) -> str:
        return f"{self.left_text} {self.relation} {self.right_text}"


@dataclass(frozen=True)
class Statement:
    """All of ``relations`` hold. ``estimators`` has each estimator that is named, under the name as it was typed.

    With a ``gradient``, each of them is a derivative in that parameter, and so is ``value``.
    """

    text: str
    relations: tuple[StatedRelation, ...] = field(compare=False, repr=False)
    estimators: Mapping[str, Estimator] = field(compare=False, repr=False)
    gradient: str | None = None

    @property
    def names(self) -> frozenset[str]:
        """``T``, ``value`` and the parameters, as far as they are used."""
        return frozenset().union(*(names_in(side) for one in self.relations for side in (one.left, one.right)))

    def sides(
        self,
        names: Mapping[str, object],
        quantity: Callable[[str, Estimator], Value],
        evaluator: Callable[..., Evaluator] = Evaluator,
    ) -> list[tuple[Value, Value]]:
        """Both sides of each relation. ``quantity("variance", estimator)`` gives Var, and likewise the others."""

        def call(node: Call, _: Sequence[object]) -> Value:
            return quantity(quantity_of(node), self.estimators[node.text])

        def value(side: Node, text: str) -> Value:
            try:
                found: Value = evaluator(names, call).evaluate(side)
            except InputError as error:
                raise type(error)(f"cannot evaluate {text!r:.80}: {error}") from None
            return found

        return [(value(one.left, one.left_text), value(one.right, one.right_text)) for one in self.relations]


def quantity_of(call: Call) -> str:
    """Such as "variance" for ``Var(X)``."""
    return QUANTITIES[_SPELLINGS[call.name]]


def parse_statement(text: str, own: Mapping[str, Estimator] | None = None, gradient: str | None = None) -> Statement:
    """``own`` has users' estimators, by the names that the statement may use for them."""
    budget.at_most(len(text), budget.STATEMENT_CHARACTERS, "characters", "the statement", "split it")
    parser = Parser(text, text_calls=_SPELLINGS)
    links = (link for chain in parser.chains(RELATIONS, stop="or") for link in chain.links)
    relations = [
        StatedRelation(left.tree, relation, right.tree, left.text, right.text) for left, relation, right in links
    ]
    if parser.token.text == "or":
        place = f"{text!r:.80} at position {parser.token.start + 1}"
        raise InputError(f"cannot read {place}: a statement has no 'or'. Judge each comparison on its own")
    sides = (side for one in relations for side in (one.left, one.right))
    named = dict.fromkeys(node.text for side in sides for node in nodes_of(side) if isinstance(node, Call))
    estimators = {name: (own or {}).get(name) or resolve(name) for name in named}
    if gradient is not None:
        estimators = {name: differentiated(estimator, gradient) for name, estimator in estimators.items()}
        gradient = differentiated("ON", gradient).derivative
    return Statement(text.strip(), tuple(relations), estimators, gradient)


def parse_objective(text: str, own: Mapping[str, Estimator] | None = None, gradient: str | None = None) -> Statement:
    """One expression, as the statement that it is at least 0."""
    Parser(text[: budget.STATEMENT_CHARACTERS + 1], text_calls=_SPELLINGS).whole()
    return parse_statement(f"{text} >= 0", own, gradient)
