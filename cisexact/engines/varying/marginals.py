"""This module finds each state's probability under the two policies, and their ratio, as sequences in the step.

The sequences here count steps from 0: term n belongs to step t = n + 1. The ratio of a state is d^π/d^μ, and w_t is
that times π/μ of the action.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import comb, lcm

from flint import fmpq

from cisexact.algebra.linear.linear_system import LinearSystem, SparseVector
from cisexact.algebra.numbers.exact import ONE, ZERO, as_number
from cisexact.algebra.sequences.bounds import Majorant, majorant, periodic_part, reciprocal_majorant, summed
from cisexact.algebra.sequences.dominance import branches, checked_period
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.algebra.sequences.recurrences.systems import recurrents_of
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.caching import cached_property
from cisexact.errors import NoAnswerError
from cisexact.model.chains.long_run import recurrent_classes
from cisexact.model.chains.marginals import state_kernel
from cisexact.model.chains.recurrent_ratios import RecurrentRatios
from cisexact.model.model import Model
from cisexact.model.parts.tables import PolicyRole


@dataclass(frozen=True)
class StateLaws:
    """The probability of one state under each policy, in numbers."""

    target: Recurrent
    behavior: Recurrent

    @cached_property
    def limit(self) -> Recurrent:
        """The periodic sequence that the ratio approaches where the behavior keeps returning, and 0 elsewhere."""
        (above, first), (below, second) = periodic_part(self.target), periodic_part(self.behavior)
        period = checked_period(lcm(first, second))
        return Recurrent.periodic(
            [a / b if b else ZERO for a, b in zip(above.terms(period), below.terms(period), strict=True)]
        )

    def deviation(self, scale: Sequence, power: int) -> Majorant:
        """Of scale · (ratio^power - limit^power), for a ``scale`` that is 0 wherever the behavior's probability is."""
        found = []
        for residue, limit, gap in self._gaps:
            step = self._period
            exact = scale.is_exact
            size = (
                majorant(scale.along(step, residue).parts).on_class(step, residue) if exact else majorant(scale.parts)
            )
            for j in range(1, power + 1):  # (limit + gap)^power - limit^power, by the binomial theorem
                size *= gap
                found += [size.scaled(comb(power, j) * limit ** (power - j))] if limit or j == power else []
        return summed(found)

    def __getstate__(self) -> dict[str, Recurrent]:
        return {"target": self.target, "behavior": self.behavior}  # Balls cannot be pickled.

    @cached_property
    def _period(self) -> int:
        steps = (branch.step for branch in branches(Sequence.of(self.behavior).parts))
        return checked_period(lcm(periodic_part(self.limit)[1], *steps))

    @cached_property
    def _gaps(self) -> list[tuple[int, fmpq, Majorant]]:
        """For each residue class on which the ratio is not its limit, that limit and a bound on the difference."""
        found, step = [], self._period
        for residue, limit in enumerate(map(as_number, self.limit.terms(step))):
            below = self.behavior.along(step, residue)
            if below and (above := self.target.along(step, residue) - below.scaled(limit)):
                gap = majorant(Sequence.of(above).parts) * reciprocal_majorant(below)
                found.append((residue, limit, gap.on_class(step, residue)))
        return found


class Marginals:
    """What is known of the ratios of some states, on a model whose probabilities do not depend on the step."""

    def __init__(self, model: Model, states: Iterable[int]) -> None:
        self.model, self._states = model, sorted(set(states))

    @cached_property
    def recurrent(self) -> dict[int, Recurrent]:
        """The ratios that are proved to obey a linear recurrence.

        After the first that is not, an expansion is needed anyway, and only transient states can still gain by one.
        """
        finder, found, missed = RecurrentRatios(self.model), {}, False
        recurrent = set[int]().union(*recurrent_classes(self.model, "behavior"))
        for state in self._states:
            if (ratio := None if missed and state in recurrent else finder.of(state)) is not None:
                found[state] = ratio
            elif self.model.free_parameters:
                raise NoAnswerError("an expansion needs a value for each parameter")
            missed |= ratio is None
        return found

    @cached_property
    def laws(self) -> dict[int, StateLaws]:
        outputs = [((state, ONE),) for state in self._states]
        above, below = (
            recurrents_of(self.model.start, _rows(self.model, one), outputs) for one in ("target", "behavior")
        )
        return dict(zip(self._states, map(StateLaws, above, below), strict=True))


def occupancy(model: Model, policy: PolicyRole, state: int) -> Sequence:
    """Term t - 1 is the probability of being in the state at step t."""
    return Sequence.of_system(LinearSystem(model.start, _rows(model, policy), ((state, ONE),)))


def _rows(model: Model, policy: PolicyRole) -> tuple[SparseVector, ...]:
    return tuple(tuple(row.items()) for row in state_kernel(model.table(1), policy))
