import copy
import json
import shutil
import subprocess
import sys
from pathlib import Path

import cvc5
import pytest
from click.testing import CliRunner

import cisexact as cx
from cisexact.cli import main

SAMPLES = Path(__file__).parents[1] / "samples"
A = cx.load("counterexample-a")
QUESTIONS = [
    (A, "Var(IS) < Var(SIS) < Var(PDIS)", None),
    (A, "theorem-6", None),
    (A.free("p"), "Var(IS) < Var(PDIS)", None),
    (A.free("p"), "pdis-upper", None),
    (A.free("p", "q"), "MSE(SIS) - value^2 / T <= -Bias(PDIS) + Var(ON) * p - 2", None),
    (A.free("p", "q"), "Var(SIS) + 1 >= Var(ON)", None),
    (A.free("p"), "(p^2 - 1/2)^2 > 0", None),
    (cx.load("corollary-3-signed"), "Var(PDIS) < 1000", "all"),
    (cx.load("periodic"), "Var(ON) <= 1/4", "all"),
]


def proof(index):
    return cx.prove(*QUESTIONS[index], timeout=None)


def leaves(node, path=()):
    if isinstance(node, dict | list) and node:
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from leaves(child, (*path, key))
    else:
        yield path


@pytest.mark.parametrize("index", range(len(QUESTIONS)))
def test_a_certificate_verifies_and_no_altered_one_does(index):
    document = cx.certificate(proof(index))
    assert cx.verify(document, timeout=None).verdict == "verified"
    for *parents, key in list(leaves(document))[2:]:
        altered = node = copy.deepcopy(document)
        for parent in parents:
            node = node[parent]
        node[key] = not node[key] if isinstance(node[key], bool) else "5/7"
        assert cx.verify(altered, timeout=None).verdict == "refuted", (*parents, key)


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("certificate-*.json")), ids=lambda path: path.name)
def test_saved_certificates_still_verify(path):
    assert cx.verify(path).to_dict() | {"statement": "", "claimed": ""} == {
        "verdict": "verified",
        "statement": "",
        "claimed": "",
        "method": "enumerating the paths",
        "reason": None,
    }


def test_the_commands(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)))

    path, script = tmp_path / "proof.json", tmp_path / "proof.py"
    done = run("prove", "counterexample-a", "Var(SIS) >= 1/5", "--free", "p", "--certificate", path, "--script", script)
    assert (done.exit_code, script.exists(), "is not written" in done.stderr) == (0, False, True)
    assert run("verify", path).exit_code == 0
    text = path.read_text()
    for changed, status in (
        (text.replace("5*p**2", "6*p**2"), 1),
        (text[:99], 2),
        (json.dumps(json.loads(text) | {"format": 2}), 2),
    ):
        path.write_text(changed)
        assert run("verify", path).exit_code == status
    assert run("prove", "ring-5", "Var(SIS) <= T", "--horizons", "all").exit_code == 3


@pytest.mark.parametrize("index", [0, 1, 2, 4])
def test_the_script_runs_alone_and_fails_on_another_model(index):
    script = cx.python_script(proof(index))
    runs = [
        subprocess.run([sys.executable, "-I", "-S", "-c", text], capture_output=True, text=True, check=False)
        for text in (script, script.replace("T, GAMMA = ", "T, GAMMA = 1 + ").replace(", F(1))", ", F(2))", 1))
    ]
    assert runs[0].stdout.endswith("is true\n" if index == 0 else "is false\n"), runs[0].stderr
    assert "AssertionError" in runs[1].stderr


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_proof_compiles(tmp_path):
    awkward = json.loads(json.dumps(A.to_dict()).replace("s1", r"\\input{x} % & é_"))
    for index, found in enumerate((proof(1), cx.prove(awkward, "Var(PDIS) <= Var(IS)"))):
        (tmp_path / f"{index}.tex").write_text(cx.latex_proof(found), encoding="utf-8")
        subprocess.run(["pdflatex", "-halt-on-error", f"{index}.tex"], cwd=tmp_path, capture_output=True, check=True)


def test_the_latex_proof_has_the_sums():
    assert r"\frac{52}{25} - \left(\frac{7}{5}\right)^2 = \frac{3}{25}" in cx.latex_proof(proof(0))


@pytest.mark.parametrize("index", [2, 3, 4, 5])
def test_cvc5_reaches_the_same_answer(index):
    found, solver = proof(index), cvc5.Solver(cvc5.TermManager())
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, found.smtlib(), "proof")
    printed = ""
    while not (command := parser.nextCommand()).isNull():
        printed += command.invoke(solver, parser.getSymbolManager())
    assert printed.strip() == {"proved": "unsat", "disproved": "sat"}[found.verdict]


def test_a_dropped_hypothesis_is_part_of_what_is_certified():
    found = cx.search(refute="theorem-1", drop="nonnegative-rewards").proof()
    document = cx.certificate(found)
    assert (document["statement"], cx.verify(document).verdict) == ("theorem-1 without nonnegative-rewards", "verified")
    assert 'variance("PDIS"), variance("IS")' in cx.python_script(found)
