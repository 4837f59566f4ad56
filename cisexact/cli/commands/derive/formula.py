import click

from cisexact.analysis.horizon.formula import formulas
from cisexact.analysis.setting import Unanswered
from cisexact.cli import options
from cisexact.cli.status import Status, status_of_answers
from cisexact.cli.streams import show
from cisexact.model.model import Model


@click.command("formula")
@options.model
@options.estimators
@click.option("--where", multiple=True, metavar="p=q", help="The formula where the general one degenerates. Repeats.")
@click.option("--full", is_flag=True, help="Show every term exactly, and not only the dominant ones.")
@options.many_episodes
@options.format
def command(
    model: Model, estimators: options.Estimators, where: tuple[str, ...], full: bool, episodes: int | str, format: str
) -> Status:
    """Mean and variance as formulas in the horizon T."""
    result = formulas(model, estimators, where=where, full=full, episodes=episodes)
    case = [f"This is the case where {' and '.join(where)}."] if where else []
    show(result, format, [*case, *options.gradient_notes(estimators)])
    missing = [one for one in result.estimators.values() if isinstance(one, Unanswered)]
    return status_of_answers(missing, named=estimators is not None, format=format)
