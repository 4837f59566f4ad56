"""This view shows the verdicts on claims, and how tight each bound is."""

import re
from collections.abc import Iterator, Sequence

from flint import fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.regions.intervals import Intervals
from cisexact.claims.checking.check import Check
from cisexact.claims.horizons import describe_horizons
from cisexact.claims.judgment import Judgment, Tested, describe_setting, tightness
from cisexact.claims.outcome import Sides
from cisexact.render.cells import DIGITS, as_text
from cisexact.render.document import Block, ClaimText, Document, Heading, Inline, Paragraph, Remark, Table, TableCell
from cisexact.render.views.claims.proof import both_sides
from cisexact.render.views.common import outward, rounding, separated, short_value, tidy

_ROWS_SHOWN = 5
_SYMBOLS = {"kappa": "κ", "sigma": "σ", "epsilon": "ε", "epsilon_w": "ε_w", "M_squared": "M²"}
_EXPONENTS = ("claimed_exponent", "true_exponent", "exponent_ratio")
_COLUMNS = (
    *("model", "claim", "verdict", "all_horizons", "covers", "horizon", "left", "right", "failed_hypothesis"),
    *("episodes", "assumptions", "applies", "region", "holds_from", "gradient", "source"),
)
_KNOWN_FALSE = " is known to be false in this form, so it sets the exit status only when named with --claim."
_MARKS = {True: "holds", False: "FAILS", None: "undecided"}


def check(result: Check) -> Document:
    return Document(
        *(block for one in result.claims.values() for block in details(one)),
        Heading(f"{result.model_name}, {'all T' if result.horizons == 'all' else f'T = {result.horizons}'}"),
        Table(["claim", "verdict", "covers"], ([one.id, one.verdict, covers(one)] for one in result.claims.values())),
        *check_setting(result),
        *(Remark(one.id, _KNOWN_FALSE) for one in result.claims.values() if one.known_false and not one.named),
        *rounding(result.rounding),
        data=lambda: tidy(_COLUMNS, (_record(result, one) for one in result.claims.values())),
    )


def check_setting(result: Check) -> list[Block]:
    gradient = next(filter(None, (one.gradient for one in result.claims.values())), None)
    counts = {one.episodes for one in result.claims.values()}
    words = describe_setting(max(counts), result.assumptions, gradient)
    other = " The built-in claims are always about one episode." if result.episodes > min(counts) else ""
    return [Paragraph(f"Judged with {words}.{other}")]


def covers(one: Judgment) -> str:
    """What the verdict is about, in a few words."""
    if one.verdict == "holds":
        return one.scope
    if one.verdict == "violated":
        if one.over:
            return f"at {one.place}"
        later = f"; holds for all T >= {one.holds_from}" if one.holds_from else ""
        growth = (witness := one.outcome.quick.witness) and witness.horizon is None
        return f"first at {one.place}{later}" if one.place else "the growth rate" if growth else "see above"
    return f"{one.failed_hypothesis} fails" if one.failed_hypothesis else "nothing"


def _record(result: Check, one: Judgment) -> list[TableCell | int]:
    witness: list[TableCell | int] = [found.horizon, *both_sides(found)] if (found := one.witness) else [None] * 3
    sets = [None if one.over is None or parts is None else one.over.describe(parts) for parts in _sets(one)[:2]]
    scope = (one.episodes, " and ".join(one.assumptions), *sets, one.holds_from, one.gradient, result.source)
    verdict = (one.id, one.verdict, one.all_horizons, covers(one))
    return [result.model_name, *verdict, *witness, one.failed_hypothesis, *scope]


def _sets(one: Judgment) -> tuple[Intervals | None, ...]:
    over = one.over
    return (None,) * 4 if over is None else (over.applies, over.region, over.proved, over.refuted)


def _hypothesis(one: Judgment, tested: Tested) -> Paragraph:
    mark = _MARKS[tested.holds]
    if one.over and one.over.applies != ():
        mark = "is assumed" + (f" up to T = {tested.up_to}" if tested.up_to else "")
    elif tested.up_to:
        mark = (
            f"holds as far as it was tested, to T = {tested.up_to}"
            if tested.holds
            else f"{mark} past T = {tested.up_to}"
        )
    detail = f": {tested.detail.rstrip('.')}" if tested.detail else ""
    return Paragraph(f"Hypothesis {tested.id} (", ClaimText(tested.statement), ") ", ClaimText(mark + detail), ".")


def _regions(one: Judgment) -> Iterator[Paragraph]:
    applies, region, proved, refuted = _sets(one)
    if one.over and applies:
        yield _sentence(f"It applies to {one.over.describe(applies)}")
        if region is not None:
            yield _sentence(f"There the conclusion holds for {one.over.describe(region)}")
        elif proved or refuted:
            parts = (one.over.describe(known or ()) for known in (proved, refuted))
            yield _sentence("There the conclusion is proved for {}, and refuted for {}".format(*parts))


def _conclusion(one: Judgment) -> Iterator[Paragraph]:
    """What became of the conclusion, where the verdict does not say."""
    if one.verdict in ("not-applicable", "undecided") and one.outcome.holds:
        yield _sentence(f"The conclusion itself holds for {one.scope}")
    elif one.verdict in ("not-applicable", "undecided") and one.outcome.holds is False and one.place:
        later = f", and holds for all T >= {start}" if (start := one.outcome.holds_from) else ""
        yield _sentence(f"The conclusion itself first fails at {one.place}{later}")


def details(one: Judgment) -> list[Block]:
    """One claim: a heading with its statement, and then its hypotheses, its verdict and some of its comparisons."""
    blocks: list[Block] = [Heading("" if one.id == one.statement else f"{one.id}: ", ClaimText(one.statement))]
    blocks += [_hypothesis(one, tested) for tested in one.hypotheses]
    outcome = one.outcome.quick  # People see six digits, so no exact value is computed for them.
    constants = outcome.constants
    if named := [name for name in constants if name not in _EXPONENTS]:
        parts = separated(", ", (_constant(name, _number(constants[name])) for name in named))
        blocks.append(Paragraph("Constants: ", *parts, "."))
    if all(name in constants for name in _EXPONENTS):
        claimed, true, ratio = (_number(constants[name]) for name in _EXPONENTS)
        blocks.append(
            Paragraph("The claimed exponent is ", claimed, ". The true one is ", true, ", or ", ratio, " times that.")
        )
    if vacuous := [side.horizon for side in outcome.sides if side.vacuous and side.horizon]:
        blocks.append(_sentence(f"The bound is vacuous (not positive) at T = {describe_horizons(vacuous)}"))
    blocks += [Remark(ClaimText(note)) for note in one.outcome.notes]
    name = ClaimText(one.id) if one.id == one.statement else one.id
    about = f" ({describe_setting(one.episodes, one.assumptions, one.gradient)})"
    verdict = Paragraph("Verdict: ", name, ClaimText(one.summary.removeprefix(one.id).removesuffix(about)), about, ".")
    blocks += [*_regions(one), *_conclusion(one), verdict]
    if shown := _sample(outcome.sides, outcome.witness):
        columns = ["T", "left", "", "right", "right/left"]
        rows = list(map(_row, shown))
        if _has_several(one.statement, shown):
            columns.insert(1, "comparison")
            rows = [[row[0], ClaimText(sides.text), *row[1:]] for row, sides in zip(rows, shown, strict=True)]
        blocks.append(Table(columns, rows))
    return blocks


def _has_several(statement: str, shown: Sequence[Sides]) -> bool:
    """Whether the rows need to say which of a statement's comparisons they are about."""
    return all(one.text for one in shown) and len(re.findall("[<>=!≤≥]+", statement)) > 1


def _sentence(text: str) -> Paragraph:
    return Paragraph(ClaimText(text), ".")


def _constant(name: str, value: Inline) -> tuple[Inline, ...]:
    relation = " in " if isinstance(value, Enclosure) else " " if as_text(value).startswith("~") else " = "
    return ClaimText(_SYMBOLS.get(name, name)), relation, value


def _sample(sides: Sequence[Sides], witness: Sides | None) -> list[Sides]:
    """Evenly spread rows, with the witness. JSON has all of them."""
    last = len(sides) - 1
    kept = {last * i // (_ROWS_SHOWN - 1) for i in range(_ROWS_SHOWN)}
    return [one for i, one in enumerate(sides) if i in kept or one is witness]


def _row(sides: Sides) -> list[TableCell]:
    relation = f"not {sides.relation}" if sides.holds is False else sides.relation if sides.holds else "?"
    horizon = "large" if sides.horizon is None else str(sides.horizon)
    ratio: fmpq | Enclosure | None = None if sides.horizon is None else tightness(sides)
    if ratio is not None and isinstance(sides.left, fmpq) and sides.left == sides.right:
        ratio = fmpq(1)
    left, right = (None if side is None else _number(side) for side in (sides.left, sides.right))
    return [horizon, left, ClaimText(relation), right, None if ratio is None else _number(ratio)]


def _number(value: object) -> Inline:
    if isinstance(value, fmpq):
        return short_value(value)
    if isinstance(value, Enclosure):
        if value.digits < DIGITS:  # Its middle would say too much, or nothing.
            return outward(value, DIGITS)
        return ClaimText(str(value.lower) if value.is_point else f"~{value.ball().str(DIGITS, radius=False)}")
    return ClaimText(str(value))
