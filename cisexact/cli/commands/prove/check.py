"""The check command judges the built-in theorems, or a user's own claims."""

import json
from functools import wraps
from pathlib import Path
from typing import Any

import click

from cisexact.claims.checking.check import Check, check
from cisexact.cli import options
from cisexact.cli.status import Status, worst
from cisexact.cli.streams import save, show_text, tell, warn_ignored
from cisexact.errors import CisexactError
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model
from cisexact.render.junit import to_junit

_STATUSES = {"pass": Status.DONE, "fail": Status.FALSE, "undecided": Status.UNDECIDED, "limit": Status.BAD_INPUT}


def _unfinished_first(command: options.Command) -> options.Command:
    """Writes errors to the JUnit file at once. A run that is cut short must not leave an earlier run's passes there."""

    @wraps(command)
    def started(**arguments: Any) -> object:
        if (junit := arguments["junit"]) and str(junit) != "-" and (junit.is_file() or not junit.exists()):
            save(junit, to_junit([], [(source, "the check did not finish") for source in arguments["models"]]))
        return command(**arguments)

    return started


@click.command("check")
@_unfinished_first
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
@options.overrides
@click.option("--claim", "claims", metavar="CLAIM", multiple=True, help="An ID or a statement. Repeats.")
@click.option("--horizons", metavar="1..50", help="Or all, or 5.. for every horizon.  [default: 1 to the model's]")
@click.option("--episodes", type=click.IntRange(min=1), metavar="N", help="Episodes in statements.  [default: 1]")
@options.load
@options.gradient
@click.option("--K", "-K", "k", metavar="X", help="A larger constant K for Theorems 4 and 5.")
@click.option("--junit", type=options.OUTPUT, metavar="FILE", help="Also write JUnit XML.")
@options.format
def command(
    models: tuple[str, ...],
    overrides: options.Overrides,
    claims: tuple[str, ...],
    horizons: str | None,
    episodes: int | None,
    estimators: tuple[Estimator, ...],
    gradient: str | None,
    k: str | None,
    junit: Path | None,
    format: str,
) -> Status:
    """Judge the theorems, or your own claims, against exact values."""
    checks: list[Check] = []
    errors: list[tuple[str, str]] = []
    shapes = options.shaped_by_horizon(overrides.target, overrides.behavior, overrides.weights_from)
    is_only_a_default = overrides.horizon and not horizons and not shapes
    for source in models:
        try:
            model = overrides.load_any(source)
            if is_only_a_default and isinstance(model, Model) and model.check_options.horizons:
                warn_ignored(f"-T has no effect, since {source} gives its own horizons. Use --horizons.")
            chosen = claims or None
            result = check(model, chosen, horizons, estimators=estimators, K=k, episodes=episodes, gradient=gradient)
        except CisexactError as error:  # The other models still get their verdicts.
            if str(error) not in (message for _, message in errors):
                tell("Error", str(error))
            errors.append((source, str(error)))
            continue
        show_text(_text(result, format, first=not checks), format)
        checks.append(result)
    if junit:
        save(junit, to_junit(checks, errors))
    judgments = [one for result in checks for one in result.claims.values()]
    for one in judgments:
        if one.gate == "limit":
            tell("Error", one.summary)
    return worst([*(_STATUSES[one.gate] for one in judgments), *(Status.BAD_INPUT for _ in errors)])


def _text(result: Check, format: str, *, first: bool) -> str:
    """JSON is a line for each model, and CSV is one table for all."""
    if format == "json":
        return json.dumps(result.to_dict())
    text = result.render(format)
    return text if first else text.partition("\n")[2] if format == "csv" else f"\n{text}"
