"""The gradient of conditional importance sampling has E[∂ρ_{1:t} | φ] in place of the weights E[ρ_{1:t} | φ].

The weights belong to the model and not to one episode, so they are found first, by a pass over the merged histories.
"""

from collections.abc import Callable, Container, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from cisexact import budget
from cisexact.algebra.numbers.exact import ZERO, Exact, Number, grouped_totals, to_python
from cisexact.algebra.regions.branches import assume_distinct
from cisexact.errors import NoAnswerError
from cisexact.estimators.builtin.classical import weighted_return
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Conditioning, Scaled, Statistic, Step
from cisexact.estimators.gradients.dual import Dual
from cisexact.estimators.gradients.perturbed import PerturbedModel, PerturbedStep
from cisexact.estimators.keys import InternedConstants, exact_key, summary_key, typed
from cisexact.model.parts.tables import ABSORB, Name


def conditional_gradient(perturbed: PerturbedModel, conditioning: Conditioning, horizon: int | None) -> Estimator:
    """The gradient as a function of an episode and, where its histories merge, as a `Scaled` return."""
    if horizon is None:
        raise NoAnswerError(f"{perturbed.estimator} weighs by conditional expectations, which change with the horizon")
    given, per_step = conditioning.statistic, conditioning.per_step
    model, ends = perturbed.model, {perturbed.model.states[state] for state in perturbed.model.terminal}
    statistic = given if isinstance(given, Statistic) else Statistic(None, partial(_extended, ends), given)
    empty = Episode((), (), (), (), (), (), to_python(model.discount), horizon, perturbed.marginal_ratio)

    def start(state: Name | None) -> Hashable:
        return statistic.start if statistic is given else replace(empty, last_state=state)

    constants: InternedConstants = {}
    weights = _weights(perturbed, statistic, start, horizon, per_step, constants)

    def update(summary: Hashable, step: Step) -> Hashable:
        with perturbed.smooth():
            return statistic.update(summary, step if isinstance(step, PerturbedStep) else perturbed.step(step))

    def weight(t: int, summary: Hashable) -> Number:
        with perturbed.smooth():
            return to_python(weights[t][exact_key(statistic.of(summary), constants)])

    def definition(episode: Episode) -> Number:
        summaries = [start(episode.last_state)]
        for step in perturbed.steps(episode):
            summaries.append(update(summaries[-1], step))
        if per_step:
            return weighted_return(episode, (weight(t, summary) for t, summary in enumerate(summaries[1:])))
        return weight(-1, summaries[-1]) * episode.discounted_return

    if per_step or statistic is not given:
        return Estimator(perturbed.estimator, definition)
    return Estimator(
        perturbed.estimator, definition, scaled=Scaled(Statistic(statistic.start, update), partial(weight, -1))
    )


def _weights(
    perturbed: PerturbedModel,
    statistic: Statistic,
    start: Callable[[Name], Hashable],
    horizon: int,
    per_step: bool,
    constants: InternedConstants,
) -> list[dict[Hashable, Exact]]:
    """E[∂ρ | φ] by the value of φ: after each step, or once for the whole episode."""
    model, found, spent = perturbed.model, [], 0
    histories: dict[tuple[int, Hashable, Hashable], list[Any]]
    histories = {
        (s, *typed(start(model.states[s]))): [mass, Dual(mass, ZERO, perturbed.parts)] for s, mass in model.start
    }

    def classes() -> dict[Hashable, Exact]:
        sums = grouped_totals(
            (exact_key(statistic.of(summary), constants), row) for (_, summary, _), row in histories.items()
        )
        assume_distinct(sums)
        return {key: weight.slope / mass for key, (mass, weight) in sums.items()}

    with perturbed.smooth():
        for t in range(1, horizon + 1):
            if all(state in model.terminal for state, _, _ in histories):
                break
            moves = []
            for (state, summary, _), (mass, weight) in histories.items():
                for choice in (choice for choice in model.table(t)[state] if choice.behavior):
                    action = None if choice.action == ABSORB else model.actions[choice.action]
                    for following, chance, reward in choice.outcomes:
                        visit = model.states[state], action, model.states[following], reward
                        step = PerturbedStep(perturbed, t.__int__, *visit, to_python)
                        new = summary if action is None and not per_step else statistic.update(summary, step)
                        flow = mass * choice.behavior * chance, weight * (choice.target * chance)
                        moves.append(((following, *summary_key(new, constants)), flow))
            spent += len(moves)
            budget.Cost(entries=10 * spent).check(f"the gradient of {perturbed.estimator}", budget.SHORTER_HORIZON)
            histories = grouped_totals(moves)
            if per_step:
                found.append(classes())
        return found if per_step else [classes()]


def _extended(ends: Container[Name], episode: Episode, step: Step) -> Episode:
    """A function of an episode is a running statistic whose summary is the whole history."""
    return replace(
        episode,
        states=(*episode.states, step.state),
        actions=(*episode.actions, cast(Name, step.action)),  # None once the episode has ended, as in a prefix
        rewards=(*episode.rewards, step.reward),
        next_states=(*episode.next_states, step.next_state),
        target_probabilities=(*episode.target_probabilities, step.target_probability),
        behavior_probabilities=(*episode.behavior_probabilities, step.behavior_probability),
        last_state=step.next_state,
        truncated=step.next_state not in ends,
    )
