"""A linear system's limit is found by one exact test and one solve for each strongly connected component.

The limit is u(0) plus the sum of the increments. That sum converges if every diagonal block B has ρ(|B|) < 1.
If all paths contribute with one sign, the converse holds too, and otherwise the sum is infinite.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial

from flint import arb

from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.linear.linear_system import LinearSystem, components, restrict, trim
from cisexact.algebra.linear.solving import check_system_size, solve
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, bit_size, total
from cisexact.algebra.numbers.roots import ends
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.region import Region
from cisexact.errors import NoAnswerError
from cisexact.progress import track

NEVER = Condition(ZERO, ">")


@dataclass(frozen=True)
class Tendency:
    """Wherever ``where`` holds, a sequence tends to ``value``; or, if ``infinite``, to ``value`` (±1) times ∞.

    A limit that is not known exactly lies in ``enclosure``, and then ``value`` is only a number near it.
    """

    value: Exact
    infinite: bool = False
    where: tuple[Condition, ...] = ()
    enclosure: Enclosure | None = None

    @classmethod
    def enclosed(cls, ball: arb) -> "Tendency":
        return cls(ends(ball)[0], enclosure=Enclosure.from_ball(ball))

    @property
    def ball(self) -> arb | None:
        return None if self.enclosure is None else self.enclosure.ball()

    def __str__(self) -> str:
        if self.enclosure is not None:
            return f"a number in [{self.enclosure.lower}, {self.enclosure.upper}]"
        return ("oo" if self.value > 0 else "-oo") if self.infinite else str(self.value)


def is_positive(value: Exact, region: Region, *, strictly: bool = True) -> bool:
    """Whether that is proved all over the region, on which the value must be defined."""
    if not isinstance(value, RationalFunction):
        return bool(value > 0 if strictly else value >= 0)
    return region.where(Condition(-value, ">=" if strictly else ">")) is None


def check_condition_size(value: Exact) -> None:
    remedy = budget.set_values(value.parameters if isinstance(value, RationalFunction) else ())
    budget.at_most(bit_size(value), budget.PIVOT_BITS, "bits", "the condition for convergence", remedy)


class Series:
    """A system's sequence as the sum of its increments, on a region of the parameters."""

    def __init__(self, system: LinearSystem, region: Region) -> None:
        output = dict(system.output)
        self._first = total(value * output[i] for i, value in system.start if i in output)
        steps = (
            (i, total(value * output[j] for j, value in row if j in output) - output.get(i, ZERO))
            for i, row in enumerate(system.rows)
        )
        self._increments = trim(LinearSystem(system.start, system.rows, tuple(steps)))
        self._parts = components(self._increments)
        self.conditions = self._conditions(region)
        """Strict inequalities under which it converges, or None if the sign of an entry is not known."""

    def sum(self) -> Exact:
        """The limit where `conditions` hold. Anywhere else this number means nothing."""
        system = self._increments
        output, future = dict(system.output), dict[int, Exact]()
        for part in track(self._parts[::-1], "Summing over all steps", len(self._parts)):
            right = [
                output.get(i, ZERO) + total(value * future[j] for j, value in system.rows[i] if j in future)
                for i in part
            ]
            future.update(zip(part, solve(_identity_less(restrict(system, part)), right), strict=True))
        return self._first + total(value * future[i] for i, value in system.start)

    def direction(self, region: Region) -> int:
        """±1 if every path has that sign all over the region, else 0. Then it is infinite where `conditions` fail."""
        sign = cache(partial(_sign, region=region, strictly=True))
        system = self._increments
        pending = [(i, sign(value)) for i, value in system.start]
        signs: dict[int, int] = {}
        while pending:
            node, arriving = pending.pop()
            if not arriving or signs.get(node, arriving) != arriving:
                return 0
            if node not in signs:
                signs[node] = arriving
                pending += [(j, arriving * sign(value)) for j, value in system.rows[node]]
        ends = {signs[i] * sign(value) for i, value in system.output}
        return ends.pop() if len(ends) == 1 else 0

    def _conditions(self, region: Region) -> tuple[Condition, ...] | None:
        sign = cache(partial(_sign, region=region, strictly=False))
        found: list[Condition] = []
        for part in track(self._parts, "Testing convergence", len(self._parts)):
            rows = restrict(self._increments, part).rows
            if not all(sign(value) for row in rows for _, value in row):
                return None
            block = LinearSystem((), tuple(tuple((j, value * sign(value)) for j, value in row) for row in rows), ())
            for margin in _margins(block):
                if isinstance(margin, RationalFunction):
                    found.append(Condition(margin, ">"))
                elif margin <= 0:
                    return (NEVER,)
        return tuple(one for one in dict.fromkeys(found) if not is_positive(one.value, region))


def expands(block: LinearSystem) -> bool:
    """Whether ρ > 1 is proved, for an irreducible block of non-negative numbers."""
    if min(total(value for _, value in row) for row in block.rows) > 1:
        return True
    visits = _visits(block)  # There is a solution only if 1 is no eigenvalue.
    return visits is not None and min(visits) <= 0


def _sign(value: Exact, region: Region, strictly: bool) -> int:
    return next((sign for sign in (1, -1) if is_positive(value * sign, region, strictly=strictly)), 0)


def _margins(block: LinearSystem) -> Iterable[Exact]:
    """Values that are all positive exactly where the non-negative block has ρ < 1."""
    sums = {total(value for _, value in row) for row in block.rows}
    if len(sums) == 1:
        return [ONE - sums.pop()]
    if any(isinstance(value, RationalFunction) for row in block.rows for _, value in row):
        return _leading_minors(_identity_less(block))
    return [ONE] if max(sums) < 1 else _visits(block) or [ZERO]


def _visits(block: LinearSystem) -> list[Exact] | None:
    """The x with (I - B) x = 1, which is positive exactly if I - B is a non-singular M-matrix."""
    try:
        return solve(_identity_less(block), [ONE] * len(block.rows))
    except NoAnswerError:
        return None


def _leading_minors(matrix: list[list[Exact]]) -> Iterator[Exact]:
    minor: Exact = ONE
    for k, pivot in enumerate(track(matrix, "Testing convergence", len(matrix))):
        minor *= pivot[k]
        check_condition_size(minor)
        yield minor
        if not minor:
            return
        for row in matrix[k + 1 :]:
            if factor := row[k] / pivot[k]:
                row[k:] = [a - factor * b if b else a for a, b in zip(row[k:], pivot[k:], strict=True)]


def _identity_less(block: LinearSystem) -> list[list[Exact]]:
    check_system_size(len(block.rows))
    matrix: list[list[Exact]] = [[ZERO] * len(block.rows) for _ in block.rows]
    for i, row in enumerate(block.rows):
        matrix[i][i] = ONE
        for j, value in row:
            matrix[i][j] -= value
    return matrix
