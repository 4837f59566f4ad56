"""This module alone chooses a route for a question, checks its predicted cost, and says why if none applies.

The routes are listed below. An exact question takes the first that applies, and one about all horizons the first that
is not refused. An enclosure takes the cheapest, and goes on to the next if that one fails or is too wide.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar, cast

from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.watching import is_users
from cisexact.engines.question import Enclosed, Engine, MomentSequences, Question, RawMoments, Route, prefaced, run_once
from cisexact.engines.routes.arrays import making_exact, on_arrays
from cisexact.engines.routes.balls import (
    BALLS,
    FEW_DIGITS,
    FLOAT_DIGITS,
    FLOATS,
    KNOWN_IN_FLOATS,
    KURTOSIS_IN_BALLS,
    KURTOSIS_IN_FLOATS,
    as_on_arrays,
)
from cisexact.engines.routes.histories import CONDITIONAL
from cisexact.engines.routes.integrals import INTEGRALS
from cisexact.engines.routes.paths import PATHS, all_paths, listed_product, listed_terms
from cisexact.engines.routes.recursion import KNOWN_VARIANCE, RECURSION, joint_moment
from cisexact.engines.routes.rounded import rounded_route
from cisexact.engines.routes.samples import LISTED_SAMPLES, MERGED_SAMPLES
from cisexact.engines.routes.scaled import SCALED
from cisexact.engines.routes.systems import MATRIX, TRUE_Q, VARYING, at_all_horizons, settling
from cisexact.errors import CisexactError, InputError, LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model, arrays_of

if TYPE_CHECKING:
    from cisexact.engines.linear.terms import TermMoments
    from cisexact.model.arrays.array_model import ArrayModel

Answer = TypeVar("Answer")

EXACT = (KNOWN_VARIANCE, RECURSION, SCALED, CONDITIONAL, MERGED_SAMPLES, LISTED_SAMPLES, PATHS)
ENCLOSED = (  # A route in hand limits the work of predicting the next, so those that need no trace come first.
    on_arrays(FLOATS, as_on_arrays),
    rounded_route(KNOWN_VARIANCE),
    FLOATS,
    KNOWN_IN_FLOATS,
    BALLS,
    INTEGRALS,
    *map(rounded_route, (SCALED, CONDITIONAL, MERGED_SAMPLES, LISTED_SAMPLES, PATHS)),
)
KURTOSIS = (on_arrays(KURTOSIS_IN_FLOATS), KURTOSIS_IN_FLOATS, KURTOSIS_IN_BALLS)
ALL_HORIZONS = (TRUE_Q, settling(lambda question: exact_moments(question)), MATRIX, VARYING)

QUICK_SECONDS = 0.25
"""Among routes that are predicted to take less than this, the most precise is chosen."""
_ROUGHNESS = 1.1  # Floats must be this much quicker to be worth their lost digits.

AS_RECURRENCE = (
    'cx.Estimator("mine", recurrence=cx.Recurrence({"w": 1, "sum": 0}, lambda x, step: '
    '{"w": x["w"] * step.ratio * step.discount, "sum": x["sum"] + x["w"] * step.ratio * step.reward}, "sum"))'
)
AS_STATISTIC = "cx.Statistic(1, lambda w, step: w * step.ratio)"
AS_SCALED = f'cx.Estimator("mine", scaled=cx.Scaled({AS_STATISTIC}, lambda w: w if w <= 3 else 0))'


@dataclass(frozen=True)
class Plan:
    """How a question would be answered, or why it would not be.

    ``route`` is None if there is a ``refusal``. ``fallbacks`` are the routes that would be tried next, in order.
    ``exact`` says whether the route computes exact fractions, even if only to round them.
    """

    route: str | None
    cost: budget.Cost = field(default_factory=budget.Cost)
    fallbacks: tuple[str, ...] = ()
    refusal: str | None = None
    exact: bool = True

    def __str__(self) -> str:
        if self.route is None:
            return f"refused: {self.refusal}"
        if self.cost == budget.Cost():
            return self.route
        time = "under 0.1" if self.cost.seconds < 0.1 else f"about {self.cost.seconds:,.1f}"
        return f"{self.route}, in {time} s{''.join(f'; or else {name}' for name in self.fallbacks)}"


def plan(question: Question) -> Plan:
    """The route to the answer and its predicted cost. It may merge histories or build systems, which are then kept."""
    try:
        with budget.forewarning(None):
            if question.arithmetic == "interval":
                (first, cost), *others = _by_cost(question, _applicable(question, ENCLOSED))
                return Plan(first.name, cost, tuple(other.name for other, _ in others), exact=first.rounds)
            if question.horizon is None:
                return Plan(_all_horizon_route(question)[0].name)
            route = exact_route(question)
            return Plan(route.name, _checked(question, _worded(question, route, route.cost)))
    except (LimitError, NoAnswerError) as error:
        return plan(_on_tables(question)) if question.on_tables else Plan(None, refusal=str(error))


def arrays_to_prepare_on(model: "Model | ArrayModel", estimator: Estimator, digits: int | None) -> "ArrayModel | None":
    """The arrays of a model of many floats, if an enclosure should be tried on them before anything is made exact.

    A user's ``prepare`` is given only the model that was asked about, since it might read arrays in another way.
    """
    if estimator.prepare is None or is_users(estimator.prepare) or estimator.derivative:
        return None
    return arrays_of(model) if isinstance(model, Model) and (digits or 0) <= FLOAT_DIGITS else None


def for_one_pass(
    model: "Model | ArrayModel", estimator: Estimator, count: int, last: int, engine: Engine
) -> Estimator | None:
    """The one recurrence that gives every horizon up to the ``last``, if that pays for the ``count`` that are asked."""
    if engine == "paths" or count <= max(1, last // 10):
        return None
    try:
        prepared = estimator.on(cast(Model, model), None)
    except (NoAnswerError, InputError, LimitError):  # It may still have an answer at each horizon.
        return None
    if prepared.recurrence is None:
        return None
    # Carrying the true Q takes a register for each state, which pays only over many horizons.
    return None if estimator.true_q_weights and len(prepared.recurrence.start) ** 2 > 4 * count else prepared


def exact_route(question: Question) -> Route[RawMoments]:
    return _applicable(question, EXACT)[0]


def exact_moments(question: Question) -> RawMoments:
    route = exact_route(question)
    making_exact(question.exact_model).check("making the model's floats exact", budget.SMALLER_MODEL)
    return _worded(question, route, partial(run_once, route))


def product_moment(first: Question, second: Question) -> Exact:
    """E[XY] on one episode, for two questions that differ only in their estimators."""
    if RECURSION.applies(first) and RECURSION.applies(second):
        return joint_moment(first, second)
    if first.engine == "recursion":
        lacking = second if RECURSION.applies(first) else first
        raise InputError(f"{lacking.estimator.name} has no linear recurrence, so this needs the paths engine")
    return listed_product(first, second)


def moments_of_terms(question: Question) -> "TermMoments":
    """A conditional estimator's terms are summed over the paths, and any other's follow its recurrence."""
    from cisexact.engines.linear.terms import term_moments

    estimator, horizon = question.estimator, question.steps
    if estimator.conditioning is None:
        return term_moments(question.exact_model, estimator, horizon)
    try:
        all_paths(question)
    except LimitError as error:
        reason = f"the covariances of {estimator.name} are summed over the paths, and there are too many to list"
        raise budget.refusal(f"{reason} at T = {horizon}", budget.SHORTER_HORIZON) from error
    return listed_terms(question)


def enclosed_moments(question: Question) -> Enclosed:
    def digits(found: Enclosed) -> float:
        return min(one.digits for one in (found[:5] if question.digits else (found.mean, found.variance)))

    if question.on_tables:
        with suppress(LimitError, NoAnswerError):
            found = as_on_arrays(question, _narrow_enough(question, ENCLOSED, digits))
            if digits(found) >= (question.digits or FEW_DIGITS):
                return found
    return _narrow_enough(_on_tables(question), ENCLOSED, digits)


def enclosed_kurtosis(question: Question) -> Enclosure:
    """A few digits of it, for a linear recurrence on one episode."""
    question = replace(_on_tables(question), order=4, digits=3)
    return _narrow_enough(question, KURTOSIS, lambda found: found.digits)


def all_horizon_moments(model: Model, estimator: Estimator) -> MomentSequences:
    """The moments on one episode at all horizons, for a batch estimator too, and where they hold."""
    from cisexact.algebra.regions.branches import active, recording
    from cisexact.algebra.regions.conditions import Condition

    question = Question(model, estimator, None, splits_classes=active() is not None)
    with recording() as branches:
        route, found = _all_horizon_route(question)
    assumed = branches.assumptions
    if not (conditions := (*found.conditions, *(Condition(formula, "!=") for formula in assumed.nonzero))):
        return replace(found, valid_where=(*found.valid_where, *assumed.unlisted))
    prepared = at_all_horizons(question) if route in (MATRIX, VARYING) else estimator
    region = model.region(1, strict_target=estimator.needs_positive_target or prepared.needs_positive_target)
    if (narrowed := region.where(*conditions)) is None:
        if region.where(*found.conditions) is not None:
            raise NoAnswerError(
                f"the formulas of {estimator.name} need {' and '.join(assumed.describe())}, which the assumptions "
                "exclude. Give the parameter its value with --set"
            )
        raise InputError(f"{model.source}: a reward divides by zero at some step, whatever the parameters. Correct it.")
    further = [text for text in found.valid_where if text not in region.describe()]
    return replace(found, valid_where=(*narrowed.describe(), *further, *assumed.unlisted), conditions=conditions)


def step_by_step(name: str) -> str:
    """How to rewrite a function of a whole episode so that no path is listed."""
    return (
        f"To go further, write {name} step by step. A sum of weighted rewards is a Recurrence, as PDIS is "
        f"{AS_RECURRENCE}. The return times a function of a running Statistic, such as a masked weight, is {AS_SCALED}."
    )


def _all_horizon_route(question: Question) -> tuple[Route[MomentSequences], MomentSequences]:
    if question.exact_model.probabilities_depend_on_step:
        raise NoAnswerError(
            "the model depends on the step in its policies or transition probabilities, "
            "so no linear recurrence in the horizon is proved"
        )
    refusals: list[CisexactError] = []
    for route in ALL_HORIZONS:
        try:
            if route.applies(question):
                found = route.run(question)
                if refusals:  # Should these sequences be refused too, the reason tells of both.
                    words = f"{str(refusals[0]).rstrip('.')}. Nor is an expansion"
                    found = replace(found, power=partial(prefaced, words, found.power))
                return route, found
        except (LimitError, NoAnswerError) as error:
            refusals.append(error)
    if refusals:
        raise refusals[0]
    estimator = at_all_horizons(question)
    if estimator.batch:
        reason = "is not linear in the episodes of its batch"
    elif estimator.conditioning:
        reason = "weighs by conditional expectations, which change with the horizon"
    elif estimator.scaled:
        reason = "weighs the return by a function of the whole episode"
    else:
        reason = "is given only as a function of a whole episode"
    raise NoAnswerError(
        f"{estimator.name} {reason}; it is not a linear recurrence along the episode, so no closed form is proved"
    )


def _applicable(question: Question, routes: Sequence[Route[Answer]]) -> list[Route[Answer]]:
    if not (found := [route for route in routes if route.applies(question)]):
        raise _no_route(question)
    # Listing paths is the last resort of an estimator, and never a rival to its other routes.
    return [route for route in found if route.engine != "paths"] or found


def _narrow_enough(question: Question, routes: Sequence[Route[Answer]], digits: Callable[[Answer], float]) -> Answer:
    """The first enclosure that has its digits, or else the last that was found."""
    left, wide, failures = _applicable(question, routes), list[Answer](), list[LimitError]()
    while left:
        route = None
        try:
            (route, _), *_ = _by_cost(question, left)
            left.remove(route)
            wide.append(_worded(question, route, route.run))
            if not route.enough or digits(wide[-1]) >= (question.digits or route.enough):
                break
        except LimitError as error:
            failures.append(error)
            if route is None:
                break
    if not wide:
        raise failures[0]
    return wide[-1]


def _by_cost(question: Question, routes: Sequence[Route[Answer]]) -> list[tuple[Route[Answer], budget.Cost]]:
    """The routes that fit the budget, the best first. If there are none, the first one's refusal is raised."""
    priced: list[tuple[float, Route[Answer], budget.Cost]] = []
    refusals, spared = [], 0.0
    for route in routes:
        # Predicting can itself be work. Once there is a route in hand, no more is spent on that than it would take.
        allowed = max(2 * QUICK_SECONDS, min(price for price, _, _ in priced)) if priced else budget.SECONDS
        if 2 * spared > allowed or any(one.rounds and price <= QUICK_SECONDS for price, one, _ in priced):
            break
        try:
            with budget.allowing(allowed):
                cost = _worded(question, route, route.cost)
            with budget.forewarning(None):
                priced.insert(0, (_price(question, route, cost.seconds + spared), route, _checked(question, cost)))
            spared += route.spares(question)
        except LimitError as error:
            refusals.append(error)
    if not priced:
        raise refusals[0]
    # At one price the most precise wins: an exact route, or else the last in the list.
    return [(route, cost) for _, route, cost in sorted(priced, key=lambda row: (row[0], not row[1].rounds))]


def _price(question: Question, route: Route[object], seconds: float) -> float:
    """Unless few digits were asked for, all 15 are worth a short wait."""
    if not route.enough:
        return max(seconds, QUICK_SECONDS)
    return max(seconds * _ROUGHNESS, QUICK_SECONDS if question.digits else budget.PATIENCE)


def _checked(question: Question, cost: budget.Cost) -> budget.Cost:
    cost.check(
        "the exact result" if question.arithmetic == "exact" else "the enclosure",
        budget.SHORTER_HORIZON,
        budget.set_values(question.model.free_parameters),
    )
    return cost


def _worded(question: Question, route: Route[object], work: Callable[[Question], Answer]) -> Answer:
    """``work(question)``. A refusal to list paths goes on to say how to do without them."""
    try:
        return work(question)
    except LimitError as error:
        estimator = question.estimator
        if route.engine != "paths":
            raise
        if any(other.engine != "paths" and other.applies(replace(question, engine="auto")) for other in EXACT):
            advice = "The recursion engine, which is the default, lists none."
        elif estimator.conditioning or estimator.batch:
            advice = f"To go further, give the statistic of {estimator.name} as a running summary: {AS_STATISTIC}."
        else:
            advice = step_by_step(estimator.name)
        raise budget.refusal(f"{error} {advice}") from None


def _on_tables(question: Question) -> Question:
    return replace(question.on_tables(), order=question.order) if question.on_tables else question


def _no_route(question: Question) -> CisexactError:
    name = question.estimator.name
    if not isinstance(question.model, Model):
        return budget.refusal(
            f"a model of this size has enclosures only for linear recurrences, and {name} is none", budget.SMALLER_MODEL
        )
    if question.estimator.conditioning or question.estimator.batch:
        return InputError(
            f"the statistic of {name} is a function of a whole episode, so it needs the paths engine. "
            f"For the recursion, give it as a running summary, such as {AS_STATISTIC}"
        )
    return InputError(f"{name} has no linear recurrence, so this needs the paths engine")
