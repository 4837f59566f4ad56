"""An array model holds its numbers as columns of floats.

A float stands for the fraction that it would be read as in a small model, such as 1/3 for 0.3333333333333333. The
functions here find a float within a known relative error of that fraction, without making a fraction of each one.
"""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from itertools import pairwise
from math import fsum
from numbers import Rational
from typing import NamedTuple

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike, NDArray

from cisexact import budget
from cisexact.algebra.numbers.array_types import Floats, Indices, Mask
from cisexact.algebra.numbers.decimals import DOUBLE, SINGLE, read_decimal
from cisexact.errors import InputError, LimitError
from cisexact.progress import track

RELATIVE_ERROR = 11 * 2.0**-53
"""Of each of `Numbers`. A probability has one rounding to read it, two in its row's sum, and one to divide.

A reward of 2 or more is kept as it is. Its decimal is one rounding away, and reading moves that by at most 10⁻¹⁵ of it.
"""

_RANGE = 1e40  # Products of six such numbers neither overflow nor underflow.
_SCALE = 2**62
_KEPT_FROM = 2
_WHOLE_BELOW = 2**53


class Transitions(NamedTuple):
    """Columns with one entry for each non-zero transition out of a state that is not terminal, by state and action."""

    state: Indices
    action: Indices
    next: Indices
    probability: Floats
    reward: Floats


class Numbers(NamedTuple):
    """The model's numbers as float64. ``rounding`` is about the largest change made in reading them."""

    probability: Floats
    reward: Floats
    start: Floats
    target: Floats
    behavior: Floats
    rounding: fmpq


def real_array(name: str, value: object) -> Floats:
    """Floats keep their width, since that sets how they are read."""
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its entries are of type {array.dtype}")
        return array if array.dtype in (np.float32, np.float64) else array.astype(float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is not an array of real numbers: {error}.") from None


def exact_array(name: str, value: object) -> Floats:
    """`real_array`, except that fractions, decimals and integers too long for a float stay as they are."""
    with suppress(ValueError):  # `real_array` words the refusal.
        value = np.asarray(value)
    floats = real_array(name, value)
    assert isinstance(value, np.ndarray)
    if value.dtype.kind in "iu":
        return value.astype(object) if floats.size and max(floats.max(), -floats.min()) >= _WHOLE_BELOW else floats
    if value.dtype != object:
        return floats
    kinds = {kind for kind in set(map(type, value.flat)) if issubclass(kind, Rational | Decimal | fmpq)}
    if kinds <= {bool, int} and not (np.isfinite(floats) & (abs(floats) >= _WHOLE_BELOW)).any():
        return floats
    kinds.discard(bool)
    exact = np.reshape([type(entry) in kinds for entry in value.flat], value.shape)
    return np.where(exact & np.isfinite(floats), value, floats)


def is_off(sums: ArrayLike, values: Floats) -> Mask:
    """Which of the sums of rows of ``values`` are too far from 1 to be rescaled."""
    tolerance = (SINGLE if values.dtype == np.float32 else DOUBLE).row_tolerance
    near: Mask = abs(np.asarray(sums) - 1) <= float(tolerance)
    return ~near


def in_range(value: fmpq) -> bool:
    """Whether floats keep their relative error through the products that the value enters."""
    return not value or value.height_bits() < 130 or 1 <= abs(value) * 10**40 <= 10**80


def nearest_float(value: fmpq) -> float:
    if not in_range(value):
        raise _out_of_range()
    return int(value.p) / int(value.q)


def as_read(values: Floats) -> Floats:
    """What each entry is read as, in float64."""
    single = values.dtype == np.float32
    distinct, places = np.unique(values, return_inverse=True)
    return decimal_readings(
        distinct, lambda i: read_decimal(str(distinct[i]) if single else repr(float(distinct[i])), single=single)[0]
    )[places]


def decimal_readings(floats: Floats, exact: Callable[[int], fmpq]) -> Floats:
    """Each ``exact(i)`` in float64, where that is the reading of a decimal that rounds to ``floats[i]``.

    Only the few entries below 2 that reading may move to another float are read exactly.
    """
    read = floats.astype(float)
    doubtful = np.flatnonzero(read != 0 if floats.dtype == np.float32 else _may_move(abs(read))).tolist()
    read[doubtful] = [nearest_float(exact(i)) for i in track(doubtful, "Reading", len(doubtful))]
    if ((read != 0) & ((abs(read) > _RANGE) | (abs(read) < 1 / _RANGE))).any():
        raise _out_of_range()
    return read


def rescaled(values: Floats, rows: Indices) -> Floats:
    """Each row divided by its sum. ``rows`` numbers each entry's row, and does not fall."""
    edges, entries = [0, *(np.flatnonzero(np.diff(rows)) + 1).tolist(), len(rows)], values.tolist()
    sums = [fsum(entries[first:last]) or 1 for first, last in pairwise(edges)]
    divisors: Floats = np.repeat(sums, np.diff(edges))
    return values / divisors


def _may_move(sizes: Floats) -> Mask:
    """Whether a simple fraction that rounds to another float may lie within the tolerance.

    The tolerance is below 1/(2q²), so by Legendre's theorem such a fraction is a convergent. Euclid's algorithm finds
    those exactly in int64.
    """
    found, active = np.zeros(len(sizes), bool), np.flatnonzero(sizes < _KEPT_FROM)
    remainder: NDArray[np.int64] = (sizes[active] % 1 * _SCALE).astype(np.int64)  # |q·x - p|, times the scale
    previous, q, previous_q = np.full_like(remainder, _SCALE), np.ones_like(remainder), np.zeros_like(remainder)
    while len(active):
        size = sizes[active]
        near = remainder / _SCALE <= 2 * float(DOUBLE.tolerance) * np.maximum(size, 1) * q
        found[active[near & (np.rint(size * q) / q != size)]] = True
        term: NDArray[np.int64] = np.minimum(previous // np.maximum(remainder, 1), DOUBLE.max_denominator + 1)
        previous, remainder, previous_q, q = remainder, previous - term * remainder, q, term * q + previous_q
        going = ~near & (q <= DOUBLE.max_denominator)
        active = active[going]
        remainder, previous, q, previous_q = (x[going] for x in (remainder, previous, q, previous_q))
    return found


def _out_of_range() -> LimitError:
    return budget.refusal(f"a large model's numbers must be 0, or between {1 / _RANGE:g} and {_RANGE:g} in size.")
