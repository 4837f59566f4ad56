"""This module derives a closed form with parameters, in names that stand for its roots and its one-step moments.

Partial fractions put every difference of roots into every coefficient, which is what makes a formula long. So the
transform N/(χ_1 ... χ_n) is first written as Σ a_j/(χ_1 ... χ_j), as in Newton's interpolation. Each a_j is then a
polynomial in the one-step moments, and often a single product of them. The order of the factors is chosen to make the
a_j short. Only then are residues taken, with names in place of the a_j and the roots.

With irrational roots, or many, N and each χ are defined once, and the residues are written in values such as χ'(λ).
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import factorial
from typing import NamedTuple

from cisexact.algebra.expressions.tree import Identifier, Node
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, total
from cisexact.algebra.numbers.polynomials import Coefficients, Irreducible, as_formula, polynomial
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.printing import trees
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent, polynomial_product, scaled
from cisexact.analysis.horizon.readable.classes import families
from cisexact.analysis.horizon.readable.names import SHORT, NamedValue, Names
from cisexact.analysis.horizon.readable.residues import ROOT, residue, taylor
from cisexact.analysis.horizon.readable.shapes import cheapest
from cisexact.progress import track

_LONGEST_IN_POLYNOMIAL, _LONGEST_COEFFICIENT, _LONGEST_ALONE = 9, 20, 70  # Sizes of what needs no name.
_MAX_ORDER, _MAX_FACTORS = 6, 4


class Residue(NamedTuple):
    """weight · base^k in names, summed over the roots of the polynomial ``head`` if there is one.

    The weight is a polynomial in k, whose plainest powers are those of k - ``offset``.
    """

    weight: Exact
    base: Exact
    head: Exact | None = None
    offset: int = 0


Fractions = list[list[Residue]]
"""A sequence as a sum of fractions, each with the terms of its residues."""


@dataclass(frozen=True, eq=False)
class _Factor:
    """``shown`` is in short names. Its ``root`` is ``scale`` times a root of the polynomial named ``head``, if any."""

    actual: Irreducible
    in_entries: Coefficients
    shown: Coefficients
    root: Exact
    head: Exact | None = None
    scale: Exact = ONE


def is_small(sequence: Recurrent) -> bool:
    """Whether it is quick to try each order of its factors."""
    return sequence.order - sequence.valid_from <= _MAX_ORDER and len(sequence.factors) <= _MAX_FACTORS


def derivations(sequence: Recurrent, names: Names, in_entries: Recurrent | None = None) -> Iterator[Fractions]:
    """Equal forms of the sequence for k ≥ 1. ``in_entries`` is the same sequence, computed from a matrix of names."""
    factors, first = _factors(sequence, names, in_entries), max(sequence.valid_from, 1)
    if not (order := sum(len(one.actual) - 1 for one in factors)):
        yield []
        return
    if not is_small(sequence):
        parts = [(_in_names(sequence.numerator, (), names, _LONGEST_IN_POLYNOMIAL), tuple(factors))]
        yield [_residues(_numerator(parts, factors, names), factors, sequence.valid_from, names)]
        return
    terms = sequence.terms(first + order)[first:]
    named = None if in_entries is None else in_entries.terms(first + order)[first:]
    # The recurrence run back by one step often gives 0, which is the natural start.
    below = polynomial_product(one.actual for one in factors)
    before = -total(a * b for a, b in zip(below[1:], terms, strict=True)) / below[0]
    starts = [(first, terms, named)] if before else []
    if not before or names.weight(before) <= names.weight(terms[0]):
        starts.insert(0, (first - 1, [before, *terms[:-1]], named and [names.rewritten(before), *named[:-1]]))
    is_plain = not any(one.head for one in factors)
    longest = _LONGEST_IN_POLYNOMIAL if not is_plain else _LONGEST_COEFFICIENT if order > 1 else _LONGEST_ALONE
    for offset, values, hints in starts:
        top = polynomial_product([below, values[::-1]])[order:]
        deep = (
            hints and polynomial_product([polynomial_product(one.in_entries for one in factors), hints[::-1]])[order:]
        )
        parts = _newton(factors, top, deep, names, longest)
        if is_plain:
            yield [_residues(above, under, offset, names) for above, under in parts]
        else:
            yield [_residues(_numerator(parts, factors, names), factors, offset, names)]


def _factors(sequence: Recurrent, names: Names, in_entries: Recurrent | None) -> list[_Factor]:
    """Each as often as it divides the annihilator."""
    known = {tuple(map(names.actual, factor)): factor for factor, _ in (in_entries.factors if in_entries else ())}
    family, found = families(factor for factor, _ in sequence.factors), []

    def shortest(factor: Irreducible) -> list[Exact]:
        rewritten = list(map(names.rewritten, factor))
        return [min(pair, key=names.size) for pair in zip(known.get(tuple(factor), rewritten), rewritten, strict=True)]

    for factor, power in sorted(sequence.factors, key=lambda pair: (len(pair[0]), names.size(pair[0][0]))):
        in_names = tuple(known.get(tuple(factor)) or map(names.rewritten, factor))
        if factor in family:
            head, scale = family[factor][0], names.rewritten(family[factor][1])
            falling = [names.abbreviated(x, "b", _LONGEST_IN_POLYNOMIAL) for x in shortest(head)[::-1]]
            node = trees.polynomial_in(ROOT, map(names.node, shown := falling[::-1]))
            name = names.define(NamedValue("χ", node, as_formula(shown, ROOT)))
            one = _Factor(factor, in_names, scaled(Irreducible(shown), scale), scale * variable(ROOT), name, scale)
        else:
            root = names.as_factor(-shortest(factor)[0], -factor[0], "L")
            one = _Factor(factor, in_names, (-root, ONE), root)
        found += [one] * power
    names.learn_differences(list({one.root: -one.actual[0] for one in found if one.head is None}.items()))
    return found


def _newton(
    factors: list[_Factor], top: Coefficients, deep: Sequence[Exact] | None, names: Names, longest: int
) -> list[tuple[Coefficients, tuple[_Factor, ...]]]:
    """The numerators a_j in names, each with the factors of its denominator. ``deep`` is ``top`` in the entries."""
    known: dict[tuple[_Factor, ...], tuple[float, tuple[_Factor, ...]]] = {(): (0, ())}

    def best(above: Coefficients, below: tuple[_Factor, ...]) -> tuple[float, tuple[_Factor, ...]]:
        """The order in which to divide. A quotient does not depend on that order, so few of them arise."""
        if below not in known:
            choices = []
            for last in dict.fromkeys(below):
                rest, left = _divided(above, last.actual)
                cost, order = best(rest, _without(below, last))
                cost += sum(names.weight(value) + 3 * len(set(below)) for value in left if value)
                choices.append((cost, (last, *order)))
            known[below] = min(choices, key=lambda choice: choice[0])
        return known[below]

    found, below = [], tuple(factors)
    for last in best(top, below)[1]:
        top, left = _divided(top, last.actual)
        deep, hints = _divided(deep, last.in_entries) if deep else ((), ())
        found += [(_in_names(left, hints, names, longest), below)] if left else []
        below = _without(below, last)
    return found


def _in_names(values: Coefficients, hints: Sequence[Exact], names: Names, longest: int) -> Coefficients:
    choices = ([names.rewritten(value), *hints[i : i + 1]] if value else [ZERO] for i, value in enumerate(values))
    return tuple(names.abbreviated(cheapest(pair, names.size), "n", longest) for pair in choices)


def _numerator(
    parts: list[tuple[Coefficients, tuple[_Factor, ...]]], factors: list[_Factor], names: Names
) -> Coefficients | Exact:
    """The numerator of the sum of the fractions: its name, or its coefficients if it is short."""

    def factor(one: _Factor) -> Node:
        return Identifier(str(one.head)) if one.head and one.scale == 1 else names.node(as_formula(one.shown, ROOT))

    nodes, values = [], []
    for above, below in parts:
        missing = Counter(factors) - Counter(below)
        powers = (trees.raised(factor(one), power) for one, power in missing.items())
        nodes.append(trees.multiplied([trees.polynomial_in(ROOT, map(names.node, above)), *powers]))
        values.append(polynomial_product([above, *(one.shown for one in missing.elements())]))
    if trees.size(node := trees.added(nodes[::-1])) <= SHORT and len(values) == 1:
        return values[0]
    return names.define(NamedValue("N", node, total(as_formula(one, ROOT) for one in values)))


def _residues(above: Coefficients | Exact, below: Sequence[_Factor], offset: int, names: Names) -> list[Residue]:
    """Those of x^(k - offset) · above / ∏ below, where ``above`` is a name or a list of coefficients."""

    def about(function: Coefficients | Exact, point: Exact, count: int) -> list[Exact]:
        if isinstance(function, tuple):
            return taylor(function, point, count)
        return [names.value(function, j, point) / factorial(j) for j in range(count)]

    def factor(one: _Factor, point: Exact, count: int) -> list[Exact]:
        values = about(one.head or tuple(one.shown), point / one.scale, count)
        return [value * one.scale ** (len(one.shown) - 1 - j) for j, value in enumerate(values)]

    found = []
    for own, count in track(Counter(below).items(), "Residues"):
        shifted = {one: factor(one, own.root, count + (one == own))[one == own :] for one in dict.fromkeys(below)}
        weight = residue(about(above, own.root, count), (shifted[one] for one in below), own.root, offset)
        found.append(Residue(weight, own.root, own.head, offset))
    return found


def _divided(above: Sequence[Exact], below: Coefficients) -> tuple[Coefficients, Coefficients]:
    times, left = divmod(polynomial(above, numeric=False), polynomial(below, numeric=False))
    return tuple(times.coeffs()), tuple(left.coeffs())


def _without(factors: tuple[_Factor, ...], one: _Factor) -> tuple[_Factor, ...]:
    place = factors.index(one)
    return factors[:place] + factors[place + 1 :]
