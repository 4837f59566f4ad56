"""Sparse vectors are multiplied by sparse matrices here, in the kind of number that an `Arithmetic` names."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, Self

from flint import arb

from cisexact.algebra.linear.sparse.matrices import (
    DENSE_ADVANTAGE,
    Matrix,
    Rows,
    Scalar,
    mapped,
    push,
    without_zeros,
)
from cisexact.algebra.linear.sparse.vectors import Vector

__all__ = [
    "BALLS",
    "DENSE_ADVANTAGE",
    "EXACT",
    "Arithmetic",
    "Masses",
    "Matrix",
    "Operator",
    "Rows",
    "Scalar",
    "Vector",
    "push",
    "without_zeros",
]


class Operator(Protocol):
    """A matrix in some `Arithmetic`."""

    def __matmul__(self, other: Self, /) -> Self: ...


class Masses(Protocol):
    """A vector in some `Arithmetic`. The methods are those of `Vector`."""

    def __bool__(self) -> bool: ...
    def __add__(self, other: Self, /) -> Self: ...
    def __mul__(self, other: Self, /) -> Self: ...
    def __truediv__(self, other: Self, /) -> Self: ...
    def __matmul__(self, matrix: Any, /) -> Self: ...
    def times(self, factor: Any, /) -> Self: ...
    def without(self, other: Self, /) -> Self: ...
    def total(self) -> Scalar: ...


class Arithmetic(NamedTuple):
    """A kind of number to step in: how it makes a number, `Masses` and an `Operator` from exact values or its own."""

    number: Callable[[Any], Any]
    vector: Callable[[Mapping[int, Any]], Any]
    matrix: Callable[..., Any]
    """From its rows. The keywords ``height`` and ``width`` give a side that does not run over the states."""


EXACT = Arithmetic(
    lambda value: value, lambda values: Vector(without_zeros(values.items())), lambda rows, **_: Matrix(rows)
)
BALLS = Arithmetic(
    arb,
    lambda values: Vector({i: arb(value) for i, value in values.items() if value}),
    lambda rows, **_: Matrix(mapped(rows, arb)),
)
