"""Every trajectory of a model is listed here, as a path in a NetworkX tree whose numbers are ``Fraction``."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from cisexact import budget
from cisexact.algebra.numbers.exact import Number, to_python, total
from cisexact.estimators.episode import Episode
from cisexact.model.model import Model
from cisexact.model.parts.tables import Name, PolicyRole
from cisexact.progress import track

if TYPE_CHECKING:
    from networkx import DiGraph

ROOT = 0


class Trajectory(NamedTuple):
    """An episode with its probability under each policy. At most one of the two is zero."""

    episode: Episode
    probability: Number
    target_probability: Number

    def probability_under(self, policy: PolicyRole) -> Number:
        return self.target_probability if policy == "target" else self.probability


def count_paths(model: Model, horizon: int, remedy: str = "") -> int:
    """The number of paths that either policy can take. Raises `LimitError` as soon as a limit is passed."""
    live = Counter({(state, True, True): 1 for state, _ in model.start})
    ended = ended_steps = 0
    for t in range(1, horizon + 1):
        previous, live = live, Counter()
        for (state, by_behavior, by_target), number in previous.items():
            if state in model.terminal:
                ended, ended_steps = ended + number, ended_steps + number * (t - 1)
                continue
            for choice in model.table(t)[state]:
                takers = by_behavior and bool(choice.behavior), by_target and bool(choice.target)
                for outcome in choice.outcomes if any(takers) else ():
                    live[outcome.next, *takers] += number
        if not live:
            break
        if (
            ended + live.total() > budget.PATHS
            or ended_steps + t * live.total() > budget.ENTRIES
            or t > budget.PATH_STEPS
        ):
            raise budget.refusal(
                f"{model.source} has too many paths to list at T = {horizon} (the limits are {budget.PATHS:,} paths, "
                f"{budget.PATH_STEPS:,} steps in one and {budget.ENTRIES:,} in all)",
                f"use a horizon of at most {t - 1}" if t > 1 else budget.SMALLER_MODEL,
                remedy,
            )
    return ended + live.total()


def trajectory_graph(model: Model, horizon: int) -> "DiGraph":
    """The tree of histories, from the root 0 through the start states to a leaf for each path.

    Nodes have ``state``, ``step`` (1 at the start) and the history's ``probability`` and ``target_probability``.
    Edges have those two probabilities for the one move, and after the start its ``action``, its ``reward`` and the
    action's own ``behavior`` and ``target`` probabilities.
    """
    count_paths(model, horizon, "ask only for the variance, whose recursion engine lists none")
    from networkx import DiGraph  # It is slow to import, and most commands list no paths.

    graph = DiGraph(name=model.name)
    graph.add_node(ROOT, state=None, step=0, probability=Fraction(1), target_probability=Fraction(1))

    def grow(parent: int, state: int, move: Mapping[str, object]) -> list[tuple[int, int]]:
        before, node = graph.nodes[parent], len(graph)
        chances = {key: before[key] * move[key] for key in ("probability", "target_probability")}
        if not any(chances.values()):
            return []
        graph.add_node(node, state=model.states[state], step=before["step"] + 1, **chances)
        graph.add_edge(parent, node, **move)
        return [] if state in model.terminal else [(node, state)]

    frontier = []
    for state, mass in model.start:
        frontier += grow(ROOT, state, {"probability": to_python(mass), "target_probability": to_python(mass)})
    for t in track(range(1, horizon + 1), "Growing the trajectory graph", horizon):
        if not frontier:
            break
        moves = {state: list(_moves(model, t, state)) for state in {state for _, state in frontier}}
        frontier = [child for node, state in frontier for move in moves[state] for child in grow(node, *move)]
    return graph


def trajectories(model: Model, horizon: int, graph: "DiGraph") -> list[Trajectory]:
    """The paths of the graph, depth first."""
    ratio, discount = _MarginalRatios.of(graph), to_python(model.discount)
    terminal, found = {model.states[state] for state in model.terminal}, []
    pending: list[tuple[int, tuple[tuple[object, ...], ...]]] = [(node, ()) for node in reversed(list(graph[ROOT]))]
    while pending:
        node, steps = pending.pop()
        here = graph.nodes[node]
        for child, move in reversed(list(graph[node].items())):
            step = here["state"], move["action"], move["reward"], graph.nodes[child]["state"]
            pending.append((child, (*steps, (*step, move["target"], move["behavior"]))))
        if not graph[node]:
            states, actions, rewards, following, target, behavior = zip(*steps, strict=True) if steps else ((),) * 6
            columns = states, actions, rewards, following, target, behavior
            episode = Episode(*columns, discount, horizon, ratio, here["state"], here["state"] not in terminal)
            found.append(Trajectory(episode, here["probability"], here["target_probability"]))
    return found


def _moves(model: Model, t: int, state: int) -> Iterator[tuple[int, dict[str, object]]]:
    for choice in model.table(t)[state]:
        behavior, target = to_python(choice.behavior), to_python(choice.target)
        for outcome in choice.outcomes:
            chance = to_python(outcome.probability)
            move: dict[str, object] = {"action": model.actions[choice.action], "reward": to_python(outcome.reward)}
            move |= {"probability": behavior * chance, "target_probability": target * chance}
            yield outcome.next, move | {"behavior": behavior, "target": target}


@dataclass(frozen=True)
class _MarginalRatios:
    """w_t(s, a), from the probabilities of the histories that take a in s at step t."""

    masses: Mapping[tuple[int, Name, Name | None], tuple[Number, Number]]

    @classmethod
    def of(cls, graph: "DiGraph") -> "_MarginalRatios":
        children = defaultdict(list)
        for parent, child, action in graph.edges(data="action"):
            if parent != ROOT:
                children[graph.nodes[parent]["step"], graph.nodes[parent]["state"], action].append(graph.nodes[child])
            if not graph[child]:
                children[graph.nodes[child]["step"], graph.nodes[child]["state"], None].append(graph.nodes[child])
        return cls(
            {
                visit: (total(n["target_probability"] for n in nodes), total(n["probability"] for n in nodes))
                for visit, nodes in children.items()
            }
        )

    def __call__(self, t: int, state: Name, action: Name | None) -> Number:
        if action is None:  # The episode has ended, at this step or before.
            ended = [mass for (k, s, a), mass in self.masses.items() if k <= t and (s, a) == (state, None)]
            return total(target for target, _ in ended) / total(behavior for _, behavior in ended)
        target, behavior = self.masses[t, state, action]
        return target / behavior
