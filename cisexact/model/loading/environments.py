"""Models are made from Gymnasium environments that have a table ``P``.

``P[s][a]`` lists (probability, next state, reward, terminated). Some end states have ordinary rows of their own, so it
is the flag that ends an episode, not the state.
"""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import SupportsInt, TypeVar, cast

from cisexact.errors import InputError
from cisexact.model.io.policies import is_uniform
from cisexact.model.io.reader import read_definition
from cisexact.model.model import Model
from cisexact.model.parts.definition import uniform_notes
from cisexact.model.parts.messages import located, shown
from cisexact.model.policies.forms import in_order

_END = "end"
_HARMLESS_WRAPPERS = ("TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "Record", "Render", "HumanRendering")

Item = TypeVar("Item")
TransitionTable = dict[int, dict[int, list[tuple[object, int, object, bool]]]]


def from_gymnasium(
    env: object,
    target: object = "uniform",
    behavior: object = "uniform",
    *,
    horizon: int | None = None,
    discount: object = 1,
    start: object = None,
) -> Model:
    """A model from an environment or its ID. The horizon defaults to the step limit, and the start to its own.

    Parameters
    ----------
    env : environment or str
        It needs a transition table ``P``, and no wrapper that changes its steps.
    target, behavior
        Any policy that `Model.replace` takes.
    horizon, discount
        As in a model file.
    start : int or distribution, optional

    Returns
    -------
    Model

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.from_gymnasium("FrozenLake-v1", horizon=20)
    <Model 'FrozenLake-v1': 16 states, 4 actions, horizon 20>
    """
    if isinstance(env, str):
        env = _make(env)
    core, spec = getattr(env, "unwrapped", env), getattr(env, "spec", None)
    name = getattr(spec, "id", type(core).__name__)
    with located(f"gym:{name}"):
        limit, table = _step_limit(env), _table(core)
        first = _start(core, start)
    live = _reached(table, first)
    ends = {n for s in live for outcomes in table[s].values() for _, n, _, ended in outcomes if ended} - live
    rows = [
        {"state": s, "action": a, "next": _END if ended and n not in ends else n, "probability": p, "reward": r}
        for s, choices in table.items()
        for a, outcomes in choices.items()
        for p, n, r, ended in ([(1, s, 0, True)] if s in ends else outcomes)
    ]
    terminal = [*sorted(ends), *([_END] if any(row["next"] == _END for row in rows) else [])]
    document = {"name": name, "horizon": limit if horizon is None else horizon, "discount": discount, "start": first}
    document |= {"terminal": terminal, "transitions": rows, "target": "uniform", "behavior": "uniform"}
    with located(f"gym:{name}"):
        definition = replace(read_definition(document), remarks=uniform_notes("An environment"))
    unfit = _unfit_starts(table, live, ends)
    indices = frozenset(index for index, state in enumerate(definition.layout.states) if state in unfit)
    definition = replace(definition, unfit_starts=indices)
    target, behavior = (None if is_uniform(policy) else policy for policy in (target, behavior))
    return Model(definition, f"gym:{name}").replace(target=target, behavior=behavior)


def _make(name: str) -> object:
    try:
        import gymnasium
    except ImportError:
        raise InputError("gym: models need Gymnasium. Install it with: pip install gymnasium") from None
    if ":" in name:  # Gymnasium would import the part before the colon.
        raise InputError(f"{shown(name)} names a module to import. Make the environment in Python, and pass it in.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(name)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"gym:{name}: {error}") from None


def _step_limit(env: object) -> int | None:
    """The tightest limit among the wrappers, none of which may change what ``P`` says."""
    limits = []
    while env is not getattr(env, "unwrapped", env):
        kind = type(env)
        if not (kind.__module__.startswith("gymnasium.") and kind.__name__.startswith(_HARMLESS_WRAPPERS)):
            raise InputError(f"the wrapper {kind.__name__} may change steps in ways that P omits. Pass env.unwrapped.")
        limits += [vars(env)["_max_episode_steps"]] if kind.__name__ == "TimeLimit" else []
        env = vars(env)["env"]
    return min(limits, default=getattr(getattr(env, "spec", None), "max_episode_steps", None))


def _table(core: object) -> TransitionTable:
    if not hasattr(core, "P"):
        raise InputError("it has no transition table P, so it is not a finite MDP that can be read.")
    if getattr(core, "fickle_passenger", False):
        raise InputError("the fickle passenger is not in its table P. Make it with fickle_passenger=False.")
    try:
        return {
            int(s): {
                int(a): [(p, int(n), r, bool(ended)) for p, n, r, ended in outcomes if p != 0]
                for a, outcomes in _items(choices)
            }
            for s, choices in _items(core.P)
        }
    except (TypeError, ValueError) as error:
        raise InputError(f"P[s][a] must list (probability, next state, reward, terminated): {error}.") from None


def _items(table: Mapping[SupportsInt, Item] | Iterable[Item]) -> Iterable[tuple[SupportsInt, Item]]:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _start(core: object, start: object) -> dict[int, object]:
    law = getattr(core, "initial_state_distrib", None) if start is None else start
    if law is None:
        raise InputError("it has no initial_state_distrib. Give start=, as a state or a distribution.")
    if isinstance(law, Iterable) and not isinstance(law, str):
        chances = dict(_items(cast(Iterable[object], in_order("start", law, None))))
        return {int(s): p for s, p in chances.items() if p != 0}
    if not isinstance(law, SupportsInt):
        raise InputError(f"start is {shown(law)}. Give a state's number, or a distribution.")
    return {int(law): 1}


def _reached(table: TransitionTable, start: Iterable[int]) -> set[int]:
    """The states in which an episode can still be going on."""
    seen = list(start)
    known = set(seen)
    for state in seen:
        if state not in table:
            raise InputError(f"P has no row for the state {state}, which an episode can reach.")
        new = {n for outcomes in table[state].values() for _, n, _, ended in outcomes if not ended} - known
        seen += new
        known |= new
    return known


def _unfit_starts(table: TransitionTable, live: set[int], ends: set[int]) -> set[int]:
    """The states that lead, with the episode still going on, to one of ``ends`` whose own rows do something."""
    before: dict[int, set[int]] = {}
    found = []
    for state in table.keys() - live:
        outcomes = [outcome for listed in table[state].values() for outcome in listed]
        found += [state] * (state in ends and any(reward != 0 or not ended for _, _, reward, ended in outcomes))
        for following in (n for _, n, _, ended in outcomes if not ended):
            before.setdefault(following, set()).add(state)
    for state in found:
        found += before.pop(state, ())
    return set(found)
