"""The syntax tree of expressions. Sums and products are n-ary, so depth grows only with nesting."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from flint import fmpq


@dataclass(frozen=True, slots=True)
class Number:
    value: fmpq


@dataclass(frozen=True, slots=True)
class Name:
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


Node: TypeAlias = Number | Name | Sum | Product | Power | Call


def walk(tree: Node) -> Iterator[Node]:
    """Every node, parents first."""
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        match node:
            case Sum(first, second) | Product(first, second):
                pending += first + second
            case Power(base, exponent):
                pending += base, exponent
            case Call(_, arguments):
                pending += arguments


def names_in(tree: Node) -> frozenset[str]:
    return frozenset(node.name for node in walk(tree) if isinstance(node, Name))
