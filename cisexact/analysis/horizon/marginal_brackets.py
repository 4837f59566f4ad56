"""Explicit bounds on Var SIS, in ball arithmetic, from which a ranking gets its horizon.

Let S be the sum with the limiting ratios. The first N steps of SIS - S have a standard deviation that is computed, and
the later ones add at most a tail that is bounded mode by mode. Together they bound |sd(SIS) - sd(S)| for all T ≥ N.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

from flint import arb, fmpq

from cisexact.algebra.numbers.exact import ZERO, Exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import complex_roots, ends, value_at_root
from cisexact.algebra.sequences.closed_form import ClosedForm
from cisexact.algebra.sequences.eventual_sign import sign_pattern
from cisexact.algebra.sequences.horizon_values import geometric
from cisexact.algebra.sequences.spread import Spread
from cisexact.analysis.horizon.marginal_growth import MarginalTerms, Ratios, Site, Term, periodic_part
from cisexact.errors import NoAnswerError
from cisexact.model.chains.marginals import state_laws
from cisexact.progress import track

BITS = 192
MAX_WORK = 1_000_000
"""Steps times transitions, in one pass of ball arithmetic."""
MAX_STEPS = 20_000


class Gap(NamedTuple):
    """``low`` ≤ sd(SIS - S) ≤ ``high`` at every T ≥ ``start``."""

    start: int
    low: fmpq
    high: fmpq


class _Decay(NamedTuple):
    """scale · n^degree · base^n"""

    scale: arb
    degree: int
    base: arb

    def sum_from(self, n: int) -> arb:
        ratio = self.base * (1 + arb(1) / n) ** self.degree
        return self.scale * n**self.degree * self.base.upper() ** n / (1 - ratio) if ratio < 1 else arb.pos_inf()


def most_steps(terms: MarginalTerms) -> int:
    return min(MAX_STEPS, MAX_WORK // sum(map(len, terms.moves.values())))


def variance_balls(terms: MarginalTerms, horizon: int, less: Ratios = ({},)) -> list[arb]:
    """The variance at T = 1, ..., ``horizon`` of SIS, with ``less`` taken from each state's ratio."""
    with working_precision(BITS):
        moves = {
            s: [(to, _ball(p), _ball(gain) if gain else None) for to, p, gain in row] for s, row in terms.moves.items()
        }
        targets = state_laws(terms.model, "target", arb)
        zero, discount = arb(0), _ball(terms.model.discount)
        behavior = {state: _ball(chance) for state, chance in terms.model.start}
        partial = dict.fromkeys(behavior, zero)  # E[the sum so far; the state]
        mean, second, found = zero, zero, []
        for n in track(range(horizon), "Enclosing the variance of SIS", horizon):
            masses: dict[int, arb] = {}
            sums: dict[int, arb] = {}
            scale, target = discount**n, next(targets)
            for state, mass in behavior.items():
                weight = scale * (target.get(state, zero) / mass - _ball(less[n % len(less)].get(state, ZERO)))
                for to, chance, gain in moves[state]:
                    flow, carried = mass * chance, partial[state] * chance
                    if gain is not None:
                        added = weight * gain
                        second += (2 * carried + flow * added) * added
                        mean += flow * added
                        carried += flow * added
                    masses[to], sums[to] = masses.get(to, zero) + flow, sums.get(to, zero) + carried
            behavior, partial = masses, sums
            found.append(second - mean * mean)
        return found


def gaps(terms: MarginalTerms) -> Iterator[Gap]:
    """Ever tighter gaps, from ever later horizons, while the work allows. Raises `NoAnswerError` if there is none."""
    ratios = terms.limit_ratios
    if ratios is None:
        raise NoAnswerError("the weights of SIS do not converge geometrically")
    steps = max([16, *(form.valid_from for site in terms.sites for form in (site.target, site.behavior))])
    decays: list[_Decay] = []
    for site in terms.sites:
        if live := [term for term in terms.terms if term.site is site]:
            start, more = _site_decays(terms, site, live, max(cast(fmpq, row.get(site.state, ZERO)) for row in ratios))
            steps, decays = max(steps, start), decays + more
    while steps <= most_steps(terms):
        if (gap := _gap(terms, ratios, decays, steps)) is not None:
            yield gap
        steps *= 2


def _gap(terms: MarginalTerms, ratios: Ratios, decays: Sequence[_Decay], steps: int) -> Gap | None:
    with working_precision(BITS):
        tail = sum((decay.sum_from(steps) for decay in decays), arb(0))
        # A large tail would cost more horizons later than doubling the steps costs now.
        if not tail.is_finite() or (not tail < 1 and 2 * steps <= most_steps(terms)):
            return None
        head = variance_balls(terms, steps, ratios)[-1]
        if not head.is_finite():
            return None
        low, high = (head.lower().sqrt() if head > 0 else arb(0)) - tail, head.abs_upper().sqrt() + tail
        return Gap(steps, max(ends(low)[0], fmpq(0)), ends(high)[1])


def bracket(surrogate: Spread, gap: Gap, slack: fmpq) -> tuple[Spread, Spread]:
    """A floor and a ceiling for Var SIS from ``gap.start`` on, by (x + y)² ≤ a²x² + a²y²/(a² - 1) for a = ``slack``."""
    if vanishes(surrogate):
        return _affine(surrogate, fmpq(1), gap.low**2), _affine(surrogate, fmpq(1), gap.high**2)
    extra = gap.high**2 / (slack**2 - 1)
    return _affine(surrogate, 1 / slack, -extra), _affine(surrogate, slack, slack**2 * extra)


def vanishes(spread: Spread) -> bool:
    return not spread.main.modes and not spread.rest.modes


def _affine(spread: Spread, factor: fmpq, shift: fmpq) -> Spread:
    """factor² · spread + shift"""
    main = spread.main.times(*geometric(factor**2).modes) + geometric(shift)
    return Spread(main, spread.rest.times(*geometric(factor).modes))


def _site_decays(terms: MarginalTerms, site: Site, live: Sequence[Term], ratio: fmpq) -> tuple[int, list[_Decay]]:
    """From which n on √E[(this state's term of SIS - S)²] is below the sum of the decays.

    That term is √square · γ^n · |d^π - ratio · d^μ| / √d^μ, and the periodic parts cancel unless γ < 1.
    """
    start, scale, base = _floor(terms, site, live)
    above = _majorant(site.target)
    if terms.model.discount != 1 and periodic_part(site.target).modes:
        above = [_Decay(arb(1), 0, arb(1))]
    with working_precision(BITS):
        above += [one._replace(scale=one.scale * ratio) for one in (_majorant(site.behavior) if ratio else ())]
        factor, shrink = _ball(site.square / scale).sqrt(), _ball(terms.model.discount) / arb(base).sqrt()
        return start, [_Decay(one.scale * factor, one.degree, one.base * shrink) for one in above]


def _floor(terms: MarginalTerms, site: Site, live: Sequence[Term]) -> tuple[int, fmpq, fmpq]:
    """A start, a scale and a base with d^μ(n) > scale · base^n from that start on, along the residues that are live."""
    rate = min(term.behavior.rate for term in live)
    base = _rounded_down(rate.bounds()[0], 10) if rate.rational is None else rate.rational
    probes = [terms.period * (site.behavior.valid_from + len(terms.moves)) + term.residue for term in live]
    scale = _rounded_down(min(cast(fmpq, site.behavior.at(n)) / base**n for n in probes), 4) / 2
    for _ in range(8 if scale > 0 else 0):
        pattern = sign_pattern(site.behavior, geometric(scale, base))
        if all(sign > 0 for sign in _along(pattern.signs, terms.period, live)):
            return pattern.start, scale, base
        scale /= 16
    raise NoAnswerError("no explicit bound on the weights of SIS was found")


def _along(signs: Sequence[int], period: int, live: Sequence[Term]) -> Iterator[int]:
    return (signs[(term.residue + period * k) % len(signs)] for term in live for k in range(len(signs)))


def _majorant(form: ClosedForm) -> list[_Decay]:
    """Their sum is at least the size of the form less its periodic part."""
    found = []
    periodic = periodic_part(form).modes
    for mode in (mode for mode in form.modes if mode not in periodic):
        factor = cast(Any, mode.factor)
        for place, root in enumerate(complex_roots(factor, BITS)):
            for degree, weight in enumerate(cast(Any, mode.coefficients)):
                found.append(_Decay(value_at_root(weight, factor, place, 64).abs_upper(), degree, root.abs_upper()))
    return found


def _ball(value: Exact) -> arb:
    return arb(cast(fmpq, value))


def _rounded_down(value: fmpq, bits: int) -> fmpq:
    unit = fmpq(2) ** (value.p.bit_length() - value.q.bit_length() - bits)
    return (value / unit).floor() * unit
