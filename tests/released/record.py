"""Records what the installed cisexact offers and answers, for test_released.py to hold later versions to.

Run it on a release: ``python tests/released/record.py``.
"""

import dataclasses
import inspect
import json
import shlex
from collections.abc import Mapping
from functools import cached_property  # noqa: TID251
from pathlib import Path

from click.testing import CliRunner

import cisexact as cx
from cisexact.cli import COMMANDS, main

HERE = Path(__file__).parent
FAMILY = "-e IS,PDIS,SIS,ON,RCIS,SOPE:1,DR,DRL,WIS,WPDIS"
MODELS = ["counterexample-c-repeated", "periodic", "two-classes", "no-coverage", "infinite-variance", "logarithmic-sis"]
LINES = [
    *(f"{command} {model}" for model in MODELS for command in ("variance", "formula", "growth", "check")),
    *(f"variance {model} -T inf --discount 9/10" for model in MODELS),
    *(f"variance {model} -T 3 {FAMILY} --episodes 2" for model in ("counterexample-a", "ring-5", "same-next-state")),
    "variance ring-5 -T 6 -e ASIS,SIS,DR --order 4 --covariances",
    "variance ring-5 -T 500 --arithmetic interval",
    "variance circle -T 3 --free p",
    "variance circle -T inf --discount 1/2 --free p -e PDIS,ON",
    "variance counterexample-b --engine paths",
    "formula circle --free p -e IS,PDIS",
    "growth ring-5",
    "growth vanishing-variance",
    "check ring-5 --horizons 1..8",
    "check theorem-6-bandit --claim theorem-6",
    "check theorem-1-start-only",
    "check corollary-3-signed",
    "paths counterexample-a",
    "paths counterexample-a --distribution",
    "explain counterexample-b",
    'prove counterexample-a "Var(IS) < Var(PDIS)" --free p',
    'prove counterexample-a "Var(IS) < Var(PDIS)"',
    'prove circle "Var(PDIS) <= Var(IS)" --horizons all',
    "prove circle pdis-upper --free p --horizons 1..3",
    'search "Var(IS) < Var(PDIS)"',
    "search --refute theorem-6",
    "advise ring-5 -T 5",
    'optimize counterexample-a "Var(PDIS)" --free p',
    "best-behavior ring-5 -T 3",
]


def answer(line):
    result = CliRunner().invoke(main, [*shlex.split(line), "--format", "json"], catch_exceptions=False)
    return {"status": result.exit_code, "json": json.loads(result.stdout or "null")}


def parameters(function):
    """Each parameter as [name, whether it may be positional, its default]."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [[one.name, one.kind <= one.VAR_POSITIONAL, _default(one.default)] for one in found if one.name != "self"]


def _default(value):
    if value is inspect.Parameter.empty:
        return "required"
    return repr(value) if value is None or isinstance(value, int | float | str) else "optional"


def members(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    own = [name for base in kind.__mro__ if base.__module__.startswith("cisexact") for name in vars(base)]
    return sorted({name for name in (*fields, *own) if not name.startswith("_")})


def results():
    """One result of each kind whose parts are named tuples."""
    model = cx.load("counterexample-c")
    return {
        "advise": cx.advise(model),
        "audit": cx.audit(lambda episode: 0, model, "IS"),
        "battery": cx.battery(),
        "best_behavior": cx.best_behavior(model),
        "catalog": cx.catalog(),
        "check": cx.check(model),
        "compare": cx.compare(model),
        "efficiency_bounds": cx.efficiency_bounds(model),
        "explain": cx.explain(model, "IS,PDIS,SIS"),
        "growth": cx.growth("circle"),
        "limits": cx.compare("infinite-variance", "IS,ON", "inf"),
        "paths": cx.paths(model),
        "table": model.table(1),
        "total_variance": cx.total_variance(model, "RCIS"),
    }


def named_tuples(value, place):
    """The fields of each named tuple in a result, by its place. Programs unpack them, so none may gain a field."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        yield place, list(value._fields)
        parts = {f".{name}": part for name, part in zip(value._fields, value, strict=True)}.items()
    elif dataclasses.is_dataclass(value) and not isinstance(value, cx.Model):
        parts = {f".{field.name}": getattr(value, field.name) for field in dataclasses.fields(value)}.items()
    elif isinstance(value, Mapping | tuple | list):
        parts = [("[]", part) for part in (value.values() if isinstance(value, Mapping) else value)]
    else:
        return
    for step, part in parts:
        yield from named_tuples(part, place + step)


def surface():
    names = {name: getattr(cx, name) for name in cx.__all__}
    classes = {name: one for name, one in names.items() if inspect.isclass(one)}
    methods = {
        f"{name}.{member}": method
        for name, kind in classes.items()
        for member in members(kind)
        if inspect.isroutine(method := getattr(kind, member, None)) and not isinstance(method, cached_property)
    }
    return {
        "parameters": {name: parameters(one) for name, one in (names | methods).items() if name != "T"},
        "members": {name: members(kind) for name, kind in classes.items()},
        "tuples": {place: fields for name, one in results().items() for place, fields in named_tuples(one, name)},
        "flags": {
            name: sorted(o for one in main.get_command(None, name).params for o in one.opts) for name in COMMANDS
        },
    }


def _write(name, entries):
    lines = (f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in entries.items())
    (HERE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    _write("answers.json", {line: answer(line) for line in LINES})
    _write("surface.json", surface())
