from functools import partial

import click

from cisexact.analysis.horizon.formula import formulas
from cisexact.analysis.setting import Unanswered
from cisexact.cli import options
from cisexact.cli.status import Status, status_of_answers
from cisexact.cli.streams import show_text
from cisexact.deadline import within
from cisexact.model.model import Model


@click.command("formula")
@options.model
@options.estimators
@click.option("--where", multiple=True, metavar="p=q", help="The formula where the general one degenerates. Repeats.")
@options.timeout
@options.format
def command(model: Model, estimators: str | None, where: tuple[str, ...], timeout: float | None, format: str) -> Status:
    """Mean and variance in closed form in the horizon T."""
    text, missing = within(timeout, partial(_answer, model, estimators, where, format))
    show_text(text, format)
    return status_of_answers(missing, named=estimators is not None)


def _answer(model: Model, estimators: str | None, where: tuple[str, ...], format: str) -> tuple[str, list[Unanswered]]:
    """Writing a long formula takes time too, so it comes under the timeout."""
    result = formulas(model, estimators, where=where)
    return result.render(format), [one for one in result.estimators.values() if isinstance(one, Unanswered)]
