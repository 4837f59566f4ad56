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

from cisexact.algebra.linear.powers.cleared import ClearedSystem, Integral
from cisexact.algebra.linear.powers.stepping import multiply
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


def norm(system: ClearedSystem) -> int:
    """The largest sum of absolute values in a row or a column, or any that passes `MAX_NORM`, the kernel's limit."""
    if (largest := max(system.row_norms, default=0)) > MAX_NORM:
        return largest
    columns = [0] * system.size
    for row in system.rows:
        for j, value in row:
            columns[j] += abs(int(value))
    return max([largest, *columns])


@dataclass(frozen=True)
class Limbs:
    """For a system of at least one node, without parameters, whose `norm` is at most `MAX_NORM`."""

    system: ClearedSystem

    def term(self, n: int) -> Exact:
        """Meets in the middle, with both halves in one array."""
        system, size = self.system, len(self.system.rows)
        output = system.dense(system.output)
        if n % 2:
            output = multiply(system.rows, output, fmpz(0))
        array = _after(_both_ways(_matrix(system)), _to_limbs(system.dense(system.start) + output), n // 2)
        loaded = array.any(axis=1)
        both = loaded[:size] & loaded[size:]
        forward, backward = _from_limbs(array[:size][both]), _from_limbs(array[size:][both])
        number = int if array.shape[1] <= _MOST_PYTHON_LIMBS else fmpz
        return system.scaling.value(fmpz(sum(map(mul, map(number, forward), backward))), n)

    def terms(self, n: int) -> list[Exact]:
        system = self.system
        matrix = _matrix(system).T.tocsr()
        stride = _stride(matrix)
        nodes, weights = [j for j, _ in system.output], [value for _, value in system.output]
        array = _to_limbs(system.dense(system.start))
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


def _both_ways(matrix: Sparse) -> Sparse:
    from scipy.sparse import block_diag

    return block_diag((matrix.T, matrix), format="csr")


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
                array, active = _resized(array, reached), [cut[id(factor)] for factor in factors]
        array = _advance(active, array)
    return _resized(array, len(order))[np.argsort(order)]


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


def _resized(array: Array, rows: int) -> Array:
    """With rows of zeros added or taken away."""
    import numpy as np

    return array[:rows] if rows <= len(array) else np.pad(array, ((0, rows - len(array)), (0, 0)))


def _advance(factors: list[Sparse], array: Array) -> Array:
    for factor in factors:
        array = factor @ array
    return _carry(array)


def _carry(array: Array) -> Array:
    """The same integers with every limb below 2^33 in size. Overwrites its argument."""
    import numpy as np

    top = array[:, -1].copy()
    if abs(top).max() > 2**_WIDTH:
        array = np.concatenate((array, np.zeros((len(array), _SPARE_LIMBS), dtype=np.int64)), axis=1)
        top[:] = 0
    array = np.ascontiguousarray(array)  # so that `ravel` is a view
    carries = array >> _WIDTH
    array &= _MASK
    array[:, -1], carries[:, -1] = top, 0  # the top limb holds the sign, and must not carry into the next row
    array.ravel()[1:] += carries.ravel()[:-1]
    return array


def _to_limbs(values: list[Integral]) -> Array:
    import numpy as np

    integers = list(map(int, values))
    count = max(map(int.bit_length, integers)) // _WIDTH + 1
    data = b"".join([value.to_bytes(4 * count, "little", signed=True) for value in integers])
    array = np.frombuffer(data, dtype="<u4").reshape(-1, count).astype(np.int64)
    array[:, -1] = np.frombuffer(data, dtype="<i4")[count - 1 :: count]
    return array


def _from_limbs(array: Array) -> list[int]:
    """Reads the low and the high halves of the limbs as two unsigned numbers, the high ones raised by 2^31."""
    length, read = 4 * array.shape[1], int.from_bytes
    low = (array & _MASK).astype("<u4").tobytes()
    high = ((array >> _WIDTH) + 2**31).astype("<u4").tobytes()
    raised = read(b"\0\0\0\x80" * array.shape[1], "little")
    return [
        read(low[at : at + length], "little") + ((read(high[at : at + length], "little") - raised) << _WIDTH)
        for at in range(0, len(low), length)
    ]
