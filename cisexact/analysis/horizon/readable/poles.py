"""The values of the parameters at which a readable formula divides by zero.

At each horizon the formula and the moment are the same rational function, so they agree wherever no divisor vanishes.
A power such as M^(T - 2) divides by its base at the first horizons.
"""

from collections.abc import Iterator

from cisexact.algebra.expressions.tree import Call, Name, Node, Power, Product, Sum
from cisexact.algebra.numbers.exact import ONE, RationalFunction
from cisexact.algebra.numbers.polynomials import as_number
from cisexact.algebra.printing import trees
from cisexact.algebra.regions.region import Region
from cisexact.analysis.horizon.readable.checking import evaluated
from cisexact.analysis.horizon.readable.form import Pole, Readable
from cisexact.analysis.horizon.readable.residues import INDEX, ROOT
from cisexact.analysis.horizon.special_cases import equations, resultant

_LONGEST_EQUATION = 40


def exceptions(form: Readable, region: Region, first: int) -> tuple[Pole, ...]:
    """Each that is not proved to lie outside the region: in the parameters where that is short, and else by name."""
    values, known = form.values, {one.name: one for one in form.definitions}

    def divisors(node: Node, k: int, roots: Node | None, is_below: bool) -> Iterator[tuple[Node, Node | None]]:
        match node:
            case Name() if node in known and (value := known[node].value):
                if is_below and (isinstance(value, Sum) or known[node].shown):
                    yield node, roots
                    is_below = False
                yield from divisors(value, k, roots, is_below)
            case Product(above, below):
                yield from (x for one in above for x in divisors(one, k, roots, is_below))
                yield from (x for one in below for x in divisors(one, k, roots, True))
            case Power(base, exponent):
                is_negative = as_number(evaluated(exponent, {INDEX: k * ONE})) < 0
                yield from divisors(base, k, roots, is_below or is_negative)
            case Call("RootSum", (polynomial, Call(_, (_, body)))):
                yield from (x for one in (polynomial, body) for x in divisors(one, k, polynomial, False))
            case Sum() | Name():
                yield from [(node, roots)] * is_below
                parts = (*node.added, *node.subtracted) if isinstance(node, Sum) else ()
                yield from (x for one in parts for x in divisors(one, k, roots, False))

    def has_one_sign(node: Node) -> bool:
        """As a sum of squares has, which the signs of its factors do not show."""
        parts = trees.terms_of(known[node].value or node) if node in known else trees.terms_of(node)
        signs = {region.sign(evaluated(part, values)) for part in parts}
        return signs <= {">", ">="} and ">" in signs

    found: dict[frozenset[Node], tuple[Node, Node | None]] = {}
    for horizons, *nodes in (case[:3] for case in form.cases):
        least = -((horizons.offset - first) // horizons.modulus)
        for node, roots in (x for one in nodes if isinstance(one, Node) for x in divisors(one, least, None, False)):
            value, shown = evaluated(node, values), known[node].shown if node in known else None
            if not (roots and isinstance(value, RationalFunction) and ROOT in value.parameters):
                found.setdefault(frozenset([node]), (node, None))
            else:  # χ1(λ) at a root of χ2 is the same exception as χ2(λ) at a root of χ1.
                is_plain = isinstance(shown, Call) and not shown.text and shown.arguments[1] == Name(ROOT)
                key = shown.arguments[0] if isinstance(shown, Call) and is_plain else node
                found.setdefault(frozenset([key, roots]), (node, roots))
    short, named, seen = set[str](), [], set[str]()
    for node, roots in sorted(found.values(), key=lambda pair: pair[1] is not None):
        value = evaluated(node, values)
        condition = value if roots is None else resultant(evaluated(roots, values), value, ROOT)
        texts = None if condition is None else set(equations([condition], region)) - seen
        if texts is not None and (not texts or (roots is None and has_one_sign(node))):
            continue
        seen |= texts or set()
        short |= {text for text in texts or () if len(text) <= _LONGEST_EQUATION}
        named += [] if texts is not None and texts <= short else [Pole("", node, roots)]
    return (*map(Pole, sorted(short, key=lambda text: (len(text), text))), *named)
