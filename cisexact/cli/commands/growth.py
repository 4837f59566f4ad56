from functools import partial

import click

from cisexact.analysis.horizon.growth import growth
from cisexact.analysis.setting import Unanswered
from cisexact.cli import options
from cisexact.cli.status import Status, status_of_answers
from cisexact.cli.streams import show_text
from cisexact.deadline import within
from cisexact.model.model import Model


@click.command("growth")
@options.model
@options.estimators
@options.timeout
@options.format
def command(model: Model, estimators: str | None, timeout: float | None, format: str) -> Status:
    """How each variance grows with T, and where rankings change."""
    text, missing = within(timeout, partial(_answer, model, estimators, format))
    show_text(text, format)
    return status_of_answers(missing, named=estimators is not None)


def _answer(model: Model, estimators: str | None, format: str) -> tuple[str, list[Unanswered]]:
    result = growth(model, estimators)
    undecided = (one for one in result.estimators.values() if one.kind == "undecided")
    return result.render(format), [Unanswered(one.estimator, one.reason or "", one.limit) for one in undecided]
