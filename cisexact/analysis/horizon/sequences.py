"""The mean and the variance of an estimator as sequences in the horizon. Every question about all T starts here."""

from collections.abc import Callable
from functools import cached_property

from cisexact.algebra.numbers.exact import ONE, Exact
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.systems import MomentSystems, moment_systems
from cisexact.estimators.estimator import Estimator, Recurrence, Registers, Step
from cisexact.model.model import Model


class MomentSequences:
    """The moments of one estimator on one episode, for every horizon T ≥ 0. Each is found on first use."""

    def __init__(self, systems: MomentSystems) -> None:
        self.systems = systems
        self.valid_where = systems.valid_where
        self.conditions: tuple[Condition, ...] = getattr(systems, "conditions", ())

    @cached_property
    def mean(self) -> Sequence:
        return Sequence.of_system(self.systems.mean)

    @cached_property
    def second(self) -> Sequence:
        return Sequence.of_system(self.systems.second)

    @cached_property
    def variance(self) -> Sequence:
        return self.second - self.mean**2


def moment_sequences(model: Model, estimator: Estimator) -> MomentSequences:
    """Raises `NoAnswerError`, with the reason, if the moments have neither a closed form nor an expansion."""
    return MomentSequences(moment_systems(model, estimator))


def expected_sum(model: Model, term: Callable[[Step], Exact], discount: Exact = ONE) -> Sequence:
    """T ↦ Σ discount^(t-1) E_μ[term(step t)] over t ≤ T. The numbers are FLINT's, and terminal states step too."""

    def update(x: Registers, step: Step) -> Registers:
        return {"scale": x["scale"] * discount, "total": x["total"] + x["scale"] * term(step)}

    return _mean(model, Recurrence({"scale": 1, "total": 0}, update, "total", flint=True))


def expected_step(model: Model, term: Callable[[Step], Exact]) -> Sequence:
    """t ↦ E_μ[term(step t)], and 0 at t = 0."""
    return _mean(model, Recurrence({"last": 0}, lambda _, step: {"last": term(step)}, "last", flint=True))


def _mean(model: Model, recurrence: Recurrence) -> Sequence:
    return moment_sequences(model, Estimator("the sum over steps", recurrence=recurrence)).mean
