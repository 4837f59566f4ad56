"""The limit of a closed form, in which growing terms have already cancelled."""

from collections.abc import Iterator
from itertools import islice, product

from flint import fmpq

from cisexact.algebra.numbers.algebraic import real_roots
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, bit_size
from cisexact.algebra.printing.formatting import shorten
from cisexact.algebra.regions.conditions import Condition, Region
from cisexact.algebra.regions.line import univariate
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.sign_problem import COMPARISONS
from cisexact.algebra.sequences.asymptotics import Leading, asymptotics
from cisexact.algebra.sequences.closed_form import ClosedForm, Mode
from cisexact.algebra.sequences.convergence import MAX_PIVOT_BITS, NEVER, Tendency, narrowed
from cisexact.algebra.sequences.spread import Spread
from cisexact.errors import LimitError, NoAnswerError

_SHARES = (fmpq(1, 2), fmpq(1, 1000), fmpq(999, 1000), *(fmpq(k, 17) for k in range(1, 17)))
_MAX_POINTS = 10_000
_REMEDY = "give the parameters values with --set"


def form_limit(form: ClosedForm | Spread, region: Region) -> Tendency:
    """Raises `NoAnswerError` if there is no limit, or none is proved."""
    spread = form if isinstance(form, Spread) else Spread(form, ClosedForm(()))
    if not spread.is_numeric:
        return _with_parameters(spread, region)
    ends = [_end(leading) for leading in asymptotics(form).residues]
    if len(set(ends)) > 1:
        texts = [str(end) if end.infinite else shorten(end.value) for end in ends[:6]]
        listed = ", ".join(f"{text} at T = {residue}" for residue, text in enumerate(texts))
        more = ", ..." if len(ends) > len(texts) else ""
        raise NoAnswerError(f"it alternates for ever, tending to {listed}{more} modulo {len(ends)}")
    return ends[0]


def is_inhabited(region: Region, conditions: tuple[Condition, ...]) -> bool:
    """Whether some point of the region is found to meet the conditions, so that a formula there is not vacuous."""
    if not conditions:
        return True
    if (part := narrowed(region, conditions)) is None:
        return False
    names = sorted({*part.ranges, *(name for one in part.conditions for name in one.value.parameters)})
    axes = [[_inside(part.ranges.get(name, Range()), share) for share in _SHARES] for name in names]
    for point in islice(product(*axes), _MAX_POINTS):
        values = dict(zip(names, point, strict=True))
        if all(COMPARISONS[one.relation](one.value.at(values), 0) for one in part.conditions):
            return True
    return False


def further_conditions(region: Region, conditions: tuple[Condition, ...]) -> tuple[str, ...]:
    """What conditions that pass `is_inhabited` add to the region, as text."""
    part, known = narrowed(region, conditions), region.describe()
    assert part is not None
    kept = tuple(one for one in part.conditions if _may_change_sign(one.value, part))
    return tuple(text for text in Region(part.ranges, kept).describe() if text not in known)


def _may_change_sign(polynomial: RationalFunction, region: Region) -> bool:
    if len(polynomial.parameters) > 1:
        return True
    interval = region.ranges.get(polynomial.parameters[0], Range())
    return any(
        not (interval.lower is not None and root < interval.lower)
        and not (interval.upper is not None and root > interval.upper)
        for root in real_roots(univariate(polynomial.numerator))
    )


def _inside(interval: Range, share: fmpq) -> fmpq:
    lower, upper, odds = interval.lower, interval.upper, share / (1 - share)
    if lower is None:
        return odds - 1 / odds if upper is None else upper - odds
    return lower + odds if upper is None else lower + share * (upper - lower)


def _end(leading: Leading | None) -> Tendency:
    if leading is None or leading.rate < ONE:
        return Tendency(ZERO)
    if leading.degree or leading.rate > ONE:
        return Tendency(fmpq(leading.sign), infinite=True)
    if (constant := leading.constant.rational) is None:
        raise NoAnswerError("its leading constant is not rational")
    return Tendency(constant)


def _with_parameters(spread: Spread, region: Region) -> Tendency:
    """The constant term where all other terms vanish; failing that, ±∞ where one growing term outweighs the rest."""
    modes = spread.main.modes
    quiet = [one for mode in spread.rest.modes for one in _roots_within(mode, ONE)]
    steady = [mode for mode in modes if mode.factor == (-ONE, ONE) and len(mode.coefficients) == 1]
    where = (*quiet, *(one for mode in modes if mode not in steady for one in _roots_within(mode, ONE)))
    if is_inhabited(region, where):
        return Tendency(steady[0].coefficients[0][0] if steady else ZERO, where=where)
    for mode, sign in product((mode for mode in modes if mode.degree == 1 and mode not in steady), (ONE, -ONE)):
        where = (
            *quiet,
            Condition(mode.base - 1, ">=" if len(mode.coefficients) > 1 else ">"),
            Condition(mode.coefficients[-1][0] * sign, ">"),
            *(one for other in modes if other is not mode for one in _roots_within(other, mode.base)),
        )
        if is_inhabited(region, where):
            return Tendency(sign, infinite=True, where=where)
    raise NoAnswerError(f"it is proved neither finite nor infinite while parameters are free; {_REMEDY}")


def _roots_within(mode: Mode, radius: Exact) -> Iterator[Condition]:
    """The Schur-Cohn conditions for every root to be smaller in modulus than ``radius``, which is positive."""
    monic = [value / radius ** (mode.degree - i) for i, value in enumerate(mode.factor)]
    while len(monic) > 1:
        last = monic[0]
        if bit_size(last) > MAX_PIVOT_BITS:
            raise LimitError(f"the condition for convergence passes the limit of {MAX_PIVOT_BITS:,} bits; {_REMEDY}")
        if not isinstance(last, RationalFunction) and abs(last) >= 1:
            yield NEVER
            return
        yield from (Condition(1 - last, ">"), Condition(1 + last, ">"))
        monic = [(a - last * b) / (1 - last**2) for a, b in zip(monic[1:], monic[-2::-1], strict=True)]
