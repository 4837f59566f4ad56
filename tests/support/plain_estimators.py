"""The estimators straight from their definitions, on a list of every path. Nothing here imports the package.

The target's numbers may be `Slope`, which differentiates them.
"""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import product
from math import prod


@dataclass(frozen=True)
class Slope:
    """A number with its derivative."""

    value: Fraction
    slope: Fraction

    @staticmethod
    def of(x):
        return x if isinstance(x, Slope) else Slope(Fraction(x), Fraction(0))

    def __add__(self, other):
        other = Slope.of(other)
        return Slope(self.value + other.value, self.slope + other.slope)

    def __mul__(self, other):
        other = Slope.of(other)
        return Slope(self.value * other.value, self.value * other.slope + self.slope * other.value)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other):
        return self + -1 * other

    def __rsub__(self, other):
        return -1 * self + other

    def __truediv__(self, other):
        other = Slope.of(other)
        return self * Slope(1 / other.value, -other.slope / other.value**2)

    def __rtruediv__(self, other):
        return Slope.of(other) / self

    def __bool__(self):
        return bool(self.value)


class Plain:
    """A document from `random_model` at one horizon. A path is a tuple of (state, action, reward), padded with None."""

    def __init__(self, document, horizon, target=None):
        self.horizon, self.discount = horizon, Fraction(document["discount"])
        self.target, self.behavior = target or document["target"], document["behavior"]
        self.moves = defaultdict(list)
        for row in document["transitions"]:
            self.moves[row["state"], row["action"]].append((row["next"], row["probability"], Fraction(row["reward"])))
        growing = [((), state, mass) for state, mass in document["start"].items() if mass]
        for _ in range(horizon):
            growing = [
                ((*path, (state, action, reward)), following, mass * chance)
                for path, state, mass in growing
                for action in self.behavior.get(state, [None])
                for following, chance, reward in self.moves.get((state, action), [(state, 1, 0)])
            ]
        self.dynamics = defaultdict(Fraction)
        for path, _, mass in growing:
            self.dynamics[path] += mass
        self.q, self.marginal = cache(self._q), cache(self._marginal)

    def chance(self, path, policy):
        return self.dynamics[path] * prod(policy[s][a] for s, a, _ in path if a is not None)

    def value(self):
        return sum(self.chance(path, self.target) * sum(self.rewards(path)) for path in self.dynamics)

    def rewards(self, path):
        return [self.discount**k * reward for k, (_, _, reward) in enumerate(path)]

    def ratios(self, path):
        return [1 if a is None else self.target[s][a] / self.behavior[s][a] for s, a, _ in path]

    def v(self, k, state):
        return sum(p * self.q(k, state, a) for a, p in self.target.get(state, {}).items()) if k < self.horizon else 0

    def _q(self, k, state, action):
        return sum(p * (r + self.discount * self.v(k + 1, s)) for s, p, r in self.moves.get((state, action), ()))

    def _marginal(self, k, state, action):
        return self.conditional(lambda path: path[k][:2], (state, action))

    def conditional(self, statistic, value):
        paths = [path for path in self.dynamics if statistic(path) == value]
        above, below = (sum(self.chance(path, policy) for path in paths) for policy in (self.target, self.behavior))
        return above / below

    def estimate(self, name, sample):
        """On a tuple of paths, which has only one unless the estimator pools them."""
        family, _, setting = name.partition(":")
        path, steps = sample[0], range(self.horizon)
        ratios, rewards = self.ratios(path), self.rewards(path)
        if family in ("TIS", "CLIP"):
            c = Fraction(setting)
            if family == "TIS":
                return min(prod(ratios), c) * sum(rewards)
            return sum(prod(min(ratio, c) for ratio in ratios[: k + 1]) * rewards[k] for k in steps)
        if family == "RCIS":
            return self.conditional(lambda other: sum(self.rewards(other)), sum(rewards)) * sum(rewards)
        rows = [self._weights(family, setting, one) for one in sample]
        if family.startswith("W"):
            sums = [sum(column) for column in zip(*rows, strict=True)]
            rows = [[w / total if total else 0 for w, total in zip(row, sums, strict=True)] for row in rows]
        estimate = 0
        for one, weights in zip(sample, rows, strict=True):
            for k, (state, action, reward) in enumerate(one):
                q, v = (self.q(k, state, action), self.v(k, state)) if "DR" in family else (0, 0)
                estimate = estimate + self.discount**k * (weights[k + 1] * (reward - q) + weights[k] * v)
        return estimate

    def _weights(self, family, setting, path):
        """Before the first step, and at each."""
        ratios, steps = self.ratios(path), range(self.horizon)
        if family in ("IS", "WIS"):
            return [Fraction(1)] + [prod(ratios, start=Fraction(1))] * self.horizon
        n = 0 if family in ("SIS", "DRL") else int(setting or self.horizon)
        first = [self.marginal(k - n, *path[k - n][:2]) if k >= n else Fraction(1) for k in steps]
        return [Fraction(1)] + [first[k] * prod(ratios[max(k - n + 1, 0) : k + 1]) for k in steps]

    def moments(self, name, episodes=1, read=lambda estimate: estimate):
        """The mean and the variance, over every ordered sample."""
        law = [
            (prod(self.chance(path, self.behavior) for path in sample), read(self.estimate(name, sample)))
            for sample in product(self.dynamics, repeat=episodes)
        ]
        mean = sum(chance * x for chance, x in law)
        return mean, sum(chance * (x - mean) ** 2 for chance, x in law)
