"""An `Episode` is one trajectory, as the plain definition of an estimator sees it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from operator import attrgetter

from cisexact.algebra.numbers.exact import Number, to_exact
from cisexact.algebra.numbers.watching import run_number
from cisexact.errors import InputError
from cisexact.model.parts.tables import Name


@dataclass(frozen=True)
class Episode:
    """One entry for each step taken, with no padding after a terminal state.

    Numbers are ``Fraction``. With free parameters they are formulas, which mix with fractions and can be compared.

    Examples
    --------
    >>> import cisexact as cx
    >>> def last_ratio_only(episode: cx.Episode):
    ...     return episode.ratios[-1] * episode.discounted_return
    >>> cx.moments("coin", last_ratio_only).bias
    -1/2
    """

    states: tuple[Name, ...]
    actions: tuple[Name, ...]
    rewards: tuple[Number, ...]
    next_states: tuple[Name, ...]
    target_probabilities: tuple[Number, ...]
    behavior_probabilities: tuple[Number, ...]
    discount: Number
    horizon: int
    marginal_ratio: Callable[[int, Name, Name], Number] | None = field(default=None, compare=False, repr=False)
    last_state: Name | None = field(default=None, compare=False, repr=False)
    """Where the episode ended, which ``next_states`` cannot say if it began in a terminal state."""
    truncated: bool = field(default=False, compare=False, repr=False)
    """Whether the horizon cut it off before it reached a terminal state."""

    def __eq__(self, other: object) -> bool:
        """Episodes of two models are equal only if no function can tell them apart, so that it may have a cache."""
        if not isinstance(other, Episode) or _STEPS(self) != _STEPS(other):
            return False
        if self.marginal_ratio is None or other.marginal_ratio is None:
            return True
        ends_alike = (self.last_state, self.truncated) == (other.last_state, other.truncated)
        if self.marginal_ratio == other.marginal_ratio:
            # In one model the steps say the rest. A statistic may be a part of them, which keeps the whole's end.
            return ends_alike or bool(self.states or self.rewards or self.truncated or other.truncated)
        with suppress(ZeroDivisionError):  # Only the target takes this path.
            return ends_alike and self.marginal_ratios == other.marginal_ratios
        return False

    def __hash__(self) -> int:
        # A cache on a user's function must not carry the branches of one run into another.
        return hash((run_number(), self.states, self.actions, self.next_states, self.rewards))

    def __len__(self) -> int:
        return len(self.states)

    @property
    def ratios(self) -> tuple[Number, ...]:
        """ρ_t = π(a_t|s_t) / μ(a_t|s_t)."""
        return tuple(p / q for p, q in zip(self.target_probabilities, self.behavior_probabilities, strict=True))

    @property
    def marginal_ratios(self) -> tuple[Number, ...]:
        """w_t: the ratio of the two policies' laws of (s_t, a_t)."""
        if self.marginal_ratio is None:
            raise InputError("this episode comes from no model, so it has no marginal ratios")
        visits = enumerate(zip(self.states, self.actions, strict=True), 1)
        return tuple(self.marginal_ratio(t, state, action) for t, (state, action) in visits)

    @property
    def discounted_rewards(self) -> tuple[Number, ...]:
        """γ^(t-1) r_t."""
        return tuple(self.discount**k * reward for k, reward in enumerate(self.rewards))

    @property
    def discounted_return(self) -> Number:
        """G = Σ γ^(t-1) r_t."""
        return sum(self.discounted_rewards, 0 * self.discount)

    def prefix(self, t: int) -> "Episode":
        """The first ``t`` steps. Past the end, the terminal state repeats with action None, ratio 1 and reward 0."""
        end = self.next_states[-1] if self.next_states else self.last_state
        fills = {"states": end, "actions": None, "rewards": Fraction(0), "next_states": end}
        fills |= {"target_probabilities": Fraction(1), "behavior_probabilities": Fraction(1)}
        columns = {key: getattr(self, key)[:t] + (x,) * (t - len(self)) for key, x in fills.items()}
        if t >= len(self):
            return replace(self, **columns)
        return replace(self, **columns, last_state=self.states[t], truncated=True)

    def describe(self) -> str:
        """Such as ``s1 -a/1-> s2 -b/0-> end``, for messages."""
        moves = zip(self.actions, self.rewards, self.next_states, strict=True)
        text = "".join(f" -{action}/{to_exact(reward)}-> {state}" for action, reward, state in moves)
        return f"{self.states[0]}{text}" if self.states else "(no steps)"


_STEPS = attrgetter(*(one.name for one in fields(Episode) if one.compare))
