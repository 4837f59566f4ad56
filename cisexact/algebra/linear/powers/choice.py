"""This module picks the kernel that computes a system's terms. All give the same exact answer; only time differs."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.powers import costs, limbs
from cisexact.algebra.linear.powers.cleared import WORD_BITS, ClearedSystem, check_cost, clear, parameters
from cisexact.algebra.linear.powers.factors import annihilating_factors, recurrence_order
from cisexact.algebra.linear.powers.recurrence import GeneratingFunction, find_recurrence
from cisexact.algebra.linear.powers.reduced import Reduced, as_episodic, episodic_seconds
from cisexact.algebra.linear.powers.sizes import recurrence_growth, system_growth
from cisexact.algebra.linear.powers.stepping import Stepping
from cisexact.algebra.numbers.exact import Exact
from cisexact.budget import SMALLER_MODEL, Cost, refusal, set_values
from cisexact.errors import LimitError

_PROBE_SECONDS = 1.0  # the work spent, before refusing, on finding that a result is smaller than predicted
_NEGLIGIBLE_SECONDS = 1e-3  # not worth the search for a better kernel
_TRIFLING_PRODUCTS, _TRIFLING_BITS = 3_000, 2_000
_WORTH_SCIPY_SECONDS = 1e-2  # shorter work never imports NumPy or SciPy


class Kernel(Protocol):
    def term(self, n: int) -> Exact: ...

    def terms(self, n: int) -> list[Exact]: ...


class Chosen(NamedTuple):
    """A kernel and its predicted cost. Where sizes are not known ahead that is nil, and the kernel meters itself."""

    cost: Cost
    kernel: Kernel


@dataclass(frozen=True)
class _KnownTerms:
    """Terms that were found while choosing."""

    values: list[Exact]

    def term(self, n: int) -> Exact:
        return self.values[n]

    def terms(self, n: int) -> list[Exact]:
        return self.values[: n + 1]


def choose(system: LinearSystem, n: int, every: bool) -> Chosen:
    """The kernel predicted to be fastest for term n of a trimmed system, or for ``every`` term up to it."""
    if episodic := as_episodic(system):
        return Chosen(Cost(episodic_seconds(system, min(n, episodic.settled + episodic.loops))), episodic)
    if (cleared := clear(system)) is None:
        return Chosen(Cost(), Reduced(system))
    if _is_trifling(cleared, n):
        return Chosen(Cost(_NEGLIGIBLE_SECONDS), Stepping(cleared))
    steps = float(min(n, 10**30))
    growth = system_growth(cleared)
    options: list[tuple[Cost, Kernel]] = [(costs.stepping_cost(cleared, growth, steps, every), Stepping(cleared))]
    stride = min(int(WORD_BITS / (growth.step.bits + 0.5)), n // 8)
    if stride > 1 and not (every or cleared.scaling.names):
        options.append((costs.strides_cost(cleared, growth, steps, stride), Stepping(cleared, stride)))
    if min(options, key=_rank)[0].seconds > _WORTH_SCIPY_SECONDS and limbs.fits(cleared):
        options.append((costs.limbs_cost(cleared, growth, steps, every), limbs.Limbs(cleared)))
    cost, kernel = min(options, key=_rank)

    if cost.excess or (cost.seconds > _NEGLIGIBLE_SECONDS and n > _least_order(cleared)):
        factors = annihilating_factors(system)
        finding = costs.finding_cost(cleared, growth, factors)
        if _worth_finding(finding, costs.recurrence_cost(recurrence_order(factors), growth, steps, every), cost):
            recurrence = find_recurrence(cleared, factors)
            using = costs.recurrence_cost(len(recurrence.below) - 1, recurrence_growth(recurrence, n), steps, every)
            cost, kernel = min([(using, recurrence), (cost, kernel)], key=_rank)

    if cost.excess:
        # A sparse system with many parameters stays far below its predicted size for a while.
        with suppress(LimitError):
            return Chosen(Cost(), _KnownTerms(Reduced(system, _PROBE_SECONDS).terms(n)))
    check_cost(cost, cleared.scaling.names)
    return Chosen(cost, kernel)


def shortest_recurrence(system: LinearSystem) -> GeneratingFunction:
    """Of a trimmed system. Raises `LimitError` if finding it is predicted to be too much work."""
    remedies = SMALLER_MODEL, set_values(parameters(system))
    if (cleared := clear(system)) is None:
        raise refusal("the common denominator of the model is too long to find a recurrence", *remedies)
    factors = annihilating_factors(system)
    costs.finding_cost(cleared, system_growth(cleared), factors).check("finding the recurrence", *remedies)
    return find_recurrence(cleared, factors)


def _is_trifling(system: ClearedSystem, n: int) -> bool:
    """Whether the steps take less time than predicting what each kernel would take."""
    if system.scaling.names or n * system.entries > _TRIFLING_PRODUCTS:
        return False
    return bool(n * max(system.longest, system.scaling.base.bit_length()) <= _TRIFLING_BITS)


def _least_order(system: ClearedSystem) -> int:
    """A horizon below which a recurrence is unlikely to pay: finding one takes about a step for each node."""
    return min(system.size, 500)


def _worth_finding(finding: Cost, using: Cost, otherwise: Cost) -> bool:
    """``using`` assumes that nothing cancels, so a search that is cheap enough is made even if it seems not to pay."""
    if finding.excess:
        return False
    if otherwise.excess:
        return not using.excess or finding.seconds <= _PROBE_SECONDS
    return finding.seconds + using.seconds < otherwise.seconds or finding.seconds < otherwise.seconds / 20


def _rank(option: tuple[Cost, Kernel]) -> tuple[bool, float]:
    return option[0].excess is not None, option[0].seconds
