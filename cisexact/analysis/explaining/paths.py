"""This module lists every trajectory with its probability and estimates, and each estimator's exact distribution."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import networkx as nx

from cisexact.algebra.numbers.exact import Number, RationalFunction, to_exact, total
from cisexact.algebra.regions.branches import assume_distinct, recording
from cisexact.analysis.setting import Notes, aims, coverage_cautions, notes_field, warn
from cisexact.deadline import timed
from cisexact.engines.paths.enumeration import conditional_classes, estimates
from cisexact.engines.paths.trajectories import trajectories, trajectory_graph
from cisexact.errors import InputError, suggestion
from cisexact.estimators.builtin.classical import IS
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import declared
from cisexact.estimators.registry import EstimatorLike, resolve_all
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.parts.tables import PolicyRole
from cisexact.result import Result


@dataclass(frozen=True)
class Path:
    """One episode. Numbers are ``Fraction``. An estimate is None if that estimator's policy never takes the path."""

    episode: Episode
    probability: Number
    target_probability: Number
    estimates: Mapping[str, Number | None]

    def to_dict(self) -> dict[str, Any]:
        episode = self.episode
        steps = zip(episode.states, episode.actions, episode.rewards, episode.next_states, strict=True)
        return {
            "steps": [{"state": s, "action": a, "reward": _text(r), "next": n} for s, a, r, n in steps],
            "probability": _text(self.probability),
            "target_probability": _text(self.target_probability),
            "estimates": {name: _text(value) for name, value in self.estimates.items()},
        }


@dataclass(frozen=True, repr=False)
class Paths(Result):
    """The episodes that either policy can take, from `paths`.

    Attributes
    ----------
    paths : tuple of Path
        Each has its ``episode``, its ``probability`` and ``target_probability``, and its ``estimates``.
    policies : mapping
        For each estimator, the policy that draws its episodes.
    graph : networkx.DiGraph
        The tree of histories.
    notes : mapping of str to tuple of str
        They say which estimators are gradients.

    Examples
    --------
    >>> import cisexact as cx
    >>> [path.probability for path in cx.paths("theorem-6-bandit").paths]
    [Fraction(1, 2), Fraction(1, 2)]
    """

    model_name: str
    horizon: int
    paths: tuple[Path, ...]
    policies: Mapping[str, PolicyRole]
    graph: nx.DiGraph
    valid_where: tuple[str, ...]
    warnings: tuple[str, ...]
    notes: Notes = field(default_factory=dict)

    def distribution(self, estimator: str) -> dict[Number, Number]:
        """Each value of the estimator on one episode, rising if there are no parameters, with its probability."""
        names = {name.casefold(): name for name in self.policies}
        if (name := estimator if estimator in self.policies else names.get(estimator.casefold())) is None:
            raise InputError(f"{estimator!r} is not among these estimators. {suggestion(estimator, self.policies)}")
        chances = defaultdict(list)
        for path in self.paths:
            if (value := path.estimates[name]) is not None:
                chances[value].append(path.target_probability if self.policies[name] == "target" else path.probability)
        values = list(chances) if any(isinstance(value, RationalFunction) for value in chances) else sorted(chances)
        return {value: total(chances[value]) for value in values}

    def to_dot(self) -> str:
        """The trajectory graph in Graphviz's language."""
        return self.render("dot")

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "horizon": self.horizon,
            "estimators": {name: notes_field(self.notes.get(name)) for name in self.policies},
            "paths": [path.to_dict() for path in self.paths],
            "distributions": {
                name: [{"value": _text(x), "probability": _text(p)} for x, p in self.distribution(name).items()]
                for name in self.policies
            },
            "valid_where": list(self.valid_where),
            "warnings": list(self.warnings),
        }


@timed
def paths(
    model: ModelSource,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    horizon: int | None = None,
    *,
    timeout: float | None = None,
) -> Paths:
    """List every episode with its probabilities and estimates. Their number is exponential in the horizon.

    Parameters
    ----------
    model : Model, path, catalog name or dict
    estimators : str, Estimator or iterable of them, optional
        By default IS, PDIS, SIS and ON.
    horizon : int, optional
        By default the model's.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

    Returns
    -------
    Paths

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.paths("theorem-6-bandit", "IS").distribution("IS")
    {Fraction(0, 1): Fraction(1, 2), Fraction(3, 2): Fraction(1, 2)}
    """
    model = declared(exact_model(model), named := resolve_all(estimators))
    horizon = model.resolve_horizon(horizon)
    graph = trajectory_graph(model, horizon)
    found = trajectories(model, horizon, graph)
    with recording() as branches:
        chosen = [estimator.on(model, horizon) for estimator in named]
        columns = {estimator.name: estimates(estimator, found) for estimator in chosen}
        for estimator in (one for one in chosen if one.conditioning and model.free_parameters):
            for classes in conditional_classes(estimator, found):
                assume_distinct(classes)
    strict = any(estimator.needs_positive_target for estimator in chosen)
    valid_where = (*model.validity(horizon, strict_target=strict), *branches.assumptions.describe())
    rows = tuple(Path(*path, {name: column[i] for name, column in columns.items()}) for i, path in enumerate(found))
    cautions = coverage_cautions(model, horizon, [IS])
    warn(cautions)
    policies = {estimator.name: estimator.policy for estimator in chosen}
    return Paths(model.name, horizon, rows, policies, nx.freeze(graph), valid_where, cautions, aims(named))


def _text(value: Number | None) -> str | None:
    return None if value is None else str(to_exact(value))
