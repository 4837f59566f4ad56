"""Imports point only down the layers."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [  # from the bottom
    {"budget", "checker", "deadline", "errors", "progress", "result", "worker"},
    {"algebra"},
    {"model"},
    {"estimators"},
    {"engines"},
    {"analysis"},
    {"claims"},
    {"render"},
    {"__init__"},
    {"cli", "pytest_plugin", "__main__"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def imported_layers(source, package):
    """The layers that the source imports, inside functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            continue
        for top, layer, *_ in (f"{name}.".split(".") for name in names):
            if top == "cisexact":
                yield layer if layer in HEIGHT else "__init__"


def test_imports_point_down():
    upward = []
    for path in sorted((ROOT / "cisexact").rglob("*.py")):
        parts = path.relative_to(ROOT).with_suffix("").parts
        assert parts[1] in HEIGHT, f"give {parts[1]} a place in LAYERS"
        layers = imported_layers(path.read_text(encoding="utf-8"), ".".join(parts[:-1]))
        upward += [f"{'.'.join(parts)} imports {layer}" for layer in layers if HEIGHT[layer] > HEIGHT[parts[1]]]
    assert upward == []


@pytest.mark.parametrize(
    ("source", "layer"),
    [
        ("import cisexact.cli.status", "cli"),
        ("from cisexact import render", "render"),
        ("from cisexact import load", "__init__"),
        ("import cisexact", "__init__"),
        ("def f():\n    from ..engines import recursion", "engines"),
    ],
)
def test_every_form_of_import_is_seen(source, layer):
    assert list(imported_layers(source, "cisexact.model")) == [layer]
