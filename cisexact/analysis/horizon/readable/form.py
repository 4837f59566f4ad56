"""A readable formula: one case for each residue class of the horizon, and the definitions of its names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from cisexact.algebra.expressions.tree import Call, Name, Node, names_in
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.printing import trees
from cisexact.algebra.printing.latex_names import latex_names
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.readable.checking import evaluated, is_equal
from cisexact.analysis.horizon.readable.classes import ROOT, Class
from cisexact.analysis.horizon.readable.names import fresh
from cisexact.analysis.horizon.readable.shapes import INDEX


class Defined(NamedTuple):
    """A name and its exact ``value``, its ``decimal`` or both. The ``meaning`` goes on with ``root_of``."""

    name: Node
    value: Node | None
    meaning: str = ""
    decimal: Node | None = None
    root_of: Node | None = None

    @property
    def nodes(self) -> tuple[Node | None, ...]:
        return self.name, self.value, self.decimal, self.root_of


class Case(NamedTuple):
    """Formulas in the index k of a class. ``decimals`` is the variance again, with its numbers rounded."""

    horizons: Class
    mean: Node | None
    variance: Node
    leading: Node | None = None
    decimals: Node | None = None

    def mapped(self, change: Callable[[Node], Node]) -> Case:
        mean, leading, decimals = (node and change(node) for node in (self.mean, self.leading, self.decimals))
        return Case(self.horizons, mean, change(self.variance), leading, decimals)


@dataclass(frozen=True)
class Readable:
    """The mean and the variance for people. ``taken`` has T and the parameters, which no other name may be."""

    definitions: tuple[Defined, ...]
    cases: tuple[Case, ...]
    taken: frozenset[str]

    def is_equal_to(self, mean: Sequence, variance: Sequence, first: int) -> bool:
        """Decided exactly, for every horizon from ``first`` on and for all values of the parameters."""
        values: dict[str, Exact | Sequence] = {}
        for one in self.definitions:
            assert one.value is not None
            values[trees.text(one.name)] = evaluated(one.value, values)
        return all(
            is_equal(node, values, INDEX, exact, case.horizons, first)
            for case in self.cases
            for node, exact in ((case.mean, mean), (case.variance, variance))
            if node is not None
        )

    def to_dict(self) -> dict[str, object]:
        """Each case is an expression in T alone, and each sum over roots carries its polynomial."""
        root = Name(fresh("x", self._names()))

        def text(node: Node | None, horizons: Class) -> str | None:
            shifted = trees.added([Name("T"), trees.number(-horizons.offset)])
            index = trees.multiplied([shifted], [trees.number(horizons.modulus)])
            return trees.text(trees.replaced(node, {Name(INDEX): index, Name(ROOT): root})) if node else None

        return {
            "definitions": {trees.text(one.name): one.value and trees.text(one.value) for one in self.definitions},
            "cases": [
                {
                    "residue": one.horizons.residue,
                    "modulus": one.horizons.modulus,
                    "variance": text(one.variance, one.horizons),
                    "mean": text(one.mean, one.horizons),
                }
                for one in self.cases
            ],
        }

    @property
    def is_cut(self) -> bool:
        """Whether a term or a number is not given exactly."""
        values = (node for one in self.definitions for node in (one.value or one.root_of or one.decimal,) if node)
        nodes = [*values, *(node for one in self.cases for node in (one.mean, one.variance) if node)]
        return any(trees.calls(node, "O") or trees.calls(node, "decimal") for node in nodes)

    def latex(self) -> str:
        """The variance and the definitions as one formula, a line each."""
        shown, lines = self.spelled(), []
        write = partial(trees.latex, names=shown.latex_names() | self.latex_names())
        for case in shown.cases:
            scope = rf" \quad (T = {write(case.horizons.node(self.index))})" * (len(self.cases) > 1)
            lines.append(rf"\mathrm{{Var}} &= {write(case.variance)}{scope}")
        for name, value, meaning, decimal, root_of in shown.definitions:
            sides = (f"{sign} {write(node)}" for sign, node in (("=", value), (r"\approx", decimal)) if node)
            lines.append(
                f"{write(name)} &{' '.join(sides)}" + (rf"\text{{, {meaning} }} {write(root_of)}" if root_of else "")
            )
        return r"\begin{aligned} " + r" \\ ".join(lines) + r" \end{aligned}"

    @property
    def index(self) -> Node:
        """T, or the k of T = 2k."""
        return Name("T" if len(self.cases) == 1 else fresh("k", self._names()))

    def spelled(self) -> Readable:
        """For display: the index and the root have letters, and each polynomial is given once, by name."""
        taken = self._names()
        index, root = self.index, Name(fresh("λ", taken))
        sums = (one for node in self._nodes() for one in trees.calls(node, "RootSum"))
        polynomials = [*(one.arguments[0] for one in sums), *(one.root_of for one in self.definitions if one.root_of)]
        distinct = list(dict.fromkeys(polynomials))
        letters = {one: Name(fresh(f"χ{i}" if distinct[1:] else "χ", taken)) for i, one in enumerate(distinct, 1)}
        images: dict[Node, Node] = {Name(INDEX): index, Name(ROOT): root}
        at = Name(fresh("x", taken))

        def shown(node: Node) -> Node:
            if isinstance(node, Call) and node.name == "RootSum":
                return Call("RootSum", (Call("of", (letters[node.arguments[0]], root)), shown(node.arguments[1])))
            inner = {one: shown(one) for one in trees.calls(node, "RootSum")}
            return trees.replaced(node, images | inner)

        named = self.mapped(shown)
        pairs = zip(named.definitions, self.definitions, strict=True)
        definitions = [one._replace(root_of=old.root_of and letters[old.root_of]) for one, old in pairs]
        definitions += [
            Defined(Call("of", (letter, at)), trees.replaced(one, {Name(ROOT): at})) for one, letter in letters.items()
        ]
        return Readable(tuple(definitions), named.cases, self.taken)

    def mapped(self, change: Callable[[Node], Node]) -> Readable:
        definitions = (
            one._replace(name=change(one.name), value=one.value and change(one.value)) for one in self.definitions
        )
        return Readable(tuple(definitions), tuple(one.mapped(change) for one in self.cases), self.taken)

    def latex_names(self) -> dict[str, str]:
        return latex_names(self._names() | {trees.text(self.index)})

    def _names(self) -> set[str]:
        return set(self.taken).union(*map(names_in, self._nodes()))

    def _nodes(self) -> Iterator[Node]:
        yield from (node for one in self.cases for node in one[1:] if node is not None)
        yield from (node for one in self.definitions for node in one.nodes if node is not None)
