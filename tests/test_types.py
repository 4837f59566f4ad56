"""A user's mypy, set up as the manual says, accepts the README's Python and sees the types of exact values."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]

TYPES = """
from typing import assert_type

import sympy

assert_type(cx.load("coin").free("p"), cx.Model)
assert_type(cx.load("coin").at(p="1/3").assume("q > 1/4"), cx.Model)
assert_type(cx.variance("coin", "IS"), sympy.Expr)
assert_type(cx.variance("coin", "IS", arithmetic="interval"), cx.Enclosure)
assert_type(cx.moments("coin", "IS").variance, sympy.Expr)
assert_type(cx.moments("coin", "IS", "inf").variance, sympy.Expr | None)
assert_type(cx.compare("coin"), cx.Comparison)
cx.Bound(lambda facts, T: facts.variance("ON", T), "<=", lambda facts, T: T * facts.value(T) ** 2)
cx.Hypothesis("small", "v < 1", lambda facts: facts.value(facts.last) < 1)

# Strict mypy reports an ignore that is not needed, as these would be if the values were Any.
text: str = cx.variance("coin", "IS")  # type: ignore[assignment]
text = cx.Facts(cx.load("coin"), [1]).variance("IS", 1)  # type: ignore[assignment]
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


def test_a_users_program_is_checked(tmp_path, cache):
    examples = doctest.DocTestParser().get_examples("\n".join(blocks("README.md", "pycon")))
    (tmp_path / "program.py").write_text("".join(one.source for one in examples) + TYPES, "utf-8")
    (settings,) = blocks("docs/reference/interfaces/python.md", "toml")
    (tmp_path / "pyproject.toml").write_text(f"[tool.mypy]\nstrict = true\n{settings}", "utf-8")
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}  # There mypy takes it for an installed package.
    command = [sys.executable, "-m", "mypy", "--cache-dir", cache.mkdir("mypy"), "program.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
