"""This module draws seeded episodes, with the exact answers beside them, for estimators that need data to test."""

import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cisexact.analysis.auditing.padded import Logged, Padder, check_padded_size, to_float
from cisexact.analysis.moments.exact import Comparison, Moments, compare_exactly
from cisexact.analysis.setting import positive_integer
from cisexact.deadline import timed
from cisexact.errors import InputError
from cisexact.estimators.registry import EstimatorLike, resolve_all
from cisexact.model.chains.values import TargetValues
from cisexact.model.io.files import write_whole
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.model.parts.tables import StepTable
from cisexact.progress import track
from cisexact.result import Result


@dataclass(frozen=True, repr=False, eq=False)
class Sample(Result):
    """Episodes that `sample` drew.

    Attributes
    ----------
    arrays : mapping
        Flat and padded, as `audit` gives them. ``states`` and ``actions`` have the names behind their indices.
    exact : Comparison
        The exact moments of the mean over all these episodes.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.sample("coin", 10).exact.estimators["SIS"].variance
    27/160
    """

    seed: int
    arrays: Mapping[str, Any]
    states: tuple[str, ...]
    actions: tuple[str, ...]
    exact: Comparison

    def save(self, path: str | os.PathLike[str]) -> None:
        """An ``.npz`` file of the arrays, the names behind their indices, and ``exact`` as JSON text."""
        buffer, names = io.BytesIO(), {"state_names": self.states, "action_names": self.actions}
        more: dict[str, Any] = {**self.arrays, **names, "exact": json.dumps(self.to_dict())}
        np.savez_compressed(buffer, **more)
        write_whole(path, buffer.getvalue())

    def to_dict(self) -> dict[str, Any]:
        return {"seed": self.seed, **self.exact.to_dict()}


@timed
def sample(
    model: ModelSource,
    episodes: int,
    horizon: int | None = None,
    *,
    seed: int = 0,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    timeout: float | None = None,
) -> Sample:
    """Draw episodes under the behavior policy. The draws use float64 probabilities; the answers beside them are exact.

    Parameters
    ----------
    model : Model, or anything that `load` takes
    episodes, horizon : int
        How many episodes, and of how many steps.
    seed : int
        The same seed gives the same episodes.
    estimators : str, Estimator or several, optional
        Those whose exact moments come with the sample.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

    Returns
    -------
    Sample

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.sample("coin", 10, seed=1).arrays["reward"].shape
    (30,)
    """
    model = exact_model(model)
    steps, count = model.resolve_horizon(horizon), positive_integer("episodes", episodes)
    if isinstance(seed, bool) or not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"the seed is {seed!r}; expected a whole number of at least 0")
    check_padded_size(model, steps, count)
    chosen = list(estimators) if isinstance(estimators, Iterator) else estimators
    exact = compare_exactly(model, chosen, steps, episodes=count)
    # With no table, the exact answers of DR and its like are for the true Q, so the arrays must hold that.
    answered = (one for one in resolve_all(chosen) if isinstance(exact.estimators.get(one.name), Moments))
    is_true = not model.has_table("q_estimate") and any("q_estimate" in (one.tables or ()) for one in answered)
    padder = Padder(model, steps, TargetValues(model, steps) if is_true else None)
    arrays = padder.arrays(_draw(model, steps, count, np.random.default_rng(seed)))
    return Sample(int(seed), arrays, tuple(map(str, model.states)), tuple(map(str, model.actions)), exact)


def _draw(model: Model, horizon: int, episodes: int, rng: np.random.Generator) -> Logged:
    starts, chances = zip(*model.start, strict=True)
    state = rng.choice(starts, size=episodes, p=list(map(to_float, chances)))
    steps, moves = [], _moves(model.table(1))
    for t in track(range(1, horizon + 1), "Sampling", horizon):
        if t > 1 and model.dynamics_depend_on_step:
            moves = _moves(model.table(t))
        drawn = np.zeros((episodes, 3))
        for index in np.unique(state):
            here, options = state == index, moves[index]
            drawn[here] = options[rng.choice(len(options), size=here.sum(), p=options[:, 0]), 1:]
        steps.append((state, drawn[:, 0].astype(int), drawn[:, 1], state := drawn[:, 2].astype(int)))
    return Logged(*(np.stack(column, axis=1) for column in zip(*steps, strict=True)))


def _moves(table: StepTable) -> list[NDArray[np.float64]]:
    """For each state, rows of probability, action, reward and next state."""
    return [
        np.array(
            [
                (to_float(choice.behavior * one.probability), max(choice.action, 0), to_float(one.reward), one.next)
                for choice in choices
                for one in choice.outcomes
            ]
        )
        for choices in table
    ]
