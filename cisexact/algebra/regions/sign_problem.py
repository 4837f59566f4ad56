"""A question about signs of rational functions: do all clauses hold wherever the domain's conditions do?"""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz, fmpz_mpoly

from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.numbers.factoring import factor
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.regions.ranges import Range

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
    "!=": operator.ne,
}


class Atom(NamedTuple):
    """``value`` is defined, and ``value relation 0``."""

    value: Exact
    relation: str

    def holds_at(self, point: Mapping[str, fmpq]) -> bool:
        value = self.value
        if isinstance(value, RationalFunction):
            above, below = (_evaluated(part, value.names, point) for part in (value.numerator, value.denominator))
            return bool(below) and COMPARISONS[self.relation](above * below, 0)
        return bool(COMPARISONS[self.relation](value, 0))


@dataclass(frozen=True)
class SignProblem:
    """A clause holds if any of its atoms does."""

    ranges: Mapping[str, Range]
    domain: tuple[Atom, ...]
    clauses: tuple[tuple[Atom, ...], ...]

    @property
    def symbols(self) -> dict[str, str]:
        """The parameters' names in SMT-LIB, kept apart from its own words."""
        return {name: f"x_{name}" if name.isascii() else f"x{i}" for i, name in enumerate(self.ranges)}

    @property
    def bounds(self) -> tuple[Atom, ...]:
        """The ranges, as atoms."""
        found = []
        for name, one in self.ranges.items():
            found += [] if one.lower is None else [Atom(variable(name) - one.lower, ">=" if one.lower_closed else ">")]
            found += [] if one.upper is None else [Atom(variable(name) - one.upper, "<=" if one.upper_closed else "<")]
        return tuple(found)

    def contains(self, point: Mapping[str, fmpq]) -> bool:
        inside = all(point[name] in allowed for name, allowed in self.ranges.items())
        return inside and all(atom.holds_at(point) for atom in self.domain)

    def fails_at(self, point: Mapping[str, fmpq]) -> bool:
        return self.contains(point) and not all(any(atom.holds_at(point) for atom in one) for one in self.clauses)

    def smtlib(self) -> str:
        """Standard SMT-LIB 2 that is unsatisfiable exactly when the clauses hold on the whole domain."""
        symbols = self.symbols
        lines = ["; unsat means that the statement is true on the whole domain.", "(set-logic QF_NRA)"]
        lines += [f"(declare-fun {symbol} () Real) ; {name!a}" for name, symbol in symbols.items()]
        lines += [f"(assert {bound})" for name, one in self.ranges.items() for bound in _bounds(symbols[name], one)]
        lines += [f"(assert {_atom(atom, symbols)})" for atom in self.domain]
        clauses = [_applied("or", [_atom(atom, symbols) for atom in one], "false") for one in self.clauses]
        return "\n".join([*lines, f"(assert (not {_applied('and', clauses, 'true')}))", "(check-sat)", ""])


def value_at(value: Exact, point: Mapping[str, fmpq]) -> fmpq:
    """As `RationalFunction.at` with every parameter given, and far quicker."""
    if not isinstance(value, RationalFunction):
        return value
    return _evaluated(value.numerator, value.names, point) / _evaluated(value.denominator, value.names, point)


def _evaluated(polynomial: fmpz_mpoly, names: tuple[str, ...], point: Mapping[str, fmpq]) -> fmpq:
    ring = fmpq_mpoly_ctx.get(polynomial.context().names(), "lex")
    return fmpq_mpoly(polynomial, ring)(*(point.get(name, fmpq(0)) for name in names))


def _bounds(symbol: str, allowed: Range) -> Iterator[str]:
    if allowed.lower is not None:
        yield f"({'>=' if allowed.lower_closed else '>'} {symbol} {_number(allowed.lower)})"
    if allowed.upper is not None:
        yield f"({'<=' if allowed.upper_closed else '<'} {symbol} {_number(allowed.upper)})"


def _atom(atom: Atom, symbols: Mapping[str, str]) -> str:
    """A quotient has the sign of the product of its factors, if those of the denominator are not 0."""
    if not isinstance(atom.value, RationalFunction):
        return "true" if atom.holds_at({}) else "false"
    number, factors = factor(atom.value)
    variables = [symbols.get(name, "0") for name in atom.value.names]
    texts = [(_polynomial(part, variables), power) for part, power in factors]
    parts = [text for text, power in texts for _ in range(2 - power % 2)]
    product = _applied("*", parts if number > 0 else ["(- 1)", *parts], "1")
    relation = {"==": "=", "!=": "distinct"}.get(atom.relation, atom.relation)
    defined = [f"(distinct {text} 0)" for text, power in texts if power < 0]
    return _applied("and", [*defined, f"({relation} {product} 0)"], "true")


def _polynomial(polynomial: fmpz_mpoly, variables: list[str]) -> str:
    terms = []
    for exponents, coefficient in polynomial.terms():
        powers = [name for name, power in zip(variables, exponents, strict=True) for _ in range(power)]
        terms.append(_applied("*", powers if coefficient == 1 else [_number(coefficient), *powers], "1"))
    return _applied("+", terms, "0")


def _number(value: fmpq | fmpz) -> str:
    value = fmpq(value)
    text = str(abs(value.p)) if value.q == 1 else f"(/ {abs(value.p)} {value.q})"
    return f"(- {text})" if value < 0 else text


def _applied(function: str, arguments: list[str], empty: str) -> str:
    return f"({function} {' '.join(arguments)})" if len(arguments) > 1 else arguments[0] if arguments else empty
