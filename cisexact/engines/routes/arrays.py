"""These routes enclose moments from the float arrays that a model came from, to spare making each number exact."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from cisexact import budget
from cisexact.engines.question import Memory, Question, Route
from cisexact.engines.routes.balls import FEW_DIGITS
from cisexact.model.model import Model, arrays_of

Found = TypeVar("Found")

_SECONDS_A_TRANSITION = 4e-4  # to make it exact, trace it and round it to balls


def on_arrays(route: Route[Found], finished: Callable[[Question, Found], Found] = lambda _, x: x) -> Route[Found]:
    """A route in floats, run on the arrays. ``finished`` may add to its answer, or refuse it."""

    def moved(question: Question) -> Question:
        assert question.arrays is not None
        return replace(question, model=question.arrays, arrays=None, memory=question.memory.once("arrays", Memory))

    return Route(
        f"{route.name}, on the model's arrays",
        lambda q: q.arrays is not None and route.applies(q),
        lambda q: route.cost(moved(q)),
        lambda q: finished(q, route.run(moved(q))),
        enough=FEW_DIGITS,
        spares=lambda q: making_exact(q.exact_model).seconds,
    )


def making_exact(model: Model) -> budget.Cost:
    """It does not depend on whether that has been done, so that no answer depends on earlier questions."""
    arrays = arrays_of(model)
    return budget.Cost(0 if arrays is None else _SECONDS_A_TRANSITION * len(arrays.transitions.state))
