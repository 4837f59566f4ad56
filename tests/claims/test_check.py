"""Statements, the command, assertions and the pytest plugin."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import cisexact as cx
from cisexact.claims.horizons import describe_horizons, read_horizons
from cisexact.cli import main


def run(*arguments):
    return CliRunner().invoke(main, ["check", *map(str, arguments)])


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [
        ("Var(IS) < Var(SIS) < Var(PDIS)", "holds"),
        ("Var(IS) < Var(PDIS) < Var(SIS)", "violated"),
        ("Mean(is) == value and value == 2 - p and T == 2", "holds"),
        ("MSE(SOPE:1) == 153/625 and Bias(WIS) == 0.1", "holds"),
        ("Var(SIS) ≤ 0.2", "holds"),
        ("Var(SIS) < 0.2", "violated"),
        ("Var(DR) == 0", "holds"),
    ],
)
def test_statements(statement, verdict):
    assert cx.check("counterexample-a", statement).claims[statement].verdict == verdict


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("Var(IS) < ", "position 11: expected a number"),
        ("Var(IS) = 1", "position 9: expected a comparison"),
        ("Var(IS) < 1 or T > 1", "position 13: a statement has no 'or'"),
        ("Vr(IS) < 1", "Did you mean"),
        ("Var(PIDS) < 1", "Did you mean 'PDIS'"),
        ("Var(IS) < valu", "Did you mean 'value'"),
        ("1 / Bias(IS) > 0", "divides by zero"),
        ("theorem-7", "Did you mean 'theorem-"),
    ],
)
def test_a_bad_statement_is_named(statement, message):
    with pytest.raises(cx.InputError, match=message):
        cx.check("counterexample-a", statement)


def test_the_witness_is_the_smallest_horizon():
    statement = "Var(PDIS) <= T"
    first = next(n for n in range(1, 60) if cx.variance("ring-5", "PDIS", n) > n)
    assert cx.check("ring-5", statement, "1..60").claims[statement].witness.horizon == first


def test_horizons():
    assert describe_horizons(read_horizons("7, 1..3,2")) == "1..3,7"
    for bad in ("0..3", "5..2", "0..", "2,5..", "", [1.5]):
        with pytest.raises(cx.InputError):
            read_horizons(bad)
    with pytest.raises(cx.LimitError):
        read_horizons("1..999999999999")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["theorem-6-bandit"], 0),
        (["theorem-6-bandit", "--claim", "theorem-6"], 1),
        (["two-classes", "--claim", "theorem-5"], 3),
        (["counterexample-b", "--claim", "theorem-2", "--claim", "theorem-6"], 1),
        (["nowhere.toml", "theorem-6-bandit", "--claim", "theorem-6"], 2),
        (["circle", "--free", "p", "--claim", "theorem-5"], 3),
        (["ring-5", "--claim", "Var(IS) > 0", "--horizons", "1000000000"], 0),
        (["ring-5", "--claim", "Mean(IS) == value", "--horizons", "1000000000"], 2),
    ],
)
def test_exit_statuses(arguments, status):
    assert run(*arguments).exit_code == status


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-T", 3, "--horizons", "1..2"], "-T"),
        (["--episodes", 2], "about one episode"),
        (["--K", 1], "K has no effect"),
        (["--gradient", "p"], "only statements"),
    ],
)
@pytest.mark.filterwarnings("default")
def test_an_option_with_no_effect_is_named(arguments, message):
    done = run("counterexample-a", "--claim", "theorem-2", *arguments)
    assert (done.exit_code, message in done.stderr) == (0, True)


def test_a_loaded_estimator_that_branches_is_judged_at_its_exception(tmp_path):
    (tmp_path / "mine.py").write_text("def X(e):\n    return int(e.ratios[0] == 1) * e.rewards[0]\n")
    options = ["--free", "p", "-T", 1, "--load", f"{tmp_path}/mine.py:X", "--format", "json"]
    (found,) = json.loads(run("coin", "--claim", "Var(X) == 0", *options).stdout)["claims"].values()
    assert (found["witness"]["parameters"], found["witness"]["left"]) == ({"p": "1/2"}, "1/4")


def test_json_lines_and_junit(tmp_path):
    report = tmp_path / "claims.xml"
    claims = ["--claim", "theorem-6", "--claim", "Var(IS) < 1"]
    done = run("theorem-6-bandit", "missing.toml", "ring-5", "-T", 1, *claims, "--format", "json", "--junit", report)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["claims"]["theorem-6"]["verdict"] for line in lines] == ["violated", "holds"]
    root = ElementTree.parse(report).getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["5", "1", "1"]
    assert "9/16" in root.find(".//failure").get("message")


@pytest.mark.parametrize("name", [entry.name for entry in cx.catalog()])
def test_every_catalog_model_is_decided_and_shown(name):
    result = cx.check(name)
    assert result.passed, [one.summary for one in result.claims.values()]
    assert all(claim in result.render(format) for claim in ("theorem-1", "corollary-5") for format in ("table", "csv"))
    assert pickle.loads(pickle.dumps(result)).to_dict() == json.loads(result.render("json"))


def test_a_claims_list_joins_a_plain_check():
    document = cx.load("counterexample-a").to_dict() | {"claims": ["Var(PDIS) <= Var(IS)"]}
    result = cx.check(document)
    assert (len(result.claims), result.passed) == (13, False)


def test_assert_holds_fails_on_anything_but_holds():
    cx.assert_holds("counterexample-a", "theorem-2")
    with pytest.raises(AssertionError, match=r"violated at T = 1.*9/16.*1/4"):
        cx.assert_holds("theorem-6-bandit", "theorem-6")
    with pytest.raises(AssertionError, match="not applicable: ergodic fails"):
        cx.assert_holds("two-classes", "theorem-5")


def test_a_float_cannot_decide_a_claim():
    claim = cx.Claim("mine", "", cx.Bound(lambda facts, n: facts.variance("IS", n), "<=", lambda facts, n: 0.5))
    with pytest.raises(cx.InputError, match="not exact"):
        cx.check("counterexample-a", claim)


def test_the_plugin_on_the_example_project(tmp_path):
    project = shutil.copytree(Path(__file__).parents[2] / "examples" / "ci_project", tmp_path / "project")
    (project / "plain.cisexact.toml").write_text(cx.catalog("theorem-6-bandit"))
    (project / "false.cisexact.toml").write_text('claims = ["Var(IS) < 1/2"]\n' + cx.catalog("theorem-6-bandit"))
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=project, capture_output=True, text=True, check=False
    )
    assert "1 failed, 17 passed, 1 skipped, 1 xfailed" in done.stdout, done.stdout
    assert "the left side is 9/16" in done.stdout
    assert run(project / "models" / "corridor.cisexact.toml").stdout.count("holds for all T") >= 4


def test_the_plugin_imports_nothing_heavy():
    code = "import sys, cisexact.pytest_plugin; print({'flint', 'sympy', 'numpy', 'click'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


def own_claim(found):
    return cx.Claim("mine", "anything", lambda _: found)


def test_a_claim_is_not_hidden_by_another_of_its_name():
    false, true = own_claim(cx.Outcome(False)), own_claim(cx.Outcome(True))
    result = cx.check("coin", [false, true])
    assert {name: one.verdict for name, one in result.claims.items()} == {"mine": "holds", "mine (1)": "violated"}
    assert not result.passed
    with pytest.raises(AssertionError, match="is violated"):
        cx.assert_holds("coin", [false, true])
    alike = [true, own_claim(cx.Outcome(True)), cx.theorems()["theorem-5"], "theorem-5"]
    assert list(cx.check("coin", alike).claims) == ["mine", "theorem-5"]
    twice = [true, "Var(IS) > 0", "theorem-1 without nonnegative-rewards"] * 2
    assert len(cx.check("coin", twice).claims) == 3


@pytest.mark.parametrize("found", [False, None, cx.Outcome("violated"), cx.Outcome(-1)])
def test_a_conclusion_must_give_a_truth_value(found):
    with pytest.raises(cx.InputError, match="expected an Outcome of True, False or None"):
        cx.assert_holds("coin", own_claim(found))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("ask", "attribute"), [(cx.check, "passed"), (cx.prove, "verdict")])
def test_asserting_a_failed_result_warns(ask, attribute):
    assert ask("coin", "Var(IS) > 0")
    failed = ask("coin", "Var(IS) < 0")
    with pytest.warns(UserWarning, match=f"Test .{attribute}"):
        assert failed


def test_a_run_without_verdicts_does_not_pass(tmp_path):
    report, module = tmp_path / "claims.xml", tmp_path / "quits.py"
    module.write_text("import sys\ndef quits(episode):\n    sys.exit(0)\n")
    for name in ("quits", "absent"):
        assert run("coin", "--claim", "Var(IS) > 0", "--junit", report).exit_code == 0
        assert run("coin", "--claim", "Var(quits) < 0", "--load", f"{module}:{name}", "--junit", report).exit_code == 2
        assert [ElementTree.parse(report).getroot().get(key) for key in ("tests", "errors")] == ["1", "1"]
    in_worker = CliRunner().invoke(main, ["prove", "coin", "Var(quits) < 0", "--load", f"{module}:quits"])
    assert (in_worker.exit_code, "called exit(0)" in in_worker.output) == (2, True)


def test_an_option_that_is_overridden_is_told():
    done = run("coin", "--claim", "Var(IS) < 1", "--claim", "T > 0", "--horizons", "all", "--horizons=1")
    assert done.stderr == "Warning: --horizons is given 2 times, and only the last has an effect.\n"


def test_equal_statements_about_two_estimators_of_one_name_are_both_judged():
    constant, varying = (cx.Estimator("E", one) for one in (lambda _: 0, lambda episode: episode.discounted_return))
    true, false = (cx.prove("coin", "Var(E) <= 0", estimators=[one]).claim for one in (constant, varying))
    for claims, last in (([true, false], "violated"), ([false, true], "holds"), ([true, false, true], "holds")):
        result = cx.check("coin", claims)
        assert not result.passed
        assert result.claims["Var(E) <= 0"].verdict == last
