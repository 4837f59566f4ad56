"""Sums of terms polynomial(t) · base^(a·t + b) obey linear recurrences in t. This module recognises such rewards."""

from collections.abc import Mapping
from functools import reduce
from typing import TypeAlias

from flint import fmpq

from cisexact import budget
from cisexact.algebra.expressions.evaluation import Evaluator
from cisexact.algebra.expressions.expression import Expression
from cisexact.algebra.expressions.tokens import excerpt
from cisexact.algebra.expressions.tree import Node, Sum
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, as_number, total
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent, polynomial_product
from cisexact.errors import InputError, NoAnswerError
from cisexact.model.parts.definition import STEP

ExponentialTerms: TypeAlias = dict[tuple[Exact, int], Exact]
"""The non-zero coefficient of base^n · n^k for each (base, k), where n = t - 1."""

_CONSTANT, _LINEAR = (ONE, 0), (ONE, 1)


def recurrent_reward(reward: Expression, values: Mapping[str, Exact]) -> tuple[Recurrent, list[Exact]]:
    """f with f(t - 1) the reward at step t, and the values that it divides by at some step."""
    reader = _RewardEvaluator(reward, values)
    found: ExponentialTerms = reader.evaluate(reward.tree)
    roots = [base for base, count in _multiplicities(found).items() for _ in range(count)]
    first = (total(weight * base**n * n**k for (base, k), weight in found.items()) for n in range(len(roots)))
    return Recurrent.starting(polynomial_product((-root, ONE) for root in roots), tuple(first)), reader.divisors


def _multiplicities(terms: ExponentialTerms) -> dict[Exact, int]:
    return {base: k + 1 for base, k in sorted(terms, key=lambda key: key[1])}


class _RewardEvaluator(Evaluator):
    def __init__(self, reward: Expression, values: Mapping[str, Exact]) -> None:
        super().__init__(values)
        self._text = excerpt(reward.text)
        self._numbers = Evaluator(values)
        self.divisors: list[Exact] = []

    def evaluate(self, node: Node) -> ExponentialTerms:
        if isinstance(node, Sum):
            negated = [self.product([{_CONSTANT: -ONE}, self.evaluate(term)]) for term in node.subtracted]
            return self.sum([*map(self.evaluate, node.added), *negated])
        found: ExponentialTerms = super().evaluate(node)
        return found

    def number(self, value: Exact) -> ExponentialTerms:
        return {_CONSTANT: value} if value else {}

    def name(self, name: str) -> ExponentialTerms:
        return {_CONSTANT: ONE, _LINEAR: ONE} if name == STEP else self.number(super().name(name))

    def sum(self, terms: list[ExponentialTerms]) -> ExponentialTerms:
        sums: ExponentialTerms = {}
        for part in terms:
            for key, weight in part.items():
                sums[key] = sums.get(key, ZERO) + weight
        sums = {key: weight for key, weight in sums.items() if weight}
        order = sum(_multiplicities(sums).values())
        budget.at_most(
            order, budget.UNKNOWN_ORDER, "terms in its recurrence", f"the reward {self._text}", "give a horizon"
        )
        return sums

    def product(self, factors: list[ExponentialTerms]) -> ExponentialTerms:
        return reduce(self._times, factors, {_CONSTANT: ONE})

    def reciprocal(self, value: ExponentialTerms) -> ExponentialTerms:
        if len(value) > 1 or any(k for _, k in value):
            raise self._unsupported()
        (base, _), weight = next(iter(value.items()), (_CONSTANT, ZERO))
        return {(self._power(base, -ONE), 0): self._power(weight, -ONE)}

    def power(self, base: ExponentialTerms, exponent: ExponentialTerms) -> ExponentialTerms:
        slope, offset = exponent.get(_LINEAR, ZERO), exponent.get(_CONSTANT, ZERO)
        whole = all(isinstance(value, fmpq) and value.q == 1 for value in (slope, offset))
        if not whole or exponent.keys() - {_CONSTANT, _LINEAR}:
            raise self._unsupported()
        if base.keys() <= {_CONSTANT}:
            value = base.get(_CONSTANT, ZERO)
            return self.sum([{(self._power(value, slope), 0): self._power(value, offset)}])
        if slope:
            raise self._unsupported()
        base, result = base if as_number(offset) >= 0 else self.reciprocal(base), self.number(ONE)
        for bit in bin(abs(int(as_number(offset).p)))[2:]:
            result = self.product([result, result, base] if bit == "1" else [result, result])
        return result

    def _times(self, first: ExponentialTerms, second: ExponentialTerms) -> ExponentialTerms:
        return self.sum([{(a * b, j + k): x * y} for (a, j), x in first.items() for (b, k), y in second.items()])

    def _power(self, base: Exact, exponent: Exact) -> Exact:
        if exponent < 0:
            if not base:
                raise InputError(f"the reward {self._text} divides by zero at some step. Correct it.")
            self.divisors.append(base)
        found: Exact = self._numbers.power(base, exponent)
        return found

    def _unsupported(self) -> NoAnswerError:
        return NoAnswerError(
            f"the reward {self._text} is not written as a sum of terms polynomial(t) * base^(a*t + b) with whole "
            "a and b, so no linear recurrence in the horizon is proved"
        )
