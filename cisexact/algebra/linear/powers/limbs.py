"""Stepping with the whole vector in one int64 array, for matrices of small integers.

Row i of the array stands for the integer ``Σ array[i, l] · 2^(32 l)``. Limbs are signed and need not be reduced, so a
step is one sparse product, and carries wait for a *stride* of several steps.

Nothing overflows. Write |A| for the matrix of absolute values, and ‖A‖ for its largest row sum.

1. After a carry every limb is below 2^33 in size: it is a remainder in [0, 2^32) plus a carry of at most 2^31, or,
   in the top place, at most 2^32 plus that carry.
2. A stride has k steps only if ‖|A|^j‖ ≤ 2^30 for every j ≤ k. Each partial sum in step j is then at most
   ‖|A|^j‖ times the largest limb, so below 2^63. The entries of A^k, and their partial sums, are at most 2^30.
"""

from dataclasses import dataclass
from itertools import accumulate
from operator import mul
from typing import Any, TypeAlias

from flint import fmpz

from cisexact.algebra.linear.powers.cleared import ClearedSystem, Vector
from cisexact.algebra.numbers.exact import Exact
from cisexact.progress import track

Array: TypeAlias = Any
Sparse: TypeAlias = Any

MAX_NORM = 2**30
MAX_STRIDE = 16
_STAGES = 8
_WIDTH = 32
_MOST_PYTHON_LIMBS = 100  # Shorter numbers are multiplied before FLINT could have read them.
_MASK = 2**_WIDTH - 1
_SPARE_LIMBS = 4  # added at a time, since each widening copies the array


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
        """Meets in the middle."""
        system, matrix = self.system, _matrix(self.system)
        ahead = _after(matrix.T.tocsr(), _to_limbs(system.start, system.size), n // 2)
        behind = _after(matrix, _to_limbs(system.output, system.size), n - n // 2)
        both = ahead.any(axis=1) & behind.any(axis=1)
        forward, backward = _from_limbs(ahead[both]), _from_limbs(behind[both])
        number = int if ahead.shape[1] <= _MOST_PYTHON_LIMBS else fmpz
        return system.scaling.value(fmpz(sum(map(mul, map(number, forward), backward))), n)

    def terms(self, n: int) -> list[Exact]:
        system = self.system
        matrix = _matrix(system).T.tocsr()
        stride = _stride(matrix)
        nodes, weights = [j for j, _ in system.output], [value for _, value in system.output]
        array = _to_limbs(system.start, system.size)
        numerators = []
        for step in track(range(n + 1), "Steps", n + 1):
            numerators.append(sum(map(mul, weights, _from_limbs(array[nodes])), fmpz(0)))
            array = matrix @ (array if step % stride else _carry(array))
        return system.scaling.values(track(numerators, "Fractions", n + 1))


def _matrix(system: ClearedSystem) -> Sparse:
    import numpy as np
    from scipy.sparse import csr_array

    values = np.array([int(value) for row in system.rows for _, value in row], dtype=np.int64)
    columns = np.array([j for row in system.rows for j, _ in row], dtype=np.int64)
    offsets = np.array([0, *accumulate(map(len, system.rows))], dtype=np.int64)
    return csr_array((values, columns, offsets), shape=(len(system.rows),) * 2)


def _stride(matrix: Sparse) -> int:
    """The most steps that may pass between carries."""
    absolute = abs(matrix)
    sums, stride = absolute.sum(axis=1), 0
    while stride < MAX_STRIDE and sums.max() <= MAX_NORM:
        sums, stride = absolute @ sums, stride + 1  # at most 2^60
    if not stride:
        raise OverflowError("the matrix is too large for 32-bit limbs")
    return stride


def _power_as_factors(matrix: Sparse, exponent: int) -> list[Sparse]:
    """One power, repeated, then the matrix, repeated. Steps are merged while that leaves fewer entries in all."""
    lengths = matrix.indptr[1:] - matrix.indptr[:-1]
    power, merged = matrix, 1
    while merged < exponent and lengths[power.indices].sum() <= 64 * matrix.nnz:
        longer = power @ matrix
        if longer.nnz > power.nnz + matrix.nnz:
            break
        power, merged = longer, merged + 1
    return [power] * (exponent // merged) + [matrix] * (exponent % merged)


def _after(matrix: Sparse, array: Array, steps: int) -> Array:
    """``matrix^steps · array``. Each stage leaves out the rows that no weight can reach before it ends."""
    import numpy as np

    arrival = _arrival(matrix, array.any(axis=1), steps)
    order = np.argsort(arrival, kind="stable")
    matrix, arrival = matrix[order][:, order], arrival[order]
    stride = _stride(matrix)
    factors = _power_as_factors(matrix, stride)
    strides, rest = divmod(steps, stride)
    array = _advance([matrix] * rest, array[order])
    stage, active = strides // _STAGES + 1, factors
    for done in track(range(strides), "Steps", strides):
        if done % stage == 0:
            reached = int(np.searchsorted(arrival, rest + min(done + stage, strides) * stride, side="right"))
            if reached != len(array):
                cut = {key: factor[:reached, :reached] for key, factor in {id(f): f for f in factors}.items()}
                array, active = _resized(array, reached, array.shape[1]), [cut[id(factor)] for factor in factors]
        array = _advance(active, array)
    return _resized(array, len(order), array.shape[1])[np.argsort(order)]


def _arrival(matrix: Sparse, loaded: Array, steps: int) -> Array:
    """For each row, a step before which it stays zero."""
    import numpy as np

    feeds = matrix.tocsc()
    targets, offsets = feeds.indices.tolist(), feeds.indptr.tolist()
    arrival = np.where(loaded, 0, steps + 1).tolist()
    queue = np.flatnonzero(loaded).tolist() or [0]
    arrival[queue[0]] = 0  # so that there is always a row to work on
    for node in queue:
        later = arrival[node] + 1
        for target in targets[offsets[node] : offsets[node + 1]]:
            if later < arrival[target]:
                arrival[target] = later
                queue.append(target)
    return np.array(arrival)


def _resized(array: Array, rows: int, limbs: int) -> Array:
    """With zeros added, or rows of zeros taken away."""
    import numpy as np

    resized = np.zeros((rows, limbs), dtype=np.int64)
    resized[: len(array), : array.shape[1]] = array[:rows]
    return resized


def _advance(factors: list[Sparse], array: Array) -> Array:
    for factor in factors:
        array = factor @ array
    return _carry(array)


def _carry(array: Array) -> Array:
    """The same integers with every limb below 2^33 in size. Overwrites its argument."""
    if abs(array[:, -1]).max() > 2**_WIDTH:
        array = _resized(array, len(array), array.shape[1] + _SPARE_LIMBS)
    _pass_on(array)
    return array


def _pass_on(array: Array) -> Array:
    """Moves what each limb has beyond its 32 bits into the next, and returns those carries."""
    assert array.flags.c_contiguous, "or `ravel` would make a copy"
    top, carries = array[:, -1].copy(), array >> _WIDTH
    array &= _MASK
    array[:, -1], carries[:, -1] = top, 0  # the top limb holds the sign, and must not carry into the next row
    array.ravel()[1:] += carries.ravel()[:-1]
    return carries


def _to_limbs(entries: Vector, size: int) -> Array:
    import numpy as np

    count = max([value.bit_length() for _, value in entries], default=0) // _WIDTH + 1
    data = b"".join([int(value).to_bytes(4 * count, "little", signed=True) for _, value in entries])
    array, rows = np.zeros((size, count), dtype=np.int64), [i for i, _ in entries]
    array[rows] = np.frombuffer(data, dtype="<u4").reshape(-1, count)
    array[rows, -1] = np.frombuffer(data, dtype="<i4")[count - 1 :: count]
    return array


def _from_limbs(array: Array) -> list[int]:
    """Carries until the limbs are the digits of two's complement. One more limb takes the sign."""
    array = _resized(array, len(array), array.shape[1] + 1)
    while _pass_on(array).any():
        pass
    length, data = 4 * array.shape[1], array.astype("<u4").tobytes()
    return [int.from_bytes(data[at : at + length], "little", signed=True) for at in range(0, len(data), length)]
