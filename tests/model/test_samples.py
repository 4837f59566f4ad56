"""The saved samples of format 1 open whole. The expected numbers are read off the file by hand."""

import unicodedata
from pathlib import Path

import pytest
from flint import fmpq

from cisexact.algebra.numbers.rational_function import variable
from cisexact.model.loading import load
from cisexact.model.parts.tables import ABSORB

SAMPLES = [Path(__file__).parents[1] / "samples" / f"format-1.{kind}" for kind in ("toml", "json")]
sample = pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.suffix)


@sample
def test_sample_opens_whole(path):
    model, q = load(path), variable("q")
    assert (model.name, model.description, model.horizon) == ("every feature", "A sample of format 1.", 3)
    assert (model.states, model.actions, model.terminal) == (("café", 7, "s3", "end"), ("a", "b", 0), {3})
    assert model.claims == ("theorem-1", "Var(IS) >= 0")
    assert [(p.name, str(p.range), p.value) for p in model.parameters] == [
        ("gamma", "[0, 1)", fmpq(9, 10)),
        ("lambda", "(0, 1)", fmpq(1, 5)),
        ("q", "(0, 1)", None),
        ("π", "(0, inf)", 3),
    ]
    assert (model.discount, model.start) == (fmpq(9, 10), ((0, fmpq(1, 4)), (1, fmpq(3, 4))))
    assert model.rounding == fmpq(1, 3 * 10**16)
    assert model.table(2) == (
        ((0, 1, q, ((1, 1, fmpq(1, 4)),)), (1, 0, 1 - q, ((0, fmpq(1, 5), -1), (3, fmpq(4, 5), 18)))),
        ((0, 0, fmpq(1, 2), ((3, fmpq(1, 3), 4), (3, fmpq(2, 3), 0))), (2, 1, fmpq(1, 2), ((2, 1, fmpq(1, 10)),))),
        ((1, 1, 1, ((0, fmpq(1, 3), 0), (2, fmpq(2, 3), fmpq(1, 1000)))),),
        ((ABSORB, 1, 1, ((3, 1, 0),)),),
    )
    assert [model.table(t)[0][0].target for t in (1, 2, 3)] == [fmpq(3, 5), 1, fmpq(1, 2)]
    assert [model.lookup("weights", 1, *pair) for pair in [(0, 0), (0, 1), (1, 2)]] == [2, fmpq(1, 2), 1]
    assert [model.lookup("q_estimate", 2, *pair) for pair in [(0, 0), (0, 1), (1, 0)]] == [2, fmpq(-1, 2), 3]


@sample
@pytest.mark.parametrize("suffix", [".toml", ".json", ".TOML"])
def test_saved_model_loads_equal(path, suffix, tmp_path):
    model = load(path).at(q="1/7").free("gamma")
    model.save(tmp_path / f"copy{suffix}")
    copy = load(tmp_path / f"copy{suffix}")
    assert copy == model
    assert (copy.table(3), copy.discount) == (model.table(3), variable("gamma"))
    assert len(list(tmp_path.iterdir())) == 1


@sample
@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("café", unicodedata.normalize("NFD", "café"), 3),
        lambda text: text.replace("behaviour", "BEHAVIOR").replace("range", "Range").replace("uniform", "Uniform"),
        lambda text: text.replace("0.75", repr(0.7500000000000001)),
    ],
    ids=["bom", "crlf", "accents", "case", "float"],
)
def test_untidy_file_gives_the_same_model(path, change, tmp_path):
    untidy = tmp_path / path.name
    untidy.write_bytes(change(path.read_text(encoding="utf-8")).encode())
    assert load(untidy) == load(SAMPLES[0])
