"""The public names exist, and the manual lists them and the commands."""

import re
from pathlib import Path

import cisexact as cx
from cisexact.cli import COMMANDS

DOCS = Path(__file__).parents[1] / "docs"


def test_the_reference_has_every_public_name():
    listed = set(re.findall(r"`(\w+)`", (DOCS / "reference/interfaces/python.md").read_text(encoding="utf-8")))
    assert [name for name in cx.__all__ if name not in listed or getattr(cx, name) is None] == []


def test_each_command_has_a_function_and_a_line_in_the_manual():
    manual = (DOCS / "reference/interfaces/commands.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if name.replace("-", "_") not in cx.__all__ or f"[`{name}" not in manual] == []


def test_links_lead_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.rglob("*.md")):
        for target, anchor in re.findall(r"\]\((?!\w+:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                page.name,
                anchor,
            )
