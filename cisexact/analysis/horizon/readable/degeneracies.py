"""This module finds the values of the parameters at which a readable formula divides by zero.

At each horizon the formula and the moment are the same rational function, so they agree wherever no divisor vanishes.
A power such as M^(T - 2) divides by its base at the first horizons.
"""

from collections.abc import Iterator

from cisexact.algebra.expressions.tree import Call, Identifier, Node, Power, Product, Sum
from cisexact.algebra.numbers.exact import ONE, RationalFunction, as_number
from cisexact.algebra.printing import trees
from cisexact.algebra.regions.region import Region
from cisexact.analysis.horizon.readable.checking import evaluated
from cisexact.analysis.horizon.readable.form import Degeneracy, Readable
from cisexact.analysis.horizon.readable.residues import INDEX, ROOT
from cisexact.analysis.horizon.special_cases import equations, resultant

_LONGEST_EQUATION = 40


def degenerate_cases(form: Readable, region: Region, first: int) -> tuple[Degeneracy, ...]:
    """Each that is not proved to lie outside the region: in the parameters where that is short, and else by name."""
    known = {one.name: one for one in form.definitions}
    seen, named = set[str](), dict[frozenset[Node | None], Degeneracy]()
    for pole in sorted(dict.fromkeys(_divisors(form, first)), key=lambda one: one.root_of is not None):
        assert pole.divisor is not None
        value, one = evaluated(pole.divisor, form.values), known.get(pole.divisor)
        if pole.root_of and isinstance(value, RationalFunction) and ROOT in value.parameters:
            condition = resultant(evaluated(pole.root_of, form.values), value, ROOT)
        elif _has_one_sign((one and one.value) or pole.divisor, form, region):
            continue
        else:
            condition, pole = value, pole._replace(root_of=None)
        texts = set[str]() if condition is None else set(equations([condition], region)) - seen
        seen |= texts
        if condition is None or any(len(text) > _LONGEST_EQUATION for text in texts):
            match one and one.shown:  # χ1(λ) at a root of χ2 is the same exception as χ2(λ) at a root of χ1.
                case Call(_, (function, Identifier(name)), "") if name == ROOT:
                    named.setdefault(frozenset([function, pole.root_of]), pole)
                case _:
                    named.setdefault(frozenset(pole[1:]), pole)
    short = sorted((len(text), text) for text in seen if len(text) <= _LONGEST_EQUATION)
    return (*(Degeneracy(text) for _, text in short), *named.values())


def _divisors(form: Readable, first: int) -> Iterator[Degeneracy]:
    """Each sum or name that is divided by, with the polynomial of the sum over roots that it stands in."""
    known, entered = {one.name: one for one in form.definitions}, set[tuple[Node, Node | None, bool]]()

    def within(node: Node, k: int, roots: Node | None, is_below: bool) -> Iterator[Degeneracy]:
        parts: list[tuple[Node, bool]] = []
        match node:
            case Identifier() if node in known and (value := known[node].value):
                is_whole = isinstance(value, Sum) or known[node].shown is not None
                yield from [Degeneracy("", node, roots)] * (is_below and is_whole)
                parts = [(value, is_below and not is_whole)] * ((node, roots, is_below) not in entered)
                entered.add((node, roots, is_below))
            case Identifier() | Sum():
                yield from [Degeneracy("", node, roots)] * is_below
                parts = [(one, False) for one in (*node.added, *node.subtracted)] if isinstance(node, Sum) else []
            case Product(above, below):
                parts = [*((one, is_below) for one in above), *((one, True) for one in below)]
            case Power(base, exponent):
                parts = [(base, is_below or as_number(evaluated(exponent, {INDEX: k * ONE})) < 0)]
            case Call("RootSum", (roots, Call(_, (_, body)))):
                parts = [(roots, False), (body, False)]
        for part, is_divisor in parts:
            yield from within(part, k, roots, is_divisor)

    for horizons, mean, variance, *_ in form.cases:
        least = -((horizons.offset - first) // horizons.modulus)
        yield from (pole for node in (mean, variance) if node for pole in within(node, least, None, False))


def _has_one_sign(node: Node, form: Readable, region: Region) -> bool:
    """As a short sum of squares has, which the signs of its factors do not show."""
    if trees.size(node) > _LONGEST_EQUATION:
        return False
    signs = {region.sign(evaluated(part, form.values)) for part in trees.summands(node)}
    return signs <= {">", ">="} and ">" in signs
