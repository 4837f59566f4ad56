"""This module finds a polynomial that annihilates a matrix, from the matrix's strongly connected components.

By the Cayley-Hamilton theorem a component's characteristic polynomial, applied to M, moves all weight out of that
component. So the product of these polynomials along any path of components annihilates that path, and any common
multiple of the products annihilates M. Equal components side by side thus count once.
"""

from collections import Counter
from collections.abc import Hashable

from cisexact.algebra.linear.linear_system import LinearSystem, components, most_on_a_path
from cisexact.algebra.linear.powers.cleared import ClearedSystem, Integral
from cisexact.algebra.linear.powers.stepping import dense_matrix, multiply

Factor = tuple[tuple[int, ...], int]  # a component, and the power of its characteristic polynomial

_MAX_KINDS = 64  # past this many different components, following paths costs more than it saves


def annihilating_factors(system: LinearSystem) -> list[Factor]:
    parts = components(system)
    kinds: list[Hashable] = [part if len(part) > 1 else dict(system.rows[part[0]]).get(part[0]) for part in parts]
    examples = dict(zip(kinds, parts, strict=True))
    labels = [examples[kind][0] for kind in kinds]
    powers = Counter(labels) if len(examples) > _MAX_KINDS else most_on_a_path(system, parts, [{x: 1} for x in labels])
    return [(part, powers[part[0]]) for part in examples.values()]


def recurrence_order(factors: list[Factor]) -> int:
    return sum(len(part) * power for part, power in factors)


def reversed_characteristic(system: ClearedSystem, part: tuple[int, ...]) -> list[Integral]:
    """``det(I - x B)`` for the block B of M on the nodes ``part``, from the constant up."""
    index = {node: position for position, node in enumerate(part)}
    rows = [[(index[j], value) for j, value in system.rows[node] if j in index] for node in part]
    block = ClearedSystem([], rows, [], system.scaling)
    if system.scaling.names:
        return _berkowitz(block)
    return list(dense_matrix(rows).charpoly().coeffs()[::-1])


def _berkowitz(block: ClearedSystem) -> list[Integral]:
    """Adds one node at a time, with no division. Each brings the factor 1 - Σ x^l (first returns of length l)."""
    zero, one = block.scaling.constant(0), block.scaling.constant(1)
    determinant = [one]
    for node in range(len(block.rows)):
        rows = [[(j, value) for j, value in row if j <= node] for row in block.rows[: node + 1]]
        walks, factor = [zero] * node + [one], [one]
        for _ in range(node + 1):
            walks = multiply(rows, walks, zero)
            factor.append(-walks[node])
            walks[node] = zero
        determinant = [
            sum([value * factor[k - i] for i, value in enumerate(determinant[: k + 1])], zero) for k in range(node + 2)
        ]
    return determinant
