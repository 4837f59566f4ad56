"""This module writes a numeric variance's dominant terms, exactly and in decimals, with the rest as O(rate^T).

A short number stands in the formula, a longer one is defined below it, and one of hundreds of digits is shown by its
first digits. Each digit that is followed by dots is proved.
"""

from collections.abc import Iterable
from typing import NamedTuple

from flint import fmpq

from cisexact.algebra.balls.enclosure import DecimalBound, Enclosure
from cisexact.algebra.expressions.evaluation import Evaluator
from cisexact.algebra.expressions.tree import Call, Identifier, Node, Numeral, Power, Product, Sum, nodes_of
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.decimals import decimal_text, split_decimal
from cisexact.algebra.numbers.exact import ONE, ZERO, as_number, bit_size, to_exact
from cisexact.algebra.numbers.polynomials import Irreducible, as_formula
from cisexact.algebra.numbers.roots import ends, real_balls
from cisexact.algebra.printing import trees
from cisexact.algebra.printing.trees import added, decimal, number, polynomial_in, size
from cisexact.algebra.sequences.expansions import Expansion
from cisexact.algebra.sequences.recurrences.modes import Mode, Share, mode, root_radius, shares
from cisexact.algebra.sequences.recurrences.recurrent import ROOT_ONE, Recurrent
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.readable import numeric
from cisexact.analysis.horizon.readable.checking import evaluated, is_equal
from cisexact.analysis.horizon.readable.classes import Class, residue_classes
from cisexact.analysis.horizon.readable.form import Defined, ExactForms, Readable, ResidueCase
from cisexact.analysis.horizon.readable.residues import INDEX, ROOT
from cisexact.errors import NoAnswerError

_PLAIN, _INLINE, _WHOLE, _DEFINED = 5, 24, 70, 300  # Sizes: of a number that needs no decimal, of one that needs no
# name, of a formula that is not cut, and of a definition that is written out.
_EXACT_BITS = 4_000  # Of a polynomial whose weights are worth finding exactly.
_DIGITS, _ROUNDED_DIGITS, _FINE_DIGITS = 10, 6, 24
_TOLERANCE = fmpq(1, 1000)  # Of what rounding may change in the line of decimals.


class _Pair(NamedTuple):
    """A formula, and the same in decimals, with more digits than will be shown."""

    exact: Node
    rounded: Node


def brief_form(moments: ExactForms, expansions: Iterable[Expansion] | None, taken: frozenset[str]) -> Readable | None:
    """From the ``expansions``, where the variance has no closed form. None if no one real root is the largest.

    No name is one of those ``taken``. Raises `NoAnswerError` if the check fails.
    """
    writer, cases, mean = _Writer(), [], moments.mean
    if expansions is None:
        for horizons in residue_classes(mean, moments.variance):
            if (terms := writer.sequence(moments.variance, horizons)) is None:
                return None
            cases.append(_case(horizons, writer.mean(mean, horizons), *terms))
    for one in expansions or ():
        horizons = Class(one.modulus, one.residue and one.residue - one.modulus)
        case = _case(horizons, writer.mean(mean, Class(1, 0)), writer.expansion(one), None)
        cases.append(case.replaced({Identifier(INDEX): Identifier("T")}))
    return writer.finished(cases, taken)


def _case(horizons: Class, mean: Node | None, whole: _Pair, leading: Node | None) -> ResidueCase:
    numbers = (one for one in nodes_of(whole.exact) if isinstance(one, Identifier | Numeral))
    is_plain = all(
        one.name in (INDEX, "T") if isinstance(one, Identifier) else abs(one.value.height_bits()) < 7 for one in numbers
    )
    decimals = None if is_plain or trees.calls(whole.exact, "RootSum") else _in_decimals(whole.rounded)
    return ResidueCase(horizons, mean, whole.exact, leading, decimals)


def _in_decimals(fine: Node) -> Node | None:
    """With few digits, or more where terms cancel or a root is near 1. None if even those would be another sequence."""
    bases = [_at(one.base, 0) for one in nodes_of(fine) if isinstance(one, Power) and one.exponent == Identifier(INDEX)]
    values = {k: _at(fine, k) for k in (1, 2, 3)}
    allowed = _TOLERANCE * max(map(abs, values.values()))
    for digits in (_ROUNDED_DIGITS, _DIGITS):
        short = _shortened(fine, digits)
        if all(abs(_at(short, k) - value) <= allowed for k, value in values.items()) and all(
            abs(_at(_rounded(x, digits + 2), 0) - x) < _TOLERANCE * abs(abs(x) - 1) for x in bases if x != -1
        ):
            return short
    return None


def _shortened(node: Node, digits: int) -> Node:
    """A base keeps two digits more, since its error grows with the horizon."""
    match node:
        case Call("decimal"):
            return _rounded(_at(node, 0), digits)
        case Sum(terms, less):
            return Sum(*(tuple(_shortened(one, digits) for one in side) for side in (terms, less)))
        case Product(factors, divisors):
            return trees.multiplied((_shortened(one, digits) for one in factors), divisors)
        case Power(base, exponent):
            return Power(_shortened(base, digits + 2), exponent)
    return node


def _at(node: Node, k: int) -> fmpq:
    """A formula in decimals, at one value of the index."""
    value: fmpq = Evaluator({INDEX: k}, _decimal_value).evaluate(node)
    return value


def _decimal_value(node: Call, _arguments: object) -> fmpq:
    significand, exponent = split_decimal(node.text)
    return significand * fmpq(10) ** exponent


class _Writer(numeric.TermWriter):
    """Writes the dominant terms, with names for long numbers and for roots."""

    def mean(self, mean: Sequence, horizons: Class) -> Node | None:
        if not mean.is_exact:
            return None
        if terms := self.sequence(mean, horizons):
            return terms[0].exact
        return self.checked(horizons.of(mean).recurrent())

    def sequence(self, sequence: Sequence, horizons: Class) -> tuple[_Pair, Node | None] | None:
        """The terms, and the leading one."""
        parts = horizons.of(sequence).parts
        if not any(value.factors for value in parts.values()):
            return _Pair(trees.ZERO, trees.ZERO), None
        if (found := numeric.dominant(parts, horizons.modulus)) is None:
            return None
        kept, rest = found.kept, [] if found.rate is None else [numeric.order_of(found.rate)]
        if (
            len(parts) == 1
            and all(len(factor) == 2 for factor in found.main.powers)
            and size(self.whole(found.main)) <= _WHOLE
        ):
            others = (one for one in shares(found.main, numeric.BITS) if one not in kept)
            kept, rest = [*kept, *sorted(others, key=lambda one: -abs(as_number(one.factor[0])))], []
        terms = [self._share(found.main, one) for one in kept]
        return _joined([term for term, _ in terms], rest), terms[0][1]

    def checked(self, sequence: Recurrent) -> Node:
        """`whole`, once it is proved equal to the sequence."""
        plain = numeric.TermWriter()
        form = plain.finished([ResidueCase(Class(1, 0), None, plain.whole(sequence))], frozenset())
        if not is_equal(form.cases[0].variance, form.values, sequence):
            raise NoAnswerError("the readable form differs from the exact one")
        return self.whole(sequence)

    def expansion(self, one: Expansion) -> _Pair:
        terms = []
        for own, places in sorted(
            one.exponentials, key=lambda pair: ends(root_radius([pair.mode.factor], 64)), reverse=True
        ):
            if places is None:
                terms.append(_Pair(*[self.summed(own.factor, numeric.mode_term(own))] * 2))
            terms += [self._mode(own, at)[0] for at in reversed(places or ())]
        terms.append(self._mode(Mode(ROOT_ONE, tuple((value,) if value else () for value in one.polynomial)), 0)[0])
        terms.append(self._enclosed(one.constant))
        rest = [numeric.order_of(as_number(to_exact(one.rate)))] if one.coefficient else []
        return _joined(terms, rest)

    def _share(self, main: Recurrent, one: Share) -> tuple[_Pair, Node]:
        bounds = [ends(weight.real) for weight in one.weights]
        is_large = len(one.factor) > 2 and sum(map(bit_size, main.annihilator)) > _EXACT_BITS
        if is_large and all(digits := [_first_digits(*pair) for pair in bounds]):
            weights = [_Pair(decimal(text or ""), _rounded(low)) for text, (low, _) in zip(digits, bounds, strict=True)]
            return _term(weights, self._root(one.factor, one.place))
        return self._mode(mode(main, one.factor), one.place)

    def _mode(self, own: Mode, place: int) -> tuple[_Pair, Node]:
        """The term of one real root. Each of its weights is checked to be that of the mode."""
        base, root = self._root(own.factor, place), Algebraic(own.factor, place)
        name = base.exact.name if isinstance(base.exact, Identifier) else ROOT
        bounds = [numeric.root_bounds(part, root) for part in own.coefficients]
        nodes = [numeric.in_root(part, name) for part in own.coefficients]
        if [evaluated(node, {}) for node in nodes] != [as_formula(part, name) for part in own.coefficients]:
            raise NoAnswerError("the readable form differs from the exact one")
        pairs = zip(nodes[::-1], bounds[::-1], strict=True)
        return _term([self._constant(node, *pair) for node, pair in pairs][::-1], base)

    def _constant(self, node: Node, low: fmpq, high: fmpq) -> _Pair:
        if size(node) <= _INLINE:
            return _Pair(node, _rounded(low))
        if low < 0:
            return _Pair(*map(trees.negated, self._constant(trees.negated(node), -high, -low)))
        if size(node) > _DEFINED and (digits := _first_digits(low, high)):
            return _Pair(decimal(digits), _rounded(low))
        return _Pair(
            self.define("c", node, Defined(node, trees.without_sign(node), decimal=_rounded(low, _DIGITS))),
            _rounded(low),
        )

    def _root(self, factor: Irreducible, place: int) -> _Pair:
        root = Algebraic(factor, place)
        rounded, value = decimal(root.decimal(_FINE_DIGITS)), decimal(root.decimal(_DIGITS + 5))
        if root.rational is not None:
            if size(node := number(root.rational)) <= _INLINE:
                return _Pair(node, rounded)
            return _Pair(
                self.define("λ", root, Defined(node, node if size(node) <= _DEFINED else None, "", value)), rounded
            )
        if size(polynomial := numeric.characteristic(factor)) > _DEFINED:
            values = map(as_number, factor)
            polynomial = polynomial_in(
                ROOT, (decimal(_first_digits(x, x) or "") if x not in (0, 1) else number(x) for x in values)
            )
        name = self.define("χ", factor, Defined(polynomial, polynomial))
        count = len(real_balls(factor, 64))
        which = (
            "the largest real root of" if place == count - 1 else f"real root {place + 1} of {count}, from below, of"
        )
        return _Pair(self.define("λ", root, Defined(value, None, which, value, name)), rounded)

    def _enclosed(self, constant: Enclosure) -> _Pair:
        low, high = map(_value, (constant.lower, constant.upper))
        if digits := _first_digits(low, high):
            return _Pair(decimal(digits) if low else trees.ZERO, _rounded(low))
        middle = decimal(decimal_text(ZERO if low <= 0 <= high else (low + high) / 2, _DIGITS))
        return _Pair(self.define("c", constant, Defined(middle, None, "", middle)), middle)


def _term(weights: list[_Pair], base: _Pair) -> tuple[_Pair, Node]:
    """(Σ weights[j] k^j) · base^k, and its part of the highest degree."""
    unit = base.exact == trees.ONE
    exact, rounded = [one.exact for one in weights], [one.rounded for one in weights]
    top = [trees.ZERO] * (len(exact) - 1) + exact[-1:]
    whole = _Pair(numeric.term(exact, base.exact), numeric.term(rounded, trees.ONE if unit else base.rounded))
    return whole, numeric.term(top, base.exact)


def _joined(terms: list[_Pair], rest: list[Node]) -> _Pair:
    return _Pair(added([*(one.exact for one in terms), *rest]), added(one.rounded for one in terms))


def _rounded(value: fmpq, digits: int = _FINE_DIGITS) -> Node:
    return number(value) if value in (ZERO, ONE, -ONE) else decimal(decimal_text(value, digits))


def _value(bound: DecimalBound) -> fmpq:
    return bound.significand * fmpq(10) ** bound.exponent


def _first_digits(low: fmpq, high: fmpq) -> str | None:
    """The digits that every number between the two starts with, and dots unless there are no more."""
    towards_zero = [decimal_text(end, _DIGITS, "down" if end > 0 else "up") for end in (low, high)]
    if towards_zero[0] != towards_zero[1]:
        return None
    if decimal_text(low, _DIGITS, "down") == decimal_text(high, _DIGITS, "up"):
        return towards_zero[0]
    mantissa, mark, exponent = towards_zero[0].partition("e")
    missing = _DIGITS - len(mantissa.replace(".", "").lstrip("-0"))
    return f"{mantissa}{'.' * ('.' not in mantissa)}{'0' * missing}...{mark}{exponent}".replace("....", "...")
