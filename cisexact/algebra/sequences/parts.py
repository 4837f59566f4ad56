"""A sequence is stored as a polynomial in a few other sequences, whose coefficients obey linear recurrences.

Squaring a sum over d irrational roots would give d²/2 new ones, and the squared means of two unbiased estimators cancel
anyway. So a product of sequences with irrational roots stays a product until something needs it multiplied out. A
remainder has no closed form, and is always kept as a symbol.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, reduce
from itertools import product
from typing import TypeAlias, TypeGuard

from cisexact.algebra.sequences.recurrences.recurrent import NOTHING, UNITY, Recurrent, product_of
from cisexact.algebra.sequences.remainder import EnclosedCoefficient, Source, Tail

Symbol: TypeAlias = Recurrent | Source | EnclosedCoefficient | Tail
SymbolProduct: TypeAlias = frozenset[tuple[Symbol, int]]
"""Symbols with their powers."""
Parts: TypeAlias = Mapping[SymbolProduct, Recurrent]
"""The coefficient of each product. None is zero."""

MAIN: SymbolProduct = frozenset()


def product_from(symbols: Iterable[Symbol]) -> SymbolProduct:
    return frozenset(Counter(symbols).items())


def symbols_of(key: SymbolProduct) -> list[Symbol]:
    """Each as often as its power."""
    return [symbol for symbol, power in key for _ in range(power)]


def is_source(symbol: Symbol) -> TypeGuard[Source]:
    return not isinstance(symbol, Recurrent | EnclosedCoefficient | Tail)


def sources_of(parts: Parts) -> list[Source]:
    return [symbol for key in parts for symbol, _ in key if is_source(symbol)]


def symbol_parts(symbol: Symbol) -> Parts:
    return {product_from([symbol]): UNITY}


def collected(terms: Iterable[tuple[SymbolProduct, Recurrent]]) -> Parts:
    sums: dict[SymbolProduct, Recurrent] = {}
    for key, coefficient in terms:
        sums[key] = sums.get(key, NOTHING) + coefficient
    return {key: coefficient for key, coefficient in sums.items() if coefficient}


def times(left: Parts, right: Parts) -> Parts:
    """The product. Only rational roots are multiplied out."""
    for one, other in ((left, right), (right, left)):
        if one.keys() == {MAIN} and all(len(factor) == 2 for factor in one[MAIN].powers):
            return collected((key, coefficient * one[MAIN]) for key, coefficient in other.items())
    pairs = product(list(_pieces(left)), list(_pieces(right)))
    sums = collected((product_from(ours + theirs), first * second) for (ours, first), (theirs, second) in pairs)
    return collected(_term(coefficient, symbols_of(key)) for key, coefficient in sums.items())


def with_remainders_as(parts: Parts, value: Callable[[Source], Parts]) -> Parts:
    """With a value in place of each remainder."""
    terms: list[tuple[SymbolProduct, Recurrent]] = []
    for key, coefficient in parts.items():
        sources = [symbol for symbol in symbols_of(key) if is_source(symbol)]
        kept = product_from(symbol for symbol in symbols_of(key) if not is_source(symbol))
        rest: Parts = {kept: coefficient}
        terms += reduce(times, map(value, sources), rest).items()
    return collected(terms)


def along(parts: Parts, step: int, offset: int) -> Parts:
    """The sequence k ↦ u(step · k + offset). Remainders must have been replaced by their constants and tails."""

    def moved(symbol: Symbol) -> Symbol:
        return symbol.along(step, offset) if isinstance(symbol, Recurrent | Tail) else symbol

    terms = ((value.along(step, offset), list(map(moved, symbols_of(key)))) for key, value in parts.items())
    return collected(_term(value, symbols) for value, symbols in terms if NOTHING not in symbols)


def multiplied_out(parts: Parts, key: SymbolProduct) -> Parts:
    """The same sequence, with one step taken towards multiplying out the recurrent symbols of one product.

    A symbol with several factors is only split by factor, because few of the products that result may matter.
    """
    others = [pair for pair in parts.items() if pair[0] != key]
    recurrent = [symbol for symbol in symbols_of(key) if isinstance(symbol, Recurrent)]
    kept = [symbol for symbol in symbols_of(key) if not isinstance(symbol, Recurrent)]
    if all(len(symbol.powers) == 1 for symbol in recurrent):
        return collected([*others, (product_from(kept), product_of([*recurrent, parts[key]]))])
    split = {symbol: [symbol.part([factor]) for factor in symbol.powers] for symbol in recurrent}
    return collected(
        [*others, *(_term(parts[key], [*kept, *one]) for one in product(*map(split.__getitem__, recurrent)))]
    )


def _pieces(parts: Parts) -> Iterator[tuple[list[Symbol], Recurrent]]:
    """Terms whose coefficients have only rational roots."""
    for key, coefficient in parts.items():
        rational, irrational = _split(coefficient)
        if rational:
            yield symbols_of(key), rational
        if irrational:
            yield [*symbols_of(key), irrational], UNITY


@lru_cache(maxsize=32)
def _split(sequence: Recurrent) -> tuple[Recurrent, Recurrent]:
    rational = sequence.part(factor for factor in sequence.powers if len(factor) == 2)
    return rational, sequence - rational


def _term(coefficient: Recurrent, symbols: list[Symbol]) -> tuple[SymbolProduct, Recurrent]:
    """A recurrent symbol that has no other beside it joins the coefficient."""
    recurrent = [symbol for symbol in symbols if isinstance(symbol, Recurrent)]
    if len(recurrent) == 1:
        return product_from(symbol for symbol in symbols if symbol is not recurrent[0]), coefficient * recurrent[0]
    return product_from(symbols), coefficient
