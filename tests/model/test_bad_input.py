"""Each mistake gets one message that names the file, the place, the value and the remedy."""

import pytest

from cisexact import budget
from cisexact.errors import InputError, LimitError
from cisexact.model.catalog import catalog
from cisexact.model.loading import load

GOOD = """\
horizon = 2
start = "s1"
terminal = ["end"]
transitions = [
  { state = "s1", action = "a", next = "s2", reward = 1 },
  { state = "s1", action = "b", next = "s2" },
  { state = "s1", action = "c", next = "s2" },
  { state = "s2", action = "a", next = "end", probability = 1 },
]
[parameters]
rate = { range = "(0, 1)", default = "3/5" }
[target]
s1 = { a = "rate", b = "1 - rate" }
s2 = "a"
[behavior]
"*" = "uniform"
"""
ROW = '{ a = "rate", b = "1 - rate" }'

MISTAKES = [
    (ROW, "{ a = 0.333, b = 0.333, c = 0.333 }", ["target, state 's1'", "0.999", '"1/3"']),
    (ROW, '{ a = "rate", b = "2/5" }', ["target, state 's1'", "every value"]),
    (ROW, "{ a = 1.5, b = -0.5 }", ["state 's1', action 'b'", "-0.5", "negative"]),
    (ROW, '{ a = "2*rate", b = "1 - 2*rate" }', ["action 'b'", "-1/5 at rate = 3/5"]),
    (ROW, "{ a = 1/3, b = 2/3 }", ["line 13", 'in quotes: "1/3"']),
    (ROW, "{ a = 0,5, b = 0,5 }", ["line 13", "0.5"]),
    (ROW, "{ a = rate }", ['in quotes: "rate"']),
    (ROW, '{ a = "rat", b = "1 - rat" }', ["action 'a'", "unknown parameter 'rat'", "Did you mean 'rate'"]),
    (ROW, "{ aa = 1 }", ["unknown action 'aa'", "Did you mean 'a'"]),
    (ROW, "{}", ["state 's1'", "sum to 0"]),
    (ROW, "[1, 0]", ["one row for each step"]),
    (ROW, '["a", { b = 0.5 }]', ["state 's1', step 2", "0.5"]),
    ('s2 = "a"', 's2 = "b"', ["state 's2', action 'b'", "no such action"]),
    ('s2 = "a"', "", ["target, state 's2'", "no row"]),
    ('s2 = "a"', 'S2 = "a"', ["unknown state 'S2'", "Did you mean 's2'"]),
    ('"*" = "uniform"', '* = "uniform"', ['in quotes: "*"']),
    ('"*" = "uniform"', '"*" = "unifrom"', ["behavior", "Did you mean 'uniform'"]),
    ('"*" = "uniform"', '"*" = "uniform"\ndiscount = 0.9', ["'discount'", "above the first [table]"]),
    ("[behavior]", "[behaviour]\n[behavior]", ["same key"]),
    ("probability = 1", "probability = 0.9", ["state 's2', action 'a'", "0.9", "not 1"]),
    ("probability = 1", "prob = 1", ["state 's2', action 'a'", "Did you mean 'probability'"]),
    ("reward = 1", "reward = nan", ["state 's1', action 'a'", "reward", "nan is not a finite number"]),
    ("reward = 1", 'reward = "-inf"', ["not a finite number"]),
    ("reward = 1", "reward = true", ["True is not a number"]),
    ("reward = 1", "reward = 2020-01-01", ["not a number"]),
    ("reward = 1", "reward = 1, Reward = 2", ["'reward' and 'Reward' are the same key"]),
    ("reward = 1", 'reward = "T"', ["reserved"]),
    ("reward = 1", 'reward = "1/(t - 2)"', ["state 's1', action 'a'", "reward", "t = 2"]),
    ("reward = 1", "reward = \"__import__('os').getcwd()\"", ["state 's1', action 'a'", "reward"]),
    ('next = "end"', 'next = "ned"', ["state 's2', action 'a'", "Did you mean 'end'"]),
    ('next = "end"', "next = 1.5", ["1.5 cannot name a state"]),
    ('next = "end", ', "", ["'next' is missing"]),
    ('["end"]', '["end", "s2"]', ["state 's2', action 'a'", "is terminal"]),
    ('["end"]', '["end", "S2"]', ["terminal: unknown state 'S2'", "Did you mean 's2'"]),
    ('start = "s1"', 'start = "s11"', ["start", "Did you mean 's1'"]),
    ('start = "s1"', "start = { s1 = 0.5 }", ["start", "0.5"]),
    ('start = "s1"', "", ["'start' is missing"]),
    ("horizon = 2", "horizn = 2", ["Did you mean 'horizon'"]),
    ("horizon = 2", "horizon = 2.5", ["2.5", "whole number"]),
    ("horizon = 2", "horizon = true", ["whole number"]),
    ("horizon = 2", "discount = 1.1", ["discount", "1.1", "[0, 1]"]),
    ("horizon = 2", 'discount = "1/t"', ["discount", "the step t"]),
    ("horizon = 2", "format = 2\nnovelty = 1", ["format is 2", "upgrade"]),
    ('"3/5"', '"7/5"', ["parameter 'rate'", "7/5", "(0, 1)"]),
    ('"(0, 1)"', "[0, 1]", ["not a range", "in quotes"]),
    ('{ range = "(0, 1)", default = "3/5" }', '"(2, 3)"', ["no values of rate in (2, 3)", "target"]),
    *[("[parameters]", f'[parameters]\n{name} = "(0, 1)"', ["reserved"]) for name in ("t", "T", "oo", "inf", "nan")],
]


def refusal(path, content, kind=InputError):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(kind) as caught:
        load(path)
    message = str(caught.value)
    assert message.count(str(path)) == 1
    assert "\n" not in message
    return message


@pytest.mark.parametrize(("old", "new", "parts"), MISTAKES, ids=[new for _, new, _ in MISTAKES])
def test_mistake_is_explained(old, new, parts, tmp_path):
    message = refusal(tmp_path / "model.toml", GOOD.replace(old, new, 1))
    assert [part for part in parts if part not in message] == [], message


@pytest.mark.parametrize(
    ("name", "content", "part"),
    [
        ("m.json", '{"start": "a", "start": "b"}', "'start' appears twice"),
        ("m.json", "[1, 2]", "expected a table"),
        ("m.json", '{"start": 1/3}', '"1/3"'),
        ("m.json", '{"start": 0, "target": 0, "behavior": 0, "transitions": [{"state": 0, "action": 0, "next": 0, '
         '"reward": null}]}', "None is not a number"),
        ("m.json", '{"parameters": {"\\ud800": "(0, 1)"}}', "half of a character"),
        ("m.toml", " \n", "empty"),
        ("m.toml", GOOD.replace("\n", "\r"), "line endings"),
        ("m.toml", GOOD.replace("= 2", "=\xa02"), "no-break"),
        ("m.toml", GOOD.encode("utf-16"), "UTF-8"),
        ("m.toml", GOOD.encode("utf-16-le"), "UTF-8"),
        ("m.toml", GOOD.replace("s2", "café").encode("cp1252"), "line 5 is not UTF-8"),
        ("m.yaml", GOOD, ".toml or .json"),
    ],
    ids=range(12),
)  # fmt: skip
def test_unreadable_file_is_explained(name, content, part, tmp_path):
    assert part in refusal(tmp_path / name, content)


def test_limits_are_refused(tmp_path):
    assert "16 MiB" in refusal(tmp_path / "m.toml", b"#" * (budget.MODEL_BYTES + 1), LimitError)
    assert "nest" in refusal(tmp_path / "m.json", "[" * 100_000, LimitError)
    assert "exponent" in refusal(tmp_path / "m.toml", GOOD.replace("reward = 1", "reward = 1e10000000"), LimitError)
    assert "quotes" in refusal(tmp_path / "m.toml", GOOD.replace("reward = 1", "reward = " + "9" * 5000), LimitError)


def test_unknown_source_gets_the_nearest_spelling(tmp_path):
    (tmp_path / "model.toml").write_text(GOOD)
    with pytest.raises(InputError, match=r"Did you mean 'model\.toml'"):
        load(tmp_path / "modle.toml")
    for function in (load, catalog):
        with pytest.raises(InputError, match="Did you mean 'circle'"):
            function("cirlce")


@pytest.mark.parametrize(
    ("values", "message"),
    [({"p": 1}, r"1 is outside its range \(0, 1\)"), ({"pp": 0.5}, "Did you mean 'p'"), ({"p": "q"}, "not a number")],
)
def test_bad_value_is_refused(values, message):
    with pytest.raises(InputError, match=f"counterexample-a: .*{message}"):
        load("counterexample-a").at(values)
