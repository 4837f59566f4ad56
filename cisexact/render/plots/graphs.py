"""These plots show the MDP and its trajectory graph, with probabilities and rewards."""

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from cisexact import budget
from cisexact.algebra.numbers.exact import Exact, to_exact
from cisexact.algebra.printing.formatting import shorten
from cisexact.engines.paths.trajectories import ROOT, count_paths, trajectory_graph
from cisexact.model.model import Model
from cisexact.render.plots.style import Drawing, PlotSubject, Size, heading, label

_RADIUS = 0.3  # The unit is about an inch.
_PLAIN = {"facecolor": "white", "edgecolor": "none", "pad": 1}


def mdp(subject: PlotSubject) -> Drawing:
    """States on a circle. One arrow stands for all transitions between two states, with a line of text for each."""
    model = subject.model
    lines: dict[tuple[int, int], list[str]] = {}
    for state, choices in enumerate(model.table(1)):
        for choice in choices if state not in model.terminal else ():
            for following, chance, reward in choice.outcomes:
                sure = "" if chance == 1 else f"P={_text(chance)}, "
                lines.setdefault((state, following), []).append(
                    f"{label(model.actions[choice.action])}: {sure}r={_text(reward)}"
                )
    budget.at_most(len(model.states), budget.PICTURE_STATES, "states", "a legible picture", budget.SMALLER_MODEL)
    budget.at_most(len(lines), budget.PICTURE_ARROWS, "arrows", "a legible picture", budget.SMALLER_MODEL)
    count = len(model.states)
    angles = np.pi - 2 * np.pi * np.arange(count) / count
    outward = np.column_stack([np.cos(angles), np.sin(angles)])
    places = outward * (0 if count == 1 else 1.55 / np.sin(np.pi / count))
    names, starts, terminal = list(map(label, model.states)), set(dict(model.start)), model.terminal
    title, key = heading(model) + " (step 1)" * model.dynamics_depend_on_step, _key(model)

    def draw(ax: Axes) -> Size:
        corners = [places - 0.8, places + 0.8]
        for (source, target), texts in lines.items():
            if source == target:
                corners.append(_loop(ax, places[source], outward[source] if count > 2 else np.array([0, 1]), texts))
            else:
                _arrow(ax, places[source], places[target], texts, bent=(target, source) in lines)
        for state, name in enumerate(names):
            shade = "0.85" if state in starts else "white"
            ax.add_patch(Circle(places[state], _RADIUS, facecolor=shade, edgecolor="black", zorder=3))
            if state in terminal:
                ax.add_patch(Circle(places[state], _RADIUS * 0.85, fill=False, edgecolor="black", zorder=3))
            ax.text(*places[state], name, ha="center", va="center", zorder=4, fontsize=62 / max(len(name), 6.2))
        low, high = np.vstack(corners).min(axis=0), np.vstack(corners).max(axis=0)
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", xticks=[], yticks=[], frame_on=False)
        ax.set_title(title, fontsize=11)
        ax.set_xlabel("\n".join(key), fontsize=8, linespacing=1.5)
        return max(high[0] - low[0], 4.5), high[1] - low[1] + 0.5 + 0.18 * len(key)

    return draw


def paths(subject: PlotSubject) -> Drawing:
    """The tree of histories, for as many steps as fit."""
    model = subject.model
    horizon, steps = model.resolve_horizon(), 0
    while steps < min(horizon, 5) and count_paths(model, steps + 1) <= budget.PICTURE_PATHS:
        steps += 1
    if not steps:
        raise budget.refusal(f"a legible tree has at most {budget.PICTURE_PATHS} paths, and even one step has more")
    graph = trajectory_graph(model, steps)
    leaves = [node for node in nx.dfs_preorder_nodes(graph, ROOT) if not graph[node]]
    heights: dict[int, float] = {node: -row for row, node in enumerate(leaves)}
    for node in nx.dfs_postorder_nodes(graph, ROOT):
        heights.setdefault(node, float(np.mean([heights[child] for child in graph[node]] or [0])))
    title = f"{heading(model)}, " + (f"$T$ = {horizon}" if steps == horizon else f"steps 1 to {steps} of {horizon}")

    def draw(ax: Axes) -> Size:
        for parent, node, move in graph.edges(data=True):
            x, y, here = graph.nodes[node]["step"] - 1, heights[node], graph.nodes[node]
            box = {"boxstyle": "round,pad=0.25", "facecolor": "0.85" if parent == ROOT else "white", "linewidth": 0.8}
            ax.text(x, y, label(here["state"]), ha="center", va="center", fontsize=8, bbox=box, zorder=3)
            if parent != ROOT:
                dashes = "-" if move["probability"] else "--"
                ax.plot(
                    [x - 1, x - 0.8, x - 0.8, x], [heights[parent]] * 2 + [y] * 2, dashes, color="0.3", linewidth=0.8
                )
                text = f"{label(move['action'])}: {_text(move['probability'])}, r={_text(move['reward'])}"
                ax.annotate(text, (x - 0.77, y), (0, 2), textcoords="offset points", fontsize=7.5, va="bottom")
            if node in leaves:
                for offset, key in ((0.3, "probability"), (0.9, "target_probability")):
                    ax.text(steps + offset, y, _text(here[key]), va="center", fontsize=8)
        for offset, name in ((0.3, "behavior"), (0.9, "target")):
            ax.text(steps + offset, 0.8, name, va="center", fontsize=8, weight="bold")
        ax.set(xlim=(-0.2, steps + 1.5), ylim=(0.4 - len(leaves), 1.2), xticks=[], yticks=[], frame_on=False)
        ax.set_title(title, fontsize=11)
        ax.set_xlabel(
            "Edges: action, probability under the behavior, reward. Right: the path's probabilities.", fontsize=8
        )
        return 1.9 * (steps + 1.7), 0.9 + 0.3 * (len(leaves) + 1)

    return draw


def _arrow(ax: Axes, start: NDArray[np.float64], end: NDArray[np.float64], texts: list[str], *, bent: bool) -> None:
    """The text lies along the arrow, on its left, so that opposite arrows keep theirs apart."""
    along = (end - start) / np.linalg.norm(end - start)
    left = np.array([-along[1], along[0]])
    first, last = (x + left * 0.1 * bent for x in (start + along * _RADIUS, end - along * _RADIUS))
    ax.add_patch(FancyArrowPatch(first, last, arrowstyle="-|>", mutation_scale=12, color="0.2", linewidth=1))
    angle = np.degrees(np.arctan2(along[1], along[0]))
    upright = -90 < angle <= 90
    # Chords cross near their middles, so a long arrow has its text nearer its start.
    place = first + along * min(np.linalg.norm(last - first) / 2, 1.3) + left * 0.06
    style = {"rotation": angle if upright else angle + 180, "rotation_mode": "anchor", "fontsize": 8, "bbox": _PLAIN}
    ax.text(*place, "\n".join(texts), ha="center", va="bottom" if upright else "top", zorder=0.5, **style)


def _loop(ax: Axes, place: NDArray[np.float64], out: NDArray[np.float64], texts: list[str]) -> NDArray[np.float64]:
    """Returns the corners of the room that it takes."""
    side = np.array([-out[1], out[0]])
    points = [place + out * a + side * b for a, b in ((0.26, 0.15), (0.9, 0.55), (0.9, -0.55), (0.26, -0.15))]
    curve = Path(points, [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4])
    ax.add_patch(FancyArrowPatch(path=curve, arrowstyle="-|>", mutation_scale=12, color="0.2", linewidth=1))
    half = np.array([0.033 * max(map(len, texts)), 0.07 * len(texts)])
    centre = place + out * (0.85 + abs(out) @ half)
    ax.text(*centre, "\n".join(texts), ha="center", va="center", fontsize=8)
    return np.array([centre - half - 0.1, centre + half + 0.1])


def _key(model: Model) -> list[str]:
    """The start, and the policies of states that share them on one line."""
    groups: dict[str, list[str]] = {}
    for state, choices in enumerate(model.table(1)):
        if state not in model.terminal:
            row = "; ".join(
                f"{label(model.actions[c.action])}: π={_text(c.target)}, μ={_text(c.behavior)}" for c in choices
            )
            groups.setdefault(row, []).append(label(model.states[state]))
    starts = ", ".join(f"{label(model.states[s])}{'' if p == 1 else f' ({_text(p)})'}" for s, p in model.start)
    policies = [f"In {', '.join(states)}:  {row}" for row, states in groups.items()]
    return [*policies, f"Start (grey): {starts}." + " Double circles are terminal." * bool(model.terminal)]


def _text(value: Exact) -> str:
    return label(shorten(to_exact(value), 24).replace("**", "^").replace("*", "·").replace(" ", ""))
