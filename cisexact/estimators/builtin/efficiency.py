"""An efficiency bound is Var V_1(s_1) + Σ γ^(2t-2) E_μ[W_t² Var(r_t + γ V_{t+1}(s_{t+1}) | s_t, a_t)].

W_t is w_t for estimators that assume an MDP, and ρ_{1:t} for those that let the dynamics depend on the history.
The bounds are the variances of DRL and of DR with the true Q, whose terms are martingale differences.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import count, islice, takewhile
from operator import itemgetter, matmul

from flint import fmpq

from cisexact import budget
from cisexact.algebra.linear.sparse import Matrix, Vector, without_zeros
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, bit_size, to_exact, total
from cisexact.errors import NoAnswerError
from cisexact.model.chains.marginals import Weight, law_vectors, next_state_law
from cisexact.model.chains.reachability import coverage_gaps
from cisexact.model.chains.values import TargetValues, by_step, check_operations, mean_reward, too_large
from cisexact.model.model import Model
from cisexact.model.parts.tables import Choice, StepTable
from cisexact.progress import track

_STEPS_BEFORE_JUDGING = 64

_NextValues = dict[int, Exact]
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
    start = total(chance * v**2 for chance, v in starts) - total(chance * v for chance, v in starts) ** 2
    return to_exact(start + (_markov_sum(values) if markov else _history_sum(values)))


def _history_sum(values: TargetValues) -> Exact:
    square = values.model.discount**2
    masses = _forward(values, lambda choice: square * _second_moment(choice))
    terms = ((mass * noise).lumped() for mass, noise in zip(masses, _noises(values), strict=False))
    return to_exact(total([Vector[Exact]({}), *terms]).total())


def _markov_sum(values: TargetValues) -> Exact:
    model = values.model
    limit = budget.SYMBOLIC_RATIO_BITS if model.free_parameters else budget.RATIO_BITS
    targets, behaviors = _forward(values, "target"), _forward(values, "behavior")
    terms: list[Vector[Exact]] = []
    spent, size, discount = 0, 0, to_exact(1)
    for t, target, behavior, noise in zip(count(1), targets, behaviors, _noises(values)):
        terms.append((target / behavior * (target * noise)).times(discount))
        if not t & (t - 1):  # Reducing the ratios is dear, so their size is read only as the step doubles.
            ratios = (ratio for state, ratio in (target / behavior).values().items() if state in noise.entries)
            size = sum(map(bit_size, {fmpq(x.q) if isinstance(x, fmpq) else x for x in ratios}))
        spent += size
        if spent + size * min(values.steps - t, 8 * t) > limit:
            raise too_large(model, "the exact MDP bound, the variance of DRL, would be too long", values.steps)
        if not (discount := discount * model.discount**2):
            break
    return to_exact(total(term.total() for term in track(terms, "Adding up the bound", len(terms))))


def _forward(values: TargetValues, weight: Weight) -> Iterator[Vector[Exact]]:
    """By state, the weight of the episodes that have not ended, at steps 1, 2, ... while there are any."""
    return takewhile(bool, islice(law_vectors(values.model, weight, leaving=values.model.terminal), values.steps))


def _noises(values: TargetValues) -> Iterator[Vector[Exact]]:
    """By state, Σ_a (π²/μ) Var(r_t + γ V_{t+1} | s, a), at each step."""
    model = values.model
    matrices = by_step(model, lambda table: _noise_matrices(table, model.discount))
    for t in track(range(1, values.steps + 1), "Summing the bound", values.steps):
        if t == _STEPS_BEFORE_JUDGING:
            check_operations(model, values.steps)
        forms, *weights = matrices(t)
        linear = values.vector(t + 1) @ forms
        yield reduce(matmul, weights, linear * linear)


def _noise_matrices(table: StepTable, discount: Exact) -> list[Matrix[Exact]]:
    """Linear forms in V_{t+1}, and then the factors of the weights with which their squares count in each state.

    Var(r + γV) is taken of each outcome's difference from the first. Actions share the differences that are equal.
    """
    constant, forms, chances = len(table), list[_NextValues](), list[dict[int, Exact]]()
    numbers: dict[tuple[int, int, int, int], int] = {}
    actions: dict[int, dict[int, Exact]] = {}
    for state, choices in enumerate(table):
        for choice in choices:
            if len(choice.outcomes) < 2 or not (factor := _second_moment(choice)):
                continue
            actions[action := len(actions)] = {state: factor}
            (first, _, base), *others = sorted(choice.outcomes, key=itemgetter(0))
            for following, chance, reward in others:
                key = (first, following, 0, 0) if reward is base else (first, following, id(base), id(reward))
                if (number := numbers.setdefault(key, len(forms))) == len(forms):
                    moved = {following: discount, first: -discount} if following != first else {}
                    forms.append(moved | {constant: reward - base})
                    chances.append({})
                row = chances[number]
                row[action] = row[action] + chance if action in row else chance
            if len(others) == 1:
                row[action] = chance * (1 - chance)
            else:
                mean = Vector[Exact](next_state_law(choice.outcomes)).times(discount).entries
                forms.append({**mean, first: mean[first] - discount, constant: mean_reward(choice) - base})
                chances.append({action: -ONE})
    by_form = Matrix({number: without_zeros(form.items()) for number, form in enumerate(forms)})
    weights = [Matrix(dict(enumerate(chances))), Matrix(actions)]
    # The chances are short, and where there are many it pays to keep them so.
    return [by_form.transposed(), *(weights if weights[0].size > 4 * len(actions) else [weights[0] @ weights[1]])]


def _second_moment(choice: Choice) -> Exact:
    """This action's share of E_μ[ρ² | s]."""
    return choice.target**2 / choice.behavior if choice.behavior else ZERO
