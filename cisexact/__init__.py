"""Exact variances for off-policy evaluation.

Names are imported on first use, so that ``import cisexact`` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cisexact.algebra.symbolic import parse
    from cisexact.analysis.moments import Comparison, Moments, compare, moments, variance
    from cisexact.analysis.paths import Paths, paths
    from cisexact.analysis.setting import Unanswered
    from cisexact.errors import CisexactError, CoverageWarning, InputError, LimitError, NoAnswerError
    from cisexact.estimators.episode import Episode
    from cisexact.model.catalog import catalog, init
    from cisexact.model.loading import load
    from cisexact.model.model import Model

__version__ = "0.1.0"

_HOMES = {
    "algebra.symbolic": ("parse",),
    "analysis.moments": ("Comparison", "Moments", "compare", "moments", "variance"),
    "analysis.paths": ("Paths", "paths"),
    "analysis.setting": ("Unanswered",),
    "errors": ("CisexactError", "CoverageWarning", "InputError", "LimitError", "NoAnswerError"),
    "estimators.episode": ("Episode",),
    "model.catalog": ("catalog", "init"),
    "model.loading": ("load",),
    "model.model": ("Model",),
}

__all__ = [
    "CisexactError",
    "Comparison",
    "CoverageWarning",
    "Episode",
    "InputError",
    "LimitError",
    "Model",
    "Moments",
    "NoAnswerError",
    "Paths",
    "Unanswered",
    "catalog",
    "compare",
    "init",
    "load",
    "moments",
    "parse",
    "paths",
    "variance",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            value = globals()[name] = getattr(import_module(f"cisexact.{home}"), name)
            return value
    raise AttributeError(f"module 'cisexact' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
