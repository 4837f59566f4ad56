"""Each public function and class has an example, each public method has a docstring, and every example runs."""

import doctest
import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

import cisexact as cx

MODULES = [
    name
    for _, name, is_package in pkgutil.walk_packages(cx.__path__, "cisexact.")
    if ">>>"
    in Path(cx.__path__[0], *name.split(".")[1:], *["__init__"] * is_package).with_suffix(".py").read_text("utf-8")
]


@pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")
@pytest.mark.parametrize("name", MODULES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.testmod(import_module(name), optionflags=flags, verbose=False).failed == 0


def test_every_public_name_has_an_example():
    public = {name: getattr(cx, name) for name in cx.__all__ if name != "T"}
    assert [name for name, one in public.items() if ">>> import cisexact as cx" not in (one.__doc__ or "")] == []


def test_every_public_method_has_a_docstring():
    """One that overrides another may inherit its docstring."""
    classes = [one for name in cx.__all__ if inspect.isclass(one := getattr(cx, name))]
    methods = [one for kind in classes for name, one in inspect.getmembers(kind, inspect.isroutine) if name[0] != "_"]
    ours = [one for one in methods if inspect.isfunction(one) or inspect.ismethod(one)]
    assert [one.__qualname__ for one in ours if not inspect.getdoc(one)] == []
