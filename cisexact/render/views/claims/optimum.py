"""This view shows the parameters that minimise an objective."""

from cisexact.algebra.expressions.symbolic import sympy_latex
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.regions.minimum import Extended
from cisexact.claims.proofs.optimize import Optimum
from cisexact.render.document import Document, Math, Paragraph, Remark, Rounded, Table, TableCell, Value
from cisexact.render.views.claims.proof import proof_setting
from cisexact.render.views.common import tidy, title, whole

_WIDTH = 200


def optimum(result: Optimum) -> Document:
    verdict = {
        (True, True): "This is the global minimum.",
        (True, False): "This is the best point found. It is not proved global.",
        (False, True): "There is no minimum: the infimum is approached at this point, and not attained.",
        (False, False): "This is the least limit found. It is not proved global.",
    }[result.attained, result.proved]
    named = {**result.point, result.objective: result.value}
    gradient = result.gradient or {}
    slopes: list[list[TableCell]] = [[name, Value(slope, decimal=True)] for name, slope in gradient.items()]
    texts = {name: x.to_dict().values() if isinstance(x, Algebraic) else (x, x) for name, x in named.items()}
    scope: dict[str, TableCell | int] = {
        "attained": result.attained,
        "proved": result.proved,
        "episodes": result.episodes,
    }
    scope |= {"assumptions": " and ".join(result.assumptions), "gradient": result.gradient_in}
    records = ((name, *map(whole, pair), *scope.values()) for name, pair in texts.items())
    return Document(
        title(result.model_name, result.horizon, result.episodes),
        Paragraph(verdict),
        Table(["quantity", "exact", "decimal"], (_number(name, value) for name, value in named.items())),
        *([Table(["parameter", "slope"], slopes)] if slopes else []),
        *map(Remark, result.notes),
        *([Remark(f"Minimised over {', '.join(result.valid_where)}.")] if result.valid_where else []),
        *proof_setting(result.episodes, result.assumptions, result.gradient_in),
        data=tidy(["quantity", "exact", "decimal", *scope], records),
    )


def _number(name: str, value: Extended) -> list[TableCell]:
    if isinstance(value, str):
        return [name, Math(value, value.replace("oo", r"\infty")), None]
    if (fraction := value.rational) is not None:
        return [name, Value(fraction), Rounded(fraction, 10)]
    short = len(text := value.text()) <= _WIDTH
    exact = Math(text, sympy_latex(value.to_sympy())) if short else f"algebraic, of degree {value.degree} (see JSON)"
    return [name, exact, f"~{value.decimal(10)}"]
