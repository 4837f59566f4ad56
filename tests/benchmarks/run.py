"""Run the benchmarks and print Markdown tables: ``python tests/benchmarks/run.py [SECTION...]``.

A section is a module in ``sections/`` with a docstring and a function ``rows`` that yields dicts, one a table row.
The exit status is 1 if two answers differ, a target is missed, a section fails or a peer is not installed.
"""

import argparse
import os
import platform
import sys
import traceback
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from time import monotonic

from harness import Check

SECTIONS = sorted(path.stem for path in (Path(__file__).parent / "sections").glob("*.py"))


def print_section(name):
    """Returns whether every check passed."""
    section, passed = import_module(f"sections.{name}"), True
    start = monotonic()
    print(f"\n## {name}\n\n{section.__doc__}\n")
    try:
        for number, row in enumerate(section.rows()):
            if not number:
                print("|", " | ".join(row), "|\n|" + " --- |" * len(row))
            print("|", " | ".join(map(str, row.values())), "|", flush=True)
            passed &= all(cell.passed for cell in row.values() if isinstance(cell, Check))
    except ModuleNotFoundError as error:
        print(f"Not run: install {error.name}.")
        return False
    except Exception:  # The other sections are still worth running.
        traceback.print_exc()
        return False
    print(f"\nThis section took {monotonic() - start:.0f} s.")
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default all")
    chosen = parser.parse_args().sections or SECTIONS
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"unknown section {min(unknown)!r}; choose from {', '.join(SECTIONS)}")
    packages = ", ".join(f"{name} {version(name)}" for name in ("python-flint", "numpy", "scipy", "sympy"))
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {packages}")
    outcomes = [print_section(name) for name in chosen]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
