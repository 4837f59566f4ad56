"""This module writes out a proof over several parameters, case by case.

The checker's run at one point holds wherever its comparisons come out the same, and that set is a case. Where the
signs of the factors show that the cases cover the ranges, the proof is whole. Otherwise that one step rests on z3.
"""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from math import prod
from typing import NamedTuple

from flint import fmpq

from cisexact import checker
from cisexact.algebra.numbers.exact import ONE, Exact, RationalFunction, sign_of
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.intervals import Interval
from cisexact.algebra.regions.line import cells, sign_at
from cisexact.algebra.regions.ranges import Range
from cisexact.render.exports.latex.hypotheses import bound_blocks, hypothesis_blocks, hypothesis_label
from cisexact.render.exports.latex.moments import at_horizon, method_blocks, weight_blocks
from cisexact.render.exports.latex.notation import RELATIONS, Factors, Notation, display, math, prose_list
from cisexact.render.exports.latex.subject import ProofSubject

_ANY_SIGN = frozenset({-1, 0, 1})
_MOST_RAISED, _MOST_TERMS, _SHOWN_TERMS, _MOST_CHOICES = 8, 2_000, 40, 5_000


class _Case(NamedTuple):
    """``model`` is None where nothing is claimed, and ``reason`` then says why."""

    conditions: Sequence[Condition]
    model: checker.Model | None
    place: checker.Place
    reason: str = ""


class _KnownSigns(NamedTuple):
    """The signs that a factor can have on the ranges, and the reason if that is not all three."""

    signs: frozenset[int]
    reason: str = ""


def case_blocks(subject: ProofSubject, ranges: Mapping[str, Range]) -> Iterator[str]:
    notation, question = subject.notation, subject.question
    known = cache(lambda factor: _on_ranges(notation, factor, ranges))
    factors = Factors(notation, lambda factor: known(factor).signs - {0} != {-1})
    split = cache(factors.split)

    def signs(value: Exact, given: Mapping[RationalFunction, int]) -> set[int]:
        constant, powers = split(value)
        choices = (
            {s ** abs(k) for s in ([given[x]] if x in given else known(x).signs) if s or k > 0}
            for x, k in powers.items()
        )
        return {prod(one) * (1 if constant > 0 else -1) for one in product(*choices)}

    def written(one: Condition) -> str:
        side = 1 if split(one.value)[0] > 0 else -1
        value, relation = Condition.having(side * one.value, frozenset(side * sign for sign in one.signs))
        return math(f"{factors.product(value)} {RELATIONS[relation]} 0")

    found = [_case(subject, point) for point in question.argument["points"]]
    cases = {
        tuple(one for one in case.conditions if not signs(one.value, {}) <= one.signs): case
        for case in found
        if all(signs(one.value, {}) & one.signs for one in case.conditions)
    }
    cases = {(): cases[()]} if () in cases else cases
    subject = replace(subject, sign_of=lambda value: (factors.product(value), _words(signs(value, {}))))
    excused = ", or a hypothesis on covariances fails" * any(x.endswith("covariances") for x in question.hypotheses)
    models = [case.model for case in cases.values() if case.model]
    yield from method_blocks(subject, models[0])
    for number, (conditions, case) in enumerate(cases.items(), 1):
        if conditions:
            ending = f"Then by these formulas the statement is true{excused}." if case.model else case.reason
            yield rf"\emph{{Case {number}:}} {prose_list(map(written, conditions))}. {ending}"
        yield from _formulas(subject, case.model) if case.model else ()
        for one in _conditions(subject, case.place)[len(case.conditions) :]:  # What only the writing has compared.
            stated = (x.signs for x in case.conditions if x.value == one.value)
            is_implied = signs(one.value, {}).intersection(*stated) <= one.signs
            checker.need(is_implied, "the formulas of a case hold only on a part of it", checker.Beyond)
        for one in case.conditions:
            factors.product(one.value)
    has_images = any("image" in known(factor).reason for factor in factors.labels)
    yield from [r"\emph{The signs of the factors.} " + _substitution(notation, ranges) * has_images] * bool(
        factors.labels
    )
    for factor, name in factors.labels.items():
        text, (possible, reason) = math(f"{name} = " * bool(name) + notation.number(factor)), known(factor)
        if reason or name:
            yield display(f"{text} is {_words(possible)}{reason}." if reason else f"{text}.", is_math=False)
    if () in cases:
        yield f"So wherever the parameters are admissible, each difference has the claimed sign{excused}."
        return
    varying = list(dict.fromkeys(x for conditions in cases for one in conditions for x in split(one.value)[1]))
    choices = [[{x: sign} for sign in known(x).signs] for x in varying if x.parameters[1:]]
    for key, allowed in ranges.items():
        own = [x for x in varying if x.parameters == (key,)]
        points = (cell.sample for cell in cells([Interval.of(allowed)], own))
        choices.append([{x: sign_at(x, point) or 0 for x in own} for point in points])

    def is_met(conditions: Sequence[Condition], given: Mapping[RationalFunction, int]) -> bool:
        return all((found := signs(one.value, given)) and found <= one.signs for one in conditions)

    is_covered = prod(map(len, choices)) <= _MOST_CHOICES and all(
        any(is_met(case, ChainMap(*choice)) for case in cases) for choice in product(*choices)
    )
    yield (
        "Whichever of their possible signs the factors in the conditions have, one of the cases holds. Those in one "
        "parameter are taken together, as they occur along its range."
        if is_covered
        else "It remains to show that every point of the ranges meets all the conditions of some case. That is a "
        "statement about the signs of the polynomials above, which an algorithm for real arithmetic decides exactly. "
        r"\emph{This one step rests on such a program}: z3 finds that no point lies outside the cases. The certificate "
        "of this proof holds the same question in SMT-LIB, for any other solver."
    )


def _case(subject: ProofSubject, point: Mapping[str, str]) -> _Case:
    question = subject.question
    place, outcome = question.case(point)
    values = dict[str, checker.Number](zip(question.free, place.variables(), strict=True))
    conditions = _conditions(subject, place)
    try:
        model = checker.Model(question, question.fixed | values, question.horizons[-1])
    except checker.Excluded:
        return _Case(conditions, None, place, "Then the parameters are not admissible.")
    if outcome is True:
        return _Case(conditions, model, place)
    return _Case(
        conditions,
        None,
        place,
        f"Then {hypothesis_label(question, str(question.unmet(model, question.horizons[0])))} fails.",
    )


def _conditions(subject: ProofSubject, place: checker.Place) -> list[Condition]:
    """The answer to each comparison that has been made at this place, in order."""
    conditions = []
    for (gap, relation), answer in place.asked.items():
        condition = Condition(subject.notation.exact(checker.Formula(gap, place)), relation)
        conditions.append(condition if answer else condition.opposite)
    return conditions


def _formulas(subject: ProofSubject, model: checker.Model) -> Iterator[str]:
    yield from weight_blocks(subject, model, model.last)
    for hypothesis in subject.question.hypotheses:
        yield from hypothesis_blocks(subject, model, hypothesis, model.last)
    yield from bound_blocks(subject, model, subject.question.horizons)
    for horizon in subject.question.horizons:
        yield from at_horizon(subject, model, horizon)


def _words(signs: frozenset[int] | set[int]) -> str:
    words = {(1,): "positive", (0,): "zero", (-1,): "negative", (0, 1): "never negative", (-1, 0): "never positive"}
    return words.get(tuple(sorted(signs)), "")


def _image(name: str, allowed: Range) -> Exact | None:
    """What takes the parameter's place, so that it runs over the inside of its range as the variable is positive."""
    x, (low, high) = variable(name), (allowed.lower, allowed.upper)
    if low is not None:
        return low + x if high is None else (low + high * x) / (1 + x)
    return None if high is None else high - x


def _substitution(notation: Notation, ranges: Mapping[str, Range]) -> str:
    images = {key: image for key, allowed in ranges.items() if (image := _image(key, allowed)) is not None}
    changes = prose_list(
        math(rf"{notation.names[key]} \gets {notation.number(image)}") for key, image in images.items()
    )
    return (
        f"The substitution {changes} maps the positive numbers onto the inside of each range. A factor's "
        r"\emph{image} is its numerator after that, up to a positive number. If the coefficients of the image share a "
        "sign, the factor has that sign inside the ranges, and by continuity never the other sign at their ends."
    )


def _on_ranges(notation: Notation, factor: RationalFunction, ranges: Mapping[str, Range]) -> _KnownSigns:
    """Multiplying the image by 1 + x for each variable often removes its few coefficients of the other sign."""
    images = {key: x for key in factor.parameters if (x := _image(key, ranges[key])) is not None}
    if len(images) < len(factor.parameters):
        return _KnownSigns(_ANY_SIGN)
    value, multiplier = factor.at(images), prod((1 + variable(key) for key in images), start=ONE)
    if not isinstance(value, RationalFunction):  # Each of its ranges is one point.
        return _KnownSigns(frozenset({sign_of(value)}), " on its range")
    image: Exact = RationalFunction(value.names, value.numerator, value.numerator.context().constant(1))
    ends = (factor.at({key: end}) for key in images for end in _closed_ends(ranges[key]))
    is_strict = all(x != 0 if isinstance(x, fmpq) else 0 not in _on_ranges(notation, x, ranges).signs for x in ends)
    for power in range(_MOST_RAISED + 1):
        terms = image.numerator.coeffs() if isinstance(image, RationalFunction) else [image]
        if len(signs := {1 if c > 0 else -1 for c in terms}) == 1:
            raised = r"\,".join(f"(1 + {notation.names[key]})" + f"^{{{power}}}" * (power > 1) for key in images)
            times = f" times ${raised}$" * bool(power)
            sign = "positive" if 1 in signs else "negative"
            shown = (
                f"is {math(notation.expression(str(image)))}"
                if len(terms) <= _SHOWN_TERMS
                else f"has ${len(terms)}$ {sign} terms"
            )
            faces = ", and the same test shows that it is not $0$ at a closed end" * (
                is_strict and any(_closed_ends(ranges[x]) for x in images)
            )
            is_plain = len(images) == 1 and factor.numerator.total_degree() == 1
            reason = " on its range" if is_plain else f", since its image{times} {shown}{faces}"
            return _KnownSigns(frozenset(signs if is_strict else {0, *signs}), reason)
        if len(terms) > _MOST_TERMS:
            break
        image *= multiplier
    return _KnownSigns(_ANY_SIGN)


def _closed_ends(allowed: Range) -> list[fmpq]:
    pairs = (allowed.lower, allowed.lower_closed), (allowed.upper, allowed.upper_closed)
    return [end for end, is_closed in pairs if is_closed and end is not None]
