"""Imports point only down the layers, with no cycle, and each type has its own name."""

import ast
import re
from collections import defaultdict
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [  # from the bottom
    {"budget", "caching", "checker", "deadline", "display", "errors", "progress", "worker"},
    {"algebra"},
    {"result"},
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


SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / "cisexact").rglob("*.py"))
}


@cache
def imported_modules(source, package):
    """The package's modules that the source imports, inside functions too."""
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            continue
        found += [name for name in names if name.split(".")[0] == "cisexact"]
    return [name if name in SOURCES else name.rpartition(".")[0] for name in found]


def imported_layers(source, package):
    return [[*module.split("."), "__init__"][1] for module in imported_modules(source, package)]


def test_no_import_cycle():
    graph = nx.DiGraph(
        (name, imported)
        for name, path in SOURCES.items()
        for imported in imported_modules(
            path.read_text(encoding="utf-8"), ".".join(path.parent.relative_to(ROOT).parts)
        )
    )
    assert [sorted(part) for part in nx.strongly_connected_components(graph) if len(part) > 1] == []


def test_the_checker_stands_apart():
    assert imported_modules(SOURCES["cisexact.checker"].read_text(encoding="utf-8"), "cisexact") == []


def test_the_engines_import_no_built_in_estimator():
    found = [
        f"{name} imports {imported}"
        for name, path in SOURCES.items()
        if name.startswith("cisexact.engines")
        for imported in imported_modules(
            path.read_text(encoding="utf-8"), ".".join(path.parent.relative_to(ROOT).parts)
        )
        if imported.startswith(("cisexact.estimators.builtin", "cisexact.estimators.registry"))
    ]
    assert found == []


def test_only_the_budget_makes_a_limit_error():
    """So every refusal has one form. A worker has errors of its own for a timeout and a lost process."""
    makers = [
        name
        for name, path in SOURCES.items()
        if re.search(
            r"\bLimitError\(|raise LimitError", path.read_text(encoding="utf-8").replace("class LimitError", "")
        )
    ]
    assert makers == ["cisexact.budget"]


def limits_of(source):
    """The numbers that a module defines, and that decide a refusal."""
    tree = ast.parse(source)
    numbers = [one for one in tree.body if isinstance(one, ast.Assign) and re.match(r"\W*\d", ast.unparse(one.value))]
    targets = [one for node in numbers for one in ast.walk(node.targets[0])]
    deciding = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "budget.at_most":
            deciding += ast.walk(node.args[1])
        elif isinstance(node, ast.If) and ast.unparse(node.body[-1]).startswith("raise budget.refusal"):
            deciding += ast.walk(node.test)
    own = {one.id for one in targets if isinstance(one, ast.Name) and one.id.isupper()}
    return own & {one.id for one in deciding if isinstance(one, ast.Name)}


def test_the_limits_that_refuse_are_in_the_budget():
    assert limits_of("MOST = 3\nbudget.at_most(n, MOST, 'states', 'it')") == {"MOST"}
    found = {name: limits_of(text) for name, path in SOURCES.items() if "budget." in (text := path.read_text("utf-8"))}
    assert {name: limits for name, limits in found.items() if limits} == {}


def types_of(source):
    """The classes and type aliases that a module defines. A type variable means nothing outside its signature."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign) and (
            alias := re.match(r"(_?[A-Z]\w*[a-z]\w*)(: TypeAlias)? = (?!TypeVar\()", ast.unparse(node))
        ):
            yield alias[1]


def test_no_two_types_share_a_name():
    sample = "class A: ...\nRow: TypeAlias = list\n_Pair = tuple\nKey = TypeVar('Key')\nMOST = 3"
    assert list(types_of(sample)) == ["A", "Row", "_Pair"]
    modules = defaultdict(list)
    for module, path in SOURCES.items():
        if module != "cisexact.checker":
            for name in types_of(path.read_text(encoding="utf-8")):
                modules[name].append(module)
    assert {name: found for name, found in modules.items() if len(found) > 1} == {}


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
