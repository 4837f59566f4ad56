"""This module finds the hints that the independent checker needs: what is costly to find and cheap to test.

A finite range of horizons in at most one parameter needs none. Every horizon needs closed forms with discs around
their roots, or the factors of a peeling. Several parameters need `cases`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import cast

from flint import acb, arb, fmpq, fmpq_mat

from cisexact import budget, checker
from cisexact.algebra.numbers.exact import ZERO, Exact, bit_size
from cisexact.algebra.numbers.polynomials import power_sums
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import complex_roots, ends, polynomial_at
from cisexact.algebra.sequences.sequence import Sequence as Terms
from cisexact.claims.certificates.cases import cases
from cisexact.claims.certificates.question import Certificate
from cisexact.claims.claim import Claim, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.horizons import Onward, read_horizons
from cisexact.claims.proofs.argument import Peeling
from cisexact.claims.proofs.proof import Proof
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.model.model import Model

Hint = dict[str, checker.Json]

_LARGEST_PERIOD, _LARGEST_ORDER = 12, 120


def argument(proof: Proof, claim: Claim, document: Certificate) -> Hint:
    """The hints for a proof whose certificate is otherwise ``document``. Any that cannot be found are left out."""
    horizons, free = read_horizons(proof.horizons), len(proof.model.free_parameters)
    if not isinstance(horizons, Onward):
        try:
            return cases(document) if free > 1 else {}
        except checker.Rejected as error:  # With no argument, `verify` would ask only the code that made the proof.
            raise NoAnswerError(f"the checker rejects the argument: {error}") from None
    if free > 1 or (not free and proof.horizon is not None):
        return {}
    compared = max(horizons.first, proof.compared or 1) if free else horizons.first
    return {"compared": compared, "tails": list(_tails(proof, claim, horizons))}


def closed_forms(model: Model, claim: Claim, horizons: Onward, episodes: int) -> Iterator[Hint]:
    """For each relation and each residue of T, the difference of the sides with the discs of its roots."""
    facts = Facts(model, horizons, episodes=claim.episodes(episodes))
    count = len(claim.conclusion.statement.relations) if isinstance(claim.conclusion, Stated) else 1
    with suppress(NoAnswerError, LimitError):
        for index, (comparison, *_) in enumerate(claim.clauses(facts, facts.EVERY)[-count:]):
            difference = Terms.of(comparison.left) - comparison.right
            if not difference.is_exact or (recurrent := difference.recurrent()).order > _LARGEST_ORDER:
                return
            first = max(horizons.first, recurrent.valid_from)
            for step in range(1, _LARGEST_PERIOD + 1):
                with suppress(NoAnswerError):
                    parts = [_dominated(difference.along(step, first + j), step) for j in range(step)]
                    place = {"relation": index, "at": None, "step": step}
                    yield from (place | {"first": first + j} | part for j, part in enumerate(parts))
                    break


def _tails(proof: Proof, claim: Claim, horizons: Onward) -> Iterator[Hint]:
    free = proof.model.free_parameters
    if any(isinstance(one, Peeling) and one.rest for one in proof.argument):
        return  # Bounding complex roots over a range of parameters is past the checker.
    points = {tuple(one.at.items()) for one in proof.argument if not isinstance(one, Peeling)} if free else {()}
    for point in map(dict, sorted(points)):
        with suppress(InputError):  # An irrational point is past the checker.
            if not (model := proof.model.at(point)).free_parameters:
                yield from (
                    hint | {"at": point or None} for hint in closed_forms(model, claim, horizons, proof.episodes)
                )
    hints = (_peeling(one) for one in proof.argument if isinstance(one, Peeling) and _is_rational(one.at))
    yield from {repr(hint): hint for hint in hints}.values()


def _is_rational(point: Mapping[str, str]) -> bool:
    return all(re.fullmatch(r"-?[0-9/]+", text) for text in point.values())


def _peeling(one: Peeling) -> Hint:
    factors = [_texts(pair) for pair in zip_longest(one.roots, one.surds, fillvalue=ZERO)]
    place = {"relation": one.relation, "at": dict(one.at) or None, "step": one.period, "first": one.start}
    return place | {"factors": factors, "radicand": str(one.radicand)}


def _dominated(sequence: Terms, step: int) -> Hint:
    """The closed form, and a k from which its largest positive root outweighs the rest.

    Raises `NoAnswerError` if there is no such root, and `LimitError` if that k is too late for the checker.
    """
    factors = [(cast(list[fmpq], list(one)), power) for one, power in sequence.recurrent().factors]
    for digits in (10, 120):
        parts = sorted(
            ((_discs(one, digits), one, power) for one, power in factors), key=lambda part: _rank(part[0][0])
        )
        discs = [disc for some, *_ in parts for disc in some]
        if any(disc[3] + disc[2] >= discs[0][0] - discs[0][2] for disc in discs[1:]):
            continue
        coefficients = _fitted([part[1:] for part in parts], sequence)
        form = [
            {"polynomial": _texts(polynomial), "coefficients": list(map(_texts, C)), "discs": list(map(_texts, some))}
            for (some, polynomial, _), C in zip(parts, coefficients, strict=True)
        ]
        # The checker computes each earlier horizon, so a start that is a little late costs little.
        for start in sorted({min(3**k // 2**k, checker.MAX_HORIZON // step - 2) for k in range(20)}):
            with suppress(checker.Rejected, checker.Beyond):
                checker.dominance(form, start)
                return {"start": start, "closed_form": form}
        if not discs[0][1] and discs[0][0] > 0:
            raise budget.refusal("the dominant root wins too late")
    raise NoAnswerError("no positive root dominates")


def _fitted(factors: Sequence[tuple[list[fmpq], int]], sequence: Terms) -> list[list[list[fmpq]]]:
    """For each factor S, the polynomials C_j with which the terms are Σ_S Σ_{S(z) = 0} Σ_j C_j(z) k^j z^k."""
    order = sum((len(polynomial) - 1) * power for polynomial, power in factors)
    columns = []
    for polynomial, power in factors:
        degree = len(polynomial) - 1
        sums = cast(list[fmpq], power_sums(tuple(polynomial), order + degree))
        columns += [[k**j * sums[k + i] for k in range(order)] for j in range(power) for i in range(degree)]
    terms = fmpq_mat(order, 1, cast(list[fmpq], [sequence.at(k) for k in range(order)]))
    found = iter(fmpq_mat(columns).transpose().solve(terms).entries() if order else ())
    return [[[next(found) for _ in polynomial[1:]] for _ in range(power)] for polynomial, power in factors]


def _discs(polynomial: list[fmpq], digits: int) -> list[list[fmpq]]:
    """For each root: a centre x + iy, a radius, and a bound on the centre's modulus. The checker tests all four."""

    def above(ball: arb) -> fmpq:
        return fmpq((ends(ball)[1] * 10**digits).ceil(), 10**digits)

    if len(polynomial) == 2:
        return [[-polynomial[0], ZERO, ZERO, abs(polynomial[0])]]
    slope, discs = [i * c for i, c in enumerate(polynomial)][1:], []
    with working_precision(7 * digits + 64 + max(map(bit_size, polynomial))):
        for root in complex_roots(tuple(polynomial), 4 * digits):
            x, y = above(root.real.mid()), above(root.imag.mid())
            centre = acb(arb(x), arb(y))
            radius = len(slope) * abs(polynomial_at(polynomial, centre) / polynomial_at(slope, centre))
            discs.append([x, y, above(radius) if radius.is_finite() else fmpq(1), above(abs(centre))])
    return sorted(discs, key=_rank)


def _rank(disc: Sequence[fmpq]) -> tuple[bool, fmpq, fmpq]:
    """Real roots come first, from the largest down."""
    return disc[1] != 0, -disc[0], disc[1]


def _texts(numbers: Sequence[Exact]) -> list[str]:
    return [str(number) for number in numbers]
