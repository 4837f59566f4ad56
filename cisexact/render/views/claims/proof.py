"""This view shows a proof or a counterexample."""

from collections.abc import Sequence
from itertools import count

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import Exact
from cisexact.claims.outcome import Sides
from cisexact.claims.proofs.proof import Proof
from cisexact.render.document import Block, ClaimText, Document, Heading, Paragraph, Remark, Table, TableCell, Value
from cisexact.render.views.common import abridged, rounding

_ROWS_SHOWN = 12
_WIDTH = 200


def proof(result: Proof) -> Document:
    how = f", by {result.method}" if result.verdict != "undecided" else f": {(result.reason or '').rstrip('. ')}"
    many = f", n = {result.episodes}" if result.episodes > 1 else ""
    blocks: list[Block] = [
        Heading(f"{result.model.name}, {_horizons(result.horizons)}{many}: ", ClaimText(result.statement)),
        Paragraph(f"{result.verdict.capitalize()}{how}."),
    ]
    if result.valid_where:
        blocks.append(Paragraph("Judged for ", ClaimText(", ".join(result.valid_where)), "."))
    if result.verdict != "proved":
        blocks += _regions(result)
    if result.point:
        values = [f"{name} = {value.text()}" for name, value in result.point.items()]
        values += [f"T = {result.horizon}"] if result.horizon and not result.sides else []
        blocks.append(Paragraph("Counterexample: ", ", ".join(values), "."))
    blocks += comparisons(result.sides)
    record: list[TableCell] = [
        result.statement,
        result.horizons,
        result.verdict,
        " ".join(f"{name}={value.text()}" for name, value in result.point.items()) or None,
        None if result.region is None else " or ".join(map(str, result.region)),
        result.reason,
        str(result.episodes),
        " and ".join(result.assumptions) or None,
        result.gradient,
    ]
    columns = ["statement", "horizons", "verdict", "witness", "region", "reason", "episodes", "assumptions", "gradient"]
    data = Table(columns, [record])
    blocks += [*map(Remark, result.notes), *_faces(result.faces)]
    blocks += proof_setting(result.episodes, result.assumptions, result.gradient)
    return Document(*blocks, *rounding(result.model.rounding), data=data)


def comparisons(sides: Sequence[Sides]) -> list[Block]:
    table = Table(["T", "comparison", "left", "right", "true"], map(_row, sides[:_ROWS_SHOWN]))
    return [table, *abridged(_ROWS_SHOWN, len(sides), "comparisons", "")] if sides else []


def proof_setting(episodes: int, assumptions: Sequence[str], gradient: str | None) -> list[Remark]:
    """What a verdict or a minimum takes for granted."""
    texts = [f"Each estimate reads n = {episodes} episode{'s' * (episodes > 1)}."]
    texts += [f"It is assumed that {' and '.join(assumptions)}."] if assumptions else []
    texts += [f"Each estimator is differentiated in {gradient}, and value is dv/d{gradient}."] if gradient else []
    return [Remark(" ".join(texts))]


def _horizons(text: str) -> str:
    return "all T" if text == "all" else f"all T >= {text[:-2]}" if text.endswith("..") else f"T = {text}"


def _regions(result: Proof) -> list[Block]:
    """The exact region, or else the parts that are settled. Irrational ends get short names."""
    if result.proved_region is None:
        return []
    (name,) = result.model.free_parameters
    if result.region == ():
        return [Paragraph(f"It is true for no value of {name}.")]
    known = {"proved": result.proved_region, "refuted": result.refuted_region}
    sets = {"true exactly": result.region} if result.region else {word: x for word, x in known.items() if x}
    points = (end for parts in sets.values() for one in parts for end in (one.lower, one.upper))
    ends = dict.fromkeys(end for end in points if end and end.rational is None)
    unused = (f"r{index}" for index in count(1) if all(one.name != f"r{index}" for one in result.model.parameters))
    labels: dict[Algebraic | None, str] = dict(zip(ends, unused, strict=False))
    texts = [f"{word} for {name} in {' or '.join(x.describe(labels) for x in parts)}" for word, parts in sets.items()]
    rest = "" if result.region else " The other values are not settled."
    blocks: list[Block] = [Paragraph(f"It is {', and '.join(texts)}.{rest}")] if texts else []
    for end in ends:
        exact = end.text() if len(end.text()) <= _WIDTH else "an algebraic number that JSON gives exactly"
        blocks.append(Remark(f"{labels[end]} is about {end.decimal(10)}: {exact}."))
    return blocks


def _faces(faces: Sequence[str]) -> list[Remark]:
    more = f"; and {len(faces) - _ROWS_SHOWN} more" if len(faces) > _ROWS_SHOWN else ""
    return [Remark(f"Computed apart at {'; '.join(faces[:_ROWS_SHOWN])}{more}.")] if faces else []


def _row(sides: Sides) -> list[TableCell]:
    comparison = sides.text or f"left {sides.relation} right"
    return [str(sides.horizon or "large"), comparison, *both_sides(sides), "yes" if sides.holds else "no"]


def both_sides(sides: Sides) -> list[TableCell]:
    return [Value(x, decimal=True) if isinstance(x, Exact) else x for x in (sides.left, sides.right)]
