"""This module predicts what each kernel will take. The constants are seconds on one core of a current server.

``every`` is true when all terms up to n are wanted, and false for term n alone.
"""

from math import log2

from cisexact.algebra.linear.powers.cleared import ClearedSystem
from cisexact.algebra.linear.powers.factors import Factor, recurrence_order
from cisexact.algebra.linear.powers.limbs import MAX_NORM, MAX_STRIDE
from cisexact.algebra.linear.powers.sizes import Sizes
from cisexact.algebra.linear.sparse import DENSE_ADVANTAGE
from cisexact.budget import Cost

_PYTHON_ENTRY = 2e-7  # one product and sum, called from Python
_POLYNOMIAL_ENTRY = 1.5e-6
_MONOMIAL = 3e-8  # one product of two monomials with short coefficients
_WORD = 1e-9  # one product of two 64-bit words, with its share of memory traffic
_FLINT_ENTRY = 1e-8  # one entry of a dense product in FLINT, beside its words
_ZERO_ENTRY = 1.5e-9
_LIMB = 7e-10  # one product in a sparse matrix product
_ARRAY_CALL = 5e-6


def stepping_cost(system: ClearedSystem, growth: Sizes, n: float, every: bool) -> Cost:
    reach = n if every else n / 2
    nodes, entries = system.size, system.entries + every * len(system.output)
    seconds = n * _step_seconds(system, growth, entries, 0.6 * reach)
    if not every:
        seconds += nodes * _product_seconds(growth, reach)
    return _with_results(growth, n, every, seconds, 3 * nodes * _bytes(growth, reach))


def strides_cost(system: ClearedSystem, growth: Sizes, n: float, stride: int) -> Cost:
    area, words = system.size**2, growth.bits(n / 4) / 64 + 1
    each = area * _ZERO_ENTRY + min(area, 0.75 * stride * system.entries) * (_FLINT_ENTRY + 0.6 * words * _WORD)
    power = area * (_PYTHON_ENTRY / 10 + system.size * log2(stride) * _WORD / 2)
    seconds = power + n / stride * (1e-6 + each) + system.size * _product_seconds(growth, n / 2)
    return _with_results(growth, n, False, seconds, 50 * area + 3 * system.size * _bytes(growth, n / 2))


def limbs_cost(system: ClearedSystem, growth: Sizes, n: float, every: bool) -> Cost:
    reach = n if every else n / 2
    nodes, limbs = system.size, growth.bits(reach / 2) / 32 + 3
    stride = min(MAX_STRIDE, log2(MAX_NORM) // max(growth.step.bits + 0.5, 1)) or 1
    step = (system.entries + 3 * nodes / stride) * limbs * _LIMB + _ARRAY_CALL * (3 if every else 1 / stride)
    ends = n * len(system.output) * (1e-6 + limbs * 2e-8) if every else nodes * (3e-6 + _product_seconds(growth, reach))
    return _with_results(growth, n, every, 1e-3 + n * step + ends, 3 * 2 * nodes * 8 * 2 * limbs)


def finding_cost(system: ClearedSystem, growth: Sizes, factors: list[Factor]) -> Cost:
    """Of finding the shortest recurrence."""
    degree = recurrence_order(factors)
    seconds = 2e-4 + degree * _step_seconds(system, growth, system.entries, 0.6 * degree)
    if system.scaling.names:
        for part, _ in factors:
            entries = sum(len(system.rows[node]) for node in part)
            seconds += len(part) ** 2 / 3 * _step_seconds(system, growth, entries, len(part) / 2)
            seconds += len(part) ** 3 / 6 * _product_seconds(growth, len(part) / 4)
        seconds += degree**2 * _product_seconds(growth, degree / 3) + degree * growth.monomials(degree) * 2e-6
    else:
        seconds += sum(len(part) ** 3 * (len(part) * growth.step.bits / 60 + 4) * 7e-10 for part, _ in factors)
        seconds += (3 + len(factors) / 3) * _multiplication_seconds(degree * growth.bits(degree))
    return Cost(seconds, (8 * degree + 3 * system.size) * _bytes(growth, degree))


def recurrence_cost(degree: int, growth: Sizes, n: float, every: bool) -> Cost:
    """Of using a recurrence whose denominator has this degree."""
    if every:
        fixed = _POLYNOMIAL_ENTRY if growth.scaling.names else _PYTHON_ENTRY
        weight = growth.step * (degree / 2)
        words = (growth.bits(0.6 * n) / 64 + 1) * (weight.bits / 64 + 1)
        each = fixed + growth.monomials(0.6 * n) * weight.monomials * (_MONOMIAL + words * _WORD)
        return _with_results(growth, n, every, n * degree * each, 0)
    seconds = degree * _product_seconds(growth, n / 2) + 3 * _multiplication_seconds(degree * growth.bits(2 * degree))
    for level in range(int(log2(n + 1))):
        reach = n / 2 ** (level + 1)
        length = min(degree, reach)
        if growth.scaling.names:
            reducing = (
                growth.monomials(length) * growth.monomials(reach) * (_MONOMIAL + growth.bits(reach) * _WORD / 64)
            )
            seconds += length**2 * (_product_seconds(growth, reach / 2) + reducing / 2)
        else:
            seconds += 1e-5 + 2.5 * _multiplication_seconds(length * growth.bits(reach))
    return _with_results(growth, n, every, seconds, 12 * (degree + 1) * _bytes(growth, n / 2))


def _with_results(growth: Sizes, n: float, every: bool, seconds: float, memory: float) -> Cost:
    """Adds putting the results in lowest terms, and keeping them."""
    count, typical = (n + 1, 0.6 * n) if every else (1, n)
    reduction = 1e-6 + 15 * _multiplication_seconds(growth.result_size(typical) / 2)
    if growth.scaling.names:
        reduction = 1e-5 + reduction / 5 + growth.monomials(typical) * 3e-7
    kept = count * (64 + growth.result_size(typical) / 8 + 16 * growth.monomials(typical))
    return Cost(seconds + count * reduction, memory + kept, growth.result_size(n), growth.monomials(n))


def _step_seconds(system: ClearedSystem, growth: Sizes, entries: int, n: float) -> float:
    """One step at about step n."""
    words = growth.bits(n) / 64 + 1
    product = _WORD * words * min(growth.step.bits / 64 + 1, 20 * log2(words + 1))
    if system.scaling.names:
        sample = [len(value) for row in system.rows[:: system.size // 32 + 1] for _, value in row] or [1]
        return entries * (_POLYNOMIAL_ENTRY + growth.monomials(n) * sum(sample) / len(sample) * (_MONOMIAL + product))
    nodes = system.size
    if system.factors:  # Only one product for each row is then a long one.
        longest = max(
            int(value.bit_length()) for row in system.short_rows[:: nodes // 8 + 1] for _, value in [*row, (0, 0)]
        )
        product = _WORD * words * (longest // 64 + 1) / 2 + product * nodes / entries
    return 1e-6 + entries * product + _PYTHON_ENTRY * min(entries, nodes + nodes * nodes / DENSE_ADVANTAGE)


def _product_seconds(growth: Sizes, n: float) -> float:
    """Multiplying two numerators of step n."""
    if not growth.scaling.names:
        return _multiplication_seconds(growth.bits(n))
    sparse = growth.monomials(n) ** 2 * (_MONOMIAL / 3 + _multiplication_seconds(growth.bits(n)))
    box = (growth.first + growth.step * n) * 2
    return _POLYNOMIAL_ENTRY + min(sparse, _multiplication_seconds(box.monomials * (box.bits + 64)))


def _multiplication_seconds(bits: float) -> float:
    words = bits / 64 + 1
    return float(_WORD * words * min(words / 2, 3 * words**0.45, 16 * log2(words + 1)))


def _bytes(growth: Sizes, n: float) -> float:
    return growth.monomials(n) * (32 + growth.bits(n) / 8)
