"""Any exact route also gives enclosures, once its fractions are rounded outward."""

from cisexact.algebra.balls.enclosure import DIGITS, Enclosure
from cisexact.engines.question import Enclosed, Question, RawMoments, Route, run_once
from cisexact.engines.routes.recursion import exact_value
from cisexact.model.model import Model


def rounded_route(route: Route[RawMoments]) -> Route[Enclosed]:
    def run(question: Question) -> Enclosed:
        raw = run_once(route, question)
        second, mean, value = raw.power(2), raw.power(1), exact_value(question)
        variance, bias = (second - mean**2) / question.draws, mean - value
        figures = value, mean, bias, variance, variance + bias**2
        v, m, b, var, mse = (Enclosure.exact(figure, question.digits or DIGITS) for figure in figures)
        return Enclosed(v, m, b, var, mse)

    return Route(
        f"{route.name}, rounded",
        lambda q: isinstance(q.model, Model) and route.applies(q),
        route.cost,
        run,
        route.engine,
        rounds=True,
    )
