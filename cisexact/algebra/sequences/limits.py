"""The limit of a sequence is read from its terms, after the growing ones have cancelled."""

from collections.abc import Iterator
from itertools import product

from flint import arb, fmpq

from cisexact import budget
from cisexact.algebra.numbers.algebraic import real_roots
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction
from cisexact.algebra.numbers.polynomials import Irreducible
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.printing.formatting import shorten
from cisexact.algebra.regions.conditions import Condition, univariate
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.region import Region
from cisexact.algebra.sequences.dominance import Subsequence, branches, by_residue, constants_ball
from cisexact.algebra.sequences.parts import MAIN, Parts, SymbolProduct, symbols_of
from cisexact.algebra.sequences.recurrences.convergence import NEVER, Tendency, check_condition_size
from cisexact.algebra.sequences.recurrences.modes import as_ball, mode
from cisexact.algebra.sequences.recurrences.recurrent import NOTHING, ROOT_ONE, Recurrent, scaled
from cisexact.errors import NoAnswerError

_LIMIT_BITS = (72, 144, 288)
_GOOD_BITS = 60
_REMEDY = "give the parameters values with --set"


def numeric_limit(parts: Parts) -> Tendency:
    """Raises `NoAnswerError` if there is no limit, or none is proved."""
    found = branches(parts, at_least_one=True)
    ends = by_residue(found, [_end(branch) for branch in found])
    tendencies = [end if isinstance(end, Tendency) else summed_constants(end) for end in ends[:6]]
    if len(ends) == 1:
        return tendencies[0]
    texts = [str(one) if one.infinite or one.ball is not None else shorten(one.value) for one in tendencies]
    listed = ", ".join(f"{text} at T = {residue}" for residue, text in enumerate(texts))
    more = ", ..." if len(ends) > len(texts) else ""
    verb = "alternates for ever" if any(_differ(tendencies[0], other) for other in tendencies) else "may alternate"
    raise NoAnswerError(f"it {verb}, tending to {listed}{more} modulo {len(ends)}")


def parametric_limit(parts: Parts, region: Region) -> Tendency:
    """The constant term where all other terms vanish; failing that, ±∞ where one growing term outweighs the rest."""
    main = parts.get(MAIN, NOTHING)
    hidden = [(value, symbols_of(key)) for key, value in parts.items() if key != MAIN]
    # A product vanishes where its symbols do, if its coefficient grows at most like a polynomial.
    factors = [f for value, _ in hidden for f, _ in value.factors if f != ROOT_ONE]
    factors += [f for _, symbols in hidden for one in symbols if isinstance(one, Recurrent) for f, _ in one.factors]
    quiet = [one for factor in dict.fromkeys(factors) for one in _roots_within(factor, ONE)]
    moving = [factor for factor, power in main.factors if (factor, power) != (ROOT_ONE, 1)]
    where = (*quiet, *(one for factor in moving for one in _roots_within(factor, ONE)))
    if is_inhabited(region, where):
        return Tendency(_top(main, ROOT_ONE) if ROOT_ONE in main.powers else ZERO, where=where)
    for factor, sign in product((factor for factor in moving if len(factor) == 2), (ONE, -ONE)):
        where = (
            *quiet,
            Condition(-factor[0] - 1, ">=" if main.powers[factor] > 1 else ">"),
            Condition(_top(main, factor) * sign, ">"),
            *(one for other, _ in main.factors if other != factor for one in _roots_within(other, -factor[0])),
        )
        if is_inhabited(region, where):
            return Tendency(sign, infinite=True, where=where)
    raise NoAnswerError(f"it is proved neither finite nor infinite while parameters are free; {_REMEDY}")


def is_inhabited(region: Region, conditions: tuple[Condition, ...]) -> bool:
    """Whether some point of the region is proved to meet the conditions, so that a formula there is not vacuous."""
    if not conditions or (part := region.where(*conditions)) is None:
        return not conditions
    try:
        return part.decide([()], budget.PATIENCE).counterexample is not None
    except NoAnswerError:
        return False


def further_conditions(region: Region, conditions: tuple[Condition, ...]) -> tuple[str, ...]:
    """What conditions that pass `is_inhabited` add to the region, as text."""
    part, known = region.where(*conditions), region.describe()
    assert part is not None
    kept = tuple(one for one in part.conditions if _may_change_sign(one.value, part))
    return tuple(text for text in Region(part.ranges, kept).describe() if text not in known)


def _may_change_sign(polynomial: Exact, region: Region) -> bool:
    if not isinstance(polynomial, RationalFunction) or len(polynomial.parameters) > 1:
        return True
    interval = region.ranges.get(polynomial.parameters[0], Range())
    return any(
        not (interval.lower is not None and root < interval.lower)
        and not (interval.upper is not None and root > interval.upper)
        for root in real_roots(univariate(polynomial.numerator))
    )


def _end(branch: Subsequence) -> Tendency | dict[SymbolProduct, Exact]:
    """An infinite limit, or the multiples of enclosed constants that add up to a finite one."""
    if branch.degree < 1 and branch.dominant == (ROOT_ONE, 0):
        return {key: _top(value, ROOT_ONE) for key, value in branch.leaders.items()}
    return Tendency(fmpq(branch.sign), infinite=True)


def summed_constants(multiples: dict[SymbolProduct, Exact]) -> Tendency:
    """A sum of multiples of enclosed constants, to 15 digits if the budget allows. ``MAIN`` stands for 1."""
    if multiples.keys() <= {MAIN}:
        return Tendency(multiples.get(MAIN, ZERO))
    for bits in _LIMIT_BITS:
        with working_precision(bits + 64):
            ball = sum((as_ball(value) * constants_ball(key, bits) for key, value in multiples.items()), arb(0))
        if ball.rel_accuracy_bits() >= _GOOD_BITS:
            break
    return Tendency.enclosed(ball)


def _differ(first: Tendency, second: Tendency) -> bool:
    if first.infinite or second.infinite or (first.ball is None and second.ball is None):
        return first != second
    with working_precision(_LIMIT_BITS[0]):
        one, other = (as_ball(end.value) if end.ball is None else end.ball for end in (first, second))
        return not one.overlaps(other)


def _top(sequence: Recurrent, linear: Irreducible) -> Exact:
    """The coefficient of the highest power of n beside a rational root."""
    return mode(sequence, linear).coefficients[-1][0]


def _roots_within(factor: Irreducible, radius: Exact) -> Iterator[Condition]:
    """The Schur-Cohn conditions for every root to be smaller in modulus than ``radius``, which is positive."""
    monic = list(scaled(factor, 1 / radius))
    while len(monic) > 1:
        last = monic[0]
        check_condition_size(last)
        if not isinstance(last, RationalFunction) and abs(last) >= 1:
            yield NEVER
            return
        yield from (Condition(1 - last, ">"), Condition(1 + last, ">"))
        monic = [(a - last * b) / (1 - last**2) for a, b in zip(monic[1:], monic[-2::-1], strict=True)]
