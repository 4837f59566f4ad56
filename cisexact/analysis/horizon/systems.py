"""An estimator's first two moments as linear systems whose n-th terms serve every horizon n."""

from collections.abc import Sequence
from typing import NamedTuple

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction
from cisexact.algebra.regions.conditions import Condition, simplify_conditions
from cisexact.analysis.moments.solver import Solver
from cisexact.engines.linear.clocks import ClockTracer
from cisexact.engines.linear.recursion import Recursion
from cisexact.engines.linear.unrolling import unrolled_systems
from cisexact.errors import InputError, NoAnswerError
from cisexact.estimators.classical import PDIS, SIS
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import resolve
from cisexact.model.chains.values import longest_episode
from cisexact.model.model import Model
from cisexact.progress import track


class MomentSystems(NamedTuple):
    """``valid_where`` says for which values of the free parameters they hold."""

    mean: LinearSystem
    second: LinearSystem
    valid_where: tuple[str, ...] = ()


def moment_systems(model: Model, estimator: Estimator) -> MomentSystems:
    """Raises `NoAnswerError`, with the reason, unless the moments provably obey a linear recurrence in the horizon.

    The moments are those on one episode, for a batch estimator too.
    """
    if model.probabilities_depend_on_step:
        raise NoAnswerError(
            "the model depends on the step in its policies or transition probabilities, "
            "so no linear recurrence in the horizon is proved"
        )
    if estimator == SIS and model.discount == 0:  # Only w_1 = ρ_1 then counts.
        return moment_systems(model, PDIS)
    longest = longest_episode(model, None) if _is_built_in(estimator) else None
    if longest is not None:
        return _eventually_constant(model, estimator, max(longest, 1))
    prepared = estimator.on(model, None)
    if prepared.recurrence is None:
        raise NoAnswerError(_why_no_recurrence(prepared))
    if not model.dynamics_depend_on_step:
        recursion = Recursion(model, [prepared], len(model.states))  # That many steps reach every state that any can.
        if recursion.is_constant:
            return MomentSystems(recursion.system(1), recursion.system(2), _validity(model, prepared))
    traced = ClockTracer(model, prepared, skips_zeros=prepared.recurrence is SIS.recurrence)
    return MomentSystems(*unrolled_systems(model, traced, estimator.name), _validity(model, prepared, traced.divisors))


def _is_built_in(estimator: Estimator) -> bool:
    """These stop changing when the episode ends. A user's estimator may go on counting steps."""
    try:
        return resolve(estimator.name) == estimator
    except InputError:
        return False


def _eventually_constant(model: Model, estimator: Estimator, longest: int) -> MomentSystems:
    means, seconds = [ZERO], [ZERO]
    conditions: dict[str, None] = {}
    for horizon in track(range(1, longest + 1), "Horizons up to the longest episode", longest):
        solver, prepared = Solver(model, horizon), estimator.on(model, horizon)
        moments = solver.raw_moments(prepared)
        means.append(moments.power(1))
        seconds.append(moments.power(2))
        conditions |= dict.fromkeys(moments.conditions)
    return MomentSystems(_settling(means), _settling(seconds), solver.validity(prepared, tuple(conditions)))


def _settling(values: Sequence[Exact]) -> LinearSystem:
    """These terms, and then the last for ever."""
    rows = tuple(((min(n + 1, len(values) - 1), ONE),) for n in range(len(values)))
    return LinearSystem(((0, ONE),), rows, tuple((n, value) for n, value in enumerate(values) if value))


def _validity(model: Model, estimator: Estimator, divisors: Sequence[Exact] = ()) -> tuple[str, ...]:
    defined = [Condition(value, "!=") for value in divisors if isinstance(value, RationalFunction)]
    if not defined:
        return model.validity(1, strict_target=estimator.needs_positive_target)
    region = model.region(1, strict_target=estimator.needs_positive_target)
    if (narrowed := simplify_conditions([*region.conditions, *defined], region.ranges)) is None:
        raise InputError(f"{model.source}: a reward divides by zero at some step, whatever the parameters. Correct it.")
    return narrowed.describe()


def _why_no_recurrence(estimator: Estimator) -> str:
    if estimator.batch:
        reason = "is not linear in the episodes of its batch"
    elif estimator.conditioning:
        reason = "weighs by conditional expectations, which change with the horizon"
    else:
        reason = "is given only as a function of a whole episode"
    return f"{estimator.name} {reason}; it is not a linear recurrence along the episode, so no closed form is proved"
