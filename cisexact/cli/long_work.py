"""This module prints a note before work that is predicted to be long."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from cisexact import budget
from cisexact.cli.streams import tell

LONG_SECONDS = 2.5 * budget.PATIENCE


def announcing(quick_way: Callable[[float], str] = lambda _: "") -> AbstractContextManager[None]:
    """Says so once. ``quick_way(seconds)`` is a sentence on how to avoid the wait, or is empty."""
    told = False

    def listen(cost: budget.Cost) -> None:
        nonlocal told
        if cost.seconds > LONG_SECONDS and not told:
            told = True
            tell("Note", f"this is predicted to take {cost.seconds:,.0f} s or more. {quick_way(cost.seconds)}".strip())

    return budget.forewarning(listen)
