"""The checker and a certificate as one file, run by a Python that has no cisexact."""

import json
import subprocess
import sys

import pytest

import cisexact as cx
from cisexact import checker
from support.forging import forged

A, COIN = cx.load("counterexample-a"), cx.load("coin")
AWKWARD = json.loads(json.dumps(A.to_dict()).replace("s1", r"\\input{x} % & é_ ''' \"\"\" "))


def script(*question):
    return cx.python_script(cx.prove(*question, timeout=None))


@pytest.fixture
def alone(tmp_path):
    """Runs a script with no packages at all, so neither cisexact nor SymPy."""

    def run(text):
        (path := tmp_path / "proof.py").write_text(text, encoding="utf-8")
        return subprocess.run([sys.executable, "-I", "-S", path], capture_output=True, text=True, check=False)

    return run


def test_a_counterexample_needs_only_the_standard_library(alone):
    text = script(AWKWARD, "Var(PDIS) <= Var(IS)")
    done, altered = alone(text), alone(text.replace('"default": "3/5"', '"default": "1/3"'))
    assert (done.returncode, altered.returncode) == (0, 1), done.stderr
    assert "At T = 2, the sides are 153/625 and 3/25." in done.stdout
    assert done.stdout.endswith("is false\n")
    assert altered.stderr == "Rejected: the statement is not false at the witness\n"


def test_without_sympy_a_witness_is_checked_and_no_region_is(capsys, monkeypatch):
    documents = [cx.certificate(cx.prove(A.free("p"), f"Var(IS) >= {x}", timeout=None)) for x in ("1/5", 0)]
    monkeypatch.setattr(sys, "argv", ["proof.py"])
    monkeypatch.setitem(sys.modules, "sympy", None)
    assert [checker.main(json.dumps(document)) for document in documents] == [0, 3]
    printed = capsys.readouterr()
    assert ("witness" in printed.out, "region:" in printed.out, "sympy" in printed.err) == (True, False, True)
    assert "not checked: region\nnot checked: values\n" in printed.out


def test_the_script_says_what_it_checked(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["proof.py"])
    text = script(COIN.free("p"), "Var(PDIS) <= Var(IS)", "all").split("CERTIFICATE = r'''")[1].split("'''")[0]
    assert checker.main(text) == 0
    printed = capsys.readouterr().out
    assert "horizons: all" in printed
    assert "fixed: q = 1/2" in printed
    assert ("only where the model is valid" in printed, "not checked" in printed) == (True, False)
    assert "region: (0, 1/4] or [1/2, 1)" in printed
    assert checker.main(text.replace('"upper": "1/4"', '"upper": "1/3"')) == 1


def test_the_script_says_how_far_the_hypotheses_reach(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["proof.py"])
    assert checker.main(json.dumps(forged(A, "pdis-upper", "1..2"))) == 0
    assert "hypotheses, about steps 1..2: coverage" in capsys.readouterr().out


def test_a_script_over_several_parameters_prints_the_problem_of_smtlib(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["proof.py"])
    proof = cx.prove(A.free("p", "q"), "Var(SIS) + 1 >= Var(ON)", timeout=None)
    document = cx.certificate(proof)
    assert checker.main(json.dumps(document)) == 3
    assert capsys.readouterr().out == proof.smtlib() == document["argument"]["smtlib"]


def test_a_key_that_is_given_twice_is_not_read(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["proof.py"])
    with pytest.raises(ValueError, match="twice"):
        checker.main(json.dumps(forged(A, "T > 0", 1)).replace('"statement"', '"statement": "T < 0", "statement"'))
