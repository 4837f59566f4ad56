"""The horizons at which a claim is judged, as users write them."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TypeAlias

from cisexact.analysis.setting import positive_integer
from cisexact.errors import InputError, LimitError

HorizonsLike: TypeAlias = str | int | Iterable[int]

MAX_HORIZONS = 10_000


def read_horizons(horizons: HorizonsLike) -> tuple[int, ...]:
    """``"1..50"``, ``"2,5,10..20"``, one number, or any iterable of numbers; sorted, and each once."""
    if isinstance(horizons, str):
        horizons = (horizon for part in horizons.split(",") for horizon in _span(part))
    found = list(islice(horizons, MAX_HORIZONS + 1)) if isinstance(horizons, Iterable) else [horizons]
    if len(found) > MAX_HORIZONS:
        raise LimitError(f"that is over {MAX_HORIZONS:,} horizons. Ask for fewer, or use prove with --horizons all")
    if not found:
        raise InputError("there are no horizons. Give some, such as 1..50")
    return tuple(sorted({positive_integer("a horizon", horizon) for horizon in found}))


def describe_horizons(horizons: Sequence[int]) -> str:
    """The reverse of `read_horizons`."""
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
        raise InputError(f"the horizons {text!r:.60} cannot be read; expected such as 10, 1..50 or 2,5,10..20")
    return span
