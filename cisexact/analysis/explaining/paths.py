"""Every trajectory with its probability and its estimates, and the exact distribution of each estimator."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import networkx as nx

from cisexact.algebra.numbers.exact import RationalFunction, to_exact, total
from cisexact.algebra.regions.branches import recording
from cisexact.analysis.setting import coverage_cautions, warn
from cisexact.engines.paths.enumeration import estimates
from cisexact.engines.paths.trajectories import trajectories, trajectory_graph
from cisexact.errors import InputError, suggestion
from cisexact.estimators.classical import IS
from cisexact.estimators.episode import Episode
from cisexact.estimators.registry import EstimatorLike, resolve_all
from cisexact.model.io.loading import ModelSource, exact_model
from cisexact.model.tables import PolicyRole
from cisexact.result import Result


@dataclass(frozen=True)
class Path:
    """One episode. Numbers are ``Fraction``. An estimate is None if that estimator's policy never takes the path."""

    episode: Episode
    probability: Any
    target_probability: Any
    estimates: Mapping[str, Any]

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
    """The paths that either policy can take. ``policies`` names each estimator and the policy that weighs it."""

    model_name: str
    horizon: int
    paths: tuple[Path, ...]
    policies: Mapping[str, PolicyRole]
    graph: nx.DiGraph
    valid_where: tuple[str, ...]
    warnings: tuple[str, ...]

    def distribution(self, estimator: str) -> dict[Any, Any]:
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
            "paths": [path.to_dict() for path in self.paths],
            "distributions": {
                name: [{"value": _text(x), "probability": _text(p)} for x, p in self.distribution(name).items()]
                for name in self.policies
            },
            "valid_where": list(self.valid_where),
            "warnings": list(self.warnings),
        }


def paths(
    model: ModelSource, estimators: EstimatorLike | Iterable[EstimatorLike] | None = None, horizon: int | None = None
) -> Paths:
    """Enumerate the episodes. The cost is their number, which is exponential in the horizon.

    >>> paths("theorem-6-bandit", "IS").distribution("IS")
    {Fraction(0, 1): Fraction(1, 2), Fraction(3, 2): Fraction(1, 2)}
    """
    model = exact_model(model)
    horizon = model.resolve_horizon(horizon)
    graph = trajectory_graph(model, horizon)
    found = trajectories(model, horizon, graph)
    with recording() as branches:
        chosen = [estimator.on(model, horizon) for estimator in resolve_all(estimators)]
        columns = {estimator.name: estimates(estimator, found) for estimator in chosen}
    valid_where = (*model.validity(horizon), *branches.assumptions.describe())
    rows = tuple(Path(*path, {name: column[i] for name, column in columns.items()}) for i, path in enumerate(found))
    cautions = coverage_cautions(model, horizon, [IS])
    warn(cautions)
    policies = {estimator.name: estimator.policy for estimator in chosen}
    return Paths(model.name, horizon, rows, policies, nx.freeze(graph), valid_where, cautions)


def _text(value: Any) -> str | None:
    return None if value is None else str(to_exact(value))
