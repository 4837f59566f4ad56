"""The efficiency bounds: Var V_1(s_1) + Σ γ^(2t-2) E_μ[W_t² Var(r_t + γ V_{t+1}(s_{t+1}) | s_t, a_t)].

W_t is w_t for estimators that assume an MDP, and ρ_{1:t} for those that let the dynamics depend on the history.
The bounds are the variances of DRL and of DR with the true Q, whose terms are martingale differences.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from flint import fmpq, fmpz

from cisexact.algebra.linear.scaled import ScaledMatrix, ScaledVector, Unreduced
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, bit_size, to_exact, total
from cisexact.errors import NoAnswerError
from cisexact.model.chains.reachability import coverage_gaps
from cisexact.model.chains.values import TargetValues, by_step, check_operations, too_large
from cisexact.model.model import Model
from cisexact.model.tables import ABSORB, Choice, StepTable, Successor
from cisexact.progress import track

MAX_RATIO_BITS = 2 * 10**7
MAX_SYMBOLIC_RATIO_BITS = 2 * 10**4
"""The sizes of the distinct denominators of the marginal ratios, added up: they all meet in the MDP bound."""

_STEPS_BEFORE_JUDGING = 64

Form = dict[int, Exact]
"""A combination of the next step's values, by state, and of the constant 1 after them."""


def efficiency_bound(model: Model, horizon: int, *, markov: bool) -> Exact:
    """The bound for MDPs if ``markov``, and otherwise the one for dynamics that may depend on the history."""
    return bound_from(covered_values(model, horizon), markov=markov)


def covered_values(model: Model, horizon: int) -> TargetValues:
    """The true values, on a model that has efficiency bounds."""
    values = TargetValues(model, horizon)  # First, since it refuses a horizon that is too long to search for gaps.
    if gaps := coverage_gaps(model, horizon):
        raise NoAnswerError(
            f"{model.source}: the efficiency bounds need coverage, and at {model.definition.layout.place(*gaps[0])} "
            "the target policy does what the behavior policy never does"
        )
    return values


def bound_from(values: TargetValues, *, markov: bool) -> Exact:
    """`efficiency_bound` from values that are at hand, on a model with coverage."""
    starts = [(chance, values.v(1, state)) for state, chance in values.model.start]
    spread = total(chance * v**2 for chance, v in starts) - total(chance * v for chance, v in starts) ** 2
    return to_exact(spread + (_markov_sum(values) if markov else _history_sum(values)))


def _history_sum(values: TargetValues) -> Exact:
    model = values.model
    square = model.discount**2
    masses = _forward(values, lambda choice: square * _second_moment(choice))
    terms = [mass.dot(noise) for mass, noise in zip(masses, _noises(values), strict=False)]
    return to_exact(total([Unreduced(0, fmpz(1)), *terms]).reduced())


def _markov_sum(values: TargetValues) -> Exact:
    model = values.model
    limit = MAX_SYMBOLIC_RATIO_BITS if model.free_parameters else MAX_RATIO_BITS
    targets = _forward(values, lambda choice: choice.target)
    behaviors = _forward(values, lambda choice: choice.behavior)
    terms: list[list[Exact]] = []
    spent, discount = 0, to_exact(1)
    for t, target, behavior, noise in zip(count(1), targets, behaviors, _noises(values)):
        states = [state for state, mass in enumerate(target.numerators) if mass and noise.numerators[state]]
        ratios = [target.at(state) / behavior.at(state) for state in states]
        size = sum(map(bit_size, {fmpq(ratio.q) if isinstance(ratio, fmpq) else ratio for ratio in ratios}))
        spent += size
        if spent + size * min(values.steps - t, 8 * t) > limit:
            raise too_large(model, "the exact MDP bound, the variance of DRL, would be too long", values.steps)
        scale = discount / to_exact(target.denominator * noise.denominator)
        weighted = zip(states, ratios, strict=True)
        terms.append([ratio * (target.numerators[s] * noise.numerators[s]) * scale for s, ratio in weighted])
        if not (discount := discount * model.discount**2):
            break
    return to_exact(total(map(total, track(terms, "Adding up the bound", len(terms)))))


def _forward(values: TargetValues, weight: Callable[[Choice], Exact]) -> Iterator[ScaledVector]:
    """By state, the weight of the episodes that have not ended, at steps 1, 2, ... while there are any."""
    model = values.model
    symbolic = bool(model.free_parameters)

    def arrivals(table: StepTable) -> ScaledMatrix:
        rows: list[Form] = [{} for _ in table]
        for state, choices in enumerate(table):
            for choice in choices:
                if choice.action != ABSORB and (factor := weight(choice)):
                    for following, chance, _ in choice.outcomes:
                        rows[following][state] = rows[following].get(state, ZERO) + factor * chance
        return ScaledMatrix(rows, symbolic=symbolic)

    kernel, start = by_step(model, arrivals), dict(model.start)
    vector = ScaledVector.of([start.get(state, ZERO) for state in range(len(model.states))], symbolic=symbolic)
    for t in range(1, values.steps + 1):
        yield vector
        if t == values.steps or not any((vector := kernel(t) @ vector).numerators):
            return


def _noises(values: TargetValues) -> Iterator[ScaledVector]:
    """By state, Σ_a (π²/μ) Var(r_t + γ V_{t+1} | s, a), at each step."""
    model = values.model
    matrices = by_step(model, lambda table: _noise_matrices(table, model))
    for t in track(range(1, values.steps + 1), "Summing the bound", values.steps):
        if t == _STEPS_BEFORE_JUDGING:
            check_operations(model, values.steps)
        forms, weights = matrices(t)
        yield weights @ (forms @ values.vector(t + 1)).squared()


def _noise_matrices(table: StepTable, model: Model) -> tuple[ScaledMatrix, ScaledMatrix]:
    """Linear forms in V_{t+1}, and each state's weights on their squares. States share equal forms."""
    numbers: dict[tuple[tuple[int, Exact], ...], int] = {}
    rows: list[dict[int, Exact]] = [{} for _ in table]
    for row, choices in zip(rows, table, strict=True):
        for choice in choices:
            if factor := _second_moment(choice):
                for weight, form in _squares(choice.outcomes, model.discount, len(table)):
                    number = numbers.setdefault(tuple(form.items()), len(numbers))
                    row[number] = row.get(number, ZERO) + factor * weight
    symbolic = bool(model.free_parameters)
    return ScaledMatrix(map(dict, numbers), symbolic=symbolic), ScaledMatrix(rows, symbolic=symbolic)


def _squares(outcomes: tuple[Successor, ...], discount: Exact, constant: int) -> list[tuple[Any, Form]]:
    """Var(r + γV) as a weighted sum of squares, from each outcome's difference to the first."""
    first, *others = sorted(outcomes, key=lambda outcome: outcome.next)
    squares: list[tuple[Any, Form]] = []
    for following, chance, reward in others:
        moved = {following: discount, first.next: -discount} if following != first.next else {}
        squares.append((chance, moved | {constant: reward - first.reward}))
    if len(squares) < 2:
        return [(chance * (1 - chance), form) for chance, form in squares]
    mean: Form = {}
    for chance, form in squares:
        for index, value in form.items():
            mean[index] = mean.get(index, ZERO) + chance * value
    return [*squares, (-ONE, mean)]


def _second_moment(choice: Choice) -> Exact:
    """This action's share of E_μ[ρ² | s]."""
    return choice.target**2 / choice.behavior if choice.behavior else ZERO
