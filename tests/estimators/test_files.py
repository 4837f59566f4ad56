"""Estimators from a user's own file, and users' rewrites of the built-in recurrences."""

import pytest

import cisexact as cx
from cisexact.estimators.files import load_all, load_estimator
from support.models import random_model
from support.rewrites import pairs

MINE = """
from dataclasses import dataclass
from math import prod

import cisexact as cx

print("loading")

@dataclass
class Settings:
    cap: "int" = 2

def capped(episode):
    return min(prod(episode.ratios), Settings().cap) * episode.discounted_return

count = cx.Recurrence({"n": 0}, lambda x, step: {"n": x["n"] + step.reward}, "n")
robust = cx.dr(0)
CAP = 2

if __name__ == "__main__":
    raise SystemExit("run as a script")
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path / "mine.py"


def test_each_form_is_loaded_under_its_own_name(mine, capsys):
    found = cx.compare("coin", load_all([f"{mine}:capped,TIS:2", f"{mine}:robust, PDIS,{mine}:count,{mine}:capped"]))
    variances = {name: one.variance for name, one in found.estimators.items()}
    assert variances["capped"] == variances["TIS:2"] != variances["robust"] == variances["PDIS"]
    assert 4 * variances["count"] == 3
    assert tuple(capsys.readouterr()) == ("", "loading\n")


@pytest.mark.parametrize(
    ("suffix", "message"),
    [
        (":caped", "mine.py defines no 'caped'. Did you mean 'capped'"),
        (":CAP", "has type int"),
        ("", "not of the form FILE.py:NAME"),
        (".py:capped", "there is no file"),
    ],
)
def test_bad_names(mine, suffix, message):
    with pytest.raises(cx.InputError, match=message):
        load_all([f"{mine}{suffix}"])


@pytest.mark.parametrize(("text", "message"), [("x = 1\n1/0", "line 2, .*ZeroDivisionError"), ("def (", "SyntaxError")])
def test_a_file_that_fails(tmp_path, text, message):
    (tmp_path / "bad.py").write_text(text)
    with pytest.raises(cx.InputError, match=message):
        load_estimator(f"{tmp_path}/bad.py:x")


def test_a_statement_runs_no_file(mine, capsys):
    with pytest.raises(cx.InputError):
        cx.check("coin", f"Var({mine}:capped) >= 0")
    assert "loading" not in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("built_in", "rewrite"), pairs(), ids=[rewrite.name for _, rewrite in pairs()])
def test_a_rewrite_is_the_same_estimator(built_in, rewrite, seed):
    first, second = (cx.moments(random_model(seed), one, 5) for one in (built_in, rewrite))
    assert (first.mean, first.variance) == (second.mean, second.variance)
