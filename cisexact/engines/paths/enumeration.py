"""The paths engine evaluates an estimator on every trajectory, and sums the values by their probabilities.

It works in ``Fraction`` from plain definitions, and so shares no arithmetic with the recursion.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from functools import partial
from math import prod
from typing import TypeAlias, TypeVar

from cisexact import budget
from cisexact.algebra.numbers.exact import Number, grouped_totals, to_exact, to_python
from cisexact.engines.histories.conditioning import Classes, ClassSums
from cisexact.engines.paths.replay import run_recurrence, statistic_reader
from cisexact.engines.paths.trajectories import Trajectory
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Estimator, blaming
from cisexact.estimators.forms import StatisticLike
from cisexact.progress import track

Value = TypeVar("Value")
Weighed: TypeAlias = tuple[Hashable, Number, Number]
"""A statistic, a product of ratios, and what that weighs."""


def on_each_path(
    estimator: Estimator, function: Callable[[Episode], Value], paths: Sequence[Trajectory]
) -> list[Value | None]:
    """``function`` on each path, or None where the estimator's policy never goes."""
    values: list[Value | None] = []
    with blaming(estimator.name, lambda: f"on the episode {paths[len(values)].episode.describe()}"):
        for path in track(paths, f"Evaluating {estimator.name}", len(paths)):
            values.append(function(path.episode) if path.probability_under(estimator.policy) else None)
    return values


def estimates(estimator: Estimator, paths: Sequence[Trajectory]) -> list[Number | None]:
    """The estimator on each path by itself, or None where its policy never goes."""
    if estimator.conditioning:
        return [None if terms is None else sum(terms, Fraction(0)) for terms in conditional_terms(estimator, paths)]
    function = _definition(estimator, paths)
    return on_each_path(estimator, lambda episode: to_python(to_exact(function(episode))), paths)


def estimate_distribution(estimator: Estimator, paths: Sequence[Trajectory]) -> dict[Number, Number]:
    """Each value of the estimator with its probability."""
    return _law(estimator, estimates(estimator, paths), paths)


def statistic_law(
    estimator: Estimator, statistic: StatisticLike, paths: Sequence[Trajectory]
) -> dict[Hashable, Number]:
    value_of = statistic_reader(statistic)
    boxed = on_each_path(estimator, lambda episode: (value_of(episode),), paths)
    return {value: chance for (value,), chance in _law(estimator, boxed, paths).items()}


def conditional_terms(estimator: Estimator, paths: Sequence[Trajectory]) -> list[list[Number] | None]:
    """On each path, γ^(t-1) r_t times its conditional weight, for each step taken."""
    assert estimator.conditioning is not None
    per_step = estimator.conditioning.per_step
    weights = []
    for rows in _conditioned(estimator, paths):
        masses = grouped_totals((row[0], [chance, chance * row[1]]) for chance, row in _taken(paths, rows))
        means = {key: weight / mass for key, (mass, weight) in masses.items()}
        weights.append({i: means[row[0]] for i, row in enumerate(rows) if row is not None})
    return [
        [weights[k if per_step else 0][i] * reward for k, reward in enumerate(path.episode.discounted_rewards)]
        if path.probability
        else None
        for i, path in enumerate(paths)
    ]


def conditional_classes(estimator: Estimator, paths: Sequence[Trajectory]) -> list[Classes]:
    """The sums over each class of the statistic: at each step, or once for the whole episode."""
    found = []
    for rows in _conditioned(estimator, paths):
        sums = grouped_totals(
            (key, [chance * ratio**i * reward**j for i, j in ClassSums.POWERS])
            for chance, (key, ratio, reward) in _taken(paths, rows)
        )
        found.append({key: ClassSums(*map(to_exact, values)) for key, values in sums.items()})
    return found


def _conditioned(estimator: Estimator, paths: Sequence[Trajectory]) -> list[list[Weighed | None]]:
    """For each conditioning and each path: the statistic, the product of ratios, and what that weighs."""
    assert estimator.conditioning is not None
    value_of = statistic_reader(estimator.conditioning.statistic)

    def whole(episode: Episode) -> Weighed:
        return value_of(episode), prod(episode.ratios, start=Fraction(1)), episode.discounted_return

    def until(t: int, episode: Episode) -> Weighed:
        prefix = episode.prefix(t)
        return value_of(prefix), prod(prefix.ratios), prefix.discount ** (t - 1) * prefix.rewards[-1]

    if not estimator.conditioning.per_step:
        return [on_each_path(estimator, whole, paths)]
    longest = max(len(path.episode) for path in paths if path.probability)
    if len(paths) * longest**2 > 2 * budget.ENTRIES:
        raise budget.refusal(
            f"{estimator.name} would read every prefix of {len(paths):,} paths", budget.SHORTER_HORIZON
        )
    return [on_each_path(estimator, partial(until, t), paths) for t in range(1, longest + 1)]


def _definition(estimator: Estimator, paths: Sequence[Trajectory]) -> Callable[[Episode], object]:
    if estimator.definition is not None:
        return estimator.definition
    if (scaled := estimator.scaled) is not None:
        value_of = statistic_reader(scaled.statistic)
        return lambda episode: scaled.factor(value_of(episode)) * episode.discounted_return
    if (batch := estimator.batch) is not None:
        value_of = statistic_reader(batch.statistic)
        return lambda episode: batch.combine([(value_of(episode), 1)])
    assert estimator.recurrence is not None, "estimators are prepared before they reach an engine"
    horizon = paths[0].episode.horizon
    if horizon > budget.PATH_STEPS or horizon * len(paths) > budget.ENTRIES:
        raise budget.refusal(f"{estimator.name} would take {horizon:,} steps on every path", budget.SHORTER_HORIZON)
    return partial(run_recurrence, estimator.recurrence)


def _taken(paths: Sequence[Trajectory], rows: Sequence[Value | None]) -> Iterable[tuple[Number, Value]]:
    return ((path.probability, row) for path, row in zip(paths, rows, strict=True) if row is not None)


def _law(estimator: Estimator, values: Sequence[Value | None], paths: Sequence[Trajectory]) -> dict[Value, Number]:
    chances = (
        (value, [path.probability_under(estimator.policy)])
        for path, value in zip(paths, values, strict=True)
        if value is not None
    )
    return {value: chance for value, (chance,) in grouped_totals(chances).items()}
