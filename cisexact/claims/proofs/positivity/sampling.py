"""This module tries a few points of one parameter's interval. They only suggest an argument, which is then checked."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from flint import fmpq, fmpq_poly

from cisexact import budget
from cisexact.algebra.numbers.exact import ZERO
from cisexact.algebra.numbers.polynomials import Irreducible
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends
from cisexact.algebra.regions.conditions import Condition, value_at
from cisexact.algebra.regions.intervals import Interval
from cisexact.algebra.regions.solver import nearest_fraction
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent

_SAMPLES = 8
_MARGIN = fmpq(1, 1024)


def samples(name: str, box: Interval) -> list[dict[str, fmpq]]:
    """Fractions spread over a bounded box, two of them close to its ends. There are none for a point."""
    if box.lower is None or box.upper is None or box.is_point:
        return []
    low, high = box.lower.bounds()[1], box.upper.bounds()[0]
    if low >= high:
        return []
    shares = (_MARGIN, *(fmpq(k, _SAMPLES) for k in range(1, _SAMPLES)), 1 - _MARGIN)
    denominator = int((2 / (_MARGIN * (high - low))).ceil())  # Short fractions keep long formulas cheap to evaluate.
    return [{name: nearest_fraction(low + (high - low) * share, denominator)} for share in shares]


def holds_at_samples(name: str, box: Interval, conditions: Callable[[Mapping[str, fmpq]], Iterable[Condition]]) -> bool:
    """Most attempts at a proof fail, and numbers show that cheaply."""
    try:
        return all(one.holds_at({}) for point in samples(name, box) for one in conditions(point))
    except ZeroDivisionError:
        return False


def least_lag(lag: int, tests: Sequence[Callable[[int], bool]]) -> int | None:
    """About the first number from ``lag`` on that passes each test, and a little more for the points not tested."""
    for passes in tests:
        while not passes(lag):
            if (lag := lag + 1 + lag // 6) > budget.LAG:
                return None
    return lag + 2 + lag // 6


def approximate_radius(factor: Irreducible, point: Mapping[str, fmpq], *, skip: bool = False) -> fmpq:
    """About the largest modulus of a root or, with ``skip``, the second largest."""
    with working_precision(64):
        found = fmpq_poly([value_at(value, point) for value in factor]).numer().complex_roots()
        moduli = sorted(ends(abs(root))[1] for root, power in found for _ in range(power))  # type: ignore[misc, has-type]
    return [ZERO, *moduli][-2 if skip else -1]


def sequence_at(sequence: Recurrent, point: Mapping[str, fmpq]) -> Recurrent:
    """The sequence at a point. Its factors may no longer be irreducible, which its terms do not need."""
    powers: dict[Irreducible, int] = {}
    for factor, power in sequence.powers.items():
        there = Irreducible(value_at(value, point) for value in factor)
        powers[there] = powers.get(there, 0) + power
    return Recurrent(tuple(value_at(value, point) for value in sequence.numerator), powers)
