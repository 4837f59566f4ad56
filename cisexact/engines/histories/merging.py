"""The tree of histories is kept small by merging those that agree on the state and on a statistic's running summary."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeAlias, cast

from cisexact import budget
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, Number, to_exact
from cisexact.engines.steps import StepView, model_step
from cisexact.estimators.estimator import Estimator, blaming
from cisexact.estimators.forms import Statistic, Step
from cisexact.estimators.keys import ComparedStep, InternedConstants, exact_key, summary_key, typed
from cisexact.model.chains.marginals import StateRatios
from cisexact.model.chains.values import longest_episode
from cisexact.model.model import Model
from cisexact.model.parts.tables import Successor
from cisexact.progress import track

TRANSITION_SECONDS = 1.5e-5
"""To find one transition between merged histories and to sum over it."""

Gain: TypeAlias = Callable[[Step], Number]
History: TypeAlias = tuple[int, Hashable]
"""A state and a summary."""


class Move(NamedTuple):
    """An action and a discounted reward, from a history of one layer to some of the next, each with its probability."""

    source: int
    ratio: Exact
    reward: Exact
    targets: Sequence[tuple[int, Exact]]


class HistoryLayer(NamedTuple):
    """The histories after a step: the moves into them, and the statistic of each."""

    moves: list[Move]
    statistics: list[Hashable]

    @property
    def width(self) -> int:
        return sum(len(move.targets) for move in self.moves)


class _Remembering(ComparedStep):
    """A step that keeps what was read of it. That saves converting it again, and shows what an update depends on."""

    def __init__(self, step: StepView) -> None:
        self._step = step

    def __getattr__(self, name: str) -> object:
        value = self.__dict__[name] = getattr(self._step, name)
        return value


class _Branch(NamedTuple):
    """The outcomes of one action that share a reward: each next state, with its probability and its step."""

    ratio: Exact
    reward: Exact
    outcomes: list[tuple[int, Exact, _Remembering]]


def merged_histories(
    model: Model, estimator: Estimator, statistic: Statistic, horizon: int, gain: Gain | None, *, padded: bool
) -> list[HistoryLayer]:
    """A layer for the start, whose one source is 0, and one for each step until every episode has ended.

    With ``padded`` the summary goes on being updated in terminal states.
    """
    ratios, steps = StateRatios(model), longest_episode(model, horizon) or 0
    step: _Remembering | None = None
    constants: InternedConstants = {}

    def moves_from(source: int, history: History, branches: Sequence[_Branch]) -> Iterator[Move]:
        nonlocal step
        if history[0] in model.terminal and not padded:
            yield Move(source, ONE, ZERO, [(number(history[0], summary_number(typed(history[1]))), ONE)])
            return
        for ratio, reward, outcomes in branches:
            targets, summary = [], None
            for state, probability, step in outcomes:
                if summary is None or "next_state" in vars(outcomes[0][2]):
                    summary = summary_number(summary_key(statistic.update(history[1], cast(Step, step)), constants))
                targets.append((number(state, summary), probability))
            yield Move(source, ratio, reward, targets)

    def summary_number(key: tuple[Hashable, Hashable]) -> int:
        return summaries.setdefault(key, len(summaries))

    def number(state: int, summary: int) -> int:
        return numbers.setdefault((state, summary), len(numbers))

    def statistics() -> list[Hashable]:
        return [exact_key(statistic.of(summary), constants) for _, summary in histories]

    histories: list[History] = [(state, statistic.start) for state, _ in model.start]
    layers = [HistoryLayer([Move(0, ONE, ZERO, [(i, mass) for i, (_, mass) in enumerate(model.start)])], [])]
    discount: Exact = ONE
    widths, spent = [0, 0], 0
    with blaming(estimator.name, lambda: step._step.describe() if step else "at the start"):
        for t in track(range(1, horizon + 1), f"Merging histories for {estimator.name}", min(steps, budget.ENTRIES)):
            if all(state in model.terminal for state, _ in histories):
                break
            branches = cache(partial(_branches, model, estimator, gain, ratios, t, discount))
            degrees = [sum(len(branch.outcomes) for branch in branches(state)) for state, _ in histories]
            widths = [*widths[-2:], sum(degrees)]
            spent += widths[-1]
            _check_size(estimator.name, spent + _ahead(model, widths, len(histories), t, steps))
            summaries: dict[tuple[Hashable, Hashable], int] = {}
            numbers: dict[tuple[int, int], int] = {}
            moves = [
                move
                for source, history in enumerate(track(histories, f"Step {t}"))
                for move in moves_from(source, history, branches(history[0]))
            ]
            listed = [summary for summary, _ in summaries]
            histories, discount = [(state, listed[summary]) for state, summary in numbers], discount * model.discount
            layers.append(HistoryLayer(moves, statistics() if padded else []))
        layers[-1] = HistoryLayer(layers[-1].moves, statistics() if len(layers) > 1 or not padded else [])
    return layers


def _branches(
    model: Model,
    estimator: Estimator,
    gain: Gain | None,
    ratios: Callable[[int, int], Exact],
    t: int,
    discount: Exact,
    state: int,
) -> list[_Branch]:
    found = []
    for choice in model.table(t)[state]:
        if chance := choice.probability(estimator.policy):
            by_reward: dict[Exact, list[Successor]] = defaultdict(list)
            for outcome in choice.outcomes:
                step = model_step(model, ratios, t, state, choice, outcome)
                step.number = to_exact
                by_reward[to_exact(gain(step)) if gain else outcome.reward].append(outcome)
            for reward, outcomes in by_reward.items():
                steps = [_Remembering(model_step(model, ratios, t, state, choice, one)) for one in outcomes]
                ends = [(one.next, chance * one.probability, step) for one, step in zip(outcomes, steps, strict=True)]
                found.append(_Branch(choice.target / chance, discount * reward, ends))
    return found


def _ahead(model: Model, widths: Sequence[int], histories: int, t: int, steps: int) -> int:
    """A low guess at the transitions after step ``t``, from the ``widths`` of the last three steps."""
    (before, last, width), remaining = widths, steps - t
    if model.probabilities_depend_on_step:
        return 0
    if t <= len(model.states):  # The histories may yet gather in the state with the fewest ways out.
        fewest = min(sum(len(choice.outcomes) for choice in choices if choice.behavior) for choices in model.table(1))
        return histories * max(fewest, 1) * remaining if histories > 1_000 else 0
    doubling = width > 10_000 and width >= 1.9 * last >= 1.9**2 * before
    return int(width * (2 ** min(remaining + 1, 64) - 2 if doubling else remaining))


def _check_size(name: str, transitions: int) -> None:
    budget.Cost(budget.capped(transitions) * TRANSITION_SECONDS, entries=transitions).check(
        f"{name} keeps too many histories apart: their transitions",
        budget.SHORTER_HORIZON,
        "an estimator with a coarser statistic",
    )
