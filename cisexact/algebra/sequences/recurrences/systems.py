"""A linear system's recurrence is found from the characteristic polynomials of its strongly connected components.

By the Cayley-Hamilton theorem the product of those polynomials along any path of components annihilates that path. So
the recurrence is proved and not fitted, and it is known in factors. The first terms then give the numerator.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import gcd, prod

from flint import fmpq, fmpq_mat, fmpq_poly, fmpz, fmpz_mod_ctx, fmpz_mod_poly_ctx

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem, SparseVector, components, most_on_a_path, restrict, trim
from cisexact.algebra.linear.powers import generating_function
from cisexact.algebra.linear.powers.cleared import ClearedSystem, Scaling
from cisexact.algebra.linear.powers.stepping import Stepping, multiply
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, as_number, common_denominator, numerators_over, total
from cisexact.algebra.numbers.polynomials import Irreducible, is_numeric, monic_factors, rational_polynomial, stripped
from cisexact.algebra.sequences.recurrences.recurrent import ROOT_ZERO, Multiplicities, Recurrent, expanded, scaled
from cisexact.progress import track

Integers = list[tuple[int, fmpz]]

_LARGE_BLOCK = 100
_SECONDS_PER_PRODUCT = 2e-7
_SECONDS_PER_LIMB = 2e-9


def recurrent_of(system: LinearSystem) -> Recurrent:
    """Raises `LimitError` if finding it is predicted to be too much work."""
    system = trim(system)
    if is_numeric(value for vector in (system.start, *system.rows, system.output) for _, value in vector):
        return _numeric(system, [system.output])[0]
    above, below = generating_function(system)
    order = max(len(above), len(below) - 1)
    powers = dict(sorted(monic_factors(below[::-1]), key=lambda pair: len(pair[0])))
    powers |= {ROOT_ZERO: order + 1 - len(below)} if order >= len(below) else {}
    return Recurrent(tuple(stripped([*[ZERO] * (order - len(above)), *above[::-1]])), powers)


def recurrents_of(
    start: SparseVector, rows: tuple[SparseVector, ...], outputs: Sequence[SparseVector]
) -> list[Recurrent]:
    """The sequence of each of several outputs, in one pass."""
    if not is_numeric(value for vector in (start, *rows, *outputs) for _, value in vector):
        return [recurrent_of(LinearSystem(start, rows, output)) for output in outputs]
    nodes = live_nodes(LinearSystem(start, rows, tuple(pair for output in outputs for pair in output)))
    place = {node: position for position, node in enumerate(nodes)}
    ends = [tuple((place[node], value) for node, value in output if node in place) for output in outputs]
    return _numeric(restrict(LinearSystem(start, rows, ()), nodes), ends)


def live_nodes(system: LinearSystem) -> list[int]:
    """Those on a path from the start to the output."""
    return sorted(reached(system.rows, system.start) & reached(transposed(system.rows), system.output))


def reached(rows: Sequence[SparseVector], start: SparseVector) -> set[int]:
    seen = {node for node, _ in start}
    pending = list(seen)
    while pending:
        pending += (new := {node for node, _ in rows[pending.pop()]} - seen)
        seen |= new
    return seen


def period_of(block: LinearSystem) -> int:
    """The greatest common divisor of the lengths of the cycles of a strongly connected block."""
    depth, order, period = {0: 0}, [0], 0
    for node in order:
        for target, _ in block.rows[node]:
            if target not in depth:
                depth[target] = depth[node] + 1
                order.append(target)
            period = gcd(period, depth[node] + 1 - depth[target])
    return period


def transposed(rows: Sequence[SparseVector]) -> tuple[SparseVector, ...]:
    columns: list[list[tuple[int, Exact]]] = [[] for _ in rows]
    for i, row in enumerate(rows):
        for j, value in row:
            columns[j].append((i, value))
    return tuple(map(tuple, columns))


def _numeric(system: LinearSystem, outputs: Sequence[SparseVector]) -> list[Recurrent]:
    """With one denominator for the whole matrix the terms can be far longer than the numerator, which needs each row's
    denominator only once. Then the terms are found modulo a number that is just large enough for the numerator."""
    size, entries = len(system.rows), sum(map(len, system.rows))
    denominators = [_denominator(row) for row in system.rows]
    common, whole = _denominator(*system.rows), prod(denominators, start=fmpz(1))
    parts = components(system)
    bits = min(size * common.bit_length(), 6 * whole.bit_length())
    _check(max(map(len, parts), default=0) * entries, bits)
    blocks = [characteristic_factors(restrict(system, part).rows) for part in track(parts, "Components")]
    powers = dict(sorted(most_on_a_path(system, parts, blocks).items(), key=lambda pair: len(pair[0])))
    below = rational_polynomial(expanded(powers))
    _check((order := below.degree()) * entries, bits)
    first, lasts = _denominator(system.start), list(map(_denominator, outputs))
    start, ends = numerators_over(system.start, first), list(map(numerators_over, outputs, lasts))
    if order * common.bit_length() <= 6 * whole.bit_length():
        rows = [numerators_over(row, common) for row in system.rows]
        columns = _terms(start, rows, ends, order)
        backwards = [fmpq_poly([x * common**n for n, x in enumerate(column[::-1])]) for column in columns]
        tops = [(below * one).right_shift(order) / common ** max(order - 1, 0) for one in backwards]
    else:
        rows = list(map(numerators_over, system.rows, denominators))
        growth = max(_norm(row) // one + 1 for row, one in zip(rows, denominators, strict=True))
        largest = _norm(start) * growth**order * max(map(_norm, ends))
        bound = whole * largest * sum(map(abs, below.coeffs()), ONE).ceil()
        base = next(fmpz(k) for k in range(2**61 - 1, 2**62) if whole.gcd(k) == 1)
        modulus = base ** (bound.bit_length() // 60 + 2)
        inverses = [pow(one, -1, modulus) for one in denominators]
        columns = _terms(start, rows, ends, order, inverses, modulus)
        cleared = (below * whole).numer()  # It is whole, by Gauss's lemma, and so is the numerator times `whole`.
        products = ((cleared * fmpq_poly(column[::-1]).numer()).coeffs()[order:] for column in columns)
        tops = [fmpq_poly([(x + modulus // 2) % modulus - modulus // 2 for x in one]) / whole for one in products]
    return [Recurrent.reduced((top / (first * last)).coeffs(), powers) for top, last in zip(tops, lasts, strict=True)]


def _terms(
    start: Integers,
    rows: list[Integers],
    outputs: list[Integers],
    count: int,
    inverses: Sequence[fmpz] = (),
    modulus: fmpz | None = None,
) -> list[list[fmpz]]:
    """The first terms of each output. With a ``modulus``, each row counts times its one of the ``inverses``."""
    system, steps = ClearedSystem(start, rows, [], Scaling((), 1, 1)), []
    vector, advance = system.dense(start), Stepping(system).advance(forward=True)
    for _ in track(range(count), "Finding the recurrence"):
        steps.append(multiply(outputs, vector, fmpz(0)))
        if modulus is not None:
            vector = [value * inverse % modulus for value, inverse in zip(vector, inverses, strict=True)]
        vector = advance(vector, [0])
    return [[step[k] for step in steps] for k in range(len(outputs))]


def characteristic_factors(block: tuple[SparseVector, ...]) -> Multiplicities:
    """Of a strongly connected block of numbers. Blocks that differ by a discount share the work."""
    if len(block) == 1:
        return {Irreducible((-block[0][0][1], ONE)) if block[0] else ROOT_ZERO: 1}
    scale = total(abs(as_number(value)) for _, value in block[0])
    found = _unit_factors(_Block(tuple(tuple(sorted((j, value / scale) for j, value in row)) for row in block)))
    return {scaled(factor, scale): power for factor, power in found}


class _Block(tuple[SparseVector, ...]):
    def __hash__(self) -> int:
        return hash((len(self), self[0], self[-1]))  # Fractions are slow to hash.


@lru_cache(maxsize=64)
def _unit_factors(block: _Block) -> list[tuple[Irreducible, int]]:
    size = len(block)
    if size >= _LARGE_BLOCK and sum(map(len, block)) * 16 < size**2 and (found := _sparse_characteristic(block)):
        return monic_factors(found.coeffs())
    limbs = size * _denominator(*block).bit_length() / 60
    budget.Cost(seconds=size**3 * limbs * _SECONDS_PER_LIMB).check("the closed form", budget.SMALLER_MODEL)
    matrix = fmpq_mat(size, size)
    for i, row in enumerate(block):
        for j, value in row:
            matrix[i, j] = as_number(value)
    return monic_factors(matrix.charpoly().coeffs())


def _sparse_characteristic(block: _Block) -> fmpq_poly | None:
    """By Wiedemann's method, modulo primes whose product passes twice the coefficients' bound (1 + norm)^size.

    The shortest recurrence of a sequence of the matrix divides the characteristic polynomial, so it is that polynomial
    if it has the full degree. None says that it has not.
    """
    size, common = len(block), _denominator(*block)
    rows = [numerators_over(row, common) for row in block]
    bound = 2 * (1 + max(map(_norm, rows))) ** size
    (terms,) = _terms([(0, fmpz(1))], rows, [[(0, fmpz(1))]], 2 * size)
    found, modulus = [fmpz(0)] * (size + 1), fmpz(1)
    for prime in (k for k in map(fmpz, range(2**62 - 1, 0, -2)) if k.is_prime()):
        shortest = fmpz_mod_poly_ctx(fmpz_mod_ctx(prime)).minpoly([term % prime for term in terms])
        if shortest.degree() < size:
            return None
        inverse = pow(modulus, -1, prime)
        pairs = zip(found, shortest.coeffs(), strict=True)
        found, modulus = [x + modulus * ((int(y) - x) * inverse % prime) for x, y in pairs], modulus * prime
        if modulus > bound:
            break
    signed = (x - modulus if 2 * x > modulus else x for x in found)
    return fmpq_poly([fmpq(x, common ** (size - i)) for i, x in enumerate(signed)])


def _check(products: int, bits: int) -> None:
    seconds = products * (_SECONDS_PER_PRODUCT + _SECONDS_PER_LIMB * bits / 64)
    budget.Cost(seconds=seconds).check("the closed form", budget.SMALLER_MODEL)


def _denominator(*vectors: SparseVector) -> fmpz:
    return common_denominator(as_number(value) for vector in vectors for _, value in vector)


def _norm(vector: Integers) -> fmpz:
    return sum((abs(value) for _, value in vector), fmpz(0))
