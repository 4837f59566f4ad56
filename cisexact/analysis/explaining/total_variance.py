"""This module applies the law of total variance to the statistic φ that an estimator conditions on, value by value.

With Y = ρ R the importance-weighted return, or one step's reward: Var Y = Var E[Y | φ] + E Var(Y | φ). The conditional
estimator has R · E[ρ | φ] in place of Y. That is E[Y | φ] when R is a function of φ, and may be biased otherwise.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from cisexact.algebra.numbers.exact import Exact, RationalFunction, to_exact, total
from cisexact.analysis.moments.pieces import with_parameters
from cisexact.deadline import timed
from cisexact.engines.question import Engine
from cisexact.engines.routes.histories import distinctness
from cisexact.engines.solver import Solver
from cisexact.errors import InputError
from cisexact.estimators.keys import holds_formula
from cisexact.estimators.registry import EstimatorLike, resolve
from cisexact.model.loading import ModelSource
from cisexact.result import Result

if TYPE_CHECKING:
    from cisexact.engines.histories.conditioning import Classes


class ConditionalClass(NamedTuple):
    """One value of φ: its probability, E[ρ | φ], E[Y | φ] and Var(Y | φ)."""

    statistic: str
    probability: Exact
    weight: Exact
    mean: Exact
    variance: Exact


class Decomposition(NamedTuple):
    """``total = between + within``. ``conditioned`` and ``bias`` are those of R · E[ρ | φ] as a stand-in for Y."""

    step: int | None
    total: Exact
    between: Exact
    within: Exact
    conditioned: Exact
    bias: Exact
    determines_reward: bool
    classes: tuple[ConditionalClass, ...]


@dataclass(frozen=True, repr=False)
class TotalVariance(Result):
    """The law of total variance for a statistic, from `total_variance`.

    Attributes
    ----------
    parts : tuple of Decomposition
        One for the whole episode, whose ``step`` is None, or one for each step.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.total_variance("counterexample-a", "RCIS").parts[0].determines_reward
    True
    """

    estimator: str
    horizon: int
    parts: tuple[Decomposition, ...]
    valid_where: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        parts = [
            {key: str(value) for key, value in part._asdict().items()}
            | {"step": part.step, "determines_reward": part.determines_reward}
            | {"classes": [{key: str(value) for key, value in one._asdict().items()} for one in part.classes]}
            for part in self.parts
        ]
        fields = {"estimator": self.estimator, "horizon": self.horizon}
        return {**fields, "parts": parts, "valid_where": list(self.valid_where)}


@timed
def total_variance(
    model: ModelSource,
    estimator: EstimatorLike,
    horizon: int | None = None,
    *,
    engine: Engine = "auto",
    timeout: float | None = None,
) -> TotalVariance:
    """Find how much of the variance of IS, or of each term of PDIS, a conditional estimator's statistic removes.

    Parameters
    ----------
    model : Model, path, catalog name or dict
    estimator : str or Estimator
        RCIS, or one from `conditional_is` or `extended_conditional_is`.
    horizon : int, optional
        By default the model's.
    engine : {"auto", "paths", "recursion"}
        As in `moments`.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

    Returns
    -------
    TotalVariance

    Examples
    --------
    >>> import cisexact as cx
    >>> (part,) = cx.total_variance("counterexample-a", "RCIS").parts
    >>> part.total == part.between + part.within
    True
    """
    named = resolve(estimator)
    solver = Solver(with_parameters(model, [named]), horizon, engine)
    chosen = named.on(solver.model, solver.horizon)
    if chosen.conditioning is None:
        raise InputError(
            f"{chosen.name} has no statistic; use RCIS, conditional_is(...) or extended_conditional_is(...)"
        )
    found = solver.classes(chosen)
    parts = tuple(_split(t if chosen.conditioning.per_step else None, classes) for t, classes in enumerate(found, 1))
    conditions = distinctness([key for classes in found for key in classes])
    return TotalVariance(chosen.name, solver.horizon, parts, solver.validity(chosen, conditions))


def _split(step: int | None, classes: "Classes") -> Decomposition:
    try:
        keys = list(classes) if holds_formula(tuple(classes)) else sorted(classes)  # type: ignore[type-var]
    except TypeError:  # Statistics need have no order.
        keys = list(classes)
    sums, rows = [classes[key] for key in keys], []
    for key, one in zip(keys, sums, strict=True):
        mean = one.weighted / one.probability
        variance = one.weighted_squared / one.probability - mean**2
        rows.append(ConditionalClass(_label(key), one.probability, one.ratio / one.probability, mean, variance))
    mean = total(one.weighted for one in sums)
    stand_in = total(one.reward * row.weight for one, row in zip(sums, rows, strict=True))
    return Decomposition(
        step=step,
        total=total(one.weighted_squared for one in sums) - mean**2,
        between=total(row.probability * row.mean**2 for row in rows) - mean**2,
        within=total(row.probability * row.variance for row in rows),
        conditioned=total(one.reward_squared * row.weight**2 for one, row in zip(sums, rows, strict=True))
        - stand_in**2,
        bias=stand_in - mean,
        determines_reward=all(one.reward_squared * one.probability == one.reward**2 for one in sums),
        classes=tuple(rows),
    )


def _label(key: object) -> str:
    if isinstance(key, tuple):
        return f"({', '.join(map(_label, key))})"
    if hasattr(key, "describe"):
        return str(key.describe())
    return str(to_exact(key) if isinstance(key, Fraction | RationalFunction) else key)
