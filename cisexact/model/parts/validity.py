"""This module finds the values of the free parameters at which there is a model, and at which a symbolic result holds.

There is a model wherever every entry is defined, every row is a law, the discount lies in [0, 1] and the assumptions
hold. Engines treat a probability that depends on a parameter as positive, so a formula holds only inside that set: on
a face, where such a probability is 0, the model has to be computed again.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from cisexact.algebra.expressions.expression import Expression
from cisexact.algebra.numbers.exact import ONE, Exact, RationalFunction
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.ranges import Range
from cisexact.errors import InputError
from cisexact.model.parts.definition import STEP, VALUE_TABLES, Definition
from cisexact.model.parts.evaluation import ModelNumbers
from cisexact.model.parts.messages import clipped, located
from cisexact.progress import track

if TYPE_CHECKING:
    from cisexact.algebra.regions.region import Region

_LAWS = ("start", "transitions", "behavior", "target")


class Validity(NamedTuple):
    """``region`` is where there is a model. Formulas take each of ``probabilities`` to be positive, and some
    estimators' formulas take the probabilities of the ``target`` to be so too."""

    region: Region
    probabilities: tuple[Exact, ...]
    target: tuple[Exact, ...]


def validity(numbers: ModelNumbers, steps: int) -> Validity:
    """For the first ``steps`` steps. Raises `InputError` if there is no model at any values."""
    conditions, _ = _requirements(numbers, steps)
    laws = [(kind, one.value) for one, kind in conditions if kind in _LAWS and one.relation == ">="]
    others = tuple(value for kind, value in laws if kind != "target")
    target = tuple(value for kind, value in laws if kind == "target")
    return Validity(_region(_free(numbers), conditions), others, target)


def valid_region(numbers: ModelNumbers, steps: int, *, strict_target: bool) -> Region:
    """Where the formulas for the first ``steps`` steps hold. It has the ranges of the parameters that are used."""
    conditions, used = _requirements(numbers, steps)
    strict = _LAWS if strict_target else _LAWS[:-1]
    inner = [
        (Condition(one.value, ">") if kind in strict and one.relation == ">=" else one, kind)
        for one, kind in conditions
    ]
    return _region({name: allowed for name, allowed in _free(numbers).items() if name in used}, inner)


def _free(numbers: ModelNumbers) -> dict[str, Range]:
    return {one.name: one.range for one in numbers.definition.parameters if one.value is None}


def _requirements(numbers: ModelNumbers, steps: int) -> tuple[list[tuple[Condition, str]], set[str]]:
    """The conditions for there to be a model, each with the kind of entry that needs it, and the names used."""
    definition = numbers.definition
    symbols = {name: value for name, value in numbers.values.items() if isinstance(value, RationalFunction)}
    found = dict.fromkeys((condition, "assumed") for condition in numbers.assumed())
    names = {name for assumption in definition.assumptions for name in assumption.names}
    entries = (item for item in _entries(definition, steps) if item[1].names & symbols.keys())
    for kind, entry, listed_at in dict.fromkeys(entries) if symbols else ():
        names |= entry.names
        varies = listed_at is None and STEP in entry.names
        for t in track(range(1, steps + 1), "validity", steps) if varies else [listed_at or 1]:
            with located(kind):
                step = numbers.at(t)
                value = step.value(entry)
            defined = [Condition(x, "!=") for x in entry.divisors(step.values) if isinstance(x, RationalFunction)]
            found |= dict.fromkeys((condition, kind) for condition in (*defined, *_conditions(kind, value)))
    return list(found), {used for name in names & symbols.keys() for used in symbols[name].parameters}


def _region(ranges: Mapping[str, Range], conditions: list[tuple[Condition, str]]) -> Region:
    from cisexact.algebra.regions.region import Region  # A model of numbers starts sooner without it.

    box = Region(ranges)
    if (region := box.part(*(one for one, _ in conditions))) is not None:
        return region
    alone = [(one, kind) for one, kind in conditions if box.where(one) is None]
    needs = [f"{clipped(one.value)} {one.relation} 0 ({kind})" for one, kind in alone[:1] or conditions[:6]]
    within = ", ".join(f"{name} in {allowed}" for name, allowed in ranges.items())
    assumed = any(kind == "assumed" for _, kind in alone[:1] or conditions)
    raise InputError(
        f"no values of {within} make the model valid: it needs {' and '.join(needs)}. "
        f"Correct the {'assumptions' if assumed else 'entries'} or the ranges."
    )


def _entries(definition: Definition, steps: int) -> Iterator[tuple[str, Expression, int | None]]:
    """Each entry with its kind, and with its step if it stands in a list of rows."""
    yield "discount", definition.discount, None
    for _, entry in definition.start:
        yield "start", entry, None
    for row in definition.transitions:
        if row.state not in definition.layout.terminal:
            yield "transitions", row.probability, None
            yield "reward", row.reward, None
    for kind in ("behavior", "target", *VALUE_TABLES):
        for schedule in definition.schedules(kind):
            for t, entries in enumerate(schedule.rows[:steps], 1):
                yield from ((kind, entry, t if schedule.per_step else None) for _, entry in entries)


def _conditions(kind: str, value: Exact) -> Iterator[Condition]:
    if isinstance(value, RationalFunction) and kind in ("discount", *_LAWS):
        yield Condition(value, ">=")
        if kind == "discount":
            yield Condition(ONE - value, ">=")
