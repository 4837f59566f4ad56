"""The parameter values at which a symbolic result holds.

Engines treat a probability that depends on a parameter as non-zero, so where one vanishes a formula may not apply.
"""

from collections.abc import Iterator

from cisexact.algebra.expressions.expression import Expression
from cisexact.algebra.numbers.exact import ONE, Exact, RationalFunction
from cisexact.algebra.regions.conditions import Condition, Region, simplify_conditions
from cisexact.errors import InputError
from cisexact.model.definition import STEP, VALUE_TABLES, Definition
from cisexact.model.evaluation import Evaluator
from cisexact.model.messages import clipped, located
from cisexact.progress import track


def valid_region(evaluator: Evaluator, steps: int, *, strict_target: bool) -> Region:
    """Where every entry of the first ``steps`` steps is defined, and every probability is one."""
    definition = evaluator.definition
    free = {parameter.name: parameter.range for parameter in definition.parameters if parameter.value is None}
    conditions: dict[Condition, str] = {}
    used: set[str] = set()
    entries = dict.fromkeys(item for item in _entries(definition, steps) if item[1].names & free.keys()) if free else {}
    for kind, entry, listed_at in entries:
        used |= entry.names
        varies = listed_at is None and STEP in entry.names
        for t in track(range(1, steps + 1), "validity", steps) if varies else [listed_at or 1]:
            with located(kind):
                step = evaluator.at(t)
                value = step.value(entry)
            defined = [Condition(x, "!=") for x in entry.divisors(step.values) if isinstance(x, RationalFunction)]
            for condition in (*defined, *_conditions(kind, value, strict_target)):
                conditions.setdefault(condition, kind)
    for condition in evaluator.assumed():
        conditions.setdefault(condition, "assumed")
    used.update(*(assumption.names for assumption in definition.assumptions))
    ranges = {name: allowed for name, allowed in free.items() if name in used}
    region = simplify_conditions(list(conditions), ranges)
    if region is None:
        alone = [condition for condition in conditions if simplify_conditions([condition], ranges) is None]
        needs = [f"{clipped(c.value)} {c.relation} 0 ({conditions[c]})" for c in alone[:1] or list(conditions)[:6]]
        within = ", ".join(f"{name} in {allowed}" for name, allowed in ranges.items())
        raise InputError(
            f"no values of {within} make the model valid: it needs {' and '.join(needs)}. "
            "Correct the entries or the ranges."
        )
    return region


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


def _conditions(kind: str, value: Exact, strict_target: bool) -> Iterator[Condition]:
    if not isinstance(value, RationalFunction):
        return
    if kind == "discount":
        yield Condition(value, ">=")
        yield Condition(ONE - value, ">=")
    elif kind == "target":
        yield Condition(value, ">" if strict_target else ">=")
    elif kind in ("start", "transitions", "behavior"):
        yield Condition(value, ">")
