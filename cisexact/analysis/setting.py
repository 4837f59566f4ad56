"""The questions share these checks of their arguments, made once, and the cautions that go with every answer."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.engines.question import uncovered
from cisexact.errors import CoverageWarning, InputError, LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model

if TYPE_CHECKING:
    from cisexact.model.arrays.array_model import ArrayModel

Answer = TypeVar("Answer")

Notes: TypeAlias = Mapping[str, tuple[str, ...]]
"""For each estimator's name, what a reader of its numbers must know."""

_GAPS_NAMED = 5


@dataclass(frozen=True)
class Unanswered:
    """Stands in a result for one estimator that has no answer.

    Attributes
    ----------
    estimator, reason : str
        Its name, and why there is no answer.
    limit : bool
        Whether a limit on size is the reason.
    enclosure : mapping or None
        For an exact value that is too large, an `Enclosure` of its ``mean``, ``bias``, ``variance`` and ``mse``.

    Examples
    --------
    >>> import cisexact as cx
    >>> wis = cx.compare("coin", "WIS", episodes=1000).estimators["WIS"]
    >>> wis.limit, wis.enclosure["variance"].digits >= 12
    (True, True)
    """

    estimator: str
    reason: str
    limit: bool = False
    enclosure: Mapping[str, Enclosure] | None = field(default=None, hash=False)

    @classmethod
    def because(cls, estimator: str, error: LimitError | NoAnswerError) -> "Unanswered":
        """The entry for an estimator that raised this error."""
        return cls(estimator, str(error), isinstance(error, LimitError))

    @classmethod
    def attempt(cls, estimator: str, answer: Callable[[], Answer]) -> "Answer | Unanswered":
        """``answer()``, or why there is none."""
        try:
            return answer()
        except (LimitError, NoAnswerError) as error:
            return cls.because(estimator, error)

    @property
    def error(self) -> LimitError | NoAnswerError:
        """The reverse of `because`."""
        return (LimitError if self.limit else NoAnswerError)(self.reason)

    def to_dict(self, *fields: str) -> dict[str, Any]:
        """Its JSON fields: None for each of ``fields``, the reason, and any enclosure."""
        beside = {"enclosure": {name: one.to_dict() for name, one in self.enclosure.items()}} if self.enclosure else {}
        return {**dict.fromkeys(fields), "reason": self.reason, **beside}


def positive_integer(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} is {value!r}; expected a whole number of at least 1")
    return int(value)


def require_numbers(model: Model, purpose: str) -> Model:
    if names := model.free_parameters:
        raise InputError(
            f"{model.source}: {purpose} needs a value for {', '.join(names)}. "
            f"Give one with --set {names[0]}=VALUE (Model.at in Python)."
        )
    return model


def is_infinite(horizon: object) -> bool:
    """Whether this is ``"inf"``, ``math.inf``, ``sympy.oo`` or another spelling of them."""
    return not isinstance(horizon, Integral) and str(horizon).strip().lower() in ("inf", "infinity", "oo", "∞")


def coverage_problem(model: "Model | ArrayModel", horizon: int | None) -> str | None:
    """Where the target policy goes and the behavior policy does not, as the start of a sentence."""
    if not (gaps := uncovered(model, horizon)):
        return None
    if not isinstance(model, Model):
        more = f", and {len(gaps) - 1:,} more such pairs" if len(gaps) > 1 else ""
        place = model.place(*gaps[0])
        return f"{model.source}: at {place}{more}, the target policy acts and the behavior policy never does"
    places = [f"action {model.actions[action]!r} in state {model.states[state]!r}" for state, action in gaps]
    more = f" and {len(places) - _GAPS_NAMED} more" if len(places) > _GAPS_NAMED else ""
    return (
        f"{model.source}: the target policy takes {', '.join(places[:_GAPS_NAMED])}{more}, "
        "which the behavior policy never takes"
    )


def coverage_cautions(
    model: "Model | ArrayModel", horizon: int | None, estimators: Iterable[Estimator]
) -> tuple[str, ...]:
    """The warning, if coverage fails and any of the estimators is off-policy."""
    off_policy = any(estimator.policy == "behavior" for estimator in estimators)
    problem = coverage_problem(model, horizon) if off_policy else None
    return () if problem is None else (f"{problem}. Off-policy estimators may be biased.",)


def all_horizon_cautions(model: Model, estimators: Iterable[Estimator]) -> tuple[str, ...]:
    """`coverage_cautions` over all horizons. Where that has no answer, no estimator has one either."""
    with suppress(NoAnswerError):
        return coverage_cautions(model, None, estimators)
    return ()


def aim(estimator: Estimator) -> tuple[str, ...]:
    """The notes that go with every result of this estimator. A gradient keeps its name, which does not say so."""
    name = estimator.derivative
    return (f"differentiated in {name}, so the value to estimate is dv/d{name}",) if name else ()


def aims(estimators: Iterable[Estimator]) -> Notes:
    return {one.name: aim(one) for one in estimators}


def require_one_aim(estimators: Iterable[Estimator]) -> None:
    """For a result that measures them all against one value."""
    if len({one.derivative for one in estimators}) > 1:
        raise InputError("these estimators aim at different things. Compare gradients in one parameter by themselves")


def notes_field(notes: tuple[str, ...] | None) -> dict[str, Any]:
    """For an estimator's JSON, which has the field only if there are notes."""
    return {"notes": list(notes)} if notes else {}


def warn(messages: tuple[str, ...]) -> None:
    for message in messages:
        warnings.warn(message, CoverageWarning, stacklevel=3)
