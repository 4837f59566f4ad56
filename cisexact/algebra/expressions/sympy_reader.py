"""Text becomes a SymPy expression through our own parser, and is never run. Importing this imports SymPy.

SymPy evaluates as it builds, so the size of each power and call is checked first.
"""

from typing import TypeAlias

import sympy
from flint import fmpq
from sympy.polys.polyerrors import BasePolynomialError

from cisexact import budget
from cisexact.algebra.expressions.condition_parser import RELATIONS, ConditionParser
from cisexact.algebra.expressions.conversion import to_sympy
from cisexact.algebra.expressions.evaluation import Evaluator
from cisexact.algebra.expressions.root_sums import root_sum
from cisexact.algebra.expressions.sizes import magnitude
from cisexact.algebra.expressions.tokens import excerpt
from cisexact.algebra.expressions.tree import Call, Identifier, Node, Product, Sum, names_in, nodes_of
from cisexact.algebra.numbers.rational_function import RationalFunction, variable
from cisexact.errors import InputError, LimitError

_Evaluated: TypeAlias = "fmpq | sympy.Expr"

_ARITIES = {"sqrt": 1, "exp": 1, "log": 1, "Abs": 1, "Mod": 2, "binomial": 2, "RootSum": 2, "Lambda": 2, "CRootOf": 2}
_ARITIES |= {"sign": 1, "floor": 1, "re": 1, "im": 1, "conjugate": 1, "KroneckerDelta": 2}
_CONDITIONS = {"And", "Or", "Not", "ITE", *RELATIONS.values()}
_ARITIES |= {"Not": 1, "ITE": 3} | dict.fromkeys(RELATIONS.values(), 2)
_FUNCTIONS = [*_ARITIES, "Piecewise", "Min", "Max", "And", "Or"]
_INFINITIES = {"oo": sympy.oo, "-oo": -sympy.oo}


def read(text: str) -> sympy.Basic:
    if text.strip() in _INFINITIES:
        return _INFINITIES[text.strip()]
    tree = ConditionParser(text, calls=_FUNCTIONS).whole()
    reader = _SympyEvaluator(budget.POWER_BITS + 8 * len(text))
    try:
        result = reader.condition(tree) if _is_condition(tree) else _lift(reader.evaluate(tree))
        if result.has(sympy.zoo, sympy.nan):
            raise InputError("its value is undefined.")
    except (InputError, LimitError) as error:
        raise type(error)(f"cannot read {excerpt(text)}: {error}") from None
    return result


class _SympyEvaluator(Evaluator):
    """Values stay FLINT fractions for as long as they are rational, since Python's gcd is quadratic."""

    def __init__(self, bits: int) -> None:
        super().__init__({}, bits=bits)
        self._radicands: set[sympy.Expr] = set()

    def condition(self, node: Node) -> sympy.Basic:
        match node:
            case Identifier("True" | "False" as word):
                return sympy.true if word == "True" else sympy.false
            case Call(name, arguments) if name in _CONDITIONS:
                _check_arity(node)
                part = self.evaluate if name in RELATIONS.values() else self.condition
                return _applied(name, [_lift(part(argument)) for argument in arguments])
        raise InputError("a value stands where a condition such as p < 1/2 is needed.")

    def evaluate(self, node: Node) -> _Evaluated:
        _check_arity(node)
        match node:
            case Call(name) if name in _CONDITIONS:
                raise InputError("a condition stands where a value is needed.")
            case Call("Piecewise", parts):
                return self._piecewise(parts)
            case Call("RootSum", (polynomial, Call("Lambda", (Identifier(bound), body)))):
                return self._root_sum(polynomial, bound, body)
            case Call("RootSum" | "Lambda"):
                raise InputError("a sum over roots is written RootSum(polynomial, Lambda(x, expression)).")
            case Call("CRootOf", (polynomial, index)):
                return self._root(polynomial, self.evaluate(index))
            case Call("Mod", (dividend, divisor)):
                return self._remainder(dividend, self.evaluate(divisor))
            case Product((Sum((), (first,)), *factors), divisors):
                # Alone, the sign would be distributed over a sum in the first factor.
                values = [self.evaluate(factor) for factor in (first, *factors)]
                return self.product([fmpq(-1), *values, *(self.reciprocal(self.evaluate(d)) for d in divisors)])
        return super().evaluate(node)

    def name(self, name: str) -> _Evaluated:
        return self.values[name] if name in self.values else sympy.Symbol(name)

    def sum(self, terms: list[_Evaluated]) -> _Evaluated:
        numbers, others = _separate(terms)
        number = super().sum(numbers or [fmpq(0)])
        return _lower(sympy.Add(to_sympy(number), *others)) if others else number

    def product(self, factors: list[_Evaluated]) -> _Evaluated:
        numbers, others = _separate(factors)
        number = super().product(numbers or [fmpq(1)])
        return _lower(sympy.Mul(to_sympy(number), *others)) if others else number

    def power(self, base: _Evaluated, exponent: _Evaluated) -> _Evaluated:
        if isinstance(base, fmpq) and isinstance(exponent, fmpq) and exponent.q == 1:
            return super().power(base, exponent)
        return self._symbolic_power(_lift(base), _lift(exponent))

    def _symbolic_power(self, base: sympy.Expr, exponent: sympy.Expr) -> _Evaluated:
        if exponent.is_number or exponent.has(sympy.log) or not all(p.exp.is_number for p in base.atoms(sympy.Pow)):
            self.budget.charge(_bits(base) * _height(exponent))
        if exponent.is_number and not exponent.is_Integer:
            self._check_root(base, exponent)
        return _lower(sympy.Pow(base, exponent))

    def call(self, node: Call, arguments: list[_Evaluated]) -> _Evaluated:
        first = _lift(arguments[0])
        match node.name:
            case "sqrt":
                return self.power(first, fmpq(1, 2))
            case "exp":
                for logarithm in first.atoms(sympy.log):
                    self._check_root(logarithm.args[0], sympy.S.Half)
                    self.budget.charge(_bits(logarithm) * _height(first))
                return self.power(sympy.E, first)
            case "binomial":
                return self._binomial(first, _lift(arguments[1]))
        return _lower(_applied(node.name, [*map(_lift, arguments)]))

    def _piecewise(self, parts: tuple[Node, ...]) -> _Evaluated:
        outer, self.values = self.values, {**self.values, "oo": sympy.oo}
        values, conditions = [_lift(self.evaluate(one)) for one in parts[::2]], [*map(self.condition, parts[1::2])]
        self.values = outer
        return _lower(_applied("Piecewise", [*zip(values, conditions, strict=True)]))

    def _check_root(self, base: sympy.Expr, exponent: sympy.Expr) -> None:
        """SymPy tries to factor the numbers under a root, and multiplies roots together."""
        self._radicands.add(base.as_coeff_Mul()[0])
        if sum(map(_bits, self._radicands)) > budget.RADICAND_BITS:
            raise budget.refusal(f"the numbers under its roots pass the limit of {budget.RADICAND_BITS:,} bits.")
        if base.is_Add and _height(exponent) > budget.EXPANDED_ORDER:
            raise budget.refusal(f"a fractional power of a sum passes the limit of {budget.EXPANDED_ORDER:,}.")

    def _binomial(self, top: sympy.Expr, bottom: sympy.Expr) -> _Evaluated:
        if top.is_number and bottom.is_number:
            if not (top.is_Rational and bottom.is_Integer):
                raise InputError("binomial(n, k) of numbers needs a rational n and an integer k.")
            if bottom > budget.EXPANDED_ORDER:
                raise budget.refusal(f"binomial(n, k) passes the limit of k = {budget.EXPANDED_ORDER:,}.")
            self.budget.charge(_bits(top) * max(int(bottom), 0))
        return _lower(sympy.binomial(top, bottom))

    def _remainder(self, dividend: Node, divisor: _Evaluated) -> _Evaluated:
        if not isinstance(divisor, fmpq) or divisor == 0:
            raise InputError("Mod(a, m) needs a rational m other than 0.")
        return _lower(sympy.Mod(self._polynomial(dividend), to_sympy(divisor)))

    def _root(self, node: Node, index: _Evaluated) -> _Evaluated:
        polynomial = self._polynomial(node)
        if len(polynomial.free_symbols) != 1 or not isinstance(index, fmpq) or index.q != 1:
            raise InputError("CRootOf needs a polynomial in one variable and an integer.")
        if not 0 <= index < (degree := int(sympy.degree(polynomial))):
            raise InputError(f"the roots of this polynomial are numbered from 0 to {degree - 1}.")
        return _lower(sympy.CRootOf(polynomial, int(index.p)))

    def _root_sum(self, node: Node, bound: str, body: Node) -> _Evaluated:
        if any(isinstance(inner, Call) and inner.name == "RootSum" for inner in nodes_of(body)):
            raise InputError("one RootSum cannot stand inside another.")
        polynomial, symbol = self._polynomial(node), sympy.Symbol(bound)
        unknowns = {symbol} & polynomial.free_symbols or polynomial.free_symbols
        if len(unknowns) != 1:
            raise InputError(f"RootSum needs a polynomial in {excerpt(bound)}.")
        function = sympy.Lambda(symbol, _lift(self.evaluate(body)))
        # SymPy substitutes the roots of linear factors at once, so they go through our own checks first.
        (unknown,) = unknowns
        try:
            for part, _ in sympy.factor_list(sympy.Poly(polynomial, unknown))[1]:
                if part.degree() == 1:
                    self._check_substitution(body, bound, _lower(-part.nth(0) / part.nth(1)))
            return _lower(root_sum(polynomial, function, unknown))
        except BasePolynomialError:
            raise InputError(f"RootSum needs a polynomial in {excerpt(bound)}.") from None

    def _check_substitution(self, body: Node, bound: str, value: _Evaluated) -> None:
        outer, self.values = self.values, {**self.values, bound: value}
        self.evaluate(body)
        self.values = outer

    def _polynomial(self, node: Node) -> sympy.Expr:
        """An argument that SymPy will expand, evaluated by FLINT under the limits on size."""
        names = tuple(names_in(node))
        exact = Evaluator({name: variable(name, names) for name in names})
        exact.budget = self.budget
        value = exact.evaluate(node)
        if isinstance(value, RationalFunction):
            degree = max(value.numerator.total_degree(), value.denominator.total_degree())
            if degree > budget.EXPANDED_ORDER:
                raise budget.refusal(f"a polynomial in a call passes the limit of degree {budget.EXPANDED_ORDER:,}.")
            if len(names) == 1 and not value.denominator.is_constant():
                raise InputError("Mod, CRootOf and RootSum take a polynomial, not a quotient of polynomials.")
        return to_sympy(value)


def _is_condition(node: Node) -> bool:
    return isinstance(node, Call) and node.name in _CONDITIONS


def _check_arity(node: Node) -> None:
    if isinstance(node, Call) and len(node.arguments) != _ARITIES.get(node.name, len(node.arguments)):
        raise InputError(f"{node.name} takes {_ARITIES[node.name]} argument(s), not {len(node.arguments)}.")


def _applied(name: str, arguments: list[object]) -> sympy.Basic:
    """``name`` is one of ``_FUNCTIONS``, since the parser admits no other."""
    try:
        return getattr(sympy, name)(*arguments)
    except (TypeError, ValueError):
        raise InputError(f"{name} is undefined here: only real numbers can be compared.") from None


def _separate(values: list[_Evaluated]) -> tuple[list[fmpq], list[sympy.Expr]]:
    return [v for v in values if isinstance(v, fmpq)], [v for v in values if not isinstance(v, fmpq)]


def _lift(value: _Evaluated) -> sympy.Expr:
    return to_sympy(value) if isinstance(value, fmpq) else value


def _lower(expr: sympy.Expr) -> _Evaluated:
    return fmpq(expr.p, expr.q) if expr.is_Rational else expr


def _bits(expr: sympy.Expr) -> float:
    """About how many bits the numbers in ``expr`` would take if they were multiplied out."""
    if expr.is_Rational:
        return magnitude(expr.p) + magnitude(expr.q)
    if expr.is_Pow:
        return _bits(expr.base) * _height(expr.exp)
    if isinstance(expr, sympy.exp) or expr is sympy.E:
        return 1.5 * _height(expr.as_base_exp()[1])
    return float(sum(map(_bits, expr.args)))


def _height(exponent: sympy.Expr) -> float:
    """About the largest factor by which an exponent can multiply the size of its base."""
    return float(2.0 ** min(64.0, magnitude(exponent.p) if exponent.is_Rational else _bits(exponent)))
