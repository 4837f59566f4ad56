"""The tree of histories, with those merged that agree on the state and on a statistic's running summary."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact
from cisexact.engines.steps import ModelStep
from cisexact.errors import LimitError
from cisexact.estimators.estimator import Estimator, Statistic, blaming, exact_key
from cisexact.model.chains.marginals import StateRatios
from cisexact.model.model import Model
from cisexact.progress import track

MAX_MOVES = 2_000_000
"""Transitions between merged histories, over all steps."""


class Move(NamedTuple):
    """From a history of one layer to one of the next. ``reward`` is discounted."""

    source: int
    target: int
    probability: Exact
    ratio: Exact
    reward: Exact


class Layer(NamedTuple):
    """The histories after a step: the moves into them, and the statistic of each."""

    moves: list[Move]
    statistics: list[Hashable]


def merged_histories(
    model: Model, estimator: Estimator, statistic: Statistic, horizon: int, *, padded: bool
) -> list[Layer]:
    """A layer for the start, whose one source is 0, and one for each step until every episode has ended.

    With ``padded`` the summary goes on being updated in terminal states.
    """
    ratios = StateRatios(model)
    step: ModelStep | None = None

    def moves_from(t: int, state: int, summary: Any) -> Iterator[tuple[tuple[int, Any], Exact, Exact, Exact]]:
        nonlocal step
        if state in model.terminal and not padded:
            yield (state, summary), ONE, ONE, ZERO
            return
        for choice in model.table(t)[state]:
            if chance := choice.probability(estimator.policy):
                for outcome in choice.outcomes:
                    step = ModelStep(model, ratios, t, state, choice, outcome)
                    history = outcome.next, exact_key(statistic.update(summary, step))
                    yield history, chance * outcome.probability, choice.target / chance, outcome.reward

    def statistics(histories: list[tuple[int, Any]]) -> list[Hashable]:
        value = statistic.value
        return [summary if value is None else exact_key(value(summary)) for _, summary in histories]

    histories = [(state, statistic.start) for state, _ in model.start]
    starts = [Move(0, i, mass, ONE, ZERO) for i, (_, mass) in enumerate(model.start)]
    layers, discount, spent = [Layer(starts, [])], ONE, 0
    with blaming(estimator.name, lambda: step.describe() if step else "at the start"):
        for t in track(range(1, horizon + 1), f"Merging histories for {estimator.name}", horizon):
            if all(state in model.terminal for state, _ in histories):
                break
            numbers: dict[tuple[int, Any], int] = {}
            moves = [
                Move(source, numbers.setdefault(history, len(numbers)), chance, ratio, discount * reward)
                for source, (state, summary) in enumerate(histories)
                for history, chance, ratio, reward in moves_from(t, state, summary)
            ]
            histories, discount, spent = list(numbers), discount * model.discount, spent + len(moves)
            layers.append(Layer(moves, statistics(histories) if padded else []))
            # No episode that lasts longer than there are states is bound to end.
            remaining = horizon - t if t > len(model.states) and not model.probabilities_depend_on_step else 0
            _check_size(estimator.name, layers, spent, remaining)
        layers[-1] = Layer(layers[-1].moves, statistics(histories) if len(layers) > 1 or not padded else [])
    return layers


def _check_size(name: str, layers: list[Layer], spent: int, remaining: int) -> None:
    """Refuse as soon as the present width, or its steady doubling, would pass the limit."""
    before, last, width = (len(layers[max(i, 0)].moves) for i in range(len(layers) - 3, len(layers)))
    doubling = width > 10_000 and width >= 1.9 * last >= 1.9**2 * before
    ahead = width * (2 ** min(remaining + 1, 64) - 2 if doubling else remaining)
    if spent + ahead > MAX_MOVES:
        raise LimitError(
            f"the statistic of {name} keeps too many histories apart: {width:,} transitions at step {len(layers) - 1}, "
            f"and the limit is {MAX_MOVES:,} over all steps. Use a shorter horizon or a coarser statistic"
        )
