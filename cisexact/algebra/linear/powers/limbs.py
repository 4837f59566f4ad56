"""This kernel multiplies by a matrix of small integers step by step, with the whole vector in one int64 array.

Row i of the array stands for the integer ``Σ array[i, l] · 2^(32 l)``. Limbs are signed and need not be reduced, so a
step is one sparse product, and carries wait for a *stride* of several steps.

Nothing overflows. Write |A| for the matrix of absolute values, and ‖A‖ for its largest row sum.

1. After a carry every limb is at most 1.5 · 2^32 in size: it is a remainder in [0, 2^32) plus a carry of at most 2^31,
   or, in the top place, at most 2^32 plus that carry.
2. A stride has k steps only if ‖|A|^j‖ ≤ 2^30 for every j ≤ k. Each partial sum in step j is then at most
   ‖|A|^j‖ times the largest limb, so below 2^63. The entries of A^k, and their partial sums, are at most 2^30.
"""

from __future__ import annotations

from dataclasses import dataclass
from operator import mul
from typing import TYPE_CHECKING, TypeAlias

from flint import fmpz

from cisexact.algebra.linear.powers.cleared import ClearedSystem, SparseEntries
from cisexact.algebra.numbers.exact import Exact
from cisexact.progress import track

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from scipy.sparse import csr_array

    Array: TypeAlias = NDArray[np.int64]

MAX_NORM = 2**30
MAX_STRIDE = 16
_MOST_LIMBS_IN_NUMPY = 100
_STAGES = 10
_WIDTH = 32
_SPARE_LIMBS = 2  # added at a time, since each widening copies the array


def fits(system: ClearedSystem) -> bool:
    """Whether the absolute values in each row and each column add up to at most `MAX_NORM`."""
    if system.scaling.names or system.longest > MAX_NORM.bit_length():
        return False
    if system.size << system.longest <= MAX_NORM:
        return True
    sums = [0] * (2 * system.size)
    for i, row in enumerate(system.rows, system.size):
        for j, value in row:
            sums[i] += abs(value)
            sums[j] += abs(value)
    return max(sums) <= MAX_NORM


@dataclass(frozen=True)
class Limbs:
    """For a system of at least one node that `fits`."""

    system: ClearedSystem

    def term(self, n: int) -> Exact:
        """Meets in the middle. The even rows of one array go forward from the start, and the odd ones backward."""
        system, matrix = self.system, _both_ways(self.system)
        ends = [*((2 * i, x) for i, x in system.start), *((2 * j + 1, x) for j, x in system.output)]
        array = _to_limbs(ends, 2 * system.size)
        if n % 2:
            array[1::2] = (matrix @ array)[1::2]
        array = _after(matrix, _carry(array), n // 2)
        return system.scaling.value(_dot(array[::2], array[1::2]), n)

    def terms(self, n: int) -> list[Exact]:
        system, matrix = self.system, _both_ways(self.system)[::2, ::2]
        nodes, weights = [j for j, _ in system.output], [value for _, value in system.output]
        array, stride, numerators = _to_limbs(system.start, system.size), _stride(matrix), []
        for step in track(range(n + 1), "Steps"):
            numerators.append(sum(map(mul, weights, _from_limbs(array[nodes])), fmpz(0)))
            array = matrix @ (array if step % stride else _carry(array))
        return system.scaling.values(track(numerators, "Fractions"))


def _both_ways(system: ClearedSystem) -> csr_array:
    """The transpose of M on the even rows and columns, and M on the odd ones."""
    import numpy as np
    from scipy.sparse import csr_array

    values = np.array([int(value) for row in system.rows for _, value in row], dtype=np.int64)
    i = 2 * np.arange(system.size).repeat([len(row) for row in system.rows])
    j = 2 * np.array([j for row in system.rows for j, _ in row], dtype=np.int64)
    places = np.concatenate((j, i + 1)), np.concatenate((i, j + 1))
    return csr_array((np.tile(values, 2), places), shape=(2 * system.size,) * 2)


def _stride(matrix: csr_array) -> int:
    """The most steps that may pass between carries."""
    absolute = abs(matrix)
    sums, stride = absolute.sum(axis=1), 0
    while stride < MAX_STRIDE and sums.max() <= MAX_NORM:
        sums, stride = absolute @ sums, stride + 1  # at most 2^60
    if not stride:
        raise OverflowError("the matrix is too large for 32-bit limbs")
    return stride


def _power(matrix: csr_array, most: int) -> tuple[csr_array, int]:
    """A power of the matrix, and its exponent. Steps are merged while that leaves fewer entries in all."""
    lengths = matrix.indptr[1:] - matrix.indptr[:-1]
    power, merged = matrix, 1
    while merged < most and lengths[power.indices].sum() <= 64 * matrix.nnz:
        longer = power @ matrix
        if longer.nnz > power.nnz + matrix.nnz:
            break
        power, merged = longer, merged + 1
    return power, merged


def _after(matrix: csr_array, array: Array, steps: int) -> Array:
    """``matrix^steps · array``. Each stage leaves out the last rows, if no weight can reach them before it ends.

    That pays because the nodes of a recursion are numbered in the order in which they are reached.
    """
    import numpy as np

    power, merged = _power(matrix, stride := _stride(matrix))
    repeats = stride // merged
    strides, rest = divmod(steps, merged * repeats)
    for _ in range(rest):
        array = matrix @ array
    entries, rows = power.tocoo(), len(array)
    needed = np.arange(rows + 1)  # The first k rows pass weight only to the first needed[k].
    np.maximum.at(needed, entries.col + 1, entries.row + 1)
    needed, reached = np.maximum.accumulate(needed), 1 + np.flatnonzero(array.any(axis=1)).max(initial=0)
    power = power.astype(np.uint64)  # The same modulo 2^64, and SciPy's product is quicker for them.
    array, active, stage = _carry(array), power, strides // _STAGES + 1
    for done in track(range(strides), "Steps"):
        if done % stage == 0:
            for _ in range(min(stage, strides - done) * repeats):
                reached = needed[reached]
            if reached != len(array):
                array, active = _resized(array, reached, array.shape[1]), power[:reached, :reached]
        for _ in range(repeats):
            array = (active @ array.view(np.uint64)).view(np.int64)
        array = _carry(array)
    return _resized(array, rows, array.shape[1])


def _resized(array: Array, rows: int, limbs: int) -> Array:
    """With zeros added, or rows of zeros taken away."""
    import numpy as np

    resized = np.zeros((rows, limbs), dtype=np.int64)
    resized[: len(array), : array.shape[1]] = array[:rows]
    return resized


def _carry(array: Array) -> Array:
    """The same integers with limbs as short as the module's first step says. It may overwrite its argument."""
    if abs(array[:, -1]).max() > 2**_WIDTH:
        array = _resized(array, len(array), array.shape[1] + _SPARE_LIMBS)
    _pass_on(array)
    return array


def _pass_on(array: Array) -> Array:
    """Moves what each limb has beyond its 32 bits into the next, and returns those carries."""
    assert array.flags.c_contiguous, "or `ravel` would make a copy"
    top, carries = array[:, -1].copy(), array >> _WIDTH
    array &= 2**_WIDTH - 1
    array[:, -1], carries[:, -1] = top, 0  # the top limb holds the sign, and must not carry into the next row
    array.ravel()[1:] += carries.ravel()[:-1]
    return carries


def _to_limbs(entries: SparseEntries, size: int) -> Array:
    import numpy as np

    count = max([value.bit_length() for _, value in entries], default=0) // _WIDTH + 1
    data = b"".join([int(value).to_bytes(4 * count, "little", signed=True) for _, value in entries])
    array, rows = np.zeros((size, count), dtype=np.int64), [i for i, _ in entries]
    array[rows] = np.frombuffer(data, dtype="<u4").reshape(-1, count)
    array[rows, -1] = np.frombuffer(data, dtype="<i4")[count - 1 :: count]
    return array


def _dot(first: Array, second: Array) -> fmpz:
    """Σ first[i] · second[i], for the integers that two carried arrays stand for."""
    import numpy as np

    both, count = first.any(axis=1) & second.any(axis=1), first.shape[1]
    first, second, total = first[both], second[both], fmpz(0)
    if count > _MOST_LIMBS_IN_NUMPY:
        return sum(map(mul, map(fmpz, _from_limbs(first)), _from_limbs(second)), total)
    # Short numbers are multiplied before FLINT could have read them. Half a limb times a limb is below 2^50.
    for at in range(0, len(first), 2**12):
        left, right = (np.ascontiguousarray(part[at : at + 2**12].T) for part in (first, second))
        sums = _from_limbs(np.einsum("ir,jr->ij", np.concatenate((left & 0xFFFF, left >> 16)), right))
        total += sum((sums[i] + (sums[count + i] << 16)) << _WIDTH * i for i in range(count))
    return total


def _from_limbs(array: Array) -> list[int]:
    """Carries until the limbs are the digits of two's complement. One more limb takes the sign."""
    array = _resized(array, len(array), array.shape[1] + 1)
    while _pass_on(array).any():
        pass
    length, data = 4 * array.shape[1], array.astype("<u4").tobytes()
    return [int.from_bytes(data[at : at + length], "little", signed=True) for at in range(0, len(data), length)]
