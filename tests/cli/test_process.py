"""What only a real process shows: imports, pipes and encodings."""

import os
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "cisexact"]


def test_a_small_command_imports_nothing_heavy():
    script = """
import sys
from cisexact.cli import main
heavy = {"sympy", "networkx", "numpy", "z3", "flint"}
later = {"algebra.regions.region", "algebra.regions.branches", "engines.histories", "estimators.gradients"}
main(["variance", "counterexample-a"], standalone_mode=False)
assert not {f"cisexact.{name}" for name in later} & set(sys.modules)
main(["prove", "counterexample-a", "Var(PDIS)>0"], standalone_mode=False)
assert heavy & set(sys.modules) == {"flint"}
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("153/625") >= 2


@pytest.mark.parametrize("command", ["variance counterexample-a --timeout 600", "--help"])
def test_the_process_that_draws_and_hears_ctrl_c_imports_no_mathematics(command):
    script = (
        "import atexit, sys; from cisexact.cli import main;"
        "atexit.register(lambda: print({'flint', 'rich', 'cisexact.algebra'} & set(sys.modules))); main()"
    )
    done = subprocess.run([sys.executable, "-c", script, *command.split()], capture_output=True, text=True, check=True)
    assert "PDIS" in done.stdout
    assert done.stdout.splitlines()[-1] == "set()"


def test_a_mistake_in_the_options_comes_back_from_the_worker():
    done = subprocess.run([*COMMAND, "variance", "coin", "--order", "9"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Usage: cisexact variance") and done.stderr.count("--order") == 1


@pytest.mark.parametrize("arguments", [["variance", "counterexample-a"], ["--help"]])
def test_a_closed_pipe_is_quiet(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_terminal_that_lacks_a_character(tmp_path):
    model = tmp_path / "model.toml"
    model.write_text(
        'name = "π é"\nhorizon = 1\nstart = "s"\ntransitions = [{ state = "s", action = "a", next = "s" }]\n'
        'target.s = "uniform"\nbehavior.s = "uniform"\n',
        encoding="utf-8",
    )
    env = {**os.environ, "PYTHONIOENCODING": "latin-1"}
    done = subprocess.run([*COMMAND, "variance", model], capture_output=True, env=env, check=True)
    assert done.stdout.startswith(b"\\u03c0 \xe9")
