"""A user's function that is called with symbols is called again with plain numbers, and must give the same.

Formulas report the branches that they can see. They cannot see ``type(x)``, or a cache that holds an earlier answer.
So each call with formulas is repeated at two generic values of the parameters, and each call with symbols for the
registers at two generic values of those. The points obey every sign that the run has taken, so a pure function whose
branches were all seen cannot disagree.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from fractions import Fraction
from functools import partial, reduce
from itertools import islice
from numbers import Rational
from operator import attrgetter, is_
from random import Random
from types import NoneType
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

from flint import fmpq, fmpz

from cisexact.algebra.linear.linear_form import CONSTANT, Form, NeedsValueError, terms_of
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, to_exact, to_python
from cisexact.algebra.numbers.watching import KEPT, WATCHER, called, is_users, running, unwatched
from cisexact.algebra.regions.conditions import Condition, value_at
from cisexact.errors import InputError
from cisexact.estimators.episode import Episode
from cisexact.estimators.forms import Batch, Conditioning, Recurrence, Scaled, Statistic
from cisexact.estimators.updates import PureUpdate
from cisexact.model.model import Model
from cisexact.model.parts.messages import clipped
from cisexact.model.substitution import tied

if TYPE_CHECKING:
    from cisexact.algebra.regions.branches import BranchRecord

Part = TypeVar("Part")
Inner = TypeVar("Inner")
RationalPoint: TypeAlias = Mapping[str, fmpq]

_FORMS = (Recurrence, Scaled, Conditioning, Batch, Statistic)
_FUNCTIONS = ("definition", "update", "value", "factor", "combine")
_PARTS = ("recurrence", "scaled", "conditioning", "batch", "statistic", *_FUNCTIONS)
_PRIME = 1_000_000_007  # So large that no two parameters, or simple formulas in them, are equal by chance.
_NUMBERS = (RationalFunction, fmpq, Fraction, int, fmpz, Rational)
_FAILURES = (Exception, NeedsValueError)
"""A function that fails on numbers gives no other answer. It may mix ``Fraction`` with ``fmpq``, as symbols allow."""
_TRIES = 40
_KEPT = 1_000
_UNBOUNDED = 1_000
_REGISTERS = (fmpq(7_654_321, 101), fmpq(3, 10_007))


def confirmed(prepared: Part, name: str, model: Model, prepare: Callable[[Model], object] | None) -> Part:
    """The prepared estimator, with each function that may meet a symbol made to confirm its answers.

    ``prepare`` is the user's way to make it for another model. Without that, only the user's own functions are checked.
    """
    points = _Points(name, model, prepared, prepare)

    def rebuilt(part: Inner, path: str) -> Inner:
        changes: dict[str, object] = {}
        for key in _PARTS:
            if isinstance(child := getattr(part, key, None), _FORMS):
                if (new := rebuilt(child, f"{path}{key}.")) is not child:
                    changes[key] = new
            elif child is not None and (prepare or is_users(child)):
                if isinstance(part, Recurrence):
                    changes[key] = _Update(child, path + key, points, part.flint)
                    continue
                if isinstance(part, Statistic) and key == "update":
                    child = changes[key] = PureUpdate(child)
                if model.free_parameters:
                    changes[key] = _Call(child, path + key, points)
        return _replaced(part, changes) if changes else part

    return rebuilt(prepared, "")


@dataclass(frozen=True)
class _Plain:
    """A point, and the estimator for it. The episodes share their formulas, so each is evaluated once."""

    point: RationalPoint
    estimator: object
    known: dict[int, tuple[RationalFunction, object]] = field(default_factory=dict)

    def at(self, value: object) -> object:
        """With the point's numbers in place of the formulas inside it."""
        return _mapped(self._number, value)

    def _number(self, number: object) -> object:
        if isinstance(number, RationalFunction):
            if id(number) not in self.known:
                if len(self.known) > _KEPT:
                    self.known.clear()
                value = value_at(to_exact(number), self.point)
                self.known[id(number)] = number, value if type(number) is RationalFunction else to_python(value)
            return self.known[id(number)][1]
        if isinstance(number, Form):
            values = {key: value_at(factor, self.point) for key, factor in number.terms.items()}
            return Form({key: value for key, value in values.items() if value})
        return number


class _Points:
    """Generic points at which the run would take the same branches, each with the estimator for that point."""

    def __init__(self, name: str, model: Model, prepared: object, prepare: Callable[[Model], object] | None) -> None:
        self.name, self._model, self._prepared, self._prepare = name, model, prepared, prepare
        self._found: list[_Plain] = []
        self._run: int | None = None
        self._checked = 0  # how many of that run's signs the points are known to have

    def now(self) -> list[_Plain]:
        if not self._model.free_parameters:
            return []
        record = _outermost()
        if record.position and record.position.exactly and record.position.name in self._model.free_parameters:
            return []  # The run is at an irrational point, where no fraction takes its branches.
        checked = self._checked if self._run == record.run else 0
        fresh = list(islice(record.signs.items(), checked, None))
        untried = self._run != record.run and not self._found
        if untried or not all(_has(*one).holds_at(plain.point) for one in fresh for plain in self._found):
            with unwatched():
                points = _generic_points(self._model, [_has(*one) for one in record.signs.items()])
                self._found = list(islice(filter(None, map(self._plain_at, points)), 2))
        self._run, self._checked = record.run, len(record.signs)
        return self._found

    def _plain_at(self, point: RationalPoint) -> _Plain | None:
        if self._prepare is None:
            return _Plain(point, self._prepared)
        with suppress(*_FAILURES):
            return _Plain(
                point, self._prepare(reduce(lambda one, name: tied(one, name, point[name]), point, self._model))
            )
        return None


@dataclass(frozen=True, eq=False)
class _Call:
    """One of an estimator's functions. ``path`` leads to it from the estimator, as ``"recurrence.update"`` does."""

    function: Callable[..., object]
    path: str
    points: _Points

    def __call__(self, *arguments: object) -> object:
        found = called(self.function, *arguments)
        is_label = not isinstance(found, _NUMBERS) or self.path.endswith("statistic")
        if not (is_label and _outermost().unlisted):  # It may be made of a formula's text or hash.
            self._confirm(found, *arguments)
        return found

    def _confirm(self, found: object, first: object, *step: object) -> None:
        for there in self.points.now():
            at, agrees, kept = there.at, True, False
            with unwatched(), _trying():
                plain = attrgetter(self.path)(there.estimator)(at(first), *(_PlainStep(one, at) for one in step))
                agrees = _same(at(found), plain)
                kept = not agrees and _same(at(found), at(plain))
            # What was kept from one side of a comparison would be used on the other.
            if kept and not _outermost().signs and (watcher := WATCHER.get()):
                watcher.note(KEPT)
            elif not agrees:
                where = ", ".join(f"{name} = {value}" for name, value in there.point.items())
                raise InputError(
                    f"the estimator {self.points.name} gives {_shown(found)} with the parameters free, but "
                    f"{_shown(plain)} when it is called with numbers, at {where}. It must not test type(x), or keep "
                    "a formula or an answer from one call to the next. Correct it, or give the parameters values"
                )


@dataclass(frozen=True, eq=False)
class _Update(_Call):
    """The update of a recurrence, whose registers are symbols while it is traced."""

    flint: bool

    def __call__(self, *arguments: object) -> object:
        registers, step = arguments
        assert isinstance(registers, Mapping)
        found = called(lambda: self.function(dict(registers), step))
        if not isinstance(found, Mapping) or found.keys() - registers.keys():
            return found  # The engine says what is wrong with it.
        if all(isinstance(value, _NUMBERS) for value in registers.values()):
            self._confirm(found, registers, step)
            return found
        for size in _REGISTERS:
            numbers = {name: size * fmpq(place + 2, place + 1) for place, name in enumerate(registers)}
            given, plain = numbers if self.flint else {name: to_python(x) for name, x in numbers.items()}, None
            agrees = True
            with running(), _trying():
                plain = self.function(dict(given), step)
                values = {index: numbers[name] for name, x in registers.items() for index, _ in terms_of(x)}
                traced = _mapped(partial(_applied, {CONSTANT: ONE} | values), {**registers, **found})
                agrees = isinstance(plain, Mapping) and _same(traced, {**given, **plain})
            if not agrees:
                raise InputError(
                    f"the update of {self.points.name} gives {_shown(plain)} when the registers are {_shown(given)}, "
                    "which is not what it gives for symbols in their place. It must be pure and linear, and must not "
                    "test a register's type. Write an estimator that is not linear as a function of an episode"
                )
        if plain is not None:
            self._confirm(plain, given, step)
        return found


@dataclass(frozen=True)
class _PlainStep:
    """A step with numbers for its formulas. It reads only what is asked of it, since engines note what was read."""

    step: object
    at: Callable[[object], object]

    def __getattr__(self, name: str) -> object:
        return self.at(getattr(self.step, name))


@contextmanager
def _trying() -> Iterator[None]:
    """A failure is no other answer, and nor is an overflow of NumPy's integers, which a ``Fraction`` may hold."""
    numpy = sys.modules.get("numpy")
    with suppress(*_FAILURES), numpy.errstate(over="raise") if numpy else nullcontext():
        yield


def _has(formula: RationalFunction, sign: int) -> Condition:
    return Condition.having(formula, frozenset([sign]))


def _outermost() -> BranchRecord:
    from cisexact.algebra.regions.branches import BranchRecord, active

    record = active() or BranchRecord(run=0)
    while record.outer is not None:
        record = record.outer
    return record


def _generic_points(model: Model, signs: list[Condition]) -> Iterator[RationalPoint]:
    """Points of the model that have these signs: one near the lower ends, one near the upper, and then any."""
    from cisexact.algebra.regions.region import Region

    valid = model.region(1)
    ranges = {one.name: one.range for one in model.parameters if one.value is None} | dict(valid.ranges)
    region, random, ends = Region(ranges, (*valid.conditions, *signs)), Random(0), {}
    for name in ranges:
        own = tuple(one for one in region.conditions if getattr(one.value, "parameters", ()) == (name,))
        if not (
            wide := [
                one
                for one in Region({name: ranges[name]}, own).intervals
                if one.lower is None or one.lower != one.upper
            ]
        ):
            return
        lower, upper = (None if end is None else end.bounds()[0] for end in (wide[0].lower, wide[-1].upper))
        ends[name] = (lower := (upper or ZERO) - _UNBOUNDED if lower is None else lower), upper
    near = _PRIME // 200
    for low, high in [(near, 10 * near), (_PRIME - 10 * near, _PRIME - near), *[(1, _PRIME)] * _TRIES]:
        point = {
            name: lower
            + (2 * _UNBOUNDED if upper is None else upper - lower) * fmpq(random.randrange(low, high), _PRIME)
            for name, (lower, upper) in ends.items()
        }
        if region.contains(point):
            yield point


def _mapped(change: Callable[[object], object], value: object) -> object:
    """The value with each number or symbol inside it changed. An immutable part that stays keeps its identity."""
    inner, kind = partial(_mapped, change), type(value)
    if issubclass(kind, (str, NoneType, float)):
        return value
    if issubclass(kind, (Form, *_NUMBERS)):
        return change(value)
    if isinstance(value, tuple | list | frozenset):
        items = list(map(inner, value))
        stays = not isinstance(value, list) and all(map(is_, items, value))
        return value if stays else getattr(value, "_make", type(value))(items)
    if isinstance(value, Mapping):
        return {key: inner(part) for key, part in value.items()}
    if not is_dataclass(value) or kind.__eq__ is object.__eq__:
        raise TypeError(f"there is no telling what a {kind.__name__} holds")
    parts = {one.name: getattr(value, one.name) for one in fields(value)}
    if isinstance(value, Episode) and (ratio := parts.pop("marginal_ratio")):
        value = _replaced(value, {"marginal_ratio": lambda *visit: change(ratio(*visit))})
    changes = {name: inner(part) for name, part in parts.items()}
    stays = cast(Any, kind).__dataclass_params__.frozen and all(map(is_, changes.values(), parts.values()))
    return value if stays else _replaced(value, changes)


def _replaced(part: Part, changes: Mapping[str, object]) -> Part:
    """`dataclasses.replace`, for a dataclass whose type is not known here."""
    return replace(part, **changes)  # type: ignore[type-var]


def _applied(registers: Mapping[int, Exact], number: object) -> Form:
    """With these values for the symbols of the registers."""
    terms = terms_of(number).items()
    return sum((Form({(CONSTANT, unknowns): x}) * registers[index] for (index, unknowns), x in terms), Form({}))


def _same(first: object, second: object) -> bool:
    """Whether they are equal, whatever types their numbers have."""
    a, b = (_mapped(lambda number: frozenset(terms_of(number).items()), one) for one in (first, second))
    return a == b


def _shown(value: object) -> str:
    if not isinstance(value, Mapping):
        return clipped(value)
    return clipped(", ".join(f"{key} = {'...' if isinstance(x, Form) else x}" for key, x in value.items()))
