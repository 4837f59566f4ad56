"""This module sums over the histories with each value of a statistic, for conditional importance sampling's moments.

Each pass carries E[ρ^i S^j; history] forward, where ρ is the product of the ratios so far and S a sum of rewards.
"""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from math import comb
from typing import ClassVar, TypeAlias

from cisexact import budget
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, grouped_totals, total
from cisexact.engines.forecast import Forecast
from cisexact.engines.histories.merging import TRANSITION_SECONDS, Gain, HistoryLayer, Move, merged_histories
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Statistic
from cisexact.model.model import Model
from cisexact.progress import track

PolicyPowers: TypeAlias = Sequence[tuple[int, int]]
"""Pairs (i, j), with (i, j - 1) among them whenever j > 0."""


@dataclass(frozen=True)
class ClassSums:
    """Expectations over one class of a statistic, of the ratio product ρ and the return or reward R that it weighs."""

    probability: Exact
    ratio: Exact
    reward: Exact
    reward_squared: Exact
    weighted: Exact
    weighted_squared: Exact

    POWERS: ClassVar[PolicyPowers] = ((0, 0), (1, 0), (0, 1), (0, 2), (1, 1), (2, 2))


Classes: TypeAlias = dict[Hashable, ClassSums]


class MergedHistories:
    """An estimator whose statistic is a running summary, on one model."""

    def __init__(
        self, model: Model, estimator: Estimator, statistic: Statistic, horizon: int, gain: Gain | None = None
    ) -> None:
        """A ``gain`` stands in for the reward."""
        self._per_step = estimator.conditioning is not None and estimator.conditioning.per_step
        self._parameters = len(model.free_parameters)
        self.layers = merged_histories(model, estimator, statistic, horizon, gain, padded=self._per_step)
        self._finals: dict[tuple[tuple[int, int], ...], dict[Hashable, list[Exact]]] = {}

    @property
    def cost(self) -> budget.Cost:
        transitions = sum(layer.width for layer in self.layers)
        return budget.Cost(transitions * TRANSITION_SECONDS, entries=transitions)

    def law(self) -> dict[Hashable, Exact]:
        """The law of the statistic at the end."""
        return {key: mass for key, (mass,) in self.returns(0).items()}

    def returns(self, order: int) -> dict[Hashable, list[Exact]]:
        """For each value of the statistic at the end, E[G^j; that value] for j = 0 to ``order``."""
        return self._final([(0, j) for j in range(order + 1)])

    def moment(self, k: int) -> Exact:
        """E[X^k] for the conditional estimator X."""
        powers = [(0, j) for j in range(k + 1)]
        if not self._per_step:
            classes = self._final([(1, 0), *powers]).values()
            return total(sums[-1] * (sums[0] / sums[1]) ** k for sums in classes)
        return total(sums[-1] for sums in deque(self._sweep(self._weighted_layers(), powers), maxlen=1)[0])

    def classes(self) -> list[Classes]:
        """The sums over each class of the statistic: at each step, or once for the whole episode."""
        if not self._per_step:
            powers = [(i, j) for i in range(3) for j in range(3)]
            final = self._final(powers).items()
            return [{key: ClassSums(*(sums[powers.index(p)] for p in ClassSums.POWERS)) for key, sums in final}]
        found = []
        for before, layer in zip(self._sweep(self.layers, [(0, 0), (1, 0), (2, 0)]), self.layers[1:], strict=False):
            rows = (
                (
                    layer.statistics[target],
                    [before[source][i] * chance * ratio**i * reward**j for i, j in ClassSums.POWERS],
                )
                for source, ratio, reward, targets in layer.moves
                for target, chance in targets
            )
            found.append({key: ClassSums(*sums) for key, sums in grouped_totals(rows).items()})
        return found

    def _weighted_layers(self) -> list[HistoryLayer]:
        """The layers with each reward multiplied by E[ρ_{1:t} | φ_t]."""
        weighted = []
        for layer, sums in zip(self.layers, self._sweep(self.layers, [(0, 0), (1, 0)]), strict=True):
            classes = grouped_totals(zip(layer.statistics, sums, strict=True)) if layer.statistics else {}
            weights = {key: ratio / mass for key, (mass, ratio) in classes.items()}
            moves = [
                Move(source, ratio, reward and reward * weights[layer.statistics[target]], [(target, chance)])
                for source, ratio, reward, targets in layer.moves
                for target, chance in targets
            ]
            weighted.append(HistoryLayer(moves, layer.statistics))
        return weighted

    def _final(self, powers: PolicyPowers) -> dict[Hashable, list[Exact]]:
        """The sums over each class at the end. An earlier pass that had these powers serves again."""
        known = next((known for known in self._finals if set(powers) <= set(known)), tuple(powers))
        if known not in self._finals:
            sums = deque(self._sweep(self.layers, powers), maxlen=1)[0]
            self._finals[known] = grouped_totals(zip(self.layers[-1].statistics, sums, strict=True))
        places = [known.index(pair) for pair in powers]
        return {key: [sums[place] for place in places] for key, sums in self._finals[known].items()}

    def _sweep(self, layers: Sequence[HistoryLayer], powers: PolicyPowers) -> Iterator[list[list[Exact]]]:
        """After each layer, E[ρ^i S^j; history] for each history and each pair of powers."""
        forecast = Forecast(len(layers), self._parameters, stores_values=False)
        place = {pair: index for index, pair in enumerate(powers)}
        sums: list[list[Exact]] = [[ZERO if j else ONE for _, j in powers]]
        for t, layer in enumerate(track(layers, "Summing over histories"), 1):
            following: dict[int, list[Exact]] = {}
            for move in track(layer.moves, f"Step {t - 1}"):
                flow = _moved(sums[move.source], move, place)
                for target, chance in move.targets:
                    if (known := following.get(target)) is None:
                        following[target] = flow if chance is ONE else [x * chance for x in flow]
                    else:
                        following[target] = [old + x * chance for old, x in zip(known, flow, strict=True)]
            sums = list(following.values())  # Histories are numbered in the order in which moves first reach them.
            forecast.observe(t, layer.width * len(powers), (row[-1] for row in sums).__iter__)
            yield sums


def _moved(sums: Sequence[Exact], move: Move, place: dict[tuple[int, int], int]) -> list[Exact]:
    """The binomial expansion of (ρ · ratio)^i (S + reward)^j."""
    flow = []
    for (i, j), index in place.items():
        value = sums[index]
        if move.reward:
            for lower in range(j):
                value = value + sums[place[i, lower]] * (comb(j, lower) * move.reward ** (j - lower))
        flow.append(value * move.ratio**i if i else value)
    return flow
