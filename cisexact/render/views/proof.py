"""A proof or a counterexample."""

from collections.abc import Sequence

from flint import fmpq

from cisexact.claims.claim import Sides
from cisexact.claims.proofs.proof import Proof
from cisexact.render.document import Block, Cell, Document, Heading, Note, Paragraph, Table, Value
from cisexact.render.views.common import rounding

_ROWS_SHOWN = 12
_WIDTH = 200


def proof(result: Proof) -> Document:
    horizons = "all T" if result.horizons == "all" else f"T = {result.horizons}"
    how = f", by {result.method}" if result.verdict != "undecided" else f": {(result.reason or '').rstrip('.')}"
    blocks: list[Block] = [
        Heading(f"{result.model.name}, {horizons}: {result.statement}"),
        Paragraph(f"{result.verdict.capitalize()}{how}."),
    ]
    if result.valid_where:
        blocks.append(Paragraph(f"Judged for {', '.join(result.valid_where)}."))
    if result.region is not None and result.verdict == "disproved":
        blocks += _region(result)
    if result.point:
        blocks.append(
            Paragraph("Counterexample: ", ", ".join(f"{k} = {x.text()}" for k, x in result.point.items()), ".")
        )
    blocks += comparisons(result.sides)
    record: list[Cell] = [
        result.statement,
        result.horizons,
        result.verdict,
        " ".join(f"{name}={value.text()}" for name, value in result.point.items()) or None,
        None if result.region is None else " or ".join(map(str, result.region)),
        result.reason,
    ]
    data = Table(["statement", "horizons", "verdict", "witness", "region", "reason"], [record])
    return Document(*blocks, *map(Note, result.notes), *rounding(result.model.rounding), data=data)


def comparisons(sides: Sequence[Sides]) -> list[Block]:
    table = Table(["T", "comparison", "left", "right", "true"], map(_row, sides[:_ROWS_SHOWN]))
    more = [Note(f"The first {_ROWS_SHOWN} of {len(sides)} comparisons.")] if len(sides) > _ROWS_SHOWN else []
    return [table, *more] if sides else []


def _region(result: Proof) -> list[Block]:
    (name,) = result.model.free_parameters
    if not result.region:
        return [Paragraph(f"It is true for no value of {name}.")]
    ends = dict.fromkeys(end for one in result.region for end in (one.lower, one.upper) if end and end.rational is None)
    labels = {end: f"r{index}" for index, end in enumerate(ends, 1)}
    text, notes = " or ".join(one.describe(labels) for one in result.region), []
    for index, end in enumerate(ends, 1):
        exact = end.text() if len(end.text()) <= _WIDTH else "an algebraic number that JSON gives exactly"
        notes.append(Note(f"r{index} is about {end.decimal(10)}: {exact}."))
    return [Paragraph(f"It is true exactly for {name} in {text}."), *notes]


def _row(sides: Sides) -> list[Cell]:
    left, right = (Value(x, decimal=True) if isinstance(x, fmpq) else x for x in (sides.left, sides.right))
    return [
        str(sides.horizon or "large"),
        sides.text or f"left {sides.relation} right",
        left,
        right,
        "yes" if sides.holds else "no",
    ]
