"""A formula is built here as a tree whose terms keep their order, and is written as text or as LaTeX.

SymPy sorts and merges what it prints. A formula for people has been arranged on purpose, so it is built from the nodes
of the expression parser and written as it stands. A negative term is the negation ``Sum((), (term,))``.
"""

from collections.abc import Iterable, Mapping
from operator import is_

from flint import fmpq

from cisexact.algebra.expressions.tree import Call, Identifier, Node, Numeral, Power, Product, Sum, children, nodes_of

ZERO, ONE = Numeral(fmpq(0)), Numeral(fmpq(1))


def number(value: fmpq | int) -> Node:
    return negated(Numeral(fmpq(-value))) if value < 0 else Numeral(fmpq(value))


def decimal(text: str) -> Node:
    """A number that is written as this decimal."""
    return negated(decimal(text[1:])) if text.startswith("-") else Call("decimal", text=text)


def negated(node: Node) -> Node:
    return node if node == ZERO else _unsigned(node)[1] if is_negative(node) else Sum((), (node,))


def without_sign(node: Node) -> Node:
    """(p - q)/q for -(q - p)/q."""
    if is_negative(node) and isinstance(product := negated(node), Product):
        for part in product.factors:
            if isinstance(part, Sum) and is_negative(part.added[-1]):
                flipped = added(map(negated, part.added[::-1]))
                return multiplied((flipped if one is part else one for one in product.factors), product.divisors)
    return node


def is_negative(node: Node) -> bool:
    return isinstance(node, Sum) and not node.added


def summands(node: Node) -> tuple[Node, ...]:
    return node.added if isinstance(node, Sum) and node.added else () if node == ZERO else (node,)


def added(terms: Iterable[Node]) -> Node:
    flat: list[Node] = []
    for term in terms:
        negative, bare = _unsigned(term)
        flat += map(negated, summands(bare)) if negative else summands(bare)
    return Sum(tuple(flat)) if len(flat) > 1 else flat[0] if flat else ZERO


def multiplied(factors: Iterable[Node], divisors: Iterable[Node] = ()) -> Node:
    """One product, with its numbers and signs gathered in front."""
    scale, pending = fmpq(1), [*((one, 0) for one in factors), *((one, 1) for one in divisors)][::-1]
    sides: tuple[list[Node], list[Node]] = [], []
    while pending:
        signed, side = pending.pop()
        negative, node = _unsigned(signed)
        scale = -scale if negative else scale
        if isinstance(node, Numeral):
            scale = scale / node.value if side else scale * node.value
        elif isinstance(node, Product):
            pending += [*((one, side) for one in node.factors), *((one, 1 - side) for one in node.divisors)][::-1]
        else:
            sides[side].append(node)
    if not scale or not any(sides):
        return number(scale)
    above = [Numeral(fmpq(abs(scale.p)))] * (abs(scale.p) != 1 or not sides[0]) + sides[0]
    below = [Numeral(fmpq(scale.q))] * (scale.q != 1) + sides[1]
    whole = Product(tuple(above), tuple(below)) if below or len(above) > 1 else above[0]
    return negated(whole) if scale < 0 else whole


def raised(base: Node, exponent: Node | int) -> Node:
    power = number(exponent) if isinstance(exponent, int) else exponent
    return ONE if power == ZERO or base == ONE else base if power == ONE else Power(base, power)


def polynomial_in(unknown: str, coefficients: Iterable[Node]) -> Node:
    """The coefficients are given from the constant up, and written from the highest power down."""
    return added([multiplied([one, raised(Identifier(unknown), i)]) for i, one in enumerate(coefficients)][::-1])


def calls(node: Node, name: str) -> list[Call]:
    return [one for one in nodes_of(node) if isinstance(one, Call) and one.name == name]


def root_sum(polynomial: Node, root: str, body: Node) -> Node:
    """The sum of ``body`` over the values of ``root`` at which the polynomial is 0."""
    negative, summand = _unsigned(body)
    found = Call("RootSum", (polynomial, Call("Lambda", (Identifier(root), summand))))
    return negated(found) if negative else found


def replaced(node: Node, images: Mapping[Node, Node]) -> Node:
    """The tree with some of its names replaced, and its sums and products flat again."""
    if isinstance(node, Identifier):
        return images.get(node, node)
    if not (images and (old := children(node))):
        return node
    new = [replaced(one, images) for one in old]
    if all(map(is_, new, old)):
        return node
    match node:
        case Sum(terms, _):
            return added([*new[: len(terms)], *map(negated, new[len(terms) :])]) if terms else negated(new[0])
        case Product(factors, _):
            return _merged(multiplied(new[: len(factors)], new[len(factors) :]))
        case Power(base, _):
            below, above = new
            if isinstance(base, Identifier) and isinstance(below, Product) and isinstance(above, Numeral):
                return multiplied(
                    *([_power(one, above.value) for one in side] for side in (below.factors, below.divisors))
                )
            return Power(below, above)
        case Call(name, _, label):
            return Call(name, tuple(new), label)
    return node


def size(node: Node) -> int:
    """About how many marks a reader has to take in."""
    return sum(map(_marks, nodes_of(node)))


def text(node: Node) -> str:
    """SymPy's notation. Decimals, ``O`` and the roots of a named polynomial are for people only."""
    match node:
        case Numeral(value):
            return str(value)
        case Identifier(name):
            return name
        case Sum():
            return _signed_sum((negative, _in_text(one, Sum)) for negative, one in _terms(node))
        case Product(factors, divisors):
            above, below = ("*".join(_in_text(one, Sum) for one in side) for side in (factors, divisors))
            return above if not divisors else f"{above}/{below}" if len(divisors) == 1 else f"{above}/({below})"
        case Power(base, exponent):
            return "**".join(text(one) if _is_atom(one) else f"({text(one)})" for one in (base, exponent))
        case Call("decimal", _, digits):
            return digits
        case Call("RootSum", (Call("of") as polynomial, Call(_, (_, body)))):
            return f"Σ_{{{text(polynomial)}=0}} [{text(body)}]"
        case Call("of", (function, argument), primes):
            return f"{text(function)}{primes}({text(argument)})"
        case Call(name, arguments):
            return f"{name}({', '.join(map(text, arguments))})"


def latex(node: Node, names: Mapping[str, str]) -> str:
    """For math mode, given the LaTeX of each name."""
    match node:
        case Numeral(value):
            return str(value) if value.q == 1 else rf"\frac{{{value.p}}}{{{value.q}}}"
        case Identifier(name):
            return names[name]
        case Sum():
            return _signed_sum((negative, _in_latex(one, names)) for negative, one in _terms(node))
        case Product(factors, divisors):
            # A fraction within a fraction is hard to read, so what is tall stands after it.
            tall = [one for one in factors if not divisors or _is_tall(one)]
            low = [one for one in factors if one not in tall] or [ONE]
            sides = (latex(one[0], names) if len(one) == 1 else _row(one, names) for one in (low, list(divisors)))
            return ((r"\frac{{{}}}{{{}}} ".format(*sides) if divisors else "") + _row(tall, names)).strip()
        case Power(base, exponent):
            below = latex(base, names)
            return rf"{below if _is_atom(base) else _round(below)}^{{{latex(exponent, names)}}}"
        case Call("decimal", _, digits):
            return decimal_latex(digits)
        case Call("RootSum", (polynomial, Call(_, (_, body)))):
            inner = latex(body, names)
            return rf"\sum_{{{latex(polynomial, names)} = 0}} {_round(inner) if isinstance(body, Sum) else inner}"
        case Call("of", (function, argument), primes):
            inner, marks = latex(argument, names), "^{" + r"\prime" * len(primes) + "}" if primes else ""
            return latex(function, names) + marks + (_round(inner) if _is_tall(argument) else f"({inner})")
        case Call(name, arguments):
            return name + _round(", ".join(latex(one, names) for one in arguments))


def decimal_latex(digits: str) -> str:
    mantissa, _, exponent = digits.replace("...", r"\ldots").partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa


def _unsigned(node: Node) -> tuple[bool, Node]:
    return (True, node.subtracted[0]) if isinstance(node, Sum) and not node.added else (False, node)


def _power(base: Node, exponent: fmpq) -> Node:
    return Numeral(base.value ** int(exponent.p)) if isinstance(base, Numeral) else Power(base, Numeral(exponent))


def _merged(node: Node) -> Node:
    """A product with each repeated factor written once, as a power."""
    negative, product = _unsigned(node)
    if not isinstance(product, Product):
        return node
    bases, powers = list[Node](), list[fmpq]()
    for sign, factor in (*((1, one) for one in product.factors), *((-1, one) for one in product.divisors)):
        base, power = factor, fmpq(1)
        if isinstance(factor, Power) and isinstance(factor.exponent, Numeral):
            base, power = factor.base, factor.exponent.value
        if base not in bases:
            bases, powers = [*bases, base], [*powers, fmpq(0)]
        powers[bases.index(base)] += sign * power
    pairs = list(zip(bases, powers, strict=True))
    above, below = ([raised(x, Numeral(k * sign)) for x, k in pairs if k * sign > 0] for sign in (1, -1))
    return multiplied([number(-1 if negative else 1), *above], below)


def _terms(node: Sum) -> list[tuple[bool, Node]]:
    return [*map(_unsigned, node.added), *((True, one) for one in node.subtracted)]


def _signed_sum(terms: Iterable[tuple[bool, str]]) -> str:
    whole = "".join((" - " if negative else " + ") + term for negative, term in terms)
    return "-" * whole.startswith(" -") + whole[3:]


def _marks(node: Node) -> int:
    match node:
        case Numeral(value):
            return 1 + (value.p.bit_length() + value.q.bit_length()) * 3 // 10 + (value.q != 1)
        case Sum(terms, subtracted):
            return len(terms) + len(subtracted) if terms else 0
        case Product(_, divisors):
            return int(bool(divisors))
    return int(not isinstance(node, Power))


def _is_atom(node: Node) -> bool:
    if isinstance(node, Call):
        return node.name != "RootSum" and "e" not in node.text
    return isinstance(node, Identifier) or (isinstance(node, Numeral) and node.value.q == 1)


def _is_tall(node: Node) -> bool:
    return any(
        (isinstance(one, Product) and bool(one.divisors))
        or (isinstance(one, Numeral) and one.value.q != 1)
        or (isinstance(one, Call) and one.name == "RootSum")
        for one in nodes_of(node)
    )


def _in_text(node: Node, kind: type) -> str:
    return f"({text(node)})" if isinstance(node, kind) else text(node)


def _in_latex(node: Node, names: Mapping[str, str]) -> str:
    return _round(latex(node, names)) if isinstance(node, Sum) else latex(node, names)


def _row(factors: list[Node], names: Mapping[str, str]) -> str:
    """Factors side by side. A dot keeps digits apart, and a sum over roots must not take in what follows it."""
    whole = ""
    for index, factor in enumerate(factors):
        part = _in_latex(factor, names)
        part = _round(part) if part.startswith(r"\sum") and index < len(factors) - 1 else part
        whole += (r" \cdot " if whole and part[0].isdigit() else " ") + part
    return whole.strip()


def _round(math: str) -> str:
    return rf"\left({math}\right)"
