"""A program written against the release keeps working: its names, arguments, flags and JSON fields all stay."""

import json
import pickle
import re
from fractions import Fraction
from functools import cache

import pytest

import cisexact as cx
from released import record

ANSWERS = json.loads((record.HERE / "answers.json").read_text(encoding="utf-8"))
SURFACE = json.loads((record.HERE / "surface.json").read_text(encoding="utf-8"))
PROSE = {"reason", "notes", "method", "warnings", "detail", "statement", "summary", "findings", "proof"}
CORRECTED = re.compile(
    r"check .*theorem-[12]\.horizons was"  # They judged only the last horizon.
    r"|variance logarithmic-sis -T inf .*ranking was"  # SIS had no limit, and so no place.
)
surface = cache(record.surface)


def changes(old, new, place=""):
    """Where ``new`` lacks or contradicts ``old``. Wording may change, and what had no answer may have one."""
    if old is None:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        if "undecided" in old.values() and "undecided" not in new.values():
            return
        if old.keys() == {"lower", "upper"} and old != new:
            if Fraction(new["lower"]) > Fraction(old["upper"]) or Fraction(new["upper"]) < Fraction(old["lower"]):
                yield f"{place}: {new} misses {old}"
            return
        for key, value in old.items():
            if key not in new:
                if key not in PROSE:
                    yield f"{place}.{key} is gone"
            elif key not in PROSE:
                yield from changes(value, new[key], f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from changes(*pair, f"{place}[{index}]")
    elif place.endswith(("theorem-1.sides", "theorem-2.sides")):
        yield from changes(old, new[-1:], place)
    elif old != new:
        yield f"{place} was {old!r:.200}, and is {new!r:.200}"


@pytest.mark.parametrize("line", ANSWERS)
def test_answers_stay(line):
    assert [one for one in changes(ANSWERS[line], record.answer(line)) if not CORRECTED.match(f"{line}: {one}")] == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"a": "1/2"}, {"a": "1/3"}),
        ({"a": None}, {}),
        ([1], [1, 2]),
        ({"lower": "1", "upper": "2"}, {"lower": "3", "upper": "4"}),
    ],
)
def test_a_change_is_seen(old, new):
    assert list(changes(old, new))


@pytest.mark.parametrize("kind", ["members", "flags"])
def test_names_stay(kind):
    assert [(name, one) for name, old in SURFACE[kind].items() for one in old if one not in surface()[kind][name]] == []
    assert {name.partition(".")[0] for name in SURFACE["parameters"]} <= set(cx.__all__)


def test_tuples_unpack_as_they_did():
    assert {place: surface()["tuples"].get(place) for place in SURFACE["tuples"]} == SURFACE["tuples"]


def test_a_tuple_keeps_the_fields_that_it_gained():
    need = cx.advise("counterexample-a", estimators="WIS").estimators["WIS"]
    changed = pickle.loads(pickle.dumps(need))._replace(knowledge="nothing")
    assert changed == (need.variance, need.bias, need.chebyshev, need.normal, need.kurtosis, "nothing")
    assert (changed._asdict()["knowledge"], changed.asymptotic) == ("nothing", True)
    assert changed != changed._replace(asymptotic=False)


def test_a_formulas_systems_say_where_they_hold():
    assert cx.formula(cx.load("circle").free("p"), "PDIS").systems.valid_where == ("0 < p < 1",)


def test_calls_stay():
    broken = []
    for name, old in SURFACE["parameters"].items():
        new = surface()["parameters"][name]
        positional = [one[0] for one in old if one[1]]
        defaults, before = {one[0]: one[2] for one in new}, {one[0]: one[2] for one in old}
        if [one[0] for one in new if one[1]][: len(positional)] != positional:
            broken.append(f"{name}: the order")
        broken += [
            f"{name}: {key}"
            for key, was in before.items()
            if key not in defaults or was not in ("required", defaults[key])
        ]
        broken += [f"{name}: needs {key}" for key, now in defaults.items() if now == "required" and key not in before]
    assert broken == ["assert_estimator: tolerance", "audit: tolerance"]  # The default is still 1e-9 for float64.
