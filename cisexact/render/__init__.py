"""This package shows results as text: a view turns a result into a `Document`, and a writer turns that into a format.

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
    "ResultTable": "computed.moments.comparison",
    "ResultRow": "computed.moments.moments",
    "Listing": "catalog.listing",
    "TotalVariance": "computed.total_variance.total_variance",
    "EfficiencyBounds": "computed.efficiency.bounds",
    "Explanation": "computed.explain.explanation",
    "Formula": "horizon.formula.formula",
    "Formulas": "horizon.formula.formulas",
    "PiecewiseFormula": "horizon.formula.formula",
    "Growth": "horizon.growth.growth",
    "Phases": "horizon.phases.phases",
    "EstimatorGrowth": "horizon.growth.estimator_growth",
    "Check": "claims.check.check",
    "Proof": "claims.proof.proof",
    "Search": "claims.search.search",
    "Verification": "claims.verification.verification",
    "Audit": "audit.audit",
    "Sample": "computed.sample.sample",
    "Advice": "advice.advice",
    "Optimum": "claims.optimum.optimum",
    "BestBehavior": "advice.behavior",
    "Paths": "computed.paths.paths",
    "Distributions": "computed.paths.distributions",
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
            module, function = VIEWS[kind.__name__].rsplit(".", 1)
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
