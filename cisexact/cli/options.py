"""These decorators add the arguments and options that commands share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from cisexact.analysis.setting import is_infinite
from cisexact.cli.outputs import MODEL_OUTPUT as MODEL_OUTPUT, OUTPUT as OUTPUT
from cisexact.cli.streams import tell, warn_ignored
from cisexact.errors import CisexactError, InputError
from cisexact.estimators.builtin.approximate import weights_from
from cisexact.estimators.estimator import Estimator, declared
from cisexact.estimators.files import load_all, load_estimator
from cisexact.estimators.registry import DEFAULT_ESTIMATORS, NAMES, resolve_all
from cisexact.model import loading
from cisexact.model.io.files import file_kind
from cisexact.model.model import Model
from cisexact.model.parts.messages import located
from cisexact.model.policies.reading import is_greedy

if TYPE_CHECKING:
    from cisexact.model.arrays.array_model import ArrayModel

Command: TypeAlias = Callable[..., object]

Estimators: TypeAlias = list[Estimator] | None

format = click.option(
    "--format", type=click.Choice(["table", "json", "csv", "latex"], case_sensitive=False), default="table"
)
many_episodes = click.option(
    "--episodes",
    type=click.Choice(["1", "inf"]),
    default="1",
    callback=lambda _context, _option, text: 1 if text == "1" else text,
    help="With inf, the limits of the mean and of n Var as the number n of episodes grows.  [default: 1]",
)
episodes = click.option(
    "--episodes", type=click.IntRange(min=1), default=1, metavar="N", help="Estimate from N episodes.  [default: 1]"
)
gradient = click.option(
    "--gradient", metavar="NAME", help="Differentiate each estimator in this parameter of the target."
)

_OVERRIDES = (
    click.option("-T", "--horizon", metavar="N", help="Number of steps.  [default: the model's]"),
    click.option("--set", "settings", metavar="NAME=VALUE", multiple=True, help="Give a parameter a value. Repeats."),
    click.option("--free", metavar="NAME", multiple=True, help="Keep a parameter, or discount, as a symbol."),
    click.option("--assume", metavar="INEQUALITY", multiple=True, help='Narrow the parameters: "p > q". Repeats.'),
    click.option("--start", metavar="STATE", help="Start in this state, or uniform."),
    click.option("--discount", metavar="X", help="Override the discount."),
    click.option("--target", metavar="POLICY", help="uniform, one row such as 1/4,3/4, greedy:0.1, or a file."),
    click.option("--behavior", "--behaviour", "behavior", metavar="POLICY", help="As for --target."),
    click.option("--weights", metavar="TABLE", help="Weights for ASIS: a file, or one row for every state."),
    click.option("--weights-from", metavar="MODEL", help="Weights for ASIS: the stationary ratio in another model."),
    click.option("--q-estimate", metavar="TABLE", help="Q for DR and DRL: a file, or one row for every state."),
)


@dataclass(frozen=True)
class Overrides:
    """What the common options change in a model."""

    horizon: str | None
    settings: tuple[str, ...]
    free: tuple[str, ...]
    assume: tuple[str, ...]
    start: str | None
    discount: str | None
    target: str | None
    behavior: str | None
    weights: str | None
    weights_from: str | None
    q_estimate: str | None
    named: tuple[Estimator, ...]
    """The estimators that the command names, whose thresholds may be parameters."""

    def load(self, source: str) -> Model:
        if not isinstance(model := self.load_any(source), Model):
            raise model.too_large()
        return model

    def load_any(self, source: str) -> "Model | ArrayModel":
        if is_infinite(self.horizon):
            raise InputError("only the variance command takes -T inf. Give a whole number of steps.")
        values: dict[str, str | None] = dict(_values(self.settings))
        for name in (name.strip() for names in self.free for name in names.split(",")):
            if values.setdefault(name, None) is not None:
                raise InputError(f"the parameter {name!r} is given to both --set and --free. Drop one of them.")
        model, discount = _with_free_discount(loading.load(source), self.discount, values)
        model = model.replace(horizon=self.horizon, discount=discount, start=self.start)
        model = self._finished(model, source, values)
        for note in model.notes:
            tell("Note", note)
        return model

    def _finished(
        self, model: "Model | ArrayModel", source: str, values: dict[str, str | None]
    ) -> "Model | ArrayModel":
        if not isinstance(model, Model):
            if values or self.assume or self.weights or self.weights_from or self.q_estimate:
                raise InputError(f"{source} is a large model, which has no parameters or tables. Drop those options.")
            return model.replace(target=self.target, behavior=self.behavior)
        model = declared(model, self.named)
        # A greedy policy is derived from the model's parameters, and may bring one of its own.
        own = {parameter.name: values.pop(parameter.name) for parameter in model.parameters if parameter.name in values}
        model = _assigned(_assigned(model, own).replace(target=self.target, behavior=self.behavior), values)
        if self.assume:
            model = model.assume(*self.assume)
            if not any(one.names.intersection(model.free_parameters) for one in model.definition.assumptions):
                warn_ignored("--assume has no effect, since its parameters are fixed. Name them with --free.")
        if self.weights_from is not None:
            if self.weights is not None:
                raise InputError("--weights and --weights-from both give the weights. Drop one of them.")
            model = weights_from(model, self.weights_from, model.horizon)
        return model.replace(weights=self.weights, q_estimate=self.q_estimate)


def shaped_by_horizon(target: str | None, behavior: str | None, weights_from: str | None) -> bool:
    """Whether ``-T`` goes into the model itself, and so matters even to a question about other horizons."""
    return weights_from is not None or any(is_greedy(policy) for policy in (target, behavior) if policy)


def model_out(meaning: str) -> Callable[[Command], Command]:
    """``--out`` for a model. Its ending is checked before the work, not after it."""

    def checked(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
        if path is not None:
            with located(str(path)):
                file_kind(path)
        return path

    return click.option("--out", type=MODEL_OUTPUT, metavar="FILE", callback=checked, help=meaning)


def estimators(command: Command) -> Command:
    """Passes ``estimators``. It is None unless given, since naming one that has no answer changes the exit status."""

    @wraps(command)
    def gathered(estimators: tuple[str, ...], gradient: str | None, **arguments: Any) -> object:
        chosen: Estimators = [*load_all(estimators)] if estimators else None
        if gradient is not None:
            from cisexact.estimators.gradients.gradient import gradient as differentiated

            chosen = [differentiated(one, gradient) for one in resolve_all(chosen)]
        return command(estimators=chosen, **arguments)

    choices = (
        f"Separated by commas, from {', '.join(NAMES)}, or FILE.py:NAME.  [default: {','.join(DEFAULT_ESTIMATORS)}]"
    )
    return click.option("-e", "--estimators", metavar="NAMES", multiple=True, help=choices)(gradient(gathered))


def load(command: Command) -> Command:
    """Passes the user's own ``estimators``, for a command whose statements may name them."""

    @wraps(command)
    def gathered(loaded: tuple[str, ...], **arguments: Any) -> object:
        return command(estimators=tuple(map(load_estimator, loaded)), **arguments)

    meaning = "An estimator of your own, which the statement calls NAME. Repeats."
    return click.option("--load", "loaded", metavar="FILE.py:NAME", multiple=True, help=meaning)(gathered)


def overrides(command: Command) -> Command:
    """Passes the options that change a model as ``overrides``, for a command that loads its models itself."""

    @wraps(command)
    def gathered(**arguments: Any) -> object:
        named, complete = _named(arguments)
        chosen = Overrides(named=named, **{field.name: arguments.pop(field.name) for field in fields(Overrides)[:-1]})
        if complete:
            _warn_of_unread_tables(chosen)
        return command(overrides=chosen, **arguments)

    decorated: Command = gathered
    for option in reversed(_OVERRIDES):
        decorated = option(decorated)
    return decorated


def model(command: Command) -> Command:
    """Adds the argument MODEL and the options that change it, and passes the finished ``model``."""

    @wraps(command)
    def loaded(model: str, overrides: Overrides, **arguments: Any) -> object:
        return command(model=overrides.load(model), **arguments)

    return click.argument("model")(overrides(loaded))


def _named(arguments: Mapping[str, Any]) -> tuple[tuple[Estimator, ...], bool]:
    """The estimators in ``-e`` and in the statements, and whether the command uses no others."""
    if "estimators" in arguments:
        return resolve_all(load_all(arguments["estimators"]) or None), True
    if not arguments.keys() & {"statement", "objective", "claims"}:
        return (), True
    from cisexact.claims.statement import parse_objective, parse_statement

    own = {one.name: one for one in map(load_estimator, arguments.get("loaded", ()))}
    texts = arguments["claims"] if "claims" in arguments else [arguments.get("statement", arguments.get("objective"))]
    named, complete = list[Estimator](), bool(texts)
    for text in texts:
        try:
            named += (parse_objective if "objective" in arguments else parse_statement)(text, own).estimators.values()
        except CisexactError:  # It is a claim's ID, or the command will report the mistake.
            complete = False
    return tuple(named), complete


def _warn_of_unread_tables(chosen: Overrides) -> None:
    weights, q = (any(one.reads(table) for one in chosen.named) for table in ("weights", "q_estimate"))
    for flag, given, read, reader in (
        ("--q-estimate", chosen.q_estimate, q, "DR"),
        ("--weights", chosen.weights, weights, "ASIS"),
        ("--weights-from", chosen.weights_from, weights, "ASIS"),
    ):
        if given is not None and not read:
            warn_ignored(f"{flag} has no effect, since no estimator here reads it as {reader} does.")


def _with_free_discount(
    model: "Model | ArrayModel", discount: str | None, values: Mapping[str, str | None]
) -> "tuple[Model | ArrayModel, str | None]":
    """``--free discount``, or ``--discount g --free g``, makes a new parameter of the discount."""
    name = (discount or "discount").strip()
    if name not in values or not isinstance(model, Model) or any(one.name == name for one in model.parameters):
        return model, discount
    return model.declare(name, "(0, 1]"), name


def _assigned(model: Model, values: dict[str, str | None]) -> Model:
    given = {name: value for name, value in values.items() if value is not None}
    return model.at(given).free(*(name for name in values if name not in given))


def _values(settings: Iterable[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for setting in settings:
        name, _, value = (part.strip() for part in setting.partition("="))
        if not name or not value:
            raise InputError(f"--set is {setting!r:.80}; expected NAME=VALUE, such as --set p=3/5.")
        if values.setdefault(name, value) != value:
            raise InputError(f"the parameter {name!r} is set twice, to {values[name]!r} and {value!r}. Keep one.")
    return values
