import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cisexact as cx

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")

CASES = Path(__file__).parents[1] / "support" / "cases"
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


def test_the_latex_proof_has_the_sums_and_every_comparison():
    source = cx.latex_proof(prove(A, " and ".join(f"Var(IS) < {n}" for n in range(1, 15))))
    assert r"\frac{52}{25} - \left(\frac{7}{5}\right)^2 = \frac{3}{25}" in source
    assert source.count("& yes") == 14


def test_the_latex_proof_never_shortens_a_path():
    with pytest.raises(cx.LimitError, match="too long"):
        cx.latex_proof(prove(A.at({"p": f"1/{3**200}"}), "Bias(IS) == 0"))


def test_the_latex_proof_holds_q_the_definition_of_dr_and_n():
    model = A.replace(q_estimate={"*": {"a": "17/19", "b": "3 + t"}})
    source = cx.latex_proof(prove(model, "Var(DR) <= Var(PDIS)", episodes=3))
    assert r"s1 & a & $p$ & $q$ & $\frac{17}{19}$" in source
    assert "$3 + t$" in source
    assert r"\rho_{1:t} (r_t - Q_t(s_t, a_t)) + \rho_{1:t-1} V_t(s_t)" in source
    assert "$n = 3$ independent episodes" in source


def test_the_latex_proof_checks_each_hypothesis_with_numbers():
    source = cx.latex_proof(prove(A, "theorem-2"))
    # ρ r at the first step is 6/5 or 4/5, each with probability 1/2.
    assert r"1 & 1 & $\frac{1}{25}$ & $\frac{1}{25}$" in source
    assert r"probabilities under $\mu$: $\frac{1}{2}$" in source


def test_the_latex_proof_lists_an_estimator_of_ones_own():
    last = cx.Estimator("last", lambda episode: 7 * episode.rewards[-1])
    source = cx.latex_proof(prove(A, "Var(last) < 1", estimators=[last]))
    assert "(s1, a, $1$) (s2, b, $1$) end & $7$" in source


def test_a_region_is_a_proposition_with_its_assumptions_and_its_edges():
    source = cx.latex_proof(prove(COIN.free("p").assume("p >= 1/10"), "Var(PDIS) <= Var(IS)", "all"))
    assert r"holds for all $p \in [\frac{1}{10}, \frac{1}{4}] \cup [\frac{1}{2}, 1)$" in source
    assert r"p \ge \frac{1}{10}" in source
    assert r"\lambda_j" in source
    assert not any(text in source for text in ("<=", "**", "Var(PDIS)"))
    edge = cx.latex_proof(prove(cx.load(CASES / "isolated-end.toml").at(q="1/3"), "Bias(IS) == 0"))
    assert r"holds for all $p \in [\frac{1}{2}, 1]$. For each $p \in \{0\}$ it is false" in edge


def test_each_formula_of_a_region_holds_on_all_of_its_interval():
    # Below c = 3/2 it fails at T = 1 already. The formulas for T = 2 change at the weight 3/4 even so.
    source = cx.latex_proof(prove(COIN, "Bias(TIS:c) == 0", "1..2"))
    assert r"Formulas for $c \in (0, \frac{3}{4}" in source


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_proofs_compile_with_no_line_too_wide(tmp_path):
    proofs = [
        prove(AWKWARD, "theorem-6"),
        prove(COIN.free("p"), "Var(PDIS) <= Var(IS) - 1/3", "6"),
        prove(COIN.free("p"), "Var(PDIS) <= Var(IS)", "all"),
        prove("ring-5", "Var(ON) < T", "all"),
        prove(COIN.at(p="0.123456789"), "Var(IS) > 0", "20..21"),
        prove(COIN, "MSE(WIS) <= MSE(IS) and AVar(WDR) >= 0", 2, episodes=2),
        prove(A.free("p", "q"), "Var(SIS) + 1 >= Var(ON)"),
    ]
    sources = [cx.latex_proof(found).removesuffix("\\end{document}\n").split(r"\begin{document}") for found in proofs]
    bodies = "\\clearpage".join(body for _, body in sources)  # One run is much quicker than one for each.
    (tmp_path / "all.tex").write_text(f"{sources[0][0]}\\begin{{document}}{bodies}\\end{{document}}", encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True, check=True)
    assert b"Overfull" not in done.stdout


def test_an_estimator_of_ones_own_never_stands_in_for_the_value():
    own = cx.Estimator("ON", lambda episode: 5)
    found = cx.prove(cx.load("coin").free("p"), "Var(ON) == 0", 1, estimators=[own], timeout=None)
    with pytest.raises(cx.NoAnswerError, match="another name"):
        cx.latex_proof(found)


@pytest.mark.parametrize(("discount", "written"), [("gamma", r"$\gamma = \gamma$"), (1, r"\underline{\gamma}")])
def test_a_parameter_is_written_as_gamma_only_if_it_is_the_discount(discount, written):
    source = cx.load("coin").to_dict()
    source |= {"discount": discount, "parameters": source["parameters"] | {"gamma": "(0, 1)"}}
    assert written in cx.latex_proof(cx.prove(cx.Model.from_dict(source), "Var(ON) + gamma > 0", 1, timeout=None))
