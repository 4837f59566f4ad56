"""No output replaces a model or an input, and options without effect are named."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cisexact as cx
from cisexact.cli import frame
from cisexact.cli.exports import Exports

PROVE = 'prove counterexample-a "Var(IS) < Var(PDIS)"'


@pytest.fixture
def files(run, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    model = cx.load("counterexample-a")
    for name in ("a.toml", "b.toml", "c.json"):
        model.save(name)
    Path("broken.toml").write_text("start = \ntransitions = [")
    Path("broken.json").write_text('{"start": "s", "transitions": [')
    Path("capitals.toml").write_text(Path("a.toml").read_text().replace("start", "Start").replace("transi", "Transi"))
    Path("capitals.json").write_text(Path("c.json").read_text().replace("transitions", "TRANSITIONS"))
    for name in ("mine.py", "a,b.py"):
        Path(name).write_text("def zero(episode):\n    return 0\n")
    Path("policy.toml").write_text('"*" = "uniform"')
    Path("table.csv").write_text("state,action,next,probability,reward\n0,0,0,1,1\n")
    Path("link.xml").symlink_to("a.toml")
    np.savez("d.npz", transitions=np.ones((1, 1, 1)))
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check --junit a.toml b.toml", "a model"),
        ("check --junit capitals.toml b.toml", "a model"),
        ("paths a.toml --dot capitals.json", "a model"),
        (f"{PROVE} --load ~/mine.py:zero --script mine.py", "an input"),
        (f"{PROVE} --load a,b.py:zero --script a,b.py", "an input"),
        ("paths a.toml -e IS,mine.py:zero --dot mine.py", "an input"),
        ("best-behavior a.toml -T 1000000000 --out best.txt", "End it in .toml"),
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


def test_an_export_has_the_timeout_too(run, monkeypatch, capsys):
    monkeypatch.setattr(cx, "latex_proof", lambda proof: time.sleep(600))
    Exports({"latex": Path("proof.tex")}).write(cx.prove("coin", "Var(IS) > 0", timeout=None), 0.01)
    assert "proof.tex is not written: no answer within the timeout" in capsys.readouterr().err


def test_a_command_needs_no_context_of_click(run, monkeypatch):
    """Where there is no fork, a timeout runs it in a new interpreter. A thread has no context either."""
    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(frame, "with_timeout", lambda _, work: pool.submit(work).result())
        run('search "Var(IS) > 0" --timeout 60')


def test_force(run, files):
    run("paths a.toml --dot b.toml --force")
    assert Path("b.toml").read_text().startswith("digraph")


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        (f"{PROVE} -T 5 --horizons 2", "-T has no effect beside --horizons"),
        ('search "Var(IS) > 0" --shrink counterexample-a --states 2', "--states has no effect beside --shrink"),
        ('prove coin "Var(IS) >= 0" -T 5 --horizons 2 --target greedy:0.1', None),
        ("formula coin -e ON -T 5", "-T has no effect beside formula"),
        ("growth coin -e ON -T 5", "-T has no effect beside growth"),
        ("growth coin -e ON -T 5 --target greedy", None),
        ('variance coin --assume "p > 1/10"', "--assume has no effect"),
        ('variance coin --assume "p > q" --free q', None),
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
