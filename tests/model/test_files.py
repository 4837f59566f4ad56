"""The quick way through a TOML file's rows reads exactly what tomllib does."""

import json
import tomllib

import pytest

from cisexact.errors import InputError
from cisexact.model.io.entries import bare_decimal
from cisexact.model.io.files import _toml_with_plain_rows, parse_document

ROW = '{ state = "s, t", action = -0, next = "{s}", probability = 0.10, reward = 1e3 }'
BLOCK = f"transitions = [\r\n  {ROW},\n  {ROW},\n]\n"


def test_plain_rows_take_the_quick_way():
    text = f"horizon = 2\n{BLOCK}[target]\ns = 0.5\n"
    assert _toml_with_plain_rows(text) == tomllib.loads(text, parse_float=bare_decimal)


@pytest.mark.parametrize(
    "text",
    [
        f"description = '''\n{BLOCK}'''\ntransitions = [1]",
        f"[target]\n{BLOCK}",
        BLOCK.replace("s, t", "state = 1"),
        BLOCK.replace("1e3", "+1"),
        BLOCK.replace("next", "unnext"),
    ],
    ids=range(5),
)
def test_other_files_are_read_as_tomllib_reads_them(text):
    assert parse_document(text, ".toml") == tomllib.loads(text, parse_float=bare_decimal)


@pytest.mark.parametrize(("old", "new"), [("},", "}"), ("next", "state"), ("-0", "01"), ("]", "]\ntransitions = 1")])
def test_bad_rows_are_still_bad_toml(old, new):
    with pytest.raises(InputError, match="not valid TOML"):
        parse_document(BLOCK.replace(old, new), ".toml")


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1, "a": 2}',
        '{"rows": [{"b": 1}, {"a": 1, "a" : 2}]}',
        '{"rows": [{"b": {"a": 1, "a": 2}}, [], 3]}',
        '{"text": "x: y", "table": {"a": 1, "a": 2}}',
    ],
)
def test_a_repeated_key_is_refused_wherever_it_stands(text):
    with pytest.raises(InputError, match="'a' appears twice"):
        parse_document(text, ".json")
    assert parse_document(fixed := text.replace('"a": 1', '"c": 1'), ".json") == json.loads(fixed)
