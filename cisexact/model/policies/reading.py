"""A policy in any of its forms becomes a table through this one module, for exact models and array models alike."""

from collections.abc import Callable, Sequence
from functools import cache

from cisexact.algebra.expressions.expression import Expression, parse_expression
from cisexact.errors import InputError
from cisexact.model.io.entries import EntryReader
from cisexact.model.io.policies import TableReader
from cisexact.model.parts.definition import Layout, ScheduleTable
from cisexact.model.parts.messages import located, shown
from cisexact.model.parts.tables import Name
from cisexact.model.policies.forms import acting, as_table, unpacked


def read_policy(
    role: str,
    policy: object,
    layout: Layout,
    entries: EntryReader,
    best_actions: Callable[[], Sequence[int]] | None = None,
    *,
    by_position: bool = False,
) -> ScheduleTable:
    """``best_actions()`` gives each state's optimal action. It is called only for a greedy policy."""
    policy = unpacked(role, policy, layout.states, layout.actions)
    with located(role):
        if (epsilon := exploration(policy, layout)) is None:
            table = as_table(policy, layout, by_position=by_position)
        else:
            assert best_actions is not None
            table = _greedy(layout, best_actions(), epsilon)
    return TableReader(role, layout, entries).option(table)


def is_greedy(policy: str) -> bool:
    """Whether the text has the form ``"greedy"`` or ``"greedy:ε"``."""
    return policy.partition(":")[0].strip().casefold() == "greedy"


def exploration(policy: object, layout: Layout) -> Expression | None:
    """The ε of ``"greedy:ε"``, which is 0 for ``"greedy"``. None for any other policy."""
    if not isinstance(policy, str) or not is_greedy(policy) or policy in layout.actions:
        return None
    with located(shown(policy)):
        epsilon = parse_expression(policy.partition(":")[2] if ":" in policy else "0")
        if not epsilon.names and not 0 <= epsilon.evaluate({}) <= 1:
            raise InputError("ε must lie in [0, 1], as in greedy:0.1.")
    return epsilon


def _greedy(layout: Layout, best: Sequence[int], epsilon: Expression) -> dict[Name, dict[Name, str]]:
    """Each state's ``best`` action gets 1 - ε, and all of its actions share ε."""

    @cache
    def row(offered: tuple[int, ...], chosen: int) -> dict[Name, str]:
        share = f"({epsilon})/{len(offered)}"
        return {layout.actions[a]: f"1 - ({epsilon}) + {share}" if a == chosen else share for a in offered}

    return {name: row(layout.offered[state], best[state]) for state, name in acting(layout).items()}
