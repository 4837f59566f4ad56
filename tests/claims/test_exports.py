import json
import subprocess
import sys

import pytest

import cisexact as cx

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")

A, COIN = cx.load("counterexample-a"), cx.load("coin")
AWKWARD = json.loads(json.dumps(A.to_dict()).replace("s1", r"\\input{x} % & é_ ''' \"\"\" " + "W" * 90))


def prove(*arguments, **options):
    return cx.prove(*arguments, timeout=None, **options)


def run(script, tmp_path):
    """With no packages at all, so neither cisexact nor SymPy."""
    (tmp_path / "proof.py").write_text(script, encoding="utf-8")
    return subprocess.run(
        [sys.executable, "-I", "-S", tmp_path / "proof.py"], capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize(
    ("question", "old", "new"),
    [
        ((AWKWARD, "Var(PDIS) <= Var(IS)"), '"reward": 1', '"reward": 2'),
        ((A.free("p"), "Var(IS) < Var(PDIS)"), '"3/4"', '"4/5"'),
        ((COIN, "Var(PDIS) <= Var(IS)", "all"), '<= Var(IS)",\n  "horizons', '< Var(IS)",\n  "horizons'),
    ],
    ids=["counterexample", "region", "all"],
)
def test_the_script_runs_alone_and_fails_when_the_argument_does(question, old, new, tmp_path):
    found = prove(*question)
    script = cx.python_script(found)
    done, altered = run(script, tmp_path), run(script.replace(old, new), tmp_path)
    assert (done.returncode, altered.returncode) == (0, 1), done.stderr
    assert done.stdout.endswith("is true\n" if found.verdict == "proved" else "is false\n")
    assert altered.stderr.startswith("Rejected: ")


@pytest.mark.parametrize("export", [cx.certificate, cx.latex_proof, cx.python_script])
def test_a_claim_of_ones_own_is_never_exported_as_a_built_in_one(export):
    claim = cx.Claim("theorem-6", "1 <= 2", cx.Bound(lambda facts, t: 1, "<=", lambda facts, t: 2))
    with pytest.raises(cx.InputError, match="only built-in"):
        export(prove(A, claim, 2))


@pytest.mark.parametrize("export", [cx.latex_proof, cx.python_script])
@pytest.mark.parametrize(
    ("question", "reason"), [((A, "theorem-1", 2), "undecided"), ((COIN, "Var(ON) < T", 3000), "2,000 steps")]
)
def test_an_export_that_cannot_be_made_says_why(export, question, reason):
    with pytest.raises(cx.NoAnswerError, match=reason):
        export(prove(*question))
