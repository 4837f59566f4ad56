"""Users write the horizons at which a claim is judged as a finite list, or as every horizon from some first one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

from cisexact import budget
from cisexact.analysis.setting import positive_integer
from cisexact.errors import InputError


@dataclass(frozen=True)
class Onward:
    """Every horizon from ``first`` on."""

    first: int = 1


Horizons: TypeAlias = tuple[int, ...] | Onward
HorizonsLike: TypeAlias = str | int | Iterable[int] | Onward


def read_horizons(horizons: HorizonsLike) -> Horizons:
    """``"all"``, ``"5.."``, or whatever `finite_horizons` reads.

    >>> read_horizons("5.."), read_horizons("3, 1..2")
    (Onward(first=5), (1, 2, 3))
    """
    if isinstance(horizons, str) and (
        match := re.fullmatch(r"\s*(?:all|([0-9]{1,18})\s*\.\.\.?)\s*", horizons.lower())
    ):
        return Onward(positive_integer("a horizon", int(match[1] or 1)))
    return horizons if isinstance(horizons, Onward) else finite_horizons(horizons)


def finite_horizons(horizons: str | int | Iterable[int]) -> tuple[int, ...]:
    """``"1..50"``, ``"2,5,10..20"``, one number, or any iterable of numbers; sorted, and each once."""
    if isinstance(horizons, str):
        horizons = (horizon for part in horizons.split(",") for horizon in _span(part))
    found = list(islice(horizons, budget.LISTED_HORIZONS + 1)) if isinstance(horizons, Iterable) else [horizons]
    if len(found) > budget.LISTED_HORIZONS:
        raise budget.refusal(
            f"that is over {budget.LISTED_HORIZONS:,} horizons", "ask for fewer", "for every one with --horizons all"
        )
    if not found:
        raise InputError("there are no horizons. Give some, such as 1..50")
    return tuple(sorted({positive_integer("a horizon", horizon) for horizon in found}))


def describe_horizons(horizons: Sequence[int] | Onward) -> str:
    """The reverse of `read_horizons`."""
    if isinstance(horizons, Onward):
        return "all" if horizons.first == 1 else f"{horizons.first}.."
    spans: list[list[int]] = []
    for horizon in horizons:
        if spans and spans[-1][1] + 1 == horizon:
            spans[-1][1] = horizon
        else:
            spans.append([horizon, horizon])
    return ",".join(str(first) if first == last else f"{first}..{last}" for first, last in spans)


def _span(text: str) -> range:
    match = re.fullmatch(r"\s*([0-9]{1,18})\s*(?:(?:\.\.\.?|-)\s*([0-9]{1,18})\s*)?", text)
    if match is None or not (span := range(int(match[1]), int(match[2] or match[1]) + 1)):
        raise InputError(
            f"the horizons {text!r:.60} cannot be read; expected such as 10, 1..50 or 2,5,10..20, or alone 5.. or all"
        )
    return span
