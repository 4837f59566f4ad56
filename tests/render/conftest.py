import re
import shutil
import subprocess

import pytest


@pytest.fixture
def too_wide(tmp_path):
    """A function that compiles a document with pdflatex, and gives its lines that are too wide."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")

    def compiled(source):
        (tmp_path / "a.tex").write_text(source, encoding="ascii")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "-draftmode", "a.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
        assert done.returncode == 0, done.stdout[-1500:]
        return re.findall(r"Overfull \\[hv]box.*\n.*", done.stdout)

    return compiled
