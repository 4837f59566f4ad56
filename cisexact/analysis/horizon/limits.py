"""The limits of the mean, bias, variance and MSE as the horizon grows without bound."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction
from cisexact.algebra.regions.conditions import Condition, Region
from cisexact.algebra.sequences.closed_form import ClosedForm, closed_form
from cisexact.algebra.sequences.convergence import Series, Tendency, is_positive, narrowed
from cisexact.algebra.sequences.form_limits import form_limit, further_conditions, is_inhabited
from cisexact.algebra.sequences.spread import Spread
from cisexact.analysis.horizon.divergence import variance_explodes
from cisexact.analysis.horizon.systems import moment_systems
from cisexact.analysis.moments.exact import FIELDS
from cisexact.analysis.setting import (
    Unanswered,
    lasting_cautions,
    positive_integer,
    tied_groups,
    warn,
)
from cisexact.errors import LimitError, NoAnswerError, TimeLimitError
from cisexact.estimators.classical import ON
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve, resolve_all
from cisexact.model.io.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.result import Result

_INFINITY = Tendency(ONE, infinite=True)


class End(NamedTuple):
    """One quantity's limit and the inequalities under which it holds; or the reason that there is none."""

    tendency: Tendency | None
    where: tuple[str, ...] = ()
    reason: str | None = None

    @property
    def text(self) -> str | None:
        return None if self.tendency is None else str(self.tendency)

    def to_sympy(self, infinite_elsewhere: bool = False) -> Any:
        """A conditional limit is a Piecewise, so that substituting a value outside the condition cannot mislead."""
        import sympy

        from cisexact.algebra.expressions.symbolic import parse_inequalities, to_sympy

        if self.tendency is None:
            return None
        value = to_sympy(self.tendency.value) * (sympy.oo if self.tendency.infinite else 1)
        elsewhere = sympy.oo if infinite_elsewhere else sympy.nan
        return sympy.Piecewise((value, parse_inequalities(self.where)), (elsewhere, True)) if self.where else value


def _in_sympy(field: str) -> "cached_property[Any]":
    return cached_property(lambda self: self.ends[field].to_sympy(self.infinite_elsewhere and field == "variance"))


@dataclass(frozen=True, repr=False)
class Limit(Result):
    """One estimator as T → ∞. Each quantity is a SymPy expression, ``±oo``, or None if it has no proved limit.

    With parameters, each holds where ``valid_where`` and its entry in ``holds_where`` do.
    ``infinite_elsewhere`` is true if the variance is proved infinite wherever ``finite_where`` fails.
    """

    estimator: str
    episodes: int
    ends: Mapping[str, End]
    infinite_elsewhere: bool = False
    valid_where: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    value = _in_sympy("value")
    mean = _in_sympy("mean")
    bias = _in_sympy("bias")
    variance = _in_sympy("variance")
    mse = _in_sympy("mse")

    @property
    def finite_where(self) -> tuple[str, ...] | None:
        """Inequalities under which the variance is finite and has its formula. None if it is ``oo``."""
        end = self.ends["variance"]
        return None if end.tendency is None or end.tendency.infinite else end.where

    @property
    def holds_where(self) -> dict[str, tuple[str, ...]]:
        return {field: end.where for field, end in self.ends.items() if end.where}

    @property
    def reasons(self) -> dict[str, str]:
        """Why each quantity that is None has no limit."""
        return {field: end.reason for field, end in self.ends.items() if end.reason}

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {field: self.ends[field].text for field in FIELDS}
        if reasons := [f"{field}: {self.reasons[field]}" for field in FIELDS if field in self.reasons]:
            found["reason"] = "; ".join(reasons)
        if self.finite_where:
            found["finite_where"] = list(self.finite_where)
            found["elsewhere"] = "oo" if self.infinite_elsewhere else "undecided"
        if where := {field: list(self.ends[field].where) for field in FIELDS if self.ends[field].where}:
            found["holds_where"] = where
        return found | ({"valid_where": list(self.valid_where)} if self.valid_where else {})


@dataclass(frozen=True, repr=False)
class Limits(Result):
    """Several estimators on one model as T → ∞."""

    model_name: str
    episodes: int
    value_end: End
    estimators: Mapping[str, Limit | Unanswered]
    valid_where: tuple[str, ...]
    warnings: tuple[str, ...]
    rounding: Exact

    @cached_property
    def value(self) -> Any:
        """The limit of the target policy's value, in SymPy, or None."""
        return self.value_end.to_sympy()

    @property
    def ranking(self) -> tuple[tuple[str, ...], ...] | None:
        """Groups of estimators with equal limits, by rising MSE. Infinite ones come last. None with parameters."""
        errors = {}
        for name, one in self.estimators.items():
            if isinstance(one, Limit) and (mse := one.ends["mse"].tendency):
                if one.ends["mse"].where or isinstance(mse.value, RationalFunction):
                    return None
                errors[name] = mse.infinite, mse.value
        return tied_groups(errors)

    def to_dict(self) -> dict[str, Any]:
        value = self.value_end
        return {
            "model": self.model_name,
            "horizon": "oo",
            "episodes": self.episodes,
            "value": value.text,
            **({"reason": f"value: {value.reason}"} if value.reason else {}),
            **({"holds_where": {"value": list(value.where)}} if value.where else {}),
            "estimators": {
                name: one.to_dict() if isinstance(one, Limit) else one.to_dict(*FIELDS)
                for name, one in self.estimators.items()
            },
            "ranking": None if (ranking := self.ranking) is None else [list(tied) for tied in ranking],
            "valid_where": list(self.valid_where),
            "warnings": list(self.warnings),
            "rounding": str(self.rounding),
        }


def limit(model: ModelSource, estimator: EstimatorLike, *, episodes: int = 1) -> Limit:
    """One estimator's moments as T → ∞, or `NoAnswerError` with the reason that its variance has no proved limit.

    >>> limit("infinite-variance", "IS").variance
    oo
    """
    model, chosen = exact_model(model), resolve(estimator)
    found = _Limiter(model, positive_integer("episodes", episodes)).limit(chosen)
    cautions = lasting_cautions(model, [chosen])
    warn(cautions)
    return replace(found, warnings=cautions)


def limits(
    model: ModelSource, estimators: EstimatorLike | Iterable[EstimatorLike] | None = None, *, episodes: int = 1
) -> Limits:
    """`limit` for several estimators. One whose variance has none gives its reason instead."""
    model, chosen, episodes = exact_model(model), resolve_all(estimators), positive_integer("episodes", episodes)
    limiter = _Limiter(model, episodes)
    found = {one.name: Unanswered.attempt(one.name, partial(limiter.limit, one)) for one in chosen}
    cautions = lasting_cautions(model, chosen)
    warn(cautions)
    return Limits(model.name, episodes, limiter.value, found, model.validity(1), cautions, model.rounding)


class _Moment:
    """One moment's sequence, with the work that its uses share."""

    def __init__(self, system: LinearSystem, region: Region) -> None:
        self._system, self._region = system, region

    @cached_property
    def series(self) -> Series:
        return Series(self._system, self._region)

    @cached_property
    def form(self) -> ClosedForm:
        return closed_form(self._system)

    @cached_property
    def quick(self) -> Tendency | None:
        """The limit, if it follows without a closed form."""
        if (where := self.series.conditions) is None:
            return None
        if is_inhabited(self._region, where):
            return Tendency(self.series.sum(), where=where)
        if narrowed(self._region, where) is None and (sign := self.series.direction(self._region)):
            return Tendency(ONE * sign, infinite=True)
        return None

    @property
    def finite(self) -> Tendency | None:
        return None if self.quick is None or self.quick.infinite else self.quick

    def limit(self) -> Tendency:
        return self.quick or form_limit(self.form, self._region)


class _Limiter:
    """Limits on one model. Estimators often share a moment, so each system is solved once."""

    def __init__(self, model: Model, episodes: int) -> None:
        self._model, self._episodes, self._region = model, episodes, model.region(1)
        self._moments: dict[LinearSystem, _Moment] = {}

    @cached_property
    def value(self) -> End:
        return self._attempt(lambda: self._target.limit())

    def limit(self, estimator: Estimator) -> Limit:
        systems = moment_systems(self._model, estimator)
        mean, second = self._moment(systems.mean), self._moment(systems.second)
        try:
            variance = self._variance(estimator, mean, second)
        except NoAnswerError as error:
            raise NoAnswerError(f"the variance has no proved limit: {error}") from None
        if not variance.infinite:
            variance = replace(variance, value=variance.value / self._episodes)
        bias = self._attempt(lambda: self._bias(mean))
        ends = {
            "value": self.value,
            "mean": self._attempt(mean.limit),
            "bias": bias,
            "variance": self._end(variance),
            "mse": self._attempt(lambda: self._mse(variance, bias.tendency, mean)),
        }
        elsewhere = bool(ends["variance"].where) and self._infinite_elsewhere(variance, mean, second)
        return Limit(estimator.name, self._episodes, ends, elsewhere, systems.valid_where)

    @cached_property
    def _target(self) -> _Moment:
        return self._moment(moment_systems(self._model, ON).mean)

    def _moment(self, system: LinearSystem) -> _Moment:
        return self._moments.setdefault(system, _Moment(system, self._region))

    def _variance(self, estimator: Estimator, mean: _Moment, second: _Moment) -> Tendency:
        if mean.finite and second.quick:
            if second.quick.infinite:
                return replace(_INFINITY, where=mean.finite.where)
            if found := self._joined(second.quick.value - mean.finite.value**2, second.quick, mean.finite):
                return found
        if variance_explodes(self._model, estimator, bounded_mean=mean.finite is not None):
            return _INFINITY
        return form_limit(Spread.of(mean.form, second.form), self._region)

    def _infinite_elsewhere(self, variance: Tendency, mean: _Moment, second: _Moment) -> bool:
        """Whether the mean converges and the second moment explodes wherever one of the conditions fails."""
        if not (mean.finite and second.finite) or variance.where != (*second.finite.where, *mean.finite.where):
            return False
        for condition in variance.where:
            part = narrowed(self._region, [Condition(-condition.value, ">=")])
            if part is not None and not (
                all(is_positive(one.value, part) for one in mean.finite.where) and second.series.direction(part) > 0
            ):
                return False
        return True

    def _bias(self, mean: _Moment) -> Tendency:
        target = self._target
        if mean is target:
            return Tendency(ZERO)
        ours, theirs = mean.finite, target.finite
        if ours and theirs and (found := self._joined(ours.value - theirs.value, ours, theirs)):
            return found
        return form_limit(mean.form - target.form, self._region)

    def _mse(self, variance: Tendency, bias: Tendency | None, mean: _Moment) -> Tendency:
        if variance.infinite:
            return variance
        if bias is None:  # Its square may still have a limit.
            negated = form_limit(Spread.of(mean.form - self._target.form, ClosedForm(())), self._region)
            square = replace(negated, value=-negated.value)
        else:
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
        except TimeLimitError:
            raise
        except (LimitError, NoAnswerError) as error:
            return End(None, reason=str(error))

    def _end(self, tendency: Tendency) -> End:
        return End(tendency, further_conditions(self._region, tendency.where))
