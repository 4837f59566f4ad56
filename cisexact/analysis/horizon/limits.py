"""This module finds the limits of the mean, bias, variance and MSE as the horizon grows without bound.

Where a moment is a power of one matrix, a test of convergence and a linear solve usually give its limit. Otherwise the
limit is read from the moment's sequence, which is slower on a large model.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.region import Region
from cisexact.algebra.sequences.limits import further_conditions, is_inhabited
from cisexact.algebra.sequences.orders import CONSTANT
from cisexact.algebra.sequences.recurrences.convergence import Series, Tendency, is_positive
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.divergence import variance_explodes
from cisexact.analysis.horizon.weighted_sums import WeightedSum
from cisexact.analysis.moments.figures import End
from cisexact.analysis.moments.limit_results import Limit, Limits
from cisexact.analysis.setting import Unanswered, aim, all_horizon_cautions, positive_integer, require_one_aim, warn
from cisexact.caching import cached_property
from cisexact.engines.question import MomentSequences
from cisexact.engines.solver import Solver, moment_sequences
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.builtin.classical import ON
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.gradients.gradient import truth
from cisexact.estimators.registry import EstimatorLike, resolve, resolve_all
from cisexact.model.chains.values import longest_episode
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model

_INFINITY = Tendency(ONE, infinite=True)


def limit(model: ModelSource, estimator: EstimatorLike, *, episodes: int = 1) -> Limit:
    """One estimator's moments as T → ∞, or `NoAnswerError` with the reason that its variance has no proved limit.

    >>> limit("infinite-variance", "IS").variance
    oo
    """
    model, chosen = exact_model(model), resolve(estimator)
    found = _Limiter(model, positive_integer("episodes", episodes)).limit(chosen)
    cautions = all_horizon_cautions(model, [chosen])
    warn(cautions)
    return replace(found, warnings=cautions)


def limits(
    model: ModelSource, estimators: EstimatorLike | Iterable[EstimatorLike] | None = None, *, episodes: int = 1
) -> Limits:
    """`limit` for several estimators. One whose variance has none gives its reason instead."""
    model, chosen, episodes = exact_model(model), resolve_all(estimators), positive_integer("episodes", episodes)
    require_one_aim(chosen)
    limiter = _Limiter(model, episodes)
    found = {one.name: Unanswered.attempt(one.name, partial(limiter.limit, one)) for one in chosen}
    cautions = all_horizon_cautions(model, chosen)
    warn(cautions)
    return Limits(
        model.name,
        episodes,
        limiter.value(truth(chosen[0]) if chosen else ON),
        found,
        model.validity(1),
        cautions,
        model.rounding,
    )


class _Moment:
    """One moment, with the work that its uses share. ``system`` is None if it is not a power of one matrix."""

    def __init__(self, system: LinearSystem | None, sequence: Callable[[], Sequence], region: Region) -> None:
        self._system, self.sequence, self._region = system, sequence, region

    @cached_property
    def series(self) -> Series | None:
        return None if self._system is None else Series(self._system, self._region)

    @cached_property
    def quick(self) -> Tendency | None:
        """The limit, if it follows without a closed form."""
        if self.series is None or (where := self.series.conditions) is None:
            return None
        if is_inhabited(self._region, where):
            return Tendency(self.series.sum(), where=where)
        if self._region.where(*where) is None and (sign := self.series.direction(self._region)):
            return Tendency(ONE * sign, infinite=True)
        return None

    @property
    def finite(self) -> Tendency | None:
        return None if self.quick is None or self.quick.infinite else self.quick

    def limit(self) -> Tendency:
        return self.quick or self.sequence().limit(self._region)


class _Limiter:
    """Limits on one model. Estimators often share a moment, so each system is solved once."""

    def __init__(self, model: Model, episodes: int) -> None:
        self._model, self._episodes, self._region = model, episodes, model.region(1)
        self._moments: dict[LinearSystem, _Moment] = {}
        self._targets: list[tuple[Estimator, _Moment]] = []

    def value(self, target: Estimator) -> End:
        return self._attempt(lambda: self._target(target).limit())

    def limit(self, estimator: Estimator) -> Limit:
        moments = moment_sequences(self._model, estimator)
        if self._episodes > 1 and (settled := self._of_batch(estimator)):
            return settled
        mean, second = self._pair(moments)
        try:
            variance = self._variance(estimator, moments, mean, second)
        except NoAnswerError as error:
            raise NoAnswerError(f"the variance has no proved limit: {error}") from None
        target = partial(self._target, truth(estimator))
        bias = self._attempt(lambda: self._bias(mean, target()))
        ends = {
            "value": self.value(truth(estimator)),
            "mean": self._attempt(mean.limit),
            "bias": bias,
            "variance": self._end(variance),
            "mse": self._attempt(lambda: self._mse(variance, bias.tendency, moments, target)),
        }
        elsewhere = bool(ends["variance"].where) and self._infinite_elsewhere(variance, mean, second)
        return Limit(estimator.name, self._episodes, ends, elsewhere, moments.valid_where, notes=aim(estimator))

    def _of_batch(self, estimator: Estimator) -> Limit | None:
        """Its variance is not that of one episode over their number. It has a limit here only if the episodes end."""
        if estimator.true_q_weights and estimator.true_q_weights(self._model):
            return None  # It is a mean over episodes, and to prepare it for all horizons may pass a limit.
        steps = longest_episode(self._model, None) if estimator.settles else None
        if not estimator.on(self._model, steps and max(steps, 1)).batch:
            return None
        if steps is None:
            raise NoAnswerError(f"{estimator.name} is not linear in the episodes of its batch, so no limit is proved")
        solver = Solver(self._model, max(steps, 1))
        found = solver.exact(estimator, episodes=self._episodes)
        ends = {name: End(Tendency(getattr(found, name))) for name in ("value", "mean", "bias", "variance", "mse")}
        valid_where = solver.validity(solver.prepared(estimator), found.conditions)
        return Limit(estimator.name, self._episodes, ends, False, valid_where, notes=aim(estimator))

    def _target(self, estimator: Estimator) -> _Moment:
        if all(estimator != known for known, _ in self._targets):
            self._targets.append((estimator, self._pair(moment_sequences(self._model, estimator))[0]))
        return next(mean for known, mean in self._targets if known == estimator)

    def _pair(self, moments: MomentSequences) -> tuple[_Moment, _Moment]:
        def shared(system: LinearSystem | None, sequence: Callable[[], Sequence]) -> _Moment:
            found = _Moment(system, sequence, self._region)
            return found if system is None else self._moments.setdefault(system, found)

        mean, second = (moments.systems.mean, moments.systems.second) if moments.systems else (None, None)
        return shared(mean, lambda: moments.mean), shared(second, lambda: moments.second)

    def _variance(self, estimator: Estimator, moments: MomentSequences, mean: _Moment, second: _Moment) -> Tendency:
        """That of the mean over the episodes."""
        if mean.finite and second.quick:
            if second.quick.infinite:
                return replace(_INFINITY, where=mean.finite.where)
            value = (second.quick.value - mean.finite.value**2) / self._episodes
            if found := self._joined(value, second.quick, mean.finite):
                return found
        if moments.systems and variance_explodes(self._model, estimator, bounded_mean=mean.finite is not None):
            return _INFINITY
        try:
            return (moments.variance / self._episodes).limit(self._region)
        except (LimitError, NoAnswerError):
            terms = WeightedSum.of(moments.trace)
            if terms and terms.bounds.always and (terms.bounds.lower or CONSTANT) > CONSTANT:
                return _INFINITY
            raise

    def _infinite_elsewhere(self, variance: Tendency, mean: _Moment, second: _Moment) -> bool:
        """Whether the mean converges and the second moment explodes wherever one of the conditions fails."""
        if not (mean.finite and second.finite and second.series):
            return False
        if variance.where != (*second.finite.where, *mean.finite.where):
            return False
        for condition in variance.where:
            part = self._region.where(Condition(-condition.value, ">="))
            if part is not None and not (
                all(is_positive(one.value, part) for one in mean.finite.where) and second.series.direction(part) > 0
            ):
                return False
        return True

    def _bias(self, mean: _Moment, target: _Moment) -> Tendency:
        if mean is target:
            return Tendency(ZERO)
        ours, theirs = mean.finite, target.finite
        if ours and theirs and (found := self._joined(ours.value - theirs.value, ours, theirs)):
            return found
        return (mean.sequence() - target.sequence()).limit(self._region)

    def _mse(
        self, variance: Tendency, bias: Tendency | None, moments: MomentSequences, target: Callable[[], _Moment]
    ) -> Tendency:
        if variance.infinite:
            return variance
        if bias is None or variance.enclosure:  # The square of a bias that has no limit may still have one.
            return (moments.variance / self._episodes + (moments.mean - target().sequence()) ** 2).limit(self._region)
        square = replace(bias, value=bias.value**2)
        if found := square if square.infinite else self._joined(variance.value + square.value, variance, square):
            return found
        raise NoAnswerError("no values of the parameters are found at which both the variance and the bias converge")

    def _joined(self, value: Exact, first: Tendency, second: Tendency) -> Tendency | None:
        where = (*first.where, *second.where)
        return Tendency(value, where=where) if is_inhabited(self._region, where) else None

    def _attempt(self, find: Callable[[], Tendency]) -> End:
        try:
            return self._end(find())
        except (LimitError, NoAnswerError) as error:
            return End(None, reason=str(error))

    def _end(self, tendency: Tendency) -> End:
        if tendency.enclosure:
            return End(None, enclosure=tendency.enclosure)
        return End(tendency, further_conditions(self._region, tendency.where))
