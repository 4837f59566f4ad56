"""Runs the examples in the README, the docs and examples/.

The blocks of a page run in order, in one empty directory:

- ``pycon`` blocks are doctests that share their names.
- ``console`` blocks hold ``$ cisexact ...`` lines, each followed by what it prints (standard error too). ``...`` stands
  for any text. The status must be 0, or N if the line ends in ``# exit N``. ``> FILE`` saves the output.
  ``$ python FILE`` runs a script.
- A ``toml`` or ``python`` block whose first line is ``# NAME.toml`` or ``# NAME.py`` is written to that file.
- Other blocks, ``sh`` among them, are not run.
"""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from cisexact.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SCRIPTS = sorted(ROOT.glob("examples/*.py"))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_page(text, name):
    names = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, body = block.groups()
        if language in ("toml", "python") and (file := re.match(r"# ([\w.-]+\.(?:toml|py))\n", body)):
            Path(file[1]).write_text(body, encoding="utf-8")
        elif language == "pycon":
            names = run_doctest(body, names, name, line=text.count("\n", 0, block.start(2)))
        elif language == "console":
            before, *examples = re.split(r"^\$ ", body, flags=re.MULTILINE)
            assert not before.strip(), f"{name}: a console block starts with '$ '"
            for example in examples:
                run_command(*example.split("\n", 1))


def run_doctest(body, names, page, line):
    test = doctest.DocTestParser().get_doctest(body, names, page, page, line)
    report = []
    outcome = doctest.DocTestRunner(optionflags=FLAGS, verbose=False).run(test, out=report.append, clear_globs=False)
    assert not outcome.failed, "".join(report)
    return test.globs


def run_command(line, expected):
    program, *arguments = shlex.split(line, comments=True)
    assert program in ("cisexact", "python"), f"put this in an sh block, which is not run: {line}"
    if program == "python":
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        code, printed = done.returncode, done.stdout + done.stderr
    else:
        saved = arguments[-2:-1] == [">"]
        result = CliRunner().invoke(main, arguments[:-2] if saved else arguments, catch_exceptions=False)
        if saved:
            Path(arguments[-1]).write_bytes(result.stdout_bytes)
        code, printed = result.exit_code, result.stderr if saved else result.output
    status = re.search(r"# exit (\d+)$", line)
    report = f"$ {line}\nprinted, with status {code}:\n{printed}\nbut the page says:\n{expected}"
    assert code == (int(status[1]) if status else 0), report
    assert doctest.OutputChecker().check_output(expected, printed, FLAGS), report


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("path", PAGES + SCRIPTS, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_examples(path):
    if path.suffix == ".md":
        run_page(path.read_text(encoding="utf-8"), path.name)
    else:
        done = subprocess.run([sys.executable, path], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "page",
    [
        "```pycon\n>>> 1 + 1\n3\n```",
        "```console\n$ cisexact --version\nsomething else\n```",
        "```console\n$ cisexact --version  # exit 2\ncisexact ...\n```",
        "```console\n$ cisexact no-such-command\n...\n```",
    ],
)
def test_a_wrong_example_fails(page):
    with pytest.raises(AssertionError):
        run_page(page, "page")
