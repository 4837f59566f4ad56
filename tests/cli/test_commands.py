import csv
import json
from fractions import Fraction
from pathlib import Path

import pytest

import cisexact
from cisexact.cli import COMMANDS, main

VARIANCES = {"IS": "3/25", "PDIS": "153/625", "SIS": "1/5", "ON": "6/25"}
# One step: a pays 1 and b pays 0. With target x and behavior y on a, Var IS = x²/y - x².
BANDIT = """
horizon = 1
start = "s"
transitions = [{ state = "s", action = "a", next = "s", reward = 1 }, { state = "s", action = "b", next = "s" }]
parameters.p = { range = "(0, 1)", default = "1/2" }
target.s = { a = "p", b = "1 - p" }
behavior.s = "uniform"
"""


def fields(result, field):
    return {name: one[field] for name, one in json.loads(result.stdout)["estimators"].items()}


@pytest.mark.parametrize("engine", ["auto", "paths", "recursion"])
def test_variance_json(run, engine):
    result = run(f"variance counterexample-a --format json --engine {engine}")
    assert fields(result, "variance") == VARIANCES
    assert set(fields(result, "mean").values()) == {"7/5"}
    assert result.stderr == ""


def test_variance_table_and_csv(run):
    table = run("variance counterexample-a").stdout
    assert "153/625 = 0.2448" in table
    assert "IS < SIS < ON < PDIS" in table
    rows = csv.DictReader(run("variance counterexample-a --format csv").stdout.splitlines())
    assert {row["estimator"]: row["variance"] for row in rows} == VARIANCES
    assert r"\frac{153}{625}" in run("variance counterexample-a --format latex").stdout


def test_formulas_say_where_they_are_valid(run):
    assert fields(run("variance counterexample-a --free p -e sis --format json"), "variance") == {
        "SIS": "5*p**2 - 6*p + 2"
    }
    assert "Valid where 0 < p < 1" in run("variance counterexample-a --free p").stdout


@pytest.mark.parametrize(
    ("options", "variance"),
    [
        ("", "1/4"),
        ("--set p=1/3", "1/9"),
        ("--set p=0.1", "1/100"),
        ("--free p", "p**2"),
        ("--episodes 5", "1/20"),
        ("--behavior 1/4,3/4", "3/4"),
        ("--behaviour 1/4,3/4 --target 1/5,4/5", "3/25"),
        ("--target 1/3,2/3 --behavior uniform", "1/9"),
        ("-T 2", "1/2"),
        ("-T 2 --discount 1/2", "5/16"),
    ],
)
def test_model_options(run, options, variance):
    Path("bandit.toml").write_text(BANDIT)
    assert fields(run(f"variance bandit.toml -e IS --format json {options}"), "variance") == {"IS": variance}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("variance missing.toml", "missing.toml"),
        ("variance counterexample-z", "counterexample-"),
        ("variance counterexample-a -e PDSI", "Did you mean 'PDIS'"),
        ("variance counterexample-a -e ''", "no estimator"),
        ("variance counterexample-a --set p=2", "(0, 1)"),
        ("variance counterexample-a --set p", "NAME=VALUE"),
        ("variance counterexample-a --set p=nan", "nan"),
        ("variance counterexample-a --set self=1", "self"),
        ("variance counterexample-a --set p=1/2 --set p=1/3", "twice"),
        ("variance counterexample-a --set p=1/2 --free p", "both"),
        ("variance counterexample-a --free pp", "Did you mean 'p'"),
        ("variance counterexample-a -T 0", "at least 1"),
        ("variance counterexample-a -T 1.5", "1.5"),
        ("variance counterexample-a --episodes 0", "--episodes"),
        ("variance counterexample-a --discount 2", "discount"),
        ("varaince counterexample-a", "Did you mean 'variance'"),
        ("paths circle -T 100", "too many paths"),
        ("paths counterexample-a --dot missing/a.dot", "cannot write"),
        ("catalog circel", "Did you mean 'circle'"),
    ],
)
def test_bad_input_is_one_message(run, line, words):
    result = run(line, status=2)
    assert result.stdout == ""
    assert result.stderr.count("Error:") == 1
    assert words in result.stderr


def test_missing_coverage_is_one_warning_line(run):
    Path("bandit.toml").write_text(BANDIT)
    result = run("variance bandit.toml --behavior 0,1 -e IS --format json")
    assert fields(result, "bias") == {"IS": "-1/2"}
    (line,) = result.stderr.splitlines()
    assert line.startswith("Warning: ")
    assert "-1/2" in line
    assert "Ranking by MSE" in run("variance bandit.toml --behavior 0,1").stdout


def test_paths_give_the_variance(run):
    rows = list(csv.DictReader(run("paths counterexample-a --format csv --dot a.dot").stdout.splitlines()))
    second = sum(Fraction(row["probability"]) * Fraction(row["PDIS"]) ** 2 for row in rows)
    assert second - Fraction(7, 5) ** 2 == Fraction(153, 625)
    assert Path("a.dot").read_text() == run("paths counterexample-a --dot -").stdout


def test_distribution(run):
    Path("bandit.toml").write_text(BANDIT)
    output = run("paths bandit.toml --set p=3/4 -e IS,ON --distribution --format csv").stdout
    assert output.split() == ["estimator,value,probability", "IS,0,1/2", "IS,3/2,1/2", "ON,0,1/4", "ON,1,3/4"]


def test_catalog_prints_a_file_to_edit(run):
    assert "counterexample-a-repeated" in run("catalog").stdout
    assert "circle" in [model["name"] for model in json.loads(run("catalog --format json").stdout)["models"]]
    Path("copy.toml").write_bytes(run("catalog counterexample-a").stdout_bytes)
    assert fields(run("variance copy.toml --format json"), "variance") == VARIANCES


def test_init_replaces_a_file_only_when_forced(run):
    Path("model.toml").write_text("mine")
    run("init --out model.toml", status=2)
    assert Path("model.toml").read_text() == "mine"
    run("init --out model.toml --force")
    assert Path("model.toml").read_bytes() == run("init").stdout_bytes
    assert set(fields(run("variance model.toml --format json"), "bias").values()) == {"0"}


def test_version_and_help(run):
    assert run("--version").stdout == f"cisexact {cisexact.__version__}\n"
    assert "variance" in run("--help").stdout


def test_a_table_says_which_policies_it_made_up(run):
    Path("table.csv").write_text("state,action,next,reward\ns,a,s,1\ns,b,s,0\n")
    notes = run("variance table.csv -T 1 --target 3/4,1/4").stderr
    assert "the behavior is uniform" in notes
    assert "--target" not in notes


@pytest.mark.parametrize("command", ["formula", "growth"])
def test_a_reason_is_printed_once(run, command):
    assert run(f"{command} coin -e WIS", 3).output.count("not linear") == 1


def test_every_command_that_computes_takes_a_timeout():
    lacking = [
        name for name in COMMANDS if all("--timeout" not in one.opts for one in main.get_command(None, name).params)
    ]
    assert lacking == ["init", "catalog"]
