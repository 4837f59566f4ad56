"""An efficiency bound is the least variance per episode of any regular estimator that does not know the dynamics."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from flint import fmpq

from cisexact.algebra.numbers.exact import Exact
from cisexact.deadline import timed
from cisexact.estimators.builtin.efficiency import bound_from, covered_values
from cisexact.model.loading import ModelSource, exact_model
from cisexact.result import Result, as_sympy


class ExactBounds(NamedTuple):
    mdp: Exact
    history: Exact


@dataclass(frozen=True, repr=False)
class EfficiencyBounds(Result):
    """Both bounds for one episode, from `efficiency_bounds`. They are the variances of DRL and DR with the true Q.

    Examples
    --------
    >>> import cisexact as cx
    >>> found = cx.efficiency_bounds("ring-5", 5)
    >>> found.mdp < found.history
    True
    """

    model: str
    horizon: int
    exact: ExactBounds
    valid_where: tuple[str, ...]
    rounding: fmpq

    mdp = as_sympy("mdp", "The bound for estimators that assume an MDP.")
    history = as_sympy("history", "The bound for estimators that let the dynamics depend on the whole history.")

    def to_dict(self) -> dict[str, Any]:
        bounds = {name: str(value) for name, value in self.exact._asdict().items()}
        return {"horizon": self.horizon, **bounds, "valid_where": list(self.valid_where)}


@timed
def efficiency_bounds(
    model: ModelSource, horizon: int | None = None, *, timeout: float | None = None
) -> EfficiencyBounds:
    """Find the efficiency bounds for MDPs and for history-dependent dynamics. They ignore [q_estimate].

    Parameters
    ----------
    model : Model, path, catalog name or dict
        Its behavior policy must cover the target.
    horizon : int, optional
        By default the model's.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

    Returns
    -------
    EfficiencyBounds

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.efficiency_bounds("ring-5", 5).history == cx.variance("ring-5", "DR", 5)
    True
    """
    loaded = exact_model(model)
    steps = loaded.resolve_horizon(horizon)
    values = covered_values(loaded, steps)
    exact = ExactBounds(bound_from(values, markov=True), bound_from(values, markov=False))
    return EfficiencyBounds(loaded.name, steps, exact, loaded.validity(steps), loaded.rounding)
