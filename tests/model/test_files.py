"""The quick way through a file's rows reads exactly what tomllib and json do."""

import json
import tomllib

import pytest

import cisexact as cx
from cisexact.errors import InputError
from cisexact.model.io import plain_rows
from cisexact.model.io.entries import bare_decimal
from cisexact.model.io.files import parse_document

ROW = '{ state = "s, t", action = -0, next = "{s} = 1", reward = 1e3, probability = 0.10 }'
BLOCK = f'transitions = [\r\n  {ROW},\n  {ROW}, {{ state = 1, action = "1", next = 1 }},\n]\n'
ROWS = tomllib.loads(BLOCK)["transitions"]
PARSERS = {".toml": tomllib.loads, ".json": json.loads}


@pytest.fixture(autouse=True)
def _short_files_too(monkeypatch):
    monkeypatch.setattr(plain_rows, "_LEAST_CHARACTERS", 0)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (".toml", f"horizon = 2\n{BLOCK}[target]\ns = 0.5\n"),
        (".toml", "transitions = [{state = 1, action = 2, next = 3}]"),
        (".json", json.dumps({"description": "a: b", "transitions": ROWS, "horizon": 2}, indent=2)),
        (".json", json.dumps({"transitions": ROWS}, separators=(",", ":"))),
    ],
    ids=range(4),
)
def test_plain_rows_take_the_quick_way(kind, text):
    found, expected = parse_document(text, kind), PARSERS[kind](text, parse_float=bare_decimal)
    rows = found.pop("transitions")
    listed = [rows.row(index) for index in range(len(rows.column("reward")))]
    assert listed == [{"probability": 1, "reward": 0} | row for row in expected.pop("transitions")]
    assert found == expected


@pytest.mark.parametrize(
    "text",
    [
        f"description = '''\n{BLOCK}'''\ntransitions = [1]",
        f"[target]\n{BLOCK}",
        BLOCK.replace("s, t", "s\\tt"),
        BLOCK.replace("1e3", "+1"),
        BLOCK.replace("next", "unnext"),
        BLOCK.replace("\r\n", "\n#"),
        BLOCK.replace(",\n  {", ",\n# {"),
        BLOCK.replace(", next = 1", ""),
    ],
    ids=range(8),
)
def test_other_files_are_read_as_tomllib_reads_them(text):
    assert parse_document(text, ".toml") == tomllib.loads(text, parse_float=bare_decimal)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("},\n ", "}"),
        ("next", "state"),
        ("-0", "01"),
        ("0.10", "0."),
        ("]", "]\ntransitions = 1"),
        (", next", ",\nnext"),
    ],
)
def test_bad_rows_are_still_bad_toml(old, new):
    with pytest.raises(InputError, match="not valid TOML"):
        parse_document(BLOCK.replace(old, new), ".toml")


@pytest.mark.parametrize(("old", "new"), [('"reward"', '"next"'), ('"horizon"', '"transitions"')])
def test_a_repeated_key_in_json_is_refused(old, new):
    with pytest.raises(InputError, match="appears twice"):
        parse_document(json.dumps({"horizon": 2, "transitions": ROWS}).replace(old, new), ".json")


@pytest.mark.parametrize("kind", PARSERS)
def test_a_saved_model_loads_as_it_was_and_a_bad_row_is_named(kind, tmp_path):
    model, path = cx.load("model-win"), tmp_path / f"model{kind}"
    model.save(path)
    assert cx.load(path) == model
    path.write_text(path.read_text().replace("-1", '"x"', 1))
    with pytest.raises(InputError, match=r"transition \d \(state .*, action .*\), reward: unknown parameter 'x'"):
        cx.load(path)
