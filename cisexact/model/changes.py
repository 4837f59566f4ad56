"""Each function here reads what a user gave, and returns a new model definition with other parts or parameters."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from cisexact.model.io.entries import EntryReader, read_horizon, read_text
from cisexact.model.io.parameters import assign, read_parameters
from cisexact.model.io.policies import TableReader
from cisexact.model.io.reader import other_start
from cisexact.model.parts.assumptions import read_assumptions
from cisexact.model.parts.definition import POLICIES, STEP, Definition, ScheduleTable, notes_left
from cisexact.model.parts.messages import located
from cisexact.model.policies.reading import exploration, read_policy


def with_parts(old: Definition, given: Mapping[str, object], best_actions: Callable[[], Sequence[int]]) -> Definition:
    """``given`` has the arguments of `Model.replace`. A name that only the ε of a greedy policy has is declared."""
    epsilons = filter(None, (exploration(given[role], old.layout) for role in POLICIES))
    old = with_declared(old, {name: "[0, 1]" for epsilon in epsilons for name in epsilon.names - {STEP}})
    entries = _entries(old)

    def table(role: str) -> ScheduleTable | None:
        if given[role] is None:
            return None
        if role in POLICIES:
            return read_policy(role, given[role], old.layout, entries, best_actions)
        return TableReader(role, old.layout, entries).option(given[role])

    horizon = old.horizon if given["horizon"] is None else read_horizon(given["horizon"])
    with located("discount"):
        discount = old.discount if given["discount"] is None else entries.expression(given["discount"])
    with located("start"):
        start = old.start if given["start"] is None else other_start(given["start"], old, entries)
    with located("name"):
        name = old.name if given["name"] is None else read_text(given["name"])
    return replace(
        old,
        horizon=horizon,
        discount=discount,
        start=start,
        name=name,
        target=table("target") or old.target,
        behavior=table("behavior") or old.behavior,
        weights=table("weights") or old.weights,
        q_estimate=table("q_estimate") or old.q_estimate,
        remarks=notes_left(old.remarks, given),
        rounding=entries.rounding,
    )


def with_values(old: Definition, values: Mapping[str, object]) -> Definition:
    """None makes a parameter a symbol."""
    entries = _entries(old)
    return replace(old, parameters=assign(old.parameters, values, entries), rounding=entries.rounding)


def with_declared(old: Definition, ranges: Mapping[str, object]) -> Definition:
    """A parameter that it has already is left as it is."""
    known = {one.name: one for one in (*read_parameters(ranges, EntryReader(())), *old.parameters)}
    if len(known) == len(old.parameters):
        return old
    return replace(old, parameters=tuple(sorted(known.values(), key=attrgetter("name"))))


def with_assumptions(old: Definition, texts: Iterable[object]) -> Definition:
    names = [parameter.name for parameter in old.parameters]
    new = [one for text in texts for one in read_assumptions(read_text(text), names)]
    return replace(old, assumptions=tuple(dict.fromkeys((*old.assumptions, *new)))) if new else old


def _entries(definition: Definition) -> EntryReader:
    return EntryReader((parameter.name for parameter in definition.parameters), definition.rounding)
