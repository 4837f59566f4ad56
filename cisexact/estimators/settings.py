"""An estimator's setting, such as a threshold or a value of Q, may be whatever an entry of a model may be."""

from functools import lru_cache

from flint import fmpq

from cisexact.algebra.expressions.expression import Expression, parse_expression
from cisexact.algebra.numbers.exact import Exact, Number, RationalFunction, to_exact, to_python
from cisexact.algebra.numbers.rational_function import variable
from cisexact.errors import InputError, suggestion
from cisexact.model.io.entries import EntryReader, is_sympy, normal
from cisexact.model.io.policies import TableReader
from cisexact.model.model import Model
from cisexact.model.parts.definition import STEP, TableName, entry_at, table_varies
from cisexact.model.parts.messages import located

_ENTRIES_CACHED = 4096


def read_setting(value: object) -> Expression:
    """A number, text or a SymPy expression. A float must be a short decimal, as no result reports its rounding."""
    if isinstance(value, Expression):
        return value
    if isinstance(value, str):
        return parse_expression(normal(value))
    names = value.parameters if isinstance(value, RationalFunction) else getattr(value, "free_symbols", ())
    reader = EntryReader(normal(str(name)) for name in names)
    expression = reader.expression(value, step=True)
    if reader.rounding:
        raise InputError(f"the float {value!r} is not exact; use int, fractions.Fraction or text like '1/3'")
    return expression


def setting(value: object, model: Model) -> Number:
    """The value on a model of one of your estimator's settings, ready to mix with the numbers of a step or an episode.

    Parameters
    ----------
    value : number, str or SymPy expression
        Whatever an entry of the model may be, such as ``"lam/3"``.
    model : Model
        The one that the estimator's ``prepare`` was given.

    Returns
    -------
    Fraction or formula
        A formula if it names a parameter that is free.

    Examples
    --------
    >>> import cisexact as cx
    >>> def prepare(model, horizon):
    ...     share = cx.setting("lam/3", model)
    ...     return cx.Estimator("shrunk", lambda episode: share * episode.discounted_return)
    >>> cx.moments(cx.load("coin").declare("lam", "(0, 3)"), cx.Estimator("shrunk", prepare=prepare)).mean
    lam/2
    """
    return to_python(exact_setting(read_setting(value), model))


def is_written(value: object) -> bool:
    """Whether it is an expression that has still to be evaluated."""
    return isinstance(value, str | Expression) or is_sympy(value)


def exact_setting(value: object, model: Model, t: int | None = None) -> Exact:
    """`setting` as an exact value. At a step, it may name ``t``."""
    if not is_written(value):
        return to_exact(value)  # A float that a function returns has been rounded by its arithmetic.
    expression = read_setting(value)
    values: dict[str, Exact] = {} if t is None else {STEP: fmpq(t)}
    for parameter in model.parameters:
        given = parameter.value
        values[parameter.name] = variable(parameter.name, model.free_parameters) if given is None else given
    for name in sorted(expression.names - values.keys()):
        raise InputError(
            f"{model.source} has no parameter {name!r}. {suggestion(name, values)} "
            f"Declare it under [parameters], or with Model.declare"
        )
    return expression.evaluate(values)


class GivenTable:
    """A table shaped like a policy that was given to an estimator. It needs only the model's names and parameters."""

    def __init__(self, role: TableName, table: object, model: Model) -> None:
        self._role, self._model = role, model
        entries = EntryReader(parameter.name for parameter in model.parameters)
        with located(model.source):
            self._table = TableReader(role, model.layout, entries).option(table)
        self.rounding = entries.rounding
        self.varies = table_varies(self._table)
        self._value = lru_cache(_ENTRIES_CACHED)(lambda entry, t: exact_setting(entry, model, t))

    def __call__(self, t: int, state: int, action: int) -> Exact:
        with located(f"{self._model.source}: {self._role}, {self._model.layout.place(state, action)}"):
            entry = entry_at(self._table, t, state, action)
            return self._value(entry, t if STEP in entry.names else 1)
