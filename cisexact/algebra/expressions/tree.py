"""An expression is parsed into a tree of these nodes. Sums and products are n-ary, so only nesting adds depth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from flint import fmpq


@dataclass(frozen=True, slots=True)
class Numeral:
    value: fmpq


@dataclass(frozen=True, slots=True)
class Identifier:
    name: str


@dataclass(frozen=True, slots=True)
class Sum:
    added: tuple[Node, ...]
    subtracted: tuple[Node, ...] = ()


@dataclass(frozen=True, slots=True)
class Product:
    factors: tuple[Node, ...]
    divisors: tuple[Node, ...] = ()


@dataclass(frozen=True, slots=True)
class Power:
    base: Node
    exponent: Node


@dataclass(frozen=True, slots=True)
class Call:
    """``name(arguments)``. A call that takes text, such as ``Var(SOPE:2)``, has that ``text`` and no arguments."""

    name: str
    arguments: tuple[Node, ...] = ()
    text: str = ""


Node: TypeAlias = Numeral | Identifier | Sum | Product | Power | Call


def children(node: Node) -> tuple[Node, ...]:
    # Comparing types is several times quicker than a match, and every pass over a tree comes through here.
    if type(node) is Product:
        return node.factors + node.divisors
    if type(node) is Sum:
        return node.added + node.subtracted
    if type(node) is Power:
        return node.base, node.exponent
    return node.arguments if type(node) is Call else ()


def nodes_of(tree: Node) -> Iterator[Node]:
    """Every node, parents first."""
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        pending += children(node)


def names_in(tree: Node) -> frozenset[str]:
    return frozenset(node.name for node in nodes_of(tree) if isinstance(node, Identifier))
