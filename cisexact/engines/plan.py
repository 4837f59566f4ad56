"""The one place that chooses a route for a question, predicts its cost and words a refusal.

A route is a file in `cisexact.engines.routes` and a line in one of the lists below. An exact question takes the first
route that applies. An enclosure takes the cheapest, and goes on to the next if that one fails or is too wide.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from cisexact import budget
from cisexact.engines.question import Enclosed, Question, RawMoments, Route
from cisexact.engines.routes.balls import BALLS
from cisexact.engines.routes.histories import CONDITIONAL
from cisexact.engines.routes.paths import PATHS
from cisexact.engines.routes.recursion import KNOWN_VARIANCE, RECURSION
from cisexact.engines.routes.rounded import rounded
from cisexact.engines.routes.samples import LISTED_SAMPLES, MERGED_SAMPLES
from cisexact.errors import CisexactError, InputError, LimitError, NoAnswerError, TimeLimitError
from cisexact.model.model import Model

Answer = TypeVar("Answer")

EXACT = (KNOWN_VARIANCE, RECURSION, CONDITIONAL, MERGED_SAMPLES, LISTED_SAMPLES, PATHS)
ENCLOSED = (  # from the least precise to the most
    BALLS,
    *map(rounded, (KNOWN_VARIANCE, CONDITIONAL, MERGED_SAMPLES, LISTED_SAMPLES, PATHS)),
)

QUICK_SECONDS = 0.5
"""Among routes that are predicted to take less than this, the most precise is chosen."""
ENOUGH_DIGITS = 9
"""What a rough route must give if no digits were asked for."""

AS_RECURRENCE = (
    'cx.Estimator("mine", recurrence=cx.Recurrence({"w": 1, "sum": 0}, lambda x, step: '
    '{"w": x["w"] * step.ratio * step.discount, "sum": x["sum"] + x["w"] * step.ratio * step.reward}, "sum"))'
)
AS_STATISTIC = "cx.Statistic(1, lambda w, step: w * step.ratio)"


@dataclass(frozen=True)
class Plan:
    """How a question would be answered, or why it would not be.

    ``route`` is None if there is a ``refusal``. ``fallbacks`` are the routes that would be tried next, in order.
    """

    route: str | None
    cost: budget.Cost = field(default_factory=budget.Cost)
    fallbacks: tuple[str, ...] = ()
    refusal: str | None = None

    def __str__(self) -> str:
        if self.route is None:
            return f"refused: {self.refusal}"
        time = "under 0.1" if self.cost.seconds < 0.1 else f"about {self.cost.seconds:,.1f}"
        return f"{self.route}, in {time} s{''.join(f'; or else {name}' for name in self.fallbacks)}"


def plan(question: Question) -> Plan:
    """The route to the answer and its predicted cost. Histories are merged to be counted, and that work is kept."""
    try:
        with budget.forewarning(None):
            if question.arithmetic == "interval":
                (name, cost), *others = ((route.name, cost) for route, cost in _by_cost(question, _enclosing(question)))
                return Plan(name, cost, tuple(name for name, _ in others))
            route = exact_route(question)
            return Plan(route.name, _worded(question, route, partial(_checked_cost, route)))
    except TimeLimitError:
        raise
    except (LimitError, NoAnswerError) as error:
        return Plan(None, refusal=str(error))


def exact_route(question: Question) -> Route[RawMoments]:
    if not isinstance(question.model, Model):
        raise question.model.too_large()
    for route in EXACT:
        if route.applies(question):
            return route
    raise _no_route(question)


def exact_moments(question: Question) -> RawMoments:
    route = exact_route(question)
    key = question.horizon, question.episodes if question.estimator.batch else 1, route.name
    return question.memory.once(
        (question.memory.identity(question.estimator), key), lambda: _worded(question, route, route.run)
    )


def enclosed_moments(question: Question) -> Enclosed:
    routes, wide, failure = _enclosing(question), None, None
    while routes:
        try:
            (route, _), *_ = _by_cost(question, routes)
        except LimitError as error:
            failure = failure or error
            break
        routes.remove(route)
        try:
            found = _worded(question, route, route.run)
        except TimeLimitError:
            raise
        except LimitError as error:
            failure = failure or error
            continue
        if not route.rough or min(found.mean.digits, found.variance.digits) >= (question.digits or ENOUGH_DIGITS):
            return found
        wide = found
    if wide is None:
        assert failure is not None
        raise failure
    return wide


def step_by_step(name: str) -> str:
    """How to rewrite a function of a whole episode so that no path is listed."""
    return (
        f"To go further, write {name} step by step. A sum of weighted rewards is a Recurrence, as PDIS is "
        f"{AS_RECURRENCE}. Anything else can merge histories by a Statistic, such as the weight {AS_STATISTIC}."
    )


def _enclosing(question: Question) -> list[Route[Enclosed]]:
    routes = [route for route in ENCLOSED if route.applies(question)]
    if not routes:
        raise _no_route(question)
    # Listing paths is the last resort of an estimator, and never a rival to its other routes.
    return [route for route in routes if route.engine != "paths"] or routes


def _by_cost(question: Question, routes: Sequence[Route[Answer]]) -> list[tuple[Route[Answer], budget.Cost]]:
    """The routes that fit the budget, the best first. If there are none, the first one's refusal is raised."""
    priced: list[tuple[Route[Answer], budget.Cost]] = []
    refusals = []
    for route in routes:
        # Predicting can itself be work, and is given up once it costs more than a route in hand.
        best = min((max(cost.seconds, QUICK_SECONDS) for _, cost in priced), default=budget.SECONDS)
        try:
            with budget.allowing(best), budget.forewarning(None):
                priced.insert(0, (route, _worded(question, route, partial(_checked_cost, route))))
        except TimeLimitError:
            raise
        except LimitError as error:
            refusals.append(error)
    if not priced:
        raise refusals[0]
    return sorted(priced, key=lambda pair: max(pair[1].seconds, QUICK_SECONDS))


def _checked_cost(route: Route[Answer], question: Question) -> budget.Cost:
    cost, exact = route.cost(question), question.arithmetic == "exact"
    cost.check(
        "the exact result" if exact else "the enclosure",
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
        if route.engine != "paths" or isinstance(error, TimeLimitError):
            raise
        if any(other.engine != "paths" and other.applies(_on_any_engine(question)) for other in EXACT):
            advice = "The recursion engine, which is the default, lists none."
        elif estimator.conditioning or estimator.batch:
            advice = f"To go further, give the statistic of {estimator.name} as a running summary: {AS_STATISTIC}."
        else:
            advice = step_by_step(estimator.name)
        raise LimitError(f"{error} {advice}") from None


def _on_any_engine(question: Question) -> Question:
    return replace(question, engine="auto")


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
