"""Questions about signs are written in SMT-LIB 2, the language that solvers of real arithmetic read."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from flint import fmpq, fmpz, fmpz_mpoly

from cisexact.algebra.numbers.exact import RationalFunction
from cisexact.algebra.numbers.factoring import factor
from cisexact.algebra.regions.conditions import Clause, Condition


class Implication(NamedTuple):
    """Wherever all of ``domain`` holds, so does each of ``clauses``."""

    domain: tuple[Condition, ...]
    clauses: tuple[Clause, ...]

    def fails_at(self, point: Mapping[str, fmpq]) -> bool:
        inside = all(condition.holds_at(point) for condition in self.domain)
        return inside and not all(any(condition.holds_at(point) for condition in one) for one in self.clauses)


def symbols_for(names: Iterable[str]) -> dict[str, str]:
    """The parameters' names in SMT-LIB, kept apart from its own words."""
    return {name: f"x_{name}" if name.isascii() and name.isidentifier() else f"x{i}" for i, name in enumerate(names)}


def smtlib(names: Iterable[str], parts: Sequence[Implication], comments: Iterable[str] = ()) -> str:
    """Standard SMT-LIB 2 that is unsatisfiable exactly when each implication holds."""
    symbols = symbols_for(names)
    lines = ["; unsat means that the statement is true on the whole domain."]
    lines += [f"; {ascii(comment)[1:-1]}" for comment in comments]  # Escaped, so that no text leaves its line.
    lines += ["(set-logic QF_NRA)", *(f"(declare-fun {x} () Real) ; {name!a}" for name, x in symbols.items())]
    failures = []
    for domain, clauses in parts:
        holding = [_applied("or", [_condition(one, symbols) for one in clause], "false") for clause in clauses]
        failing = f"(not {_applied('and', holding, 'true')})"
        failures.append(_applied("and", [*(_condition(one, symbols) for one in domain), failing], "true"))
    return "\n".join([*lines, f"(assert {_applied('or', failures, 'false')})", "(check-sat)", ""])


def _condition(condition: Condition, symbols: Mapping[str, str]) -> str:
    """A quotient has the sign of the product of its factors, if those of the denominator are not 0."""
    if not isinstance(condition.value, RationalFunction):
        return "true" if condition.holds_at({}) else "false"
    number, factors = factor(condition.value)
    variables = [symbols.get(name, "0") for name in condition.value.names]
    texts = [(_polynomial(part, variables), power) for part, power in factors]
    parts = [text for text, power in texts for _ in range(2 - power % 2)]
    product = _applied("*", parts if number > 0 else ["(- 1)", *parts], "1")
    relation = {"==": "=", "!=": "distinct"}.get(condition.relation, condition.relation)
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
