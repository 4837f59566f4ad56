"""A readable formula holds one case for each residue class of the horizon, and the definitions of its names.

A definition that holds the root, as χ does, is a function of it. People see such a name with its argument. In JSON,
which has only names and expressions, it is written out where it is used.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from cisexact.algebra.expressions.tree import Call, Identifier, Node, Power, names_in
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.printing import trees
from cisexact.algebra.printing.latex_names import latex_names
from cisexact.algebra.sequences.parts import MAIN
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.readable.checking import evaluated, is_equal
from cisexact.analysis.horizon.readable.classes import Class
from cisexact.analysis.horizon.readable.residues import INDEX, ROOT
from cisexact.caching import cached_property

MEAN = Identifier("#mean")
SQUARE = Power(MEAN, trees.number(2))
LESS_SQUARE = trees.negated(SQUARE)
"""The last term of a variance that is written as the second moment less the squared mean."""

_REPEATED = 7  # The size of a mean that the variance still writes out.


@dataclass(frozen=True)
class ExactForms:
    """The exact sequences that a formula must equal from the horizon ``first`` on."""

    mean: Sequence
    variance: Sequence
    first: int
    known_second: Sequence | None = None

    @cached_property
    def second(self) -> Sequence:
        return self.variance + self.mean**2 if self.known_second is None else self.known_second

    @property
    def is_numeric(self) -> bool:
        return self.mean.is_numeric and self.variance.is_numeric

    @property
    def is_one_sum(self) -> bool:
        """Whether the variance holds no square of a sum over roots, which would be slow to multiply out."""
        return self.variance.parts.keys() <= {MAIN} or not self.mean.is_exact


class Defined(NamedTuple):
    """A name and its exact ``value``, its ``decimal`` or both. The ``meaning`` goes on with ``root_of``.

    A name that is ``shown`` as a value of a function, such as χ'(1), needs no line of its own.
    """

    name: Node
    value: Node | None
    meaning: str = ""
    decimal: Node | None = None
    root_of: Node | None = None
    shown: Node | None = None

    @property
    def nodes(self) -> tuple[Node | None, ...]:
        return self.name, self.value, self.decimal, self.root_of

    def replaced(self, images: Mapping[Node, Node]) -> Defined:
        value, root_of, shown = (x and trees.replaced(x, images) for x in (self.value, self.root_of, self.shown))
        return Defined(images.get(self.name, self.name), value, self.meaning, self.decimal, root_of, shown)


class ResidueCase(NamedTuple):
    """Formulas in the index k of a class. ``decimals`` is the variance again, with its numbers rounded."""

    horizons: Class
    mean: Node | None
    variance: Node
    leading: Node | None = None
    decimals: Node | None = None

    def replaced(self, images: Mapping[Node, Node]) -> ResidueCase:
        mean, leading, decimals = (x and trees.replaced(x, images) for x in (self.mean, self.leading, self.decimals))
        return ResidueCase(self.horizons, mean, trees.replaced(self.variance, images), leading, decimals)


class Degeneracy(NamedTuple):
    """Values of the parameters at which a formula has none: an ``equation`` in them, or the zeros of a ``divisor``.

    A divisor that holds the root vanishes at one of those of the polynomial ``root_of``.
    """

    equation: str = ""
    divisor: Node | None = None
    root_of: Node | None = None


@dataclass(frozen=True)
class Readable:
    """The mean and the variance for people. ``taken`` has T and the parameters, which no other name may be."""

    definitions: tuple[Defined, ...]
    cases: tuple[ResidueCase, ...]
    taken: frozenset[str]
    exceptions: tuple[Degeneracy, ...] = ()

    @cached_property
    def values(self) -> dict[str, Exact]:
        """Of each name, in the parameters."""
        values: dict[str, Exact] = {}
        for one in self.definitions:
            assert one.value is not None
            values[trees.text(one.name)] = evaluated(one.value, values)
        return values

    def is_equal_to(self, moments: ExactForms) -> bool:
        """Decided exactly, for every horizon from the first on and for all values of the parameters."""
        pairs = []
        for horizons, mean, variance, *_ in self.cases:
            pairs += [] if mean is None else [(mean, horizons, moments.mean)]
            if MEAN.name in names_in(variance):
                pairs.append((trees.added([variance, SQUARE]), horizons, moments.second))
            else:
                pairs.append((variance, horizons, moments.variance))
        values = self.values
        return (
            moments.first >= max(moments.mean.valid_from, moments.variance.valid_from)
            and all(evaluated(x.shown, values) == values[trees.text(x.name)] for x in self.definitions if x.shown)
            and all(is_equal(node, values, horizons.of(exact).recurrent()) for node, horizons, exact in pairs)
        )

    def to_dict(self) -> dict[str, object]:
        """Each case is an expression in T alone, and each sum over roots carries its polynomial."""
        plain = self.written_out(self._functions())
        return {
            "definitions": {trees.text(one.name): one.value and trees.text(one.value) for one in plain.definitions},
            "cases": [
                {
                    "residue": horizons.residue,
                    "modulus": horizons.modulus,
                    "variance": trees.text(variance),
                    "mean": mean and trees.text(mean),
                }
                for horizons, mean, variance, *_ in plain.cases
            ],
            "degenerate_where": plain.equations,
        }

    @property
    def equations(self) -> list[str]:
        """The exceptions, as text."""
        texts = [one.equation or f"{trees.text(one.divisor or trees.ZERO)} = 0" for one in self.exceptions]
        places = (f" at a root of {trees.text(one.root_of)}" if one.root_of else "" for one in self.exceptions)
        return [text + place for text, place in zip(texts, places, strict=True)]

    def written_out(self, names: set[str] | None = None) -> Readable:
        """In T and in SymPy's notation, without the definitions of these names, or without any."""
        images: dict[Node, Node] = {Identifier(ROOT): Identifier(root := fresh("x", self._names()))}
        for one in self.definitions:
            if one.value and (names is None or trees.text(one.name) in names):
                images[one.name] = trees.replaced(one.value, images)
        kept = Readable(tuple(x for x in self.definitions if x.name not in images), (), self.taken, self.exceptions)
        cases = []
        for case in self.cases:
            own = images | {Identifier(INDEX): case.horizons.k_in_horizon}
            mean = case.mean and trees.replaced(case.mean, own)
            cases.append(
                ResidueCase(case.horizons, mean, trees.replaced(case.variance, own | {MEAN: mean or trees.ZERO}))
            )
        kept = kept.replaced(images)
        return Readable(kept.definitions, tuple(cases), self.taken | {root}, kept.exceptions)

    @property
    def is_cut(self) -> bool:
        """Whether a term or a number is not given exactly."""
        values = (node for one in self.definitions for node in (one.value or one.root_of or one.decimal,) if node)
        nodes = [*values, *(node for one in self.cases for node in (one.mean, one.variance) if node)]
        return any(trees.calls(node, "O") or trees.calls(node, "decimal") for node in nodes)

    def latex(self) -> str:
        """The variance and the definitions as one formula, a line each."""
        shown, lines = self.spelled(), []
        write = partial(trees.latex, names=shown.latex_names())
        for case in shown.cases:
            scope = rf" \quad (T = {write(case.horizons.node(self.index))})" * (len(self.cases) > 1)
            lines.append(rf"\mathrm{{Var}} &= {write(case.variance)}{scope}")
            if case.mean and "Mean" in names_in(case.variance) - self.taken:
                lines.append(rf"\mathrm{{Mean}} &= {write(case.mean)}{scope}")
        for name, value, meaning, decimal, root_of, _ in shown.definitions:
            sides = (f"{sign} {write(node)}" for sign, node in (("=", value), (r"\approx", decimal)) if node)
            lines.append(
                f"{write(name)} &{' '.join(sides)}" + (rf"\text{{, {meaning} }} {write(root_of)}" if root_of else "")
            )
        return r"\begin{aligned} " + r" \\ ".join(lines) + r" \end{aligned}"

    @property
    def index(self) -> Node:
        """T, or the k of T = 2k."""
        return Identifier("T" if len(self.cases) == 1 else fresh("k", self._names()))

    def spelled(self) -> Readable:
        """For display: the index and the root have letters, and each function has its argument."""
        root, functions = Identifier(fresh("λ", self._names())), self._functions()
        images: dict[Node, Node] = {Identifier(INDEX): self.index, Identifier(ROOT): root}
        for one in self.definitions:
            if isinstance(one.shown, Call):
                function, point = one.shown.arguments
                images[one.name] = Call("of", (function, trees.replaced(point, images)), one.shown.text)
            elif trees.text(one.name) in functions:
                images[one.name] = Call("of", (one.name, root))
        needed = set[str]().union(*(names_in(x) for case in self.cases for x in case[1:] if x))
        needed.update(*(names_in(x) for pole in self.exceptions for x in pole[1:] if x))
        for one in reversed(self.definitions):
            if trees.text(one.name) in needed:
                needed.update(*(names_in(x) for x in (one.shown or one.value, one.root_of) if x))
        kept = tuple(one for one in self.definitions if trees.text(one.name) in needed and not one.shown)
        cases = tuple(case.replaced({MEAN: self._shown_mean(case.mean or MEAN)}) for case in self.cases)
        return Readable(kept, cases, self.taken | {trees.text(self.index), root.name}, self.exceptions).replaced(images)

    def lettered(self, wanted: list[tuple[str, str]]) -> Readable:
        """Each definition gets the letter that it wants. Those that share one gain their own subscript or a number."""
        counts, seen, taken = Counter(stem for stem, _ in wanted), Counter[str](), set(self.taken)
        images: dict[Node, Node] = {}
        for one, (stem, label) in zip(self.definitions, wanted, strict=True):
            seen[stem] += 1
            images[one.name] = Identifier(
                fresh(stem + (label or str(seen[stem])) * (counts[stem] > 1 or stem == "λ"), taken)
            )
        return self.replaced(images)

    def replaced(self, images: Mapping[Node, Node]) -> Readable:
        definitions, cases = (
            (one.replaced(images) for one in self.definitions),
            (x.replaced(images) for x in self.cases),
        )
        poles = (
            Degeneracy(one.equation, *(x and trees.replaced(x, images) for x in one[1:])) for one in self.exceptions
        )
        return Readable(tuple(definitions), tuple(cases), self.taken, tuple(poles))

    def latex_names(self) -> dict[str, str]:
        return latex_names(self._names()) | ({} if "Mean" in self.taken else {"Mean": r"\mathrm{Mean}"})

    def _shown_mean(self, mean: Node) -> Node:
        return mean if trees.size(mean) <= _REPEATED or "Mean" in self.taken else Identifier("Mean")

    def _functions(self) -> set[str]:
        found = {ROOT}
        for one in self.definitions:
            found |= {trees.text(one.name)} if one.value and found & names_in(one.value) else set()
        return found

    def _names(self) -> set[str]:
        return set(self.taken).union(*(names_in(one.name) for one in self.definitions))


def fresh(wanted: str, taken: set[str]) -> str:
    """``wanted``, or else a name like it that cannot be mistaken for one in ``taken``, which gains it."""
    alike = {name.replace("_", "") for name in taken}
    stem = wanted.rstrip("0123456789")
    choices = (wanted, *(f"{stem}{i}" for i in range(len(taken) + 1)))
    taken.add(found := next(name for name in choices if name not in alike))
    return found
