"""A LaTeX proof: the model, the table of paths, the sums and the comparison."""

from collections.abc import Sequence
from typing import Any

from cisexact.algebra.numbers.exact import bit_size, to_exact, total
from cisexact.algebra.printing.formatting import latex
from cisexact.analysis.explaining.paths import Paths, paths
from cisexact.claims.claim import Stated
from cisexact.claims.proofs.proof import Proof
from cisexact.engines.paths.trajectories import count_paths
from cisexact.errors import LimitError
from cisexact.render import view, write
from cisexact.render.document import Block, Document, Heading, Math, Paragraph
from cisexact.render.exports import Example, example_of
from cisexact.render.views.model import model_table
from cisexact.render.views.proof import comparisons

MAX_PATHS = 256
MAX_BITS = 150  # Longer numbers would be shortened in the tables, and a proof must show every digit.

_COMPARISONS_A_TABLE = 12  # The view leaves out any more, and a proof must show them all.
_PREAMBLE = "\\documentclass{article}\n\\usepackage{amsmath,booktabs}\n\\usepackage[margin=2cm]{geometry}\n"


def latex_proof(proof: Proof) -> str:
    """A whole document for pdflatex, for a counterexample or for a comparison on one model at one horizon."""
    example = example_of(proof)
    model, horizon = example.model, example.model.resolve_horizon()
    if count_paths(model, horizon) > MAX_PATHS or len(model.definition.transitions) > 60:
        raise LimitError(f"a LaTeX proof lists at most {MAX_PATHS} paths and 60 transitions. Try search --shrink")
    found = paths(model, [*example.estimators, "ON"])
    numbers = [side for one in example.sides for side in (one.left, one.right)]
    for path in found.paths:
        numbers += [x for x in (path.probability, path.target_probability, *path.estimates.values()) if x is not None]
    if any(bit_size(to_exact(number)) > MAX_BITS for number in numbers):
        raise LimitError("the numbers are too long to print whole. Try search --shrink")
    truth = "is false" if proof.verdict == "disproved" else "is true"
    document = Document(
        Heading("Proposition"),
        Paragraph(f"In the following model, with T = {horizon}, this {truth}: {example.claim.statement}."),
        *model_table(model),
        Heading("Proof"),
        Paragraph("The table lists every episode, with its probability and the value of each estimator."),
        *view(found).blocks[1:],
        *(block for name in found.policies for block in _sums(found, name)),
        *_conclusion(example),
    )
    return f"{_PREAMBLE}\\begin{{document}}\n\\sloppy\n{write(document, 'latex')}\n\\end{{document}}\n"


def _sums(found: Paths, name: str) -> list[Block]:
    """Over the distinct values, each with the total probability of its episodes."""
    law = [(to_exact(chance), to_exact(value)) for value, chance in found.distribution(name).items() if value]
    mean, second = (total(chance * value**power for chance, value in law) for power in (1, 2))
    label = rf"\mathrm{{{name}}}"
    lines = [
        rf"\mathrm{{E}}[{label}] = {_sum(law, '')} = {latex(mean)}",
        rf"\mathrm{{E}}[{label}^2] = {_sum(law, '^2')} = {latex(second)}",
        rf"\mathrm{{Var}}({label}) = {latex(second)} - \left({latex(mean)}\right)^2 = {latex(second - mean**2)}",
    ]
    return [Paragraph(Math(line, line)) for line in lines]


def _sum(law: Sequence[tuple[Any, Any]], power: str) -> str:
    return " + ".join(rf"{latex(chance)} \left({latex(value)}\right){power}" for chance, value in law) or "0"


def _conclusion(example: Example) -> list[Block]:
    blocks: list[Block] = [Paragraph("The value is the mean of ON. So:")]
    for first in range(0, len(example.sides), _COMPARISONS_A_TABLE):
        blocks += comparisons(example.sides[first : first + _COMPARISONS_A_TABLE])
    if not isinstance(example.claim.conclusion, Stated):
        held = "; ".join(one.statement for one in example.claim.hypotheses) or "none"
        blocks.append(
            Paragraph(f"The right side is the bound, evaluated on the model. Hypotheses, checked exactly: {held}.")
        )
    return blocks
