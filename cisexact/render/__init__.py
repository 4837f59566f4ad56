"""Results as text: a view turns a result into a `Document`, and a writer turns that into one format.

A new kind of result needs a function in `cisexact.render.views` and a line in `VIEWS`.
"""

import json
from importlib import import_module

from cisexact.errors import InputError, suggestion
from cisexact.render.document import Document
from cisexact.render.dot import to_dot
from cisexact.result import Result

# The name of the result's class, and "module.function" in `views`. Names keep both sides from being imported early.
VIEWS = {
    "ResultTable": "moments.comparison",
    "ResultRow": "moments.moments",
    "Listing": "catalog.listing",
    "TotalVariance": "total_variance.total_variance",
    "EfficiencyBounds": "efficiency.bounds",
    "Explanation": "explain.explanation",
    "Formula": "formula.formula",
    "Formulas": "formula.formulas",
    "PiecewiseFormula": "formula.formula",
    "Growth": "growth.growth",
    "Phases": "phases.phases",
    "EstimatorGrowth": "growth.estimator_growth",
    "Check": "check.check",
    "Proof": "proof.proof",
    "Search": "search.search",
    "Verification": "verification.verification",
    "Audit": "audit.audit",
    "Sample": "sample.sample",
    "Advice": "advice.advice",
    "Optimum": "optimum.optimum",
    "BestBehavior": "advice.behavior",
    "Paths": "paths.paths",
    "Distributions": "paths.distributions",
}
FORMATS = ("table", "json", "csv", "latex", "html")


def render(result: Result, format: str = "table") -> str:
    """The result in one of `FORMATS`, without a final newline. A result with a graph also has ``dot``."""
    if format == "dot" and hasattr(result, "graph"):
        return to_dot(result.graph)
    if format == "json":
        return json.dumps(result.to_dict(), indent=2, allow_nan=False)
    return write(view(result), format)


def view(result: Result) -> Document:
    for kind in type(result).__mro__:
        if kind.__name__ in VIEWS:
            module, function = VIEWS[kind.__name__].split(".")
            document: Document = getattr(import_module(f"cisexact.render.views.{module}"), function)(result)
            return document
    raise TypeError(f"{type(result).__name__} has no view in cisexact.render.VIEWS")


def write(document: Document, format: str) -> str:
    """The document in any format but JSON, which comes from the result itself."""
    if format not in FORMATS or format == "json":
        raise InputError(
            f"cannot write the format {format!r}. {suggestion(format, (name for name in FORMATS if name != format))}"
        )
    return str(import_module(f"cisexact.render.writers.{format}").write(document))
