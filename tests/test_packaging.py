"""The package works outside the checkout: from a built wheel, and from a git URL."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the working tree's package, so that uncommitted changes are tested too."""
    copy = tmp_path / "source"
    shutil.copytree(ROOT / "cisexact", copy / "cisexact", ignore=shutil.ignore_patterns("__pycache__"))
    for path in [ROOT / "pyproject.toml", ROOT / "README.md", ROOT / ".gitignore", *ROOT.glob("LICENSE*")]:
        shutil.copy(path, copy)
    return copy


def check_installed(requirement, directory):
    target = directory / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", target, requirement)
    outside = {"cwd": directory, "env": {**os.environ, "PYTHONPATH": str(target)}}
    location = run(sys.executable, "-c", "import cisexact; print(cisexact.__file__)", **outside)
    assert Path(location.strip()).resolve().is_relative_to(target.resolve())
    assert (target / "cisexact" / "py.typed").exists()
    output = run(target / "bin" / "cisexact", "variance", "counterexample-a", "--format", "json", **outside)
    assert json.loads(output)["estimators"]["PDIS"]["variance"] == "153/625"
    assert "transitions" in run(sys.executable, "-m", "cisexact", "init", **outside)


def test_wheel(source, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path / "dist", source)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    check_installed(wheel, tmp_path)


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_url(source, tmp_path):
    # Free of the user's settings and of any repository that a hook runs the tests in.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        run("git", *arguments, cwd=source, env=env)
    check_installed(f"git+{source.as_uri()}", tmp_path)
