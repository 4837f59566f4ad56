"""No output replaces a model or an input, and options without effect are named."""

from pathlib import Path

import numpy as np
import pytest

import cisexact as cx

PROVE = 'prove counterexample-a "Var(IS) < Var(PDIS)"'


@pytest.fixture
def files(run):
    model = cx.load("counterexample-a")
    for name in ("a.toml", "b.toml", "c.json"):
        model.save(name)
    Path("broken.toml").write_text("start = \ntransitions = [")
    Path("broken.json").write_text('{"start": "s", "transitions": [')
    Path("policy.toml").write_text('"*" = "uniform"')
    Path("table.csv").write_text("state,action,next,probability,reward\n0,0,0,1,1\n")
    Path("link.xml").symlink_to("a.toml")
    np.savez("d.npz", transitions=np.ones((1, 1, 1)))
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check --junit a.toml b.toml", "a model"),
        ("check a.toml --junit link.xml", "a model"),
        ("check a.toml --junit broken.toml", "a model"),
        (f"{PROVE} --certificate c.json", "a model"),
        (f"{PROVE} --certificate broken.json", "a model"),
        (f"{PROVE} --latex table.csv", "a model"),
        (f"{PROVE} --script ./policy.toml --target policy.toml", "an input"),
        (f"{PROVE} --script new.txt --latex new.txt", "a file of its own"),
        ("paths a.toml --dot a.toml", "a model"),
        ("report a.toml --out b.toml", "a model"),
        ("sample a.toml --episodes 1 --out d.npz", "a model"),
        ("best-behavior a.toml --target policy.toml --out policy.toml", "an input"),
        ('search "Var(IS) > 0" --checkpoint c.json', "a model"),
        ('search "Var(IS) < 0" --states 9 --certificate nowhere/c.json', "no folder"),
    ],
)
def test_nothing_is_lost(run, files, line, message):
    result = run(line, 2)
    assert message in result.stderr
    assert result.stdout == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == files


@pytest.mark.parametrize(
    "line",
    [
        "check a.toml --claim theorem-2 --junit out.xml",
        f"{PROVE} --certificate out.json",
        "sample a.toml --episodes 1 --out out.npz",
        "best-behavior a.toml --out a.toml",
    ],
)
def test_an_output_of_the_same_kind_is_replaced(run, files, line):
    run(line)
    run(line)


def test_force(run, files):
    run("paths a.toml --dot b.toml --force")
    assert Path("b.toml").read_text().startswith("digraph")


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        (f"{PROVE} -T 5 --horizons 2", "-T has no effect beside --horizons"),
        ('search "Var(IS) > 0" --shrink counterexample-a --states 2', "--states has no effect beside --shrink"),
        ("variance coin --q-estimate 1,2", "--q-estimate has no effect"),
        ('prove coin "Var(IS) > 0" --weights 1,2', "--weights has no effect"),
        ("variance coin --q-estimate 1,2 -e DR", None),
        ('prove coin "Var(DRL) > 0" --q-estimate 1,2', None),
        ("check coin --weights 1,2", None),
    ],
)
def test_an_option_without_effect(run, line, warning):
    told = run(line).stderr
    assert warning in told if warning else told == ""
